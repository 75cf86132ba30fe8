// Copies elements between two places that tables of offsets describe. It packs factors and scatters results,
// so it is templated on their size alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include <einloom/cpu/contract/seam.hpp>
#include <einloom/cpu/fetcher.hpp>
#include <einloom/cpu/simd/simd.hpp>
#include <einloom/graph/list.hpp>

namespace einloom::detail::contracting {

/// Up to 64 *strips* of a way: `side` entries each, of which the last overlaps the one before.
struct strips {
  const index_t *to, *from;
  index_t side, count, last;
  std::uint64_t all = 0, dense_to = 0, dense_from = 0, same_from = 0;

  EINLOOM_NOINLINE strips(const table_copy::way& way, index_t first, index_t full_side)
      : to(way.to + first), from(way.from + first), side(smaller(full_side, way.count)) {
    last = way.count - first - side;
    count = smaller<index_t>((last + 2 * side - 1) / side, 64);
    for (index_t k = 0; k < count; ++k) {
      const std::uint64_t bit = std::uint64_t{1} << k;
      all |= bit;
      if (side != full_side) continue;
      dense_to |= is_evenly_spaced(to + start(k), side, 1) ? bit : 0;
      dense_from |= is_evenly_spaced(from + start(k), side, 1) ? bit : 0;
      same_from |= is_evenly_spaced(from + start(k), side, 0) ? bit : 0;
    }
  }

  index_t start(index_t k) const { return smaller(k * side, last); }
};

template <int Size, class Target>
class table_copier {
 public:
  static void copy(const table_copy& c) {
    for (index_t i = 0; i < c.inner.count; i += 64 * side) {
      const strips inner(c.inner, i, side);
      for (index_t m = 0; m < c.middle.count; m += 64 * side) {
        const strips middle(c.middle, m, side);
        for (index_t k = 0; k < c.outer.count; ++k)
          copy_plane(c.to + c.outer.to[k] * Size, c.from + c.outer.from[k] * Size, middle, inner, c.scatters,
                     static_cast<std::uintptr_t>(c.ahead) * Size);
      }
    }
  }

 private:
  static constexpr int side = transpose_side<Size, Target>;

  static EINLOOM_INLINE void copy_plane(std::byte* to, const std::byte* from, const strips middle,
                                        const strips inner, bool scatters, std::uintptr_t ahead) {
    const std::uint64_t straight = inner.dense_to & inner.dense_from;
    if (straight != 0) copy_straight(to, from, middle, inner, scatters, ahead);
    for (std::uint64_t rest = inner.all & ~straight; rest != 0; rest &= rest - 1) {
      const int strip = __builtin_ctzll(rest);
      const index_t* const inner_to = inner.to + inner.start(strip);
      const index_t* const inner_from = inner.from + inner.start(strip);
      const bool dense = (inner.dense_to >> strip & 1) != 0;
      for (index_t m = 0; m < middle.count; ++m) {
        const index_t* const middle_to = middle.to + middle.start(m);
        const index_t* const middle_from = middle.from + middle.start(m);
        if constexpr (side > 1) {
          if (dense && (middle.dense_from >> m & 1) != 0) {
            const auto later = reinterpret_cast<std::uintptr_t>(scatters ? to + *inner_to * Size
                                                                         : from + *middle_from * Size) +
                               ahead;
            const index_t* const lines = scatters ? middle_to : inner_from;
            EINLOOM_UNROLL
            for (int k = 0; k < side; ++k) fetch(later + static_cast<std::uintptr_t>(lines[k]) * Size);

            transpose(to + *inner_to * Size, middle_to, from + *middle_from * Size, inner_from,
                      std::make_integer_sequence<int, side>{});
            continue;
          }
        }
        for (index_t row = 0; row < middle.side; ++row) {
          copy_row(to + middle_to[row] * Size, inner_to, from + middle_from[row] * Size, inner_from,
                   inner.side, dense, (inner.same_from >> strip & 1) != 0);
        }
      }
    }
  }

  /// The strips that are contiguous on both sides, row by row.
  static EINLOOM_INLINE void copy_straight(std::byte* to, const std::byte* from, const strips& middle,
                                           const strips& inner, bool scatters, std::uintptr_t ahead) {
    index_t to_strips[64], from_strips[64], count = 0;
    for (std::uint64_t rest = inner.dense_to & inner.dense_from; rest != 0; rest &= rest - 1, ++count) {
      to_strips[count] = inner.to[inner.start(__builtin_ctzll(rest))] * Size;
      from_strips[count] = inner.from[inner.start(__builtin_ctzll(rest))] * Size;
    }
    const index_t* const far_strips = scatters ? to_strips : from_strips;
    for (index_t row = 0, end = middle.start(middle.count - 1) + middle.side; row < end; ++row) {
      std::byte* const target = to + middle.to[row] * Size;
      const std::byte* const source = from + middle.from[row] * Size;
      const auto later = reinterpret_cast<std::uintptr_t>(scatters ? target : source) + ahead;
      for (index_t k = 0; k < count; ++k) {
        fetch(later + static_cast<std::uintptr_t>(far_strips[k]));
        simd::store_bundle<false>(target + to_strips[k], simd::load_bundle<simd::vector<char, side * Size>>(
                                                             source + from_strips[k]));
      }
    }
  }

  static EINLOOM_INLINE void copy_row(std::byte* to, const index_t* to_offsets, const std::byte* from,
                                      const index_t* from_offsets, index_t count, bool dense, bool same) {
    if constexpr (side > 1) {
      if (dense)
        return gather(to + *to_offsets * Size, from, from_offsets, same,
                      std::make_integer_sequence<int, side>{});
    }
    for (index_t k = 0; k < count; ++k)
      std::memcpy(to + to_offsets[k] * Size, from + from_offsets[k] * Size, Size);
  }

  template <int... K>
  static EINLOOM_INLINE void gather(std::byte* to, const std::byte* from, const index_t* offsets, bool same,
                                    std::integer_sequence<int, K...>) {
    using bits = simd::integer<Size>;
    using row = simd::vector<bits, side * Size>;
    if (same)
      return simd::store_bundle<false>(to,
                                       simd::broadcast<row>(simd::load_bundle<bits>(from + *offsets * Size)));
    (std::memcpy(to + K * Size, from + offsets[K] * Size, Size), ...);
  }

  template <int... K>
  static EINLOOM_INLINE void transpose(std::byte* to, const index_t* to_rows, const std::byte* from,
                                       const index_t* from_rows, std::integer_sequence<int, K...> numbers) {
    using row = simd::vector<simd::integer<Size>, side * Size>;
    const row loaded[] = {simd::load_bundle<row>(from + from_rows[K] * Size)...};
    simd::transpose_rows<1>(
        loaded, [&](int k) EINLOOM_LAMBDA_INLINE { return to + to_rows[k] * Size; }, numbers);
  }
};

}  // namespace einloom::detail::contracting
