// Multiplies a few rows of floats by bytes, which it reads where they lie. A vector takes bytes that are
// neighbours in memory, and so has `Terms` terms of each of its columns: one, a quad, or as many as it has
// lanes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <einloom/cpu/contract/narrow/quads.hpp>
#include <einloom/cpu/simd/integer_dots.hpp>

namespace einloom::detail::contracting {

struct few_rows_block {
  const float* left_rows;
  index_t pitch, height;
  const std::byte* from;
  const index_t *columns_at, *terms_at;
  index_t width, depth;
  const std::int32_t* zero_points;  ///< of the columns
  float* sums;                      ///< dense, `width` in a row
};

/// `Byte` is the right's type. If it is `Centred`, it has no zero points.
template <class Byte, bool Centred, class Target>
struct few_rows_kernels {
  static constexpr int lanes = simd::width / 4;

  /// With one term a vector, the columns are whole strips and contiguous. With four they are in lines.
  template <int Terms>
  static void run(few_rows_block work) {
    for (index_t taken = 0; work.height != 0; work.height -= taken) {
      taken = work.height >= 4 ? 4 : work.height >= 2 ? 2 : 1;
      (taken == 4 ? take_rows<4, Terms> : taken == 2 ? take_rows<2, Terms> : take_rows<1, Terms>)(work);
      work.left_rows += taken * work.pitch;
      work.sums += taken * work.width;
    }
  }

 private:
  using floats = simd::vector<float>;
  using wholes = simd::vector<std::int32_t>;

  template <int Terms, int Rows, int Width>
  static EINLOOM_INLINE void step(floats (&sums)[Rows][Width], const float* x, index_t pitch,
                                  const std::byte* const (&bytes)[Width], index_t at,
                                  const std::int32_t* zero_points) {
    floats terms_of_row[Rows];
    repeat<Rows>([&](int r)
                     EINLOOM_LAMBDA_INLINE { terms_of_row[r] = simd::load_repeated<Terms>(x + r * pitch); });
    repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
      wholes whole = simd::load_bytes<Byte>(bytes[c] + at);
      if constexpr (!Centred) whole -= simd::load_bundle<wholes>(zero_points + c * lanes);
      const floats y = __builtin_convertvector(whole, floats);
      repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
        sums[r][c] = simd::accumulate<false>(sums[r][c], terms_of_row[r], y);
      });
    });
  }

  template <int Rows, int Terms>
  EINLOOM_NOINLINE static void take_rows(const few_rows_block& work) {
    constexpr int width = smaller(8 / Rows, 64 / lanes);
    if constexpr (Terms == 1) {
      sweep<Rows, width>(work);
    } else {
      for (index_t c = 0; c < work.width; c += width * lanes / Terms) dot<Rows, width, Terms>(work, c);
    }
  }

  /// Reads a few terms from end to end, and then the next.
  template <int Rows, int Width>
  static EINLOOM_INLINE void sweep(const few_rows_block& work) {
    constexpr index_t depth = 8;
    const index_t count = work.width, pitch = work.pitch;
    for (index_t first = 0; first < work.depth; first += depth) {
      const index_t end = smaller(first + depth, work.depth);
      for (index_t column = 0; column < count; column += Width * lanes) {
        floats sums[Rows][Width]{};
        const std::byte* bytes[Width];
        repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
          bytes[c] = work.from + work.columns_at[0] + column + c * lanes;
        });
        for (index_t k = first; k < end; ++k)
          step<1>(sums, work.left_rows + k, pitch, bytes, work.terms_at[k], work.zero_points + column);
        repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
          float* const to = work.sums + r * count + column;
          repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
            if (first != 0) sums[r][c] += simd::load_bundle<floats>(to + c * lanes);
            simd::store_bundle<false>(to + c * lanes, sums[r][c]);
          });
        });
      }
    }
  }

  /// The last column stands in for those that are missing.
  template <int Rows, int Width, int Terms>
  static EINLOOM_INLINE void dot(const few_rows_block& work, index_t first) {
    constexpr int each = lanes / Terms;
    const auto column = [&](index_t c) { return smaller(first + c, work.width - 1); };
    std::int32_t zero_points[Width * lanes];
    for (int lane = 0; lane < Width * lanes && !Centred; ++lane)
      zero_points[lane] = work.zero_points[column(lane / Terms)];
    const std::byte* bytes[Width];
    repeat<Width>([&](int c) EINLOOM_LAMBDA_INLINE {
      bytes[c] = work.from + work.columns_at[column(c * each)] + work.terms_at[0];
    });

    floats sums[Rows][Width]{};
    const index_t whole = work.depth & -Terms, pitch = work.pitch;
    const index_t by = whole > Terms ? work.terms_at[Terms] - work.terms_at[0] : 0;
    const float* const x = work.left_rows;
    for (index_t k = 0, at = 0; k < whole; k += Terms, at += by) {
      if constexpr (Terms == 4) fetch(reinterpret_cast<std::uintptr_t>(bytes[0] + at) + 1024);
      step<Terms>(sums, x + k, pitch, bytes, at, zero_points);
    }

    float parts[Rows][Width * lanes];
    repeat<Rows>([&](int r) EINLOOM_LAMBDA_INLINE {
      repeat<Width>(
          [&](int c) EINLOOM_LAMBDA_INLINE { simd::store_bundle<false>(parts[r] + c * lanes, sums[r][c]); });
    });
    for (index_t r = 0; r < Rows; ++r) {
      for (index_t c = 0; c < Width * each && first + c < work.width; ++c) {
        float sum = 0;
        for (index_t t = 0; t < Terms; ++t) sum += parts[r][c * Terms + t];
        for (index_t k = whole; k < work.depth; ++k) {
          const auto value =
              simd::load_bundle<Byte>(work.from + work.columns_at[first + c] + work.terms_at[k]);
          sum += simd::rounded(x[r * pitch + k] *
                               static_cast<float>(value - (Centred ? 0 : work.zero_points[first + c])));
        }
        work.sums[r * work.width + first + c] = sum;
      }
    }
  }
};

}  // namespace einloom::detail::contracting
