// How a warp shares its rows' scores and totals, and takes the two products. A thread has `rows` rows, and of
// each `keys` scores and `columns` totals. The `team` of neighbouring lanes has the rest of those rows.
//
// Factors come from *panels* in shared memory, whose lines have `side` elements and 16 bytes of padding. That
// puts eight neighbouring lines in different banks.
#pragma once

#include <cstdint>
#include <cstring>

#include <einloom/cuda/lanes.hpp>

namespace einloom::detail::gpu::attention {

/// What the host needs to know of a layout.
struct layout_sizes {
  int side, chunk, warp_rows, most_warps, line_bytes, warp_bytes;
  int grain;  ///< panels are filled to a multiple of this many elements

  constexpr index_t shared_bytes(int warps) const {
    return index_t{2 * chunk + warps * warp_rows} * line_bytes + warps * warp_bytes;
  }
};

#ifdef EINLOOM_KERNELS

EINLOOM_DEVICE int lane_number() { return static_cast<int>(threadIdx.x % 32); }

/// Lanes whose exponentials are good to a few millionths, for weights that are then rounded to 16 bits.
template <class T, int N>
struct rough_lanes : lanes<T, N> {
  rough_lanes() = default;
  EINLOOM_DEVICE rough_lanes(const lanes<T, N>& exact) : lanes<T, N>(exact) {}
};

struct rough_form : lane_form<1> {
  template <class T>
  using value = rough_lanes<T, 1>;
};

using gpu::apply;

template <op Op>
requires(Op == op::exp) EINLOOM_DEVICE lanes<float, 1> apply(const rough_lanes<float, 1>& x) {
  constexpr float log2_e = 1.44269504F;
  lanes<float, 1> power{{x.at[0] * log2_e}};
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power.at[0]));
  return power;
#else
  return apply<op::exp2>(power);
#endif
}

/// For `float` and `double`. Weights pass through a warp's own shared memory, 16 keys at a time.
template <class T, int Side>
struct register_layout {
  using element = T;
  using form = lane_form<1>;  ///< of the stages between the products
  static constexpr int run = 16 / int{sizeof(T)}, team = 16, rows = 2 * run, keys = run,
                       columns = Side / team;
  static constexpr int side = Side, pitch = Side + run, chunk = team * keys, warp_rows = 2 * rows;
  static constexpr int most_warps = 4, fewest_blocks = Side == 64 ? 3 : 2, grain = run;
  static constexpr int warp_bytes = warp_rows * team * int{sizeof(T)};

  static EINLOOM_DEVICE int row_at(int r) { return 2 * r + lane_number() / team; }
  static EINLOOM_DEVICE int key_at(int k) { return k * team + lane_number() % team; }
  static EINLOOM_DEVICE int column_at(int c) {
    return (c / run * team + lane_number() % team) * run + c % run;
  }

  static EINLOOM_DEVICE void add_scores(lanes<T, rows * keys>& scores, const T* queries, const T* panel,
                                        int depth) {
    queries += row_at(0) * pitch;
    panel += key_at(0) * pitch;
    EINLOOM_DEVICE_LOOP
    for (int d = 0; d < depth; d += run) {
      lanes<T, run> right[std::size_t{keys}];
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < keys; ++k) right[k] = load_lanes<T, run>(panel + k * team * pitch + d);
      EINLOOM_DEVICE_UNROLL
      for (int r = 0; r < rows; ++r) {
        const lanes<T, run> left = load_lanes<T, run>(queries + 2 * r * pitch + d);
        EINLOOM_DEVICE_UNROLL
        for (int at = 0; at < run * keys; ++at) {
          T& sum = scores.at[r * keys + at % keys];
          sum = apply<op::fma>(left.at[at / keys], right[at % keys].at[at / keys], sum);
        }
      }
    }
  }

  /// Where half a team has all the columns, each half takes half the keys.
  static EINLOOM_DEVICE bool is_split(int width) { return columns == run && width <= Side / 2; }

  static EINLOOM_DEVICE void finish(lanes<T, rows * columns>& totals, int width) {
    if (!is_split(width)) return;
    EINLOOM_DEVICE_UNROLL
    for (T& total : totals.at) total += __shfl_xor_sync(~0U, total, team / 2);
  }

  static EINLOOM_DEVICE void add_totals(lanes<T, rows * columns>& totals,
                                        const lanes<T, rows * keys>& weights, const T* panel, int width,
                                        std::byte* own) {
    T* const passed = reinterpret_cast<T*>(own) + row_at(0) * team;
    const int count = is_split(width) ? team / 2 : team, skipped = key_at(0) / count * count;
    panel += skipped * pitch + (key_at(0) - skipped) * run;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < keys; ++k) {
      __syncwarp();
      EINLOOM_DEVICE_UNROLL
      for (int r = 0; r < rows; ++r) store(passed + 2 * r * team + key_at(0), weights.at[r * keys + k]);
      __syncwarp();
      EINLOOM_DEVICE_LOOP
      for (int first = 0; first < count; first += run) {
        lanes<T, run> right[std::size_t{columns}];  // for each key, `columns / run` of them
        EINLOOM_DEVICE_UNROLL
        for (int at = 0; at < columns; ++at)
          right[at] =
              load_lanes<T, run>(panel + (k * team + first + at % run) * pitch + at / run * team * run);
        EINLOOM_DEVICE_UNROLL
        for (int r = 0; r < rows; ++r) {
          const lanes<T, run> left = load_lanes<T, run>(passed + 2 * r * team + skipped + first);
          EINLOOM_DEVICE_UNROLL
          for (int at = 0; at < run * columns; ++at) {
            const int key = at / columns, c = at % columns;
            T& sum = totals.at[r * columns + c];
            sum = apply<op::fma>(left.at[key], right[c / run * run + key].at[c % run], sum);
          }
        }
      }
    }
  }
};

/// For 16-bit factors. The fragments of the first product's sums are those of the second's left factor, so
/// the weights never leave the registers.
template <class Half, int Side>
struct matrix_layout {
  using element = Half;
  using form = rough_form;
  using held = register_type<Half>;
  static constexpr int run = 2, team = 4, rows = 2, keys = 16, columns = Side / team;
  static constexpr int side = Side, pitch = Side + 8, chunk = team * keys, warp_rows = 16;
  static constexpr int most_warps = Side == 64 ? 8 : 6, fewest_blocks = 2, grain = 32, warp_bytes = 0;

  static EINLOOM_DEVICE int row_at(int r) { return 8 * r + lane_number() / team; }
  static EINLOOM_DEVICE int key_at(int k) { return k / 2 * 8 + lane_number() % team * 2 + k % 2; }
  static EINLOOM_DEVICE int column_at(int c) { return key_at(c); }

  static EINLOOM_DEVICE void add_scores(lanes<float, rows * keys>& scores, const held* queries,
                                        const held* panel, int depth) {
    const int lane = lane_number();
    queries += lane % 16 * pitch + lane / 16 * 8;
    panel += (lane / 16 * 8 + lane % 8) * pitch + lane / 8 % 2 * 8;
    EINLOOM_DEVICE_UNROLL
    for (int d = 0; d < Side; d += 16) {
      if (d != 0 && d % grain == 0 && d >= depth) break;
      std::uint32_t left[4], right[4];
      load_matrices<false>(left, queries + d);
      EINLOOM_DEVICE_UNROLL
      for (int square = 0; square < chunk / 16; ++square) {
        load_matrices<false>(right, panel + 16 * square * pitch + d);
        multiply<keys>(scores.at + 4 * square, left, right);
      }
    }
  }

  static EINLOOM_DEVICE void add_totals(lanes<float, rows * columns>& totals,
                                        const lanes<float, rows * keys>& weights, const held* panel,
                                        int width, std::byte*) {
    const int lane = lane_number();
    panel += lane % 16 * pitch + lane / 16 * 8;
    std::uint32_t left[chunk / 16][4];
    EINLOOM_DEVICE_UNROLL
    for (int at = 0; at < keys; ++at) {
      const float* const pair = weights.at + at % 2 * keys + at / 2 * 2;
      const lanes<Half, 2> rounded = convert<Half>(lanes<float, 2>{{pair[0], pair[1]}});
      memcpy(&left[at / 4][at % 4], &rounded, sizeof(rounded));
    }
    EINLOOM_DEVICE_UNROLL
    for (int first = 0; first < Side; first += grain) {
      if (first != 0 && first >= width) break;
      EINLOOM_DEVICE_UNROLL
      for (int at = 0; at < 2 * chunk / 16; ++at) {
        const int square = at / 2, c = first + at % 2 * 16;
        std::uint32_t right[4];
        load_matrices<true>(right, panel + 16 * square * pitch + c);
        multiply<columns>(totals.at + c / 4, left[square], right);
      }
    }
  }

  static EINLOOM_DEVICE void finish(lanes<float, rows * columns>&, int) {}

 private:
  /// Adds to a square of 16 by 16 sums. A thread has four of each of two rows, which are `Apart`.
  template <int Apart>
  static EINLOOM_DEVICE void multiply(float* sums, const std::uint32_t (&left)[4],
                                      const std::uint32_t (&right)[4]) {
    EINLOOM_DEVICE_UNROLL
    for (int at = 0; at < 4; at += 2) {
      float own[] = {sums[at], sums[at + 1], sums[Apart + at], sums[Apart + at + 1]};
      const std::uint32_t part[] = {right[at], right[at + 1]};
      multiply_matrices<std::is_same_v<Half, bfloat16>>(own, left, part);
      EINLOOM_DEVICE_UNROLL
      for (int k = 0; k < 4; ++k) sums[k / 2 * Apart + at + k % 2] = own[k];
    }
  }
};

template <class Panel, int Side>
using layout_for =
    std::conditional_t<sizeof(Panel) == 2, matrix_layout<Panel, Side>, register_layout<Panel, Side>>;

template <class Layout>
constexpr layout_sizes sizes_of() {
  return {Layout::side,
          Layout::chunk,
          Layout::warp_rows,
          Layout::most_warps,
          Layout::pitch * int{sizeof(typename Layout::element)},
          Layout::warp_bytes,
          Layout::grain};
}

#endif

}  // namespace einloom::detail::gpu::attention
