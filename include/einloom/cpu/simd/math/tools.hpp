// What the math kernels share: polynomials, whole numbers kept in the low bits, and sums of two words.
//
// No kernel lets a bare product feed a sum, so its results do not depend on what a compiler contracts.
#pragma once

#include <utility>

#include <einloom/cpu/simd/math/coefficients.hpp>
#include <einloom/cpu/simd/primitives.hpp>

namespace einloom::detail::simd {

/// One constant for each type of lane.
template <class V, class = native>
EINLOOM_INLINE V constant(float for_floats, double for_doubles) {
  return broadcast<V>(of_floats<V> ? for_floats : for_doubles);
}

template <class V>
using table = coefficients<lane_of<V>>;

#if defined(__AVX2__) && !defined(__clang__)
constexpr bool stores_terms = width == 32;
#else
constexpr bool stores_terms = false;
#endif

/// Never written. With 16 registers, g++ broadcasts a constant again for each use, while a variable
/// becomes a memory operand of the multiplication.
template <const auto& Terms, int Position, class V>
inline constinit V stored_term = Terms[Position] - V{};

template <const auto& Terms, int Position, class V, class = native>
EINLOOM_INLINE V term() {
  if constexpr (stores_terms) {
    return stored_term<Terms, Position, V>;
  } else {
    return broadcast<V>(Terms[Position]);
  }
}

template <const auto& Terms, int Last, int Stride, class V, int... Step, class = native>
EINLOOM_INLINE V horner(V x, std::integer_sequence<int, Step...>) {
  V sum = term<Terms, Last, V>();
  ((sum = fma(sum, x, term<Terms, Last - Stride*(Step + 1), V>())), ...);
  return sum;
}

/// Terms[First] + Terms[First + 1] x + ... A long one runs as two chains, to halve its latency.
template <const auto& Terms, int First = 0, class V, class = native>
EINLOOM_INLINE V polynomial(V x) {
  constexpr int degree = int{sizeof Terms / sizeof Terms[0]} - 1 - First;
  if constexpr (degree < 9) {
    return horner<Terms, First + degree, 1>(x, std::make_integer_sequence<int, degree>{});
  } else {
    constexpr int evens = (degree - 2) / 2, odds = (degree - 1) / 2;
    const V square = x * x;
    const V even = horner<Terms, First + 2 * evens + 2, 2>(square, std::make_integer_sequence<int, evens>{});
    const V odd = horner<Terms, First + 2 * odds + 1, 2>(square, std::make_integer_sequence<int, odds>{});
    return fma(fma(even, x, odd), x, term<Terms, First, V>());
  }
}

/// Added to a number, this rounds it to a whole one, and leaves that in the low bits of the sum.
template <class V>
inline constexpr auto rounder = all_whole<V> * 3 / 2;

/// 2^(n - bias), given `n + rounder`.
template <class V, class = native>
EINLOOM_INLINE V power_of_two(V shifted) {
  return as<V>(as<bits_of<V>>(shifted) << fraction_bits<V>);
}

template <class V, class = native>
EINLOOM_INLINE V clamp(V v, V bound) {
  return at_most(at_least(v, -bound), bound);
}

/// A number with about twice the digits of a lane.
template <class V>
struct two_words {
  V high, low;
};

/// Exact if `a` is zero, or its exponent is at least that of `b`.
template <class V, class = native>
EINLOOM_INLINE two_words<V> ordered_sum(V a, V b) {
  const V sum = a + b;
  return {sum, (a - sum) + b};
}

template <class V, class = native>
EINLOOM_INLINE two_words<V> long_product(V a, V b) {
  const V product = rounded(a * b);
  if constexpr (has_fma) {
    return {product, fma(a, b, -product)};
  } else {
    const auto upper = broadcast<bits_of<V>>(~std::uint64_t{0} << (fraction_bits<V> / 2 + 1));
    const V a_high = keep(upper, a), a_low = a - a_high, b_high = keep(upper, b), b_low = b - b_high;
    return {product,
            fma(a_low, b_low, fma(a_low, b_high, fma(a_high, b_low, fma(a_high, b_high, -product))))};
  }
}

}  // namespace einloom::detail::simd
