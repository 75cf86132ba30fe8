// The logarithms and the functions built on them, for one register.
#pragma once

#include <einloom/cpu/simd/math/exponential.hpp>
#include <einloom/cpu/simd/math/tools.hpp>

namespace einloom::detail::simd {

/// x = 2^exponent (1 + f), with 1 + f between the roots of 1/2 and 2.
template <class V>
struct log_parts {
  V exponent, f;
};

/// For positive normal numbers.
template <class V, class = native>
EINLOOM_INLINE log_parts<V> split_log(V x) {
  using bits = bits_of<V>;
  const auto start = as<bits>(broadcast<V>(0.70710678118654752)), one = as<bits>(broadcast<V>(1));
  const bits moved = as<bits>(x) + (one - start);
  const V biased = as<V>((moved >> fraction_bits<V>) | as<bits>(broadcast<V>(all_whole<V>)));
  const V mantissa = as<V>((moved & ((lane_of<bits>{1} << fraction_bits<V>)-1)) + start);
  return {biased - (all_whole<V> + exponent_bias<V>), mantissa - 1};
}

/// For subnormal numbers too.
template <class V, class = native>
EINLOOM_INLINE log_parts<V> split_any_log(V x) {
  const auto is_tiny = x < smallest_normal_of<lane_of<V>>;
  const auto parts = split_log(x * select(is_tiny, broadcast<V>(all_whole<V>), 1));
  return {parts.exponent - keep(is_tiny, broadcast<V>(fraction_bits<V>)), parts.f};
}

/// True for zero, subnormals, negative numbers, infinity and NaN.
template <class V, class = native>
EINLOOM_INLINE mask_of<V> is_unusual(V x) {
  const auto step = as<bits_of<V>>(broadcast<V>(smallest_normal_of<lane_of<V>>));
  return as<mask_of<V>>(as<mask_of<V>>(as<bits_of<V>>(x) + step) < as<mask_of<V>>(step + step));
}

/// `result`, or the logarithm of `x` where that is not finite.
template <class V, class = native>
EINLOOM_INLINE V with_log_limits(V result, V x) {
  constexpr auto infinity = infinity_of<lane_of<V>>;
  const V not_positive = select(x == 0, broadcast<V>(-infinity), nan_of<lane_of<V>>);
  return select(x > 0, select(x < infinity, result, x), not_positive);
}

/// log(1 + f) is 2 atanh(s) with s = f / (2 + f), and 2 s is f - s f.
template <class V, class = native>
EINLOOM_INLINE V small_log1p(V f) {
  const V s = f / (f + 2), z = s * s;
  return fma(s, fma(z, polynomial<table<V>::log>(z), -f), f);
}

/// A `Base` of 0 stands for e.
template <int Base, class V, class = native>
EINLOOM_INLINE V join_log(log_parts<V> parts) {
  const V rest = small_log1p(parts.f);
  if constexpr (Base == 2) {
    return fma(rest, log2_e, parts.exponent);
  } else if constexpr (Base == 10) {
    const V low = parts.exponent * constant<V>(0x1.3509f6p-18F, 0x1.fef311f12b358p-46);
    return fma(parts.exponent, constant<V>(0x1.344p-2F, 0x1.34413509f78p-2),
               fma(rest, 0.434294481903251827651, low));
  } else {
    return fma(parts.exponent, ln_2, rest);
  }
}

template <int Base, class V, class = native>
[[gnu::cold]] EINLOOM_NOINLINE V unusual_log(V x) {
  return with_log_limits(join_log<Base>(split_any_log(x)), x);
}

template <int Base, class V, class = native>
inline V log(V x) {
  if (any(is_unusual(x))) return unusual_log<Base>(x);
  return join_log<Base>(split_log(x));
}

/// log(1 + x) + doublings ln 2. The quotient restores what 1 + x rounds away.
template <class V, class = native>
inline V log1p(V x, V doublings = V{}) {
  const V sum = x + 1;
  const auto parts = split_log(sum);
  const V rest = small_log1p(parts.f) + (x - (sum - 1)) / sum;
  return select(x == 0, x, with_log_limits(fma(parts.exponent + doublings, ln_2, rest), sum));
}

template <class V, class = native>
inline V asinh(V x) {
  const V size = abs(x), square = rounded(size * size);
  const auto is_huge = size > all_whole<V>;
  const V argument = select(is_huge, size - 1, size + square / (1 + sqrt(square + 1)));
  return flip_sign(log1p(argument, keep(is_huge, broadcast<V>(1))), sign_bits(x));
}

template <class V, class = native>
inline V acosh(V x) {
  const V excess = x - 1;
  const auto is_huge = x > all_whole<V>;
  const V argument = select(is_huge, excess, excess + sqrt(fma(excess, excess, excess + excess)));
  return select(x >= 1, log1p(argument, keep(is_huge, broadcast<V>(1))), nan_of<lane_of<V>>);
}

template <class V, class = native>
inline V atanh(V x) {
  const V size = abs(x);
  return flip_sign(0.5F * log1p((size + size) / (1 - size)), sign_bits(x));
}

}  // namespace einloom::detail::simd
