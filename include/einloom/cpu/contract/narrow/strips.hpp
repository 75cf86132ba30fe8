// Cuts the product of a packed left and one strip of the right into tiles, and calls their kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <einloom/cpu/contract/narrow/tiles.hpp>
#include <einloom/cpu/contract/offsets.hpp>

namespace einloom::detail::contracting {

/// Where the sums of some columns go.
struct strip_target {
  std::byte* data;
  const index_t *rows_at, *columns_at;
  index_t height, width;
};

template <class Arithmetic>
struct narrow_strips {
  using tiles = narrow_tiles<Arithmetic>;
  using T = typename Arithmetic::sum;
  using kernel = void (*)(const narrow_tile&);
  static constexpr index_t parts = Arithmetic::parts, tile_columns = tiles::width * tiles::lanes;

  static void scatter(const strip_target& all, stretch some_rows, stretch some_columns, const T* sums,
                      index_t pitch, bool adds) {
    const index_t* const columns_at = all.columns_at + some_columns.first;
    for (index_t r = 0; r < some_rows.count; ++r, sums += pitch) {
      T* const to = reinterpret_cast<T*>(all.data) + all.rows_at[some_rows.first + r];
      for (index_t c = 0; c < some_columns.count; ++c)
        to[columns_at[c]] = adds ? to[columns_at[c]] + sums[c] : sums[c];
    }
  }

  /// `work`, from one of its columns on.
  static narrow_tile from_column(narrow_tile work, index_t column) {
    work.strip.data += column / line_columns * work.strip.gap + column % line_columns * 4;
    work.zero_points += column;
    for (correction& each : work.corrections) each.of_columns += each.of_rows == nullptr ? 0 : column;
    return work;
  }

  static void sum_columns(narrow_tile work, const std::uint32_t* ones, std::uint32_t* to) {
    work.left_words = ones;
    work.corrections[0] = work.corrections[1] = {};
    work.adds = false;
    for (index_t c = 0; c < strip_columns; c += tiles::row_width * tiles::lanes) {
      work.to[0] = reinterpret_cast<std::byte*>(to + c);
      tiles::row(from_column(work, c));
    }
  }

  static void by_rows(const narrow_tile& work, const strip_target& all) {
    constexpr index_t step = tiles::row_width * tiles::lanes;
    constexpr kernel single[] = {&tiles::row};
    for (index_t c = 0; c < all.width; c += step)
      run_tiles(from_column(work, c), all, {c, step}, single, 1, 0, 0);
  }

  template <int Width>
  static constexpr kernel by_height[3] = {&tiles::template tile<tiles::height / 3, Width>,
                                          &tiles::template tile<tiles::height / 3 * 2, Width>,
                                          &tiles::template tile<tiles::height, Width>};

  /// Meanwhile it fetches the lines that lie `ahead` bytes on, unless that is 0.
  static void by_tiles(const narrow_tile& work, const strip_target& all, std::byte* widened, index_t ahead) {
    constexpr index_t least = smaller(tile_columns, line_columns);
    for (index_t c = 0, lines = 0; c < all.width; c += lines * line_columns) {
      const bool wide = all.width - c > tile_columns - line_columns;
      lines = wide ? larger<index_t>(tile_columns / line_columns, 1) : 1;
      narrow_tile own = from_column(work, c);
      const auto later =
          reinterpret_cast<std::uintptr_t>(own.strip.data) + static_cast<std::uintptr_t>(ahead);
      if (parts != 1 || own.flip != 0) own.strip = tiles::widen(widened, own, lines);
      const index_t step = wide ? tile_columns : least;
      for (index_t within = 0; within < line_columns && c + within < all.width; within += step) {
        run_tiles(from_column(own, within), all, {c + within, step},
                  wide ? by_height<tiles::width> : by_height<least / tiles::lanes>, tiles::height,
                  ahead == 0 ? 0 : later, work.strip.gap);
      }
    }
  }

  /// Takes the columns `taken` of all the rows. Sums that have no whole vectors in the result go through a
  /// buffer.
  EINLOOM_NOINLINE static void run_tiles(narrow_tile work, const strip_target& all, stretch taken,
                                         const kernel* kernels, index_t most_rows, std::uintptr_t later,
                                         index_t later_gap) {
    alignas(64) T spare[most_tile_rows][strip_columns];
    const index_t* const columns_at = all.columns_at + taken.first;
    const index_t width = smaller(taken.count, all.width - taken.first),
                  lines = divide_up(width, line_columns);
    const bool adds = work.adds, direct = width == taken.count && is_evenly_spaced(columns_at, width, 1);
    work.adds = adds && direct;
    if (work.adds && most_rows == 6 && all.height % 2 != 0) std::memset(spare, 0, sizeof spare);
    const index_t fetched =
        later == 0 ? 0 : smaller(divide_up(work.quads * most_rows, all.height), 24 / lines);
    for (index_t first = 0; first < all.height; first += most_rows) {
      const index_t height = smaller(most_rows, all.height - first);
      for (index_t r = 0; r < most_rows; ++r) {
        work.to[r] = direct && r < height ? all.data + (all.rows_at[first + r] + columns_at[0]) * 4
                                          : reinterpret_cast<std::byte*>(spare[r]);
      }
      for (index_t k = 0; k < fetched; ++k, later += 64) {
        for (index_t line = 0; line < lines; ++line)
          fetch(later + static_cast<std::uintptr_t>(line * later_gap));
      }
      kernels[(height - 1) / (tiles::height / 3)](work);
      if (!direct) scatter(all, {first, height}, {taken.first, width}, spare[0], strip_columns, adds);
      work.left_words += height * work.pitch;
      for (correction& each : work.corrections) each.of_rows += each.of_rows == nullptr ? 0 : height;
    }
  }
};

}  // namespace einloom::detail::contracting
