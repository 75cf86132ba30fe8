// The layout that products read fastest, as a pair of index maps.
#pragma once

#include <einloom/core/promotion.hpp>
#include <einloom/graph/builder.hpp>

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

}  // namespace einloom::detail
