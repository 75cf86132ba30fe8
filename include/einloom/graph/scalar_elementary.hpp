// The elementary functions of a complex number, for a device, where the C++ library has none. Branch cuts
// and special values are those of C's Annex G, and large or tiny operands are scaled.
#pragma once

#include <cmath>

#include <einloom/graph/scalar_complex.hpp>

namespace einloom::detail::scalar {

template <class T>
struct elementary {
  using complex = complex_parts<T>;

  EINLOOM_HD static complex sqrt(complex z) {
    const T x = z.real, y = z.imag;
    if (is_infinite(y)) return {infinity_of<T>, y};
    if (is_infinite(x)) return x < 0 ? complex{magnitude(y - y), with_sign_of(x, y)} : complex{x, y * 0};
    if (x == 0 && y == 0) return {0, y};
    const T root = balance(z), scale = root * root;
    const T greater = std::sqrt((magnitude(x * scale) + std::hypot(x * scale, y * scale)) / 2) / root;
    const T lesser = magnitude(y) / (2 * greater);
    return x < 0 ? complex{lesser, with_sign_of(greater, y)} : complex{greater, with_sign_of(lesser, y)};
  }

  EINLOOM_HD static complex exp(complex z) {
    const T x = z.real, y = z.imag;
    if (y == 0) return {std::exp(x), y};
    if (is_infinite(x) && !is_finite(y)) return x < 0 ? complex{0, 0} : complex{x, nan_of<T>};
    return grown(x, unit_circle(y), 1, 1);
  }

  EINLOOM_HD static complex log(complex z) { return {log_length(z), std::atan2(z.imag, z.real)}; }

  EINLOOM_HD static complex pow(complex a, complex b) { return exp(complex_product(b, log(a))); }

  EINLOOM_HD static complex sinh(complex z) {
    const T x = z.real, y = z.imag;
    if (y == 0) return {std::sinh(x), y};
    if (!is_finite(y) && (x == 0 || is_infinite(x))) return {x, nan_of<T>};
    const complex turn = unit_circle(y);
    if (magnitude(x) > one_sided) return grown(magnitude(x), turn, half_signed(x), 0.5);
    return {std::sinh(x) * turn.real, std::cosh(x) * turn.imag};
  }

  EINLOOM_HD static complex cosh(complex z) {
    const T x = z.real, y = z.imag;
    if (y == 0) return {std::cosh(x), y * half_signed(x)};
    if (!is_finite(y) && x == 0) return {nan_of<T>, 0};
    if (!is_finite(y) && is_infinite(x)) return {infinity_of<T>, nan_of<T>};
    const complex turn = unit_circle(y);
    if (magnitude(x) > one_sided) return grown(magnitude(x), turn, 0.5, half_signed(x));
    return {std::cosh(x) * turn.real, std::sinh(x) * turn.imag};
  }

  EINLOOM_HD static complex tanh(complex z) {
    const T x = z.real, y = z.imag, slope = real_form<op::tan>(y), secant_squared = 1 + slope * slope;
    if (y == 0) return {std::tanh(x), y};
    if (x == 0) return {x, slope};
    if (!is_finite(y) && is_infinite(x)) return {with_sign_of(T{1}, x), 0};
    if (is_finite(y) && magnitude(x) > one_sided)
      return {with_sign_of(T{1}, x), 4 * slope / secant_squared * std::exp(-2 * magnitude(x))};
    const T rise = std::sinh(x), divisor = 1 + secant_squared * rise * rise;
    return {secant_squared * std::sqrt(1 + rise * rise) * rise / divisor, slope / divisor};
  }

  EINLOOM_HD static complex sin(complex z) { return swapped(sinh(swapped(z))); }
  EINLOOM_HD static complex cos(complex z) { return cosh({-z.imag, z.real}); }
  EINLOOM_HD static complex tan(complex z) { return swapped(tanh(swapped(z))); }

  /// This and `acos` go through the roots of 1 - z and 1 + z, in which nothing cancels.
  EINLOOM_HD static complex asin(complex z) {
    const T x = z.real, y = z.imag;
    if (x == 0) return {x, std::asinh(y)};
    if (is_far(z)) return {std::atan2(x, magnitude(y)), with_sign_of(log_length(z) + log_two, y)};
    const complex a = sqrt({1 - x, -y}), b = sqrt({1 + x, y});
    return {std::atan2(x, a.real * b.real - a.imag * b.imag), std::asinh(a.real * b.imag - a.imag * b.real)};
  }

  EINLOOM_HD static complex acos(complex z) {
    const T x = z.real, y = z.imag;
    if (x == 0) return {right_angle, -std::asinh(y)};
    if (is_far(z)) return {std::atan2(magnitude(y), x), with_sign_of(log_length(z) + log_two, -y)};
    const complex a = sqrt({1 - x, -y}), b = sqrt({1 + x, y});
    return {2 * std::atan2(a.real, b.real), std::asinh(a.imag * b.real - a.real * b.imag)};
  }

  EINLOOM_HD static complex atanh(complex z) {
    const T x = magnitude(z.real), y = z.imag;
    if (x == 0) return {z.real, std::atan(y)};
    if (is_far(z) && (x == x || is_infinite(y))) {
      const T half_length = std::hypot(x / 2, y / 2);
      const T rest = is_infinite(half_length) ? 0 : x / half_length / half_length / 4;
      return {with_sign_of(rest, z.real), y == y ? with_sign_of(right_angle, y) : y};
    }
    const T logarithm = x == 1 && magnitude(y) < 1 ? (log_length({2, y}) - std::log(magnitude(y))) / 2
                                                   : std::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return {with_sign_of(logarithm, z.real), std::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
  }

  EINLOOM_HD static complex asinh(complex z) { return swapped(asin(swapped(z))); }
  EINLOOM_HD static complex atan(complex z) { return swapped(atanh(swapped(z))); }
  EINLOOM_HD static complex acosh(complex z) {
    const complex angle = acos(z);
    return {magnitude(angle.imag), with_sign_of(angle.real, z.imag)};
  }

 private:
  static constexpr T log_two = static_cast<T>(0.693147180559945309417);
  static constexpr T right_angle = static_cast<T>(1.570796326794896619231);
  /// Beyond this, exp(-x) is lost beside exp(x).
  static constexpr T one_sided = sizeof(T) == 4 ? 10 : 20;

  EINLOOM_HD static bool is_infinite(T x) { return real_form<op::isinf>(x); }
  EINLOOM_HD static bool is_finite(T x) { return real_form<op::isfinite>(x); }
  /// Whether 1 is lost beside it.
  EINLOOM_HD static bool is_far(complex z) { return magnitude(z.real) > 1e18F || magnitude(z.imag) > 1e18F; }
  EINLOOM_HD static T half_signed(T x) { return with_sign_of(T{0.5}, x); }
  EINLOOM_HD static complex swapped(complex z) { return {z.imag, z.real}; }

  /// A power of two whose square brings `z` well inside the normal range.
  EINLOOM_HD static T balance(complex z) {
    const T size = magnitude(z.real) + magnitude(z.imag);
    return size > highest_of<T> / 4 ? T{0.5} : size < smallest_normal_of<T> * 8 ? T{0x1p28} : T{1};
  }

  EINLOOM_HD static T log_length(complex z) {
    const T x = magnitude(z.real), y = magnitude(z.imag), root = balance(z);
    const T length = std::hypot(x * root * root, y * root * root);
    if (length > T{0.75} && length < 2) {
      const T greater = x > y ? x : y, lesser = x > y ? y : x;
      return std::log1p((greater - 1) * (greater + 1) + lesser * lesser) / 2;
    }
    return std::log(length) - (root < 1 ? -2 : root > 1 ? 56 : 0) * log_two;
  }

  /// `exp(x) * z`, with a factor for each part.
  EINLOOM_HD static complex grown(T x, complex z, T of_real, T of_imag) {
    const T first = std::exp(x > 80 ? x / 2 : x), second = x > 80 ? first : 1;
    return {first * z.real * (second * of_real), first * z.imag * (second * of_imag)};
  }
};

}  // namespace einloom::detail::scalar
