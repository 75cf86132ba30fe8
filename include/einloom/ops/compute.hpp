// Index notation: `compute` and `sum_over`.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include <einloom/graph/domain.hpp>
#include <einloom/ops/reduce_nodes.hpp>
#include <einloom/ops/shape.hpp>

namespace einloom {
namespace detail {

/// Its address tells one open axis from another. An axis whose extent is a literal does not know its graph
/// until it meets a handle, so it is opened wherever it is first used.
template <class Body, std::size_t Axis>
inline constexpr char axis_key = 0;

template <class Body, std::size_t Axis>
struct open_function {
  template <class Extent>
  constexpr symbol<true> operator()(const Extent& extent) const {
    builder& b = builder_of(extent);
    return {&b, b.axis(open_axis(b, &axis_key<Body, Axis>, extent.value))};
  }
};

template <class Body, std::size_t... Axes>
struct compute_function {
  template <class Element, class... Extents>
  constexpr auto operator()(const Element& element, const Extents&... extents) const {
    builder& b = builder_of(element, extents...);
    const id body = node_of(b, element).node;
    const dims shape{sizeof...(Axes), {index_of(b, extents)...}};
    const dims places{sizeof...(Axes), {open_axis(b, &axis_key<Body, Axes>, shape[Axes])...}};
    return traced_like<Element, sizeof...(Axes)>(&b, close_compute(b, places, shape, body));
  }
};

/// A bound may also be an index that has not met its graph yet.
template <class X>
concept bound_operand = index_operand<X> ||(lazy<X>&& is_symbol<traced_type<typename X::signature>>);

/// The bounds are an end, or a beginning and an end.
template <class Body, class... Bounds>
constexpr int open_sum(builder& b, const Bounds&... bounds) {
  const ix given[] = {zero, index_of(b, bounds)...};
  return open_range(b, &axis_key<Body, 0>, given[sizeof...(Bounds) - 1], given[sizeof...(Bounds)]);
}

template <class Body>
struct open_sum_function {
  template <class... Bounds>
  constexpr symbol<true> operator()(const Bounds&... bounds) const {
    builder& b = builder_of(bounds...);
    return {&b, index_at(b, open_sum<Body>(b, bounds...))};
  }
};

template <class Body>
struct sum_over_function {
  template <class Element, class... Bounds>
  constexpr auto operator()(const Element& element, const Bounds&... bounds) const {
    builder& b = builder_of(element, bounds...);
    constexpr dtype total = total_dtype(type_for<Element>.type);
    const id terms = b.cast(node_of(b, element).node, working_dtype(total));
    return traced<type_of<total>, 0>(&b, b.cast(close_range(b, open_sum<Body>(b, bounds...), terms), total));
  }
};

template <class Body>
constexpr auto refuse_body() {
  static_assert(never<Body>, "einloom: give the lambda one auto parameter for each extent");
  return 0;
}

/// `Close` applied to `body(indices...)`.
template <class Close, class Body, class Positions, class... Indices, class... Bounds>
constexpr auto over_indices(const Body& body, const cells<Positions, Indices...>& indices,
                            const Bounds&... bounds) {
  if constexpr (std::is_invocable_v<const Body&, Indices...>) {
    const auto element = indices.pass_to(body);
    static_assert(operand_rank<decltype(element)> == 0,
                  "einloom: the lambda must return one element; index each tensor in it, as in a(i, j)");
    return call<Close>(element, bounds...);
  } else {
    return refuse_body<Body>();
  }
}

template <class Body, class... Extents>
constexpr auto compute_from(const Body& body, const Extents&... extents) {
  return [&]<std::size_t... Axes>(std::index_sequence<Axes...>) {
    const cells_of<decltype(call<open_function<Body, Axes>>(extents))...> indices{
        {call<open_function<Body, Axes>>(extents)}...};
    return over_indices<compute_function<Body, Axes...>>(body, indices, extents...);
  }
  (std::index_sequence_for<Extents...>{});
}

template <class Body, class... Bounds>
constexpr auto sum_from(const Body& body, const Bounds&... bounds) {
  const cells_of<decltype(call<open_sum_function<Body>>(bounds...))> index{
      {call<open_sum_function<Body>>(bounds...)}};
  return over_indices<sum_over_function<Body>>(body, index, bounds...);
}

template <std::size_t Axis>
using symbol_for = std::conditional_t<true, symbol<true>, std::index_sequence<Axis>>;

/// Instantiates a body near its caller, so that an error in it comes with a short backtrace.
template <class Body, std::size_t... Axes>
auto takes_symbols(const Body& body, std::index_sequence<Axes...>)
    -> decltype(static_cast<void>(body(std::declval<const symbol_for<Axes>&>()...)), std::true_type{});
template <class... Anything>
std::false_type takes_symbols(const Anything&...);

}  // namespace detail

/// The tensor whose element at (i, j, ...) is `body(i, j, ...)`. Every read is checked before anything runs.
template <std::size_t Rank, class Body>
constexpr auto compute(const detail::any_extent (&shape)[Rank], const Body& body) {
  if constexpr (decltype(detail::takes_symbols(body, std::make_index_sequence<Rank>{}))::value) {
    const detail::any_extent* symbolic = shape;
    while (symbolic->owner == nullptr) ++symbolic;
    return detail::with_symbols(*symbolic->owner, shape,
                                [&](auto... extents) { return detail::compute_from(body, extents...); });
  } else {
    return detail::refuse_body<Body>();
  }
}
/// Plain integers convert for the overload above too; `Body&&` makes these two the better match.
template <std::size_t Rank, class Body>
constexpr auto compute(const detail::any_index (&shape)[Rank], Body&& body) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return detail::compute_from(body, shape[K].value...);
  }
  (std::make_index_sequence<Rank>{});
}
template <detail::index_like Extent, std::size_t Rank, class Body>
constexpr auto compute(const Extent (&shape)[Rank], Body&& body) {
  return detail::unpack(
      static_cast<const std::array<Extent, Rank>&>(std::to_array(shape)),
      [&](auto... extents) { return detail::compute_from(body, detail::to_index(extents)...); });
}
template <detail::index_operand Extent, class Body>
constexpr auto compute(const Extent& extent, const Body& body) {
  return detail::compute_from(body, extent);
}
template <detail::index_operand Extent, std::size_t Rank, class Body>
constexpr auto compute(const std::array<Extent, Rank>& shape, const Body& body) {
  if constexpr (decltype(detail::takes_symbols(body, std::make_index_sequence<Rank>{}))::value) {
    return detail::unpack(shape, [&](auto... extents) { return detail::compute_from(body, extents...); });
  } else {
    return detail::refuse_body<Body>();
  }
}

/// The sum of `body(k)` for k from `begin`, or 0, up to `end`. A bound is affine in the outer indices, or is
/// a minimum or maximum of such. Reads are checked only inside the range.
template <detail::bound_operand Begin, detail::bound_operand End, class Body>
constexpr auto sum_over(const Begin& begin, const End& end, const Body& body) {
  return detail::sum_from(body, begin, end);
}
template <detail::bound_operand End, class Body>
constexpr auto sum_over(const End& end, const Body& body) {
  return detail::sum_from(body, end);
}

}  // namespace einloom
