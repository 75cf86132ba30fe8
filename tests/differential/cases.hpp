// What the generated cases are written with.
#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include <einloom/nn.hpp>

#include "differential/exchange.hpp"

namespace differential {

namespace el = einloom;
using el::_, el::axes, el::axis, el::ddof, el::keepdims, el::newaxis, el::range;

template <class T, std::size_t Rank>
el::span<const T, Rank> strided(std::size_t position) {
  const array& x = operand(position);
  std::array<el::index_t, Rank> shape{}, strides{};
  for (std::size_t k = 0; k != Rank; ++k) shape[k] = x.shape[k], strides[k] = x.strides[k];
  return el::borrow(static_cast<const T*>(x.data), shape, strides);
}

template <class T>
T number(std::size_t position) {
  return *static_cast<const T*>(operand(position).data);
}

/// Replies with every tensor and scalar in `x`. Stored elements are read where they lie.
template <class X>
void give(const X& x) {
  if constexpr (el::detail::lazy<X>) {
    give(el::eval(x));
  } else if constexpr (el::detail::element<X>) {
    reply({name_of(el::detail::dtype_of<X>), sizeof(X), 0, &x});
  } else if constexpr (el::detail::stored<X>) {
    using T = typename X::value_type;
    array found{name_of(el::detail::dtype_of<T>), sizeof(T), X::rank, x.data()};
    for (std::size_t k = 0; k != X::rank; ++k)
      found.shape[k] = x.shape()[k], found.strides[k] = x.strides()[k];
    reply(found);
  } else if constexpr (el::detail::group<X>) {
    el::detail::unpack(x, [](const auto&... each) { (give(each), ...); });
  } else {
    for (const auto& part : x) give(part);
  }
}

}  // namespace differential
