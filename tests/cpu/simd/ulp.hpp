// Measures the error of the SIMD math functions against long double. bench/ulp.cpp uses it too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include <einloom/cpu/simd/simd.hpp>

namespace ulp {

using namespace einloom::detail;

template <class T>
using one_register = pack<T, register_bytes<native> / int{sizeof(T)}, native>;

/// A function of one or two operands, and the range in which it does most of its work.
template <class T>
struct function {
  const char* name;
  int arity;
  void (*run)(const T* x, const T* y, T* result);  // on one register
  long double (*exact)(long double x, long double y);
  double low, high;
};

template <op Op, class T>
function<T> describe(long double (*exact)(long double, long double), double low, double high) {
  const auto run = [](const T* x, [[maybe_unused]] const T* y, T* result) {
    if constexpr (row_of(Op).arity == 1) {
      store(result, apply<Op>(load<one_register<T>>(x)));
    } else {
      store(result, apply<Op>(load<one_register<T>>(x), load<one_register<T>>(y)));
    }
  };
  return {row_of(Op).name, row_of(Op).arity, run, exact, low, high};
}

template <class T>
std::vector<function<T>> functions() {
  const double reach = std::log(std::numeric_limits<T>::max()) * 1.2, tail = sizeof(T) == 4 ? 11 : 28;
  return {describe<op::exp, T>([](auto x, auto) { return std::exp(x); }, -reach, reach),
          describe<op::exp2, T>([](auto x, auto) { return std::exp2(x); }, -1.5 * reach, 1.5 * reach),
          describe<op::expm1, T>([](auto x, auto) { return std::expm1(x); }, -45, reach),
          describe<op::log, T>([](auto x, auto) { return std::log(x); }, 0, 4),
          describe<op::log2, T>([](auto x, auto) { return std::log2(x); }, 0, 4),
          describe<op::log10, T>([](auto x, auto) { return std::log10(x); }, 0, 4),
          describe<op::log1p, T>([](auto x, auto) { return std::log1p(x); }, -1, 3),
          describe<op::sin, T>([](auto x, auto) { return std::sin(x); }, -2e5, 2e5),
          describe<op::cos, T>([](auto x, auto) { return std::cos(x); }, -2e5, 2e5),
          describe<op::tan, T>([](auto x, auto) { return std::tan(x); }, -2e5, 2e5),
          describe<op::asin, T>([](auto x, auto) { return std::asin(x); }, -1, 1),
          describe<op::acos, T>([](auto x, auto) { return std::acos(x); }, -1, 1),
          describe<op::atan, T>([](auto x, auto) { return std::atan(x); }, -4, 4),
          describe<op::sinh, T>([](auto x, auto) { return std::sinh(x); }, -reach, reach),
          describe<op::cosh, T>([](auto x, auto) { return std::cosh(x); }, -reach, reach),
          describe<op::tanh, T>([](auto x, auto) { return std::tanh(x); }, -21, 21),
          describe<op::asinh, T>([](auto x, auto) { return std::asinh(x); }, -4, 4),
          describe<op::acosh, T>([](auto x, auto) { return std::acosh(x); }, 1, 1.25),
          describe<op::atanh, T>([](auto x, auto) { return std::atanh(x); }, -1, 1),
          describe<op::erf, T>([](auto x, auto) { return std::erf(x); }, -6.5, 6.5),
          describe<op::erfc, T>([](auto x, auto) { return std::erfc(x); }, -6.5, tail),
          describe<op::sqrt, T>([](auto x, auto) { return std::sqrt(x); }, 0, 4),
          describe<op::cbrt, T>([](auto x, auto) { return std::cbrt(x); }, -8, 8),
          describe<op::pow, T>([](auto x, auto y) { return std::pow(x, y); }, 0, 4),
          describe<op::hypot, T>([](auto x, auto y) { return std::hypot(x, y); }, -4, 4),
          describe<op::atan2, T>([](auto x, auto y) { return std::atan2(x, y); }, -4, 4)};
}

/// In units of the last place of the exact result. A NaN, or the sign of a zero, is right or infinitely
/// wrong.
template <class T>
double error(T value, long double exact) {
  using limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(value) || std::isnan(exact)) return std::isnan(value) && std::isnan(exact) ? 0 : wrong;
  if (std::signbit(value) != std::signbit(exact)) return wrong;
  if (exact == 0 || std::isinf(exact)) return value == exact ? 0 : wrong;
  // Infinity counts as the number after the largest.
  static const long double past_largest = std::ldexp(1.0L, limits::max_exponent);
  const long double a = std::min<long double>(std::fabs(value), past_largest);
  const long double b = std::min(std::fabs(exact), past_largest);
  const int exponent = std::clamp(std::ilogb(b), limits::min_exponent - 1, limits::max_exponent - 1);
  return static_cast<double>(std::ldexp(std::fabs(a - b), limits::digits - 1 - exponent));
}

template <class T>
struct worst_case {
  double ulps = 0;
  T x = 0, y = 0;
};

/// Tries `count` operands. Each quarter is spread evenly over one of: all bit patterns, the function's
/// own range, sizes from 1/64 to 16, and the numbers nearest to 1 and to multiples of pi / 2.
template <class T>
worst_case<T> measure(const function<T>& tested, int count) {
  constexpr int lanes = one_register<T>::lanes;
  using bits = simd::integer<sizeof(T), false>;
  std::mt19937_64 engine(2024);
  const auto uniform = [&] { return static_cast<double>(engine() >> 11) * 0x1p-53; };
  const auto draw = [&](int family, double position) {
    if (family == 0) {
      const auto upper = static_cast<std::uint64_t>(position * 0x1p63) * 2;
      return __builtin_bit_cast(T, static_cast<bits>((upper ^ (engine() >> 40)) >> (64 - 8 * sizeof(T))));
    }
    if (family == 1) return static_cast<T>(tested.low + (tested.high - tested.low) * position);
    if (family == 2) return static_cast<T>(std::exp2(10 * position - 6) * (engine() % 2 == 0 ? 1 : -1));
    if (engine() % 2 == 0)
      return static_cast<T>(1 + (uniform() - 0.5) * std::exp2(-std::numeric_limits<T>::digits * position));
    return static_cast<T>(std::floor(std::exp2(42 * position * position)) * 1.57079632679489661923L);
  };

  worst_case<T> worst;
  for (int first = 0; first < count; first += lanes) {
    T x[std::size_t{lanes}], y[std::size_t{lanes}], result[std::size_t{lanes}];
    const int family = first / lanes % 4, round = first / (4 * lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      x[lane] = draw(family, std::min((round + uniform()) * 4 * lanes / count, 1 - 0x1p-53));
      y[lane] = tested.arity == 1 ? T{0} : draw(family, uniform());
      // Half of the second operands spread a power over every size of result.
      if (tested.arity == 2 && lane % 2 == 1) {
        const double doublings = (2.2 * uniform() - 1.2) * std::numeric_limits<T>::max_exponent;
        y[lane] = static_cast<T>(doublings / std::log2(std::fabs(double{x[lane]})));
        if (x[lane] < 0) y[lane] = std::rint(y[lane]);
      }
    }
    tested.run(x, y, result);
    for (int lane = 0; lane < lanes; ++lane) {
      const double ulps = error(result[lane], tested.exact(x[lane], y[lane]));
      if (ulps > worst.ulps) worst = {ulps, x[lane], y[lane]};
    }
  }
  return worst;
}

}  // namespace ulp
