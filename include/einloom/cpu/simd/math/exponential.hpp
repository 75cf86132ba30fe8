// exp and the functions built on it, for one register. None of them branches.
#pragma once

#include <einloom/cpu/simd/math/tools.hpp>

namespace einloom::detail::simd {

inline constexpr double ln_2 = 0.693147180559945309417, log2_e = 1.442695040888963407360;

/// ln 2 in two parts. The first is short enough that its product with any exponent is exact.
template <class V, class = native>
EINLOOM_INLINE two_words<V> long_ln_2() {
  return {constant<V>(0x1.62e4p-1F, 0x1.62e42fefa38p-1), constant<V>(0x1.7f7d1cp-20F, 0x1.ef35793c7673p-45)};
}

/// x = n ln 2 + r. `shifted` is `n + Offset + rounder`.
template <class V>
struct exp_parts {
  V shifted, n, r;
};

template <int Offset, class V, class = native>
EINLOOM_INLINE exp_parts<V> split_exp(V x) {
  constexpr auto shift = rounder<V> + Offset;
  const V shifted = fma(x, log2_e, shift), n = shifted - shift;
  return {shifted, n, fma(n, -long_ln_2<V>().low, fma(n, -long_ln_2<V>().high, x))};
}

/// Where n is twice the bias. At minus this, `scale` multiplies by zero, with no slow underflow.
template <class V, class = native>
EINLOOM_INLINE V exp_bound() {
  return constant<V>(176, 1418.2);
}

/// v 2^n, given n and `n + 2 bias + rounder`. Two factors reach both the subnormals and infinity.
template <class V, class = native>
EINLOOM_INLINE V scale(V v, [[maybe_unused]] V n, [[maybe_unused]] V shifted) {
  if constexpr (width == 64) {
    return native_scale(v, n);
  } else {
    const auto half = as<bits_of<V>>(shifted) << (fraction_bits<V> - 1);
    const auto first = half & as<bits_of<V>>(broadcast<V>(infinity_of<lane_of<V>>));
    return v * as<V>(first) * as<V>(half + half - first);
  }
}

template <class V, class = native>
inline V exp(V x) {
  const auto parts = split_exp<2 * exponent_bias<V>>(clamp(x, exp_bound<V>()));
  return scale(fma(polynomial<table<V>::exp>(parts.r), parts.r, 1), parts.n, parts.shifted);
}

/// e^r - 1, for r within ln 2 / 2 of zero.
template <class V, class = native>
EINLOOM_INLINE V small_expm1(V r) {
  return fma(r * r, polynomial<table<V>::expm1>(r), r);
}

/// e^(high + low) to well within an ULP, where `low` is far below 1.
template <class V, class = native>
EINLOOM_INLINE V long_exp(V high, V low) {
  const V x = clamp(high, exp_bound<V>());
  const auto parts = split_exp<2 * exponent_bias<V>>(x);
  const auto r = ordered_sum(fma(parts.n, -long_ln_2<V>().high, x),
                             fma(parts.n, -long_ln_2<V>().low, keep(x == high, low)));
  const auto start = ordered_sum(broadcast<V>(1), r.high);
  const V rest = fma(r.high * r.high, polynomial<table<V>::expm1>(r.high), fma(r.low, start.high, start.low));
  return scale(start.high + rest, parts.n, parts.shifted);
}

template <class V, class = native>
inline V exp2(V x) {
  constexpr auto shift = rounder<V> + 2 * exponent_bias<V>;
  x = clamp(x, broadcast<V>(2 * exponent_bias<V>));
  const V shifted = x + shift, n = shifted - shift;
  return scale(small_expm1(rounded((x - n) * broadcast<V>(ln_2))) + 1, n, shifted);
}

/// (e^x - 1) / 4, which is finite wherever sinh is. `x` is above -50.
template <class V, class = native>
EINLOOM_INLINE V quarter_expm1(V x) {
  const auto parts = split_exp<exponent_bias<V> - 2>(at_most(x, constant<V>(89.5F, 710.6)));
  const V quarter = power_of_two(parts.shifted);
  return fma(small_expm1(parts.r), quarter, quarter - 0.25F);
}

template <class V, class = native>
inline V expm1(V x) {
  return select(abs(x) < 0x1p-60F, x, 4 * quarter_expm1(at_least(x, broadcast<V>(-40))));
}

template <class V, class = native>
inline V sinh(V x) {
  const V quarter = quarter_expm1(abs(x)), half = quarter + quarter;
  return select(abs(x) < 0x1p-60F, x, flip_sign(half + quarter / (half + 0.5F), sign_bits(x)));
}

template <class V, class = native>
inline V cosh(V x) {
  const V half = fma(quarter_expm1(abs(x)), 2, 0.5);
  return half + 0.25F / half;
}

}  // namespace einloom::detail::simd
