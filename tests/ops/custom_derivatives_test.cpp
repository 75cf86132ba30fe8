// Functions that bring their own derivative, or have it compute them again.
#include <cmath>

#include <catch2/catch_test_macros.hpp>

#include "support/differences.hpp"

namespace {

using namespace support;
using el::_;
using vector = el::tensor<float, 1>;

constexpr auto cubes = el::opaque(
    [](auto out, auto in) {
      for (index_t i = 0; i < in.size(); ++i) out(i) = in(i)*in(i)*in(i);
    },
    [](auto x) { return x; });

TEST_CASE("a custom rule serves both directions, and higher orders") {
  static constexpr auto scaled_cubes = el::custom_vjp(
      [](auto x, auto n, auto) { return cubes(x) * n; },
      [](auto x, auto n, auto, auto, auto cotangent) { return el::tuple(cotangent * 3 * n * x * x, _, _); });
  static constexpr auto rounded = el::custom_jvp([](auto x) { return el::round(x); },
                                                 [](auto, auto y, auto tangent) { return tangent * y; });
  constexpr auto all = el::fuse([](auto x) {
    const auto kernel = [](auto v) { return scaled_cubes(v, 2, v); };
    const auto in_steps = [](auto v) {
      return std::get<0>(el::scan([](auto c, auto) { return el::tuple(rounded(c), _); }, v, 2));
    };
    return el::tuple(el::vjp(kernel)(x, 1), std::get<1>(el::jvp(kernel)(x, x)),
                     slope(el::grad(total_of(kernel)), x), slope(rounded, x),
                     std::get<1>(el::jvp(rounded)(x, 2)), slope(in_steps, x));
  });
  const auto [both, forward, second, through, through_forward, twice] = el::eval(all(vector{1.25, 3}));
  CHECK(contents(std::get<0>(both)) == line({3.90625, 54}));
  CHECK(contents(std::get<1>(both)) == line({9.375, 54}));
  CHECK(contents(forward) == line({11.71875, 162}));
  CHECK(contents(second) == line({15, 36}));
  CHECK(contents(through) == line({1, 3}));
  CHECK(contents(through_forward) == line({2, 6}));
  CHECK(contents(twice) == line({1, 9}));
}

TEST_CASE("recomputation keeps less, and changes no value") {
  static constexpr auto block = el::fuse([](auto u) {
    return std::get<0>(el::scan([](auto c, auto) { return el::tuple(el::sin(c), _); }, u, 16));
  });
  static constexpr auto in_blocks = [](auto each) {
    return [](auto u) {
      return el::sum(
          std::get<0>(el::scan([](auto c, auto) { return el::tuple(decltype(each){}(c), _); }, u, 16)));
    };
  };
  const vector u = el::tensor<float, 1>(sample(1, 100000));
  vector kept = u, again = u;
  const auto keeping = el::grad(in_blocks(block))(u);
  const auto recomputing = el::grad(in_blocks(block.with<el::recomputed>()))(u);
  CHECK(el::workspace_bytes(again, recomputing) * 5 < el::workspace_bytes(kept, keeping));
  kept = keeping;
  again = recomputing;
  CHECK(contents(again) == contents(kept));
  double x = u(0), wanted = 1;
  for (int step = 0; step < 256; ++step, x = std::sin(x)) wanted *= std::cos(x);
  CHECK(std::abs(again(0) - wanted) < 1e-4 * std::abs(wanted));
}

}  // namespace
