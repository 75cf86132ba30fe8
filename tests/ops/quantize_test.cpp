// Quantising, dequantising and calibrating, against the formulas of ONNX in plain loops.
#include <cmath>
#include <cstdint>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using Catch::Matchers::ContainsSubstring;
using std::int8_t, std::uint8_t;

TEST_CASE("quantize divides, rounds ties to even, and then saturates") {
  for (const index_t n : {11, 1029}) {
    const auto x = cycle(n, {1, 3, 5, -1, -3, 1e9F, -1e9F, infinity, -infinity, not_a_number, 253});
    CHECK(contents<int8_t>(el::quantize(x, 2)) ==
          repeating(n, {0, 2, 2, 0, -2, 127, -128, 127, -128, 0, 126}));
    CHECK(contents<uint8_t>(el::quantize<uint8_t>(x, 2.0, 1)) ==
          repeating(n, {1, 3, 3, 1, 0, 255, 0, 255, 0, 0, 127}));
  }
  // Near a tie, a product with the reciprocal would often round the other way.
  auto x = el::empty<float>(250);
  for (index_t k = 0; k < x.size(); ++k) x(k) = (static_cast<float>(k) - 124.5F) * 0.37F;
  CHECK(contents<int8_t>(el::quantize(x, 0.37)) ==
        line_of(250, [&](index_t k) { return std::lrint(x(k) / 0.37F); }));
}

TEST_CASE("each channel has its scale and zero point, whose shapes are checked") {
  const auto x = sample(1, 3, 67);
  const el::tensor<float, 1> scale{0.05F, 0.3F, 2};
  const el::tensor<uint8_t, 1> zero_point{0, 128, 255};
  const auto quantize = [&](const el::tensor<float, 2>& given) {
    return el::eval(el::quantize(given, scale, zero_point, el::axis<0>));
  };
  const el::tensor<uint8_t, 2> q = quantize(x);
  CHECK(contents<uint8_t>(q) == grid_of(3, 67, [&](index_t i, index_t j) {
          return std::clamp(std::lrint(x(i, j) / scale(i)) + zero_point(i), 0L, 255L);
        }));
  CHECK(contents(el::dequantize(q, scale, zero_point, el::axis<-2>)) ==
        grid_of(3, 67, [&](index_t i, index_t j) {
          return static_cast<float>(q(i, j) - zero_point(i)) * scale(i);
        }));
  CHECK_THROWS_WITH(quantize(sample(1, 1, 3)), ContainsSubstring("a scale of shape (3,) does not match"));
  CHECK_THROWS_WITH(el::eval(el::dequantize(q, 1, 256)), ContainsSubstring("256 does not fit uint8"));
}

TEST_CASE("calibration covers 0 and what is finite") {
  const el::tensor<float, 2> x{
      {-1, 4.1F, 0}, {2, 5.1F, infinity}, {0, 0, 0}, {not_a_number, -2.55F, -1}, {-2e38F, 3e38F, 0}};
  const auto calibrated = [](const el::tensor<float, 2>& given) {
    return el::eval(el::calibrate<uint8_t>(given, el::axis<0>));
  };
  const auto [scale, zero_point] = calibrated(x);
  CHECK(contents(scale) == line({0.02, 0.02, 1, 0.01, 5e38 / 255}).within(1e-6));
  CHECK(contents<uint8_t>(zero_point) == line({50, 0, 0, 255, 102}));
  CHECK(contents(std::get<0>(calibrated(el::empty<float>(2, 0)))) == line({1, 1}));
  CHECK(contents(el::calibrate_symmetric(x, el::axis<0>)) ==
        line({4.1 / 127, 5.1 / 127, 1, 2.55 / 127, 3e38 / 127}).within(1e-6));
}

TEST_CASE("a calibrator takes in batch after batch") {
  el::calibrator<1> seen;
  CHECK_THROWS_WITH(seen.calibrate(), ContainsSubstring("no batch"));
  seen.observe(el::tensor<float, 2>{{1, -2.55F}, {4.1F, 0}}, el::axis<1>);
  seen.observe(el::empty<float>(0, 2), el::axis<1>);
  seen.observe(el::tensor<float, 2>{{-1, -1}}, el::axis<1>);
  CHECK_THROWS_AS(seen.observe(el::zeros<float>(2, 1), el::axis<1>), el::shape_error);
  const auto [scale, zero_point] = seen.calibrate();
  CHECK(contents(scale) == line({0.02, 0.01}).within(1e-6));
  CHECK(contents<int8_t>(zero_point) == line({-78, 127}));
  CHECK(contents(seen.calibrate_symmetric()) == line({4.1 / 127, 2.55 / 127}).within(1e-6));
}

TEST_CASE("a product that quantises as it runs is exact up to the stated length, and refuses more") {
  constexpr auto dynamic = el::fuse([](auto x, auto w) {
    const auto [scale, zero_point] = el::calibrate<uint8_t>(x);
    return el::matmul(el::dequantize(el::quantize(x, scale, zero_point), scale, zero_point),
                      el::dequantize(w, 1, 127));
  });
  const auto product = [&](index_t k) {
    return contents(dynamic(el::full<float>({3, k}, 255), el::full<int8_t>({k, 2}, -128)));
  };
  for (const index_t k : {0, 5, 33025})
    CHECK(product(k) == grid_of(3, 2, [&](index_t, index_t) { return static_cast<float>(-255 * k * 255); }));
  CHECK_THROWS_WITH(product(33026), ContainsSubstring("33026 8-bit products may overflow int32"));
}

}  // namespace
