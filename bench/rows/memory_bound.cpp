// The memory-bound rows: their shapes, their data, and their formulas as plain loops in float64.
#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/row.hpp"
#include "rows/constants.hpp"
#include "rows/operands.hpp"

namespace bench {
namespace {

void trigonometry(exact_arrays& a) {
  auto &x = a[0], &z = a[1], &y = a[2];
#pragma omp parallel for
  for (index i = 0; i < y.size(); ++i) y[i] = std::cos(x[i]) * std::sin(x[i]) + x[i] / z[i];
}

void bias_gelu(exact_arrays& a) {
  auto &x = a[0], &bias = a[1], &y = a[2];
#pragma omp parallel for
  for (index i = 0; i < y.size(); ++i) {
    const double t = x[i] + bias[i % bias.size()];
    y[i] = t / 2 * (1 + std::erf(t / std::sqrt(2.0)));
  }
}

void softmax_of_line(exact_array& x, exact_array& y, index first, index step, index count) {
  const index end = first + count * step;
  double total = 0;
  for (index i = first; i < end; i += step) total += y[i] = std::exp(x[i]);
  for (index i = first; i < end; i += step) y[i] /= total;
}

void softmax(exact_arrays& a) {
  const index columns = a[0].shape[1];
#pragma omp parallel for
  for (index i = 0; i < a[0].shape[0]; ++i) softmax_of_line(a[0], a[1], i * columns, 1, columns);
}

void softmax_columns(exact_arrays& a) {
  const index columns = a[0].shape[1];
#pragma omp parallel for
  for (index j = 0; j < columns; ++j) softmax_of_line(a[0], a[1], j, columns, a[0].shape[0]);
}

std::pair<double, double> mean_and_variance(exact_array& x, index first, index step, index count) {
  const index end = first + count * step;
  double total = 0, squares = 0;
  for (index i = first; i < end; i += step) total += x[i];
  const double mean = total / static_cast<double>(count);
  for (index i = first; i < end; i += step) squares += (x[i] - mean) * (x[i] - mean);
  return {mean, squares / static_cast<double>(count)};
}

void normalise_rows(exact_array& x, exact_array& gamma, exact_array& beta, exact_array& y) {
  const index columns = gamma.size();
  for (index first = 0; first < x.size(); first += columns) {
    const auto [mean, variance] = mean_and_variance(x, first, 1, columns);
    const double deviation = std::sqrt(variance + layer_norm_epsilon);
    for (index j = 0; j < columns; ++j) y[first + j] = (x[first + j] - mean) / deviation * gamma[j] + beta[j];
  }
}

void layer_norm(exact_arrays& a) { normalise_rows(a[0], a[1], a[2], a[3]); }

void residual_layer_norm(exact_arrays& a) {
  auto &x = a[0], &residual = a[1];
  for (index i = 0; i < x.size(); ++i) x[i] += residual[i];
  normalise_rows(x, a[2], a[3], a[4]);
}

void column_moments(exact_arrays& a) {
  auto &x = a[0], &mean = a[1], &variance = a[2];
#pragma omp parallel for
  for (index j = 0; j < x.shape[1]; ++j) {
    const auto moments = mean_and_variance(x, j, x.shape[1], x.shape[0]);
    mean[j] = moments.first;
    variance[j] = moments.second;
  }
}

void adam_update(exact_arrays& a) {
  using namespace adam;
  auto &gradient = a[0], &weight = a[1], &mean = a[2], &square = a[3];
  for (index i = 0; i < weight.size(); ++i) {
    mean[i] = mean_decay * mean[i] + (1 - mean_decay) * gradient[i];
    square[i] = square_decay * square[i] + (1 - square_decay) * gradient[i] * gradient[i];
    weight[i] -=
        learning_rate * mean[i] / (1 - mean_decay) / (std::sqrt(square[i] / (1 - square_decay)) + epsilon);
  }
}

void add_transpose(exact_arrays& a) {
  const index n = a[0].shape[0];
#pragma omp parallel for
  for (index i = 0; i < n; ++i) {
    for (index j = 0; j < n; ++j) a[2][i * n + j] = a[0][i * n + j] + a[1][j * n + i];
  }
}

void unit_vectors(exact_arrays& a) {
  auto &x = a[0], &y = a[1];
  for (index i = 0; i < x.size(); i += 3) {
    const double length = std::hypot(x[i], x[i + 1], x[i + 2]);
    for (index j = i; j < i + 3; ++j) y[j] = x[j] / length;
  }
}

void channel_affine(exact_arrays& a) {
  auto &image = a[0], &scale = a[1], &bias = a[2], &y = a[3];
  for (index i = 0; i < y.size(); ++i) y[i] = image[i] * scale[i % 3] + bias[i % 3];
}

void middle_sum(exact_arrays& a) {
  auto &x = a[0], &y = a[1];
  const index inner = x.shape[2], plane = x.shape[1] * inner;
  for (index i = 0; i < x.size(); ++i) y[i / plane * inner + i % inner] += x[i];
}

void dot(exact_arrays& a) {
  for (index i = 0; i < a[0].size(); ++i) a[2][0] += a[0][i] * a[1][i];
}

void argmax_rows(exact_arrays& a) {
  auto &x = a[0], &y = a[1];
  for (index i = 0; i < y.size(); ++i) {
    const double* first = &x[i * x.shape[1]];
    y[i] = static_cast<double>(std::max_element(first, first + x.shape[1]) - first);
  }
}

void stepped_slices(exact_arrays& a) {
  for (index i = 0; i < a[1].size(); ++i) a[1][i] = a[0][2 * i] + a[0][2 * i + 1];
}

std::vector<operand> softmax_operands(index rows, index columns, element type = element::float32) {
  return {input({rows, columns}, -4, 4, type), output({rows, columns}, type)};
}

std::vector<operand> layer_norm_operands(index rows, index columns, element type = element::float32) {
  return {input({rows, columns}, -1, 3, type), input({columns}, 0.5, 1.5, type),
          input({columns}, -1, 1, type), output({rows, columns}, type)};
}

}  // namespace

std::vector<row> memory_bound_rows() {
  constexpr index n = 1 << 22;
  // clang-format off
  return {
      {"trigonometry", "listed", "`cos(x) * sin(x) + x / z`",
       {input({n}, -4, 4), input({n}, 1, 2), output({n})}, trigonometry},
      {"bias_gelu", "listed", "bias and exact GELU",
       {input({4096, 1024}, -4, 4), input({1024}), output({4096, 1024})}, bias_gelu},
      {"softmax", "listed", "softmax of rows", softmax_operands(4096, 1024), softmax},
      {"residual_layer_norm", "listed", "residual and layer norm",
       {input({4096, 768}, -1, 3), input({4096, 768}), input({768}, 0.5, 1.5), input({768}), output({4096, 768})},
       residual_layer_norm},
      {"column_moments", "listed", "mean and variance of columns",
       {input({8192, 1024}, 98, 102), output({1024}), output({1024})}, column_moments},
      {"adam", "listed", "Adam update, in place",
       {input({n}), {role::updated, {n}}, {role::updated, {n}}, {role::updated, {n}, 0.1, 1}}, adam_update},
      {"add_transpose", "listed", "`a + transpose(b)`",
       {input({4096, 4096}), input({4096, 4096}), output({4096, 4096})}, add_transpose},

      {"softmax_odd", "own", "softmax of odd rows", softmax_operands(4099, 1001), softmax},
      {"softmax_short", "own", "softmax of short rows", softmax_operands(500000, 7), softmax},
      {"layer_norm_short", "own", "layer norm of short rows", layer_norm_operands(131072, 24), layer_norm},
      {"unit_vectors", "own", "normalising 3-vectors", {input({1000000, 3}), output({1000000, 3})}, unit_vectors},
      {"channel_affine", "own", "scale and bias of each channel",
       {input({1080, 1920, 3}, 0, 1), input({3}, 1, 2), input({3}), output({1080, 1920, 3})}, channel_affine},
      {"middle_sum", "own", "sum along the middle axis", {input({128, 256, 250}), output({128, 250})}, middle_sum},
      {"softmax_columns", "own", "softmax of columns", softmax_operands(4096, 1024), softmax_columns},
      {"dot", "own", "`sum(a * b)`", {input({n}, -0.5, 1), input({n}, -0.5, 1), output({})}, dot},
      {"argmax_rows", "own", "argmax of rows", {input({8192, 1024}), output({8192}, element::int64)}, argmax_rows},
      {"stepped_slices", "own", "`x[:, ::2] + x[:, 1::2]`", {input({4096, 2048}), output({4096, 1024})},
       stepped_slices},
      {"softmax_double", "own", "softmax of rows, `double`", softmax_operands(4096, 1024, element::float64), softmax},
      {"layer_norm_double", "own", "layer norm, `double`", layer_norm_operands(4096, 768, element::float64),
       layer_norm},
  };
  // clang-format on
}

}  // namespace bench
