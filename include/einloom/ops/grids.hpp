// Several operands stretched to one shape: `meshgrid`, `broadcast_arrays` and `broadcast_shapes`. If all are
// tensors, views or spans, the results are read-only views.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <einloom/ops/elementwise.hpp>
#include <einloom/ops/shape.hpp>

namespace einloom {
namespace detail {

/// With `Swaps`, the first vector of a grid runs along its second axis, and the second along its first.
template <bool Swaps>
struct grid_indexing {
  static constexpr bool swaps_grid_axes = Swaps;
};

template <class X>
concept names_indexing = requires {
  std::remove_cvref_t<X>::swaps_grid_axes;
};

template <bool Swaps, std::size_t Rank>
constexpr std::size_t grid_axis(std::size_t k) {
  return Swaps && Rank > 1 && k < 2 ? 1 - k : k;
}

template <bool Swaps, std::size_t... K>
struct meshgrid_function {
  template <class... Xs>
  constexpr auto operator()(const Xs&... xs) const {
    builder& b = builder_of(xs...);
    constexpr std::size_t rank = sizeof...(K);
    const id nodes[] = {tensor_node(b, xs)...};
    dims shape;
    for (std::size_t k = 0; k != rank; ++k) shape.push(b.shape_of(nodes[grid_axis<Swaps, rank>(k)])[0]);
    const auto spread = [&](std::size_t k) {
      return b.reindex(nodes[k], shape,
                       {1, {b.identity(shape)[static_cast<int>(grid_axis<Swaps, rank>(k))]}});
    };
    return make_group<std::tuple>{}(traced_like<Xs, rank>(&b, spread(K))...);
  }
};

template <bool Swaps, std::size_t... K, class... Xs>
constexpr auto grid_of_vectors(Xs&&... xs) {
  constexpr std::size_t rank = sizeof...(K);
  if constexpr ((strided<Xs> && ...)) {
    shape_array<rank> shape{};
    ((shape[grid_axis<Swaps, rank>(K)] = xs.extent(0)), ...);
    return make_group<std::tuple>{}(broadcast_view(
        with_new_axes<rank>(xs, ~only(static_cast<int>(grid_axis<Swaps, rank>(K)))), shape)...);
  } else {
    return call<meshgrid_function<Swaps, K...>>(static_cast<Xs&&>(xs)...);
  }
}

template <bool Swaps, class Given, std::size_t... K>
constexpr auto grid_of_first(const Given& given, std::index_sequence<K...>) {
  constexpr bool vectors = (tensor_operand<std::tuple_element_t<K, Given>> && ...);
  static_assert(vectors, "einloom: meshgrid takes vectors, and then perhaps el::indexing::xy or ij");
  if constexpr (vectors) return grid_of_vectors<Swaps, K...>(as_vector(std::get<K>(given))...);
}

struct broadcast_arrays_function {
  template <class... Xs>
  constexpr auto operator()(const Xs&... xs) const {
    builder& b = builder_of(xs...);
    id common = no_dims;
    ((common = b.meet(common, b.intern(b.shape_of(tensor_node(b, xs))), "broadcast_arrays")), ...);
    const dims shape = b.tuples[common];
    return make_group<std::tuple>{}(
        traced_like<Xs, greatest_rank<Xs...>()>(&b, b.expand(tensor_node(b, xs), shape))...);
  }
};

template <std::size_t... Ranks>
inline constexpr std::size_t greatest_of_ranks = [] {
  std::size_t most = 0;
  ((most = larger(most, Ranks)), ...);
  return most;
}();

template <std::size_t... Ranks>
auto common_shape(const char* before, const per_axis<Ranks>&... shapes) {
  constexpr std::size_t rank = greatest_of_ranks<Ranks...>;
  per_axis<rank> common{};
  for (index_t& extent : common.values) extent = 1;
  [[maybe_unused]] std::size_t used = 0;
  [[maybe_unused]] const auto take_in = [&](const index_t* own, std::size_t count) {
    checked_size(own, static_cast<int>(count), 1);
    per_axis<rank> next = common;
    for (std::size_t k = 0; k != count; ++k) {
      index_t& extent = next[rank - count + k];
      if (extent != own[k] && extent != 1 && own[k] != 1) {
        fail_shapes(before, common.values + (rank - used), static_cast<int>(used),
                    " does not broadcast with ", own, static_cast<int>(count));
      }
      if (extent == 1) extent = own[k];
    }
    common = next;
    used = larger(used, count);
  };
  (take_in(shapes.values, Ranks), ...);
  return common.array();
}

}  // namespace detail

/// For `meshgrid`: with `xy` the first two vectors run along columns and rows, and with `ij` the other way.
namespace indexing {
inline constexpr detail::grid_indexing<true> xy{};
inline constexpr detail::grid_indexing<false> ij{};
}  // namespace indexing

/// A coordinate tensor for each vector. The last argument may be an `indexing`, which is `xy` by default.
template <detail::tensor_operand First, class... Rest>
constexpr auto meshgrid(First&& first, Rest&&... rest) {
  using last = std::remove_cvref_t<typename detail::nth_type<sizeof...(Rest), First, Rest...>::type>;
  constexpr std::size_t count = sizeof...(Rest) + (detail::names_indexing<last> ? 0 : 1);
  return detail::grid_of_first<!std::is_same_v<last, detail::grid_indexing<false>>>(
      std::tie(first, rest...), std::make_index_sequence<count>{});
}

/// Each operand, with the shape to which all broadcast.
template <detail::operand First, detail::operand... Rest>
constexpr auto broadcast_arrays(First&& first, Rest&&... rest) {
  if constexpr ((detail::strided<First> && ... && detail::strided<Rest>)) {
    const auto shape = detail::common_shape("broadcast_arrays: shape ", detail::to_per_axis(first.shape()),
                                            detail::to_per_axis(rest.shape())...);
    return detail::make_group<std::tuple>{}(detail::broadcast_view(first, shape),
                                            detail::broadcast_view(rest, shape)...);
  } else {
    return detail::call<detail::broadcast_arrays_function>(static_cast<First&&>(first),
                                                           static_cast<Rest&&>(rest)...);
  }
}

/// The shape to which all the given ones broadcast.
template <detail::index_like... Extents, std::size_t... Ranks>
auto broadcast_shapes(const std::array<Extents, Ranks>&... shapes) {
  return detail::common_shape("broadcast_shapes: shape ", detail::to_per_axis(shapes)...);
}
template <std::size_t Rank, std::size_t... Ranks>
auto broadcast_shapes(const detail::any_index (&first)[Rank], const detail::any_index (&... rest)[Ranks]) {
  return detail::common_shape("broadcast_shapes: shape ", detail::to_per_axis(first),
                              detail::to_per_axis(rest)...);
}
/// Of the shapes of handles.
template <std::size_t... Ranks>
requires(detail::greatest_of_ranks<Ranks...> !=
         0) constexpr auto broadcast_shapes(const std::array<detail::symbol<true>, Ranks>&... shapes) {
  detail::builder* owner = nullptr;
  ((owner = Ranks != 0 ? shapes.data()->owner : owner), ...);
  detail::id common = detail::no_dims;
  const auto take_in = [&](const auto& shape) {
    detail::dims own;
    for (const auto& extent : shape) own.push(extent.value);
    common = owner->meet(common, owner->intern(own), "broadcast_shapes");
  };
  (take_in(shapes), ...);
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return detail::make_array{}(detail::symbol<true>(owner, owner->tuples[common][int{K}])...);
  }
  (std::make_index_sequence<detail::greatest_of_ranks<Ranks...>>{});
}

}  // namespace einloom
