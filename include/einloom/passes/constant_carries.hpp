// A carry that each step hands on unchanged is its initial value, and so is outside the scan.
#pragma once

#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

constexpr bool hands_on(const node& n) {
  return n.kind == node_kind::feedback && n.arguments[0] == n.arguments[1] && n.allows(technique::hoisting);
}

constexpr bool has_constant_carry(const graph& g) {
  for (id n = 0; !g.scans.empty() && n < g.nodes.size(); ++n) {
    if (hands_on(g.nodes[n])) return true;
  }
  return false;
}

constexpr graph remove_constant_carries(const graph& g) {
  list<bool> constant(g.nodes.size());
  for (const node& n : g.nodes) {
    if (hands_on(n)) constant[n.arguments[0]] = true;
  }
  rewriter r(g);
  for (id old = 0; old < g.nodes.size(); ++old) {
    node n = r.carried(old);
    if (n.is_of_scan() && n.arguments[n.arity - 1] == none) --n.arity;
    if (hands_on(g.nodes[old])) {
      r.moved[old] = n.arity == 3 ? n.arguments[2] : none;
    } else if (constant[old] || (n.kind == node_kind::last && constant[g.nodes[old].arguments[0]])) {
      // A scalar's readers take it for a tensor, so it stays one.
      const id initial = n.arguments[0];
      r.replace(old, r.credit(technique::hoisting,
                              r.nodes[initial].uniform ? r.reindex(initial, {}, {}) : initial));
    } else {
      r.moved[old] = r.nodes.push(n);
    }
  }
  return r.finish();
}

}  // namespace einloom::detail
