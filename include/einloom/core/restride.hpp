// Shape operations that move no element. Each gives a view of a tensor or view, and a span of a span.
// In a mask, bit `i` stands for axis `i`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/shape.hpp>
#include <einloom/core/tensor.hpp>
#include <einloom/core/view.hpp>

namespace einloom::detail {

constexpr bool mask_has(std::uint64_t mask, std::size_t axis) { return ((mask >> axis) & 1) != 0; }

/// Axis `i` of the result is axis `order[i]` of `x`. `order` is a permutation of 0 to `Rank - 1`.
template <stored X, std::size_t Rank>
auto permuted(X&& x, const std::array<int, Rank>& order) {
  const layout<Rank> from = internals::layout_of(x);
  window<Rank> to{};
  for (std::size_t axis = 0; axis != Rank; ++axis) {
    to.layout.extents[axis] = from.extents[static_cast<std::size_t>(order[axis])];
    to.layout.strides[axis] = from.strides[static_cast<std::size_t>(order[axis])];
  }
  return alias<reachable_element<X>>(static_cast<X&&>(x), to);
}

template <stored X>
auto flipped(X&& x, std::uint64_t mask) {
  constexpr std::size_t rank = std::remove_cvref_t<X>::rank;
  window<rank> to{internals::layout_of(x), 0};
  for (std::size_t axis = 0; axis != rank; ++axis) {
    if (!mask_has(mask, axis) || x.size() == 0) continue;
    to.offset += (to.layout.extents[axis] - 1) * to.layout.strides[axis];
    to.layout.strides[axis] = -to.layout.strides[axis];
  }
  return alias<reachable_element<X>>(static_cast<X&&>(x), to);
}

/// `mask` marks the new axes, by their places in the result.
template <std::size_t NewRank, stored X>
auto with_new_axes(X&& x, std::uint64_t mask) {
  const auto from = internals::layout_of(x);
  window<NewRank> to{};
  for (std::size_t axis = 0, old_axis = 0; axis != NewRank; ++axis) {
    const bool added = mask_has(mask, axis);
    to.layout.extents[axis] = added ? 1 : from.extents[old_axis];
    to.layout.strides[axis] = added ? 0 : from.strides[old_axis++];
  }
  return alias<reachable_element<X>>(static_cast<X&&>(x), to);
}

template <std::size_t NewRank, stored X>
auto without_axes(X&& x, std::uint64_t mask) {
  constexpr std::size_t rank = std::remove_cvref_t<X>::rank;
  const layout<rank> from = internals::layout_of(x);
  window<NewRank> to{};
  for (std::size_t axis = 0, new_axis = 0; axis != rank; ++axis) {
    if (!mask_has(mask, axis)) {
      to.layout.extents[new_axis] = from.extents[axis];
      to.layout.strides[new_axis++] = from.strides[axis];
    } else if (from.extents[axis] != 1) {
      fail_shape("squeeze: cannot remove an axis whose extent is not 1 from the shape ", from.extents.values,
                 int{rank}, "");
    }
  }
  return alias<reachable_element<X>>(static_cast<X&&>(x), to);
}

/// The result is read-only, since several of its elements may be one in memory.
template <stored X, std::size_t NewRank>
auto broadcast_view(X&& x, const std::array<index_t, NewRank>& shape) {
  constexpr std::size_t rank = std::remove_cvref_t<X>::rank;
  static_assert(NewRank >= rank,
                "einloom: broadcast_to cannot lower the rank; give an extent for every axis");
  const layout<rank> from = internals::layout_of(x);
  window<NewRank> to{{to_per_axis(shape), {}}, 0};
  bool fits = size_if_valid(to.layout.extents.values, int{NewRank}, 1) >= 0;
  for (std::size_t axis = 0; axis != rank; ++axis) {
    const std::size_t new_axis = NewRank - rank + axis;
    if (from.extents[axis] == shape[new_axis]) {
      to.layout.strides[new_axis] = from.strides[axis];
    } else if (from.extents[axis] != 1) {
      fits = false;
    }
  }
  if (!fits) {
    fail_shapes("broadcast_to: cannot stretch the shape ", from.extents.values, int{rank}, " to ",
                to.layout.extents.values, int{NewRank});
  }
  return alias<const reachable_element<X>>(static_cast<X&&>(x), to);
}

/// One extent may be -1, for whatever is left.
template <is_tensor X, std::size_t NewRank>
auto reshaped(X&& x, const std::array<index_t, NewRank>& shape) {
  const auto from = x.shape();
  per_axis<NewRank> extents = to_per_axis(shape);
  resolve_reshape(from.data(), static_cast<int>(from.size()), extents.values, int{NewRank},
                  sizeof(reachable_element<X>));
  return alias<reachable_element<X>>(static_cast<X&&>(x),
                                     window<NewRank>{layout<NewRank>::row_major(extents), 0});
}

}  // namespace einloom::detail
