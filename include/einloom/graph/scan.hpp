// The nodes of a scan. Its body is no graph of its own: it is whatever depends on a carry or a slice, so the
// passes work across its border, and what depends on neither is outside it.
#pragma once

#include <einloom/graph/builder.hpp>

namespace einloom::detail {

constexpr dims without_axis(const dims& items, int axis) {
  dims rest;
  for (int k = 0; k < items.size; ++k) {
    if (k != axis) rest.push(items[k]);
  }
  return rest;
}

constexpr dims with_first(id first, const dims& rest) {
  dims all{1, {first}};
  for (int k = 0; k < rest.size; ++k) all.push(rest[k]);
  return all;
}

/// Nodes made from here to `close_scan` are written in its step.
constexpr id open_scan(builder& b, ix count) { return b.within = b.scans.push({count, b.within}); }
constexpr void close_scan(builder& b, id scan) { b.within = b.scans[scan].parent; }

/// The part of `x` that a step takes along `along`. It is taken behind any view that only renames that axis.
constexpr id slice_node(builder& b, id x, int along, id scan) {
  const node view = b.nodes[x];
  const dims shape = without_axis(b.tuples[view.shape], along), index = b.tuples[view.index];
  int component = none, count = 0;
  for (int d = 0; view.kind == node_kind::reindex && d < index.size; ++d) {
    if (!has(b.terms[index[d]].axes, along)) continue;
    component = d;
    ++count;
  }
  if (count != 1 || view.guard != one || view.name != none || index[component] != b.axis(along)) {
    return b.append({.kind = node_kind::slice,
                     .type = view.type,
                     .shape = b.intern(shape),
                     .arity = 1,
                     .arguments = {x},
                     .slot = scan,
                     .axes = only(along)});
  }
  dims renamed;
  for (int k = 0; k <= shape.size; ++k) renamed.push(k == along ? zero : b.axis(k < along ? k : k - 1));
  const id part = slice_node(b, view.arguments[0], component, scan);
  return b.reindex(part, shape, b.substitute(without_axis(index, component), renamed));
}

/// Its own position tells it from another carry that starts alike.
constexpr id carry_node(builder& b, id initial, id scan) {
  return b.append({.kind = node_kind::carry,
                   .type = b.nodes[initial].type,
                   .shape = b.nodes[initial].shape,
                   .arity = 1,
                   .arguments = {initial},
                   .slot = scan,
                   .axes = static_cast<axis_set>(b.nodes.size())});
}

/// Appends `n`, with the scan's feedbacks so far as one more argument, if it has any.
constexpr id after_feedbacks(builder& b, node n, id feedbacks) {
  if (feedbacks != none) n.arguments[n.arity++] = feedbacks;
  return b.append(n);
}

/// `next` has the type and the rank of `carry`.
constexpr id feedback_node(builder& b, id carry, id next, id feedbacks) {
  const dims before = b.shape_of(carry), after = b.shape_of(next);
  for (int k = 0; k < before.size; ++k)
    b.require(b.equal(before[k], after[k]), "scan", "a step turns a carry of shape %1 into %2", before,
              after);
  return after_feedbacks(
      b, {.kind = node_kind::feedback, .arity = 2, .arguments = {next, carry}, .slot = b.nodes[carry].slot},
      feedbacks);
}

constexpr id last_node(builder& b, id carry, id feedbacks) {
  const node own = b.nodes[carry];
  return after_feedbacks(b,
                         {.kind = node_kind::last,
                          .type = own.type,
                          .shape = own.shape,
                          .arity = 1,
                          .arguments = {carry},
                          .slot = own.slot},
                         feedbacks);
}

constexpr id stacked_node(builder& b, id y, id scan, id feedbacks) {
  return after_feedbacks(b,
                         {.kind = node_kind::stacked,
                          .type = b.nodes[y].type,
                          .shape = b.intern(with_first(b.scans[scan].count, b.shape_of(y))),
                          .arity = 1,
                          .arguments = {y},
                          .slot = scan},
                         feedbacks);
}

}  // namespace einloom::detail
