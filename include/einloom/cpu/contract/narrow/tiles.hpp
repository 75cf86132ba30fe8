// The kernels of a narrow product, for any of its arithmetics.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <einloom/cpu/contract/narrow/arithmetic.hpp>
#include <einloom/cpu/contract/narrow/quads.hpp>

namespace einloom::detail::contracting {

/// What turns a product of quads into that of their differences from the zero points: each sum loses the
/// product of a value for its row and one for its column.
struct correction {
  const std::uint32_t *of_rows = nullptr, *of_columns = nullptr;
};

struct narrow_tile {
  const std::uint32_t* left_words;
  index_t pitch;  ///< of the left's rows, in words
  quad_strip strip;
  index_t quads;
  std::uint32_t flip;                ///< of the right
  const std::uint32_t* zero_points;  ///< of its columns
  correction corrections[2];
  std::byte* to[most_tile_rows];  ///< each row is contiguous
  bool adds;
};

template <class Arithmetic>
struct narrow_tiles {
  using words = simd::words;
  using T = typename Arithmetic::sum;
  using totals = simd::vector<T>;

  static constexpr int lanes = simd::width / 4, parts = Arithmetic::parts;
  /// AVX2's pairs take all four vector pipes of some processors, which a load of its own then competes for.
  /// So a tile is low and wide, and reads most of the right as operands of its multiplications.
  static constexpr bool rereads = parts == 2 && simd::width == 32;
  static constexpr int height = rereads ? 3 : 6;
  /// In vectors: of a tile with several rows, and of a single row.
  static constexpr int width = simd::is_arm || simd::width == 64 || rereads ? 4 : 2,
                       row_width = smaller(64 / lanes, 8);

  template <int Count, class F>
  static EINLOOM_INLINE void each_constant(F f) {
    f.template operator()<0>();
    if constexpr (Count > 1) f.template operator()<1>();
    if constexpr (Count > 2) f.template operator()<2>();
    if constexpr (Count > 3) f.template operator()<3>();
  }

  static EINLOOM_INLINE words load_words(const void* from) { return simd::load_bundle<words>(from); }

  static EINLOOM_INLINE words vector_at(const std::byte* line, index_t gap, int c) {
    return load_words(line + c * lanes / 16 * gap + c * lanes % 16 * 4);
  }

  template <int Rows, int Width>
  static EINLOOM_INLINE void finish(const narrow_tile& work, totals (&sums)[Rows][Width]) {
    if constexpr (parts == 1) {
      repeat<2>([&](int k) EINLOOM_LAMBDA_INLINE {
        const correction by = work.corrections[k];
        if (by.of_rows == nullptr) return;
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
          repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
            sums[r][c] = simd::settled(sums[r][c] - by.of_rows[r] * load_words(by.of_columns + c * lanes));
          });
        });
      });
    }
    const bool adds = work.adds;
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      std::byte* const to = work.to[r];
      if (adds) {
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
          sums[r][c] += simd::load_bundle<totals>(to + c * simd::width);
        });
      }
      repeat<Width>(
          [&](int c) EINLOOM_LAMBDA_INLINE { simd::store_bundle<false>(to + c * simd::width, sums[r][c]); });
    });
  }

  /// For a strip that is widened already.
  template <int Rows, int Width>
  EINLOOM_NOINLINE static void tile(const narrow_tile& work) {
    totals sums[Rows][Width];
    const std::uint32_t* a[Rows];
    constexpr index_t by = parts == 1 ? 64 : larger(Width * simd::width, 64);
    const index_t steps = work.quads * parts, gap = parts == 1 ? work.strip.gap : 64;
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      a[r] = work.left_words + r * work.pitch + steps;
      repeat<larger(Width * lanes / 16, 1)>(
          [&](int line) EINLOOM_LAMBDA_INLINE { __builtin_prefetch(work.to[r] + 64 * line); });
      repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE { sums[r][c] = totals{}; });
    });
    const std::byte* line = work.strip.data;
    const auto step = [&](index_t at, int part) EINLOOM_LAMBDA_INLINE {
      const std::byte* from = line + by * part;
      words b[Width];
      repeat<rereads ? 1 : Width>([&](int c) EINLOOM_LAMBDA_INLINE { b[c] = vector_at(from, gap, c); });
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        const auto x = simd::broadcast<words>(simd::load_bundle<std::uint32_t>(a[r] + at));
        if constexpr (rereads) {
          asm volatile("" : "+r"(line));  // or the rows would share their loads
          from = line + by * part;
          repeat<Width / 2>([&](int c) EINLOOM_LAMBDA_INLINE {
            Arithmetic::add_both(sums[r][2 * c], sums[r][2 * c + 1], x,
                                 c == 0 ? b[0] : vector_at(from, gap, 2 * c),
                                 vector_at(from, gap, 2 * c + 1));
          });
        } else {
          repeat<Width>([&](int c)
                            EINLOOM_LAMBDA_INLINE { sums[r][c] = Arithmetic::add(sums[r][c], x, b[c]); });
        }
      });
    };
    index_t k = -steps;
    do {
      repeat<parts>([&](int part) EINLOOM_LAMBDA_INLINE { step(k + part, part); });
      line += by * parts;
    } while ((k += parts) != 0);
    finish(work, sums);
  }

  /// For one row of integers: it widens the quads as it goes. Pairs lose the right's zero points at the end.
  EINLOOM_NOINLINE static void row(const narrow_tile& work) {
    totals sums[1][row_width]{}, of_row{};
    const auto flip = simd::broadcast<words>(work.flip);
    const std::uint32_t* a = work.left_words;
    const std::byte* line = work.strip.data;
    const index_t gap = work.strip.gap;
    index_t quad = work.quads;
    do {
      words x[parts];
      repeat<parts>([&](int part) EINLOOM_LAMBDA_INLINE {
        x[part] = simd::broadcast<words>(simd::load_bundle<std::uint32_t>(a + part));
        if constexpr (parts == 2) of_row = Arithmetic::add(of_row, x[part], simd::broadcast<words>(0x10001));
      });
      repeat<row_width>([&](int c) EINLOOM_LAMBDA_INLINE {
        if (c * lanes % 16 == 0) fetch(reinterpret_cast<std::uintptr_t>(line + c * lanes / 16 * gap) + 512);
        const words quads = vector_at(line, gap, c) ^ flip;
        each_constant<parts>([&]<int Part>() EINLOOM_LAMBDA_INLINE {
          sums[0][c] = Arithmetic::add(sums[0][c], x[Part], Arithmetic::template widen<Part>(quads, words{}));
        });
      });
      a += parts;
      line += 64;
    } while (--quad != 0);
    if constexpr (parts == 2) {
      repeat<row_width>([&](int c) EINLOOM_LAMBDA_INLINE {
        sums[0][c] -= of_row * load_words(work.zero_points + c * lanes);
      });
    }
    finish(work, sums);
  }

  /// The first `lines` of the strip, as `tile` takes them: quads are only flipped, and wider words lie side
  /// by side, step after step.
  EINLOOM_NOINLINE static quad_strip widen(std::byte* to, const narrow_tile& work, index_t lines) {
    constexpr int vectors = 16 / lanes;
    const index_t gap = parts == 1 ? (work.quads | 1) * 64 : 64, by = parts == 1 ? 64 : 64 * lines;
    const auto flip = simd::broadcast<words>(work.flip);
    for (index_t line = 0; line < lines; ++line) {
      words zero_points[vectors];
      repeat<vectors>([&](int c) EINLOOM_LAMBDA_INLINE {
        zero_points[c] = load_words(work.zero_points + 16 * line + c * lanes);
      });
      const std::byte* from = work.strip.data + line * work.strip.gap;
      std::byte* place = to + line * gap;
      for (index_t quad = work.quads; quad != 0; --quad, from += 64, place += by * parts) {
        repeat<vectors>([&](int c) EINLOOM_LAMBDA_INLINE {
          const words quads = load_words(from + c * simd::width) ^ flip;
          each_constant<parts>([&]<int Part>() EINLOOM_LAMBDA_INLINE {
            simd::store_bundle<false>(place + by * Part + c * simd::width,
                                      Arithmetic::template widen<Part>(quads, zero_points[c]));
          });
        });
      }
    }
    return {to, gap};
  }

  /// Makes a row of the left from `count` bytes, and pads it to a multiple of 16 with `zero_point`, which is
  /// not flipped. Quads also return the sum of their differences from that.
  EINLOOM_NOINLINE static std::uint32_t pack_row(std::uint32_t* to, const std::byte* from, index_t count,
                                                 std::uint32_t flip, std::uint32_t zero_point) {
    using four = simd::vector<std::uint32_t, 16>;
    constexpr std::uint32_t to_unsigned = Arithmetic::signed_sides[left] ? 0x80808080 : 0;
    const std::uint32_t centre = (zero_point ^ flip ^ to_unsigned) & 255;
    four total{};
    const auto take = [&](four quads) EINLOOM_LAMBDA_INLINE {
      quads ^= flip;
      if constexpr (parts == 1) {
        simd::store_bundle<false>(to, quads);
        const four pairs = ((quads ^ to_unsigned) & 0xff00ff) + ((quads ^ to_unsigned) >> 8 & 0xff00ff);
        total += (pairs & 0xffff) + (pairs >> 16) - 4 * centre;
      } else {
        const auto centres = simd::broadcast<four>(centre);
        simd::store_bundle<false>(to, simd::interleave(Arithmetic::template pairs_of<0>(quads, centres),
                                                       Arithmetic::template pairs_of<1>(quads, centres)));
      }
      to += 4 * parts;
    };
    for (; count >= 16; count -= 16, from += 16) take(simd::load_bundle<four>(from));
    if (count != 0) {
      auto last = simd::broadcast<four>((zero_point & 255) * 0x01010101);
      std::memcpy(&last, from, static_cast<std::size_t>(count));
      take(last);
    }
    return total[0] + total[1] + total[2] + total[3];
  }
};

}  // namespace einloom::detail::contracting
