// What the index maps of a product say about it: along which axes a factor changes, and whether it can be
// read through one table of offsets for each axis.
#pragma once

#include <einloom/graph/workload.hpp>

namespace einloom::detail {

constexpr bool has_contraction(const graph& g) {
  for (const node& n : g.nodes) {
    if (n.contracts) return true;
  }
  return false;
}

/// Whether `n` only turns 16-bit floats into `float`.
constexpr bool is_widened(const graph& g, id n) {
  const node& own = g.nodes[n];
  return own.is(op::cast) && own.type == dtype::f32 && is_half(g.nodes[own.arguments[0]].type);
}

/// The type to which the factors of the contraction `sum` are rounded, which is usually its own.
constexpr dtype factor_dtype(const node& sum) {
  if (sum.type != dtype::f32) return sum.type;
  return sum.allows(technique::float16_factors)    ? dtype::f16
         : sum.allows(technique::bfloat16_factors) ? dtype::bf16
                                                   : sum.type;
}

/// The first node behind `n` that is no view, or `n` itself.
constexpr id behind_views(const graph& g, id n) {
  while (g.nodes[n].kind == node_kind::reindex) n = g.nodes[n].arguments[0];
  return n;
}

/// The axes of `e`, but for those that it only divides: along them it stays the same for whole runs.
constexpr axis_set stepping_axes(const index_pool& pool, ix e) {
  const ix_node& term = pool.terms[e];
  if (term.affine) return term.axes;
  return term.kind == ix_kind::divide ? 0 : stepping_axes(pool, term.a) | stepping_axes(pool, term.b);
}

/// The same, for the components `used` of an index.
constexpr axis_set stepping_axes(const index_pool& pool, const dims& index, axis_set used) {
  axis_set axes = 0;
  for (int k = 0; k < index.size; ++k) axes |= has(used, k) ? stepping_axes(pool, index[k]) : 0;
  return axes;
}

/// For each node, the axes along which it is not merely repeated.
constexpr list<axis_set> varying_axes(const graph& g) {
  list<axis_set> all(g.nodes.size());
  for (id i = 0; i < g.nodes.size(); ++i) {
    const node& n = g.nodes[i];
    if (n.kind == node_kind::map) {
      for (int k = 0; k < n.arity; ++k)
        all[i] |= all[n.arguments[k]] << (g.rank_of(i) - g.rank_of(n.arguments[k]));
    } else if (n.kind == node_kind::reindex) {
      all[i] = stepping_axes(g, g.tuples[n.index], all[n.arguments[0]]) | g.terms[n.guard].axes;
    } else {
      all[i] = long_axes(g.tuples[n.shape]);
    }
  }
  return all;
}

/// Whether `e` is a sum of functions of one axis each.
constexpr bool is_separable(const index_pool& pool, ix e) {
  const ix_node& term = pool.terms[e];
  if (term.affine || (term.axes & (term.axes - 1)) == 0) return true;
  const bool linear =
      term.kind == ix_kind::add || term.kind == ix_kind::subtract || term.kind == ix_kind::stretch ||
      (term.kind == ix_kind::multiply && (pool.terms[term.a].axes == 0 || pool.terms[term.b].axes == 0));
  return linear && is_separable(pool, term.a) && is_separable(pool, term.b);
}

constexpr bool is_separable(const index_pool& pool, const dims& index) {
  for (int k = 0; k < index.size; ++k) {
    if (!is_separable(pool, index[k])) return false;
  }
  return true;
}

/// The components of `index` that slide a window: a kept axis and one of `summed` both step through them.
constexpr axis_set window_components(const index_pool& pool, const dims& index, axis_set summed) {
  axis_set found = 0;
  for (int k = 0; k < index.size; ++k) {
    const axis_set axes = stepping_axes(pool, index[k]);
    found |= (axes & summed) != 0 && (axes & ~summed) != 0 ? only(k) : 0;
  }
  return found;
}

}  // namespace einloom::detail
