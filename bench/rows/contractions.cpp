// The contraction rows, and their formulas as plain loops in float64.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "harness/row.hpp"
#include "rows/operands.hpp"

namespace bench {
namespace {

exact_array zeros(const std::vector<index>& shape) {
  return {shape, std::vector<double>(static_cast<std::size_t>(output(shape).size()))};
}

index from_end(const exact_array& x, int axis) { return x.shape.end()[-axis]; }

/// `y += scale * x`, for `count` elements.
void add_multiple(double* y, double scale, const double* x, index count) {
  for (index i = 0; i < count; ++i) y[i] += scale * x[i];
}

/// Adds the products of the matrices in the last two axes to `c`.
void add_product(exact_array& a, exact_array& b, exact_array& c) {
  const index rows = from_end(c, 2), columns = from_end(c, 1), depth = from_end(a, 1);
#pragma omp parallel for
  for (index i = 0; i < c.size() / columns; ++i) {
    for (index k = 0; k < depth; ++k)
      add_multiple(&c[i * columns], a[i * depth + k], &b[(i / rows * depth + k) * columns], columns);
  }
}

/// Swaps the last two axes.
exact_array transposed(exact_array& x) {
  const index rows = from_end(x, 2), columns = from_end(x, 1), area = rows * columns;
  exact_array y = x;
  std::swap(y.shape.end()[-1], y.shape.end()[-2]);
  for (index i = 0; i < x.size(); ++i) y[i - i % area + i % columns * rows + i % area / columns] = x[i];
  return y;
}

void linear(exact_array& x, exact_array& weights, exact_array& bias, exact_array& y) {
  for (index i = 0; i < y.size(); ++i) y[i] = bias[i % bias.size()];
  add_product(x, weights, y);
}

void relu(exact_array& x) {
  for (double& value : x.values) value = std::max(value, 0.0);
}

void matmul(exact_arrays& a) { add_product(a[0], a[1], a[2]); }

void matmul_transposed(exact_arrays& a) {
  exact_array left = transposed(a[0]);
  add_product(left, a[1], a[2]);
}

/// The last axis of each operand holds the real and the imaginary part.
void matmul_complex(exact_arrays& a) {
  auto &left = a[0], &right = a[1], &c = a[2];
  const index depth = left.shape[1], width = 2 * c.shape[1];
  exact_array turned = right;
  for (index i = 0; i < right.size(); ++i) turned[i] = i % 2 == 0 ? -right[i + 1] : right[i - 1];
  for (index i = 0; i < left.size(); ++i) {
    exact_array& factor = i % 2 == 0 ? right : turned;
    add_multiple(&c[i / 2 / depth * width], left[i], &factor[i / 2 % depth * width], width);
  }
}

void matrix_vector(exact_arrays& a) {
  const index depth = a[1].size();
#pragma omp parallel for
  for (index i = 0; i < a[2].size(); ++i) {
    for (index k = 0; k < depth; ++k) a[2][i] += a[0][i * depth + k] * a[1][k];
  }
}

void linear_gelu(exact_arrays& a) {
  linear(a[0], a[1], a[2], a[3]);
  for (double& value : a[3].values) value *= (1 + std::erf(value / std::numbers::sqrt2)) / 2;
}

void perceptron(exact_arrays& a) {
  exact_array hidden = zeros({a[0].shape[0], a[2].size()});
  linear(a[0], a[1], a[2], hidden);
  relu(hidden);
  linear(hidden, a[3], a[4], a[5]);
}

/// The scores are small enough for `exp` without a shift.
template <bool Causal>
void attention(exact_arrays& a) {
  auto &q = a[0], &v = a[2], &y = a[3];
  exact_array keys = transposed(a[1]);
  const index length = from_end(q, 2), width = from_end(q, 1);
#pragma omp parallel for
  for (index i = 0; i < q.size() / width; ++i) {
    const index head = i / length * length * width;
    exact_array scores = zeros({Causal ? i % length + 1 : length});
    for (index d = 0; d < width; ++d)
      add_multiple(&scores[0], q[i * width + d] / std::sqrt(width), &keys[head + d * length], scores.size());
    double total = 0;
    for (double& score : scores.values) total += score = std::exp(score);
    for (index j = 0; j < scores.size(); ++j)
      add_multiple(&y[i * width], scores[j] / total, &v[head + j * width], width);
  }
}

/// Adds a square plane, filtered by 3 x 3 `taps` with zeros outside, to a plane of `side` x `side`.
void add_filtered(double* y, index side, const double* taps, const double* x, index stride) {
  const index limit = side * stride;
  for (index tap = 0; tap < 9; ++tap) {
    for (index i = 0; i < side; ++i) {
      for (index j = 0; j < side; ++j) {
        const index down = i * stride + tap / 3 - 1, across = j * stride + tap % 3 - 1;
        if (down >= 0 && down < limit && across >= 0 && across < limit)
          y[i * side + j] += taps[tap] * x[down * limit + across];
      }
    }
  }
}

/// Square images. The shapes give the stride and the groups.
void convolve(exact_array& x, exact_array& weights, exact_array& bias, exact_array& y) {
  const index side = y.shape[2], stride = x.shape[2] / side, inputs = weights.shape[1];
  const index outputs = y.shape[1] / (x.shape[1] / inputs), area = side * side;
#pragma omp parallel for
  for (index result = 0; result < y.size() / area; ++result) {
    const index o = result % y.shape[1];
    std::fill_n(&y[result * area], area, bias[o]);
    for (index c = 0; c < inputs; ++c) {
      const double* plane = &x[(result / outputs * inputs + c) * area * stride * stride];
      add_filtered(&y[result * area], side, &weights[(o * inputs + c) * 9], plane, stride);
    }
  }
}

void depthwise(exact_arrays& a) { convolve(a[0], a[1], a[2], a[3]); }

/// The image, then the weights and the bias of each layer, then the result.
void convolutions(exact_arrays& a) {
  exact_array x = a[0];
  for (std::size_t layer = 1; layer + 1 < a.size(); layer += 2) {
    convolve(x, a[layer], a[layer + 1], a.back());
    relu(a.back());
    x = a.back();
  }
}

void nearest(exact_arrays& a) {
  auto &points = a[0], &centres = a[1];
  const index width = points.shape[1];
#pragma omp parallel for
  for (index i = 0; i < points.shape[0]; ++i) {
    exact_array distances = zeros({centres.shape[0]});
    for (index j = 0; j < distances.size(); ++j) {
      for (index d = 0; d < width; ++d) {
        const double difference = points[i * width + d] - centres[j * width + d];
        distances[j] += difference * difference;
      }
    }
    a[2][i] = static_cast<double>(std::ranges::min_element(distances.values) - distances.values.begin());
  }
}

void einsum(exact_arrays& a) {
  const index ls = a[0].shape[1], ms = a[0].shape[2], ks = a[0].shape[3], js = a[1].shape[1];
#pragma omp parallel for
  for (index i = 0; i < a[0].shape[0]; ++i) {
    for (index j = 0; j < js; ++j) {
      for (index l = 0; l < ls; ++l) {
        for (index m = 0; m < ms; ++m)
          add_multiple(&a[2][(i * js + j) * ks], a[1][(m * js + j) * ls + l],
                       &a[0][((i * ls + l) * ms + m) * ks], ks);
      }
    }
  }
}

/// What a row has besides its names.
struct work {
  std::vector<operand> operands;
  void (*reference)(exact_arrays&);
  index products;
  std::string size;
};

std::string by(std::initializer_list<index> extents) {
  std::string text;
  for (const index extent : extents) text += (text.empty() ? "" : " x ") + std::to_string(extent);
  return text;
}

operand weights(const std::vector<index>& shape) { return input(shape, -0.1, 0.1); }

work matmul_of(index rows, index depth, index columns, element type = element::float32) {
  return {{input({rows, depth}, -1, 1, type), input({depth, columns}, -1, 1, type),
           output({rows, columns}, type)},
          matmul,
          rows * depth * columns,
          by({rows, depth, columns})};
}

work batch_of(index count, index side) {
  const std::vector<index> shape{count, side, side};
  return {{input(shape), input(shape), output(shape)},
          matmul,
          count * side * side * side,
          by({count, side, side})};
}

template <bool Causal = false>
work attention_of(index heads, index length, index width) {
  const std::vector<index> shape{1, heads, length, width};
  const index scores = Causal ? length * (length + 1) / 2 : length * length;
  return {{input(shape, -2, 2), input(shape, -2, 2), input(shape), output(shape)},
          attention<Causal>,
          2 * heads * scores * width,
          by({heads, length, width})};
}

work convolutions_of(index inputs, index outputs, index side, index stride = 1, index layers = 1) {
  const index result = side / stride;
  std::vector<operand> operands{input({1, inputs, side, side})};
  for (index layer = 0; layer < layers; ++layer)
    operands.insert(operands.end(), {weights({outputs, inputs, 3, 3}), input({outputs})});
  operands.push_back(output({1, outputs, result, result}));
  return {operands, convolutions, layers * outputs * inputs * 9 * result * result,
          by({inputs, side, side}) + " to " + std::to_string(outputs)};
}

row make_row(const char* name, const char* group, const char* title, const work& given) {
  return {name, group, title, given.operands, given.reference, 2 * given.products, given.size};
}

}  // namespace

std::vector<row> contraction_rows() {
  constexpr const char *listed = "contractions_listed", *own = "contractions_own";
  constexpr index one = 1;
  // clang-format off
  return {
      make_row("matmul", listed, "product", matmul_of(1024, 1024, 1024)),
      make_row("matmul_double", listed, "product, `double`", matmul_of(1000, 1003, 997, element::float64)),
      make_row("linear_gelu", listed, "product, bias, exact GELU",
               {{input({384, 768}), weights({768, 3072}), input({3072}), output({384, 3072})},
                linear_gelu, one * 384 * 768 * 3072, by({384, 768, 3072})}),
      make_row("attention_short", listed, "short attention", attention_of(12, 384, 64)),
      make_row("attention", listed, "long attention", attention_of(12, 2048, 64)),
      make_row("conv", listed, "3 x 3 convolution, bias, ReLU", convolutions_of(64, 64, 56)),
      make_row("nearest", listed, "nearest of 256 centres",
               {{input({65536, 32}), input({256, 32}), output({65536}, element::int64)},
                nearest, one * 65536 * 32 * 256, by({65536, 32})}),
      make_row("matrix_vector", listed, "matrix times vector",
               {{input({4096, 4096}), input({4096}), output({4096})},
                matrix_vector, one * 4096 * 4096, by({4096, 4096})}),
      make_row("einsum", listed, "`ilmk,mjl->ijk`",
               {{input({48, 32, 24, 160}), input({24, 192, 32}), output({48, 192, 160})},
                einsum, one * 48 * 192 * 160 * 32 * 24, "i 48, j 192, k 160, l 32, m 24"}),
      make_row("depthwise", listed, "depthwise 3 x 3, bias",
               {{input({1, 128, 56, 56}), input({128, 1, 3, 3}), input({128}), output({1, 128, 56, 56})},
                depthwise, one * 128 * 56 * 56 * 9, by({128, 56, 56})}),
      make_row("batched", listed, "batch of small products", batch_of(100000, 8)),
      make_row("packed", listed, "product with packed weights", matmul_of(8, 768, 3072)),

      make_row("transposed", own, "`transpose(a)` times `b`",
               {{input({533, 701}), input({533, 617}), output({701, 617})},
                matmul_transposed, one * 701 * 533 * 617, by({701, 533, 617})}),
      make_row("matmul_short", own, "product in cache", matmul_of(128, 128, 128)),
      make_row("complex", own, "product, complex",
               {{input({512, 512, 2}), input({512, 512, 2}), output({512, 512, 2})},
                matmul_complex, one * 4 * 512 * 512 * 512, by({512, 512, 512})}),
      make_row("batched_static", own, "batch with static 8 x 8", batch_of(100000, 8)),
      make_row("perceptron", own, "two-layer perceptron",
               {{input({1024, 784}), weights({784, 256}), input({256}), weights({256, 10}), input({10}),
                 output({1024, 10})},
                perceptron, one * 1024 * 256 * (784 + 10), by({1024, 784, 256, 10})}),
      make_row("causal", own, "causal attention", attention_of<true>(12, 1024, 64)),
      make_row("conv_short", own, "convolution of a small image", convolutions_of(256, 256, 14)),
      make_row("conv_strided", own, "convolution with stride 2", convolutions_of(64, 128, 56, 2)),
      make_row("conv_chain", own, "chain of three convolutions", convolutions_of(64, 64, 56, 1, 3)),

      make_row("contraction", "passes", "`matmul(a, b)`, 256 x 256 x 256", matmul_of(256, 256, 256)),
      make_row("online_softmax", "passes", "attention, 1 x 4096 x 64", attention_of(1, 4096, 64)),
      make_row("layout", "passes", "three convolutions, 64 x 28 x 28", convolutions_of(64, 64, 28, 1, 3)),
  };
  // clang-format on
}

}  // namespace bench
