// The scalar operations on complex numbers, with NumPy's formulas and order. For the host only.
#pragma once

#include <cmath>
#include <complex>

#include <einloom/graph/op.hpp>
#include <einloom/graph/scalar_real.hpp>

namespace einloom::detail::scalar {

/// Rounds once where the processor can, as the SIMD forms do, whatever the compiler would contract.
template <class T>
EINLOOM_INLINE constexpr T multiply_add(T a, T b, T c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  if (!__builtin_is_constant_evaluated()) return std::fma(a, b, c);
#endif
  return a * b + c;
}

template <class T>
EINLOOM_INLINE constexpr bool has_nan(std::complex<T> a) {
  return a.real() != a.real() || a.imag() != a.imag();
}

template <class T>
EINLOOM_INLINE constexpr std::complex<T> complex_product(std::complex<T> a, std::complex<T> b) {
  return {multiply_add(a.real(), b.real(), -(a.imag() * b.imag())),
          multiply_add(a.real(), b.imag(), a.imag() * b.real())};
}

/// Smith's method, which does not square the divisor and so does not overflow early.
template <class T>
constexpr std::complex<T> complex_quotient(std::complex<T> a, std::complex<T> b) {
  const T x = a.real(), y = a.imag(), u = b.real(), v = b.imag();
  if (u == 0 && v == 0) return {x / magnitude(u), y / magnitude(u)};
  if (magnitude(u) >= magnitude(v)) {
    const T ratio = v / u, scale = 1 / multiply_add(v, ratio, u);
    return {multiply_add(y, ratio, x) * scale, multiply_add(-x, ratio, y) * scale};
  }
  const T ratio = u / v, scale = 1 / multiply_add(u, ratio, v);
  return {multiply_add(x, ratio, y) * scale, multiply_add(y, ratio, -x) * scale};
}

/// Small whole exponents multiply, which keeps exact results exact.
template <class T>
std::complex<T> complex_power(std::complex<T> a, std::complex<T> b) {
  if (b == T{0}) return 1;
  if (a == T{0}) return b.real() > 0 ? std::complex<T>{} : std::complex<T>{nan_of<T>, nan_of<T>};
  const T count = magnitude(b.real());
  if (b.imag() != 0 || !(count < 100) || count != std::floor(count)) return std::pow(a, b);
  int rest = static_cast<int>(count);
  for (; rest % 2 == 0; rest /= 2) a = complex_product(a, a);
  std::complex<T> result = a;
  while ((rest /= 2) != 0) {
    a = complex_product(a, a);
    if (rest % 2 != 0) result = complex_product(result, a);
  }
  return b.real() < 0 ? complex_quotient<T>(1, result) : result;
}

/// `a / abs(a)`, and its limit at zero and along the axes.
template <class T>
std::complex<T> complex_sign(std::complex<T> a) {
  const T x = a.real(), y = a.imag(), length = std::hypot(x, y);
  if (length == 0) return 0;
  if (!std::isinf(length)) return {x / length, y / length};
  if (std::isinf(x) && std::isinf(y)) return {nan_of<T>, nan_of<T>};
  if (std::isinf(x)) return {std::copysign(T{1}, x), 0};
  if (std::isinf(y)) return {0, std::copysign(T{1}, y)};
  return complex_sign(a / T{2});
}

template <class T>
std::complex<T> complex_expm1(std::complex<T> a) {
  const T x = a.real(), y = a.imag(), half_sine = std::sin(y / 2);
  return {std::expm1(x) * std::cos(y) - 2 * half_sine * half_sine, std::exp(x) * std::sin(y)};
}

/// Real parts first, then imaginary parts. Any NaN makes it false.
template <bool OrEqual, class T>
EINLOOM_INLINE constexpr bool comes_before(std::complex<T> a, std::complex<T> b) {
  if (a.real() == b.real()) return OrEqual ? a.imag() <= b.imag() : a.imag() < b.imag();
  return a.real() < b.real() && !has_nan(a) && !has_nan(b);
}

// clang-format off
template <op Op, class T>
EINLOOM_INLINE constexpr auto complex_form(std::complex<T> a) {
  using complex = std::complex<T>;
  [[maybe_unused]] const T x = a.real(), y = a.imag();
  if constexpr (Op == op::real) return x;
  else if constexpr (Op == op::imag) return y;
  else if constexpr (Op == op::conj) return complex{x, -y};
  else if constexpr (Op == op::negative) return complex{-x, -y};
  else if constexpr (Op == op::abs) return std::hypot(x, y);
  else if constexpr (Op == op::sign) return complex_sign(a);
  else if constexpr (Op == op::rint) return complex{std::rint(x), std::rint(y)};
  else if constexpr (Op == op::isnan || Op == op::isinf) return real_form<Op>(x) || real_form<Op>(y);
  else if constexpr (Op == op::isfinite) return real_form<Op>(x) && real_form<Op>(y);
  else if constexpr (Op == op::exp2) return std::exp(a * static_cast<T>(0.693147180559945309417));
  else if constexpr (Op == op::expm1) return complex_expm1(a);
  else if constexpr (Op == op::log2) return std::log(a) * static_cast<T>(1.442695040888963407360);
  else if constexpr (Op == op::log10) return std::log(a) * static_cast<T>(0.434294481903251827651);
  else if constexpr (Op == op::log1p) return complex{std::log(std::hypot(x + 1, y)), std::atan2(y, x + 1)};
  else if constexpr (Op == op::sqrt) return std::sqrt(a);
  else if constexpr (Op == op::exp) return std::exp(a);
  else if constexpr (Op == op::log) return std::log(a);
  else if constexpr (Op == op::sin) return std::sin(a);
  else if constexpr (Op == op::cos) return std::cos(a);
  else if constexpr (Op == op::tan) return std::tan(a);
  else if constexpr (Op == op::asin) return std::asin(a);
  else if constexpr (Op == op::acos) return std::acos(a);
  else if constexpr (Op == op::atan) return std::atan(a);
  else if constexpr (Op == op::sinh) return std::sinh(a);
  else if constexpr (Op == op::cosh) return std::cosh(a);
  else if constexpr (Op == op::tanh) return std::tanh(a);
  else if constexpr (Op == op::asinh) return std::asinh(a);
  else if constexpr (Op == op::acosh) return std::acosh(a);
  else if constexpr (Op == op::atanh) return std::atanh(a);
}

template <op Op, class T>
EINLOOM_INLINE constexpr auto complex_form(std::complex<T> a, std::complex<T> b) {
  using complex = std::complex<T>;
  if constexpr (Op == op::add) return complex{a.real() + b.real(), a.imag() + b.imag()};
  else if constexpr (Op == op::subtract) return complex{a.real() - b.real(), a.imag() - b.imag()};
  else if constexpr (Op == op::multiply) return complex_product(a, b);
  else if constexpr (Op == op::divide) return complex_quotient(a, b);
  else if constexpr (Op == op::pow) return complex_power(a, b);
  else if constexpr (Op == op::equal) return a.real() == b.real() && a.imag() == b.imag();
  else if constexpr (Op == op::not_equal) return a.real() != b.real() || a.imag() != b.imag();
  else if constexpr (Op == op::less || Op == op::less_equal) return comes_before<Op == op::less_equal>(a, b);
  else if constexpr (Op == op::maximum) return has_nan(a) || comes_before<true>(b, a) ? a : b;
  else if constexpr (Op == op::minimum) return has_nan(a) || comes_before<true>(a, b) ? a : b;
  else if constexpr (Op == op::fmax) return has_nan(b) || comes_before<true>(b, a) ? a : b;
  else if constexpr (Op == op::fmin) return has_nan(b) || comes_before<true>(a, b) ? a : b;
}
// clang-format on

}  // namespace einloom::detail::scalar
