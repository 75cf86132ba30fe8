// The layers of the models as plain loops in float64. Weights are found by name, so a misplaced one shows.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "../../examples/models/weights.hpp"

namespace model_checks {

namespace el = einloom;
using el::index_t;

/// Row-major.
struct array {
  std::vector<index_t> shape;
  std::vector<double> values;

  explicit array(std::vector<index_t> extents)
      : shape(std::move(extents)),
        values(static_cast<std::size_t>(
            std::accumulate(shape.begin(), shape.end(), index_t{1}, std::multiplies<>()))) {}
  template <class T, std::size_t Rank>
  explicit array(const el::tensor<T, Rank>& x) : values(x.data(), x.data() + x.size()) {
    for (const index_t extent : x.shape()) shape.push_back(extent);
  }

  index_t size() const { return std::ssize(values); }
  double& operator[](index_t place) { return values.at(static_cast<std::size_t>(place)); }
  double operator[](index_t place) const { return values.at(static_cast<std::size_t>(place)); }
  double& operator()(auto... at) { return (*this)[place_of(at...)]; }
  double operator()(auto... at) const { return (*this)[place_of(at...)]; }

  index_t place_of(auto... at) const {
    index_t place = 0;
    std::size_t axis = 0;
    ((place = place * shape.at(axis++) + at), ...);
    return place;
  }
};

array weight(const std::string& name, auto... extents) {
  return array(models::made_up{}(name, std::array{index_t{extents}...}));
}

/// Calls `f` on every index of a box.
template <std::size_t Rank>
void each(const index_t (&box)[Rank], const auto& f) {
  const index_t count = std::accumulate(box, box + Rank, index_t{1}, std::multiplies<>());
  for (index_t place = 0; place < count; ++place) {
    std::array<index_t, Rank> at{};
    index_t rest = place;
    for (std::size_t k = Rank; k-- != 0; rest /= box[k]) at[k] = rest % box[k];
    std::apply(f, at);
  }
}

inline double relu(double x) { return std::max(x, 0.0); }
inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double silu(double x) { return x * sigmoid(x); }
inline double gelu(double x) { return x * (1 + std::erf(x / std::sqrt(2.0))) / 2; }

inline array mapped(double (*f)(double), array x) {
  for (double& value : x.values) value = f(value);
  return x;
}

inline array operator+(array a, const array& b) {
  for (index_t k = 0; k < a.size(); ++k) a[k] += b[k];
  return a;
}

inline array softmax(array scores) {
  double total = 0;
  for (double& score : scores.values) total += score = std::exp(score);
  for (double& score : scores.values) score /= total;
  return scores;
}

inline array linear(const array& x, const std::string& name, index_t outputs) {
  const index_t inputs = x.shape.back();
  const array w = weight(name + ".weight", outputs, inputs), bias = weight(name + ".bias", outputs);
  std::vector<index_t> shape = x.shape;
  shape.back() = outputs;
  array y(shape);
  for (index_t at = 0; at < y.size(); ++at) {
    y[at] = bias[at % outputs];
    for (index_t k = 0; k < inputs; ++k) y[at] += x[at / outputs * inputs + k] * w(at % outputs, k);
  }
  return y;
}

inline array layer_norm(array x, const std::string& name, double epsilon) {
  const index_t width = x.shape.back();
  const array gamma = weight(name + ".weight", width), beta = weight(name + ".bias", width);
  for (index_t row = 0; row < x.size(); row += width) {
    double mean = 0, variance = 0;
    for (index_t k = 0; k < width; ++k) mean += x[row + k] / static_cast<double>(width);
    for (index_t k = 0; k < width; ++k)
      variance += std::pow(x[row + k] - mean, 2) / static_cast<double>(width);
    for (index_t k = 0; k < width; ++k)
      x[row + k] = (x[row + k] - mean) / std::sqrt(variance + epsilon) * gamma[k] + beta[k];
  }
  return x;
}

/// Calls `f(value, i, j)` for each pixel of a plane of `x` under a window whose centre is (`row`, `column`).
void under_window(const array& x, index_t item, index_t channel, index_t row, index_t column, index_t side,
                  const auto& f) {
  each({side, side}, [&](index_t i, index_t j) {
    const index_t r = row + i - side / 2, c = column + j - side / 2;
    if (r >= 0 && r < x.shape[2] && c >= 0 && c < x.shape[3]) f(x(item, channel, r, c), i, j);
  });
}

inline array strided_like(const array& x, index_t channels, index_t stride) {
  return array({x.shape[0], channels, (x.shape[2] - 1) / stride + 1, (x.shape[3] - 1) / stride + 1});
}

inline array conv_norm(const array& x, const std::string& conv, const std::string& norm, index_t outputs,
                       index_t side, index_t stride = 1, index_t groups = 1) {
  const index_t inputs = x.shape[1] / groups;
  const array w = weight(conv + ".weight", outputs, inputs, side, side);
  const array mean = weight(norm + ".running_mean", outputs),
              variance = weight(norm + ".running_var", outputs);
  const array gamma = weight(norm + ".weight", outputs), beta = weight(norm + ".bias", outputs);
  array y = strided_like(x, outputs, stride);
  each({y.shape[0], outputs, y.shape[2], y.shape[3]}, [&](index_t item, index_t o, index_t r, index_t c) {
    double total = 0;
    for (index_t k = 0; k < inputs; ++k) {
      under_window(x, item, o / (outputs / groups) * inputs + k, r * stride, c * stride, side,
                   [&](double value, index_t i, index_t j) { total += value * w(o, k, i, j); });
    }
    y(item, o, r, c) = (total - mean[o]) / std::sqrt(variance[o] + 1e-5) * gamma[o] + beta[o];
  });
  return y;
}

inline array mean_of_planes(const array& x) {
  const index_t area = x.shape[2] * x.shape[3];
  array y({x.shape[0], x.shape[1]});
  for (index_t k = 0; k < x.size(); ++k) y[k / area] += x[k] / static_cast<double>(area);
  return y;
}

/// The largest difference, over the largest expected value. It is infinite for another shape or a NaN.
inline double difference(const array& found, const array& expected) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (found.shape != expected.shape) return infinity;
  double worst = 0, largest = 0;
  for (index_t k = 0; k < found.size(); ++k) {
    if (std::isnan(found[k] - expected[k])) return infinity;
    worst = std::max(worst, std::abs(found[k] - expected[k]));
    largest = std::max(largest, std::abs(expected[k]));
  }
  return largest == 0 ? infinity : worst / largest;
}

}  // namespace model_checks
