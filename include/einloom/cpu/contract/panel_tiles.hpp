// The kernel that large products spend their time in. It knows its layout, so its inner loop reads no tables.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cpu/contract/sums.hpp>

namespace einloom::detail::contracting {

/// The right's elements are `Stored`.
template <class Value, class Stored = typename Value::value_type>
struct panel_tiles {
  using T = typename Value::value_type;
  static constexpr int lanes = Value::lanes;
  static constexpr index_t most_copied_terms = 2048 / sizeof(T);

  /// Complex numbers are taken apart only within each 16 bytes, which is quicker, and leaves them out of
  /// order.
  static EINLOOM_INLINE Value load_shuffled(const Stored* from) {
    if constexpr (complex_float<T>) {
      constexpr int group = 32 / sizeof(T);
      const auto both = simd::load_bundle<simd::twin<decltype(Value::real.data)>>(from);
      return {{simd::shuffle<simd::every_second_within<lanes, group, 0>>(both.low, both.high)},
              {simd::shuffle<simd::every_second_within<lanes, group, 1>>(both.low, both.high)}};
    } else {
      return load_widened<Value>(from);
    }
  }

  static EINLOOM_INLINE Value in_order(Value x) {
    constexpr int group = 32 / sizeof(T);
    const auto low = simd::shuffle<simd::alternating_within<lanes, group, 0>>(x.real.data, x.imag.data),
               high = simd::shuffle<simd::alternating_within<lanes, group, 1>>(x.real.data, x.imag.data);
    return {{simd::every_second_lane<0>(low, high)}, {simd::every_second_lane<1>(low, high)}};
  }

  /// Memory that a tile fetches for later ones: a little at each of a few places `gap` apart, for each four
  /// terms.
  struct upcoming {
    std::uintptr_t at, gap, step;
  };

  /// The cache lines that a term of a panel takes, and the places of `upcoming`.
  static constexpr int lines = larger(packs_in_registers<Value> / 8 * int{sizeof(Value)} / 64, 1),
                       places = lines > 2 ? 4 : 2;

  /// The right's terms are `b_step` apart and its vectors `across`. The left's are in `count / run` runs, at
  /// `starts`.
  struct layout {
    index_t b_step, across, count, run;
    const index_t* starts;
  };

  template <int Rows, int Width>
  static EINLOOM_INLINE void panel_tile(const T* const (&a)[Rows], const Stored* b, const layout& shape,
                                        T* const (&to)[Rows], index_t place, bool adds, upcoming ahead) {
    Value sums[Rows][Width];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      repeat<lines>([&](int line) EINLOOM_LAMBDA_INLINE {
        __builtin_prefetch(to[r] + place + line * (Width * lanes / lines));
      });
      __builtin_prefetch(to[r] + place + (Width * lanes - 1));
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = Value{}; });
    });
    // It wraps, as the last step may leave the operand.
    auto at_b = reinterpret_cast<std::uintptr_t>(b);
    const index_t across = sizeof(Value) >= 64 ? shape.across : lanes;
    const auto step = [&](index_t k) EINLOOM_LAMBDA_INLINE {
      add_term<Rows, Width>(
          sums, [&](int r) EINLOOM_LAMBDA_INLINE { return a[r] + k; },
          [&](int c) EINLOOM_LAMBDA_INLINE {
            return load_shuffled(reinterpret_cast<const Stored*>(at_b) + c * across);
          });
      at_b += static_cast<std::uintptr_t>(shape.b_step) * sizeof(Stored);
      asm("" : "+r"(at_b));  // or each of the four terms gets a register of its own
    };
    for (index_t done = 0; done < shape.count; done += shape.run) {
      index_t k = shape.starts[done] - shape.starts[0];
      const index_t end = k + shape.run;
      for (; k + 4 <= end; k += 4, ahead.at += ahead.step) {
        repeat<places>([&](int more) EINLOOM_LAMBDA_INLINE {
          fetch(ahead.at + static_cast<std::uintptr_t>(more) * ahead.gap);
        });
        repeat<4>([&](int more) EINLOOM_LAMBDA_INLINE { step(k + more); });
      }
      for (; k < end; ++k) step(k);
    }
    if constexpr (complex_float<T>) {
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = in_order(sums[r][c]); });
      });
    }
    if (adds) {
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
          sums[r][c] = plus(load<Value>(to[r] + place + c * lanes), sums[r][c]);
        });
      });
    }
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { store(to[r] + place + c * lanes, sums[r][c]); });
    });
  }

  /// Takes a row of tiles at a time. Meanwhile it fetches the right's later panel or, if there is none, the
  /// left's next rows.
  template <int Rows, int Width>
  EINLOOM_NOINLINE static void by_panels(const tile_block& work) {
    constexpr index_t size = sizeof(T), pitch = most_copied_terms + 64 / size;
    alignas(64) std::byte copies[Rows * pitch * size];
    const tabled &left_side = work.sides[left], &right_side = work.sides[right],
                 &result_side = work.sides[result];
    const index_t count = work.counts[terms], panels = work.counts[columns] / Width;
    const layout shape{right_side.along[terms][1] - right_side.along[terms][0],
                       right_side.along[columns][1] - right_side.along[columns][0], count, work.run,
                       left_side.along[terms]};
    const bool adds = work.adds,
               copies_left = panels >= 4 && work.run == count &&
                             (left_side.along[rows][1] - left_side.along[rows][0]) * size % 2048 == 0 &&
                             count >= 64 && count <= most_copied_terms;
    for (index_t item = 0; item < work.counts[items]; ++item) {
      if (work.fetches_items) fetch_later_item(work, item, sizeof(T));
      const T* const a_start = start<T>(work, left, item) + left_side.along[terms][0];
      const Stored* const b_start = start<Stored>(work, right, item) + right_side.along[terms][0];
      T* const to_start = start<T>(work, result, item);
      for (index_t row = 0; row < work.counts[rows]; row += Rows) {
        const T* a[Rows];
        T* to[Rows];
        std::uintptr_t next[Rows + 1];
        const index_t next_row = smaller(row + Rows, work.counts[rows] - Rows);
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
          a[r] = a_start + left_side.along[rows][row + r];
          to[r] = to_start + result_side.along[rows][row + r];
          next[r] = reinterpret_cast<std::uintptr_t>(a_start + left_side.along[rows][next_row + r]);
        });
        next[Rows] = next[0];
        if (copies_left)
          repeat<Rows>(
              [&](int r) EINLOOM_LAMBDA_INLINE { a[r] = copy_row(copies + r * pitch * size, a[r], count); });
        for (index_t panel = 0, r = 0; panel < panels; ++panel, r = r + 2 < Rows ? r + 2 : r) {
          const Stored* const b = b_start + right_side.along[columns][panel * Width];
          upcoming ahead{next[r], next[r + 1] - next[r], 4 * size};
          if (work.later.first_tile + row / Rows < work.later.tiles) {
            const auto step = static_cast<std::uintptr_t>(
                places == 4 ? work.later.step : smaller<index_t>(work.later.step, 32));
            ahead = {work.later.start_for<lines>(row / Rows, count), 4 / places * step, 4 * step};
          }
          panel_tile<Rows, Width>(a, b, shape, to, result_side.along[columns][panel * Width], adds, ahead);
        }
      }
    }
  }

  /// Rows that lie far apart would push each other out of the first-level cache.
  EINLOOM_NOINLINE static const T* copy_row(std::byte* to, const T* from, index_t count) {
    using bytes = simd::vector<char>;
    const index_t last = count * index_t{sizeof(T)} - simd::width;
    for (index_t at = 0; at < last; at += simd::width)
      simd::store_bundle<false>(to + at,
                                simd::load_bundle<bytes>(reinterpret_cast<const std::byte*>(from) + at));
    simd::store_bundle<false>(to + last,
                              simd::load_bundle<bytes>(reinterpret_cast<const std::byte*>(from) + last));
    return reinterpret_cast<const T*>(to);
  }
};

}  // namespace einloom::detail::contracting
