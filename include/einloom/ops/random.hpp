// Random numbers. They are lazy, and depend only on a key: any integer, or integer operand of rank 0.
// A shape is a braced list or a `std::array`, or a list of integers if nothing follows it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>

#include <einloom/core/create.hpp>
#include <einloom/ops/gather.hpp>
#include <einloom/ops/random_nodes.hpp>

namespace einloom {
namespace detail::draws {

template <class X>
inline constexpr bool holds_integers = kind_of(operand_type_of<X>.type) == kind::integer;

template <class Key>
constexpr bool check_key() {
  constexpr bool fits = holds_integers<Key> && operand_rank<Key> == 0;
  static_assert(fits, "einloom: a key is one integer, or an integer tensor of rank 0");
  return fits;
}

template <class Draw>
constexpr bool check_type(Draw) {
  return true;
}
template <template <class> class Draw, class T>
constexpr bool check_type(Draw<T>) {
  constexpr bool whole = std::is_same_v<Draw<T>, integers<T>>;
  constexpr bool fits = kind_of(dtype_of<T>) == (whole ? kind::integer : kind::real);
  static_assert(fits,
                "einloom: uniform and normal give real floating types, and random::integers integer types");
  return fits;
}

template <class Draw, class Key, class Extent, std::size_t Rank, class... Parameters>
constexpr auto draw(Key&& key, const std::array<Extent, Rank>& shape, Parameters&&... parameters) {
  if constexpr (check_key<Key>() && check_type(Draw{})) {
    const auto extents = std::apply([](auto... each) { return std::tuple(slice_operand(each)...); }, shape);
    return call<draw_function<Draw>>(static_cast<Key&&>(key), extents,
                                     static_cast<Parameters&&>(parameters)...);
  } else {
    return 0;
  }
}

template <class Key, std::size_t Rank>
constexpr auto shape_for(const Key& key, const any_extent (&shape)[Rank]) {
  for (const any_extent& each : shape) {
    if (!handle<Key> && each.owner != nullptr)
      throw error("symbolic extents in braces need a key that is an argument of the fused function");
  }
  return with_extents_of(key, shape, [](auto... extents) { return std::array{extents...}; });
}

template <class... Extents>
constexpr auto listed_shape(const Extents&... extents) {
  if constexpr ((is_symbol<Extents> || ...)) {
    return shape_for(symbol<true>(&builder_of(extents...), zero), {extents...});
  } else {
    return std::array<index_t, sizeof...(Extents)>{to_index(extents)...};
  }
}

/// No parameters, or two.
template <class... Parameters>
concept optional_pair = (operand<Parameters> && ...) &&
                        (sizeof...(Parameters) == 0 || sizeof...(Parameters) == 2);

}  // namespace detail::draws

namespace random {

/// A new key for each integer in `data`, such as the number of a step.
template <detail::operand Key, detail::operand Data>
constexpr auto fold_in(Key&& key, Data&& data) {
  static_assert(detail::draws::holds_integers<Key> && detail::draws::holds_integers<Data>,
                "einloom: fold_in takes a key and integers");
  return detail::call<detail::draws::hash_function>(static_cast<Key&&>(key), static_cast<Data&&>(data));
}

/// A vector of `count` new keys. Key k is `fold_in(key, k)`.
template <detail::operand Key, detail::index_operand Count = index_t>
constexpr auto split(Key&& key, Count count = 2) {
  return detail::draws::draw<detail::draws::keys>(static_cast<Key&&>(key), std::array{count});
}

/// From 0 up to 1, or from `low` up to `high`, which is never reached.
template <class T = double, detail::operand Key, detail::index_operand Extent, std::size_t Rank,
          class... Bounds>
requires detail::draws::optional_pair<Bounds...>
constexpr auto uniform(Key&& key, const std::array<Extent, Rank>& shape, Bounds&&... low_and_high) {
  return detail::draws::draw<detail::draws::uniform<T>>(static_cast<Key&&>(key), shape,
                                                        static_cast<Bounds&&>(low_and_high)...);
}
template <class T = double, detail::operand Key, std::size_t Rank, class... Bounds>
requires detail::draws::optional_pair<Bounds...>
constexpr auto uniform(Key&& key, const detail::any_extent (&shape)[Rank], Bounds&&... low_and_high) {
  return uniform<T>(static_cast<Key&&>(key), detail::draws::shape_for(key, shape),
                    static_cast<Bounds&&>(low_and_high)...);
}
template <class T = double, detail::operand Key, class... Bounds>
requires detail::draws::optional_pair<Bounds...>
constexpr auto uniform(Key&& key, detail::no_extents, Bounds&&... low_and_high) {
  return uniform<T>(static_cast<Key&&>(key), std::array<index_t, 0>{},
                    static_cast<Bounds&&>(low_and_high)...);
}
template <class T = double, detail::operand Key, detail::index_operand... Extents>
constexpr auto uniform(Key&& key, Extents... extents) {
  return uniform<T>(static_cast<Key&&>(key), detail::draws::listed_shape(extents...));
}

/// With mean 0 and standard deviation 1, or with those given.
template <class T = double, detail::operand Key, detail::index_operand Extent, std::size_t Rank,
          class... Moments>
requires detail::draws::optional_pair<Moments...>
constexpr auto normal(Key&& key, const std::array<Extent, Rank>& shape, Moments&&... mean_and_deviation) {
  return detail::draws::draw<detail::draws::normal<T>>(static_cast<Key&&>(key), shape,
                                                       static_cast<Moments&&>(mean_and_deviation)...);
}
template <class T = double, detail::operand Key, std::size_t Rank, class... Moments>
requires detail::draws::optional_pair<Moments...>
constexpr auto normal(Key&& key, const detail::any_extent (&shape)[Rank], Moments&&... mean_and_deviation) {
  return normal<T>(static_cast<Key&&>(key), detail::draws::shape_for(key, shape),
                   static_cast<Moments&&>(mean_and_deviation)...);
}
template <class T = double, detail::operand Key, class... Moments>
requires detail::draws::optional_pair<Moments...>
constexpr auto normal(Key&& key, detail::no_extents, Moments&&... mean_and_deviation) {
  return normal<T>(static_cast<Key&&>(key), std::array<index_t, 0>{},
                   static_cast<Moments&&>(mean_and_deviation)...);
}
template <class T = double, detail::operand Key, detail::index_operand... Extents>
constexpr auto normal(Key&& key, Extents... extents) {
  return normal<T>(static_cast<Key&&>(key), detail::draws::listed_shape(extents...));
}

/// From `low` to `high - 1`.
template <class T = std::int64_t, detail::operand Key, detail::index_operand Extent, std::size_t Rank,
          detail::index_operand Low, detail::index_operand High>
constexpr auto integers(Key&& key, const std::array<Extent, Rank>& shape, Low low, High high) {
  return detail::draws::draw<detail::draws::integers<T>>(
      static_cast<Key&&>(key), shape, detail::slice_operand(low), detail::slice_operand(high));
}
template <class T = std::int64_t, detail::operand Key, std::size_t Rank, detail::index_operand Low,
          detail::index_operand High>
constexpr auto integers(Key&& key, const detail::any_extent (&shape)[Rank], Low low, High high) {
  return integers<T>(static_cast<Key&&>(key), detail::draws::shape_for(key, shape), low, high);
}
template <class T = std::int64_t, detail::operand Key, detail::index_operand Low, detail::index_operand High>
constexpr auto integers(Key&& key, detail::no_extents, Low low, High high) {
  return integers<T>(static_cast<Key&&>(key), std::array<index_t, 0>{}, low, high);
}

/// True with the probability `chance`.
template <detail::operand Key, detail::index_operand Extent, std::size_t Rank, detail::operand Chance>
constexpr auto bernoulli(Key&& key, const std::array<Extent, Rank>& shape, Chance&& chance) {
  return detail::draws::draw<detail::draws::bernoulli>(static_cast<Key&&>(key), shape,
                                                       static_cast<Chance&&>(chance));
}
template <detail::operand Key, std::size_t Rank, detail::operand Chance>
constexpr auto bernoulli(Key&& key, const detail::any_extent (&shape)[Rank], Chance&& chance) {
  return bernoulli(static_cast<Key&&>(key), detail::draws::shape_for(key, shape),
                   static_cast<Chance&&>(chance));
}
template <detail::operand Key, detail::operand Chance>
constexpr auto bernoulli(Key&& key, detail::no_extents, Chance&& chance) {
  return bernoulli(static_cast<Key&&>(key), std::array<index_t, 0>{}, static_cast<Chance&&>(chance));
}

/// The integers below `count`, shuffled.
template <detail::operand Key, detail::index_operand Count>
constexpr auto permutation(Key&& key, Count count) {
  return detail::draws::draw<detail::draws::permutation>(static_cast<Key&&>(key), std::array{count});
}
/// `x`, shuffled along its first axis.
template <detail::operand Key, detail::tensor_operand X>
requires(detail::operand_rank<X> != 0) constexpr auto permutation(Key&& key, X&& x) {
  const auto order = permutation(static_cast<Key&&>(key), x.extent(0));
  return take(static_cast<X&&>(x), order, axis<0>);
}

}  // namespace random
}  // namespace einloom
