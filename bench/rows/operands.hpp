// Shorthands for the operands of a row.
#pragma once

#include <utility>
#include <vector>

#include "harness/row.hpp"

namespace bench {

inline operand input(std::vector<index> shape, double low = -1, double high = 1,
                     element type = element::float32) {
  return {role::input, std::move(shape), low, high, type};
}

inline operand output(std::vector<index> shape, element type = element::float32) {
  return {role::output, std::move(shape), 0, 0, type};
}

}  // namespace bench
