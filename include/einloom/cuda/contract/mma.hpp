// The product of 16-bit floats or of bytes, on the tensor cores. Panels of the factors pass through a ring in
// shared memory, lying as they do in global memory, and `ldmatrix` turns those that need it.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cuda/contract/chunks.hpp>
#include <einloom/cuda/contract/folded_ending.hpp>
#include <einloom/cuda/contract/warp_tile.hpp>
#include <einloom/cuda/launch.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// One factor's way into its panels.
template <class Product, int Side, int Length, int Threads>
struct mma_factor {
  using tables_type = factor_tables<Product, Side, Length, panel_side, Threads>;
  static constexpr int size = sizeof(typename tables_type::factor::type);
  using form = panel_form<size>;
  static constexpr int panels = Length / panel_side, bytes = panels * form::bytes;
  /// A thread's chunks in each panel.
  static constexpr int count = panel_side * form::chunks / Threads;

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
    constexpr int together = tables_type::guarded && count * panels * form::lanes <= 32 ? panels : 1;
    EINLOOM_DEVICE_LOOP
    for (int panel = 0; panel < panels; panel += together) gather<together>(step, panel, to);
  }

 private:
  /// Past the ends it fills with zeros. It copies a few neighbouring lines, whose offsets are one vector.
  template <bool Ragged>
  EINLOOM_DEVICE void copy(int step, std::byte* to) const {
    const bool along_side = tables.choice().along_side;
    const int chunk = static_cast<int>(threadIdx.x) % form::chunks,
              line = static_cast<int>(threadIdx.x) / form::chunks * count;
    const int terms = tables_type::first_entry_of(step);
    EINLOOM_DEVICE_UNROLL
    for (int panel = 0; panel < panels; ++panel) {
      const int rows = panel * panel_side;
      const narrow first = load(tables.table(0) + (along_side ? rows : terms) + chunk * form::lanes);
      const auto lines = load_lanes<narrow, count>(tables.table(0) + (along_side ? terms : rows) + line);
      const narrow remaining =
          (along_side ? tables.rows_left() - rows : tables.terms_left(step)) - chunk * form::lanes;
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < count; ++c) {
        // Two lines of bytes fill the banks, so neighbouring threads take an even line and an odd one.
        const bool swaps = size == 1 && count == 2 && (line & 2) != 0;
        const int own_line = line + (swaps ? c ^ 1 : c);
        const narrow down = lines.at[c], other = lines.at[count - 1 - c];
        const bool absent = Ragged && (remaining <= 0 || (along_side && own_line >= tables.terms_left(step)));
        const narrow position = absent ? origin() : add_product<narrow>(first, 1, swaps ? other : down);
        copy_part(to + panel * form::bytes + form::offset(own_line, chunk),
                  tables.template data<0>() + position,
                  !Ragged  ? 16
                  : absent ? 0
                           : size * smaller(remaining, narrow{form::lanes}));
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
      const int chunk = choice.across ? number / panel_side : number % form::chunks,
                line = choice.across ? number % panel_side : number / form::chunks;
      places[c] = {chunk * form::lanes + (choice.along_side ? panel * panel_side : 0),
                   line + (choice.along_side ? 0 : panel * panel_side)};
      offsets[c] = panel * form::bytes + form::offset(line, chunk);
    }
    const bool last = tables.terms_left(step) < panel_side;
    fetched_chunks<tables_type, form::lanes, Panels * count> fetched;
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

template <class Product, class Layout>
EINLOOM_DEVICE void multiply_on_tensor_cores(const product_arguments<Product>& given, unsigned number) {
  using row_factor = mma_factor<Product, row_side, Layout::rows, Layout::threads>;
  using column_factor = mma_factor<Product, column_side, Layout::columns, Layout::threads>;
  constexpr int stage_bytes = row_factor::bytes + column_factor::bytes, ahead = Layout::stages - 1;
  const product_block block = given.factors.grid.template locate<Layout::rows, Layout::columns>(number);
  auto* const tables = reinterpret_cast<narrow*>(shared_memory() + Layout::stages * stage_bytes);
  const row_factor rows{{{given.factors}, block, tables}};
  const column_factor columns{{{given.factors}, block, tables + row_factor::tables_type::bytes / 4}};
  rows.tables.tabulate_rows();
  columns.tables.tabulate_rows();
  const int steps = (block.end_term - block.first_term + panel_side - 1) / panel_side;
  const bool rows_turned = rows.tables.choice().along_side,
             columns_turned = columns.tables.choice().along_side;
  using tile = warp_tile<Product, Layout>;
  tile sums(rows_turned, columns_turned);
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
  if constexpr (Product::folds) {
    if (given.ending.fused) {
      sums.template put_down<4>();
      return fold_tile<Product, Layout, typename tile::template staged<4>>(given.ending, block);
    }
  }
  constexpr int width = !Product::folds && ending_traits<typename Product::ending>::lanes >= 8 ? 8 : 4;
  sums.template write<width>(sum_writer<Product, width>(given.ending, block.item, block.part), block);
}

template <class Product, class Layout>
__global__ void __launch_bounds__(Layout::threads, Layout::resident)
    mma_product_kernel(const __grid_constant__ product_arguments<Product> given) {
  multiply_on_tensor_cores<Product, Layout>(given, blockIdx.x);
}

/// A block's tile, its warps along each side, and how many steps the ring holds.
template <int Rows, int Columns, int WarpRows, int WarpColumns, int Stages, int Resident>
struct mma_layout {
  static constexpr int rows = Rows, columns = Columns, terms = panel_side, warp_rows = WarpRows,
                       warp_columns = WarpColumns, threads = WarpRows * WarpColumns * warp_size,
                       stages = Stages, resident = Resident, staged_pitch = 72;
  template <class Product>
  static constexpr int fetched_lanes = mma_factor<Product, row_side, Rows, threads>::form::lanes;

  template <class Product>
  static EINLOOM_DEVICE void multiply(const product_arguments<Product>& given, unsigned block) {
    multiply_on_tensor_cores<Product, mma_layout>(given, block);
  }
  template <class Product>
  static constexpr auto kernel() {
    return &mma_product_kernel<typename unaliased<Product>::type, mma_layout>;
  }
  template <class Product>
  static constexpr index_t shared_bytes() {
    return larger(
        Stages * (Rows + Columns) / panel_side * mma_factor<Product, row_side, Rows, threads>::form::bytes +
            mma_factor<Product, row_side, Rows, threads>::tables_type::bytes +
            mma_factor<Product, column_side, Columns, threads>::tables_type::bytes,
        Rows * Columns / panel_side * staged_pitch * 4);
  }
};

}  // namespace einloom::detail::gpu

#endif
