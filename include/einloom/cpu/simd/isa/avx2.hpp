// The primitives that primitives.hpp lists, for x86 with 32-byte registers.
#pragma once

#include <einloom/cpu/simd/vector.hpp>

#if defined(__AVX2__) && !(defined(__AVX512BW__) && defined(__AVX512DQ__))

namespace einloom::detail::simd {

template <class V, class = native>
EINLOOM_INLINE wider<V> extend(__m128i half) {
  using T = lane_of<V>;
  // clang-format off
  if constexpr (std::is_same_v<T, std::int8_t>) return as<wider<V>>(_mm256_cvtepi8_epi16(half));
  else if constexpr (std::is_same_v<T, std::uint8_t>) return as<wider<V>>(_mm256_cvtepu8_epi16(half));
  else if constexpr (std::is_same_v<T, std::int16_t>) return as<wider<V>>(_mm256_cvtepi16_epi32(half));
  else if constexpr (std::is_same_v<T, std::uint16_t>) return as<wider<V>>(_mm256_cvtepu16_epi32(half));
  else if constexpr (std::is_same_v<T, std::int32_t>) return as<wider<V>>(_mm256_cvtepi32_epi64(half));
  else return as<wider<V>>(_mm256_cvtepu32_epi64(half));
  // clang-format on
}

template <class V, class = native>
EINLOOM_INLINE twin<wider<V>> widen_integers(V v) {
  const auto x = as<__m256i>(v);
  return {extend<V>(_mm256_castsi256_si128(x)), extend<V>(_mm256_extracti128_si256(x, 1))};
}

template <class V, class = native>
EINLOOM_INLINE twin<vector<double>> to_doubles(V v) {
  if constexpr (of_floats<V>) {
    return {_mm256_cvtps_pd(_mm256_castps256_ps128(v)), _mm256_cvtps_pd(_mm256_extractf128_ps(v, 1))};
  } else {
    const auto x = as<__m256i>(v);
    return {_mm256_cvtepi32_pd(_mm256_castsi256_si128(x)),
            _mm256_cvtepi32_pd(_mm256_extracti128_si256(x, 1))};
  }
}

template <class T, class = native>
EINLOOM_INLINE vector<T> from_doubles(twin<vector<double>> v) {
  if constexpr (std::is_same_v<T, float>) {
    return _mm256_set_m128(_mm256_cvtpd_ps(v.high), _mm256_cvtpd_ps(v.low));
  } else {
    return as<vector<T>>(_mm256_set_m128i(_mm256_cvttpd_epi32(v.high), _mm256_cvttpd_epi32(v.low)));
  }
}

template <class Narrow, class V, class = native>
EINLOOM_INLINE Narrow narrow_masks(V low, V high) {
  const auto a = as<__m256i>(low), b = as<__m256i>(high);
  const __m256i packed = sizeof(lane_of<V>) == 2 ? _mm256_packs_epi16(a, b) : _mm256_packs_epi32(a, b);
  return as<Narrow>(_mm256_permute4x64_epi64(packed, 0b11'01'10'00));
}

template <class = native>
EINLOOM_INLINE vector<std::uint8_t> pad(vector<std::uint8_t, 16> v) {
  return as<vector<std::uint8_t>>(_mm256_castsi128_si256(as<__m128i>(v)));
}

template <class = native>
EINLOOM_INLINE vector<std::uint32_t> to_upper_halves(vector<std::uint16_t, 16> v) {
  // The load itself makes the two copies, so this is one shuffle.
  constexpr vector<std::uint32_t> places{0x01008080, 0x03028080, 0x05048080, 0x07068080,
                                         0x09088080, 0x0b0a8080, 0x0d0c8080, 0x0f0e8080};
  return as<vector<std::uint32_t>>(
      _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(as<__m128i>(v)), as<__m256i>(places)));
}

template <class = native>
EINLOOM_INLINE vector<std::uint16_t, 16> upper_halves(vector<std::uint32_t> v) {
  const auto upper = as<__m256i>(v >> 16);
  return as<vector<std::uint16_t, 16>>(
      _mm_packus_epi32(_mm256_castsi256_si128(upper), _mm256_extracti128_si256(upper, 1)));
}

#if defined(__F16C__)
constexpr bool converts_float16 = true;

template <class = native>
EINLOOM_INLINE vector<float> native_from_float16(vector<std::uint16_t, 16> v) {
  return _mm256_cvtph_ps(as<__m128i>(v));
}

template <class = native>
EINLOOM_INLINE vector<std::uint16_t, 16> native_to_float16(vector<float> v) {
  return as<vector<std::uint16_t, 16>>(_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}
#else
constexpr bool converts_float16 = false;
#endif

template <class V, class = native>
EINLOOM_INLINE V at_least(V v, V bound) {
  if constexpr (of_floats<V>) {
    return _mm256_max_ps(bound, v);
  } else {
    return _mm256_max_pd(bound, v);
  }
}

template <class V, class = native>
EINLOOM_INLINE V at_most(V v, V bound) {
  if constexpr (of_floats<V>) {
    return _mm256_min_ps(bound, v);
  } else {
    return _mm256_min_pd(bound, v);
  }
}

template <class Mask, class = native>
EINLOOM_INLINE bool any(Mask mask) {
  return _mm256_movemask_epi8(as<__m256i>(mask)) != 0;
}

template <class V, class = native>
EINLOOM_INLINE void stream(void* to, V v) {
  if constexpr (sizeof v == width) {
    _mm256_stream_si256(static_cast<__m256i*>(to), as<__m256i>(v));
  } else {
    _mm_stream_si128(static_cast<__m128i*>(to), as<__m128i>(v));
  }
}

}  // namespace einloom::detail::simd

#endif
