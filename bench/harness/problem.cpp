// Makes a row's data, and compares results with its float64 reference.
#include "harness/problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>

namespace bench {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class Body>
auto with_elements(const operand& description, void* memory, Body body) {
  if (description.element == element::float32) return body(static_cast<float*>(memory));
  if (description.element == element::float64) return body(static_cast<double*>(memory));
  return body(static_cast<std::int64_t*>(memory));
}

/// Each error is relative to the expected value plus the mean magnitude, so that a value which cancels
/// to nearly zero is not held to more digits than its neighbours. Integers must be exact.
template <class T>
double worst_error(const T* actual, const std::vector<double>& expected) {
  if constexpr (std::is_integral_v<T>) {
    return std::equal(expected.begin(), expected.end(), actual) ? 0 : infinity;
  } else {
    constexpr double tolerance = std::is_same_v<T, float> ? 2e-5 : 1e-12;
    double magnitude = 0, worst = 0;
    for (const double value : expected) magnitude += std::abs(value);
    magnitude /= static_cast<double>(expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double error = std::abs(actual[i] - expected[i]) / (std::abs(expected[i]) + magnitude);
      if (std::isnan(error)) return infinity;
      worst = std::max(worst, error);
    }
    return worst / tolerance;
  }
}

}  // namespace

problem::problem(const row& definition) : definition_(&definition), limit_(definition) {
  std::mt19937_64 generator(1);
  for (const operand& next : definition.operands) {
    pointers_.push_back(buffers_.emplace_back(allocate(next.bytes())).get());
    void* initial = initial_.emplace_back(allocate(next.bytes())).get();
    exact_array exact{next.shape, std::vector<double>(static_cast<std::size_t>(next.size()))};
    if (next.role == role::output) {
      // NaN as a real, -1 as an integer.
      std::memset(initial, 0xff, static_cast<std::size_t>(next.bytes()));
    } else {
      std::uniform_real_distribution<double> draw(next.low, next.high);
      with_elements(next, initial, [&]<class T>(T* values) {
        for (index i = 0; i < next.size(); ++i) {
          values[i] = static_cast<T>(draw(generator));
          exact[i] = static_cast<double>(values[i]);
        }
      });
    }
    expected_.push_back(std::move(exact));
  }
  definition.reference(expected_);
  reset();
}

void problem::reset() {
  for (std::size_t i = 0; i < pointers_.size(); ++i) {
    std::memcpy(pointers_[i], initial_[i].get(), static_cast<std::size_t>(definition_->operands[i].bytes()));
  }
}

double problem::error() const {
  double worst = 0;
  for (std::size_t i = 0; i < pointers_.size(); ++i) {
    const operand& next = definition_->operands[i];
    if (next.role != role::input) {
      const auto compare = [&](const auto* actual) { return worst_error(actual, expected_[i].values); };
      worst = std::max(worst, with_elements(next, pointers_[i], compare));
    } else if (std::memcmp(pointers_[i], initial_[i].get(), static_cast<std::size_t>(next.bytes())) != 0) {
      return infinity;
    }
  }
  return worst;
}

}  // namespace bench
