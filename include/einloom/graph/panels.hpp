// The layout that products read fastest, as a pair of index maps.
#pragma once

#include <einloom/core/promotion.hpp>
#include <einloom/graph/builder.hpp>
#include <einloom/graph/narrow_factors.hpp>

namespace einloom::detail {

/// A panel is one cache line wide once any 16-bit floats are widened, whatever the instruction set.
constexpr index_t panel_width(dtype type) { return 64 / size_of(working_dtype(type)); }

/// Where axis `k` lies among the axes of the panels. The input channels of a convolution's weights go after
/// the kernel, as they are innermost in the image.
constexpr int place_in_panels(int k, int along, int rank) {
  if (rank == 4 && along == 0) return k == 1 ? 3 : k - 1;
  return k < along ? k + 1 : k;
}

/// The shape is (panels, the other axes..., width). The last panel is filled by repeating its last element.
constexpr id to_panels(builder& b, id x, int along, ix width) {
  const dims from = b.shape_of(x);
  dims shape = from, index = from;
  shape[0] = b.divide(b.add(from[along], b.subtract(width, one)), width);
  for (int k = 0; k < from.size; ++k) {
    if (k == along) continue;
    index[k] = b.axis(place_in_panels(k, along, from.size));
    shape[place_in_panels(k, along, from.size)] = from[k];
  }
  index[along] =
      b.minimum(b.add(b.multiply(b.axis(0), width), b.axis(shape.size)), b.subtract(from[along], one));
  shape.push(width);
  return b.reindex(x, shape, index);
}

constexpr id from_panels(builder& b, id panels, int along, ix extent, ix width) {
  const dims from = b.shape_of(panels);
  const int rank = from.size - 1;
  dims shape, index = from;
  for (int k = 0; k < rank; ++k) {
    shape.push(k == along ? extent : from[place_in_panels(k, along, rank)]);
    if (k != along) index[place_in_panels(k, along, rank)] = b.axis(k);
  }
  index[0] = b.divide(b.axis(along), width);
  index[rank] = b.modulo(b.axis(along), width);
  return b.reindex(panels, shape, index);
}

/// Bytes are summed four at a time, so their panels are of *quads*, if they have an axis to sum and there is
/// room for two more, and for the steps of a scan.
constexpr bool packs_in_quads(dtype type, int rank) {
  return is_byte(type) && rank >= 2 && rank + 3 <= max_rank;
}

/// The axis that is taken to be summed: the last in the panels.
constexpr int quad_axis(int along, int rank) {
  return rank == 4 && along == 0 ? 1 : along == rank - 1 ? rank - 2 : rank - 1;
}

/// The shape is (panels, the other axes..., 16, 4), where the last of the others counts quads.
constexpr id to_quads(builder& b, id x, int along) {
  const id panels = to_panels(b, x, along, b.number(16));
  dims shape = b.shape_of(panels), index;
  const int last = shape.size - 2;
  const ix count = shape[last], four = b.number(4);
  for (int k = 0; k < shape.size; ++k) index.push(b.axis(k));
  index[last] = b.minimum(b.add(b.multiply(b.axis(last), four), b.axis(shape.size)), b.subtract(count, one));
  shape[last] = b.divide(b.add(count, b.number(3)), four);
  shape.push(four);
  return b.reindex(panels, shape, index);
}

constexpr id from_quads(builder& b, id quads, int along, ix extent, ix summed_extent) {
  const dims from = b.shape_of(quads);
  dims shape, index;
  for (int k = 0; k + 1 < from.size; ++k) shape.push(from[k]);
  const int last = shape.size - 2;
  shape[last] = summed_extent;
  for (int k = 0; k < shape.size; ++k) index.push(k == last ? b.divide(b.axis(k), b.number(4)) : b.axis(k));
  index.push(b.modulo(b.axis(last), b.number(4)));
  return from_panels(b, b.reindex(quads, shape, index), along, extent, b.number(16));
}

}  // namespace einloom::detail
