// PyTorch's definitions of the layers as plain float64 loops, and seeded cases for them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <einloom/nn.hpp>

#include "support/products.hpp"
#include "support/random.hpp"

namespace support {

using el::detail::testing::for_each_seed;
using el::detail::testing::random_source;
using images = el::tensor<float, 4>;
using channel_values = el::tensor<float, 1>;
using pair = std::array<index_t, 2>;
using point = std::array<index_t, 4>;

/// Calls `visit(a, b, c, d)` throughout `shape`, in row-major order.
template <class Visit>
void each_point(const point& shape, Visit visit) {
  for (index_t k = 0; k < shape[0] * shape[1] * shape[2] * shape[3]; ++k)
    visit(k / shape[3] / shape[2] / shape[1], k / shape[3] / shape[2] % shape[1], k / shape[3] % shape[2],
          k % shape[3]);
}

template <class Function>
array tabulate(const point& shape, Function value_at) {
  array result{{shape.begin(), shape.end()}, {}};
  each_point(shape, [&](auto... at) { result.values.push_back(value_at(at...)); });
  return result;
}

/// `x` without an axis of extent 1.
inline array without_axis(array x, std::ptrdiff_t axis) {
  x.shape.erase(x.shape.begin() + axis);
  return x;
}

inline pair random_pair(random_source& random, index_t low, index_t high) {
  return {random.between(low, high), random.between(low, high)};
}

template <class... Extents>
auto random_integers(random_source& random, Extents... extents) {
  return whole_numbers(random.below(std::uint32_t{1} << 30), extents...);
}

/// A convolution, or a transposed one. With `line` it has one sample of one row.
struct convolution_case {
  pair stride, padding, dilation, output_padding{};
  index_t groups;
  images x, w;
  channel_values bias;

  explicit convolution_case(random_source& random, bool transposed = false, bool line = false)
      : stride(random_pair(random, 1, transposed ? 6 : 3)),
        padding(random_pair(random, 0, 3)),
        dilation(random_pair(random, 1, transposed ? 4 : 2)),
        groups(random.pick<index_t>({1, 1, 2, 5})) {
    const index_t inputs = random.pick<index_t>({1, 1, 3, 8}), outputs = random.pick<index_t>({1, 2, 7, 18});
    pair kernel = random_pair(random, 1, 4), size = random_pair(random, 1, transposed ? 5 : 20);
    if (line) kernel[0] = size[0] = 1, padding[0] = 0;
    for (const std::size_t k : {0U, 1U}) {
      const index_t reach = (kernel[k] - 1) * dilation[k] + 1;
      if (transposed) {
        output_padding[k] = random.below(std::max(stride[k], dilation[k]));
        padding[k] = std::min(padding[k], ((size[k] - 1) * stride[k] + reach - 1) / 2);
      } else {
        size[k] = std::max(size[k], reach - 2 * padding[k]);
      }
    }
    x = random_integers(random, line ? 1 : random.pick<index_t>({0, 1, 1, 1, 2, 2}), groups * inputs, size[0],
                        size[1]);
    w = random_integers(random, groups * (transposed ? inputs : outputs), transposed ? outputs : inputs,
                        kernel[0], kernel[1]);
    bias = random_integers(random, groups * outputs);
  }

  array convolved() const {
    const auto places = [&](std::size_t k) {
      return (x.extent(2 + k) + 2 * padding[k] - dilation[k] * (w.extent(2 + k) - 1) - 1) / stride[k] + 1;
    };
    return tabulate(
               {x.extent(0), w.extent(0), places(0), places(1)},
               [&](auto n, auto o, auto i, auto j) {
                 double total = bias(o);
                 each_point({1, w.extent(1), w.extent(2), w.extent(3)}, [&](auto, auto c, auto p, auto q) {
                   const index_t row = i * stride[0] + p * dilation[0] - padding[0],
                                 column = j * stride[1] + q * dilation[1] - padding[1];
                   if (row >= 0 && row < x.extent(2) && column >= 0 && column < x.extent(3))
                     total += double{x(n, o / (w.extent(0) / groups) * w.extent(1) + c, row, column)} *
                              w(o, c, p, q);
                 });
                 return total;
               })
        .within(1e-9);
  }

  /// Each pixel adds a copy of the kernel to the result.
  array transposed() const {
    const auto size = [&](std::size_t k) {
      return (x.extent(2 + k) - 1) * stride[k] - 2 * padding[k] + dilation[k] * (w.extent(2 + k) - 1) +
             output_padding[k] + 1;
    };
    auto y = el::zeros<double>(x.extent(0), bias.size(), size(0), size(1));
    each_point(x.shape(), [&](auto n, auto c, auto i, auto j) {
      each_point({1, w.extent(1), w.extent(2), w.extent(3)}, [&](auto, auto o, auto p, auto q) {
        const index_t row = i * stride[0] + p * dilation[0] - padding[0],
                      column = j * stride[1] + q * dilation[1] - padding[1];
        if (row >= 0 && row < size(0) && column >= 0 && column < size(1))
          y(n, c / (x.extent(1) / groups) * w.extent(1) + o, row, column) +=
              double{x(n, c, i, j)} * w(c, o, p, q);
      });
    });
    return tabulate(y.shape(), [&](auto n, auto o, auto i, auto j) { return y(n, o, i, j) + bias(o); })
        .within(1e-9);
  }
};

inline double greater_or_nan(double a, double b) { return std::isnan(a) || a > b ? a : b; }

/// With `line` it has one row.
struct pooling_case {
  pair kernel, stride, padding{}, dilation, output_size;
  bool ceil_mode, count_include_pad;
  images x;

  explicit pooling_case(random_source& random, bool line = false)
      : kernel(random_pair(random, 1, 5)),
        stride(random_pair(random, 1, 4)),
        dilation(random_pair(random, 1, 2)),
        output_size(random_pair(random, 1, 7)),
        ceil_mode(random.one_in(2)),
        count_include_pad(random.one_in(2)) {
    pair size = random_pair(random, 1, 40);
    if (line) kernel[0] = size[0] = output_size[0] = 1;
    for (const std::size_t k : {0U, 1U}) {
      padding[k] = random.between<index_t>(0, kernel[k] / 2);
      size[k] = std::max(size[k], (kernel[k] - 1) * dilation[k] + 1 - 2 * padding[k]);
    }
    x = random_integers(random, random.pick<index_t>({0, 1, 1, 1, 2, 2}), random.between<index_t>(1, 9),
                        size[0], size[1]);
    if (x.size() != 0 && random.one_in(2))
      x.data()[random.below(x.size())] = random.pick({not_a_number, infinity, -infinity});
  }

  /// An average takes no dilation.
  array pooled(bool average) const {
    const pair spacing = average ? pair{1, 1} : dilation;
    const auto places = [&](std::size_t k) {
      const index_t room = x.extent(2 + k) + 2 * padding[k] - spacing[k] * (kernel[k] - 1) - 1;
      const index_t count = (room + (ceil_mode ? stride[k] - 1 : 0)) / stride[k] + 1;
      return ceil_mode && (count - 1) * stride[k] >= x.extent(2 + k) + padding[k] ? count - 1 : count;
    };
    return tabulate(
               {x.extent(0), x.extent(1), places(0), places(1)},
               [&](auto n, auto c, auto i, auto j) {
                 double peak = -infinity, total = 0, count = 0;
                 each_point({1, 1, kernel[0], kernel[1]}, [&](auto, auto, auto p, auto q) {
                   const index_t row = i * stride[0] + p * spacing[0] - padding[0],
                                 column = j * stride[1] + q * spacing[1] - padding[1];
                   const bool inside = row >= 0 && row < x.extent(2) && column >= 0 && column < x.extent(3);
                   const bool padded = row < x.extent(2) + padding[0] && column < x.extent(3) + padding[1];
                   count += (count_include_pad ? padded : inside) ? 1 : 0;
                   if (!inside) return;
                   peak = greater_or_nan(peak, x(n, c, row, column));
                   total += x(n, c, row, column);
                 });
                 return average ? total / count : peak;
               })
        .within(1e-6);
  }

  array adapted(bool average) const {
    return tabulate({x.extent(0), x.extent(1), output_size[0], output_size[1]},
                    [&](auto n, auto c, auto i, auto j) {
                      double peak = -infinity, total = 0, count = 0;
                      for (index_t row = i * x.extent(2) / output_size[0];
                           row * output_size[0] < (i + 1) * x.extent(2); ++row) {
                        for (index_t column = j * x.extent(3) / output_size[1];
                             column * output_size[1] < (j + 1) * x.extent(3); ++column) {
                          peak = greater_or_nan(peak, x(n, c, row, column));
                          total += x(n, c, row, column);
                          count += 1;
                        }
                      }
                      return average ? total / count : peak;
                    })
        .within(1e-6);
  }
};

/// Normalises each element among those that `together(sample, channel, other sample, other channel)` joins.
template <class Together>
array normalised(const images& x, const channel_values& weight, const channel_values& bias, double epsilon,
                 Together together) {
  auto sums = el::zeros<double>(x.extent(0), x.extent(1), 3);
  each_point({x.extent(0), x.extent(1), 1, 1}, [&](auto n, auto c, auto, auto) {
    each_point(x.shape(), [&](auto m, auto d, auto i, auto j) {
      for (const int power : {0, 1, 2})
        sums(n, c, power) += together(n, c, m, d) ? std::pow(double{x(m, d, i, j)}, power) : 0;
    });
  });
  return tabulate(x.shape(),
                  [&](auto n, auto c, auto i, auto j) {
                    const double mean = sums(n, c, 1) / sums(n, c, 0),
                                 variance = sums(n, c, 2) / sums(n, c, 0) - mean * mean;
                    return (x(n, c, i, j) - mean) / std::sqrt(variance + epsilon) * weight(c) + bias(c);
                  })
      .within(1e-5, 1e-4);
}

/// `added(sample, head, query, key)` joins the scores.
template <class Added>
array attended(const images& q, const images& k, const images& v, double scale, Added added) {
  const index_t samples = std::max(q.extent(0), k.extent(0)), heads = std::max(q.extent(1), k.extent(1));
  auto y = el::zeros<double>(samples, heads, q.extent(2), v.extent(3));
  each_point({samples, heads, q.extent(2), 1}, [&](auto n, auto h, auto i, auto) {
    const auto of = [&](const images& x, index_t row, index_t column) {
      return double{x(n % x.extent(0), h / (heads / x.extent(1)), row, column)};
    };
    const auto scores = line_of(k.extent(2), [&](index_t j) {
                          double total = 0;
                          for (index_t e = 0; e < q.extent(3); ++e) total += of(q, i, e) * of(k, j, e);
                          return total * scale + added(n, h, i, j);
                        }).values;
    double peak = -1e300, total = 0;
    for (const double score : scores) peak = std::max(peak, score);
    for (const double score : scores) total += std::exp(score - peak);
    for (index_t j = 0; j < k.extent(2) && total != 0; ++j) {
      const double share = std::exp(scores[static_cast<std::size_t>(j)] - peak) / total;
      for (index_t e = 0; e < v.extent(3); ++e) y(n, h, i, e) += share * of(v, j, e);
    }
  });
  return contents<double>(y).within(1e-4, 2e-4);
}

}  // namespace support
