// The primitives that primitives.hpp lists, for x86 with 64-byte registers.
#pragma once

#include <einloom/cpu/simd/vector.hpp>

#if defined(__AVX512BW__) && defined(__AVX512DQ__)

// g++ 12 warns about the operand that its own unmasked intrinsics leave undefined.
#if !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

namespace einloom::detail::simd {

template <class V, class = native>
EINLOOM_INLINE wider<V> extend(__m256i half) {
  using T = lane_of<V>;
  // clang-format off
  if constexpr (std::is_same_v<T, std::int8_t>) return as<wider<V>>(_mm512_cvtepi8_epi16(half));
  else if constexpr (std::is_same_v<T, std::uint8_t>) return as<wider<V>>(_mm512_cvtepu8_epi16(half));
  else if constexpr (std::is_same_v<T, std::int16_t>) return as<wider<V>>(_mm512_cvtepi16_epi32(half));
  else if constexpr (std::is_same_v<T, std::uint16_t>) return as<wider<V>>(_mm512_cvtepu16_epi32(half));
  else if constexpr (std::is_same_v<T, std::int32_t>) return as<wider<V>>(_mm512_cvtepi32_epi64(half));
  else return as<wider<V>>(_mm512_cvtepu32_epi64(half));
  // clang-format on
}

template <class V, class = native>
EINLOOM_INLINE twin<wider<V>> widen_integers(V v) {
  const auto x = as<__m512i>(v);
  return {extend<V>(_mm512_castsi512_si256(x)), extend<V>(_mm512_extracti64x4_epi64(x, 1))};
}

template <class V, class = native>
EINLOOM_INLINE twin<vector<double>> to_doubles(V v) {
  if constexpr (of_floats<V>) {
    return {_mm512_cvtps_pd(_mm512_castps512_ps256(v)), _mm512_cvtps_pd(_mm512_extractf32x8_ps(v, 1))};
  } else {
    const auto x = as<__m512i>(v);
    return {_mm512_cvtepi32_pd(_mm512_castsi512_si256(x)),
            _mm512_cvtepi32_pd(_mm512_extracti64x4_epi64(x, 1))};
  }
}

template <class T, class = native>
EINLOOM_INLINE vector<T> from_doubles(twin<vector<double>> v) {
  if constexpr (std::is_same_v<T, float>) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(v.low)), _mm512_cvtpd_ps(v.high), 1);
  } else {
    const __m512i low = _mm512_castsi256_si512(_mm512_cvttpd_epi32(v.low));
    return as<vector<T>>(_mm512_inserti64x4(low, _mm512_cvttpd_epi32(v.high), 1));
  }
}

template <class Narrow, class V, class = native>
EINLOOM_INLINE Narrow narrow_masks(V low, V high) {
  const auto a = as<__m512i>(low), b = as<__m512i>(high);
  const __m512i packed = sizeof(lane_of<V>) == 2 ? _mm512_packs_epi16(a, b) : _mm512_packs_epi32(a, b);
  const __m512i order{0, 2, 4, 6, 1, 3, 5, 7};
  return as<Narrow>(_mm512_permutexvar_epi64(order, packed));
}

template <class V, class = native>
EINLOOM_INLINE vector<std::uint8_t> pad(V v) {
  if constexpr (sizeof(V) == 16) {
    return as<vector<std::uint8_t>>(_mm512_castsi128_si512(as<__m128i>(v)));
  } else {
    return as<vector<std::uint8_t>>(_mm512_castsi256_si512(as<__m256i>(v)));
  }
}

template <class = native>
EINLOOM_INLINE vector<std::uint32_t> to_upper_halves(vector<std::uint16_t, 32> v) {
  return extend<vector<std::uint16_t>>(as<__m256i>(v)) << 16;
}

template <class = native>
EINLOOM_INLINE vector<std::uint16_t, 32> upper_halves(vector<std::uint32_t> v) {
  return as<vector<std::uint16_t, 32>>(_mm512_cvtepi32_epi16(as<__m512i>(v >> 16)));
}

constexpr bool converts_float16 = true;

template <class = native>
EINLOOM_INLINE vector<float> native_from_float16(vector<std::uint16_t, 32> v) {
  return _mm512_cvtph_ps(as<__m256i>(v));
}

template <class = native>
EINLOOM_INLINE vector<std::uint16_t, 32> native_to_float16(vector<float> v) {
  return as<vector<std::uint16_t, 32>>(_mm512_maskz_cvtps_ph(0xffff, v, _MM_FROUND_TO_NEAREST_INT));
}

template <class V, class = native>
EINLOOM_INLINE V at_least(V v, V bound) {
  if constexpr (of_floats<V>) {
    return _mm512_max_ps(bound, v);
  } else {
    return _mm512_max_pd(bound, v);
  }
}

template <class V, class = native>
EINLOOM_INLINE V at_most(V v, V bound) {
  if constexpr (of_floats<V>) {
    return _mm512_min_ps(bound, v);
  } else {
    return _mm512_min_pd(bound, v);
  }
}

template <class V, class = native>
EINLOOM_INLINE V native_scale(V v, V n) {
  if constexpr (of_floats<V>) {
    return _mm512_scalef_ps(v, n);
  } else {
    return _mm512_scalef_pd(v, n);
  }
}

template <class Mask, class = native>
EINLOOM_INLINE bool any(Mask mask) {
  if constexpr (sizeof(lane_of<Mask>) == 4) {
    return _mm512_movepi32_mask(as<__m512i>(mask)) != 0;
  } else {
    return _mm512_movepi64_mask(as<__m512i>(mask)) != 0;
  }
}

template <class V, class = native>
EINLOOM_INLINE void stream(void* to, V v) {
  if constexpr (sizeof v == width) {
    _mm512_stream_si512(static_cast<__m512i*>(to), as<__m512i>(v));
  } else {
    _mm256_stream_si256(static_cast<__m256i*>(to), as<__m256i>(v));
  }
}

}  // namespace einloom::detail::simd

#if !defined(__clang__)
#pragma GCC diagnostic pop
#endif

#endif
