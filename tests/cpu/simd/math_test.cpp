#include <cmath>

#include <catch2/catch_test_macros.hpp>

#include "ulp.hpp"

namespace einloom::detail {
namespace {

template <op Op, class T, class... Rest>
T on_pack(T a, Rest... rest) {
  return first_lane(
      apply<Op>(splat<ulp::one_register<T>>(a), splat<ulp::one_register<T>>(static_cast<T>(rest))...));
}

template <class T>
void check_accuracy() {
  for (const auto& function : ulp::functions<T>()) {
    const auto worst = ulp::measure(function, 1 << 14);
    INFO(function.name << " of " << name_of(dtype_of<T>) << " at " << worst.x << ", " << worst.y);
    CHECK(worst.ulps <= 4);
  }
}

template <class T>
void check_exact_results() {
  CHECK(on_pack<op::exp, T>(0) == 1);
  CHECK(on_pack<op::exp, T>(-infinity_of<T>) == 0);
  CHECK(on_pack<op::cos, T>(0) == 1);
  CHECK(on_pack<op::cosh, T>(0) == 1);
  CHECK(on_pack<op::erfc, T>(0) == 1);
  CHECK(on_pack<op::log, T>(1) == 0);
  CHECK(on_pack<op::hypot, T>(3, 4) == 5);
  CHECK(on_pack<op::pow, T>(-2, 5) == -32);
  T power = 1;
  for (T n = 0; n <= 10; ++n, power *= 10) {
    INFO(n);
    CHECK(on_pack<op::pow, T>(10, n) == power);
    CHECK(on_pack<op::log10, T>(power) == n);
    CHECK(on_pack<op::log2, T>(on_pack<op::exp2, T>(-n)) == -n);
    CHECK(on_pack<op::cbrt, T>(n * n * n) == n);
  }
}

/// Over the range in which it comes within a few ULP of 1.
template <op Op, class T>
void check_saturation(double from, double to) {
  int outside = 0;
  for (int step = 0; step < 200000; ++step) {
    const auto x = static_cast<T>(from + (to - from) * step / 200000);
    outside += on_pack<Op, T>(x) > 1 || on_pack<Op, T>(-x) != -on_pack<Op, T>(x);
  }
  CHECK(outside == 0);
  CHECK(on_pack<Op, T>(100) == 1);
}

}  // namespace

TEST_CASE("math functions are within 4 ULP") {
  check_accuracy<float>();
  check_accuracy<double>();
}

TEST_CASE("math functions give well-known results exactly") {
  check_exact_results<float>();
  check_exact_results<double>();
}

TEST_CASE("tanh and erf are odd, and reach 1 without passing it") {
  check_saturation<op::tanh, float>(7.5, 9);
  check_saturation<op::tanh, double>(17.5, 19);
  check_saturation<op::erf, float>(3.5, 4);
  check_saturation<op::erf, double>(5.6, 6);
}

TEST_CASE("the error measure counts last places, and rejects wrong special values") {
  CHECK(ulp::error(1 + 0x1p-21F, 1) == 4);
  CHECK(ulp::error(0.0F, 0x1p-148L) == 2);
  CHECK(std::isinf(ulp::error(-0.0, 0)));
  CHECK(std::isinf(ulp::error(nan_of<double>, 1)));
  CHECK(ulp::error(infinity_of<float>, 3e38L) > 1e6);
}

}  // namespace einloom::detail
