// Operations that take elements from other places: `take`, `take_along_axis`, `roll` and `pad`.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/graph/contraction.hpp>
#include <einloom/ops/extend.hpp>
#include <einloom/ops/shape.hpp>

namespace einloom {
namespace detail {

template <int Axis>
struct take_function {
  template <class X, class Indices>
  constexpr auto operator()(const X& x, const Indices& indices) const {
    builder& b = builder_of(x, indices);
    const id source = tensor_node(b, x);
    return traced_like<X, rank_for<X> - 1 + rank_for<Indices>>(
        &b, take_node(b, source, tensor_node(b, indices), Axis));
  }
};

template <int Axis>
struct take_along_function {
  template <class X, class Indices>
  constexpr auto operator()(const X& x, const Indices& indices) const {
    builder& b = builder_of(x, indices);
    const id source = tensor_node(b, x), positions = tensor_node(b, indices);
    const dims from = b.shape_of(source), given = b.shape_of(positions);
    dims shape = given, others = from;
    others[Axis] = one;
    for (int k = 0; k < shape.size; ++k) {
      b.require(extents_broadcast(b, others[k], given[k]), "take_along_axis",
                "shapes %1 and %2 do not broadcast along the other axes", from, given);
      shape[k] = b.broadcast(others[k], given[k]);
    }
    dims index = b.broadcast_index(b.identity(shape), shape, others);
    index[Axis] = zero;
    return traced_like<X>(&b, b.gather(source, shape, index, only(Axis), {1, {positions}}));
  }
};

/// With an `Axis` of `none`, over all elements in row-major order.
template <int Axis>
struct roll_function {
  template <class X, class Shift>
  constexpr auto operator()(const X& x, const Shift& shift) const {
    builder& b = builder_of(x, shift);
    const id n = tensor_node(b, x);
    if constexpr (Axis != none) return traced_like<X>(&b, roll_node(b, n, index_of(b, shift), Axis));
    const dims shape = b.shape_of(n);
    const id line = reshape_node(b, n, {1, {b.product(shape, all_axes(shape.size))}});
    return traced_like<X>(&b, reshape_node(b, roll_node(b, line, index_of(b, shift), 0), shape));
  }
};

/// The widths are before and after, for one axis after another; they repeat if there are too few.
struct pad_function {
  template <class X, class Rules, class... Widths>
  constexpr auto operator()(const X& x, const Rules& rules, const Widths&... widths) const {
    builder& b = builder_of(x, rules, widths...);
    const ix given[] = {index_of(b, widths)...};
    dims before, after;
    for (std::size_t k = 0; k != rank_for<X>; ++k) {
      before.push(given[2 * k % sizeof...(Widths)]);
      after.push(given[(2 * k + 1) % sizeof...(Widths)]);
    }
    const boundaries outside = boundaries_for<X>(b, "pad", rules);
    return traced_like<X>(&b, pad_node(b, tensor_node(b, x), before, after, outside));
  }
};

/// A bare value stands for `constant(value)`, and nothing for `constant(0)`.
template <std::size_t Rank, class... Rules>
constexpr auto pad_rules(const Rules&... rules) {
  if constexpr (sizeof...(Rules) == 0) {
    return pad_rules<Rank>(false);
  } else if constexpr (sizeof...(Rules) == 1 && (operand<Rules> && ...)) {
    return pad_rules<Rank>(einloom::constant(rules)...);
  } else if constexpr (check_rules<Rank, Rules...>()) {
    return std::tuple<Rules...>(rules...);
  } else {
    return pad_rules<Rank>();
  }
}

template <class X, class Rules, class... Widths>
constexpr auto pad_with(X&& x, const Rules& rules, const Widths&... widths) {
  static_assert(sizeof...(Widths) <= 2 || sizeof...(Widths) == 2 * operand_rank<X>,
                "einloom: give pad one width, one {before, after}, or a {before, after} for each axis");
  return call<pad_function>(static_cast<X&&>(x), rules, widths...);
}

}  // namespace detail

/// The elements at `indices` along an axis. A negative index counts from the end.
template <detail::tensor_operand X, detail::operand Indices, int Axis>
constexpr auto take(X&& x, Indices&& indices, detail::axis_list<Axis>) {
  static_assert(detail::kind_of(detail::operand_type_of<Indices>.type) == detail::kind::integer,
                "einloom: take needs integer indices; convert them with el::cast<std::int64_t>");
  constexpr int along = detail::axis_in<detail::operand_rank<X>, Axis>;
  return detail::call<detail::take_function<along>>(static_cast<X&&>(x), static_cast<Indices&&>(indices));
}
/// From all elements, in row-major order.
template <detail::tensor_operand X, detail::operand Indices>
constexpr auto take(X&& x, Indices&& indices) {
  if constexpr (detail::operand_rank<X> == 1) {
    return take(static_cast<X&&>(x), static_cast<Indices&&>(indices), axis<0>);
  } else {
    return take(ravel(static_cast<X&&>(x)), static_cast<Indices&&>(indices), axis<0>);
  }
}
/// With the indices in braces.
template <detail::tensor_operand X, std::size_t Count, class... Axis>
requires(!detail::handle<X>) auto take(X&& x, const detail::any_index (&indices)[Count], Axis... along) {
  fixed<index_t, static_cast<index_t>(Count)> positions;
  for (std::size_t k = 0; k != Count; ++k) positions(k) = indices[k].value;
  return take(static_cast<X&&>(x), positions, along...);
}

/// Each line of `indices` along an axis, by default the last, chooses from its own line of `x`. The other
/// axes broadcast.
template <detail::tensor_operand X, detail::tensor_operand Indices, int Axis = -1>
constexpr auto take_along_axis(X&& x, Indices&& indices, detail::axis_list<Axis> = {}) {
  constexpr std::size_t rank = detail::operand_rank<X>;
  constexpr bool integers = detail::kind_of(detail::operand_type_of<Indices>.type) == detail::kind::integer;
  static_assert(integers,
                "einloom: take_along_axis needs integer indices; convert them with el::cast<std::int64_t>");
  static_assert(detail::operand_rank<Indices> == rank,
                "einloom: take_along_axis needs indices of the operand's rank; use el::keepdims or "
                "el::expand_dims");
  if constexpr (integers && detail::operand_rank<Indices> == rank) {
    return detail::call<detail::take_along_function<detail::axis_in<rank, Axis>>>(
        static_cast<X&&>(x), static_cast<Indices&&>(indices));
  } else {
    return x;
  }
}

template <detail::tensor_operand X, detail::index_operand Shift, int Axis>
constexpr auto roll(X&& x, Shift shift, detail::axis_list<Axis>) {
  return detail::call<detail::roll_function<detail::axis_in<detail::operand_rank<X>, Axis>>>(
      static_cast<X&&>(x), shift);
}
template <detail::tensor_operand X, detail::index_operand Shift>
constexpr auto roll(X&& x, Shift shift) {
  return detail::call<detail::roll_function<detail::none>>(static_cast<X&&>(x), shift);
}

template <detail::tensor_operand X, class Indices, detail::index_like Axis>
constexpr auto take(X&& x, Indices&&, Axis) {
  return detail::refuse_bare_axis(x);
}
template <detail::tensor_operand X, class Indices, detail::index_like Axis>
constexpr auto take_along_axis(X&& x, Indices&&, Axis) {
  return detail::refuse_bare_axis(x);
}
template <detail::tensor_operand X, class Shift, detail::index_like Axis>
constexpr auto roll(X&& x, Shift, Axis) {
  return detail::refuse_bare_axis(x);
}

/// `width` elements on both sides of every axis. They are 0, or a value, or follow the rules of `extend`.
template <detail::tensor_operand X, detail::index_operand Width, class... Rules>
constexpr auto pad(X&& x, Width width, const Rules&... rules) {
  return detail::pad_with(static_cast<X&&>(x), detail::pad_rules<detail::operand_rank<X>>(rules...), width);
}
/// `{before, after}` for every axis.
template <detail::tensor_operand X, class... Rules>
constexpr auto pad(X&& x, const detail::any_extent (&widths)[2], const Rules&... rules) {
  return detail::with_extents_of(x, widths, [&](auto... each) {
    return detail::pad_with(static_cast<X&&>(x), detail::pad_rules<detail::operand_rank<X>>(rules...),
                            each...);
  });
}
/// `{{before, after}, ...}`, one for each axis.
template <detail::tensor_operand X, std::size_t Count, class... Rules>
constexpr auto pad(X&& x, const detail::any_extent (&widths)[Count][2], const Rules&... rules) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    const detail::any_extent line[] = {widths[K / 2][K % 2]...};
    return detail::with_extents_of(x, line, [&](auto... each) {
      return detail::pad_with(static_cast<X&&>(x), detail::pad_rules<detail::operand_rank<X>>(rules...),
                              each...);
    });
  }
  (std::make_index_sequence<2 * Count>{});
}

}  // namespace einloom
