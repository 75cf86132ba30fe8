// New tensors of one value: `empty`, `zeros`, `ones`, `full` and their `_like` forms.
// A shape is a list of integers, a braced list or a `std::array`.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/layout.hpp>
#include <einloom/core/literal.hpp>
#include <einloom/core/storage.hpp>
#include <einloom/core/tensor.hpp>

namespace einloom {
namespace detail {

/// Matches `{}`, the shape of rank 0, from which no array length can be deduced.
struct no_extents {};

template <class Given, class Otherwise>
using given_or = std::conditional_t<std::is_void_v<Given>, Otherwise, Given>;

template <class X>
struct space_like {
  using type = host;
};
template <stored_or_lazy X>
struct space_like<X> {
  using type = home_space<X>;
};

template <class X>
concept index_reference = index_like<std::remove_cvref_t<X>>;

template <class X>
concept shaped = requires(const X& x) {
  typename X::value_type;
  { *x.shape().data() } -> index_reference;
};

template <class T, class Space, std::size_t Rank>
tensor<T, Rank, Space> allocated(const per_axis<Rank>& extents, contents initial) {
  return internals::make<tensor<T, Rank, Space>>(extents, initial);
}

template <class Space, class T, std::size_t Rank>
tensor<T, Rank, Space> moved_to(tensor<T, Rank>&& values) {
  if constexpr (std::is_same_v<Space, host>) {
    return static_cast<tensor<T, Rank>&&>(values);
  } else {
    auto result = allocated<T, Space>(to_per_axis(values.shape()), contents::unspecified);
    const std::size_t bytes = static_cast<std::size_t>(values.size()) * sizeof(T);
    if (bytes > 0) memory<Space>::copy_from_host(result.data(), values.data(), bytes);
    return result;
  }
}

/// Element `i`, in row-major order, is `value_at(i)`.
template <class T, class Space, std::size_t Rank, class Function>
tensor<T, Rank, Space> generated(const per_axis<Rank>& extents, Function value_at) {
  auto values = allocated<T, host>(extents, contents::unspecified);
  T* const first = values.data();
  const index_t size = values.size();
  for (index_t i = 0; i < size; ++i) first[i] = value_at(i);
  return moved_to<Space>(static_cast<tensor<T, Rank>&&>(values));
}

template <class T, class Space, std::size_t Rank, class Scalar>
tensor<T, Rank, Space> filled(const per_axis<Rank>& extents, Scalar scalar) {
  const auto value_at = [value = scalar_as<T>(scalar)](index_t) { return value; };
  if constexpr (std::is_same_v<Space, host>) {
    return generated<T, host>(extents, value_at);
  } else {
    // Only a seed crosses the bus. Copies then double it, which needs no kernel.
    constexpr index_t most_seeds = (index_t{64} << 10) / index_t{sizeof(T)};
    auto result = allocated<T, Space>(extents, contents::unspecified);
    const index_t size = result.size();
    if (size == 0) return result;
    const auto seed = generated<T, host>(per_axis<1>{size < most_seeds ? size : most_seeds}, value_at);
    const auto bytes = [](index_t count) { return static_cast<std::size_t>(count) * sizeof(T); };
    memory<Space>::copy_from_host(result.data(), seed.data(), bytes(seed.size()));
    for (index_t done = seed.size(); done < size; done *= 2)
      memory<Space>::copy(result.data() + done, result.data(),
                          bytes(done < size - done ? done : size - done));
    return result;
  }
}

// Calls of these two are unqualified, so that they find the overloads for sharded tensors.

template <class T, class X>
auto allocated_like(contents initial, const X& x) {
  return allocated<T, typename space_like<X>::type>(to_per_axis(x.shape()), initial);
}
template <class T, class X, class Scalar>
auto filled_like(internals, const X& x, Scalar value) {
  return filled<T, typename space_like<X>::type>(to_per_axis(x.shape()), value);
}

}  // namespace detail

/// The elements are not initialised.
template <class T = double, class Space = host, detail::index_like Extent, std::size_t Rank>
tensor<T, Rank, Space> empty(const std::array<Extent, Rank>& shape) {
  return detail::allocated<T, Space>(detail::to_per_axis(shape), detail::contents::unspecified);
}
template <class T = double, class Space = host, std::size_t Rank>
tensor<T, Rank, Space> empty(const detail::any_index (&shape)[Rank]) {
  return empty<T, Space>(detail::to_per_axis(shape).array());
}
template <class T = double, class Space = host, detail::index_like... Extents>
tensor<T, sizeof...(Extents), Space> empty(Extents... extents) {
  return empty<T, Space>(detail::shape_array<sizeof...(Extents)>{detail::to_index(extents)...});
}
template <class T = double, class Space = host>
tensor<T, 0, Space> empty(detail::no_extents) {
  return empty<T, Space>();
}

template <class T = double, class Space = host, detail::index_like Extent, std::size_t Rank>
tensor<T, Rank, Space> zeros(const std::array<Extent, Rank>& shape) {
  return detail::allocated<T, Space>(detail::to_per_axis(shape), detail::contents::zeros);
}
template <class T = double, class Space = host, std::size_t Rank>
tensor<T, Rank, Space> zeros(const detail::any_index (&shape)[Rank]) {
  return zeros<T, Space>(detail::to_per_axis(shape).array());
}
template <class T = double, class Space = host, detail::index_like... Extents>
tensor<T, sizeof...(Extents), Space> zeros(Extents... extents) {
  return zeros<T, Space>(detail::shape_array<sizeof...(Extents)>{detail::to_index(extents)...});
}
template <class T = double, class Space = host>
tensor<T, 0, Space> zeros(detail::no_extents) {
  return zeros<T, Space>();
}

template <class T = double, class Space = host, detail::index_like Extent, std::size_t Rank>
tensor<T, Rank, Space> ones(const std::array<Extent, Rank>& shape) {
  return detail::filled<T, Space>(detail::to_per_axis(shape), true);
}
template <class T = double, class Space = host, std::size_t Rank>
tensor<T, Rank, Space> ones(const detail::any_index (&shape)[Rank]) {
  return ones<T, Space>(detail::to_per_axis(shape).array());
}
template <class T = double, class Space = host, detail::index_like... Extents>
tensor<T, sizeof...(Extents), Space> ones(Extents... extents) {
  return ones<T, Space>(detail::shape_array<sizeof...(Extents)>{detail::to_index(extents)...});
}
template <class T = double, class Space = host>
tensor<T, 0, Space> ones(detail::no_extents) {
  return ones<T, Space>();
}

/// Without a `T`, the elements have the type of `value`.
template <class T = void, class Space = host, detail::index_like Extent, std::size_t Rank,
          detail::element Scalar>
auto full(const std::array<Extent, Rank>& shape, Scalar value) {
  return detail::filled<detail::given_or<T, Scalar>, Space>(detail::to_per_axis(shape), value);
}
template <class T = void, class Space = host, std::size_t Rank, detail::element Scalar>
auto full(const detail::any_index (&shape)[Rank], Scalar value) {
  return full<T, Space>(detail::to_per_axis(shape).array(), value);
}
template <class T = void, class Space = host, detail::index_like Extent, detail::element Scalar>
auto full(Extent extent, Scalar value) {
  return full<T, Space>(std::array<Extent, 1>{extent}, value);
}
template <class T = void, class Space = host, detail::element Scalar>
auto full(detail::no_extents, Scalar value) {
  return full<T, Space>(detail::shape_array<0>{}, value);
}

// These take the shape, the space and, without a `T`, the element type of `x`. An expression is not
// evaluated.

template <class T = void, detail::shaped X>
auto empty_like(const X& x) {
  return allocated_like<detail::given_or<T, typename X::value_type>>(detail::contents::unspecified, x);
}
template <class T = void, detail::shaped X>
auto zeros_like(const X& x) {
  return allocated_like<detail::given_or<T, typename X::value_type>>(detail::contents::zeros, x);
}
template <class T = void, detail::shaped X, detail::element Scalar>
auto full_like(const X& x, Scalar value) {
  return filled_like<detail::given_or<T, typename X::value_type>>(detail::internals{}, x, value);
}
template <class T = void, detail::shaped X>
auto ones_like(const X& x) {
  return einloom::full_like<T>(x, true);
}

}  // namespace einloom
