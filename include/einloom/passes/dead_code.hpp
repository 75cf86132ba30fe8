// Drops the nodes that no result needs. Their checks stay.
#pragma once

#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

/// Makes roots of the unused values whose traits keep them. It runs before any pass leaves litter.
constexpr graph mark_dead_code(const graph& g) {
  graph marked = g;
  const list<int> uses = g.use_counts();
  for (id n = 0; n < g.nodes.size(); ++n) {
    if (uses[n] != 0 || g.nodes[n].arity == 0 || g.nodes[n].uniform) continue;
    if (g.nodes[n].allows(technique::dead_code)) {
      marked.fired.push(technique::dead_code);
    } else {
      marked.kept.push(n);
    }
  }
  return marked;
}

constexpr graph remove_dead_code(const graph& g) {
  list<bool> live(g.nodes.size());
  for (const id n : g.results) live[n] = true;
  for (const id n : g.kept) live[n] = true;
  for (id n = g.nodes.size(); n-- > 0;) {
    const node& current = g.nodes[n];
    for (int k = 0; live[n] && k < current.arity; ++k) live[current.arguments[k]] = true;
  }
  rewriter r(g);
  for (id n = 0; n < g.nodes.size(); ++n) {
    if (live[n]) r.moved[n] = r.nodes.push(r.carried(n));
  }
  return r.finish();
}

}  // namespace einloom::detail
