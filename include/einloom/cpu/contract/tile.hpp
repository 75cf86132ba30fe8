// The micro-kernels of contractions: a tile of sums that stays in registers while the terms go by.
#pragma once

#include <complex>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/cpu/contract/seam.hpp>
#include <einloom/cpu/fetcher.hpp>
#include <einloom/cpu/simd/simd.hpp>

namespace einloom::detail::contracting {

/// `f(0)` to `f(Count - 1)`, unrolled whatever the compiler and its flags.
template <int Count, class F>
EINLOOM_INLINE void repeat(F f) {
  static_assert(Count <= 8);
  f(0);
  if constexpr (Count > 1) f(1);
  if constexpr (Count > 2) f(2);
  if constexpr (Count > 3) f(3);
  if constexpr (Count > 4) f(4);
  if constexpr (Count > 5) f(5);
  if constexpr (Count > 6) f(6);
  if constexpr (Count > 7) f(7);
}

/// Masks are loaded from here, as constants would take up registers.
template <class Lane>
inline constexpr Lane lane_window[48] = {0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,  0,
                                         -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};

/// Fetches, for each side, an item that lies a few kilobytes on.
EINLOOM_NOINLINE inline void fetch_later_item(const tile_block& work, index_t item, index_t size) {
  for (const tabled& side : work.sides) {
    const index_t bytes = (side.along[items][1] - side.along[items][0]) * size;
    const auto start = reinterpret_cast<std::uintptr_t>(side.data + side.along[items][item] * size) + 4096;
    for (index_t at = 0; at < bytes; at += 64) fetch(start + static_cast<std::uintptr_t>(at));
  }
}

/// `T` is real, complex or unsigned.
template <class T, class Target>
class tiles {
  static constexpr int parts = complex_float<T> ? 2 : 1;
  static constexpr int lanes = register_bytes<Target> * parts / int{sizeof(T)};
  /// How many packs the registers hold.
  static constexpr int room = (simd::is_arm || register_bytes<Target> == 64 ? 32 : 16) / parts;
  static constexpr int panel_width = room / 8, sweep_height = room >= 16 ? 3 : 1;
  static constexpr index_t most_copied_terms = 2048 / sizeof(T);
  using value = pack<T, lanes, Target>;
  using mask = pack<bool, lanes, Target>;

 public:
  static constexpr element_kernels kernels() {
    return {shapes<columns>(std::make_integer_sequence<int, most_tile_rows>{}),
            shapes<terms>(std::make_integer_sequence<int, 3>{}),
            shapes<items>(std::make_integer_sequence<int, 3>{}),
            {&by_panels<4, panel_width>, &by_panels<5, panel_width>, &by_panels<6, panel_width>},
            &by_sweeps,
            &add,
            sizeof(T),
            lanes};
  }

 private:
  template <int Group, int... Row>
  static constexpr tile_kernels shapes(std::integer_sequence<int, Row...>) {
    return {{{shape<Group, Row + 1, 1>(), shape<Group, Row + 1, 2>(), shape<Group, Row + 1, 4>(),
              shape<Group, Row + 1, 8>()}...},
            sizeof...(Row)};
  }

  /// Sums take three quarters of the registers. Only a single row is wider than four, and only the lanes
  /// along columns have narrower kernels for the edge.
  template <int Group, int Rows, int Width>
  static constexpr auto shape() -> void (*)(const tile_block&) {
    constexpr auto fits = [](int width) {
      return 4 * Rows * width <= 3 * room && width <= (Rows == 1 ? 8 : 4);
    };
    if constexpr (Group == columns && fits(Width)) {
      return &by_columns<Rows, Width>;
    } else if constexpr (Group != columns && fits(Width) && !fits(2 * Width)) {
      return &by_pairs<Group, Rows, Width>;
    } else {
      return nullptr;
    }
  }

  static EINLOOM_INLINE value multiply_add(value a, value b, value c) {
    if constexpr (complex_float<T>) {
      const auto real = simd::accumulate<false>(c.real.data, a.real.data, b.real.data),
                 imag = simd::accumulate<false>(c.imag.data, a.real.data, b.imag.data);
      return {{simd::accumulate<true>(real, a.imag.data, b.imag.data)},
              {simd::accumulate<false>(imag, a.imag.data, b.real.data)}};
    } else if constexpr (std::is_integral_v<T>) {
      return {a.data * b.data + c.data};
    } else {
      return {simd::accumulate<false>(c.data, a.data, b.data)};
    }
  }

  static EINLOOM_INLINE value plus(value a, value b) {
    if constexpr (complex_float<T>) {
      return {{a.real.data + b.real.data}, {a.imag.data + b.imag.data}};
    } else {
      return {a.data + b.data};
    }
  }

  template <int Distance = lanes / 2>
  static EINLOOM_INLINE T total(value x) {
    if constexpr (Distance == 0) {
      return first_lane(x);
    } else {
      return total<Distance / 2>(plus(x, butterfly<Distance>(x)));
    }
  }

  /// The lanes that count, of a vector that is `repeated` so.
  static EINLOOM_INLINE mask fresh_lanes(int repeated) {
    return {simd::load_bundle<decltype(mask::data)>(lane_window<typename mask::lane_type> + 16 - repeated +
                                                    (repeated < 0 ? 16 - lanes : 0))};
  }

  static EINLOOM_INLINE T* start(const tile_block& work, int side, index_t item) {
    return reinterpret_cast<T*>(work.sides[side].data) + work.sides[side].along[items][item];
  }

  static EINLOOM_INLINE void add_to(T* to, value sum, mask fresh) {
    const value before = load<value>(to);
    store(to, simd::choose(fresh, plus(before, sum), before));
  }

  /// Multiplies the single elements `left_at(r)` by the vectors at `right_at(c)`. Whichever side has fewer is
  /// held in registers.
  template <int Rows, int Width, class Left, class Right>
  static EINLOOM_INLINE void add_term(value (&sums)[Rows][Width], Left left_at, Right right_at) {
    if constexpr (Rows < Width) {
      value x[Rows];
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { x[r] = splat<value>(left_at(r)); });
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
        const value y = load<value>(right_at(c));
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { sums[r][c] = multiply_add(x[r], y, sums[r][c]); });
      });
    } else {
      value y[Width];
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { y[c] = load<value>(right_at(c)); });
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        const value x = splat<value>(left_at(r));
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = multiply_add(x, y[c], sums[r][c]); });
      });
    }
  }

  /// Memory that a tile fetches for later ones: a little at `at` and at `at + gap`, for each four terms.
  struct upcoming {
    std::uintptr_t at, gap, step;
  };

  /// A tile whose terms are contiguous in the left and evenly spaced in the right, and whose vectors lie side
  /// by side.
  template <int Rows, int Width>
  static EINLOOM_INLINE void panel_tile(const T* const (&a)[Rows], const T* b, index_t b_step,
                                        T* const (&to)[Rows], index_t place, index_t count, bool adds,
                                        upcoming ahead) {
    value sums[Rows][Width];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      __builtin_prefetch(to[r] + place);
      __builtin_prefetch(to[r] + place + (Width * lanes - 1));
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = value{}; });
    });
    // It wraps, as the last step may leave the operand.
    auto at_b = reinterpret_cast<std::uintptr_t>(b);
    const auto step = [&](index_t k) EINLOOM_LAMBDA_INLINE {
      add_term<Rows, Width>(
          sums, [&](int r) EINLOOM_LAMBDA_INLINE { return a[r][k]; },
          [&](int c) EINLOOM_LAMBDA_INLINE { return reinterpret_cast<const T*>(at_b) + c * lanes; });
      at_b += static_cast<std::uintptr_t>(b_step) * sizeof(T);
      asm("" : "+r"(at_b));  // or each of the four terms gets a register of its own
    };
    index_t k = 0;
    for (; k + 4 <= count; k += 4, ahead.at += ahead.step) {
      fetch(ahead.at);
      fetch(ahead.at + ahead.gap);
      repeat<4>([&](int more) EINLOOM_LAMBDA_INLINE { step(k + more); });
    }
    for (; k < count; ++k) step(k);
    if (adds) {
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
          sums[r][c] = plus(load<value>(to[r] + place + c * lanes), sums[r][c]);
        });
      });
    }
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { store(to[r] + place + c * lanes, sums[r][c]); });
    });
  }

  /// Takes a row of tiles at a time. Meanwhile it fetches the left's next rows or, if it has only a few, the
  /// right's next terms.
  template <int Rows, int Width>
  EINLOOM_NOINLINE static void by_panels(const tile_block& work) {
    constexpr index_t size = sizeof(T), pitch = most_copied_terms + 64 / size;
    alignas(64) std::byte copies[Rows * pitch * size];
    const tabled &left_side = work.sides[left], &right_side = work.sides[right],
                 &result_side = work.sides[result];
    const index_t count = work.counts[terms], panels = work.counts[columns] / Width,
                  b_step = count > 1 ? right_side.along[terms][1] - right_side.along[terms][0] : 0,
                  panel_step =
                      panels > 1 ? right_side.along[columns][Width] - right_side.along[columns][0] : 0,
                  together = work.columns_outside ? 1 : panels;
    const bool adds = work.adds,
               copies_left = together >= 4 &&
                             (left_side.along[rows][1] - left_side.along[rows][0]) * size % 2048 == 0 &&
                             count >= 64 && count <= most_copied_terms;
    for (index_t item = 0; item < work.counts[items]; ++item) {
      if (work.fetches_items) fetch_later_item(work, item, sizeof(T));
      const T* const a_start = start(work, left, item) + left_side.along[terms][0];
      const T* const b_start = start(work, right, item) + right_side.along[terms][0];
      T* const to_start = start(work, result, item);
      for (index_t first = 0; first < panels; first += together) {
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
            repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
              a[r] = copy_row(copies + r * pitch * size, a[r], count);
            });
          for (index_t panel = first, r = 0; panel < first + together;
               ++panel, r = r + 2 < Rows ? r + 2 : r) {
            const T* const b = b_start + right_side.along[columns][panel * Width];
            upcoming ahead{next[r], next[r + 1] - next[r], 4 * size};
            if (work.columns_outside) {
              const auto step = static_cast<std::uintptr_t>(b_step * size);
              const index_t distance = b_step * count <= panel_step ? panel_step : b_step * count;
              ahead = {reinterpret_cast<std::uintptr_t>(b) + static_cast<std::uintptr_t>(distance * size) +
                           (row == 0 ? 0 : static_cast<std::uintptr_t>(count / 2) * step),
                       step, 2 * step};
            }
            panel_tile<Rows, Width>(a, b, b_step, to, result_side.along[columns][panel * Width], count, adds,
                                    ahead);
          }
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

  /// A tile in any layout.
  template <int Rows, int Width>
  static EINLOOM_INLINE void outer_tile(const tile_block& work, index_t item, index_t row, index_t column) {
    const T *a[Rows], *b[Width];
    value sums[Rows][Width];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      a[r] = start(work, left, item) + work.sides[left].along[rows][row + r];
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = value{}; });
    });
    repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
      b[c] = start(work, right, item) + work.sides[right].along[columns][column + c];
    });
    const index_t count = work.counts[terms];
    const index_t *const a_terms = work.sides[left].along[terms] + count, *const b_terms =
                                                                              work.sides[right].along[terms] +
                                                                              count;
    const auto ahead = static_cast<std::uintptr_t>(work.ahead);
    index_t k = -count;
    do {
      const index_t at_a = a_terms[k], at_b = b_terms[k];
      if (Rows < least_panel_rows && Width > 1 && ahead != 0) {
        repeat<larger(Width / 2, 1)>([&](int c) EINLOOM_LAMBDA_INLINE {
          fetch(reinterpret_cast<std::uintptr_t>(b[2 * c] + at_b) + ahead);
        });
      }
      add_term<Rows, Width>(
          sums, [&](int r) EINLOOM_LAMBDA_INLINE { return a[r][at_a]; },
          [&](int c) EINLOOM_LAMBDA_INLINE { return b[c] + at_b; });
    } while (++k != 0);

    T* to[Rows];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      to[r] = start(work, result, item) + work.sides[result].along[rows][row + r];
    });
    index_t places[Width];
    repeat<Width>([&](int c)
                      EINLOOM_LAMBDA_INLINE { places[c] = work.sides[result].along[columns][column + c]; });
    if (work.adds) {
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
        const mask fresh = fresh_lanes(work.repeated[column + c]);
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { add_to(to[r] + places[c], sums[r][c], fresh); });
      });
    } else {
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { store(to[r] + places[c], sums[r][c]); });
      });
    }
  }

  template <int Rows, int Width>
  EINLOOM_NOINLINE static void by_columns(const tile_block& work) {
    const bool turned = work.columns_outside;
    const index_t outer_end = work.counts[turned ? columns : rows],
                  inner_end = work.counts[turned ? rows : columns];
    for (index_t item = 0; item < work.counts[items]; ++item) {
      if (work.fetches_items) fetch_later_item(work, item, sizeof(T));
      for (index_t outer = 0; outer < outer_end; outer += turned ? Width : Rows) {
        for (index_t inner = 0; inner < inner_end; inner += turned ? Rows : Width)
          outer_tile<Rows, Width>(work, item, turned ? inner : outer, turned ? outer : inner);
      }
    }
  }

  /// Adds `Terms` terms to `Rows` whole rows of the result. Here it is the left that stays in registers.
  template <int Rows, int Terms>
  EINLOOM_NOINLINE static void sweep_rows(const tile_block& work, index_t item, index_t row, index_t term) {
    const tabled &left_side = work.sides[left], &right_side = work.sides[right];
    value x[Rows][Terms];
    const T* b[Terms];
    T* to[Rows];
    repeat<Terms>([&](int k) EINLOOM_LAMBDA_INLINE {
      b[k] = start(work, right, item) + right_side.along[terms][term + k];
    });
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      to[r] = start(work, result, item) + work.sides[result].along[rows][row + r];
      const T* const a = start(work, left, item) + left_side.along[rows][row + r];
      repeat<Terms>(
          [&](int k) EINLOOM_LAMBDA_INLINE { x[r][k] = splat<value>(a[left_side.along[terms][term + k]]); });
    });
    const index_t *const from = right_side.along[columns], *const places = work.sides[result].along[columns];
    const std::int8_t* const repeated = work.repeated;
    const int plain = work.adds || term != 0 ? 0 : INT8_MIN;
    for (index_t c = 0, count = work.counts[columns]; c < count; ++c) {
      const index_t at = from[c], place = places[c];
      value sums[Rows]{};
      repeat<Terms>([&](int k) EINLOOM_LAMBDA_INLINE {
        const value y = load<value>(b[k] + at);
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { sums[r] = multiply_add(x[r][k], y, sums[r]); });
      });
      if (__builtin_expect(repeated[c] == plain, 1)) {
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
          store(to[r] + place, plus(load<value>(to[r] + place), sums[r]));
        });
      } else if (plain == 0) {
        repeat<Rows>([&](int r)
                         EINLOOM_LAMBDA_INLINE { add_to(to[r] + place, sums[r], fresh_lanes(repeated[c])); });
      } else {
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { store(to[r] + place, sums[r]); });
      }
    }
  }

  /// For a right that few rows use, and whose terms lie far apart: reads it from end to end, four terms at a
  /// time.
  static void by_sweeps(const tile_block& work) {
    for (index_t item = 0; item < work.counts[items]; ++item) {
      for (index_t term = 0, taken = 0; term < work.counts[terms]; term += taken) {
        taken = term + 4 <= work.counts[terms] ? 4 : 1;
        for (index_t row = 0, height = 0; row < work.counts[rows]; row += height) {
          height = taken == 1 ? 1 : smaller<index_t>(work.counts[rows] - row, sweep_height);
          (taken == 1    ? sweep_rows<1, 1>
           : height == 1 ? sweep_rows<1, 4>
           : height == 2 ? sweep_rows<smaller(2, sweep_height), 4>
                         : sweep_rows<sweep_height, 4>)(work, item, row, term);
        }
      }
    }
  }

  /// Each term multiplies `Rows` vectors by `Width` vectors. At the edge, the last column stands in for those
  /// that are missing.
  template <int Group, int Rows, int Width>
  static EINLOOM_INLINE void paired_tile(const tile_block& work, index_t item, index_t row, index_t column) {
    const index_t width = smaller<index_t>(work.counts[columns] - column, Width);
    const T *a[Rows], *b[Width];
    value sums[Rows][Width];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      a[r] = start(work, left, item) + work.sides[left].along[rows][row + r];
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = value{}; });
    });
    repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
      b[c] = start(work, right, item) +
             work.sides[right].along[columns][column + smaller<index_t>(c, width - 1)];
    });
    const index_t count = work.counts[terms];
    // Each tile of a column fetches two of the next columns.
    const auto later = [&](index_t c) EINLOOM_LAMBDA_INLINE {
      return start(work, right, item) +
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
      value x[Rows];
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { x[r] = take(a[r] + at_a); });
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
        const value y = take(b[c] + at_b);
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { sums[r][c] = multiply_add(x[r], y, sums[r][c]); });
      });
    };
    for (index_t k = 0, whole = ragged == 0 ? count : count - 1; k < whole; ++k)
      step(k, [](const T* from) EINLOOM_LAMBDA_INLINE { return load<value>(from); });
    if constexpr (Group == terms) {
      // Both factors are masked, as either may hold an infinity there.
      if (ragged != 0) {
        step(count - 1, [fresh = fresh_lanes(ragged)](const T* from) EINLOOM_LAMBDA_INLINE {
          return simd::choose(fresh, load<value>(from), value{});
        });
      }
    }

    std::conditional_t<Group == terms, T, value> done[Width][Rows];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
        if constexpr (Group == terms) {
          done[c][r] = total(sums[r][c]);
        } else {
          done[c][r] = sums[r][c];
        }
      });
    });
    T* to[Rows];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      to[r] = start(work, result, item) + work.sides[result].along[rows][row + r];
    });
    const index_t* const places = work.sides[result].along[columns] + column;
    const bool adds = work.adds;
    for (index_t c = 0; c < width; ++c) {
      const index_t place = places[c];
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        if constexpr (Group == terms) {
          to[r][place] = adds ? to[r][place] + done[c][r] : done[c][r];
        } else if (adds) {
          add_to(to[r] + place, done[c][r], fresh_lanes(work.repeated[item]));
        } else {
          store(to[r] + place, done[c][r]);
        }
      });
    }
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

  static void add(std::byte* to, const std::byte* from, index_t count) {
    for (index_t k = 0; k < count; k += lanes) {
      T* const sum = reinterpret_cast<T*>(to) + k;
      store(sum, plus(load<value>(sum), load<value>(reinterpret_cast<const T*>(from) + k)));
    }
  }
};

template <class T, class Target>
inline constexpr element_kernels element_kernels_of = tiles<T, Target>::kernels();

}  // namespace einloom::detail::contracting
