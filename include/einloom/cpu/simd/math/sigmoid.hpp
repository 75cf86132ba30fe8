// The S-shaped functions tanh, erf and erfc, for one register. None of them branches.
#pragma once

#include <einloom/cpu/simd/math/exponential.hpp>

namespace einloom::detail::simd {

/// 2 t / (1 + t^2) for t = p / q = x P(x^2) / Q(x^2). That is flat at t = 1, so t needs fewer terms than
/// a sigmoid itself would, and their rounding is lost where the sigmoid nears 1.
///
/// `limit` is a point where the result rounds to exactly 1 while q - p is still large enough that fused
/// rounding cannot carry it past 1. So new coefficients need a new limit.
template <const auto& P, const auto& Q, class V, class = native>
EINLOOM_INLINE V sigmoid_curve(V x, V limit) {
  x = clamp(x, limit);
  const V z = x * x, q = polynomial<Q>(z);
  V p;
  if constexpr (of_floats<V> && has_fma) {
    p = x * polynomial<P>(z);
  } else {
    p = fma(x, term<P, 0, V>(), x * z * polynomial<P, 1>(z));  // One step more, and one rounding fewer.
  }
  const V result = p * (q + q) / fma(q, q, p * p);
  return has_fma ? result : clamp(result, broadcast<V>(1));
}

template <class V, class = native>
inline V tanh(V x) {
  return sigmoid_curve<table<V>::tanh_p, table<V>::tanh_q>(x, constant<V>(8.73F, 18.729));
}

template <class V, class = native>
inline V erf(V x) {
  return sigmoid_curve<table<V>::erf_p, table<V>::erf_q>(x, constant<V>(3.82F, 5.861));
}

template <class V, class = native>
inline V erfc(V x) {
  const V size = at_most(abs(x), constant<V>(10.1F, 27.3));
  const V rest = size * polynomial<table<V>::erfc_p>(size) / polynomial<table<V>::erfc_q>(size);
  const auto square = long_product(size, size);
  const auto exponent = ordered_sum(-square.high, rest);
  const V tail = long_exp(exponent.high, exponent.low - square.low) / fma(size, 2, 1);
  return select(x, 2 - tail, tail);
}

}  // namespace einloom::detail::simd
