// Matrix products by plain loops, and operands for which every order of summing is exact.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "support/arrays.hpp"

namespace support {

/// Integers from -8 to 7.
template <class T = float, class... Extents>
el::tensor<T, sizeof...(Extents)> whole_numbers(std::uint32_t seed, Extents... extents) {
  const auto from = sample<double>(seed, extents...);
  auto x = el::empty<T>(extents...);
  for (index_t k = 0; k < x.size(); ++k) x.data()[k] = static_cast<T>(std::floor(from.data()[k]));
  return x;
}

inline array product_of(const array& a, const array& b) {
  const index_t terms = a.shape[1], columns = b.shape[1];
  return grid_of(a.shape[0], columns, [&](index_t i, index_t j) {
    double total = 0;
    for (index_t k = 0; k < terms; ++k)
      total += a.values[static_cast<std::size_t>(i * terms + k)] *
               b.values[static_cast<std::size_t>(k * columns + j)];
    return total;
  });
}

}  // namespace support
