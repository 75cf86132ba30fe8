// Reading a node at an index of a domain, behind the views that only repeat it.
#pragma once

#include <einloom/graph/movement.hpp>
#include <einloom/graph/workload.hpp>

namespace einloom::detail {

constexpr id zero_of(builder& b, dtype type) { return b.constant(type, {}); }
constexpr id zeros_of(builder& b, dtype type, const dims& shape) { return b.expand(zero_of(b, type), shape); }

/// The index of a node in a domain.
struct placed_node {
  id node = 0;
  dims index;
};

/// `x`, which broadcasts to `domain`, behind the views that only repeat or reorder.
constexpr placed_node behind_repeats(builder& b, id x, const dims& domain) {
  placed_node at{x, b.broadcast_index(b.identity(domain), domain, b.shape_of(x))};
  for (;;) {
    const node& view = b.nodes[at.node];
    if (view.kind != node_kind::reindex || view.guard != one || view.name != none) return at;
    const dims index = b.tuples[view.index];
    for (int d = 0; d < index.size; ++d) {
      if (index[d] != zero && b.plain_axis(index[d]) == none) return at;
    }
    at = {view.arguments[0], b.substitute(index, at.index)};
  }
}

/// It has an extent of 1 along the axes of `shape` that it does not vary with, and is 0 where `guard` is.
constexpr id read_of(builder& b, const placed_node& x, const dims& shape, ix guard = one) {
  if (guard == one && b.nodes[x.node].uniform) return x.node;
  const dims own = shape_along(shape, b.axes_of(x.index) | b.terms[guard].axes);
  if (guard == one && own == b.shape_of(x.node) && x.index == b.identity(own)) return x.node;
  const id read = b.reindex(x.node, own, x.index, guard);
  return guard == one ? read : masked(b, read, guard, zero_of(b, b.nodes[x.node].type));
}

/// `x` without the axes along which it only repeats, so that work on it is done once.
constexpr id narrowest(builder& b, id x) {
  if (b.nodes[x].kind != node_kind::reindex) return x;
  const dims shape = b.shape_of(x);
  const placed_node at = behind_repeats(b, x, shape);
  return (long_axes(shape) & ~b.axes_of(at.index)) == 0 && !b.nodes[at.node].uniform ? x
                                                                                     : read_of(b, at, shape);
}

}  // namespace einloom::detail
