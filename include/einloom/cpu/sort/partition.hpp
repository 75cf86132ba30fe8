// Partitions keys in place, a register at a time. This is the only part of a sort that knows instruction
// sets.
#pragma once

#include <cstdint>

#include <einloom/cpu/simd/pack.hpp>

namespace einloom::detail::sorting {

/// SSE2 can neither shuffle by a table nor compare 64 bits, so there a register may hold one key.
#if defined(__SSE4_2__) || defined(__aarch64__)
constexpr bool shuffles_by_table = true;
#else
constexpr bool shuffles_by_table = false;
#endif

/// Bit k is set if lane k is greater than the pivot's.
template <class V, class = native>
EINLOOM_INLINE unsigned lanes_above(V v, V pivot) {
  using simd::as;
  constexpr bool narrow = sizeof(simd::lane_of<V>) == 4;
  if constexpr (simd::lane_count<V> == 1) {
    return v[0] > pivot[0] ? 1 : 0;
  } else {
#if defined(__AVX512BW__) && defined(__AVX512DQ__)
    if constexpr (narrow) return _mm512_cmpgt_epi32_mask(as<__m512i>(v), as<__m512i>(pivot));
    return _mm512_cmpgt_epi64_mask(as<__m512i>(v), as<__m512i>(pivot));
#elif defined(__AVX2__)
    return static_cast<unsigned>(narrow ? _mm256_movemask_ps(as<__m256>(v > pivot))
                                        : _mm256_movemask_pd(as<__m256d>(v > pivot)));
#elif defined(__SSE2__)
    return static_cast<unsigned>(narrow ? _mm_movemask_ps(as<__m128>(v > pivot))
                                        : _mm_movemask_pd(as<__m128d>(v > pivot)));
#else
    return vaddvq_u32(as<uint32x4_t>(v > pivot) & (narrow ? uint32x4_t{1, 2, 4, 8} : uint32x4_t{1, 0, 2, 0}));
#endif
  }
}

/// For each set of lanes, the shuffle that moves them to the end. A shuffle counts in pieces of a lane.
template <class Piece, int Lanes, int Pieces>
struct split_table {
  alignas(32) Piece at[1 << Lanes][Lanes * Pieces]{};

  constexpr split_table() {
    for (int set = 0; set < 1 << Lanes; ++set) {
      int low = 0, high = (Lanes - __builtin_popcount(static_cast<unsigned>(set))) * Pieces;
      for (int k = 0; k < Lanes * Pieces; ++k)
        at[set][(set >> k / Pieces & 1) != 0 ? high++ : low++] = static_cast<Piece>(k);
    }
  }
};
template <class Piece, int Lanes, int Pieces>
inline constexpr split_table<Piece, Lanes, Pieces> splits{};

/// The lanes that are not in `set`, in their order, and then those that are.
template <class V, class = native>
EINLOOM_INLINE V split_lanes(V v, [[maybe_unused]] unsigned set) {
  using simd::as;
  constexpr int lanes = simd::lane_count<V>, size = sizeof(simd::lane_of<V>);
  if constexpr (lanes == 1) {
    return v;
  } else {
#if defined(__AVX512BW__) && defined(__AVX512DQ__)
    const auto x = as<__m512i>(v);
    const unsigned last = ~0U << (lanes - __builtin_popcount(set));
    if constexpr (size == 4) {
      return as<V>(_mm512_mask_expand_epi32(_mm512_maskz_compress_epi32(static_cast<__mmask16>(~set), x),
                                            static_cast<__mmask16>(last),
                                            _mm512_maskz_compress_epi32(static_cast<__mmask16>(set), x)));
    } else {
      return as<V>(_mm512_maskz_permutexvar_epi64(
          0xff,
          _mm512_maskz_cvtepu8_epi64(
              0xff, _mm_cvtsi64_si128(simd::load_bundle<long long>(splits<std::uint8_t, lanes, 1>.at[set]))),
          x));
    }
#elif defined(__AVX2__)
    return as<V>(_mm256_permutevar8x32_epi32(
        as<__m256i>(v), as<__m256i>(simd::load_bundle<V>(splits<std::int32_t, lanes, size / 4>.at[set]))));
#elif defined(__SSE2__)
    return as<V>(_mm_shuffle_epi8(
        as<__m128i>(v), as<__m128i>(simd::load_bundle<V>(splits<std::uint8_t, lanes, size>.at[set]))));
#else
    return as<V>(vqtbl1q_u8(as<uint8x16_t>(v),
                            as<uint8x16_t>(simd::load_bundle<V>(splits<std::uint8_t, lanes, size>.at[set]))));
#endif
  }
}

/// Moves the keys above `pivot` to the end, and returns how many are not. They fill at least 16 registers.
///
/// Some registers from each end are set aside. Each of the others is then written whole at both ends of the
/// room that this leaves, and the next are read from the side that has less of it.
template <class Key, class = native>
EINLOOM_NOINLINE index_t partition_keys(Key* keys, index_t count, Key pivot) {
  using V = simd::vector<Key, shuffles_by_table ? simd::width : sizeof(Key)>;
  constexpr index_t lanes = simd::lane_count<V>, at_once = 8, stretch = at_once * lanes;
  const V pivots = V{} + pivot;
  Key *low = keys, *high = keys + count, *first = low + stretch, *last = high - stretch;
  const auto put = [&](V v, index_t present) EINLOOM_LAMBDA_INLINE {
    const unsigned above = lanes_above(v, pivots) & (present == lanes ? ~0U : (1U << present) - 1);
    const index_t moved = lanes == 1 ? index_t{above} : __builtin_popcountll(above);
    v = split_lanes(v, above);
    __builtin_memcpy(low, &v, sizeof(V));
    __builtin_memcpy(high - lanes, &v, sizeof(V));
    low += present - moved;
    high -= moved;
  };
  const auto take = [&](index_t length) EINLOOM_LAMBDA_INLINE {
    return first - low <= high - last ? (first += length) - length : last -= length;
  };

  V aside[2 * at_once];
  EINLOOM_UNROLL
  for (index_t k = 0; k < at_once; ++k) {
    aside[k] = simd::load_bundle<V>(low + k * lanes);
    aside[at_once + k] = simd::load_bundle<V>(last + k * lanes);
  }
  put(simd::load_bundle<V>(first), count & (lanes - 1));
  first += count & (lanes - 1);
  while (last - first >= stretch) {
    const Key* const from = take(stretch);
    V v[at_once];
    EINLOOM_UNROLL
    for (index_t k = 0; k < at_once; ++k) v[k] = simd::load_bundle<V>(from + k * lanes);
    EINLOOM_UNROLL
    for (index_t k = 0; k < at_once; ++k) put(v[k], lanes);
  }
  // Once the rest has been set aside too, the room is in one piece.
  V rest[at_once];
  EINLOOM_UNROLL
  for (index_t k = 0; k < at_once; ++k) rest[k] = simd::load_bundle<V>(first + k * lanes);
  for (index_t k = 0; k * lanes < last - first; ++k) put(rest[k], lanes);
  EINLOOM_UNROLL
  for (index_t k = 0; k < 2 * at_once; ++k) put(aside[k], lanes);
  return low - keys;
}

}  // namespace einloom::detail::sorting
