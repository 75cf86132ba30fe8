// The operations of op.hpp on single registers of masks, integers and reals.
#pragma once

#include <type_traits>

#include <einloom/cpu/simd/math/exponential.hpp>
#include <einloom/cpu/simd/math/logarithm.hpp>
#include <einloom/cpu/simd/math/power.hpp>
#include <einloom/cpu/simd/math/sigmoid.hpp>
#include <einloom/cpu/simd/math/trigonometry.hpp>
#include <einloom/cpu/simd/primitives.hpp>
#include <einloom/graph/op.hpp>

namespace einloom::detail::simd {

// clang-format off
template <op Op, class V, class = native>
EINLOOM_INLINE V boolean_form(V a, [[maybe_unused]] V b = V{}) {
  if constexpr (Op == op::abs) return a;
  else if constexpr (Op == op::invert) return ~a;
  else if constexpr (Op == op::equal) return ~(a ^ b);
  else if constexpr (Op == op::not_equal || Op == op::bitwise_xor) return a ^ b;
  else if constexpr (Op == op::less) return ~a & b;
  else if constexpr (Op == op::less_equal) return ~a | b;
  else if constexpr (Op == op::add || Op == op::maximum || Op == op::fmax || Op == op::bitwise_or) return a | b;
  else return a & b;
}

template <op Op, class V, class = native>
EINLOOM_INLINE mask_of<V> test_form(V a, [[maybe_unused]] V b = V{}) {
  using mask = mask_of<V>;
  if constexpr (Op == op::equal) return as<mask>(a == b);
  else if constexpr (Op == op::not_equal) return as<mask>(a != b);
  else if constexpr (Op == op::less) return as<mask>(a < b);
  else if constexpr (Op == op::less_equal) return as<mask>(a <= b);
  else if constexpr (Op == op::isnan) return as<mask>(a != a);
  else if constexpr (Op == op::isinf) return as<mask>(abs(a) == infinity_of<lane_of<V>>);
  else if constexpr (Op == op::isfinite) return as<mask>(abs(a) < infinity_of<lane_of<V>>);
  else if constexpr (Op == op::signbit) return as<mask>(as<mask>(a) < 0);
}

template <op Op, class V, class = native>
EINLOOM_INLINE V integer_form(V a, [[maybe_unused]] V b = V{}) {
  constexpr bool has_sign = std::is_signed_v<lane_of<V>>;
  [[maybe_unused]] constexpr lane_of<bits_of<V>> last_bit = 8 * sizeof(lane_of<V>) - 1;
  [[maybe_unused]] const auto x = as<bits_of<V>>(a), y = as<bits_of<V>>(b);  // These wrap.
  if constexpr (Op == op::add) return as<V>(x + y);
  else if constexpr (Op == op::subtract) return as<V>(x - y);
  else if constexpr (Op == op::multiply) return as<V>(x * y);
  else if constexpr (Op == op::negative) return as<V>(-x);
  else if constexpr (Op == op::abs && has_sign) return abs(a);
  else if constexpr (Op == op::abs) return a;
  else if constexpr (Op == op::sign && has_sign) return as<V>(a < 0) - as<V>(a > 0);
  else if constexpr (Op == op::sign) return as<V>(a != 0) & 1;
  else if constexpr (Op == op::maximum || Op == op::fmax) return a < b ? b : a;
  else if constexpr (Op == op::minimum || Op == op::fmin) return b < a ? b : a;
  else if constexpr (Op == op::bitwise_and) return a & b;
  else if constexpr (Op == op::bitwise_or) return a | b;
  else if constexpr (Op == op::bitwise_xor) return a ^ b;
  else if constexpr (Op == op::invert) return ~a;
  else if constexpr (Op == op::left_shift) return keep(y <= last_bit, as<V>(x << (y & last_bit)));
  else if constexpr (Op == op::right_shift && has_sign) return a >> as<V>(select(y <= last_bit, y, last_bit));
  else if constexpr (Op == op::right_shift) return keep(y <= last_bit, a >> (b & last_bit));
}

template <op Op, class V, class = native>
EINLOOM_INLINE V math_form(V a) {
  if constexpr (Op == op::cbrt) return cbrt(a);
  else if constexpr (Op == op::exp) return exp(a);
  else if constexpr (Op == op::exp2) return exp2(a);
  else if constexpr (Op == op::expm1) return expm1(a);
  else if constexpr (Op == op::log) return log<0>(a);
  else if constexpr (Op == op::log2) return log<2>(a);
  else if constexpr (Op == op::log10) return log<10>(a);
  else if constexpr (Op == op::log1p) return log1p(a);
  else if constexpr (Op == op::sin) return sin(a);
  else if constexpr (Op == op::cos) return cos(a);
  else if constexpr (Op == op::tan) return tan(a);
  else if constexpr (Op == op::asin) return asin(a);
  else if constexpr (Op == op::acos) return acos(a);
  else if constexpr (Op == op::atan) return atan(a);
  else if constexpr (Op == op::sinh) return sinh(a);
  else if constexpr (Op == op::cosh) return cosh(a);
  else if constexpr (Op == op::tanh) return tanh(a);
  else if constexpr (Op == op::asinh) return asinh(a);
  else if constexpr (Op == op::acosh) return acosh(a);
  else if constexpr (Op == op::atanh) return atanh(a);
  else if constexpr (Op == op::erf) return erf(a);
  else if constexpr (Op == op::erfc) return erfc(a);
}

template <op Op, class V, class = native>
EINLOOM_INLINE V real_form(V a) {
  if constexpr (Op == op::negative) return -a;
  else if constexpr (Op == op::abs) return abs(a);
  else if constexpr (Op == op::sign) return select(a == a, keep(a != 0, copysign(broadcast<V>(1), a)), a);
  else if constexpr (Op == op::floor) return floor(a);
  else if constexpr (Op == op::ceil) return ceil(a);
  else if constexpr (Op == op::trunc) return trunc(a);
  else if constexpr (Op == op::rint) return rint(a);
  else if constexpr (Op == op::sqrt) return sqrt(a);
  else return rounded(math_form<Op>(a));
}

template <op Op, class V, class = native>
EINLOOM_INLINE V real_form(V a, V b) {
  if constexpr (Op == op::add) return a + b;
  else if constexpr (Op == op::subtract) return a - b;
  else if constexpr (Op == op::multiply) return rounded(a * b);
  else if constexpr (Op == op::divide) return a / b;
  else if constexpr (Op == op::maximum) return with_nans_of(at_least(a, b), b);
  else if constexpr (Op == op::minimum) return with_nans_of(at_most(a, b), b);
  else if constexpr (Op == op::fmax) return select(a != a, b, b > a ? b : a);
  else if constexpr (Op == op::fmin) return select(a != a, b, b < a ? b : a);
  else if constexpr (Op == op::copysign) return copysign(a, b);
  else if constexpr (Op == op::pow) return rounded(pow(a, b));
  else if constexpr (Op == op::hypot) return rounded(hypot(a, b));
  else if constexpr (Op == op::atan2) return rounded(atan2(a, b));
}
// clang-format on

template <op Op, class V, class = native>
EINLOOM_INLINE V real_form(V a, V b, V c) {
  static_assert(Op == op::fma);
  return fma(a, b, c);
}

/// An operation on bundles of integers or reals, register by register.
template <op Op, class X, class... Rest, class = native>
EINLOOM_INLINE auto bundle_form(X a, Rest... rest) {
  if constexpr (is_twin<X>) {
    using half = decltype(bundle_form<Op>(a.low, rest.low...));
    return twin<half>{bundle_form<Op>(a.low, rest.low...), bundle_form<Op>(a.high, rest.high...)};
  } else if constexpr (row_of(Op).result == yields::boolean) {
    return test_form<Op>(a, rest...);
  } else if constexpr (std::is_integral_v<lane_of<X>>) {
    return integer_form<Op>(a, rest...);
  } else {
    return real_form<Op>(a, rest...);
  }
}

template <class X, class = native>
EINLOOM_INLINE rotation<X> cis_form(X angle) {
  if constexpr (is_twin<X>) {
    const auto low = cis_form(angle.low), high = cis_form(angle.high);
    return {{low.cosine, high.cosine}, {low.sine, high.sine}};
  } else {
    return cis(angle);
  }
}

}  // namespace einloom::detail::simd
