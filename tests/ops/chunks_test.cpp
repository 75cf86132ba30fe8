// Compiled nests that take a long axis in chunks, against float64 loops.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <einloom/nn.hpp>

#include "support/arrays.hpp"

namespace support {
namespace {

/// A user's own attention, with a soft cap and a bias.
constexpr auto capped_attention = el::fuse([](auto q, auto k, auto v, auto bias) {
  const auto scores = 30 * el::tanh(el::matmul(q, el::transpose(k)) / 300) + bias;
  return el::matmul(el::nn::softmax(scores), v);
});

using matrix = el::tensor<float, 2>;

array attention_in_doubles(const matrix& q, const matrix& k, const matrix& v, const matrix& bias) {
  array result{{q.extent(0), v.extent(1)}, {}};
  for (index_t i = 0; i < q.extent(0); ++i) {
    const std::vector<double> scores = line_of(k.extent(0), [&](index_t j) {
                                         double product = 0;
                                         for (index_t d = 0; d < q.extent(1); ++d)
                                           product += double{q(i, d)} * k(j, d);
                                         return 30 * std::tanh(product / 300) + bias(i, j);
                                       }).values;
    const double peak = *std::max_element(scores.begin(), scores.end());
    for (index_t d = 0; d < v.extent(1); ++d) {
      double total = 0, weights = 0;
      for (index_t j = 0; j < k.extent(0); ++j) {
        const double weight = std::exp(scores[static_cast<std::size_t>(j)] - peak);
        total += weight * v(j, d);
        weights += weight;
      }
      result.values.push_back(total / weights);
    }
  }
  return result;
}

TEST_CASE("a user's attention goes online, and keeps its values") {
  constexpr index_t rows = 70, keys = 5003;
  const matrix q = sample(1, rows, 9), k = sample(2, keys, 9), v = sample(3, keys, 11);
  matrix bias = sample(4, rows, keys);
  for (index_t j = 0; j < keys; ++j) {
    bias(0, j) = -infinity;
    bias(1, j) = j < keys - 2 ? -infinity : -200;
    bias(2, j) = j > 1 ? -infinity : 0;
    bias(3, j) = static_cast<float>(j) / 64;
  }
  bias(4, 4000) = not_a_number;
  bias(5, 17) = infinity;
  static_assert(el::kernel_count<decltype(capped_attention(q, k, v, bias))> == 1);
  static_assert(el::temporary_count<decltype(capped_attention(q, k, v, bias))> == 0);
  REQUIRE(el::explain(capped_attention(q, k, v, bias)).find("rescaled") != std::string::npos);

  matrix y, threaded;
  el::assign(y, capped_attention(q, k, v, bias), el::cpu{.threads = 1});
  el::assign(threaded, capped_attention(q, k, v, bias), el::cpu{.threads = 3});
  CHECK(contents(y) == attention_in_doubles(q, k, v, bias).within(1e-5, 5e-5));
  CHECK(contents(threaded) == contents(y));

  const matrix no_keys = el::zeros<float>(0, 9), no_bias = el::zeros<float>(rows, 0);
  y = capped_attention(q, no_keys, no_keys, no_bias);
  CHECK(contents(y) == grid_of(rows, 9, [](index_t, index_t) { return 0; }));
}

TEST_CASE("a softmax goes online though its peaks are a result") {
  constexpr auto with_peaks = el::fuse([](auto q, auto k, auto v, auto bias) {
    const auto scores = 30 * el::tanh(el::matmul(q, el::transpose(k)) / 300) + bias;
    const auto peak = el::max(scores, el::axis<1>, el::keepdims);
    const auto e = el::exp(scores - peak);
    return el::tuple(el::matmul(e / el::sum(e, el::axis<1>, el::keepdims), v), peak);
  });
  constexpr index_t rows = 70, keys = 5003;
  const matrix q = el::zeros<float>(rows, 9), k = sample(2, keys, 9), v = sample(3, keys, 11);
  const matrix bias = sample(4, rows, keys);
  REQUIRE(el::explain(with_peaks(q, k, v, bias)).find("rescaled") != std::string::npos);
  const auto [y, peaks] = el::eval(with_peaks(q, k, v, bias));
  CHECK(contents(y) == attention_in_doubles(q, k, v, bias).within(1e-5, 5e-5));
  CHECK(contents(peaks) == grid_of(rows, 1, [&](index_t i, index_t) {
          return *std::max_element(&bias(i, 0), &bias(i, 0) + keys);
        }));
}

TEST_CASE("attention's scratch does not grow with the length") {
  const auto bytes_at = [](index_t length) {
    const matrix x = el::empty<float>(length, 64), bias = el::empty<float>(1, length);
    matrix y = el::empty<float>(length, 64);
    return el::workspace_bytes(y, capped_attention(x, x, x, bias), el::cpu{.threads = 1});
  };
  CHECK(bytes_at(2048) < std::size_t{2048} * 2048 * sizeof(float) / 2);
  CHECK(bytes_at(20480) < 2 * bytes_at(2048));
}

TEST_CASE("the total of a product is carried through many chunks without drift", "[huge]") {
  constexpr index_t rows = 4000000;
  const matrix tenth = el::full<float>({1, 2}, 0.05F), w = el::ones<float>(2, 5);
  const auto total = el::sum(el::abs(el::matmul(el::broadcast_to(tenth, rows, 2), w)));
  static_assert(el::temporary_count<decltype(total)> == 0);
  el::tensor<float, 0> y;
  CHECK(el::workspace_bytes(y, total, el::cpu{.threads = 1}) < std::size_t{rows} * sizeof(float));
  y = total;
  CHECK(contents(y) == scalar(rows * 5 * double{0.1F}).within(1e-5));
}

}  // namespace
}  // namespace support
