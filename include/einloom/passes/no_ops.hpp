// Removes nodes that do nothing: casts that change no value, index maps that move nothing, and
// reductions over axes that are known to have one element. Neutral operands are in rules.hpp.
#pragma once

#include <einloom/graph/movement.hpp>

namespace einloom::detail {

constexpr bool is_identity(builder& b, const node& n) {
  if (n.guard != one || n.shape != b.nodes[n.arguments[0]].shape) return false;
  const dims shape = b.tuples[n.shape], index = b.tuples[n.index];
  for (int k = 0; k < shape.size; ++k) {
    if (index[k] != b.axis(k) && (shape[k] != one || index[k] != zero)) return false;
  }
  return true;
}

/// Whether `wide` holds every value of `type`.
constexpr bool holds_exactly(dtype wide, dtype type) {
  if (kind_of(type) == kind::integer && kind_of(wide) > kind::integer)
    return 2 * size_of(type) <= size_of(real_dtype(wide));
  return promote(wide, type) == wide;
}

/// A node with the value of `n`, or `none`.
constexpr id without_no_op(builder& b, const node& n) {
  const id x = n.arguments[0];
  if (n.kind == node_kind::reindex) return is_identity(b, n) ? x : none;
  if (n.is(op::cast)) {
    const node inner = b.nodes[x];
    if (inner.type == n.type) return x;
    const bool round_trip = inner.is(op::cast) && b.nodes[inner.arguments[0]].type == n.type;
    return round_trip && holds_exactly(inner.type, n.type) ? inner.arguments[0] : none;
  }
  if ((n.kind != node_kind::reduce && n.kind != node_kind::prefix) || n.how > reducer::max) return none;
  const dims from = b.shape_of(x);
  if (b.product(from, n.axes) != one) return none;
  return n.shape == b.nodes[x].shape ? x : remove_axes(b, x, n.axes);
}

}  // namespace einloom::detail
