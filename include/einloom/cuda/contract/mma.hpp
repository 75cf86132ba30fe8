// The product of 16-bit floats, on the tensor cores. Panels of the factors pass through a ring in shared
// memory, lying as they do in global memory, and `ldmatrix` turns those that need it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <einloom/cuda/contract/chunks.hpp>
#include <einloom/cuda/contract/ending.hpp>
#include <einloom/cuda/contract/fragments.hpp>
#include <einloom/cuda/launch.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// One factor's way into its panels.
template <class Product, int Side, int Length, int Threads>
struct mma_factor {
  using tables_type = factor_tables<Product, Side, Length, panel_side, Threads>;
  static constexpr int panels = Length / panel_side, bytes = panels * panel_bytes;
  /// A thread's chunks in each panel.
  static constexpr int count = panel_side * panel_lanes / Threads;

  tables_type tables;

  EINLOOM_DEVICE void fetch(int step, std::byte* to) const {
    if constexpr (tables_type::factor::bare) {
      if (tables.choice().vectors != 0) {
        if (tables.terms_left(step) < panel_side ||
            (tables.choice().along_side && tables.rows_left() < Length))
          return copy<true>(step, to);
        return copy<false>(step, to);
      }
    }
    // A guarded factor always comes this way, so all its loads are in flight at once.
    constexpr int together = tables_type::guarded && count * panels <= 4 ? panels : 1;
    EINLOOM_DEVICE_LOOP
    for (int panel = 0; panel < panels; panel += together) gather<together>(step, panel, to);
  }

 private:
  /// Past the ends it fills with zeros. It copies a few neighbouring lines, whose offsets are one vector.
  template <bool Ragged>
  EINLOOM_DEVICE void copy(int step, std::byte* to) const {
    const bool along_side = tables.choice().along_side;
    const int chunk = static_cast<int>(threadIdx.x) % 8, line = static_cast<int>(threadIdx.x) / 8 * count;
    const int terms = tables_type::first_entry_of(step);
    EINLOOM_DEVICE_UNROLL
    for (int panel = 0; panel < panels; ++panel) {
      const int rows = panel * panel_side;
      const narrow first = load(tables.table(0) + (along_side ? rows : terms) + chunk * panel_lanes);
      const auto lines = load_lanes<narrow, count>(tables.table(0) + (along_side ? terms : rows) + line);
      const narrow lanes_left =
          (along_side ? tables.rows_left() - rows : tables.terms_left(step)) - chunk * panel_lanes;
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < count; ++c) {
        const bool absent =
            Ragged && (lanes_left <= 0 || (along_side && line + c >= tables.terms_left(step)));
        const narrow position = absent ? origin() : add_product<narrow>(first, 1, lines.at[c]);
        copy_async(to + panel * panel_bytes + chunk_offset(line + c, chunk),
                   tables.template data<0>() + position,
                   !Ragged  ? 16
                   : absent ? 0
                            : 2 * smaller(lanes_left, panel_lanes));
      }
    }
  }

  /// An aligned place, for a copy that reads nothing.
  EINLOOM_DEVICE narrow origin() const { return tables.template position<0>({}); }

  template <int Panels>
  EINLOOM_DEVICE void gather(int step, int first_panel, std::byte* to) const {
    const fetch_choice& choice = tables.choice();
    const auto thread = static_cast<int>(threadIdx.x);
    chunk_place places[std::size_t{Panels * count}];
    int offsets[std::size_t{Panels * count}];
    EINLOOM_DEVICE_UNROLL
    for (int c = 0; c < Panels * count; ++c) {
      const int panel = first_panel + c / count, number = c % count * Threads + thread;
      const int chunk = choice.across ? number / panel_side : number % 8,
                line = choice.across ? number % panel_side : number / 8;
      places[c] = {chunk * panel_lanes + (choice.along_side ? panel * panel_side : 0),
                   line + (choice.along_side ? 0 : panel * panel_side)};
      offsets[c] = panel * panel_bytes + chunk_offset(line, chunk);
    }
    const bool last = tables.terms_left(step) < panel_side;
    fetched_chunks<tables_type, panel_lanes, Panels * count> fetched;
    fetched.start(tables, step, places, choice.along_side ? tables.rows_left() >= Length : !last);
    if (last) return deposit<true>(fetched, step, places, offsets, to);
    deposit<false>(fetched, step, places, offsets, to);
  }

  template <bool Last, class Chunks, std::size_t Count>
  EINLOOM_DEVICE void deposit(Chunks& fetched, int step, const chunk_place (&places)[Count],
                              const int* offsets, std::byte* to) const {
    EINLOOM_DEVICE_UNROLL
    for (int c = 0; c < int{Count}; ++c)
      store_lanes(to + offsets[c], fetched.template finish<Last>(tables, step, c, places[c]));
  }
};

/// The sums of one warp, as the tensor cores keep them.
template <class Layout, bool Brain>
class warp_tile {
  static constexpr int rows = Layout::rows / Layout::warp_rows,
                       columns = Layout::columns / Layout::warp_columns;

 public:
  /// The row side's panels are at `panels` in shared memory, and the column side's follow.
  template <bool RowsAlongSide, bool ColumnsAlongSide>
  EINLOOM_DEVICE void add_products(int panels) {
    const fragment_reader<true, RowsAlongSide> left(panels, first_row());
    const fragment_reader<false, ColumnsAlongSide> right(panels + Layout::rows / panel_side * panel_bytes,
                                                         first_column());
    EINLOOM_DEVICE_UNROLL
    for (int slice = 0; slice < panel_side / 16; ++slice) {
      std::uint32_t a[std::size_t{rows / 16}][4], b[std::size_t{columns / 16}][4];
      EINLOOM_DEVICE_UNROLL
      for (int r = 0; r < rows / 16; ++r) left.read(a[r], r, slice);
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < columns / 16; ++c) right.read(b[c], c, slice);
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < columns / 8; ++c) {
        const std::uint32_t half_square[] = {b[c / 2][c % 2 * 2], b[c / 2][c % 2 * 2 + 1]};
        EINLOOM_DEVICE_UNROLL
        for (int r = 0; r < rows / 16; ++r) multiply_matrices<Brain>(sums_[r][c], a[r], half_square);
      }
    }
  }

  /// They go through shared memory, which no one may be reading, so that a thread has `N` neighbours of a
  /// row.
  template <int N, class Writer>
  EINLOOM_DEVICE void write(const Writer& writer, const product_block& block) const {
    const auto thread = static_cast<int>(threadIdx.x);
    EINLOOM_DEVICE_UNROLL
    for (int r = 0; r < rows / 8; ++r) {
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < columns / 8; ++c) {
        const float* const pair = sums_[r / 2][c] + r % 2 * 2;
        store_lanes(
            staged<N>(first_row() + 8 * r + thread % warp_size / 4, first_column() + 8 * c + thread % 4 * 2),
            lanes<float, 2>{pair[0], pair[1]});
      }
    }
    __syncthreads();
    constexpr int strands = Layout::columns / N;
    const int column = thread % strands * N;
    const auto aimed = writer.aim(block.starts[column_side] + column);
    EINLOOM_DEVICE_LOOP
    for (int row = thread / strands; row < Layout::rows; row += Layout::threads / strands) {
      lanes<float, N> sums;
      EINLOOM_DEVICE_UNROLL
      for (int first = 0; first < N; first += 4) {
        const auto four = load_lanes<float, 4>(staged<N>(row, column + first));
        EINLOOM_DEVICE_UNROLL
        for (int l = 0; l < 4; ++l) sums.at[first + l] = four.at[l];
      }
      writer.put(block.starts[row_side] + row, aimed, sums);
    }
  }

 private:
  static EINLOOM_DEVICE int warp() { return static_cast<int>(threadIdx.x) / warp_size; }
  static EINLOOM_DEVICE int first_row() { return warp() / Layout::warp_columns * rows; }
  static EINLOOM_DEVICE int first_column() { return warp() % Layout::warp_columns * columns; }

  /// The halves of a strand of eight are apart, so that neither writing nor reading has conflicts.
  template <int N>
  static EINLOOM_DEVICE float* staged(int row, int column) {
    const int inside = column % panel_side,
              place = N == 8 ? inside / 8 * 4 + inside / 4 % 2 * 36 + inside % 4 : inside;
    return reinterpret_cast<float*>(shared_memory()) +
           (column / panel_side * Layout::rows + row) * Layout::staged_pitch + place;
  }

  float sums_[std::size_t{rows / 16}][std::size_t{columns / 8}][4]{};
};

template <class Product, class Layout>
__global__ void __launch_bounds__(Layout::threads, Layout::resident)
    mma_product_kernel(const __grid_constant__ product_arguments<Product> given) {
  using row_factor = mma_factor<Product, row_side, Layout::rows, Layout::threads>;
  using column_factor = mma_factor<Product, column_side, Layout::columns, Layout::threads>;
  constexpr int stage_bytes = row_factor::bytes + column_factor::bytes, ahead = Layout::stages - 1;
  const product_block block = given.factors.grid.template locate<Layout::rows, Layout::columns>();
  auto* const tables = reinterpret_cast<narrow*>(shared_memory() + Layout::stages * stage_bytes);
  const row_factor rows{{{given.factors}, block, tables}};
  const column_factor columns{{{given.factors}, block, tables + row_factor::tables_type::bytes / 4}};
  rows.tables.tabulate_rows();
  columns.tables.tabulate_rows();
  warp_tile<Layout, std::is_same_v<typename Product::template factor<row_side>::type, bfloat16>> sums;
  const int steps = (block.end_term - block.first_term + panel_side - 1) / panel_side;
  const bool rows_turned = rows.tables.choice().along_side,
             columns_turned = columns.tables.choice().along_side;
  // The first turns only prepare. Step `next` is fetched to where the step before this one was.
  int filled = Layout::stages - 1;
  EINLOOM_DEVICE_LOOP
  for (int next = -1; next < steps + ahead; ++next) {
    if (next >= 0 && next < steps) {
      rows.fetch(next, shared_memory() + filled * stage_bytes);
      columns.fetch(next, shared_memory() + filled * stage_bytes + row_factor::bytes);
    }
    commit_copies();
    if (next + 1 < steps) {
      rows.tables.tabulate_terms(next + 1);
      columns.tables.tabulate_terms(next + 1);
    }
    filled = filled == ahead ? 0 : filled + 1;
    if (next >= ahead) {
      if (!rows_turned && !columns_turned)
        sums.template add_products<false, false>(filled * stage_bytes);
      else if (!rows_turned)
        sums.template add_products<false, true>(filled * stage_bytes);
      else if (!columns_turned)
        sums.template add_products<true, false>(filled * stage_bytes);
      else
        sums.template add_products<true, true>(filled * stage_bytes);
    }
    wait_for_copies<ahead - 1>();
    __syncthreads();
  }
  constexpr int width = ending_traits<typename Product::ending>::lanes >= 8 ? 8 : 4;
  sums.template write<width>(sum_writer<Product, width>(given.ending, block.item, block.part), block);
}

/// A block's tile, its warps along each side, and how many steps the ring holds.
template <int Rows, int Columns, int WarpRows, int WarpColumns, int Stages, int Resident>
struct mma_layout {
  static constexpr int rows = Rows, columns = Columns, terms = panel_side, warp_rows = WarpRows,
                       warp_columns = WarpColumns, threads = WarpRows * WarpColumns * warp_size,
                       stages = Stages, resident = Resident, staged_pitch = 72;
  template <class>
  static constexpr int chunk_lanes = panel_lanes;

  template <class Product>
  static constexpr auto kernel() {
    return &mma_product_kernel<typename unaliased<Product>::type, mma_layout>;
  }
  template <class Product>
  static constexpr index_t shared_bytes() {
    return larger(Stages * (Rows + Columns) / panel_side * panel_bytes +
                      mma_factor<Product, row_side, Rows, threads>::tables_type::bytes +
                      mma_factor<Product, column_side, Columns, threads>::tables_type::bytes,
                  Rows * Columns / panel_side * staged_pitch * 4);
  }
};

}  // namespace einloom::detail::gpu

#endif
