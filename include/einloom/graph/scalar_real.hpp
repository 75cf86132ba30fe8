// The scalar operations on `float` and `double`, with NumPy's special values.
#pragma once

#include <cmath>
#include <type_traits>

#include <einloom/graph/op.hpp>
#include <einloom/graph/scalar_convert.hpp>
#include <einloom/graph/scalar_device.hpp>
#include <einloom/graph/scalar_waves.hpp>

namespace einloom::detail::scalar {

template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr bool sign_bit(T a) {
  return __builtin_bit_cast(std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>, a) < 0;
}

template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr T magnitude(T a) {
  if (__builtin_is_constant_evaluated()) return sign_bit(a) ? -a : a;
  return std::fabs(a);
}

template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr T with_sign_of(T a, T sign) {
  if (__builtin_is_constant_evaluated()) return sign_bit(a) == sign_bit(sign) ? a : -a;
  return std::copysign(a, sign);
}

/// The remainder that has the sign of `b`.
template <class T>
EINLOOM_HD T floor_remainder(T a, T b) {
  const T rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(T{0}, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/// The quotient that goes with `floor_remainder`. `floor(a / b)` is one too many where `a / b` rounds up.
template <class T>
EINLOOM_HD T floor_quotient(T a, T b) {
  if (b == 0) return a / b;
  const T rest = std::fmod(a, b);
  T quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  if (quotient == 0) return std::copysign(T{0}, a / b);
  const T whole = std::floor(quotient);
  return quotient - whole > static_cast<T>(0.5) ? whole + 1 : whole;
}

/// cos(a) + i sin(a).
template <class T>
EINLOOM_HD EINLOOM_INLINE complex_parts<T> unit_circle(T a) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 4) {
    return waves_of(a);
  } else {
    T sine, cosine;
    ::sincos(a, &sine, &cosine);
    return {cosine, sine};
  }
#else
  return {std::cos(a), std::sin(a)};
#endif
}

// clang-format off
template <op Op, class T>
EINLOOM_HD EINLOOM_INLINE constexpr auto real_form(T a) {
  if constexpr (Op == op::negative) return -a;
  else if constexpr (Op == op::abs) return magnitude(a);
  else if constexpr (Op == op::sign) return a > 0 ? T{1} : a < 0 ? T{-1} : a == 0 ? T{0} : a;
  else if constexpr (Op == op::isnan) return a != a;
  else if constexpr (Op == op::isinf) return magnitude(a) == infinity_of<T>;
  else if constexpr (Op == op::isfinite) return magnitude(a) < infinity_of<T>;
  else if constexpr (Op == op::signbit) return sign_bit(a);
  else if constexpr (Op == op::floor) return std::floor(a);
  else if constexpr (Op == op::ceil) return std::ceil(a);
  else if constexpr (Op == op::trunc) return std::trunc(a);
  else if constexpr (Op == op::rint) return std::rint(a);
  else if constexpr (Op == op::sqrt) return std::sqrt(a);
  else if constexpr (Op == op::cbrt) return std::cbrt(a);
  else if constexpr (Op == op::exp) return std::exp(a);
  else if constexpr (Op == op::exp2) return std::exp2(a);
  else if constexpr (Op == op::expm1) return std::expm1(a);
  else if constexpr (Op == op::log) return std::log(a);
  else if constexpr (Op == op::log2) return std::log2(a);
  else if constexpr (Op == op::log10) return std::log10(a);
  else if constexpr (Op == op::log1p) return std::log1p(a);
#ifdef __CUDA_ARCH__
  else if constexpr (Op == op::sin && sizeof(T) == 4) return waves_of(a).imag;
  else if constexpr (Op == op::cos && sizeof(T) == 4) return waves_of(a).real;
  else if constexpr (Op == op::tan && sizeof(T) == 4) return tangent_of(a);
#endif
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
  else if constexpr (Op == op::erf) return std::erf(a);
  else if constexpr (Op == op::erfc) return std::erfc(a);
  else if constexpr (Op == op::cis) return unit_circle(a).joined();
}

template <op Op, class T>
EINLOOM_HD EINLOOM_INLINE constexpr T real_form(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (has_device_form<Op, T>) {
    if (!__builtin_is_constant_evaluated()) return device_form<Op>(a, b);
  }
#endif
  if constexpr (Op == op::add) return a + b;
  else if constexpr (Op == op::subtract) return a - b;
  else if constexpr (Op == op::multiply) return a * b;
  else if constexpr (Op == op::divide) return a / b;
  else if constexpr (Op == op::maximum) return b != b ? b : b > a ? b : a;
  else if constexpr (Op == op::minimum) return b != b ? b : b < a ? b : a;
  else if constexpr (Op == op::fmax) return a != a ? b : b > a ? b : a;
  else if constexpr (Op == op::fmin) return a != a ? b : b < a ? b : a;
  else if constexpr (Op == op::copysign) return with_sign_of(a, b);
  else if constexpr (Op == op::floor_divide) return floor_quotient(a, b);
  else if constexpr (Op == op::remainder) return floor_remainder(a, b);
  else if constexpr (Op == op::fmod) return std::fmod(a, b);
  else if constexpr (Op == op::pow) return std::pow(a, b);
  else if constexpr (Op == op::hypot) return std::hypot(a, b);
  else if constexpr (Op == op::atan2) return std::atan2(a, b);
}
// clang-format on

template <op Op, class T>
EINLOOM_HD EINLOOM_INLINE constexpr T real_form(T a, T b, T c) {
  static_assert(Op == op::fma);
#ifdef __CUDA_ARCH__
  if (!__builtin_is_constant_evaluated()) return std::fma(a, b, c);
#endif
  return a * b + c;
}

}  // namespace einloom::detail::scalar
