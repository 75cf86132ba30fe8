// The linear recurrence in which both derivatives of a running product are written.
#pragma once

#include <einloom/graph/movement.hpp>
#include <einloom/graph/scan.hpp>

namespace einloom::detail {

/// `x`, with its first axis moved to `along`.
constexpr id first_axis_moved(builder& b, id x, int along) {
  dims order;
  for (int k = 0; k < b.rank_of(x); ++k) order.push(k == along ? 0 : k < along ? k + 1 : k);
  return along == 0 ? x : permute(b, x, order);
}

/// y[i] = t[i] + x[i] * y[i - 1] along an axis, or its transpose y[i] = t[i] + x[i + 1] * y[i + 1]. `t` has
/// the shape of `x`.
constexpr id linear_recurrence(builder& b, id t, id x, int along, bool transposed) {
  const dims shape = b.shape_of(x);
  const id start = b.expand(b.constant(b.nodes[x].type, {}), without_axis(shape, along));
  const id scan = open_scan(b, shape[along]);
  b.scans[scan].reversed = transposed;
  const id term = slice_node(b, t, along, scan), factor = slice_node(b, x, along, scan);
  const id carry = carry_node(b, start, scan);
  const id y = b.map(op::add, term, transposed ? carry : b.map(op::multiply, factor, carry));
  const id feedbacks = feedback_node(b, carry, transposed ? b.map(op::multiply, factor, y) : y, none);
  close_scan(b, scan);
  return first_axis_moved(b, stacked_node(b, y, scan, feedbacks), along);
}

}  // namespace einloom::detail
