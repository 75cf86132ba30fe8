// The CPU back end, as evaluation sees it.
#pragma once

#include <cstddef>

#include <einloom/cpu/arena.hpp>
#include <einloom/cpu/dense.hpp>
#include <einloom/cpu/execute.hpp>
#include <einloom/cpu/kernels.hpp>
#include <einloom/cpu/options.hpp>
#include <einloom/cpu/processor.hpp>
#include <einloom/cpu/unrolled.hpp>
#include <einloom/graph/expression.hpp>
#include <einloom/plan/compile.hpp>

namespace einloom::detail {

/// The addresses of an expression's tensors, and its scalars. Unlike `erased`, it can live in registers.
template <class X, std::size_t Spare = 1>
struct operand_addresses {
  std::byte* data[signature_of<X>::inputs + Spare];
  any_scalar params[signature_of<X>::params + 1];
  int input_count = 0, param_count = 0;

  EINLOOM_HD_TEMPLATE
  template <class Operand>
  EINLOOM_HD EINLOOM_INLINE void operator()(const Operand& x) {
    if constexpr (element<Operand>) {
      params[param_count++] = to_scalar(x);
    } else {
      data[input_count++] = reinterpret_cast<std::byte*>(const_cast<typename Operand::value_type*>(x.data()));
    }
  }
};

EINLOOM_NOINLINE inline void execute_in_lease(execution& run, std::span<std::byte> workspace) {
  execute(run, scratch_lease(workspace, run.scratch_bytes()).data(), {0, run.bound.program->nests.size()});
}

template <class Target>
struct backend<host, Target> {
  using options = cpu;
  using processor = cpu_processor<Target>;
  using habits = usual_habits;
  using arena = detail::arena;
  /// It has `try_dense`, `run_static` and `copy`.
  static constexpr bool has_short_cuts = true;

  /// Options hold without any change to the thread.
  struct context {
    explicit context(const cpu&) {}
  };

  static constexpr bool check_compiler() { return true; }

  /// A program bound to its operands. It points at them, and into itself.
  template <class Program>
  class bound {
    static constexpr const auto& p = Program::value;

   public:
    bound(const index_values& values, const arguments& given, const destination* destinations,
          const cpu& asked)
        : uniforms_(given.params, values.uniform), options_(with_scope(asked)) {
      if (options_.threads < 0) fail_with<error>("the number of threads cannot be negative");
      if constexpr (Program::pointwise) {
        if (bind_dense(given.inputs, destinations)) return;
      }
      run_ = bind_execution(p, kernels_of<Program, Target>, values, given.inputs, destinations, uniforms_.at,
                            available_threads<Target>(options_.threads), storage_);
    }
    bound(const bound&) = delete;
    bound& operator=(const bound&) = delete;

    std::size_t workspace_bytes() const {
      return dense_count_ >= 0 ? 0 : workspace_size(run_.scratch_bytes());
    }

    /// Gives it scratch of its own, or the workspace, for any number of calls of `run`, and runs the set-up.
    /// What that leaves is always its own, as a workspace may serve others between the calls.
    void reserve(arena& own) {
      if (dense_count_ >= 0) return;
      run_.memory = options_.workspace.empty() ? own.reserve(run_.scratch_bytes())
                                               : place_in_workspace(options_.workspace, run_.scratch_bytes());
      if constexpr (p.set_up_nests().count != 0) {
        if (!options_.workspace.empty())
          run_.bound.kept = own.reserve(static_cast<std::size_t>(run_.bound.kept_bytes));
        execute(run_, run_.memory, p.set_up_nests());
      }
    }

    EINLOOM_INLINE void run() {
      if constexpr (Program::pointwise) {
        using dense = dense_loop<Program, Target>;
        if (__builtin_expect(dense::is_whole(dense_count_), 1))
          return dense::run(buffers_, uniforms_.at, dense_count_);
        if (dense_count_ >= 0) return dense::run_outlined(buffers_, uniforms_.at, dense_count_);
      }
      constexpr list_range nests = p.running_nests();
      execute(run_, run_.memory, nests);
    }

    void run_once() {
      if constexpr (Program::pointwise) {
        if (dense_count_ >= 0)
          return dense_loop<Program, Target>::run_outlined(buffers_, uniforms_.at, dense_count_);
      }
      execute_in_lease(run_, options_.workspace);
    }

   private:
    bool bind_dense(const tensor_data* inputs, const destination* destinations) {
      using dense = dense_loop<Program, Target>;
      const index_t count = common_dense_size(p, inputs, destinations, buffers_);
      if (count < 0 || count > dense::longest || !dense::overlap_is_harmless(buffers_, count)) return false;
      dense_count_ = count;
      return true;
    }

    index_t dense_count_ = -1;
    std::byte* buffers_[p.buffers.size()]{};
    uniform_values<Program> uniforms_;
    cpu options_;
    execution run_{};
    alignas(16) std::byte storage_[execution::bytes_for(p)];
  };

  template <class Program, class Expression>
  using bound_for = bound<Program>;

  /// Evaluates small contiguous operands of one shape without binding, or returns false.
  template <class Program, class Expression, class First, class... Rest>
  static EINLOOM_INLINE bool try_dense([[maybe_unused]] const Expression& e, [[maybe_unused]] First& first,
                                       [[maybe_unused]] Rest&... rest) {
    constexpr std::size_t rank = static_cast<std::size_t>(Program::value.rank_of(Program::value.stages[0]));
    if constexpr (Program::pointwise && !needs_checks(Program::value) && First::rank == rank &&
                  ((Rest::rank == rank) && ...)) {
      using dense = dense_loop<Program, Target>;
      const per_axis<rank> model = internals::layout_of(first).extents;
      operand_addresses<Expression, 1 + sizeof...(Rest)> operands;
      bool alike = true;
      auto collect = [&]<class Operand>(const Operand& x) EINLOOM_LAMBDA_INLINE {
        if constexpr (!element<Operand>) {
          // Naming the local `rank` here can crash GCC 12 under nvcc.
          const auto own = internals::layout_of(x);
          alike = alike && dense_size(own.extents.values, own.strides.values, model.values, First::rank) >= 0;
        }
        operands(x);
      };
      for_each_operand(e, collect);
      collect(first);
      (collect(rest), ...);
      const index_t count = model.product();
      if (__builtin_expect(
              !alike || count > dense::longest || !dense::overlap_is_harmless(operands.data, count), 0))
        return false;
      dense::run(operands.data, uniform_values<Program>(operands.params, nullptr).at, count);
      return true;
    }
    return false;
  }

  /// Evaluates a plan that `can_unroll`, and gives `deliver` the memory that holds its results.
  template <class Program, class Expression, class Deliver>
  static EINLOOM_INLINE void run_static(const Expression& e, Deliver deliver) {
    operand_addresses<Expression> operands;
    for_each_operand(e, operands);
    static_memory<Program> memory;
    run_unrolled<Program, Target>(memory, operands.data, operands.params);
    deliver(memory);
  }

  /// Broadcasts `from`, which has `rank` axes, into `to`.
  template <int Size>
  static void copy(const destination& to, const tensor_data& from, int rank) {
    copy_out(to, from, rank, Size, {&copier<Size, Target>::copy, nullptr, nullptr});
  }

 private:
  /// Equal shapes settle every check of a pointwise plan but those on integer scalars.
  static constexpr bool needs_checks(const plan& p) {
    for (const check& c : p.checks) {
      if (c.kind != check_kind::broadcast) return true;
    }
    return false;
  }
};

}  // namespace einloom::detail
