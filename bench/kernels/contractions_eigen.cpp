// The contraction rows in Eigen: its matrix product, on blocks whose results are used while they are in
// cache.
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

#include "harness/kernel.hpp"

namespace bench {
namespace {

template <class T = float>
using row_major = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using view = Eigen::Map<row_major<>>;

template <class T = float>
Eigen::Map<row_major<T>> matrix(const arguments& a, int operand) {
  return {a.data<T>(operand), a.extent(operand, 0), a.extent(operand, 1)};
}

Eigen::Map<Eigen::RowVectorXf> vector(const arguments& a, int operand) {
  return {a.data(operand), a.operands[operand].size()};
}

/// A matrix in memory that the thread keeps.
view scratch(index rows, index columns) {
  thread_local Eigen::VectorXf memory;
  if (memory.size() < rows * columns) memory.resize(rows * columns);
  return {memory.data(), rows, columns};
}

/// Who divides a product among threads: Eigen itself, or the caller.
enum class shared { by_eigen, by_rows, by_columns };

template <shared How, class Left, class Right, class Result>
void multiply(const Left& left, const Right& right, Result result, int threads) {
  if constexpr (How == shared::by_eigen) {
    Eigen::setNbThreads(threads);
    result.noalias() = left * right;
    Eigen::setNbThreads(1);
  } else if constexpr (How == shared::by_rows) {
    split(result.rows(), threads, [&](index first, index count) {
      result.middleRows(first, count).noalias() = left.middleRows(first, count) * right;
    });
  } else {
    split(result.cols(), threads, [&](index first, index count) {
      result.middleCols(first, count).noalias() = left * right.middleCols(first, count);
    });
  }
}

template <shared How, class T = float>
void matmul(const arguments& a) {
  multiply<How>(matrix<T>(a, 0), matrix<T>(a, 1), matrix<T>(a, 2), a.threads);
}

template <shared How>
void transposed(const arguments& a) {
  multiply<How>(matrix(a, 0).transpose(), matrix(a, 1), matrix(a, 2), a.threads);
}

/// Eigen has no packed operand, so the weights are laid out once as panels that it reads in order.
template <index Width>
void in_panels(const arguments& a) {
  const auto x = matrix(a, 0), weights = matrix(a, 1);
  const index depth = weights.rows();
  static const row_major<> panels = [&] {
    row_major<> stacked(weights.size() / Width, Width);
    for (index j = 0; j < weights.cols(); j += Width)
      stacked.middleRows(j / Width * depth, depth) = weights.middleCols(j, Width);
    return stacked;
  }();
  for_each_block(weights.cols(), Width, a, [&](index first, index) {
    matrix(a, 2).middleCols(first, Width).noalias() = x * panels.middleRows(first / Width * depth, depth);
  });
}

template <index Columns>
void linear_gelu(const arguments& a) {
  for_each_block(a.extent(3, 1), Columns, a, [&](index first, index count) {
    auto y = matrix(a, 3).middleCols(first, count);
    y.noalias() = matrix(a, 0) * matrix(a, 1).middleCols(first, count);
    const auto bias = vector(a, 2).segment(first, count);
    for (index i = 0; i < y.rows(); ++i) {
      const auto t = y.row(i).array() + bias.array();
      y.row(i) = 0.5F * t * (1.0F + (t * (std::numbers::sqrt2_v<float> / 2)).erf());
    }
  });
}

template <index Rows>
void perceptron(const arguments& a) {
  for_each_block(a.extent(0, 0), Rows, a, [&](index first, index count) {
    view hidden = scratch(count, a.extent(1, 1));
    hidden.rowwise() = vector(a, 2);
    hidden.noalias() += matrix(a, 0).middleRows(first, count) * matrix(a, 1);
    hidden = hidden.cwiseMax(0.0F);
    auto y = matrix(a, 5).middleRows(first, count);
    y.rowwise() = vector(a, 4);
    y.noalias() += hidden * matrix(a, 3);
  });
}

/// `Queries` must divide the length. A causal block skips the keys after its last query.
template <index Queries, bool Causal = false>
void attention(const arguments& a) {
  const index length = a.extent(0, 2), width = a.extent(0, 3);
  const float scale = 1 / std::sqrt(static_cast<float>(width));
  const auto rows = [&](int operand, index first, index count) {
    return view(a.data(operand) + first * width, count, width);
  };
  for_each_block(a.extent(0, 1) * length, Queries, a, [&](index first, index) {
    const index position = first % length, keys = Causal ? position + Queries : length;
    view scores = scratch(Queries, keys);
    scores.noalias() = scale * rows(0, first, Queries) * rows(1, first - position, keys).transpose();
    Eigen::Array<float, Queries, 1> totals;
    for (index i = 0; i < Queries; ++i) {
      auto seen = scores.row(i).head(Causal ? position + i + 1 : keys).array();
      seen = (seen - seen.maxCoeff()).exp();
      totals[i] = seen.sum();
      scores.row(i).tail(keys - seen.size()).setZero();
    }
    view y = rows(3, first, Queries);
    y.noalias() = scores * rows(2, first - position, keys);
    for (index i = 0; i < Queries; ++i) y.row(i) *= 1 / totals[i];
  });
}

/// One row of what a tap sees of a square plane with a border of zeros.
template <int Stride>
void copy_tap(float* target, const float* plane, index side, index row, index tap) {
  const index width = side / Stride, down = row * Stride + tap / 3 - 1, across = tap % 3 - 1;
  Eigen::Map<Eigen::ArrayXf> line(target, width);
  if (down < 0 || down >= side) return void(line.setZero());
  const index first = across < 0 ? 1 : 0,
              count = width - first - ((width - 1) * Stride + across >= side ? 1 : 0);
  line[0] = line[width - 1] = 0;
  line.segment(first, count) = Eigen::Map<const Eigen::ArrayXf, 0, Eigen::InnerStride<Stride>>(
      plane + down * side + first * Stride + across, count);
}

/// The patches of a strip of `Rows` rows are copied into a matrix, which the weights multiply.
template <index Rows, int Stride>
void convolve(const arguments& a, const float* x, int weights, float* result) {
  const index inputs = a.extent(weights, 1), outputs = a.extent(weights, 0);
  const index side = a.extent(0, 2), width = side / Stride;
#pragma omp parallel for num_threads(a.threads)
  for (index first = 0; first < width; first += Rows) {
    view patches = scratch(inputs * 9, Rows * width);
    for (index k = 0; k < patches.rows(); ++k) {
      for (index i = 0; i < Rows; ++i)
        copy_tap<Stride>(&patches(k, i * width), x + k / 9 * side * side, side, first + i, k % 9);
    }
    auto y = view(result, outputs, width * width).middleCols(first * width, Rows * width);
    y.colwise() = vector(a, weights + 1).transpose();
    y.noalias() += view(a.data(weights), outputs, inputs * 9) * patches;
    y = y.cwiseMax(0.0F);
  }
}

template <index Rows, int Stride = 1>
void conv(const arguments& a) {
  convolve<Rows, Stride>(a, a.data(0), 1, a.data(3));
}

template <index Rows>
void conv_chain(const arguments& a) {
  static Eigen::VectorXf between(a.operands[7].size());
  convolve<Rows, 1>(a, a.data(0), 1, a.data(7));
  convolve<Rows, 1>(a, a.data(7), 3, between.data());
  convolve<Rows, 1>(a, between.data(), 5, a.data(7));
}

void depthwise(const arguments& a) {
  const index side = a.extent(0, 2);
  split(a.extent(0, 1), a.threads, [&](index first, index count) {
    view padded = scratch(side + 2, side + 2);
    padded.setZero();
    for (index c = first; c < first + count; ++c) {
      padded.block(1, 1, side, side) = view(a.data(0) + c * side * side, side, side);
      const auto tap = [&, w = a.data(1) + c * 9](index k) {
        return w[k] * padded.block(k / 3, k % 3, side, side).array();
      };
      view(a.data(3) + c * side * side, side, side) =
          (a.data(2)[c] + tap(0) + tap(1) + tap(2)) + (tap(3) + tap(4) + tap(5)) + (tap(6) + tap(7) + tap(8));
    }
  });
}

/// The nearest centre has the least `c . c / 2 - x . c`. Finding the least value first can beat
/// `minCoeff(&j)`.
template <bool ValueFirst>
void nearest(const arguments& a) {
  const auto centres = matrix(a, 1);
  const Eigen::RowVectorXf halves = centres.rowwise().squaredNorm().transpose() / 2;
  for_each_block(a.extent(0, 0), 192, a, [&](index first, index count) {
    view scores = scratch(count, centres.rows());
    scores.rowwise() = halves;
    scores.noalias() -= matrix(a, 0).middleRows(first, count) * centres.transpose();
    for (index i = 0; i < count; ++i) {
      std::int64_t& best = a.data<std::int64_t>(2)[first + i];
      if constexpr (ValueFirst) {
        const float* line = &scores(i, 0);
        best = std::find(line, line + scores.cols(), scores.row(i).minCoeff()) - line;
      } else {
        scores.row(i).minCoeff(&best);
      }
    }
  });
}

void matrix_vector(const arguments& a) {
  split(a.extent(0, 0), a.threads, [&](index first, index count) {
    vector(a, 2).segment(first, count).transpose().noalias() =
        matrix(a, 0).middleRows(first, count) * vector(a, 1).transpose();
  });
}

/// Only the small operand is rearranged, as (j, lm). Each `i` is then one product.
void einsum(const arguments& a) {
  const index ls = a.extent(0, 1), ms = a.extent(0, 2), ks = a.extent(0, 3), js = a.extent(1, 1);
  view left = scratch(js, ls * ms);
  view(left.data(), js * ls, ms) = view(a.data(1), ms, js * ls).transpose();
#pragma omp parallel for num_threads(a.threads)
  for (index i = 0; i < a.extent(0, 0); ++i)
    view(a.data(2) + i * js * ks, js, ks).noalias() = left * view(a.data(0) + i * ls * ms * ks, ls * ms, ks);
}

template <int Side, bool Lazy>
void batched(const arguments& a) {
  const index side = a.extent(0, 1);
  for_each(a.extent(0, 0), a, [&](index i) {
    const auto at = [&](int operand) {
      using square = Eigen::Matrix<float, Side, Side, Eigen::RowMajor>;
      return Eigen::Map<square>(a.data(operand) + i * side * side, side, side);
    };
    if constexpr (Lazy) {
      at(2).noalias() = at(0).lazyProduct(at(1));
    } else {
      at(2).noalias() = at(0) * at(1);
    }
  });
}

// Products start threads of their own only where `multiply` lets them.
[[maybe_unused]] const bool serial = (Eigen::setNbThreads(1), true);

const registration kernels("eigen", {
                                        {"matmul", matmul<shared::by_eigen>},
                                        {"matmul", matmul<shared::by_rows>},
                                        {"matmul_double", matmul<shared::by_eigen, double>},
                                        {"matmul_double", matmul<shared::by_rows, double>},
                                        {"linear_gelu", linear_gelu<384>},
                                        {"linear_gelu", linear_gelu<1536>},
                                        {"attention_short", attention<128>},
                                        {"attention_short", attention<384>},
                                        {"attention", attention<256>},
                                        {"conv", conv<4>},
                                        {"conv", conv<14>},
                                        {"nearest", nearest<false>},
                                        {"nearest", nearest<true>},
                                        {"matrix_vector", matrix_vector},
                                        {"einsum", einsum},
                                        {"depthwise", depthwise},
                                        {"batched", batched<Eigen::Dynamic, false>},
                                        {"batched", batched<Eigen::Dynamic, true>},
                                        {"packed", matmul<shared::by_columns>},
                                        {"packed", in_panels<48>},
                                        {"transposed", transposed<shared::by_eigen>},
                                        {"transposed", transposed<shared::by_rows>},
                                        {"matmul_short", matmul<shared::by_eigen>},
                                        {"matmul_short", matmul<shared::by_rows>},
                                        {"complex", matmul<shared::by_eigen, std::complex<float>>},
                                        {"complex", matmul<shared::by_rows, std::complex<float>>},
                                        {"batched_static", batched<8, true>},
                                        {"perceptron", perceptron<256>},
                                        {"perceptron", perceptron<1024>},
                                        {"causal", attention<128, true>},
                                        {"conv_short", conv<7>},
                                        {"conv_short", conv<14>},
                                        {"conv_strided", conv<7, 2>},
                                        {"conv_strided", conv<14, 2>},
                                        {"conv_chain", conv_chain<4>},
                                        {"conv_chain", conv_chain<14>},
                                    });

}  // namespace
}  // namespace bench
