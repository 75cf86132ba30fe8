// How often each node changes: never, with each run, or with each step of some scan.
#pragma once

#include <einloom/graph/graph.hpp>

namespace einloom::detail {

constexpr bool has_scopes(const graph& g) {
  for (const node& n : g.nodes) {
    if (n.within == set_up) return true;
  }
  return !g.scans.empty();
}

/// Promises that the inputs behind `values` never change.
constexpr void freeze_inputs(graph& g, const list<id>& values) {
  list<bool> reached(g.nodes.size());
  for (const id n : values) reached[n] = true;
  for (id n = g.nodes.size(); n-- > 0;) {
    if (!reached[n]) continue;
    node& own = g.nodes[n];
    if (own.kind == node_kind::input) own.within = set_up;
    for (int k = 0; k < own.arity; ++k) reached[own.arguments[k]] = true;
  }
}

constexpr id scope_around(const graph& g, id scope) { return scope >= 0 ? g.scans[scope].parent : set_up; }

/// The innermost scope that holds both.
constexpr id common_scope(const graph& g, id a, id b) {
  while (a != b) {
    id& inner = a > b ? a : b;
    inner = scope_around(g, inner);
  }
  return a;
}

constexpr bool ends_scan(const node& n) { return n.kind == node_kind::last || n.kind == node_kind::stacked; }
constexpr bool enters_scan(const node& n) { return n.kind == node_kind::carry || n.kind == node_kind::slice; }

struct variation {
  id scope = set_up;       ///< the outermost in which it can be computed
  bool steady = true;      ///< it comes from frozen operands alone, perhaps by way of slices
  bool recurrent = false;  ///< it comes from a carry of its scope
  bool stepwise = false;   ///< it is in a scan, and one more axis would give it for all steps at once
};

/// Brings `all` up to date with the nodes of `g`.
constexpr void find_variations(const graph& g, list<variation>& all) {
  for (id position = all.size(); position < g.nodes.size(); ++position) {
    const node& n = g.nodes[position];
    variation own;
    for (int k = 0; k < n.arity; ++k) {
      own.scope = larger(own.scope, all[n.arguments[k]].scope);
      own.steady = own.steady && all[n.arguments[k]].steady;
    }
    // An opaque function may have effects, so it stays where it is written.
    if (n.kind == node_kind::input || n.kind == node_kind::opaque) own.scope = larger(own.scope, n.within);
    if (n.is_of_scan()) own.scope = ends_scan(n) ? scope_around(g, n.slot) : n.slot;
    own.steady = n.kind == node_kind::input ? n.within == set_up
                                            : own.steady && (!n.is_barrier() || n.kind == node_kind::slice);
    own.recurrent = n.kind == node_kind::carry;
    own.stepwise = own.scope >= 0 && g.tuples[n.shape].size < max_rank && n.request == none &&
                   (n.kind == node_kind::map || n.kind == node_kind::reindex || n.kind == node_kind::slice ||
                    (n.kind == node_kind::reduce && n.arity == 1));
    for (int k = 0; k < n.arity; ++k) {
      const variation from = all[n.arguments[k]];
      if (from.scope != own.scope) continue;
      own.recurrent = own.recurrent || from.recurrent;
      own.stepwise = own.stepwise && from.stepwise;
    }
    all.push(own);
  }
}

constexpr list<variation> variations(const graph& g) {
  list<variation> all;
  all.reserve(g.nodes.size());
  find_variations(g, all);
  return all;
}

/// Whether a traced graph uses a value of some step outside that step, other than through the scan's results.
constexpr bool lets_step_escape(const graph& g) {
  const list<variation> all = variations(g);
  for (const node& n : g.nodes) {
    for (int k = 0; k < n.arity; ++k) {
      const id from = all[n.arguments[k]].scope;
      if (from >= 0 && common_scope(g, from, ends_scan(n) ? n.slot : n.within) != from) return true;
    }
  }
  for (const id n : g.results) {
    if (all[n].scope >= 0) return true;
  }
  return false;
}

}  // namespace einloom::detail
