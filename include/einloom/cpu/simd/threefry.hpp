// Threefry on bundles of 64-bit lanes. It works on 32-bit words, so two registers take the time of one.
#pragma once

#include <cstdint>

#include <einloom/cpu/simd/vector.hpp>
#include <einloom/graph/scalar_threefry.hpp>

namespace einloom::detail::simd {

/// Exchanges the lower half of each lane of `a` with the upper half of that of `b`. It is its own inverse.
template <class V, class = native>
EINLOOM_INLINE twin<V> trade_halves(V a, V b) {
  constexpr std::uint64_t lower = 0xffffffffU;
  return {(a & ~lower) | b >> 32, a << 32 | (b & lower)};
}

template <class X, class = native>
EINLOOM_INLINE X threefry_form(X key, X counter) {
  if constexpr (!is_twin<X>) {
    return threefry_form(twin<X>{key, key}, twin<X>{counter, counter}).low;
  } else if constexpr (is_twin<decltype(key.low)>) {
    return {threefry_form(key.low, counter.low), threefry_form(key.high, counter.high)};
  } else {
    using words = vector<std::uint32_t>;
    using longs = decltype(key.low);
    const X keys = trade_halves(key.low, key.high), counters = trade_halves(counter.low, counter.high);
    scalar::word_pair<words> x{as<words>(counters.low), as<words>(counters.high)};
    scalar::threefry<words>({as<words>(keys.low), as<words>(keys.high)}, x);
    return trade_halves(as<longs>(x.high), as<longs>(x.low));
  }
}

}  // namespace einloom::detail::simd
