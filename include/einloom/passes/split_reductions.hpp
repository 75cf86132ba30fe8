// Takes a reduction over several axes in two steps, when the work before it has reductions of its own along
// some of them. The first step keeps those axes, and so joins that work's nest: the total of a row-wise
// loss reads its operands once.
#pragma once

#include <einloom/graph/workload.hpp>
#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

constexpr bool can_split(const node& n) {
  return n.kind == node_kind::reduce && n.how <= reducer::max && (n.axes & (n.axes - 1)) != 0 &&
         n.allows(technique::vertical_fusion) && n.request == none;
}

constexpr bool has_splittable_reduction(const graph& g) {
  bool after_reduction = false;
  for (const node& n : g.nodes) {
    if (after_reduction && can_split(n)) return true;
    after_reduction = after_reduction || reduces(n);
  }
  return false;
}

constexpr graph split_reductions(const graph& g) {
  const list<workload> work = workloads(g);
  rewriter r(g);
  for (id old = 0; old < g.nodes.size(); ++old) {
    node n = r.carried(old);
    if (can_split(n)) {
      const axis_set heavy = work[g.nodes[old].arguments[0]].heavy;
      const axis_set first = n.axes & ~heavy & long_axes(r.shape_of(n.arguments[0]));
      if (heavy != 0 && (heavy & ~n.axes) == 0 && first != 0)
        n.arguments[0] = r.reduce(n.how, n.arguments[0], first, true);
    }
    r.replace(old, r.nodes.push(n));
  }
  return r.finish();
}

}  // namespace einloom::detail
