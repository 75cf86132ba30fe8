// The work behind each node, as passes and the default schedule need to know it.
#pragma once

#include <einloom/graph/graph.hpp>

namespace einloom::detail {

struct workload {
  int cost = 0;        ///< of computing one element again, with everything before it inlined
  axis_set heavy = 0;  ///< the axes along which some reduction before it varies
};

constexpr bool reduces(const node& n) { return n.kind == node_kind::reduce || n.kind == node_kind::prefix; }

constexpr bool is_shifted(const node& n) { return n.kind == node_kind::reduce && n.arity == 2; }

/// The axes of `shape` that are not known to have one element.
constexpr axis_set long_axes(const dims& shape) {
  axis_set axes = 0;
  for (int k = 0; k < shape.size; ++k) axes |= shape[k] == one ? 0 : only(k);
  return axes;
}

constexpr list<workload> workloads(const graph& g) {
  constexpr int load_cost = 1, most = 1000;
  list<workload> all(g.nodes.size());
  // What comes from an outer scope has been stored there, unless it is as cheap as a load.
  const auto seen_from = [&](const node& reader, id n) {
    return g.nodes[n].within == reader.within ? all[n] : workload{smaller(all[n].cost, load_cost), 0};
  };
  for (id i = 0; i < g.nodes.size(); ++i) {
    const node& n = g.nodes[i];
    workload& work = all[i];
    if (n.uniform) continue;
    if (n.kind == node_kind::reindex) {
      const workload from = seen_from(n, n.arguments[0]);
      const dims& index = g.tuples[n.index];
      for (int k = 0; k < index.size; ++k) work.heavy |= has(from.heavy, k) ? g.terms[index[k]].axes : 0;
      work.cost = from.cost;
    } else if (n.kind == node_kind::map) {
      work.cost = row_of(n.operation).cost;
      for (int k = 0; k < n.arity; ++k) {
        const workload from = seen_from(n, n.arguments[k]);
        const id shape = g.nodes[n.arguments[k]].shape;
        if (shape == n.shape || from.cost == 0) {
          work = {smaller(work.cost + from.cost, most), work.heavy | from.heavy};
          continue;
        }
        const int missing = g.tuples[n.shape].size - g.tuples[shape].size;
        const bool broadcast = long_axes(g.tuples[shape]) << missing != long_axes(g.tuples[n.shape]);
        work = {smaller(work.cost + (broadcast ? load_cost : from.cost), most),
                work.heavy | from.heavy << missing};
      }
    } else {
      work.cost = n.kind == node_kind::gather ? 4 * load_cost : load_cost;
      if (reduces(n)) work.heavy = long_axes(g.tuples[n.shape]) & ~(n.kind == node_kind::prefix ? n.axes : 0);
    }
  }
  return all;
}

/// The axis of a reduction that axis `k` of its terms becomes, or `none`.
constexpr int after_reduction(const node& n, int k) {
  if (k == none || has(n.axes, k)) return none;
  return n.keepdims ? k : k - __builtin_popcount(n.axes & all_axes(k));
}

}  // namespace einloom::detail
