// Where a result buffer goes: its destination or, for a part of a concatenation, its window of that.
#pragma once

#include <einloom/plan/binding.hpp>

namespace einloom::detail {

/// Where a result goes. Its shape is one that the result broadcasts to.
struct destination : tensor_data {
  int rank;
};

/// The view that `buffer` broadcasts to. `destinations` has one item for each result that the user sees.
EINLOOM_NOINLINE inline destination window_of(const binding& b, id buffer, const destination* destinations) {
  const plan& p = *b.program;
  const plan_buffer& own = p.buffers[buffer];
  destination to = destinations[p.destination_of(own.slot)];
  if (p.windows.empty() || to.rank < b.rank_of(buffer)) return to;
  const result_window& window = p.windows[own.slot];
  index_t offset = 0;
  bool empty = false;
  for (int k = 0, axis = to.rank - b.rank_of(buffer); axis < to.rank; ++k, ++axis) {
    const index_t extent = b.values[p.tuples[own.shape][k]];
    if (extent != 1 || b.values[p.tuples[window.shape][k]] != 1) to.shape[axis] = extent;
    offset += b.values[p.tuples[window.origin][k]] * to.strides[axis];
  }
  for (int axis = 0; axis < to.rank; ++axis) empty = empty || to.shape[axis] == 0;
  if (!empty) to.data += offset * size_of(own.type);
  return to;
}

}  // namespace einloom::detail
