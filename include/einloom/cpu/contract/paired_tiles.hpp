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

  /// Each term multiplies `Rows` vectors by `Width` vectors, in `width` columns from `column` on. The offsets
  /// of `item` are still to be added to `a`, `b` and `to`.
  template <int Group, int Rows, int Width>
  static EINLOOM_INLINE void paired_tile(const tile_block& work, const T* const (&a)[Rows],
                                         const T* const (&b)[Width], T* const (&to)[Rows], index_t item,
                                         index_t row, index_t column, index_t width) {
    Value sums[Rows][Width];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = Value{}; });
    });
    const index_t a_item = work.sides[left].along[items][item], b_item = work.sides[right].along[items][item];
    const index_t count = work.counts[terms];
    // Each tile of a column fetches two of the next columns.
    const auto later = [&](index_t c) EINLOOM_LAMBDA_INLINE {
      return reinterpret_cast<const T*>(work.sides[right].data) +
             work.sides[right].along[columns][smaller(column + Width + (2 * row / Rows + c) % Width,
                                                      work.counts[columns] - 1)];
    };
    const T *const first_later = later(0), *const second_later = later(1);
    const int ragged = Group == terms ? work.repeated[count - 1] : 0;
    const auto step = [&](index_t k, auto take) EINLOOM_LAMBDA_INLINE {
      index_t at_a = a_item + work.sides[left].along[terms][k],
              at_b = b_item + work.sides[right].along[terms][k];
      asm("" : "+r"(at_a), "+r"(at_b));  // or the item's offsets are added to every pointer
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

    const index_t* const places = work.sides[result].along[columns] + column;
    const bool adds = work.adds;
    const index_t to_item = work.sides[result].along[items][item];
    repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
      if (c >= width) return;
      const index_t place = to_item + places[c];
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

  /// The items are the innermost loop if the lanes lie along them, and otherwise the outermost. At the edge,
  /// the last column stands in for those that are missing.
  template <int Group, int Rows, int Width>
  EINLOOM_NOINLINE static void by_pairs(const tile_block& work) {
    const index_t count = work.counts[items];
    for (index_t outer = 0; outer < (Group == items ? 1 : count); ++outer) {
      if (Group == terms && work.fetches_items) fetch_later_item(work, outer, sizeof(T));
      for (index_t column = 0; column < work.counts[columns]; column += Width) {
        for (index_t row = 0; row < work.counts[rows]; row += Rows) {
          const index_t width = smaller<index_t>(work.counts[columns] - column, Width);
          const T *a[Rows], *b[Width];
          T* to[Rows];
          const auto line = [&](int side, int group, index_t k) EINLOOM_LAMBDA_INLINE {
            return reinterpret_cast<T*>(work.sides[side].data) + work.sides[side].along[group][k];
          };
          repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
            a[r] = line(left, rows, row + r);
            to[r] = line(result, rows, row + r);
          });
          repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
            b[c] = line(right, columns, column + smaller<index_t>(c, width - 1));
          });
          for (index_t inner = 0; inner < (Group == items ? count : 1); ++inner)
            paired_tile<Group, Rows, Width>(work, a, b, to, outer + inner, row, column, width);
        }
      }
    }
  }
};

}  // namespace einloom::detail::contracting
