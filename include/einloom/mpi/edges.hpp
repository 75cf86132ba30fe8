// How the axes of a node's operands line up with its *domain*: the terms of a reduction or a scatter, and
// otherwise its own shape.
#pragma once

#include <einloom/graph/graph.hpp>
#include <einloom/mpi/split.hpp>

namespace einloom::detail::sharding {

constexpr id domain_shape(const graph& g, const node& n) {
  if (n.kind == node_kind::reduce || n.kind == node_kind::scatter) return g.nodes[n.arguments[0]].shape;
  return n.kind == node_kind::feedback ? g.nodes[n.arguments[1]].shape : n.shape;
}

/// The axis of the value that axis `a` of the domain becomes, or `none` if it is summed.
constexpr int value_axis(const graph& g, const node& n, int a) {
  if (n.kind == node_kind::reduce) {
    if (has(n.axes, a)) return none;
    return n.keepdims ? a : a - __builtin_popcount(n.axes & all_axes(a));
  }
  if (n.kind != node_kind::scatter) return a;
  const int along = __builtin_ctz(n.axes), more = g.rank_of(n.arguments[0]) - g.tuples[n.shape].size;
  return a < along ? a : a > along + more ? a - more : none;
}

constexpr bool is_call(const node& n) { return n.is_barrier() && !n.is_of_scan(); }

/// The axes of a value that cannot be computed in part.
constexpr axis_set rigid_axes(const node& n) {
  if (is_call(n) || n.kind == node_kind::prefix || n.kind == node_kind::scatter) return n.axes;
  return n.kind == node_kind::stacked ? only(0) : 0;
}

/// A scatter's start does not count, as it is known to be zeros.
constexpr int edge_count(const node& n) { return n.kind == node_kind::scatter ? scatter_start : n.arity; }

/// Whether argument `k` is read at the node's index, and along axis `d` not at a looked-up coordinate.
constexpr bool is_indexed(const node& n, int k, int d) {
  return k == 0 && (n.kind == node_kind::reindex || (n.kind == node_kind::gather && !has(n.axes, d)));
}

/// Whether `part` is among the extents that meet in `all`, and so is either 1 or equal to it.
constexpr bool includes_extent(const index_pool& pool, ix all, ix part) {
  if (all == part) return true;
  const ix_node &outer = pool.terms[all], &inner = pool.terms[part];
  if (inner.kind == ix_kind::broadcast)
    return includes_extent(pool, all, inner.a) && includes_extent(pool, all, inner.b);
  return outer.kind == ix_kind::broadcast && (outer.b == part || includes_extent(pool, outer.a, part));
}

/// The axis of the domain that axis `d` of argument `k` *follows*: it has that extent and that coordinate,
/// unless it is broadcast. Otherwise `none`.
constexpr int followed_axis(const graph& g, const node& n, int k, int d) {
  const dims& from = g.tuples[g.nodes[n.arguments[k]].shape];
  const dims& domain = g.tuples[domain_shape(g, n)];
  if (from[d] == one || (is_call(n) && has(n.axes, d))) return none;
  if (is_indexed(n, k, d)) {
    const ix_node* term = &g.terms[g.tuples[n.index][d]];
    if (term->kind == ix_kind::stretch && term->b == from[d]) term = &g.terms[term->a];
    return term->kind == ix_kind::axis && includes_extent(g, domain[term->a], from[d]) ? term->a : none;
  }
  const bool swept = n.kind == node_kind::prefix || n.kind == node_kind::slice || n.kind == node_kind::gather;
  if (swept && k == 0 && has(n.axes, d)) return none;
  if (n.kind == node_kind::slice) return d < __builtin_ctz(n.axes) ? d : d - 1;
  return d + domain.size - from.size;
}

/// The axes of the domain that move the coordinate along axis `d` of argument `k`.
constexpr axis_set moving_axes(const graph& g, const node& n, int k, int d) {
  if (is_indexed(n, k, d)) return g.terms[g.tuples[n.index][d]].axes;
  const int a = followed_axis(g, n, k, d);
  return a == none ? 0 : only(a);
}

/// `e` without its boundary rules and constant offsets. If that is an axis, the read is *near*.
constexpr ix index_core(const index_pool& pool, ix e) {
  for (;; e = pool.terms[e].a) {
    const ix_node& term = pool.terms[e];
    const bool bends =
        (term.kind >= ix_kind::modulo && term.kind <= ix_kind::mirror) || term.kind == ix_kind::stretch;
    if (term.axes == 0 ||
        !(bends ? pool.terms[term.b].axes == 0 : term.kind == ix_kind::add && pool.is_small(term.b)))
      return e;
  }
}

}  // namespace einloom::detail::sharding
