// `tile` and `repeat`: copies of a whole tensor, and of each element.
#pragma once

#include <array>
#include <cstddef>

#include <einloom/ops/shape.hpp>

namespace einloom {
namespace detail {

/// The extent of `count` copies of an axis of extent `n`, in `x`.
template <class Count>
constexpr ix copied_extent(builder& b, id x, ix n, const Count& count, const char* operation) {
  const ix copies = index_of(b, count);
  if (b.terms[copies].axes != 0) b.faults.push(fault::tensor_in_index_scope);
  b.require(b.negation(b.less(copies, zero)), operation, "a count is negative, for an operand of shape %1",
            b.shape_of(x));
  return b.multiply(n, b.maximum(copies, zero));
}

struct tile_function {
  template <class X, class... Counts>
  constexpr auto operator()(const X& x, [[maybe_unused]] const Counts&... counts) const {
    builder& b = builder_of(x, counts...);
    constexpr int rank = int{larger(rank_for<X>, sizeof...(Counts))}, added = rank - int{rank_for<X>};
    const id n = tensor_node(b, x);
    const dims from = b.shape_of(n);
    dims shape, index;
    for (int k = 0; k < rank; ++k) shape.push(k < added ? one : from[k - added]);
    [[maybe_unused]] int next = rank - int{sizeof...(Counts)};
    ((shape[next] = copied_extent(b, n, shape[next], counts, "tile"), ++next), ...);
    const dims at = b.identity(shape);
    for (int k = added; k < rank; ++k)
      index.push(shape[k] == from[k - added] ? at[k] : b.modulo(at[k], from[k - added]));
    return traced_like<X, rank>(&b, b.reindex(n, shape, index));
  }
};

template <int Axis>
struct repeat_function {
  template <class X, class Count>
  constexpr auto operator()(const X& x, const Count& count) const {
    builder& b = builder_of(x, count);
    const id n = tensor_node(b, x);
    dims shape = b.shape_of(n), index = b.identity(shape);
    shape[Axis] = copied_extent(b, n, shape[Axis], count, "repeat");
    index[Axis] = b.divide(index[Axis], b.maximum(index_of(b, count), one));
    return traced_like<X>(&b, b.reindex(n, shape, index));
  }
};

}  // namespace detail

/// Copies of `x` side by side, `counts` of them along its last axes. Further counts add axes in front.
template <detail::tensor_operand X, detail::index_operand... Counts>
constexpr auto tile(X&& x, Counts... counts) {
  static_assert(sizeof...(Counts) <= std::size_t{max_rank},
                "einloom: tile takes at most el::max_rank counts");
  return detail::call<detail::tile_function>(static_cast<X&&>(x), detail::slice_operand(counts)...);
}
template <detail::tensor_operand X, detail::index_operand Count, std::size_t Rank>
constexpr auto tile(X&& x, const std::array<Count, Rank>& counts) {
  return detail::unpack(counts, [&](auto... each) { return einloom::tile(static_cast<X&&>(x), each...); });
}
template <detail::tensor_operand X, std::size_t Rank>
constexpr auto tile(X&& x, const detail::any_extent (&counts)[Rank]) {
  return detail::with_extents_of(x, counts,
                                 [&](auto... each) { return einloom::tile(static_cast<X&&>(x), each...); });
}

/// Each element `count` times in a row, along an axis.
template <detail::tensor_operand X, detail::index_operand Count, int Axis>
constexpr auto repeat(X&& x, Count count, detail::axis_list<Axis>) {
  return detail::call<detail::repeat_function<detail::axis_in<detail::operand_rank<X>, Axis>>>(
      static_cast<X&&>(x), detail::slice_operand(count));
}
/// Of all elements, in row-major order.
template <detail::tensor_operand X, detail::index_operand Count>
constexpr auto repeat(X&& x, Count count) {
  return einloom::repeat(detail::as_vector(static_cast<X&&>(x)), count, axis<0>);
}
template <detail::tensor_operand X, detail::index_operand Count, detail::index_like Axis>
constexpr auto repeat(X&& x, Count, Axis) {
  return detail::refuse_bare_axis(x);
}

}  // namespace einloom
