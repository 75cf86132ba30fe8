// Takes a reduction in two steps, when the work before it has reductions of its own along some of its
// axes, or is a pipeline of stencils. The first step keeps some axes, and so joins that work's nest:
// the total of a row-wise loss reads its operands once, and the norm of a residual needs only tiles of it.
#pragma once

#include <einloom/graph/movement.hpp>
#include <einloom/graph/scopes.hpp>
#include <einloom/graph/workload.hpp>
#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

constexpr bool can_split(const graph& g, const node& n) {
  return n.kind == node_kind::reduce && n.how <= reducer::max && !n.contracts && n.arity == 1 &&
         ((n.axes & (n.axes - 1)) != 0 || (n.axes != 0 && g.rank_of(n.arguments[0]) == 1)) &&
         n.allows(technique::vertical_fusion) && n.request == none;
}

constexpr bool has_splittable_reduction(const graph& g) {
  bool after_stored_work = false;
  for (const node& n : g.nodes) {
    if (after_stored_work && can_split(g, n)) return true;
    after_stored_work = after_stored_work || reduces(n) ||
                        (n.kind == node_kind::reindex && g.nodes[n.arguments[0]].arity != 0);
  }
  return false;
}

/// For each node, the axes along which it needs neighbouring elements of a value that is worth storing.
constexpr list<axis_set> stencil_axes(const graph& g, const list<workload>& work) {
  // Less than this is better computed again than cut into rows.
  constexpr int least_repeated_work = 24;
  list<int> uses = g.use_counts();
  for (const id n : g.results) uses[n] = 0;
  list<axis_set> all(g.nodes.size());
  for (id i = 0; i < g.nodes.size(); ++i) {
    const node& n = g.nodes[i];
    for (int k = 0; k < n.arity && n.kind == node_kind::map; ++k)
      all[i] |= all[n.arguments[k]] << (g.rank_of(i) - g.rank_of(n.arguments[k]));
    if (n.kind != node_kind::reindex) continue;
    const id from = n.arguments[0];
    const bool stored = work[from].cost * (uses[from] - 1) >= least_repeated_work;
    const dims& index = g.tuples[n.index];
    for (int k = 0; k < index.size; ++k) {
      if (has(all[from], k) || (stored && g.plain_axis(index[k]) == none)) all[i] |= g.terms[index[k]].axes;
    }
  }
  return all;
}

/// What to reduce first among the long `axes`, so as to keep the loop along which windows will slide.
constexpr axis_set inside_rows(axis_set axes, axis_set stencil) {
  const axis_set outermost = stencil & (0 - stencil), inside = axes & ~(2 * outermost - 1);
  return inside != 0 ? inside : axes != outermost ? outermost : 0;
}

/// A vector as a matrix, whose last row is filled with what does not change a sum, or else an extreme.
constexpr id in_rows(builder& b, id x, reducer how) {
  constexpr index_t longest_row = 1024;
  const ix n = b.shape_of(x)[0], columns = b.minimum(n, b.number(longest_row));
  const dims shape{2, {b.divide(b.add(n, b.number(longest_row - 1)), b.number(longest_row)), columns}};
  const dims at = b.identity(shape);
  const ix position = b.add(b.multiply(at[0], b.number(longest_row)), at[1]), inside = b.less(position, n);
  if (how != reducer::sum) return b.reindex(x, shape, {1, {b.minimum(position, b.subtract(n, one))}});
  const id terms = b.reindex(x, shape, {1, {position}}, inside);
  return masked(b, terms, inside, b.constant(b.nodes[x].type, {}));
}

/// The first step of reduction `n` of the source, or its terms if it is best taken in one.
constexpr id first_step(rewriter& r, const node& n, axis_set heavy, axis_set stencil) {
  const id terms = r.moved[n.arguments[0]];
  const dims shape = r.shape_of(terms);
  const axis_set axes = long_axes(shape);
  r.allowed = n.allowed;
  axis_set first = heavy != 0 && (heavy & ~n.axes) == 0 ? n.axes & ~heavy & axes : 0;
  if (first == 0 && (stencil & axes) != 0 && (axes & ~n.axes) == 0) {
    if (shape.size == 1 && n.how != reducer::prod && !r.is_static(shape))
      return r.reduce(n.how, in_rows(r, terms, n.how), only(1), false);
    first = inside_rows(axes, stencil & axes);
  }
  return first == 0 ? terms : r.reduce(n.how, terms, first, true);
}

/// Whatever waits for the total of a pipeline goes last, so that the first steps of several share a sweep.
constexpr graph split_reductions(const graph& g) {
  const list<workload> work = workloads(g);
  const list<axis_set> stencils = stencil_axes(g, work);
  rewriter r(g);
  list<id> firsts(g.nodes.size(), none);
  bool waits = false;
  for (const bool last_round : {false, true}) {
    for (id old = 0; old < g.nodes.size(); ++old) {
      const node& own = g.nodes[old];
      // Each end of a scan stays behind all of its step, even the part that it does not need.
      bool ready = r.moved[old] == none && (last_round || !waits || !ends_scan(own));
      for (int k = 0; k < own.arity; ++k) ready = ready && r.moved[own.arguments[k]] != none;
      if (!ready) continue;
      const id terms = own.arguments[0];
      if (can_split(g, own) && firsts[old] == none) {
        firsts[old] = first_step(r, own, work[terms].heavy, stencils[terms]);
        if (!last_round && stencils[terms] != 0 && firsts[old] != r.moved[terms]) {
          waits = true;
          continue;
        }
      }
      node n = r.carried(old);
      if (firsts[old] != none) n.arguments[0] = firsts[old];
      r.replace(old, r.nodes.push(n));
    }
  }
  return r.finish();
}

}  // namespace einloom::detail
