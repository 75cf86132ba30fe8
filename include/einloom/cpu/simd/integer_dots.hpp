// The steps of products with narrow integers, on 32-bit lanes. None of them saturates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <einloom/cpu/simd/pack.hpp>

namespace einloom::detail::simd {

using words = vector<std::uint32_t>;

/// Keeps a sum in its register from step to step, as `accumulate` does.
template <class = native>
EINLOOM_INLINE words settled(words sum) {
#if defined(__SSE2__) && !defined(__clang__) && !defined(__CUDACC__)
  asm volatile("" : "+v"(sum));
#endif
  return sum;
}

template <class = native>
EINLOOM_INLINE words add_in_place(words sum, words more) {
#if defined(__AVX2__) && !defined(__clang__) && !defined(__CUDACC__)
  asm volatile("vpaddd {%1, %0, %0|%0, %0, %1}" : "+v"(sum) : "v"(more));
  return sum;
#else
  return settled(sum + more);
#endif
}

/// One byte for each lane.
template <class Byte, class = native>
EINLOOM_INLINE vector<std::int32_t> load_bytes(const std::byte* from) {
  using wholes = vector<std::int32_t>;
#if defined(__AVX512BW__) && defined(__AVX512DQ__)
  const auto bytes = as<__m128i>(load_bundle<vector<char, 16>>(from));
  return as<wholes>(std::is_signed_v<Byte> ? _mm512_maskz_cvtepi8_epi32(0xffff, bytes)
                                           : _mm512_maskz_cvtepu8_epi32(0xffff, bytes));
#elif defined(__AVX2__)
  const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
  return as<wholes>(std::is_signed_v<Byte> ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes));
#else
  return first_register(
      resize<std::int32_t>(as<vector<Byte>>(wholes{load_bundle<std::int32_t>(from), 0, 0, 0})));
#endif
}

/// `Count` floats, over and over: one, four, or a whole register.
template <int Count, class = native>
EINLOOM_INLINE vector<float> load_repeated(const float* from) {
  if constexpr (Count == 1) return broadcast<vector<float>>(load_bundle<float>(from));
#if defined(__AVX512BW__) && defined(__AVX512DQ__)
  if constexpr (Count == 4) return _mm512_maskz_broadcast_f32x4(0xffff, _mm_loadu_ps(from));
#elif defined(__AVX2__)
  if constexpr (Count == 4) return _mm256_broadcast_ps(reinterpret_cast<const __m128*>(from));
#endif
  return load_bundle<vector<float>>(from);
}

/// What `add_pairs` takes on its right, from lanes of two int16 each.
template <class = native>
EINLOOM_INLINE words arranged_pairs(words pairs) {
  if constexpr (is_arm) {
    const auto each = as<vector<std::int16_t>>(pairs);
    return as<words>(every_second_lane<0>(each, shuffle<across<1>>(each, each)));
  } else {
    return pairs;
  }
}

/// On x86 only.
template <class Words, class = native>
EINLOOM_INLINE Words multiply_pairs([[maybe_unused]] Words left, [[maybe_unused]] Words right) {
#if defined(__AVX512BW__) && defined(__AVX512DQ__)
  return as<words>(_mm512_madd_epi16(as<__m512i>(left), as<__m512i>(right)));
#elif defined(__AVX2__)
  return as<words>(_mm256_madd_epi16(as<__m256i>(left), as<__m256i>(right)));
#elif defined(__SSE2__)
  return as<words>(_mm_madd_epi16(as<__m128i>(left), as<__m128i>(right)));
#else
  static_assert(never<Words>);
#endif
}

/// Each lane gains two products of int16. All the lanes of `left` are equal.
template <class = native>
EINLOOM_INLINE words add_pairs(words sum, words left, words right) {
#if defined(__aarch64__)
  const auto a = as<int16x8_t>(left), b = as<int16x8_t>(right);
  return as<words>(vmlal_high_laneq_s16(vmlal_laneq_s16(as<int32x4_t>(sum), vget_low_s16(b), a, 0), b, a, 1));
#else
  return add_in_place(sum, multiply_pairs(left, right));
#endif
}

/// If it `exists`, `add(sum, left, right)` adds four products of bytes to each lane. Those on the right are
/// signed.
template <class Target>
struct byte_dot {
#if defined(__AVX512VNNI__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
  static constexpr bool exists = true, signed_left = false;
  static EINLOOM_INLINE words add(words sum, words left, words right) {
    return settled(as<words>(_mm512_dpbusd_epi32(as<__m512i>(sum), as<__m512i>(left), as<__m512i>(right))));
  }
#elif defined(__AVXVNNI__) && !(defined(__AVX512BW__) && defined(__AVX512DQ__))
  static constexpr bool exists = true, signed_left = false;
  static EINLOOM_INLINE words add(words sum, words left, words right) {
    return settled(
        as<words>(_mm256_dpbusd_avx_epi32(as<__m256i>(sum), as<__m256i>(left), as<__m256i>(right))));
  }
#elif defined(__ARM_FEATURE_DOTPROD)
  static constexpr bool exists = true, signed_left = true;
  static EINLOOM_INLINE words add(words sum, words left, words right) {
    return as<words>(vdotq_s32(as<int32x4_t>(sum), as<int8x16_t>(left), as<int8x16_t>(right)));
  }
#else
  static constexpr bool exists = false;
#endif
};

}  // namespace einloom::detail::simd
