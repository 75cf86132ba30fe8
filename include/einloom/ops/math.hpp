// The element-wise functions that are one scalar operation each, under NumPy's names.
#pragma once

#include <einloom/ops/elementwise.hpp>

namespace einloom {

// clang-format off
template <detail::operand X> constexpr auto negative(X&& x) { return detail::apply_to<detail::op::negative>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto abs(X&& x) { return detail::apply_to<detail::op::abs>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto absolute(X&& x) { return detail::apply_to<detail::op::abs>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto sign(X&& x) { return detail::apply_to<detail::op::sign>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto invert(X&& x) { return detail::apply_to<detail::op::invert>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto bitwise_not(X&& x) { return detail::apply_to<detail::op::invert>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto bitwise_invert(X&& x) { return detail::apply_to<detail::op::invert>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto isnan(X&& x) { return detail::apply_to<detail::op::isnan>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto isinf(X&& x) { return detail::apply_to<detail::op::isinf>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto isfinite(X&& x) { return detail::apply_to<detail::op::isfinite>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto signbit(X&& x) { return detail::apply_to<detail::op::signbit>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto rint(X&& x) { return detail::apply_to<detail::op::rint>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto sqrt(X&& x) { return detail::apply_to<detail::op::sqrt>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto cbrt(X&& x) { return detail::apply_to<detail::op::cbrt>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto exp(X&& x) { return detail::apply_to<detail::op::exp>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto exp2(X&& x) { return detail::apply_to<detail::op::exp2>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto expm1(X&& x) { return detail::apply_to<detail::op::expm1>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto log(X&& x) { return detail::apply_to<detail::op::log>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto log2(X&& x) { return detail::apply_to<detail::op::log2>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto log10(X&& x) { return detail::apply_to<detail::op::log10>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto log1p(X&& x) { return detail::apply_to<detail::op::log1p>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto sin(X&& x) { return detail::apply_to<detail::op::sin>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto cos(X&& x) { return detail::apply_to<detail::op::cos>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto tan(X&& x) { return detail::apply_to<detail::op::tan>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto sinh(X&& x) { return detail::apply_to<detail::op::sinh>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto cosh(X&& x) { return detail::apply_to<detail::op::cosh>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto tanh(X&& x) { return detail::apply_to<detail::op::tanh>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto erf(X&& x) { return detail::apply_to<detail::op::erf>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto erfc(X&& x) { return detail::apply_to<detail::op::erfc>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto asin(X&& x) { return detail::apply_to<detail::op::asin>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto arcsin(X&& x) { return detail::apply_to<detail::op::asin>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto acos(X&& x) { return detail::apply_to<detail::op::acos>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto arccos(X&& x) { return detail::apply_to<detail::op::acos>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto atan(X&& x) { return detail::apply_to<detail::op::atan>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto arctan(X&& x) { return detail::apply_to<detail::op::atan>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto asinh(X&& x) { return detail::apply_to<detail::op::asinh>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto arcsinh(X&& x) { return detail::apply_to<detail::op::asinh>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto acosh(X&& x) { return detail::apply_to<detail::op::acosh>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto arccosh(X&& x) { return detail::apply_to<detail::op::acosh>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto atanh(X&& x) { return detail::apply_to<detail::op::atanh>(static_cast<X&&>(x)); }
template <detail::operand X> constexpr auto arctanh(X&& x) { return detail::apply_to<detail::op::atanh>(static_cast<X&&>(x)); }

template <detail::operand A, detail::operand B> constexpr auto add(A&& a, B&& b) { return detail::apply_to<detail::op::add>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto subtract(A&& a, B&& b) { return detail::apply_to<detail::op::subtract>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto multiply(A&& a, B&& b) { return detail::apply_to<detail::op::multiply>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto divide(A&& a, B&& b) { return detail::apply_to<detail::op::divide>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto floor_divide(A&& a, B&& b) { return detail::apply_to<detail::op::floor_divide>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto remainder(A&& a, B&& b) { return detail::apply_to<detail::op::remainder>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto fmod(A&& a, B&& b) { return detail::apply_to<detail::op::fmod>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto pow(A&& a, B&& b) { return detail::apply_to<detail::op::pow>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto maximum(A&& a, B&& b) { return detail::apply_to<detail::op::maximum>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto minimum(A&& a, B&& b) { return detail::apply_to<detail::op::minimum>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto fmax(A&& a, B&& b) { return detail::apply_to<detail::op::fmax>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto fmin(A&& a, B&& b) { return detail::apply_to<detail::op::fmin>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto copysign(A&& a, B&& b) { return detail::apply_to<detail::op::copysign>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto hypot(A&& a, B&& b) { return detail::apply_to<detail::op::hypot>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto atan2(A&& a, B&& b) { return detail::apply_to<detail::op::atan2>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto equal(A&& a, B&& b) { return detail::apply_to<detail::op::equal>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto not_equal(A&& a, B&& b) { return detail::apply_to<detail::op::not_equal>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto less(A&& a, B&& b) { return detail::apply_to<detail::op::less>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto less_equal(A&& a, B&& b) { return detail::apply_to<detail::op::less_equal>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto bitwise_and(A&& a, B&& b) { return detail::apply_to<detail::op::bitwise_and>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto bitwise_or(A&& a, B&& b) { return detail::apply_to<detail::op::bitwise_or>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto bitwise_xor(A&& a, B&& b) { return detail::apply_to<detail::op::bitwise_xor>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto left_shift(A&& a, B&& b) { return detail::apply_to<detail::op::left_shift>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto right_shift(A&& a, B&& b) { return detail::apply_to<detail::op::right_shift>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto bitwise_left_shift(A&& a, B&& b) { return detail::apply_to<detail::op::left_shift>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto bitwise_right_shift(A&& a, B&& b) { return detail::apply_to<detail::op::right_shift>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto power(A&& a, B&& b) { return detail::apply_to<detail::op::pow>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto mod(A&& a, B&& b) { return detail::apply_to<detail::op::remainder>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto true_divide(A&& a, B&& b) { return detail::apply_to<detail::op::divide>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto arctan2(A&& a, B&& b) { return detail::apply_to<detail::op::atan2>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto greater(A&& a, B&& b) { return detail::apply_to<detail::op::less, true>(static_cast<A&&>(a), static_cast<B&&>(b)); }
template <detail::operand A, detail::operand B> constexpr auto greater_equal(A&& a, B&& b) { return detail::apply_to<detail::op::less_equal, true>(static_cast<A&&>(a), static_cast<B&&>(b)); }
// clang-format on

}  // namespace einloom
