// Gradients by central differences in float64.
#pragma once

#include "support/arrays.hpp"

namespace support {

/// The gradient by `x` of `value()`, which reads `x`.
template <std::size_t Rank, class Value>
array differences(el::tensor<double, Rank>& x, Value value) {
  constexpr double step = 1e-6;
  array slopes = contents<double>(x);
  for (index_t k = 0; k < x.size(); ++k) {
    const double here = x.data()[k];
    x.data()[k] = here + step;
    const double ahead = value();
    x.data()[k] = here - step;
    slopes.values[static_cast<std::size_t>(k)] = (ahead - value()) / (2 * step);
    x.data()[k] = here;
  }
  return slopes.within(1e-5, 1e-6);
}

/// The sum of what a function gives, and the gradient of that.
inline constexpr auto total_of = [](auto f) { return [](auto x) { return el::sum(decltype(f){}(x)); }; };
inline constexpr auto slope = [](auto f, auto x) { return el::grad(total_of(f))(x); };

/// Values between -1 and 1, of which no two are equal.
template <class... Extents>
auto smooth_sample(std::uint32_t seed, Extents... extents) {
  auto x = el::empty<double>(extents...);
  for (index_t k = 0; k < x.size(); ++k) x.data()[k] = std::sin(seed + 1.7 * static_cast<double>(k * k + k));
  return x;
}

}  // namespace support
