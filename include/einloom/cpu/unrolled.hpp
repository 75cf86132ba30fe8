// Runs a plan whose extents are all small constants: nothing is bound, every buffer is on the stack, and
// the loops have constant bounds, for the compiler to unroll and vectorise.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/graph/checks.hpp>
#include <einloom/plan/point.hpp>

namespace einloom::detail {

constexpr index_t static_size(const index_pool& pool, id shape, axis_set axes = ~0U) {
  index_t size = 1;
  for (int k = 0; k < pool.tuples[shape].size; ++k)
    size = saturating_multiply(size, has(axes, k) ? pool.terms[pool.tuples[shape][k]].value : 1);
  return size;
}

/// Reductions here are sequential, so for accuracy's sake they must be short.
constexpr bool can_unroll(const plan& p) {
  constexpr index_t longest_reduction = 64;
  if (!p.windows.empty() || !p.repeats.empty() || p.set_up_nests().count != 0) return false;
  for (const ix_node& term : p.terms) {
    if (term.kind == ix_kind::extent) return false;
  }
  for (const plan_buffer& b : p.buffers) {
    if (!p.is_static(p.tuples[b.shape])) return false;
  }
  for (const access& a : p.accesses) {
    if (a.looked_up != 0) return false;
  }
  for (const stage& s : p.stages) {
    if (!p.is_static(p.tuples[s.domain]) || s.running != reducer::nothing || s.kind == body::opaque ||
        static_size(p, s.domain) > most_unrolled_points)
      return false;
    if (static_size(p, s.domain, s.reduced) > longest_reduction) return false;
  }
  return true;
}

constexpr bool mentions_param(const index_pool& pool, ix e) {
  const ix_node& term = pool.terms[e];
  return term.kind == ix_kind::param ||
         (term.kind > ix_kind::param && (mentions_param(pool, term.a) || mentions_param(pool, term.b)));
}

/// Whether, given that every extent is right, some check, index or uniform needs the values of run-time
/// integers.
constexpr bool needs_integers(const plan& p) {
  bool needs = false;
  for (const check& c : p.checks) {
    needs = needs || mentions_param(p, c.value) || mentions_param(p, c.low) || mentions_param(p, c.high) ||
            mentions_param(p, c.guard);
    for (int k = 0; k < p.tuples[c.first].size; ++k) needs = needs || mentions_param(p, p.tuples[c.first][k]);
    for (int k = 0; k < p.tuples[c.second].size; ++k)
      needs = needs || mentions_param(p, p.tuples[c.second][k]);
  }
  for (const instruction& i : p.prelude) needs = needs || i.kind == code_kind::index;
  for (const access& a : p.accesses) {
    needs = needs || mentions_param(p, a.guard);
    for (int k = 0; k < p.tuples[a.index].size; ++k) needs = needs || mentions_param(p, p.tuples[a.index][k]);
  }
  return needs;
}

/// The kind of the first check in a range that fails on constants alone, or `none`.
constexpr int static_failure(const plan& p, id first = 0, id count = INT32_MAX) {
  list<index_t> storage(p.terms.size());
  for (id e = 0; e < p.terms.size(); ++e) storage[e] = p.terms[e].value;
  index_t witness = 0;
  for (id k = first; k < p.checks.size() && k - first < count; ++k) {
    if (!holds(p.checks[k], {&p, storage.begin()}, witness)) return static_cast<int>(p.checks[k].kind);
  }
  return none;
}

/// An integer that does not fit is left for run time, as with any other operands.
template <class Program>
constexpr bool judge_static_checks() {
  constexpr int failure = static_failure(Program::value);
  static_assert(failure == none || failure == static_cast<int>(check_kind::fit) ||
                    failure == static_cast<int>(check_kind::read),
                "einloom: the extents of these fixed operands do not fit together; make them equal, or 1");
  static_assert(failure != static_cast<int>(check_kind::read),
                "einloom: an index is outside a fixed operand; narrow its range");
  return failure == none;
}

template <class Program>
inline constexpr bool passes_static_checks = judge_static_checks<Program>();

template <class Program, id Buffer>
struct static_layout {
  static constexpr plan_buffer own = Program::value.buffers[Buffer];
  using element_type = type_of<own.type>;
  static constexpr int rank = Program::value.tuples[own.shape].size;
  static constexpr index_t size = static_size(Program::value, own.shape);

  static constexpr tensor_data find_place() {
    tensor_data found{};
    for (int k = 0; k < rank; ++k) {
      found.shape[k] = static_size(Program::value, own.shape, only(k));
      found.strides[k] = static_size(Program::value, own.shape, ~all_axes(k + 1));
    }
    return found;
  }
  static constexpr tensor_data place = find_place();

  struct array {
    point_form::value<element_type> items[static_cast<std::size_t>(larger<index_t>(size, 1))];
  };
  static constexpr bool is_input = own.kind == buffer_kind::input;
  using storage = std::conditional_t<is_input, const void*, array>;
};

template <class Program,
          class = std::make_index_sequence<static_cast<std::size_t>(Program::value.buffers.size())>>
struct static_memory;

template <class Program, std::size_t... Buffers>
struct static_memory<Program, std::index_sequence<Buffers...>>
    : cell<Buffers, typename static_layout<Program, Buffers>::storage>... {
  const index_t* values = nullptr;

  template <id Buffer, class T>
  EINLOOM_HD EINLOOM_INLINE auto* data() {
    if constexpr (static_layout<Program, Buffer>::is_input) {
      return static_cast<const T*>(register_at<Buffer>(*this));
    } else {
      return register_at<Buffer>(*this).items;
    }
  }
  template <id Buffer, std::size_t Axis>
  static constexpr index_t stride = static_layout<Program, Buffer>::place.strides[Axis];

  static constexpr std::size_t inputs = static_cast<std::size_t>(Program::value.count_of(buffer_kind::input));
  static constexpr id stages = Program::value.stages.size();
};

template <class Program, id Shape, axis_set Axes>
struct first_loop {
  static constexpr int axis = __builtin_ctz(Axes);
  static constexpr index_t extent = static_size(Program::value, Shape, only(axis));
};

/// Calls `visit` at every point of the `Axes` of a shape.
template <class Program, id Shape, axis_set Axes, class Visit>
EINLOOM_HD EINLOOM_INLINE void each_point([[maybe_unused]] index_t* point, Visit visit) {
  if constexpr (Axes == 0) {
    visit();
  } else {
    using own = first_loop<Program, Shape, Axes>;
#ifdef __CUDA_ARCH__
    // nvcc may keep a loop with guards even when asked to unroll it, and then its arrays are in local memory.
    [&]<index_t... At>(std::integer_sequence<index_t, At...>) EINLOOM_LAMBDA_INLINE {
      ((point[own::axis] = At, each_point<Program, Shape, Axes&(Axes - 1)>(point, visit)), ...);
    }
    (std::make_integer_sequence<index_t, own::extent>{});
#else
    EINLOOM_UNROLL
    for (index_t at = 0; at < own::extent; ++at) {
      point[own::axis] = at;
      each_point<Program, Shape, Axes&(Axes - 1)>(point, visit);
    }
#endif
  }
}

template <class Program, id Stage>
struct unrolled_stage {
  static constexpr stage own = Program::value.stages[Stage];
  static constexpr id domain = own.domain, first_uniform = own.uniforms.first;
  static constexpr axis_set reduced = own.reduced,
                            kept_axes = all_axes(Program::value.rank_of(own)) & ~reduced;

  EINLOOM_HD static EINLOOM_INLINE void run(static_memory<Program>& memory, const any_scalar* uniforms) {
    point_machine<accesses_of<Program, Stage>, static_memory<Program>> machine{memory,
                                                                               uniforms + first_uniform};
    registers<code_of<Program, Stage>, point_form> file{};
    file.start(machine);
    each_point<Program, domain, kept_axes>(machine.point, [&]() EINLOOM_LAMBDA_INLINE {
      machine.counted = 0;
      each_point<Program, domain, reduced>(machine.point, [&]() EINLOOM_LAMBDA_INLINE {
        file.run(machine);
        ++machine.counted;
      });
      file.each_fold([&]<class Code, class How>(Code, How, const auto& state) EINLOOM_LAMBDA_INLINE {
        constexpr auto identity = How::identity;
        machine.template write<Code>(machine.counted == 0 ? identity : as_element(How::finish(state)));
      });
    });
  }
};

/// Fills the results in `memory`, whose checks hold. `inputs` has the address of each input.
template <class Program>
EINLOOM_HD EINLOOM_INLINE void run_unrolled_stages(static_memory<Program>& memory, std::byte* const* inputs,
                                                   const any_scalar* params) {
  [&]<std::size_t... K>(std::index_sequence<K...>) EINLOOM_LAMBDA_INLINE {
    ((register_at<K>(memory) = inputs[K]), ...);
  }
  (std::make_index_sequence<static_memory<Program>::inputs>{});
  const uniform_values<Program> uniforms(params, memory.values);
  [&]<id... S>(std::integer_sequence<id, S...>) EINLOOM_LAMBDA_INLINE {
    (unrolled_stage<Program, S>::run(memory, uniforms.at), ...);
  }
  (std::make_integer_sequence<id, static_memory<Program>::stages>{});
}

template <class Program, class Target>
EINLOOM_INLINE void run_unrolled(static_memory<Program>& memory, std::byte* const* inputs,
                                 const any_scalar* params) {
  constexpr const plan& p = Program::value;
  index_t values[p.terms.size()];
  if constexpr (needs_integers(p)) {
    memory.values = checked_values(p, {nullptr, params}, values).uniform;
  } else if constexpr (!passes_static_checks<Program>) {
    checked_values(p, {nullptr, params}, values);
  }
  run_unrolled_stages<Program>(memory, inputs, params);
  memory.values = nullptr;
}

}  // namespace einloom::detail
