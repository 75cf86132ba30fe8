// Compares tensors and expressions with expected values, by a route that uses none of the library's kernels.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <ostream>
#include <type_traits>
#include <utility>
#include <vector>

#include <einloom/einloom.hpp>

namespace support {

namespace el = einloom;
using el::index_t;

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Lengths that reach every lane, the tail and a second tile.
inline constexpr index_t lengths[] = {1, 2, 3, 7, 16, 17, 33, 64, 131, 1029, 70001};
inline constexpr std::pair<index_t, index_t> matrix_shapes[] = {
    {1, 1}, {1, 37}, {37, 1}, {2, 3}, {19, 16}, {5, 67}, {3001, 3}, {3, 9001}, {301, 259}};

/// A shape and its elements in row-major order.
struct array {
  std::vector<index_t> shape;
  std::vector<double> values;
  double relative = 0, absolute = 0;

  array within(double relative_error, double absolute_error = 0) const {
    return {shape, values, relative_error, absolute_error};
  }
};

/// By the tolerance of `expected`. With none, even the signs of zeros must agree.
inline bool operator==(const array& found, const array& expected) {
  const auto agree = [&](double a, double b) {
    if (!std::isfinite(b)) return std::isnan(b) ? std::isnan(a) : a == b;
    if (expected.relative == 0) return a == b && std::signbit(a) == std::signbit(b);
    return std::abs(a - b) <= expected.relative * std::abs(b) + expected.absolute;
  };
  return found.shape == expected.shape && std::ranges::equal(found.values, expected.values, agree);
}

inline std::ostream& operator<<(std::ostream& stream, const array& x) {
  for (const index_t extent : x.shape) stream << '[' << extent << ']';
  for (std::size_t k = 0; k != std::min<std::size_t>(x.values.size(), 24); ++k) stream << ' ' << x.values[k];
  return stream;
}

inline array scalar(double value) { return {{}, {value}}; }
inline array line(const std::vector<double>& values) { return {{std::ssize(values)}, values}; }
inline array grid(index_t rows, index_t columns, const std::vector<double>& values) {
  return {{rows, columns}, values};
}

template <class Function>
array line_of(index_t length, Function value_at) {
  array result{{length}, {}};
  for (index_t i = 0; i < length; ++i) result.values.push_back(static_cast<double>(value_at(i)));
  return result;
}
template <class Function>
array grid_of(index_t rows, index_t columns, Function value_at) {
  return grid(rows, columns,
              line_of(rows * columns, [&](index_t k) { return value_at(k / columns, k % columns); }).values);
}

/// The elements of `x`, whose type must be `T`. An expression is evaluated.
template <class T = float, class X>
array contents(const X& x) {
  static_assert(std::is_same_v<typename X::value_type, T>);
  if constexpr (requires { x.data(); }) {
    const auto shape = x.shape(), strides = x.strides();
    array result{{shape.begin(), shape.end()}, {}};
    for (index_t k = 0; k < x.size(); ++k) {
      index_t rest = k, offset = 0;
      for (std::size_t axis = X::rank; axis-- != 0; rest /= shape[axis])
        offset += rest % shape[axis] * strides[axis];
      result.values.push_back(static_cast<double>(x.data()[offset]));
    }
    return result;
  } else {
    return contents<T>(el::tensor<T, X::rank>(x));
  }
}

/// Multiples of 1/8 from -8 to 8, in no order, so that short sums of them are exact.
template <class T = float, class... Extents>
el::tensor<T, sizeof...(Extents)> sample(std::uint32_t seed, Extents... extents) {
  auto x = el::empty<T>(extents...);
  for (index_t k = 0; k < x.size(); ++k) {
    seed = seed * 1664525U + 1013904223U;
    x.data()[k] = static_cast<T>((static_cast<double>(seed >> 25) - 64) / 8);
  }
  return x;
}

/// `pattern` over and over.
template <class T = float>
el::tensor<T, 1> cycle(index_t length, const std::vector<std::type_identity_t<T>>& pattern) {
  auto x = el::empty<T>(length);
  for (index_t k = 0; k < length; ++k) x(k) = pattern[static_cast<std::size_t>(k) % pattern.size()];
  return x;
}
inline array repeating(index_t length, const std::vector<double>& pattern) {
  return contents<double>(cycle<double>(length, pattern));
}

}  // namespace support
