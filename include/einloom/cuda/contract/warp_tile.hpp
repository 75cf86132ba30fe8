// The sums that one warp keeps for the tensor cores, and their way out through shared memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cuda/contract/arguments.hpp>
#include <einloom/cuda/contract/fragments.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// A block's sums in shared memory, for reading in strands of `N`. The halves of a strand of eight are apart,
/// so that neither writing nor reading has conflicts.
template <class Layout, int N>
struct staged_panels {
  static EINLOOM_DEVICE float* at(int row, int column) {
    const int inside = column % panel_side,
              place = N == 8 ? inside / 8 * 4 + inside / 4 % 2 * 36 + inside % 4 : inside;
    return reinterpret_cast<float*>(shared_memory()) +
           (column / panel_side * Layout::rows + row) * Layout::staged_pitch + place;
  }
};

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

  /// To shared memory, which no one may be reading.
  template <int N>
  EINLOOM_DEVICE void put_down() const {
    const auto thread = static_cast<int>(threadIdx.x);
    EINLOOM_DEVICE_UNROLL
    for (int r = 0; r < rows / 8; ++r) {
      EINLOOM_DEVICE_UNROLL
      for (int c = 0; c < columns / 8; ++c) {
        const float* const pair = sums_[r / 2][c] + r % 2 * 2;
        store_lanes(staged_panels<Layout, N>::at(first_row() + 8 * r + thread % warp_size / 4,
                                                 first_column() + 8 * c + thread % 4 * 2),
                    lanes<float, 2>{pair[0], pair[1]});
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
      lanes<float, N> sums;
      EINLOOM_DEVICE_UNROLL
      for (int first = 0; first < N; first += 4) {
        const auto four = load_lanes<float, 4>(staged_panels<Layout, N>::at(row, column + first));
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

  float sums_[std::size_t{rows / 16}][std::size_t{columns / 8}][4]{};
};

}  // namespace einloom::detail::gpu

#endif
