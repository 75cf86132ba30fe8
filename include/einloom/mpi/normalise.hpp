// Brings a traced graph into the form that the other passes here expect.
#pragma once

#include <einloom/passes/dead_code.hpp>
#include <einloom/passes/simplify.hpp>

namespace einloom::detail::sharding {

constexpr bool is_zeros(const graph& g, id n) {
  while (g.nodes[n].kind == node_kind::reindex && g.nodes[n].guard == one) n = g.nodes[n].arguments[0];
  return g.nodes[n].kind == node_kind::constant && g.constants[g.nodes[n].slot] == any_scalar{};
}

/// A scatter starts from zeros, or each process would add its start. Nothing is frozen, as a set-up would run
/// before the messages that it needs.
constexpr graph without_starts(const graph& g) {
  rewriter r(g);
  for (id old = 0; old < g.nodes.size(); ++old) {
    node n = r.carried(old);
    if (n.within == set_up) n.within = r.within = none;
    const id start = n.arguments[scatter_start];
    if (n.kind != node_kind::scatter || is_zeros(r, start)) {
      r.replace(old, r.nodes.push(n));
      continue;
    }
    n.arguments[scatter_start] = r.expand(r.constant(n.type, {}), dims(r.tuples[n.shape]));
    n.name = none;
    r.replace(old, r.map(op::add, start, r.nodes.push(n)));
  }
  return r.finish();
}

/// An opaque call and its outcomes get the `axes` that they need whole. If there are others, the call gets
/// the shape of its first operand, and is then placed as a value would be.
constexpr void mark_batches(graph& g) {
  for (node& n : g.nodes) {
    if (n.kind == node_kind::bundle) n.axes = ~0U;
    if (n.kind == node_kind::outcome) n.axes = g.nodes[n.arguments[0]].axes;
    if (n.kind != node_kind::opaque) continue;
    n.axes = ~g.opaques[n.slot].row->batch_axes;
    if (n.axes != ~0U) n.shape = g.nodes[n.arguments[0]].shape;
  }
}

/// Equal reductions become one, unless a schedule needs the nodes as they were traced.
constexpr graph normalise(const graph& traced) {
  graph g = without_starts(traced);
  if (traced.calls.empty()) g = simplify(g);
  g = remove_dead_code(g);
  mark_batches(g);
  g.calls = traced.calls;
  return g;
}

}  // namespace einloom::detail::sharding
