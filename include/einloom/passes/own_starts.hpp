// Gives every scatter a copy of its start that nothing else reads. The planner stores that copy in the
// scatter's own buffer, with the work before it fused, and the scatter then adds to it there.
#pragma once

#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

constexpr bool has_scatter(const graph& g) {
  for (const node& n : g.nodes) {
    if (n.kind == node_kind::scatter) return true;
  }
  return false;
}

constexpr graph own_starts(const graph& g) {
  rewriter r(g);
  for (id old = 0; old < g.nodes.size(); ++old) {
    node n = r.carried(old);
    if (n.kind == node_kind::scatter) {
      id& start = n.arguments[scatter_start];
      start = r.append(
          {.kind = node_kind::map, .type = n.type, .shape = n.shape, .arity = 1, .arguments = {start}});
    }
    r.moved[old] = r.nodes.push(n);
  }
  return r.finish();
}

}  // namespace einloom::detail
