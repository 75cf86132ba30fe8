// Reads stored data without the evaluator, so that the tests of core/ depend on nothing above it.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include <einloom/core/config.hpp>

namespace einloom::testing {

template <class... Integers>
std::array<index_t, sizeof...(Integers)> numbers(Integers... values) {
  return {static_cast<index_t>(values)...};
}

/// The elements in row-major order.
template <class X>
std::vector<typename X::value_type> elements(const X& x) {
  std::vector<typename X::value_type> result;
  for (index_t flat = 0; flat < x.size(); ++flat) {
    index_t offset = 0, rest = flat;
    for (std::size_t axis = X::rank; axis != 0; --axis) {
      offset += rest % x.shape()[axis - 1] * x.strides()[axis - 1];
      rest /= x.shape()[axis - 1];
    }
    result.push_back(x.data()[offset]);
  }
  return result;
}

}  // namespace einloom::testing
