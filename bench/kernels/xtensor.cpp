// The memory-bound rows in xtensor with xsimd. It uses SIMD only where operands are contiguous and of
// one shape, so these kernels work on one row at a time rather than broadcast.
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/core/xnoalias.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/misc/xsort.hpp>
#include <xtensor/views/xview.hpp>

#include "harness/kernel.hpp"
#include "rows/constants.hpp"

namespace bench {
namespace {

constexpr auto at_once = xt::evaluation_strategy::immediate;

template <class T = float>
auto segment(const arguments& a, int operand, index first, index count) {
  const auto size = static_cast<std::size_t>(count);
  return xt::adapt(a.data<T>(operand) + first, size, xt::no_ownership(), std::array{size});
}

template <class T = float>
auto row_of(const arguments& a, int operand, index i = 0) {
  const index columns = a.operands[operand].shape.back();
  return segment<T>(a, operand, i * columns, columns);
}

auto matrix(const arguments& a, int operand) {
  const std::array shape{static_cast<std::size_t>(a.extent(operand, 0)),
                         static_cast<std::size_t>(a.extent(operand, 1))};
  return xt::adapt(a.data(operand), shape[0] * shape[1], xt::no_ownership(), shape);
}

template <class T = float>
xt::xtensor<T, 1> zeros(index count) {
  return xt::zeros<T>({static_cast<std::size_t>(count)});
}

void trigonometry(const arguments& a) {
  split(a.extent(0, 0), a.threads, [&](index first, index count) {
    const auto x = segment(a, 0, first, count);
    xt::noalias(segment(a, 2, first, count)) = xt::cos(x) * xt::sin(x) + x / segment(a, 1, first, count);
  });
}

void bias_gelu(const arguments& a) {
  for_each(a.extent(0, 0), a, [&](index i) {
    auto y = row_of(a, 2, i);
    xt::noalias(y) = row_of(a, 0, i) + row_of(a, 1);
    xt::noalias(y) = 0.5F * y * (1.0F + xt::erf(y * (std::numbers::sqrt2_v<float> / 2)));
  });
}

template <class T>
void softmax(const arguments& a) {
  for_each(a.extent(0, 0), a, [&](index i) {
    const auto x = row_of<T>(a, 0, i);
    auto y = row_of<T>(a, 1, i);
    xt::noalias(y) = xt::exp(x - xt::amax(x, at_once)());
    xt::noalias(y) = y * (1 / xt::sum(y, at_once)());
  });
}

/// `gamma` is the position of the first of the operands gamma, beta and result.
template <class T, class Row>
void normalise(const arguments& a, const Row& x, xt::xtensor<T, 1>& squares, int gamma, index i) {
  const T share = 1 / static_cast<T>(x.size());
  const T mean = xt::sum(x, at_once)() * share;
  xt::noalias(squares) = (x - mean) * (x - mean);
  const T scale = 1 / std::sqrt(xt::sum(squares, at_once)() * share + static_cast<T>(layer_norm_epsilon));
  xt::noalias(row_of<T>(a, gamma + 2, i)) =
      (x - mean) * scale * row_of<T>(a, gamma) + row_of<T>(a, gamma + 1);
}

template <class T>
void layer_norm(const arguments& a) {
  split(a.extent(0, 0), a.threads, [&](index first, index count) {
    auto squares = zeros<T>(a.extent(0, 1));
    for (index i = first; i < first + count; ++i) normalise(a, row_of<T>(a, 0, i), squares, 1, i);
  });
}

void residual_layer_norm(const arguments& a) {
  split(a.extent(0, 0), a.threads, [&](index first, index count) {
    auto sum = zeros(a.extent(0, 1)), squares = sum;
    for (index i = first; i < first + count; ++i) {
      xt::noalias(sum) = row_of(a, 0, i) + row_of(a, 1, i);
      normalise(a, sum, squares, 2, i);
    }
  });
}

void column_moments(const arguments& a) {
  const index rows = a.extent(0, 0), columns = a.extent(0, 1);
  split(columns, a.threads, [&](index first, index count) {
    auto mean = zeros(count), squares = mean;
    for (index i = 0; i < rows; ++i) {
      const auto x = segment(a, 0, i * columns + first, count);
      const float share = 1 / static_cast<float>(i + 1);
      xt::noalias(squares) += (x - mean) * (x - mean) * (1 - share);
      xt::noalias(mean) += (x - mean) * share;
    }
    xt::noalias(segment(a, 1, first, count)) = mean;
    xt::noalias(segment(a, 2, first, count)) = squares / static_cast<float>(rows);
  });
}

void adam_update(const arguments& a) {
  for_each_block(a.extent(0, 0), 1024, a, [&](index first, index count) {
    const auto gradient = segment(a, 0, first, count);
    auto weight = segment(a, 1, first, count), mean = segment(a, 2, first, count),
         square = segment(a, 3, first, count);
    xt::noalias(mean) = adam::mean_kept * mean + adam::mean_added * gradient;
    xt::noalias(square) = adam::square_kept * square + adam::square_added * gradient * gradient;
    xt::noalias(weight) -= adam::step * mean / (xt::sqrt(square) * adam::root_scale + adam::root_offset);
  });
}

void add_transpose(const arguments& a) {
  constexpr index side = 64;
  const auto left = matrix(a, 0), right = matrix(a, 1);
  auto y = matrix(a, 2);
  for_each_block(a.extent(0, 0), side, a, [&](index first, index count) {
    const auto rows = [&] { return xt::range(first, first + count); };
    for (index j = 0; j < a.extent(0, 1); j += side) {
      const auto columns = [&] { return xt::range(j, j + side); };
      xt::noalias(xt::view(y, rows(), columns())) =
          xt::view(left, rows(), columns()) + xt::transpose(xt::view(right, columns(), rows()));
    }
  });
}

void unit_vectors(const arguments& a) {
  for_each(a.extent(0, 0), a, [&](index i) {
    const auto x = xt::adapt(a.data(0) + 3 * i, xt::xshape<3>());
    auto y = xt::adapt(a.data(1) + 3 * i, xt::xshape<3>());
    xt::noalias(y) = x * (1 / std::sqrt(x(0) * x(0) + x(1) * x(1) + x(2) * x(2)));
  });
}

void channel_affine(const arguments& a) {
  const index length = a.extent(0, 1) * a.extent(0, 2);
  const std::array pixels{static_cast<std::size_t>(a.extent(0, 1)), static_cast<std::size_t>(a.extent(0, 2))};
  const xt::xtensor<float, 1> scale = xt::flatten(xt::eval(xt::broadcast(row_of(a, 1), pixels)));
  const xt::xtensor<float, 1> bias = xt::flatten(xt::eval(xt::broadcast(row_of(a, 2), pixels)));
  for_each(a.extent(0, 0), a, [&](index i) {
    xt::noalias(segment(a, 3, i * length, length)) = segment(a, 0, i * length, length) * scale + bias;
  });
}

void middle_sum(const arguments& a) {
  const index middle = a.extent(0, 1);
  for_each(a.extent(0, 0), a, [&](index i) {
    auto y = row_of(a, 1, i);
    y.fill(0);
    for (index j = 0; j < middle; ++j) xt::noalias(y) += row_of(a, 0, i * middle + j);
  });
}

void softmax_columns(const arguments& a) {
  const index rows = a.extent(0, 0), columns = a.extent(0, 1);
  split(columns, a.threads, [&](index first, index count) {
    const auto part = [&](int operand, index i) { return segment(a, operand, i * columns + first, count); };
    xt::xtensor<float, 1> largest = part(0, 0), total = zeros(count);
    for (index i = 1; i < rows; ++i) xt::noalias(largest) = xt::maximum(largest, part(0, i));
    for (index i = 0; i < rows; ++i) {
      xt::noalias(part(1, i)) = xt::exp(part(0, i) - largest);
      xt::noalias(total) += part(1, i);
    }
    xt::noalias(total) = 1.0F / total;
    for (index i = 0; i < rows; ++i) xt::noalias(part(1, i)) *= total;
  });
}

/// xtensor's reducers are scalar, so the products are first added up block upon block. The extent must
/// be a multiple of the block.
void dot(const arguments& a) {
  constexpr index block = 1024;
  float total = 0;
  split(a.extent(0, 0) / block, a.threads, [&](index first, index count) {
    auto sums = zeros(block);
    for (index i = first; i < first + count; ++i) {
      xt::noalias(sums) += segment(a, 0, i * block, block) * segment(a, 1, i * block, block);
    }
    const float part = xt::sum(sums, at_once)();
#pragma omp atomic
    total += part;
  });
  *a.data(2) = total;
}

void argmax_rows(const arguments& a) {
  for_each(a.extent(0, 0), a, [&](index i) {
    a.data<std::int64_t>(1)[i] = static_cast<std::int64_t>(xt::argmax(row_of(a, 0, i))());
  });
}

void stepped_slices(const arguments& a) {
  const index columns = a.extent(0, 1);
  for_each(a.extent(0, 0), a, [&](index i) {
    const auto x = row_of(a, 0, i);
    xt::noalias(row_of(a, 1, i)) =
        xt::view(x, xt::range(0, columns, 2)) + xt::view(x, xt::range(1, columns, 2));
  });
}

const registration kernels("xtensor", {
                                          {"trigonometry", trigonometry},
                                          {"bias_gelu", bias_gelu},
                                          {"softmax", softmax<float>},
                                          {"residual_layer_norm", residual_layer_norm},
                                          {"column_moments", column_moments},
                                          {"adam", adam_update},
                                          {"add_transpose", add_transpose},
                                          {"softmax_odd", softmax<float>},
                                          {"softmax_short", softmax<float>},
                                          {"layer_norm_short", layer_norm<float>},
                                          {"unit_vectors", unit_vectors},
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
