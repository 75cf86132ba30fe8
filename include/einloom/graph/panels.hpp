// The layout that products read fastest, as a pair of index maps.
#pragma once

#include <einloom/graph/builder.hpp>

namespace einloom::detail {

/// A panel is one cache line wide, whatever the instruction set.
constexpr index_t panel_width(dtype type) { return 64 / size_of(type); }

/// The shape is (panels, the other axes..., width). The last panel is filled by repeating its last element.
constexpr id to_panels(builder& b, id x, int along, ix width) {
  const dims from = b.shape_of(x);
  dims shape{1, {b.divide(b.add(from[along], b.subtract(width, one)), width)}}, index = from;
  for (int k = 0; k < from.size; ++k) {
    if (k == along) continue;
    index[k] = b.axis(shape.size);
    shape.push(from[k]);
  }
  index[along] =
      b.minimum(b.add(b.multiply(b.axis(0), width), b.axis(shape.size)), b.subtract(from[along], one));
  shape.push(width);
  return b.reindex(x, shape, index);
}

constexpr id from_panels(builder& b, id panels, int along, ix extent, ix width) {
  const dims from = b.shape_of(panels);
  dims shape, index{1, {b.divide(b.axis(along), width)}};
  for (int k = 0; k < from.size - 1; ++k) {
    shape.push(k == along ? extent : from[index.size]);
    if (k != along) index.push(b.axis(k));
  }
  index.push(b.modulo(b.axis(along), width));
  return b.reindex(panels, shape, index);
}

}  // namespace einloom::detail
