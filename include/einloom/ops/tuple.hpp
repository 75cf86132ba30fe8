// `tuple`, which groups operands or results without copying their elements.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include <einloom/graph/expression.hpp>

namespace einloom {
namespace detail {

template <class X>
struct tuple_item {
  using type = std::remove_cvref_t<X>;
};
template <stored X>
struct tuple_item<X> {
  using type = held<X>;
};

}  // namespace detail

/// A `std::tuple` that takes a read-only view of each tensor.
template <class... Items>
struct tuple : std::tuple<Items...> {
  using std::tuple<Items...>::tuple;
};

template <class... Operands>
tuple(Operands&&...) -> tuple<typename detail::tuple_item<Operands>::type...>;

}  // namespace einloom

template <class... Items>
struct std::tuple_size<einloom::tuple<Items...>> : std::integral_constant<std::size_t, sizeof...(Items)> {};
template <std::size_t Position, class... Items>
struct std::tuple_element<Position, einloom::tuple<Items...>>
    : std::tuple_element<Position, std::tuple<Items...>> {};
