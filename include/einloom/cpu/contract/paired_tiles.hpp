// The kernels that multiply vectors by vectors: dot products, whose lanes lie along the terms, and batches of
// products, whose lanes lie along the items.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cpu/contract/sums.hpp>

namespace einloom::detail::contracting {

template <class Value>
struct paired_tiles {
  using T = typename Value::value_type;

  /// Each term multiplies `Rows` vectors by `Width` vectors. At the edge, the last column stands in for those
  /// that are missing.
  template <int Group, int Rows, int Width>
  static EINLOOM_INLINE void paired_tile(const tile_block& work, index_t item, index_t row, index_t column) {
    const index_t width = smaller<index_t>(work.counts[columns] - column, Width);
    const T *a[Rows], *b[Width];
    Value sums[Rows][Width];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      a[r] = start<T>(work, left, item) + work.sides[left].along[rows][row + r];
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = Value{}; });
    });
    repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
      b[c] = start<T>(work, right, item) +
             work.sides[right].along[columns][column + smaller<index_t>(c, width - 1)];
    });
    const index_t count = work.counts[terms];
    // Each tile of a column fetches two of the next columns.
    const auto later = [&](index_t c) EINLOOM_LAMBDA_INLINE {
      return start<T>(work, right, item) +
             work.sides[right].along[columns][smaller(column + Width + (2 * row / Rows + c) % Width,
                                                      work.counts[columns] - 1)];
    };
    const T *const first_later = later(0), *const second_later = later(1);
    const int ragged = Group == terms ? work.repeated[count - 1] : 0;
    const auto step = [&](index_t k, auto take) EINLOOM_LAMBDA_INLINE {
      const index_t at_a = work.sides[left].along[terms][k], at_b = work.sides[right].along[terms][k];
      if constexpr (Group == terms && Rows > 1) {
        fetch(reinterpret_cast<std::uintptr_t>(first_later + at_b));
        fetch(reinterpret_cast<std::uintptr_t>(second_later + at_b));
      }
      Value x[Rows];
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { x[r] = take(a[r] + at_a); });
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
        const Value y = take(b[c] + at_b);
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { sums[r][c] = multiply_add(x[r], y, sums[r][c]); });
      });
    };
    for (index_t k = 0, whole = ragged == 0 ? count : count - 1; k < whole; ++k)
      step(k, [](const T* from) EINLOOM_LAMBDA_INLINE { return load<Value>(from); });
    if constexpr (Group == terms) {
      // Both factors are masked, as either may hold an infinity there.
      if (ragged != 0) {
        step(count - 1, [fresh = fresh_lanes<Value>(ragged)](const T* from) EINLOOM_LAMBDA_INLINE {
          return simd::choose(fresh, load<Value>(from), Value{});
        });
      }
    }

    T* to[Rows];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      to[r] = start<T>(work, result, item) + work.sides[result].along[rows][row + r];
    });
    const index_t* const places = work.sides[result].along[columns] + column;
    const bool adds = work.adds;
    repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
      if (c >= width) return;
      const index_t place = places[c];
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        if constexpr (Group == terms) {
          const T sum = total(sums[r][c]);
          to[r][place] = adds ? to[r][place] + sum : sum;
        } else if (adds) {
          add_to(to[r] + place, sums[r][c], fresh_lanes<Value>(work.repeated[item]));
        } else {
          store(to[r] + place, sums[r][c]);
        }
      });
    });
  }

  /// The items are the innermost loop if the lanes lie along them, and otherwise the outermost.
  template <int Group, int Rows, int Width>
  EINLOOM_NOINLINE static void by_pairs(const tile_block& work) {
    const index_t count = work.counts[items];
    for (index_t outer = 0; outer < (Group == items ? 1 : count); ++outer) {
      if (Group == terms && work.fetches_items) fetch_later_item(work, outer, sizeof(T));
      for (index_t column = 0; column < work.counts[columns]; column += Width) {
        for (index_t row = 0; row < work.counts[rows]; row += Rows) {
          for (index_t inner = 0; inner < (Group == items ? count : 1); ++inner)
            paired_tile<Group, Rows, Width>(work, outer + inner, row, column);
        }
      }
    }
  }
};

}  // namespace einloom::detail::contracting
