// `scan` and `freeze`, against float64 loops.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <einloom/einloom.hpp>

#include "support/arrays.hpp"

namespace support {
namespace {

using Catch::Matchers::ContainsSubstring;
using matrix = el::tensor<float, 2>;

constexpr auto add_up = [](auto total, auto x) { return el::tuple(total + x, total); };

TEST_CASE("scan gives the last carry and every y") {
  const matrix xs = {{1, 2}, {10, 20}, {100, 200}};
  el::tensor<float, 1> total = {0.5F, 0};
  matrix before;
  el::tie(total, before) = el::scan(add_up, total, xs);
  CHECK(contents(total) == line({111.5, 222}));
  CHECK(contents(before) == grid(3, 2, {0.5, 0, 1.5, 2, 11.5, 22}));

  el::tie(total, before) = el::scan(add_up, total, xs.slice(el::range(0, 0)));
  CHECK(contents(total) == line({111.5, 222}));
  CHECK(contents(before) == grid(0, 2, {}));

  // The destination is the sequence, read backwards.
  before = xs;
  total = 0;
  el::tie(total, before) = el::scan(add_up, total, el::flip(before, el::axis<0>));
  CHECK(contents(before) == grid(3, 2, {0, 0, 100, 200, 110, 220}));

  total = el::zeros<float>(1);
  CHECK_THROWS_WITH(el::tie(total, before) = el::scan(add_up, total, xs),
                    ContainsSubstring("scan: a step turns a carry of shape (1,) into (2,)"));
}

TEST_CASE("scan takes a number of steps, weak scalars and no y") {
  constexpr auto fibonacci = el::fuse([](auto steps) {
    const auto [state, nothing] = el::scan(
        [](auto carry, auto index) {
          const auto [a, b, indices] = carry;
          return el::tuple(el::tuple(b, a + b, indices + el::cast<float>(index)), el::_);
        },
        el::tuple(0, 1, 0), steps);
    return state;
  });
  el::tensor<std::int64_t, 0> a, b;
  el::tensor<float, 0> indices;
  el::tie(a, b, indices) = fibonacci(50);
  CHECK(a.item() == 12586269025);
  CHECK(b.item() == 20365011074);
  CHECK(indices.item() == 1225);
  CHECK_THROWS_AS(el::tie(a, b, indices) = fibonacci(-1), el::shape_error);
}

TEST_CASE("a weak carry is promoted by what reaches it in a later step") {
  const el::tensor<float, 1> xs = {0.5F, 1.25F, 2.5F, 4};
  const auto delay = [&](auto held, auto x) {
    return std::pair(el::tuple(std::get<1>(held), x), std::get<0>(held));
  };
  const auto [held, delayed] = el::eval(el::scan(delay, el::tuple(0, 0), xs));
  CHECK(contents(delayed) == line({0, 0, 0.5, 1.25}));
  CHECK(std::get<0>(held).item() == 2.5F);
}

template <class W, class U>
struct cell {
  W input;
  U state;
};

constexpr auto stacked_layers = el::fuse([](auto xs, auto layers) {
  const auto layer = [](auto sequence, auto w) {
    const auto step = [&](auto h, auto x) {
      const auto next = el::tanh((el::matmul(x, w.input) + el::matmul(h, w.state)) / 256);
      return el::tuple(next, next);
    };
    const auto [last, all] =
        el::scan(step, el::zeros<float>(sequence.extent(1), sequence.extent(2)), sequence);
    return el::tuple(all, last);
  };
  return el::scan(layer, xs, layers);
});

array layers_in_doubles(const el::tensor<float, 3>& xs, const el::tensor<float, 3>& w,
                        const el::tensor<float, 3>& u) {
  el::tensor<double, 3> now = el::empty<double>(xs.shape());
  std::copy_n(xs.data(), xs.size(), now.data());
  for (index_t layer = 0; layer < w.extent(0); ++layer) {
    const el::tensor<double, 3> before = now;
    for (index_t at = 0; at < now.size(); ++at) {
      const index_t j = at % xs.extent(2), i = at / xs.extent(2) % xs.extent(1),
                    t = at / xs.extent(2) / xs.extent(1);
      double sum = 0;
      for (index_t k = 0; k < xs.extent(2); ++k)
        sum += before(t, i, k) * w(layer, k, j) + (t == 0 ? 0 : now(t - 1, i, k) * u(layer, k, j));
      now(t, i, j) = std::tanh(sum / 256);
    }
  }
  return contents<double>(now).within(1e-4, 1e-5);
}

TEST_CASE("nested scans hoist the input's product, and pack frozen weights once", "[cpu]") {
  for (const auto& [batch, width] : {std::pair<index_t, index_t>{1, 5}, {3, 37}, {16, 200}}) {
    const auto xs = sample(1, 7, batch, width);
    cell<el::tensor<float, 3>, el::tensor<float, 3>> w{sample(2, 3, width, width),
                                                       sample(3, 3, width, width)};
    const array expected = layers_in_doubles(xs, w.input, w.state);
    el::tensor<float, 3> ys, states;
    const auto e = stacked_layers(xs, el::freeze(w));
    const auto prepared = el::prepare(el::tie(ys, states), e);
    const std::string text = el::explain(e);
    CHECK_THAT(text, ContainsSubstring("layout (2)") && ContainsSubstring("hoisting"));
    // The runs read only the copies.
    w.input = w.state = not_a_number;
    for (int run = 0; run < 2; ++run) {
      prepared.run();
      CHECK(contents(ys) == expected);
      CHECK(contents(states.slice(2)) == contents(ys.slice(-1)));
    }
  }
}

constexpr auto normalised = el::fuse([](auto x, auto w) {
  const auto [weight, mean, variance] = w;
  return el::maximum((el::matmul(x, weight) - mean) * el::rsqrt(variance) + 1, 0);
});

TEST_CASE("frozen scales fold into the weights, which no workspace holds") {
  const auto x = sample(1, 9, 20), weight = sample(2, 20, 35);
  const auto mean = sample(3, 35), variance = cycle(35, {1, 4, 9});
  const array expected = grid_of(9, 35, [&](index_t i, index_t j) {
                           double sum = 0;
                           for (index_t k = 0; k < 20; ++k) sum += double{x(i, k)} * weight(k, j);
                           return std::max((sum - mean(j)) / std::sqrt(double{variance(j)}) + 1, 0.0);
                         }).within(1e-5, 1e-4);
  const auto e = normalised(x, el::freeze(el::tuple(weight, mean, variance)));
  CHECK_THAT(el::explain(e), ContainsSubstring("weight_folding (2)"));
  matrix y = e;
  CHECK(contents(y) == expected);

  std::vector<std::byte> workspace(el::workspace_bytes(y, e));
  const auto prepared = el::prepare(y, e, el::cpu{.workspace = workspace});
  std::ranges::fill(workspace, std::byte{0xff});
  y = 0;
  prepared.run();
  CHECK(contents(y) == expected);
}

}  // namespace
}  // namespace support
