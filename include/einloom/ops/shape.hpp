// Operations that rearrange axes. Of a tensor, view or span they give a view wherever one must exist.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/core/restride.hpp>
#include <einloom/graph/indexing.hpp>
#include <einloom/ops/axes.hpp>

namespace einloom {
namespace detail {

/// A `fixed` is taken by value instead, and keeps its static extents.
template <class X>
concept strided = stored<X> && !is_fixed<X>;

template <int... Order>
struct permute_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    builder& b = builder_of(x);
    return traced_like<X>(&b, permute(b, tensor_node(b, x), {sizeof...(Order), {Order...}}));
  }
};

template <int... Order, class X>
constexpr auto permute_axes(X&& x) {
  if constexpr (strided<X>) {
    return permuted(static_cast<X&&>(x), std::array<int, sizeof...(Order)>{Order...});
  } else {
    return call<permute_function<Order...>>(static_cast<X&&>(x));
  }
}

/// `Order(k)` is the axis of `x` that becomes axis k.
template <auto Order, class X>
constexpr auto permute_by(X&& x) {
  return [&]<int... K>(std::integer_sequence<int, K...>) {
    return permute_axes<Order(K)...>(static_cast<X&&>(x));
  }
  (std::make_integer_sequence<int, int{operand_rank<X>}>{});
}

template <int Rank>
constexpr int reversed_axis(int k) {
  return Rank - 1 - k;
}
template <int A, int B>
constexpr int swapped_axis(int k) {
  return k == A ? B : k == B ? A : k;
}

/// The axis that becomes axis k, if each of `From` goes to its place among `To`, and the others keep their
/// order.
template <class From, class To>
struct moved_axes;
template <int... From, int... To>
struct moved_axes<axis_list<From...>, axis_list<To...>> {
  static constexpr int source(int k) {
    constexpr int from[] = {From..., 0}, to[] = {To..., 0};
    int others = k;
    for (int m = 0; m != int{sizeof...(To)}; ++m) {
      if (to[m] == k) return from[m];
      if (to[m] < k) --others;
    }
    int found = 0;
    while (((found == From) || ...) || others-- > 0) ++found;
    return found;
  }
};

/// Applies `Move(builder, node, axes)`, for a result of rank `Rank`.
template <id (*Move)(builder&, id, axis_set), axis_set Axes, std::size_t Rank>
struct axes_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    builder& b = builder_of(x);
    return traced_like<X, Rank>(&b, Move(b, tensor_node(b, x), Axes));
  }
};

constexpr id add_axes(builder& b, id x, axis_set axes) {
  return insert_axes(b, x, b.rank_of(x) + __builtin_popcount(axes), axes);
}

template <id (*Move)(builder&, id, const dims&)>
struct extents_function {
  template <class X, class... Extents>
  constexpr auto operator()(const X& x, const Extents&... extents) const {
    builder& b = builder_of(x, extents...);
    const dims shape{sizeof...(Extents), {index_of(b, extents)...}};
    if (b.axes_of(shape) != 0) b.faults.push(fault::tensor_in_index_scope);
    return traced_like<X, sizeof...(Extents)>(&b, Move(b, tensor_node(b, x), shape));
  }
};

/// An extent in braces, beside symbolic ones.
struct any_extent {
  template <index_like Integer>
  constexpr any_extent(Integer given) : literal(to_index(given)) {}
  template <bool Floors>
  constexpr any_extent(const symbol<Floors>& given) : owner(given.owner), value(given.value) {}

  builder* owner = nullptr;
  ix value = zero;
  index_t literal = 0;
};

/// Calls `f` with each extent as a symbol of the graph `b`.
template <std::size_t Size, class F>
constexpr auto with_symbols(builder& b, const any_extent (&extents)[Size], F f) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return f(
        symbol<true>(&b, extents[K].owner == nullptr ? b.number(extents[K].literal) : extents[K].value)...);
  }
  (std::make_index_sequence<Size>{});
}

/// Calls `f` with the extents of a shape in braces.
template <class X, std::size_t Size, class F>
constexpr auto with_extents_of([[maybe_unused]] const X& x, const any_extent (&extents)[Size], F f) {
  if constexpr (handle<X>) {
    return with_symbols(*x.owner, extents, f);
  } else {
    return [&]<std::size_t... K>(std::index_sequence<K...>) { return f(extents[K].literal...); }
    (std::make_index_sequence<Size>{});
  }
}

}  // namespace detail

/// Axis k of the result is the k-th of `axes`.
template <detail::tensor_operand X, int... Axes>
constexpr auto transpose(X&& x, detail::axis_list<Axes...>) {
  constexpr std::size_t rank = detail::operand_rank<X>;
  static_assert(sizeof...(Axes) == rank, "einloom: transpose needs every axis, once each");
  if constexpr (sizeof...(Axes) == rank &&
                detail::axes_in<rank, detail::axis_list<Axes...>> == detail::all_axes(rank)) {
    return detail::permute_axes<detail::axis_in<rank, Axes>...>(static_cast<X&&>(x));
  } else {
    return x;
  }
}

/// Reverses the order of the axes.
template <detail::tensor_operand X>
constexpr auto transpose(X&& x) {
  return detail::permute_by<detail::reversed_axis<int{detail::operand_rank<X>}>>(static_cast<X&&>(x));
}

template <detail::tensor_operand X, int A, int B>
constexpr auto swapaxes(X&& x, detail::axis_list<A, B>) {
  constexpr std::size_t rank = detail::operand_rank<X>;
  return detail::permute_by<detail::swapped_axis<detail::axis_in<rank, A>, detail::axis_in<rank, B>>>(
      static_cast<X&&>(x));
}

template <detail::tensor_operand X, int... Axes>
constexpr auto permute_dims(X&& x, detail::axis_list<Axes...> order) {
  return einloom::transpose(static_cast<X&&>(x), order);
}

/// Each of the first axes goes to its place among the second. The others keep their order.
template <detail::tensor_operand X, int... From, int... To>
constexpr auto moveaxis(X&& x, detail::axis_list<From...>, detail::axis_list<To...>) {
  constexpr std::size_t rank = detail::operand_rank<X>, count = sizeof...(From);
  static_assert(count == sizeof...(To), "einloom: moveaxis needs one place for each axis that it moves");
  if constexpr (count == sizeof...(To) &&
                detail::count_axes(detail::axes_in<rank, detail::axis_list<From...>>) == count &&
                detail::count_axes(detail::axes_in<rank, detail::axis_list<To...>>) == count) {
    using moves = detail::moved_axes<detail::axis_list<detail::axis_in<rank, From>...>,
                                     detail::axis_list<detail::axis_in<rank, To>...>>;
    return detail::permute_by<moves::source>(static_cast<X&&>(x));
  } else {
    return x;
  }
}
template <detail::tensor_operand X, int From, int To>
constexpr auto moveaxis(X&& x, detail::axis_list<From, To>) {
  return einloom::moveaxis(static_cast<X&&>(x), axis<From>, axis<To>);
}
template <detail::tensor_operand X, detail::index_like From, detail::index_like To>
constexpr auto moveaxis(X&& x, From, To) {
  return detail::refuse_bare_axis(x);
}

/// Swaps the last two axes.
template <detail::tensor_operand X>
constexpr auto matrix_transpose(X&& x) {
  static_assert(detail::operand_rank<X> >= 2,
                "einloom: matrix_transpose needs two axes or more; add one with el::expand_dims");
  if constexpr (detail::operand_rank<X> >= 2) {
    return swapaxes(static_cast<X&&>(x), axes<-2, -1>);
  } else {
    return x;
  }
}

/// With no axes given, along all of them.
template <detail::tensor_operand X, class Axes = void*>
constexpr auto flip(X&& x, Axes = {}) {
  constexpr std::size_t rank = detail::operand_rank<X>;
  constexpr detail::axis_set set = [] {
    static_assert(!std::is_integral_v<Axes>, "einloom: write the axis as el::axis<k>");
    if constexpr (std::is_class_v<Axes>) return detail::axes_in<rank, Axes>;
    return detail::all_axes(rank);
  }();
  if constexpr (detail::strided<X>) {
    return detail::flipped(static_cast<X&&>(x), set);
  } else {
    return detail::call<detail::axes_function<detail::reverse_axes, set, rank>>(static_cast<X&&>(x));
  }
}

/// `axes` are the places of the new axes in the result.
template <detail::tensor_operand X, int... Axes>
constexpr auto expand_dims(X&& x, detail::axis_list<Axes...>) {
  constexpr detail::axis_set set =
      detail::axes_in<detail::operand_rank<X> + sizeof...(Axes), detail::axis_list<Axes...>>;
  constexpr std::size_t rank = detail::operand_rank<X> + detail::count_axes(set);
  if constexpr (detail::strided<X>) {
    return detail::with_new_axes<rank>(static_cast<X&&>(x), set);
  } else {
    return detail::call<detail::axes_function<detail::add_axes, set, rank>>(static_cast<X&&>(x));
  }
}

template <detail::tensor_operand X, int... Axes>
constexpr auto squeeze(X&& x, detail::axis_list<Axes...>) {
  constexpr detail::axis_set set = detail::axes_in<detail::operand_rank<X>, detail::axis_list<Axes...>>;
  constexpr std::size_t rank = detail::operand_rank<X> - detail::count_axes(set);
  if constexpr (detail::strided<X>) {
    return detail::without_axes<rank>(static_cast<X&&>(x), set);
  } else {
    return detail::call<detail::axes_function<detail::remove_axes, set, rank>>(static_cast<X&&>(x));
  }
}

template <detail::tensor_operand X, detail::index_like Axis>
constexpr auto expand_dims(X&& x, Axis) {
  return detail::refuse_bare_axis(x);
}
template <detail::tensor_operand X, detail::index_like Axis>
constexpr auto squeeze(X&& x, Axis) {
  return detail::refuse_bare_axis(x);
}

/// One extent may be -1, for whatever is left. Only a tensor is sure to have a view of any shape.
template <detail::tensor_operand X, detail::index_operand... Extents>
constexpr auto reshape(X&& x, Extents... extents) {
  if constexpr (detail::is_tensor<X>) {
    return detail::reshaped(static_cast<X&&>(x),
                            std::array<index_t, sizeof...(Extents)>{detail::to_index(extents)...});
  } else {
    return detail::call<detail::extents_function<detail::reshape_node>>(static_cast<X&&>(x),
                                                                        detail::slice_operand(extents)...);
  }
}
template <detail::tensor_operand X, detail::index_operand Extent, std::size_t Rank>
constexpr auto reshape(X&& x, const std::array<Extent, Rank>& shape) {
  return detail::unpack(shape, [&](auto... extents) { return reshape(static_cast<X&&>(x), extents...); });
}
template <detail::tensor_operand X, std::size_t Rank>
constexpr auto reshape(X&& x, const detail::any_extent (&shape)[Rank]) {
  return detail::with_extents_of(x, shape,
                                 [&](auto... extents) { return reshape(static_cast<X&&>(x), extents...); });
}

template <detail::tensor_operand X>
constexpr auto ravel(X&& x) {
  return reshape(static_cast<X&&>(x), -1);
}

namespace detail {

template <class X>
constexpr decltype(auto) as_vector(X&& x) {
  if constexpr (operand_rank<X> == 1) {
    return static_cast<X&&>(x);
  } else {
    return einloom::ravel(static_cast<X&&>(x));
  }
}

}  // namespace detail

/// The result is read-only.
template <detail::operand X, detail::index_operand... Extents>
constexpr auto broadcast_to(X&& x, Extents... extents) {
  if constexpr (detail::strided<X>) {
    return detail::broadcast_view(static_cast<X&&>(x),
                                  std::array<index_t, sizeof...(Extents)>{detail::to_index(extents)...});
  } else if constexpr (sizeof...(Extents) >= detail::operand_rank<X>) {
    return detail::call<detail::extents_function<detail::broadcast_node>>(static_cast<X&&>(x),
                                                                          detail::slice_operand(extents)...);
  } else {
    static_assert(detail::never<X>,
                  "einloom: broadcast_to cannot lower the rank; give an extent for every axis");
    return x;
  }
}
template <detail::operand X, detail::index_operand Extent, std::size_t Rank>
constexpr auto broadcast_to(X&& x, const std::array<Extent, Rank>& shape) {
  return detail::unpack(shape,
                        [&](auto... extents) { return broadcast_to(static_cast<X&&>(x), extents...); });
}
template <detail::operand X, std::size_t Rank>
constexpr auto broadcast_to(X&& x, const detail::any_extent (&shape)[Rank]) {
  return detail::with_extents_of(
      x, shape, [&](auto... extents) { return broadcast_to(static_cast<X&&>(x), extents...); });
}

}  // namespace einloom
