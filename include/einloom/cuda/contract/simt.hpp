// The product of any element type: tiles of the factors in shared memory, and a tile of sums in each
// thread's registers.
#pragma once

#include <bit>
#include <cstddef>
#include <numeric>

#include <einloom/cuda/contract/chunks.hpp>
#include <einloom/cuda/contract/folded_ending.hpp>
#include <einloom/cuda/contract/sum_tile.hpp>
#include <einloom/cuda/launch.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// One factor's way into shared memory, where it has a line of rows for each term.
template <class Product, class Layout, int Side>
class simt_factor {
  using value = typename Product::sum;
  static constexpr int length = Layout::template side<Side>::length, terms = Layout::terms,
                       threads = Layout::threads;
  static constexpr int width = Layout::template chunk_lanes<value>, chunks = length * terms / width,
                       count = (chunks + threads - 1) / threads;
  static constexpr bool is_even = (chunks & (chunks - 1)) == 0 && chunks % threads == 0;
  using tables_type = factor_tables<Product, Side, length, terms, threads>;

 public:
  static constexpr int pitch = static_cast<int>(tile_pitch(length, sizeof(value)) / sizeof(value)),
                       tile_bytes = terms * pitch * int{sizeof(value)},
                       bytes = tables_type::bytes + Layout::buffers * tile_bytes;

  EINLOOM_DEVICE simt_factor(const factor_arguments<typename Product::stage>& given,
                             const product_block& block, std::byte* memory)
      : tables{{given}, block, reinterpret_cast<narrow*>(memory)}, tiles_(memory + tables_type::bytes) {
    const auto thread = static_cast<int>(threadIdx.x);
    const chunk_place own = place_of(thread);
    EINLOOM_DEVICE_UNROLL
    for (int c = 0; c < count; ++c) {
      // With powers of two, a thread's chunks are the same distances apart as every other's, which saves
      // registers.
      if constexpr (is_even) {
        places_[c] = {own.first + place_of(c * threads).first, own.line + place_of(c * threads).line};
      } else {
        places_[c] = place_of(smaller(c * threads + thread, chunks - 1));
      }
    }
  }

  EINLOOM_DEVICE void start(int step) {
    fetched_.start(
        tables, step, places_,
        tables.choice().along_side ? tables.rows_left() >= length : tables.terms_left(step) >= terms);
  }

  EINLOOM_DEVICE void finish(int step) {
    if (tables.terms_left(step) < terms) return deposit<true>(step);
    deposit<false>(step);
  }

  EINLOOM_DEVICE register_type<value>* tile(int step) const {
    return reinterpret_cast<register_type<value>*>(tiles_ +
                                                   (Layout::buffers == 2 ? step & 1 : 0) * tile_bytes);
  }

  tables_type tables;

 private:
  /// `Run` threads take chunks end to end, and the next ones take the next line's.
  template <int Run, int Lines>
  static EINLOOM_DEVICE chunk_place place(int number) {
    return {(number % Run + number / (Run * Lines) * Run) * width, number / Run % Lines};
  }

  EINLOOM_DEVICE chunk_place place_of(int number) const {
    // With eight terms from each of a warp's rows, it reads whole sectors and writes to different banks.
    constexpr int run_of_terms = terms % 8 == 0 ? 8 / width : terms / width;
    const bool across = tables.choice().across;
    if (tables.choice().along_side)
      return across ? place<1, terms>(number) : place<length / width, terms>(number);
    return across ? place<1, length>(number) : place<run_of_terms, length>(number);
  }

  template <bool Last>
  EINLOOM_DEVICE void deposit(int step) {
    EINLOOM_DEVICE_UNROLL
    for (int c = 0; c < count; ++c) {
      if (chunks % threads != 0 && c * threads + static_cast<int>(threadIdx.x) >= chunks) continue;
      const chunk_place at = places_[c];
      const auto x = fetched_.template finish<Last>(tables, step, c, at);
      if (tables.choice().along_side) {
        store_lanes(tile(step) + at.line * pitch + at.first, x);
      } else {
        EINLOOM_DEVICE_UNROLL
        for (int l = 0; l < width; ++l) store(tile(step) + (at.first + l) * pitch + at.line, x.at[l]);
      }
    }
  }

  std::byte* tiles_;
  chunk_place places_[std::size_t{count}];
  fetched_chunks<tables_type, width, count> fetched_;
};

template <class Product, class Layout>
EINLOOM_DEVICE void multiply_shared_tiles(const factor_arguments<typename Product::stage>& given,
                                          const product_block& block,
                                          sum_tile<typename Product::sum, Layout>& sums) {
  simt_factor<Product, Layout, row_side> rows(given, block, shared_memory());
  simt_factor<Product, Layout, column_side> columns(given, block, shared_memory() + decltype(rows)::bytes);
  rows.tables.tabulate_rows();
  columns.tables.tabulate_rows();
  const int steps = (block.end_term - block.first_term + Layout::terms - 1) / Layout::terms;
  // The first two turns only prepare: a step's terms are tabulated two turns ahead, and fetched one.
  EINLOOM_DEVICE_LOOP
  for (int step = -2; step < steps; ++step) {
    const bool fetches = step >= -1 && step + 1 < steps;
    if (Layout::buffers == 2 && fetches) {
      rows.start(step + 1);
      columns.start(step + 1);
    }
    if (step + 2 < steps) {
      rows.tables.tabulate_terms(step + 2);
      columns.tables.tabulate_terms(step + 2);
    }
    if (step >= 0)
      sums.template add_products<decltype(rows)::pitch, decltype(columns)::pitch>(rows.tile(step),
                                                                                  columns.tile(step));
    if (Layout::buffers == 1 && fetches) {
      __syncthreads();
      rows.start(step + 1);
      columns.start(step + 1);
    }
    if (fetches) {
      rows.finish(step + 1);
      columns.finish(step + 1);
    }
    __syncthreads();
  }
}

/// A thread's rows of one factor, which it reads from global memory itself.
template <class Product, class Layout, int Side>
struct own_rows {
  using share = typename Layout::template side<Side>;
  using reader = numbered_factor<Product, Side>;

  reader factor;
  typename reader::point rows[std::size_t{share::count}];

  EINLOOM_DEVICE own_rows(const factor_arguments<typename Product::stage>& given, const product_block& block,
                          int thread)
      : factor(given) {
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < share::count; ++k)
      rows[k] = factor.row_point(block.item, block.starts[Side] + share::place(thread, k));
  }

  EINLOOM_DEVICE auto at_term(narrow term) const {
    chunk_reads<reader, share::count> reads;
    reads.load_at(factor, rows, factor.at_term({}, term));
    return reads.evaluate(factor);
  }
};

template <class Product, class Layout>
EINLOOM_DEVICE void multiply_in_registers(const product_arguments<Product>& given, unsigned number) {
  using rows = typename Layout::template side<row_side>;
  using columns = typename Layout::template side<column_side>;
  using tile = sum_tile<typename Product::sum, Layout>;
  const product_block block = given.factors.grid.template locate<rows::length, columns::length>(number);
  tile sums;
  if constexpr (Layout::buffers != 0) {
    multiply_shared_tiles<Product, Layout>(given.factors, block, sums);
  } else {
    const own_rows<Product, Layout, row_side> left(given.factors, block, sums.thread_row);
    const own_rows<Product, Layout, column_side> right(given.factors, block, sums.thread_column);
    for (narrow term = block.first_term; term < block.end_term; ++term)
      sums.add_outer_product(left.at_term(term).at, right.at_term(term).at);
  }
  if constexpr (Product::folds) {
    if (given.ending.fused) {
      sums.put_down();
      return fold_tile<Product, Layout, tile>(given.ending, block);
    }
  }
  sums.write(sum_writer<Product, tile::column_lanes>(given.ending, block.item, block.part), block);
}

template <class Product, class Layout>
__global__ void __launch_bounds__(Layout::threads, Layout::resident)
    simt_product_kernel(const __grid_constant__ product_arguments<Product> given) {
  multiply_in_registers<Product, Layout>(given, blockIdx.x);
}

/// The numbers of a `product_choice`. The registers are to allow `Resident` blocks on a multiprocessor.
template <int Rows, int Columns, int Terms, int ThreadRows, int ThreadColumns, int VirtualRows,
          int VirtualColumns, int Buffers, int Resident>
struct simt_layout {
  template <int Side>
  using side = std::conditional_t<Side == row_side, thread_share<Rows, ThreadRows, VirtualRows>,
                                  thread_share<Columns, ThreadColumns, VirtualColumns>>;
  static constexpr int rows = Rows, columns = Columns, terms = Terms, threads = ThreadRows * ThreadColumns,
                       buffers = Buffers, resident = Resident;
  /// A chunk is less than a vector if threads would otherwise have none.
  template <class T>
  static constexpr int chunk_lanes = std::gcd(
      std::gcd(std::gcd(16 / int{sizeof(T)}, Terms), std::gcd(Rows, Columns)),
      static_cast<int>(std::bit_ceil(static_cast<unsigned>(larger(Rows, Columns) * Terms / threads))));
  template <class Product>
  static constexpr int fetched_lanes = chunk_lanes<typename Product::sum>;

  template <class Product>
  static EINLOOM_DEVICE void multiply(const product_arguments<Product>& given, unsigned block) {
    multiply_in_registers<Product, simt_layout>(given, block);
  }
  template <class Product>
  static constexpr auto kernel() {
    return &simt_product_kernel<typename unaliased<Product>::type, simt_layout>;
  }
  template <class Product>
  static constexpr index_t shared_bytes() {
    if constexpr (Buffers == 0) {
      return 0;
    } else {
      return larger<index_t>(simt_factor<Product, simt_layout, row_side>::bytes +
                                 simt_factor<Product, simt_layout, column_side>::bytes,
                             Product::folds ? Rows * tile_pitch(Columns, sizeof(typename Product::sum)) : 0);
    }
  }
};

}  // namespace einloom::detail::gpu

#endif
