// Arithmetic on 16-bit floats against doubles that are rounded after each step, and `contraction_type`.
#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>

#include <catch2/catch_test_macros.hpp>

#include "support/products.hpp"

namespace {
struct mixed {};
}  // namespace

template <>
struct einloom::fusion_traits<mixed> : default_fusion_traits {
  using contraction_type = bfloat16;
};

namespace {

using namespace support;
using el::bfloat16;
using el::float16;

/// Every pattern of bits, in an order that `step` sets, and a few more for the tail.
template <class Half>
el::tensor<Half, 1> every_value(index_t step, index_t count = 65536 + 5) {
  auto x = el::empty<Half>(count);
  for (index_t k = 0; k < count; ++k) x(k) = Half::from_bits(static_cast<std::uint16_t>(k * step));
  return x;
}

template <class Half>
double rounded(double x) {
  return Half(x);
}

template <class Half>
void check_chain() {
  const auto a = every_value<Half>(1), b = every_value<Half>(40503), c = every_value<Half>(25717);
  // Both steps are in float, which has over twice the digits, so rounding twice changes nothing.
  CHECK(contents<Half>(a * b + c) == line_of(a.size(), [&](index_t k) {
          return rounded<Half>(rounded<Half>(double{a(k)} * b(k)) + c(k));
        }));
}

TEST_CASE("each operation on 16-bit floats rounds") {
  check_chain<bfloat16>();
  check_chain<float16>();
}

TEST_CASE("a NaN with any bits stays one in bfloat16") {
  const auto x = every_value<bfloat16>(1), y = every_value<bfloat16>(40503);
  auto wide = el::empty<float>(x.size());
  constexpr std::uint32_t nans[] = {0x7fffffff, 0xffffffff, 0x7f800001, 0xffff8000, 0x3f800000};
  for (index_t k = 0; k < x.size(); ++k) wide(k) = __builtin_bit_cast(float, nans[k % 5]);
  constexpr auto f = el::fuse([](auto a, auto b, auto c) {
    const auto peak = el::maximum(el::cast<float>(a), el::cast<float>(b));
    return std::tuple(el::maximum(-a, b) * 2, el::cast<bfloat16>(peak * 3), el::cast<bfloat16>(c + a));
  });
  el::tensor<bfloat16, 1> chosen, scaled, added;
  el::tie(chosen, scaled, added) = f(x, y, wide);
  const auto greater = [](double a, double b) { return std::isnan(a) || a > b ? a : b; };
  const auto expected = [&](auto at) {
    return line_of(x.size(), [&](index_t k) { return rounded<bfloat16>(at(k)); }).within(1e-30);
  };
  CHECK(contents<bfloat16>(chosen) == expected([&](index_t k) { return greater(-x(k), y(k)) * 2; }));
  CHECK(contents<bfloat16>(scaled) == expected([&](index_t k) { return greater(x(k), y(k)) * 3; }));
  CHECK(contents<bfloat16>(added) == expected([&](index_t k) { return wide(k) + x(k); }));
}

TEST_CASE("a large 16-bit result is streamed from any alignment", "[cpu]") {
  constexpr index_t count = (1 << 21) + 45;
  const auto a = every_value<bfloat16>(1, count), b = every_value<bfloat16>(3, count);
  auto y = el::ones<bfloat16>(count + 4);
  y.slice(el::range(3, count + 3)) = a * b + a;
  CHECK(contents<bfloat16>(y) == line_of(count + 4, [&](index_t at) {
          const index_t k = at - 3;
          return k < 0 || k >= count ? 1 : rounded<bfloat16>(rounded<bfloat16>(double{a(k)} * b(k)) + a(k));
        }));
}

TEST_CASE("variances of 16-bit floats are taken in float") {
  for (const auto& [rows, columns] : matrix_shapes) {
    CAPTURE(rows, columns);
    const auto x = sample<bfloat16>(1, rows, columns);
    const index_t count = rows;
    const auto variance = [&](index_t j) {
      double sum = 0, squares = 0;
      for (index_t i = 0; i < count; ++i) sum += x(i, j);
      for (index_t i = 0; i < count; ++i) squares += std::pow(x(i, j) - sum / static_cast<double>(count), 2);
      return squares / static_cast<double>(count);
    };
    CHECK(contents<bfloat16>(el::var(x, el::axis<0>)) == line_of(columns, variance).within(0x1.01p-8));
  }
}

TEST_CASE("contraction_type rounds the factors, and sums in float") {
  constexpr auto product = el::fuse<mixed>([](auto a, auto b) { return el::matmul(a, b); });
  const auto with_digits = [](el::tensor<float, 2> x) {
    for (index_t k = 0; k < x.size(); ++k) x.data()[k] *= 1.003F;
    return x;
  };
  const auto in_bfloat16 = [](array x) {
    for (double& value : x.values) value = rounded<bfloat16>(value);
    return x;
  };
  for (const index_t rows : {1, 5, 70}) {
    CAPTURE(rows);
    const auto x = with_digits(sample(1, rows, 90)), w = with_digits(sample(2, 90, 75));
    const array expected = product_of(in_bfloat16(contents(x)), in_bfloat16(contents(w))).within(1e-6, 1e-3);
    CHECK(!(product_of(contents(x), contents(w)) == expected));
    CHECK(contents(product(x, w)) == expected);
    CHECK(contents(product(x, el::freeze(w))) == expected);
  }
}

}  // namespace
