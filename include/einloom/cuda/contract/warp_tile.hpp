// The sums that one warp keeps for the tensor cores, and their way out through shared memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <einloom/cuda/contract/arguments.hpp>
#include <einloom/cuda/contract/fragments.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// A block's sums in shared memory, for reading in strands of `N`. The halves of a strand of eight are apart,
/// so that neither writing nor reading has conflicts.
template <class Sum, class Layout, int N>
struct staged_panels {
  static EINLOOM_DEVICE Sum* at(int row, int column) {
    const int inside = column % panel_side,
              place = N == 8 ? inside / 8 * 4 + inside / 4 % 2 * 36 + inside % 4 : inside;
    return reinterpret_cast<Sum*>(shared_memory()) +
           (column / panel_side * Layout::rows + row) * Layout::staged_pitch + place;
  }
};

template <class Product, class Layout>
class warp_tile {
  using sum = typename Product::sum;
  using left_type = typename Product::template factor<row_side>::type;
  using right_type = typename Product::template factor<column_side>::type;
  static constexpr int size = sizeof(left_type);
  using form = panel_form<size>;
  static constexpr int rows = Layout::rows / Layout::warp_rows,
                       columns = Layout::columns / Layout::warp_columns;

 public:
  template <int N>
  using staged = staged_panels<sum, Layout, N>;

  /// Each says whether the lines of that side's panels are terms.
  EINLOOM_DEVICE warp_tile(bool rows_turned, bool columns_turned)
      : rows_dealt_(size == 1 && rows_turned), columns_dealt_(size == 1 && columns_turned) {}

  /// The row side's panels are at `panels` in shared memory, and the column side's follow.
  template <bool RowsAlongSide, bool ColumnsAlongSide>
  EINLOOM_DEVICE void add_products(int panels) {
    const fragment_reader<size, true, RowsAlongSide> left(panels, first_row());
    const fragment_reader<size, false, ColumnsAlongSide> right(
        panels + Layout::rows / panel_side * form::bytes, first_column());
    EINLOOM_DEVICE_UNROLL
    for (int slice = 0; slice < panel_side / form::slice_terms; ++slice) {
      std::uint32_t a[std::size_t{rows / 16}][4], b[std::size_t{columns / 16}][4];
      EINLOOM_DEVICE_UNROLL
      for (int r = 0; r < rows / 16; ++r) left.read(a[r], r, slice);
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < columns / 16; ++c) right.read(b[c], c, slice);
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < columns / 8; ++c) {
        const std::uint32_t half_square[] = {b[c / 2][c % 2 * 2], b[c / 2][c % 2 * 2 + 1]};
        EINLOOM_DEVICE_UNROLL
        for (int r = 0; r < rows / 16; ++r) {
          if constexpr (size == 1) {
            multiply_bytes<std::is_signed_v<left_type>, std::is_signed_v<right_type>>(sums_[r][c], a[r],
                                                                                      half_square);
          } else {
            multiply_matrices<std::is_same_v<left_type, bfloat16>>(sums_[r][c], a[r], half_square);
          }
        }
      }
    }
  }

  /// To shared memory, which no one may be reading.
  template <int N>
  EINLOOM_DEVICE void put_down() const {
    const int down = static_cast<int>(threadIdx.x) % warp_size / 4,
              across = static_cast<int>(threadIdx.x) % 4;
    EINLOOM_DEVICE_UNROLL
    for (int r = 0; r < rows / 8; ++r) {
      const int row = first_row() + r / 2 * 16 + (rows_dealt_ ? 2 * down + r % 2 : down + r % 2 * 8);
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < columns / 8; ++c) {
        const int half = r % 2 * 2,
                  column = first_column() + c / 2 * 16 +
                           (columns_dealt_ ? 4 * across + c % 2 * 2 : 2 * across + c % 2 * 8);
        // Neighbours in a dealt square are at the same place in its two halves.
        const sum first = sums_[r / 2][c][half], second = sums_[r / 2][c][half + 1],
                  even = sums_[r / 2][c / 2 * 2][half + c % 2],
                  odd = sums_[r / 2][c / 2 * 2 + 1][half + c % 2];
        store_lanes(staged<N>::at(row, column),
                    lanes<sum, 2>{columns_dealt_ ? even : first, columns_dealt_ ? odd : second});
      }
    }
    __syncthreads();
  }

  /// They go through shared memory, so that a thread has `N` neighbours of a row.
  template <int N, class Writer>
  EINLOOM_DEVICE void write(const Writer& writer, const product_block& block) const {
    put_down<N>();
    const auto thread = static_cast<int>(threadIdx.x);
    constexpr int strands = Layout::columns / N;
    const int column = thread % strands * N;
    const auto aimed = writer.aim(block.starts[column_side] + column);
    EINLOOM_DEVICE_LOOP
    for (int row = thread / strands; row < Layout::rows; row += Layout::threads / strands) {
      lanes<sum, N> sums;
      EINLOOM_DEVICE_UNROLL
      for (int first = 0; first < N; first += 4) {
        const auto four = load_lanes<sum, 4>(staged<N>::at(row, column + first));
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

  bool rows_dealt_, columns_dealt_;
  sum sums_[std::size_t{rows / 16}][std::size_t{columns / 8}][4]{};
};

}  // namespace einloom::detail::gpu

#endif
