// What each of two files, built with different flags, offers the other.
#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include <einloom/einloom.hpp>

namespace builds {

using matrix = einloom::tensor<float, 2>;
using small_matrix = einloom::fixed<float, 4, 4>;

struct side {
  /// The size and alignment of each type that holds or points to elements.
  std::array<std::size_t, 10> layout;
  /// Element (i, j) is `i + j`, in both.
  matrix (*make_matrix)(einloom::index_t rows, einloom::index_t columns);
  std::unique_ptr<small_matrix> (*make_small_matrix)();
  /// Each returns the sum of `2 * x + 1`, and frees `x`.
  float (*consume_matrix)(matrix x);
  float (*consume_small_matrix)(std::unique_ptr<small_matrix> x);
  /// Replaces each `x` with `2 * x + 1`.
  void (*update_borrowed)(float* data, einloom::index_t size);
};

side first_side();
side second_side();

}  // namespace builds
