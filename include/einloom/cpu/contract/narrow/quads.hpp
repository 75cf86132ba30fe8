// Brings a strip of a right of bytes into quads. A *line* holds one quad for each of 16 columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include <einloom/cpu/contract/sums.hpp>

namespace einloom::detail::contracting {

inline constexpr index_t line_columns = 16, strip_columns = 64;

/// The lines of 16 columns lie end to end, and those of the next 16 start `gap` bytes later.
struct quad_strip {
  const std::byte* data;
  index_t gap;
};

template <class Target>
class quad_gatherer {
 public:
  /// For `count` terms at these offsets.
  quad_gatherer(const index_t* offsets, index_t count)
      : terms_(offsets), count_(count), in_lines_(count % 4 == 0) {
    for (index_t k = 0; k < count; ++k)
      in_lines_ = in_lines_ && offsets[k] == offsets[0] + k / 4 * 64 + k % 4;
    contiguous_ = is_evenly_spaced(offsets, count, 1);
  }

  bool has_terms_in_lines() const { return in_lines_; }

  /// Whether the strip with these columns is in whole lines already.
  bool lies_in_lines(const index_t* columns_at, index_t count) const {
    if (!in_lines_ || count % line_columns != 0) return false;
    const index_t gap = where(nullptr, columns_at, count).gap;
    for (index_t c = 0; c < count; c += line_columns) {
      if (columns_at[c] != columns_at[0] + c / line_columns * gap ||
          !is_evenly_spaced(columns_at + c, line_columns, 4))
        return false;
    }
    return true;
  }

  quad_strip where(const std::byte* from, const index_t* columns_at, index_t count) const {
    return {from == nullptr ? nullptr : from + columns_at[0] + terms_[0],
            count > line_columns ? columns_at[line_columns] - columns_at[0] : 0};
  }

  static constexpr index_t bytes_for(index_t count) { return 4 * gap_for(count); }

  /// Terms and columns that are missing get any value.
  EINLOOM_NOINLINE quad_strip gather(std::byte* to, const std::byte* from, const index_t* columns_at,
                                     index_t count) const {
    const index_t gap = gap_for(count_);
    if (count == strip_columns && is_evenly_spaced(columns_at, count, 1)) {
      interleave<4>(to, gap, from + columns_at[0]);
      return {to, gap};
    }
    for (index_t c = 0; c < count; c += line_columns) {
      index_t own[line_columns];
      for (index_t k = 0; k < line_columns; ++k) own[k] = columns_at[smaller(c + k, count - 1)];
      std::byte* const line = to + c / line_columns * gap;
      if (is_evenly_spaced(own, line_columns, 1)) {
        interleave<1>(line, gap, from + own[0]);
      } else {
        pick(line, from, own, contiguous_ ? transpose(line, from + terms_[0], own) : 0);
      }
    }
    return {to, gap};
  }

 private:
  using bytes = simd::vector<std::uint8_t, 16>;
  using shorts = simd::vector<std::uint16_t, 16>;
  using four_quads = simd::vector<std::uint32_t, 16>;

  /// It is an odd number of cache lines, which spreads a strip over the cache's sets.
  static constexpr index_t gap_for(index_t count) { return ((count + 3) / 4 | 1) * 64; }

  index_t term(index_t k) const { return terms_[smaller(k, count_ - 1)]; }

  /// From columns that are contiguous.
  template <int Lines>
  EINLOOM_INLINE void interleave(std::byte* to, index_t gap, const std::byte* from) const {
    for (index_t k = 0, count = count_; k < count; k += 4, to += 64) {
      const std::byte* const source[] = {from + term(k), from + term(k + 1), from + term(k + 2),
                                         from + term(k + 3)};
      repeat<4>([&](int t)
                    EINLOOM_LAMBDA_INLINE { fetch(reinterpret_cast<std::uintptr_t>(source[t]) + 128); });
      repeat<Lines>([&](int line) EINLOOM_LAMBDA_INLINE {
        const auto row = [&](int t) EINLOOM_LAMBDA_INLINE {
          return simd::load_bundle<bytes>(source[t] + 16 * line);
        };
        const auto first = simd::interleave(row(0), row(1)), second = simd::interleave(row(2), row(3));
        std::byte* const place = to + line * gap;
        simd::store_bundle<false>(
            place, simd::interleave(simd::as<shorts>(first.low), simd::as<shorts>(second.low)));
        simd::store_bundle<false>(
            place + 32, simd::interleave(simd::as<shorts>(first.high), simd::as<shorts>(second.high)));
      });
    }
  }

  /// From terms that are contiguous. Returns how many it took.
  index_t transpose(std::byte* to, const std::byte* from, const index_t* columns_at) const {
    const index_t whole = count_ & -16;
    const auto ahead = static_cast<std::uintptr_t>(2 * (columns_at[4] - columns_at[0]));
    for (index_t c = 0; c < line_columns; c += 4) {
      const std::byte* const source[] = {from + columns_at[c], from + columns_at[c + 1],
                                         from + columns_at[c + 2], from + columns_at[c + 3]};
      for (index_t k = 0; k < whole; k += 16) {
        fetch(reinterpret_cast<std::uintptr_t>(source[k / 16 & 3] + k) + ahead);
        const auto row = [&](int t)
                             EINLOOM_LAMBDA_INLINE { return simd::load_bundle<four_quads>(source[t] + k); };
        const four_quads square[] = {row(0), row(1), row(2), row(3)};
        simd::transpose_rows<1>(
            square, [&](int quad) EINLOOM_LAMBDA_INLINE { return to + 16 * k + 64 * quad + 4 * c; },
            std::make_integer_sequence<int, 4>{});
      }
    }
    return whole;
  }

  /// The terms from `first` on, wherever they lie.
  void pick(std::byte* to, const std::byte* from, const index_t* columns_at, index_t first) const {
    const bool in_quads = is_evenly_spaced(columns_at, line_columns, 4);
    for (index_t k = first; k < count_; k += 4) {
      const index_t at[] = {term(k), term(k + 1), term(k + 2), term(k + 3)};
      std::byte* const line = to + 16 * k;
      if (!is_evenly_spaced(at, 4, 1)) {
        for (index_t c = 0; c < line_columns; ++c) {
          const std::byte* const column = from + columns_at[c];
          repeat<4>([&](int t) EINLOOM_LAMBDA_INLINE { line[4 * c + t] = column[at[t]]; });
        }
      } else if (in_quads) {
        std::memcpy(line, from + columns_at[0] + at[0], 64);
      } else {
        for (index_t c = 0; c < line_columns; ++c) std::memcpy(line + 4 * c, from + columns_at[c] + at[0], 4);
      }
    }
  }

  const index_t* terms_;
  index_t count_;
  bool in_lines_, contiguous_;
};

}  // namespace einloom::detail::contracting
