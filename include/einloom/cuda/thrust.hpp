// `cuda::elements`: a device tensor, view, span or element-wise expression as a range for Thrust and CUB.
#pragma once

#include <einloom/cuda/seam.hpp>

#if defined(EINLOOM_KERNELS) && __has_include(<thrust/version.h>)

#include <cstddef>
#include <type_traits>

#include <einloom/cuda/backend.hpp>
#include <einloom/cuda/iterator.hpp>

namespace einloom {
namespace detail::gpu {

/// An iterator has nowhere to store a value, so it computes each again wherever it is read.
struct storing_nothing {
  static constexpr int any_cost = 1 << 30;
  static constexpr habits value{.recompute = {any_cost, any_cost, any_cost}};
};

constexpr bool is_one_map(const plan& p) {
  const stage& only_stage = p.stages[0];
  return p.stages.size() == 1 && p.windows.empty() && only_stage.kind == body::map && !only_stage.scatters &&
         only_stage.running == reducer::nothing && only_stage.accesses.count == only_stage.read_count + 1;
}

/// The `Local` of a machine that keeps its one result.
template <class T>
struct kept_result {
  template <class Stage, std::size_t Slot>
  static constexpr bool holds = int{Slot} == Stage::reads;

  lanes<T, 1> value;

  template <std::size_t, class Machine>
  EINLOOM_DEVICE void write(Machine&, const lanes<T, 1>& result) {
    value = result;
  }
};

/// The results of a map stage, each computed when it is read.
template <class Stage, class T>
struct computed_elements {
  using value_type = T;
  using reference = T;

  stage_arguments<Stage, index_t> given;
  per_axis<std::size_t{Stage::rank}> extents{};

  computed_elements() = default;
  computed_elements(const execution& run, const stage_task& task) : given(run, task) {
    const arrangement merged = arrange(run, task, ~0U, ordering::row_major);
    for (index_t& extent : extents.values) extent = 1;
    for (int k = 0; k < merged.count; ++k) extents.values[merged.axes[k]] = merged.extents[k];
  }

  EINLOOM_HD T operator()([[maybe_unused]] index_t position) const {
#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
    throw cuda::error("only the device can read through the iterator of an expression; use its at(...)");
#else
    machine<Stage, index_t, 1, kept_result<T>> self{given, {{}, 1, 0, 1}, {}};
    find_point(position, extents, self.at.point);
    typename decltype(self)::file file;
    file.start(self);
    file.run(self);
    T result;
    memcpy(static_cast<void*>(&result), &self.local.value, sizeof(T));
    return result;
#endif
  }
};

/// It keeps alive what its iterators read.
template <class Iterator, class Owner>
class element_range {
 public:
  element_range(const Iterator& first, index_t count, const Owner& owner, const buffer& sent = {})
      : first_(first), count_(count), owner_(owner), sent_(sent) {}

  Iterator begin() const { return first_; }
  Iterator end() const { return first_ + count_; }
  index_t size() const { return count_; }

 private:
  Iterator first_;
  index_t count_;
  Owner owner_;
  buffer sent_;  ///< the `fixed` operands
};

template <class X, class T = reachable_element<X>>
auto stored_range_of(X& x) {
  if (x.size() != 0) admit(x.data());
  if constexpr (is_tensor<X>) {
    return element_range(thrust_pointer<T>(x.data()), x.size(), hold(x));
  } else {
    const strided_elements<T, X::rank> all(x.data(), internals::layout_of(x));
    return element_range(element_iterator(all), x.size(), hold(x));
  }
}

/// Puts the `fixed` operands in device memory of their own, which is all the arena that one map needs.
inline buffer send_host_inputs(execution& run) {
  if (run.bytes == 0) return {};
  buffer sent = memory<device>::allocate(static_cast<std::size_t>(run.bytes), contents::unspecified);
  run.memory = static_cast<std::byte*>(sent.data());
  for (id k = 0; k < run.program().count_of(buffer_kind::input); ++k) {
    const std::byte* const from = run.bound.buffers[k].place.data;
    const auto bytes = static_cast<std::size_t>(bytes_of(run.bound, k));
    if (run.is_in_arena(k) && from != nullptr && bytes != 0)
      memory<device>::copy_from_host(run.address_of(k), from, bytes);
  }
  return sent;
}

template <class Program, class Expression>
auto computed_range_of(const Expression& e) {
  using T = typename Expression::value_type;
  static constexpr const auto& p = Program::value;
  static constexpr host_inputs<Expression> on_host{};
  static constexpr stage_launcher no_stage{};
  static constexpr nest_launcher no_nest{};
  static constexpr const ix* knowns = stage_source<Program, 0>::knowns.at;
  static constexpr launcher_table table{&no_stage, &no_nest, &knowns, on_host.at};

  const erased<Expression> operands(e);
  index_t terms[p.terms.size()];
  const index_values values = checked_values(p, operands.all(), terms);
  per_axis<Expression::rank> shape{};
  values.extents(p.shape_for(0), shape.values);
  const index_t count = checked_size(shape.values, int{Expression::rank}, sizeof(T));
  // The result is never written. At address 0 it overlaps no operand, unless it is absurdly large.
  destination nowhere{};
  nowhere.rank = int{Expression::rank};
  describe(
      internals::make<span<T, Expression::rank, device>>(nullptr, layout<Expression::rank>::row_major(shape)),
      nowhere);

  const uniform_values<Program> uniforms(operands.all().params, values.uniform);
  alignas(16) std::byte storage[execution_bytes(p)];
  execution run = bind_execution(p, table, values, operands.all().inputs, &nowhere, uniforms.at, storage);
  const buffer sent = send_host_inputs(run);
  for (id k = 0; k < p.count_of(buffer_kind::input); ++k) {
    if (!run.is_in_arena(k) && bytes_of(run.bound, k) != 0) admit(run.address_of(k));
  }
  const computed_elements<stage_of<Program, 0>, T> all(run, run.whole_stage(0));
  return element_range(element_iterator(all), count, e, sent);
}

}  // namespace detail::gpu

namespace cuda {

/// The elements of `x` in row-major order, with `begin()`, `end()` and `size()`. Stored ones can be written
/// unless they are const. Those of an expression are computed as they are read.
template <detail::stored_or_lazy X>
auto elements(X&& x) {
  using plain = std::remove_cvref_t<X>;
  using T = typename plain::value_type;
  constexpr bool on_device = std::is_same_v<typename plain::space_type, device>;
  constexpr bool declared = requires { sizeof(detail::gpu::thrust_pointer<std::remove_const_t<T>>); };
  static_assert(on_device, "einloom: cuda::elements takes device operands; copy with el::to<el::device>(x)");
  static_assert(declared, "einloom: include <thrust/device_ptr.h> to use cuda::elements");
  static_assert(!std::is_void_v<T>, "einloom: this expression has several results; choose one");
  if constexpr (!on_device || !declared || std::is_void_v<T>) {
    return;
  } else if constexpr (detail::stored<X>) {
    return detail::gpu::stored_range_of(x);
  } else {
    using trace = detail::natural_trace_step<typename plain::signature>;
    if constexpr (detail::traced_cleanly<trace>()) {
      using program = detail::program<trace, detail::gpu::storing_nothing>;
      constexpr bool one_map = detail::gpu::is_one_map(program::value);
      static_assert(
          one_map,
          "einloom: an iterator computes one element at a time, and cannot reduce, scatter or join; "
          "use el::eval on that part first");
      if constexpr (one_map) return detail::gpu::computed_range_of<program>(x);
    }
  }
}

}  // namespace cuda
}  // namespace einloom

#endif
