// Copies a strided tensor of any rank, two dimensions at a time.
#pragma once

#include <einloom/cpu/sweep.hpp>

namespace einloom::detail {

/// Copies `from`, which has `rank` axes, to a destination that it broadcasts to.
[[gnu::cold]] inline void copy_out(const destination& to, const tensor_data& from, int rank, index_t size,
                                   const movers& move) {
  struct dimension {
    index_t extent = 1, to = 0, from = 0;
  } found[max_dimensions];
  index_t weights[max_rank]{};
  int order[max_rank], count = 0;
  for (int k = 0; k < to.rank; ++k) weights[k] = magnitude(to.strides[k]);
  order_by_weight(order, weights, to.rank);
  for (int k = to.rank; k-- > 0;) {
    const int axis = order[k], source = axis - (to.rank - rank);
    if (to.shape[axis] == 0) return;
    if (to.shape[axis] == 1) continue;
    const dimension next{to.shape[axis], to.strides[axis] * size,
                         source < 0 || from.shape[source] == 1 ? 0 : from.strides[source] * size};
    dimension& inner = found[larger(count - 1, 0)];
    if (count > 0 && next.to == inner.to * inner.extent && next.from == inner.from * inner.extent) {
      inner.extent *= next.extent;
    } else {
      found[count++] = next;
    }
  }
  index_t position[max_dimensions]{};
  for (int d = 0; d < larger(count, 1);) {
    transfer t{to.data,       found[1].to,   found[0].to,     from.data,
               found[1].from, found[0].from, found[1].extent, found[0].extent};
    for (d = 2; d < count; ++d) {
      t.to += position[d] * found[d].to;
      t.from += position[d] * found[d].from;
    }
    move.copy(t);
    for (d = 2; d < count && ++position[d] == found[d].extent; ++d) position[d] = 0;
  }
}

}  // namespace einloom::detail
