// The micro-kernels of contractions: a tile of sums that stays in registers while the terms go by.
#pragma once

#include <complex>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/cpu/contract/seam.hpp>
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

/// `T` is real, complex or unsigned.
template <class T, class Target>
class tiles {
  static constexpr int parts = complex_float<T> ? 2 : 1;
  static constexpr int lanes = register_bytes<Target> * parts / int{sizeof(T)};
  /// How many packs the registers hold.
  static constexpr int room = (simd::is_arm || register_bytes<Target> == 64 ? 32 : 16) / parts;
  using value = pack<T, lanes, Target>;
  using mask = pack<bool, lanes, Target>;

 public:
  static constexpr element_kernels kernels() {
    return {shapes<columns>(std::make_integer_sequence<int, most_tile_rows>{}),
            shapes<terms>(std::make_integer_sequence<int, 3>{}),
            shapes<items>(std::make_integer_sequence<int, 3>{}),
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
      return {{simd::fma(-a.imag.data, b.imag.data, simd::fma(a.real.data, b.real.data, c.real.data))},
              {simd::fma(a.imag.data, b.real.data, simd::fma(a.real.data, b.imag.data, c.imag.data))}};
    } else if constexpr (std::is_integral_v<T>) {
      return {a.data * b.data + c.data};
    } else {
      return {simd::fma(a.data, b.data, c.data)};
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
    using numbers = decltype(mask::data);
    const numbers moved = simd::count_from<numbers>() - repeated;
    return {simd::as<numbers>(simd::as<simd::bits_of<numbers>>(moved) < lanes)};
  }

  static EINLOOM_INLINE T* start(const tile_block& work, int side, index_t item) {
    return reinterpret_cast<T*>(work.sides[side].data) + work.sides[side].along[items][item];
  }

  static EINLOOM_INLINE void add_to(T* to, value sum, mask fresh) {
    const value before = load<value>(to);
    store(to, simd::choose(fresh, plus(before, sum), before));
  }

  /// Each term multiplies `Rows` single elements by `Width` vectors.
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
    index_t k = -count;
    do {
      const index_t at_a = a_terms[k], at_b = b_terms[k];
      value x[Rows], y[Width];
      // Whichever side has fewer is held in registers.
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        if constexpr (Rows < Width) x[r] = splat<value>(a[r][at_a]);
      });
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
        y[c] = load<value>(b[c] + at_b);
        if constexpr (Rows > 1) y[c] = in_registers(y[c]);
        if constexpr (Rows < Width)
          repeat<Rows>([&](int r)
                           EINLOOM_LAMBDA_INLINE { sums[r][c] = multiply_add(x[r], y[c], sums[r][c]); });
      });
      if constexpr (Rows >= Width) {
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
          x[r] = splat<value>(a[r][at_a]);
          repeat<Width>([&](int c)
                            EINLOOM_LAMBDA_INLINE { sums[r][c] = multiply_add(x[r], y[c], sums[r][c]); });
        });
      }
    } while (++k != 0);

    T* to[Rows];
    index_t places[Width];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      to[r] = start(work, result, item) + work.sides[result].along[rows][row + r];
    });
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
      for (index_t outer = 0; outer < outer_end; outer += turned ? Width : Rows) {
        for (index_t inner = 0; inner < inner_end; inner += turned ? Rows : Width)
          outer_tile<Rows, Width>(work, item, turned ? inner : outer, turned ? outer : inner);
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
    const int ragged = Group == terms ? work.repeated[count - 1] : 0;
    const auto step = [&](index_t k, auto take) EINLOOM_LAMBDA_INLINE {
      const index_t at_a = work.sides[left].along[terms][k], at_b = work.sides[right].along[terms][k];
      value x[Rows];
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE { x[r] = in_registers(take(a[r] + at_a)); });
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
        const value y = Rows == 1 ? take(b[c] + at_b) : in_registers(take(b[c] + at_b));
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
