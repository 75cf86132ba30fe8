// Panels of 16-bit floats in shared memory, and the fragments in which a warp gives them to the tensor cores.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cuda/lanes.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// A panel is 64 rows by 64 terms, and its lines are either. A line has eight chunks of 16 bytes.
inline constexpr int panel_side = 64, panel_lanes = 8, panel_line_bytes = 128, panel_bytes = 8192;

/// Each line has its chunks in another order, so the same chunk of eight lines is in eight groups of banks.
EINLOOM_DEVICE int chunk_offset(int line, int chunk) {
  return line * panel_line_bytes + (chunk ^ (line & 7)) * 16;
}

/// Reads squares of 16 rows by 16 terms, from row `first` of the panels at `panels`. The rows may not leave
/// that panel. `Left` squares are one `a` of `multiply_matrices`, and others are two `b`.
template <bool Left, bool LinesAreTerms>
class fragment_reader {
 public:
  EINLOOM_DEVICE fragment_reader(int panels, int first) {
    const int lane = static_cast<int>(threadIdx.x) % 32, matrix = lane / 8;
    const int row = first % panel_side / 8 + (Left ? matrix % 2 : matrix / 2),
              term = Left ? matrix / 2 : matrix % 2;
    offset_ =
        panels + first / panel_side * panel_bytes +
        (LinesAreTerms ? chunk_offset(8 * term + lane % 8, row) : chunk_offset(8 * row + lane % 8, term));
  }

  /// `first` was a multiple of a power of two that is more than `16 * square`.
  EINLOOM_DEVICE void read(std::uint32_t (&to)[4], int square, int slice) const {
    const int along = LinesAreTerms ? square : slice, down = LinesAreTerms ? slice : square;
    load_matrices<LinesAreTerms>(to,
                                 shared_memory() + (offset_ ^ (32 * along)) + 16 * panel_line_bytes * down);
  }

 private:
  int offset_;
};

}  // namespace einloom::detail::gpu

#endif
