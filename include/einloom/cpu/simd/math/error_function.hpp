// erf and erfc, for one register. Neither branches.
#pragma once

#include <einloom/cpu/simd/math/exponential.hpp>

namespace einloom::detail::simd {

/// erf is 2 t / (1 + t^2) for a rational t = p / q. That is flat at t = 1, so t needs fewer terms than
/// erf itself would, and their rounding is lost where erf nears 1. The divisor, 2 p q + (q - p)^2, is the
/// dividend and a little more, so the result never passes 1.
template <class V, class = native>
inline V erf(V x) {
  const V size = at_most(abs(x), constant<V>(3.92F, 5.93)), z = size * size;
  const V p = rounded(size * polynomial(z, table<V>::erf_p)), q = polynomial(z, table<V>::erf_q);
  const V gap = q - p, dividend = p * (q + q);
  return flip_sign(dividend / fma(gap, gap, dividend), sign_bits(x));
}

template <class V, class = native>
inline V erfc(V x) {
  const V size = at_most(abs(x), constant<V>(10.1F, 27.3));
  const V rest = size * polynomial(size, table<V>::erfc_p) / polynomial(size, table<V>::erfc_q);
  const auto square = long_product(size, size);
  const auto exponent = ordered_sum(-square.high, rest);
  const V tail = long_exp(exponent.high, exponent.low - square.low) / fma(size, 2, 1);
  return select(x, 2 - tail, tail);
}

}  // namespace einloom::detail::simd
