// The primitives that primitives.hpp lists, for x86 with 16-byte registers.
#pragma once

#include <einloom/cpu/simd/vector.hpp>

#if defined(__SSE2__) && !defined(__AVX2__)

namespace einloom::detail::simd {

template <class V, class = native>
EINLOOM_INLINE twin<wider<V>> widen_integers(V v) {
  V extension{};
  if constexpr (std::is_signed_v<lane_of<V>>) extension = as<V>(v < 0);
  const twin<V> both = interleave(v, extension);
  return {as<wider<V>>(both.low), as<wider<V>>(both.high)};
}

template <class V, class = native>
EINLOOM_INLINE twin<vector<double>> to_doubles(V v) {
  if constexpr (of_floats<V>) {
    return {_mm_cvtps_pd(v), _mm_cvtps_pd(_mm_movehl_ps(v, v))};
  } else {
    const auto x = as<__m128i>(v);
    return {_mm_cvtepi32_pd(x), _mm_cvtepi32_pd(_mm_unpackhi_epi64(x, x))};
  }
}

template <class T, class = native>
EINLOOM_INLINE vector<T> from_doubles(twin<vector<double>> v) {
  if constexpr (std::is_same_v<T, float>) {
    return _mm_movelh_ps(_mm_cvtpd_ps(v.low), _mm_cvtpd_ps(v.high));
  } else {
    return as<vector<T>>(_mm_unpacklo_epi64(_mm_cvttpd_epi32(v.low), _mm_cvttpd_epi32(v.high)));
  }
}

template <class Narrow, class V, class = native>
EINLOOM_INLINE Narrow narrow_masks(V low, V high) {
  if constexpr (sizeof(lane_of<V>) == 2) {
    return as<Narrow>(_mm_packs_epi16(as<__m128i>(low), as<__m128i>(high)));
  } else {
    return as<Narrow>(_mm_packs_epi32(as<__m128i>(low), as<__m128i>(high)));
  }
}

template <class = native>
EINLOOM_INLINE vector<std::uint32_t> to_upper_halves(vector<std::uint16_t, 8> v) {
  return as<vector<std::uint32_t>>(_mm_unpacklo_epi16(__m128i{}, __m128i{as<long long>(v), 0}));
}

template <class = native>
EINLOOM_INLINE vector<std::uint16_t, 8> upper_halves(vector<std::uint32_t> v) {
  const __m128i upper = _mm_srai_epi32(as<__m128i>(v), 16);
  return as<vector<std::uint16_t, 8>>(_mm_packs_epi32(upper, upper)[0]);
}

#if defined(__F16C__)
constexpr bool converts_float16 = true;

template <class = native>
EINLOOM_INLINE vector<float> native_from_float16(vector<std::uint16_t, 8> v) {
  return _mm_cvtph_ps(__m128i{as<long long>(v), 0});
}

template <class = native>
EINLOOM_INLINE vector<std::uint16_t, 8> native_to_float16(vector<float> v) {
  const __m128i halves = _mm_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
  return as<vector<std::uint16_t, 8>>(halves[0]);
}
#else
constexpr bool converts_float16 = false;
#endif

template <class V, class = native>
EINLOOM_INLINE V at_least(V v, V bound) {
  if constexpr (of_floats<V>) {
    return _mm_max_ps(bound, v);
  } else {
    return _mm_max_pd(bound, v);
  }
}

template <class V, class = native>
EINLOOM_INLINE V at_most(V v, V bound) {
  if constexpr (of_floats<V>) {
    return _mm_min_ps(bound, v);
  } else {
    return _mm_min_pd(bound, v);
  }
}

template <class Mask, class = native>
EINLOOM_INLINE bool any(Mask mask) {
  return _mm_movemask_epi8(as<__m128i>(mask)) != 0;
}

template <class V, class = native>
EINLOOM_INLINE void stream(void* to, V v) {
  if constexpr (sizeof v == width) {
    _mm_stream_si128(static_cast<__m128i*>(to), as<__m128i>(v));
  } else {
    _mm_stream_si64(static_cast<long long*>(to), as<long long>(v));
  }
}

}  // namespace einloom::detail::simd

#endif
