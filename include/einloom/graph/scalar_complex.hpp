// The scalar operations on complex numbers, with NumPy's formulas and order. `Functions` has the elementary
// functions: it is `library` on the host, and `elementary` on a device.
#pragma once

#include <cmath>
#include <complex>

#include <einloom/graph/op.hpp>
#include <einloom/graph/scalar_parts.hpp>
#include <einloom/graph/scalar_real.hpp>

namespace einloom::detail::scalar {

// clang-format off
template <class T>
struct library {
  using complex = std::complex<T>;
  static complex_parts<T> sqrt(complex z) { return std::sqrt(z); }
  static complex_parts<T> exp(complex z) { return std::exp(z); }
  static complex_parts<T> log(complex z) { return std::log(z); }
  static complex_parts<T> sin(complex z) { return std::sin(z); }
  static complex_parts<T> cos(complex z) { return std::cos(z); }
  static complex_parts<T> tan(complex z) { return std::tan(z); }
  static complex_parts<T> asin(complex z) { return std::asin(z); }
  static complex_parts<T> acos(complex z) { return std::acos(z); }
  static complex_parts<T> atan(complex z) { return std::atan(z); }
  static complex_parts<T> sinh(complex z) { return std::sinh(z); }
  static complex_parts<T> cosh(complex z) { return std::cosh(z); }
  static complex_parts<T> tanh(complex z) { return std::tanh(z); }
  static complex_parts<T> asinh(complex z) { return std::asinh(z); }
  static complex_parts<T> acosh(complex z) { return std::acosh(z); }
  static complex_parts<T> atanh(complex z) { return std::atanh(z); }
  static complex_parts<T> pow(complex a, complex b) { return std::pow(a, b); }
};
// clang-format on

/// Rounds once where the processor can, as the SIMD forms do, whatever the compiler would contract.
template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr T multiply_add(T a, T b, T c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__CUDA_ARCH__)
  if (!__builtin_is_constant_evaluated()) return std::fma(a, b, c);
#endif
  return a * b + c;
}

template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr bool has_nan(complex_parts<T> a) {
  return a.real != a.real || a.imag != a.imag;
}

template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr complex_parts<T> scaled(complex_parts<T> a, double factor) {
  return {a.real * static_cast<T>(factor), a.imag * static_cast<T>(factor)};
}

template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr complex_parts<T> complex_product(complex_parts<T> a, complex_parts<T> b) {
  return {multiply_add(a.real, b.real, -(a.imag * b.imag)), multiply_add(a.real, b.imag, a.imag * b.real)};
}

/// Smith's method, which does not square the divisor and so does not overflow early.
template <class T>
EINLOOM_HD constexpr complex_parts<T> complex_quotient(complex_parts<T> a, complex_parts<T> b) {
  const T x = a.real, y = a.imag, u = b.real, v = b.imag;
  if (u == 0 && v == 0) return {x / magnitude(u), y / magnitude(u)};
  if (magnitude(u) >= magnitude(v)) {
    const T ratio = v / u, scale = 1 / multiply_add(v, ratio, u);
    return {multiply_add(y, ratio, x) * scale, multiply_add(-x, ratio, y) * scale};
  }
  const T ratio = u / v, scale = 1 / multiply_add(u, ratio, v);
  return {multiply_add(x, ratio, y) * scale, multiply_add(y, ratio, -x) * scale};
}

/// Small whole exponents multiply, which keeps exact results exact.
EINLOOM_HD_TEMPLATE
template <class Functions, class T>
EINLOOM_HD complex_parts<T> complex_power(complex_parts<T> a, complex_parts<T> b) {
  if (b.real == 0 && b.imag == 0) return {1, 0};
  if (a.real == 0 && a.imag == 0)
    return b.real > 0 ? complex_parts<T>{0, 0} : complex_parts<T>{nan_of<T>, nan_of<T>};
  const T count = magnitude(b.real);
  if (b.imag != 0 || !(count < 100) || count != std::floor(count)) return Functions::pow(a, b);
  int rest = static_cast<int>(count);
  for (; rest % 2 == 0; rest /= 2) a = complex_product(a, a);
  complex_parts<T> result = a;
  while ((rest /= 2) != 0) {
    a = complex_product(a, a);
    if (rest % 2 != 0) result = complex_product(result, a);
  }
  return b.real < 0 ? complex_quotient<T>({1, 0}, result) : result;
}

/// `a / abs(a)`, and its limit at zero and along the axes.
template <class T>
EINLOOM_HD complex_parts<T> complex_sign(complex_parts<T> a) {
  const T x = a.real, y = a.imag, length = std::hypot(x, y);
  const bool far_x = real_form<op::isinf>(x), far_y = real_form<op::isinf>(y);
  if (length == 0) return {0, 0};
  if (length != infinity_of<T>) return {x / length, y / length};
  if (far_x && far_y) return {nan_of<T>, nan_of<T>};
  if (far_x) return {with_sign_of(T{1}, x), 0};
  if (far_y) return {0, with_sign_of(T{1}, y)};
  const T half_length = std::hypot(x / 2, y / 2);
  return {x / 2 / half_length, y / 2 / half_length};
}

template <class T>
EINLOOM_HD complex_parts<T> complex_expm1(complex_parts<T> a) {
  const T half_sine = real_form<op::sin>(a.imag / 2);
  const complex_parts<T> turn = unit_circle(a.imag);
  return {std::expm1(a.real) * turn.real - 2 * half_sine * half_sine, std::exp(a.real) * turn.imag};
}

/// Real parts first, then imaginary parts. Any NaN makes it false.
template <bool OrEqual, class T>
EINLOOM_HD EINLOOM_INLINE constexpr bool comes_before(complex_parts<T> a, complex_parts<T> b) {
  if (a.real == b.real) return OrEqual ? a.imag <= b.imag : a.imag < b.imag;
  return a.real < b.real && !has_nan(a) && !has_nan(b);
}

// clang-format off
EINLOOM_HD_TEMPLATE
template <op Op, class Functions, class T>
EINLOOM_HD EINLOOM_INLINE constexpr auto complex_form(complex_parts<T> a) {
  using complex = complex_parts<T>;
  [[maybe_unused]] const T x = a.real, y = a.imag;
  if constexpr (Op == op::real) return x;
  else if constexpr (Op == op::imag) return y;
  else if constexpr (Op == op::conj) return complex{x, -y};
  else if constexpr (Op == op::negative) return complex{-x, -y};
  else if constexpr (Op == op::abs) return std::hypot(x, y);
  else if constexpr (Op == op::sign) return complex_sign(a);
  else if constexpr (Op == op::rint) return complex{std::rint(x), std::rint(y)};
  else if constexpr (Op == op::isnan || Op == op::isinf) return real_form<Op>(x) || real_form<Op>(y);
  else if constexpr (Op == op::isfinite) return real_form<Op>(x) && real_form<Op>(y);
  else if constexpr (Op == op::exp2) return Functions::exp(scaled(a, 0.693147180559945309417));
  else if constexpr (Op == op::expm1) return complex_expm1(a);
  else if constexpr (Op == op::log2) return scaled(Functions::log(a), 1.442695040888963407360);
  else if constexpr (Op == op::log10) return scaled(Functions::log(a), 0.434294481903251827651);
  else if constexpr (Op == op::log1p) return complex{std::log(std::hypot(x + 1, y)), std::atan2(y, x + 1)};
  else if constexpr (Op == op::sqrt) return Functions::sqrt(a);
  else if constexpr (Op == op::exp) return Functions::exp(a);
  else if constexpr (Op == op::log) return Functions::log(a);
  else if constexpr (Op == op::sin) return Functions::sin(a);
  else if constexpr (Op == op::cos) return Functions::cos(a);
  else if constexpr (Op == op::tan) return Functions::tan(a);
  else if constexpr (Op == op::asin) return Functions::asin(a);
  else if constexpr (Op == op::acos) return Functions::acos(a);
  else if constexpr (Op == op::atan) return Functions::atan(a);
  else if constexpr (Op == op::sinh) return Functions::sinh(a);
  else if constexpr (Op == op::cosh) return Functions::cosh(a);
  else if constexpr (Op == op::tanh) return Functions::tanh(a);
  else if constexpr (Op == op::asinh) return Functions::asinh(a);
  else if constexpr (Op == op::acosh) return Functions::acosh(a);
  else if constexpr (Op == op::atanh) return Functions::atanh(a);
}

template <op Op, class Functions, class T>
EINLOOM_HD EINLOOM_INLINE constexpr auto complex_form(complex_parts<T> a, complex_parts<T> b) {
  using complex = complex_parts<T>;
  if constexpr (Op == op::add || Op == op::subtract) return complex{real_form<Op>(a.real, b.real), real_form<Op>(a.imag, b.imag)};
  else if constexpr (Op == op::multiply) return complex_product(a, b);
  else if constexpr (Op == op::divide) return complex_quotient(a, b);
  else if constexpr (Op == op::pow) return complex_power<Functions>(a, b);
  else if constexpr (Op == op::equal) return a.real == b.real && a.imag == b.imag;
  else if constexpr (Op == op::not_equal) return a.real != b.real || a.imag != b.imag;
  else if constexpr (Op == op::less || Op == op::less_equal) return comes_before<Op == op::less_equal>(a, b);
  else if constexpr (Op == op::maximum) return has_nan(a) || comes_before<true>(b, a) ? a : b;
  else if constexpr (Op == op::minimum) return has_nan(a) || comes_before<true>(a, b) ? a : b;
  else if constexpr (Op == op::fmax) return has_nan(b) || comes_before<true>(b, a) ? a : b;
  else if constexpr (Op == op::fmin) return has_nan(b) || comes_before<true>(a, b) ? a : b;
}
// clang-format on

}  // namespace einloom::detail::scalar
