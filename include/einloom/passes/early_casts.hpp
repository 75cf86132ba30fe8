// A result that only converts a shared value moves right behind that value. The last result opens the sweep
// that the others join, and if that is the one that reads the rest, as in an optimiser's update, all stay in
// registers.
#pragma once

#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

/// Whether result `n` is a cast, and something between it and its argument reads that too.
constexpr bool is_late_cast(const graph& g, id n) {
  const node& own = g.nodes[n];
  if (!own.is(op::cast) || own.uniform || own.request != none ||
      g.nodes[own.arguments[0]].kind != node_kind::map)
    return false;
  for (id between = own.arguments[0] + 1; between < n; ++between) {
    for (int k = 0; k < g.nodes[between].arity; ++k) {
      if (g.nodes[between].arguments[k] == own.arguments[0])
        return g.nodes[own.arguments[0]].type != own.type;
    }
  }
  return false;
}

constexpr bool has_late_cast(const graph& g) {
  for (const id n : g.results) {
    if (g.results.size() > 1 && is_late_cast(g, n)) return true;
  }
  return false;
}

constexpr graph cast_results_early(const graph& g) {
  list<id> followers(g.nodes.size(), none);
  for (const id n : g.results) {
    if (is_late_cast(g, n)) followers[g.nodes[n].arguments[0]] = n;
  }
  rewriter r(g);
  for (id n = 0; n < g.nodes.size(); ++n) {
    for (id next = n; next != none && r.moved[next] == none; next = followers[next])
      r.replace(next, r.nodes.push(r.carried(next)));
  }
  return r.finish();
}

}  // namespace einloom::detail
