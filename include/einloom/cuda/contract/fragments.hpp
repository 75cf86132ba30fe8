// Panels of 16-bit floats or of bytes in shared memory, and the fragments in which a warp gives them to the
// tensor cores.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cuda/lanes.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// A panel is 64 rows by 64 terms, and its lines are either.
inline constexpr int panel_side = 64;

/// For elements of `Size` bytes. A line has chunks of 16 bytes, and a *slice* is the terms of one `mma`.
template <int Size>
struct panel_form {
  static constexpr int lanes = 16 / Size, chunks = panel_side / lanes, line_bytes = panel_side * Size,
                       bytes = panel_side * line_bytes, slice_terms = 2 * lanes;

  /// Lines have their chunks in different orders, so the eight that make a matrix are in eight groups of
  /// banks.
  static EINLOOM_DEVICE int offset(int line, int chunk) {
    const int order = Size == 2 ? line & 7 : (line >> 1 ^ (line >> 3 & 1)) & 3;
    return line * line_bytes + (chunk ^ order) * 16;
  }
};

/// Reads *squares* of 16 rows by one slice, from row `first` of the panels at `panels`. The rows may not
/// leave that panel. `Left` squares are one `a` of an `mma`, and others are two `b`.
///
/// `ldmatrix` turns only pairs of bytes. So a square of bytes whose lines are terms is *dealt*: it has its
/// even rows first, and then its odd ones.
template <int Size, bool Left, bool LinesAreTerms>
class fragment_reader {
  using form = panel_form<Size>;
  static constexpr bool deals = Size == 1 && LinesAreTerms;

 public:
  EINLOOM_DEVICE fragment_reader(int panels, int first) {
    const int lane = static_cast<int>(threadIdx.x) % 32, matrix = lane / 8, line = lane % 8;
    const int row = first % panel_side / 8 + (Left ? matrix % 2 : matrix / 2),
              term = Left ? matrix / 2 : matrix % 2;
    // Of each four terms, one matrix has the first two and the next the others.
    const int dealt_term = matrix / 2 * 16 + line / 2 * 4 + matrix % 2 * 2 + line % 2;
    offset_ = panels + first / panel_side * form::bytes +
              (deals           ? form::offset(dealt_term, first % panel_side / 16)
               : LinesAreTerms ? form::offset(8 * term + line, row)
                               : form::offset(8 * row + line, term));
  }

  /// `first` was a multiple of a power of two that is more than `16 * square`.
  EINLOOM_DEVICE void read(std::uint32_t (&to)[4], int square, int slice) const {
    const int along = LinesAreTerms ? 16 * square * Size : 32 * slice,
              down = LinesAreTerms ? slice * form::slice_terms : 16 * square;
    load_matrices<LinesAreTerms>(to, shared_memory() + (offset_ ^ along) + form::line_bytes * down);
    if constexpr (deals) {
      const std::uint32_t odd_first = __byte_perm(to[0], to[1], 0x7531),
                          even_last = __byte_perm(to[2], to[3], 0x6420);
      to[0] = __byte_perm(to[0], to[1], 0x6420);
      to[3] = __byte_perm(to[2], to[3], 0x7531);
      to[1] = Left ? odd_first : even_last;
      to[2] = Left ? even_last : odd_first;
    }
  }

 private:
  int offset_;
};

}  // namespace einloom::detail::gpu

#endif
