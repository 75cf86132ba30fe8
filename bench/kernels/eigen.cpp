// The memory-bound rows in Eigen: a row or a tile at a time, so that each is read from memory once.
#include <cmath>
#include <cstdint>
#include <numbers>

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

#include "harness/kernel.hpp"
#include "rows/constants.hpp"

namespace bench {
namespace {

template <class T>
using line = Eigen::Array<T, 1, Eigen::Dynamic>;
template <class T>
using row_major = Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class T = float>
Eigen::Map<line<T>> vector(const arguments& a, int operand) {
  return {a.data<T>(operand), a.operands[operand].size()};
}

/// All axes but the last become the rows.
template <class T = float>
Eigen::Map<row_major<T>> matrix(const arguments& a, int operand) {
  const index columns = a.operands[operand].shape.back();
  return {a.data<T>(operand), a.operands[operand].size() / columns, columns};
}

/// Short rows are transposed into a tile, so that vectors run across them. `body(tile, scratch)` updates it.
template <class Body>
void across_rows(const arguments& a, int result, Body body) {
  constexpr int height = 64;
  const auto x = matrix(a, 0);
  auto y = matrix(a, result);
  split(x.rows(), a.threads, [&](index first, index count) {
    Eigen::Array<float, height, Eigen::Dynamic, Eigen::ColMajor, height, 32> tile(height, x.cols());
    Eigen::Array<float, height, 1> scratch;
    for (index next = first; next < first + count; next += height) {
      const index i = std::min(next, first + count - height);
      for (index j = 0; j < x.cols(); ++j) tile.col(j) = x.col(j).template segment<height>(i);
      body(tile, scratch);
      for (index j = 0; j < x.cols(); ++j) y.col(j).template segment<height>(i) = tile.col(j);
    }
  });
}

void trigonometry(const arguments& a) {
  split(a.extent(0, 0), a.threads, [&](index first, index count) {
    const auto x = vector(a, 0).segment(first, count);
    vector(a, 2).segment(first, count) = x.cos() * x.sin() + x / vector(a, 1).segment(first, count);
  });
}

void bias_gelu(const arguments& a) {
  const auto x = matrix(a, 0);
  const auto bias = vector(a, 1);
  auto y = matrix(a, 2);
  for_each(x.rows(), a, [&](index i) {
    const auto t = x.row(i) + bias;
    y.row(i) = 0.5F * t * (1.0F + (t * (std::numbers::sqrt2_v<float> / 2)).erf());
  });
}

template <class T>
void softmax(const arguments& a) {
  const auto x = matrix<T>(a, 0);
  auto y = matrix<T>(a, 1);
  for_each(x.rows(), a, [&](index i) {
    y.row(i) = (x.row(i) - x.row(i).maxCoeff()).exp();
    y.row(i) *= 1 / y.row(i).sum();
  });
}

void softmax_across_rows(const arguments& a) {
  across_rows(a, 1, [](auto& tile, auto& scratch) {
    scratch = tile.rowwise().maxCoeff();
    for (auto column : tile.colwise()) column = (column - scratch).exp();
    scratch = tile.rowwise().sum();
    scratch = scratch.inverse();
    for (auto column : tile.colwise()) column *= scratch;
  });
}

template <class In, class Parameter, class Out>
void normalise(const In& x, const Parameter& gamma, const Parameter& beta, Out&& y) {
  using T = typename In::Scalar;
  const T mean = x.mean();
  const T scale = 1 / std::sqrt((x - mean).square().mean() + static_cast<T>(layer_norm_epsilon));
  y = (x - mean) * scale * gamma + beta;
}

template <class T>
void layer_norm(const arguments& a) {
  const auto x = matrix<T>(a, 0);
  const auto gamma = vector<T>(a, 1), beta = vector<T>(a, 2);
  auto y = matrix<T>(a, 3);
  for_each(x.rows(), a, [&](index i) { normalise(x.row(i), gamma, beta, y.row(i)); });
}

void layer_norm_across_rows(const arguments& a) {
  const auto gamma = vector(a, 1), beta = vector(a, 2);
  across_rows(a, 3, [&](auto& tile, auto& scratch) {
    const float share = 1 / static_cast<float>(tile.cols());
    scratch = tile.rowwise().sum();
    for (auto column : tile.colwise()) column -= scratch * share;
    scratch = tile.square().rowwise().sum();
    scratch = (scratch * share + static_cast<float>(layer_norm_epsilon)).rsqrt();
    for (index j = 0; j < tile.cols(); ++j) tile.col(j) = tile.col(j) * scratch * gamma[j] + beta[j];
  });
}

void residual_layer_norm(const arguments& a) {
  const auto x = matrix(a, 0), residual = matrix(a, 1);
  const auto gamma = vector(a, 2), beta = vector(a, 3);
  auto y = matrix(a, 4);
  for_each(x.rows(), a, [&](index i) {
    y.row(i) = x.row(i) + residual.row(i);
    normalise(y.row(i), gamma, beta, y.row(i));
  });
}

void column_moments_in_two_passes(const arguments& a) {
  split(a.extent(0, 1), a.threads, [&](index first, index count) {
    const auto x = matrix(a, 0).middleCols(first, count);
    line<float> mean = line<float>::Zero(count), squares = mean;
    for (index i = 0; i < x.rows(); ++i) mean += x.row(i);
    mean /= static_cast<float>(x.rows());
    for (index i = 0; i < x.rows(); ++i) squares += (x.row(i) - mean).square();
    vector(a, 1).segment(first, count) = mean;
    vector(a, 2).segment(first, count) = squares / static_cast<float>(x.rows());
  });
}

void column_moments_by_welford(const arguments& a) {
  split(a.extent(0, 1), a.threads, [&](index first, index count) {
    const auto x = matrix(a, 0).middleCols(first, count);
    line<float> mean = line<float>::Zero(count), squares = mean;
    for (index i = 0; i < x.rows(); ++i) {
      const float share = 1 / static_cast<float>(i + 1);
      squares += (x.row(i) - mean).square() * (1 - share);
      mean += (x.row(i) - mean) * share;
    }
    vector(a, 1).segment(first, count) = mean;
    vector(a, 2).segment(first, count) = squares / static_cast<float>(x.rows());
  });
}

template <index Block>
void adam_update(const arguments& a) {
  for_each_block(a.extent(0, 0), Block, a, [&](index first, index count) {
    const auto gradient = vector(a, 0).segment(first, count);
    auto mean = vector(a, 2).segment(first, count);
    auto square = vector(a, 3).segment(first, count);
    mean = adam::mean_kept * mean + adam::mean_added * gradient;
    square = adam::square_kept * square + adam::square_added * gradient.square();
    vector(a, 1).segment(first, count) -=
        adam::step * mean / (square.sqrt() * adam::root_scale + adam::root_offset);
  });
}

/// The extents must be multiples of `Side`.
template <int Side>
void add_transpose(const arguments& a) {
  const auto left = matrix(a, 0), right = matrix(a, 1);
  auto y = matrix(a, 2);
  for_each(y.rows() / Side, a, [&](index band) {
    const index i = band * Side;
    Eigen::Array<float, Side, Side, Eigen::RowMajor> tile;
    for (index j = 0; j < y.cols(); j += Side) {
      tile = right.template block<Side, Side>(j, i);
      tile.transposeInPlace();
      y.template block<Side, Side>(i, j) = left.template block<Side, Side>(i, j) + tile;
    }
  });
}

void unit_vectors(const arguments& a) {
  const Eigen::Map<Eigen::Matrix3Xf> x(a.data(0), 3, a.extent(0, 0));
  Eigen::Map<Eigen::Matrix3Xf> y(a.data(1), 3, a.extent(0, 0));
  for_each(x.cols(), a, [&](index i) { y.col(i) = x.col(i) * (1 / x.col(i).norm()); });
}

void unit_vectors_across_rows(const arguments& a) {
  across_rows(a, 1, [](auto& tile, auto& scratch) {
    scratch = tile.square().rowwise().sum();
    scratch = scratch.rsqrt();
    for (auto column : tile.colwise()) column *= scratch;
  });
}

/// Repeats the channels' parameters, so that the image is read in long runs.
void channel_affine(const arguments& a) {
  constexpr index pixels = 256;
  const index channels = a.extent(0, 2);
  const line<float> scale = vector(a, 1).replicate(1, pixels), bias = vector(a, 2).replicate(1, pixels);
  for_each_block(a.extent(0, 0) * a.extent(0, 1), pixels, a, [&](index first, index count) {
    const index start = first * channels, size = count * channels;
    vector(a, 3).segment(start, size) =
        vector(a, 0).segment(start, size) * scale.head(size) + bias.head(size);
  });
}

/// The middle extent must be a multiple of 4.
void middle_sum(const arguments& a) {
  const auto x = matrix(a, 0);
  auto y = matrix(a, 1);
  const index middle = a.extent(0, 1);
  for_each(y.rows(), a, [&](index i) {
    y.row(i).setZero();
    for (index j = i * middle; j < (i + 1) * middle; j += 4) {
      y.row(i) += (x.row(j) + x.row(j + 1)) + (x.row(j + 2) + x.row(j + 3));
    }
  });
}

void softmax_columns(const arguments& a) {
  split(a.extent(0, 1), a.threads, [&](index first, index count) {
    const auto x = matrix(a, 0).middleCols(first, count);
    auto y = matrix(a, 1).middleCols(first, count);
    line<float> largest = x.row(0), total = line<float>::Zero(count);
    for (index i = 1; i < x.rows(); ++i) largest = largest.max(x.row(i));
    for (index i = 0; i < x.rows(); ++i) {
      y.row(i) = (x.row(i) - largest).exp();
      total += y.row(i);
    }
    total = total.inverse();
    for (index i = 0; i < x.rows(); ++i) y.row(i) *= total;
  });
}

void dot(const arguments& a) {
  double total = 0;
  for_each_block(a.extent(0, 0), 1 << 16, a, [&](index first, index count) {
    const float part =
        vector(a, 0).segment(first, count).matrix().dot(vector(a, 1).segment(first, count).matrix());
#pragma omp atomic
    total += part;
  });
  *a.data(2) = static_cast<float>(total);
}

void argmax_rows(const arguments& a) {
  const auto x = matrix(a, 0);
  for_each(x.rows(), a, [&](index i) { x.row(i).maxCoeff(a.data<std::int64_t>(1) + i); });
}

void stepped_slices(const arguments& a) {
  using every_other = Eigen::Map<line<float>, Eigen::Unaligned, Eigen::InnerStride<2>>;
  auto x = matrix(a, 0);
  auto y = matrix(a, 1);
  for_each(x.rows(), a,
           [&](index i) { y.row(i) = every_other(&x(i, 0), y.cols()) + every_other(&x(i, 1), y.cols()); });
}

const registration kernels("eigen", {
                                        {"trigonometry", trigonometry},
                                        {"bias_gelu", bias_gelu},
                                        {"softmax", softmax<float>},
                                        {"residual_layer_norm", residual_layer_norm},
                                        {"column_moments", column_moments_in_two_passes},
                                        {"column_moments", column_moments_by_welford},
                                        {"adam", adam_update<64>},
                                        {"adam", adam_update<1024>},
                                        {"add_transpose", add_transpose<32>},
                                        {"add_transpose", add_transpose<128>},
                                        {"softmax_odd", softmax<float>},
                                        {"softmax_short", softmax<float>},
                                        {"softmax_short", softmax_across_rows},
                                        {"layer_norm_short", layer_norm<float>},
                                        {"layer_norm_short", layer_norm_across_rows},
                                        {"unit_vectors", unit_vectors},
                                        {"unit_vectors", unit_vectors_across_rows},
                                        {"channel_affine", channel_affine},
                                        {"middle_sum", middle_sum},
                                        {"softmax_columns", softmax_columns},
                                        {"dot", dot},
                                        {"argmax_rows", argmax_rows},
                                        {"stepped_slices", stepped_slices},
                                        {"softmax_double", softmax<double>},
                                        {"layer_norm_double", layer_norm<double>},
                                    });

}  // namespace
}  // namespace bench
