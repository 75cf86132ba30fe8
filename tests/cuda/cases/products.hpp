// Batches of matrices in several layouts, and their products by plain loops.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "values.hpp"

namespace einloom::cases {

/// Random elements; bytes take their whole range. Layouts 0 and 1 are row-major and column-major, with every
/// line aligned and more elements after it. In 2 and 3 they are not aligned, 4 has every other column, and 5
/// is reversed.
template <class T>
cuda::view<T, 3> matrix_laid_out(int layout, index_t batch, index_t rows, index_t columns,
                                 std::uint64_t seed) {
  constexpr bool bytes = sizeof(T) == 1;
  constexpr index_t unit = bytes ? 16 : 8;
  constexpr double low = !bytes ? -1 : std::is_signed_v<T> ? -128 : 0, high = bytes ? low + 255 : 1;
  const auto padded = [&](index_t lines, index_t length, index_t first) -> cuda::view<T, 3> {
    return random_tensor<T>(seed, {batch, lines, length / unit * unit + unit + first}, low, high)
        .slice(_, _, range(first, first + length));
  };
  switch (layout) {
    case 0:
    case 2: return padded(rows, columns, layout / 2);
    case 1:
    case 3: return matrix_transpose(padded(columns, rows, layout / 2));
    case 4: return padded(rows, 2 * columns, 0).slice(_, _, range(_, _, 2));
    default: return padded(rows, columns, 0).slice(_, range(_, _, -1), range(_, _, -1));
  }
}

/// `b` may have one matrix for all of `a`'s.
template <class A, class B>
std::vector<double> product_in_doubles(const A& a, const B& b) {
  const std::vector<double> left = doubles_of(a), right = doubles_of(b);
  const index_t rows = a.extent(1), terms = a.extent(2), columns = b.extent(2);
  std::vector<double> sums(static_cast<std::size_t>(a.extent(0) * rows * columns));
  for (index_t i = 0; i < a.extent(0) * rows; ++i) {
    double* const to = sums.data() + i * columns;
    for (index_t k = 0; k < terms; ++k) {
      const double scale = left.data()[i * terms + k], *const from =
                                                           right.data() +
                                                           (i / rows % b.extent(0) * terms + k) * columns;
      for (index_t j = 0; j < columns; ++j) to[j] += scale * from[j];
    }
  }
  return sums;
}

}  // namespace einloom::cases
