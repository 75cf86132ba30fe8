// Makes a row's data, and compares results with its float64 reference.
#include "harness/sample.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>

#include <einloom/core/half.hpp>

namespace bench {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class Body>
auto with_elements(const operand& description, void* memory, Body body) {
  if (description.element == element::float32) return body(static_cast<float*>(memory));
  if (description.element == element::float64) return body(static_cast<double*>(memory));
  if (description.element == element::float16) return body(static_cast<einloom::float16*>(memory));
  if (description.element == element::bfloat16) return body(static_cast<einloom::bfloat16*>(memory));
  return body(static_cast<std::int64_t*>(memory));
}

/// Each error is relative to the expected value plus the mean magnitude, so that a value which cancels
/// to nearly zero is not held to more digits than its neighbours. Integers must be exact.
template <class T>
double worst_error(const T* actual, const std::vector<double>& expected) {
  if constexpr (std::is_integral_v<T>) {
    return std::equal(expected.begin(), expected.end(), actual) ? 0 : infinity;
  } else {
    constexpr double tolerance = sizeof(T) == 2 ? 1e-2 : sizeof(T) == 4 ? 2e-5 : 1e-12;
    double magnitude = 0, worst = 0;
#pragma omp parallel for reduction(+ : magnitude)
    for (const double value : expected) magnitude += std::abs(value);
    magnitude /= static_cast<double>(expected.size());
#pragma omp parallel for reduction(max : worst)
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double error =
          std::abs(static_cast<double>(actual[i]) - expected[i]) / (std::abs(expected[i]) + magnitude);
      worst = std::max(worst, std::isnan(error) ? infinity : error);
    }
    return worst / tolerance;
  }
}

/// Each block has its own generator, so that the values do not depend on the number of threads.
template <class T>
void draw_values(const operand& description, std::size_t number, T* values, exact_array& exact) {
  constexpr index block = 1 << 16;
  const double step = description.step;
#pragma omp parallel for
  for (index first = 0; first < exact.size(); first += block) {
    std::mt19937_64 generator(static_cast<std::size_t>(first) + number);
    std::uniform_real_distribution<double> draw(description.low, description.high);
    for (index i = first; i < std::min(first + block, exact.size()); ++i) {
      const double value = draw(generator);
      values[i] = static_cast<T>(step == 0 ? value : std::round(value / step) * step);
      exact[i] = static_cast<double>(values[i]);
    }
  }
}

}  // namespace

sample::sample(const row& definition) : definition_(&definition) {
  for (const operand& next : definition.operands) {
    exact_array exact{next.shape, std::vector<double>(static_cast<std::size_t>(next.size()))};
    initial_.push_back(next.role == role::output ? buffer() : allocate(next.bytes()));
    if (next.role != role::output) {
      with_elements(next, initial_.back().get(),
                    [&](auto* values) { draw_values(next, initial_.size(), values, exact); });
    }
    expected_.push_back(std::move(exact));
  }
  definition.reference(expected_);
  for (std::size_t i = 0; i < expected_.size(); ++i) {
    if (definition.operands[i].role == role::input) expected_[i] = {};
  }
}

double sample::error(std::size_t operand, void* actual) const {
  const bench::operand& own = definition_->operands[operand];
  if (own.role == role::input)
    return std::memcmp(actual, initial(operand), static_cast<std::size_t>(own.bytes())) == 0 ? 0 : infinity;
  return with_elements(own, actual,
                       [&](const auto* values) { return worst_error(values, expected_[operand].values); });
}

}  // namespace bench
