// pow, cbrt and hypot, for one register.
#pragma once

#include <einloom/cpu/simd/math/exponential.hpp>
#include <einloom/cpu/simd/math/logarithm.hpp>

namespace einloom::detail::simd {

/// The logarithm with ten bits to spare, as the exponent of a power magnifies its error.
template <class V, class = native>
EINLOOM_INLINE two_words<V> long_log(log_parts<V> parts) {
  // With s = f / (2 + f), log(1 + f) = 2 s + 2/3 s^3 + s^5 P(s^2). The first two terms take two words.
  const auto divisor = ordered_sum(broadcast<V>(2), parts.f);
  const V inverse = 1 / divisor.high, s = rounded(parts.f * inverse);
  const auto back = long_product(s, divisor.high);
  const V s_low = fma(s, -divisor.low, (parts.f - back.high) - back.low) * inverse;

  const auto square = long_product(s, s), cube = long_product(square.high, s);
  const auto second = long_product(cube.high, broadcast<V>(2.0 / 3));
  const V beyond = fma(square.high, polynomial<table<V>::long_log>(square.high),
                       constant<V>(-0x1.555556p-26F, 0x1.5555555555555p-55));  // what 2/3 rounds away
  V low = fma(cube.high, beyond, fma(fma(square.low, s, cube.low), 2.0 / 3, second.low));
  low = fma(s_low, fma(square.high, fma(square.high, 2, 2), 2), low);

  const auto start = ordered_sum(rounded(parts.exponent * long_ln_2<V>().high), s + s);
  const auto sum = ordered_sum(start.high, second.high);
  return ordered_sum(sum.high, fma(parts.exponent, long_ln_2<V>().low, low + (start.low + sum.low)));
}

/// For a positive and finite base. An infinite exponent acts as a huge one.
template <class V, class = native>
EINLOOM_INLINE V positive_pow(log_parts<V> base, V y) {
  y = clamp(y, broadcast<V>(0x1p70));
  const auto logarithm = long_log(base), product = long_product(logarithm.high, y);
  return long_exp(product.high, fma(logarithm.low, y, product.low));
}

template <class V, class = native>
EINLOOM_NOINLINE V unusual_pow(V x, V y) {
  constexpr auto infinity = infinity_of<lane_of<V>>, not_a_number = nan_of<lane_of<V>>;
  const V size = abs(x), half = 0.5F * y;
  V result = positive_pow(split_any_log(size), y);
  result =
      select((size == 0) | (size == infinity), keep((y < 0) == (size == 0), broadcast<V>(infinity)), result);
  const auto is_whole = rint(y) == y;
  result = flip_sign(result, keep(is_whole & (rint(half) != half), sign_bits(x)));
  result = select(((x < 0) & (size < infinity) & ~is_whole) | (x != x) | (y != y), broadcast<V>(not_a_number),
                  result);
  return select((y == 0) | (x == 1), broadcast<V>(1), result);
}

template <class V, class = native>
EINLOOM_INLINE V general_pow(V x, V y) {
  if (any(is_unusual(x) | as<mask_of<V>>(y != y))) return unusual_pow(x, y);
  return positive_pow(split_log(x), y);
}

/// Unlike sqrt, a power has no sign at -0 and is infinite at -inf.
template <class V, class = native>
EINLOOM_INLINE V half_pow(V x) {
  return select(x == -infinity_of<lane_of<V>>, -x, sqrt(x + 0));
}

/// The simple exponents take their short forms in any company, so that no lane depends on another.
template <class V, class = native>
EINLOOM_NOINLINE V mixed_pow(V x, V y) {
  const auto is_simple = (y == 2) | (y == 0.5F) | (y == 3) | (abs(y) == 1);
  if (!any(is_simple)) return general_pow(x, y);
  V result = select(y == 1, x, x * x * select(y == 3, x, 1));
  if (any(y == 0.5F)) result = select(y == 0.5F, half_pow(x), result);
  if (any(y == -1)) result = select(y == -1, 1 / x, result);
  return any(~is_simple) ? select(is_simple, result, unusual_pow(x, y)) : result;
}

template <class V, class = native>
inline V pow(V x, V y) {
  if (!any(y != 2)) return x * x;
  if (!any(y != 3)) return x * x * x;
  if (!any(y != 0.5F)) return half_pow(x);
  if (!any(y != -1)) return 1 / x;
  return any(y != 1) ? mixed_pow(x, y) : x;
}

/// A rough root, then one step of Newton's method.
template <class V, class = native>
inline V cbrt(V x) {
  const V size = abs(x);
  const V guess = rounded(exp(join_log<0>(split_any_log(size)) * broadcast<V>(1.0 / 3)));
  const V root = fma(size / (guess * guess) - guess, 1.0 / 3, guess);
  return select((size > 0) & (size < infinity_of<lane_of<V>>), flip_sign(root, sign_bits(x)), x);
}

/// Scaled by a power of two where a square could overflow or underflow.
template <class V, class = native>
inline V hypot(V x, V y) {
  constexpr auto infinity = infinity_of<lane_of<V>>;
  const V a = abs(x), b = abs(y), size = at_least(a, b);
  const V up = constant<V>(0x1p90F, 0x1p600), down = constant<V>(0x1p-90F, 0x1p-600);
  const auto is_huge = size > constant<V>(0x1p50F, 0x1p400), is_tiny = size < constant<V>(0x1p-50F, 0x1p-400);
  const V factor = select(is_huge, down, select(is_tiny, up, 1)), u = a * factor, v = b * factor;
  const V length = sqrt(fma(u, u, v * v)) * select(is_huge, up, select(is_tiny, down, 1));
  return select((a == infinity) | (b == infinity), broadcast<V>(infinity), length);
}

}  // namespace einloom::detail::simd
