// What in a graph could make one process fail, or take another route, while the others do not.
#pragma once

#include <initializer_list>

#include <einloom/graph/graph.hpp>

namespace einloom::detail::sharding {

/// The run-time scalars on which shapes or indices depend.
constexpr list<id> find_shaping_params(const graph& g) {
  list<bool> used(g.terms.size());
  for (const ix_node& term : g.terms) {
    if (term.kind > ix_kind::param) used[term.a] = used[term.b] = true;
  }
  for (const node& n : g.nodes) {
    for (const id tuple : {n.shape, n.index}) {
      for (int k = 0; k < g.tuples[tuple].size; ++k) used[g.tuples[tuple][k]] = true;
    }
    used[n.guard] = true;
  }
  for (const scan_loop& each : g.scans) used[each.count] = true;
  list<id> found;
  for (ix e = 0; e < g.terms.size(); ++e) {
    if (g.terms[e].kind == ix_kind::param && used[e]) found.push(g.terms[e].a);
  }
  return found;
}

constexpr bool checks_a_param(const graph& g) {
  for (const check& c : g.checks) {
    for (const ix e : {c.value, c.low, c.high, c.guard}) {
      if (g.terms[e].kind == ix_kind::param) return true;
    }
  }
  return false;
}

/// Whether some elements can make a kernel throw.
constexpr bool may_fail_on_data(const graph& g) {
  for (const node& n : g.nodes) {
    if (n.kind == node_kind::gather || n.kind == node_kind::scatter || n.kind == node_kind::opaque)
      return true;
  }
  return false;
}

}  // namespace einloom::detail::sharding
