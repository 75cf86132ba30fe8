// The invariants of a graph, which the builder sets up and every pass must keep.
#pragma once

#include <initializer_list>

#include <einloom/graph/graph.hpp>

namespace einloom::detail {

/// The first invariant that does not hold, and the position of the item that breaks it.
struct complaint {
  const char* text = nullptr;
  id where = none;
  constexpr explicit operator bool() const { return text != nullptr; }
};

constexpr bool is_within(id position, id count) { return position >= 0 && position < count; }

/// Whether `e` is an expression in the first `rank` axes.
constexpr bool is_expression(const index_pool& pool, ix e, int rank) {
  return is_within(e, pool.terms.size()) && (pool.terms[e].axes & ~all_axes(rank)) == 0;
}

/// Whether `tuple` has only such expressions. With a `rank` of 0 it is a shape.
constexpr bool is_tuple(const index_pool& pool, id tuple, int rank) {
  if (!is_within(tuple, pool.tuples.size())) return false;
  for (int k = 0; k < pool.tuples[tuple].size; ++k) {
    if (!is_expression(pool, pool.tuples[tuple][k], rank)) return false;
  }
  return true;
}

constexpr complaint verify_tables(const tables& t) {
  for (id e = 0; e < t.terms.size(); ++e) {
    const ix_node& term = t.terms[e];
    if (term.kind < ix_kind::add) continue;
    if (!is_within(term.a, e) || !is_within(term.b, e)) return {"an expression is before its operands", e};
    if (term.axes != (t.terms[term.a].axes | t.terms[term.b].axes))
      return {"an expression does not have its operands' axes", e};
    if (term.kind >= ix_kind::broadcast && t.terms[term.b].axes != 0)
      return {"an extent in an expression depends on an axis", e};
  }
  for (id k = 0; k < t.checks.size(); ++k) {
    const check& c = t.checks[k];
    if (!is_tuple(t, c.first, 0) || !is_tuple(t, c.second, 0) || !is_expression(t, c.low, 0) ||
        !is_expression(t, c.high, 0) || !is_expression(t, c.value, t.tuples[c.first].size) ||
        !is_expression(t, c.guard, t.tuples[c.first].size)) {
      return {"a check is malformed", k};
    }
  }
  for (id k = 0; k < t.scans.size(); ++k) {
    if (!is_expression(t, t.scans[k].count, 0) || !is_within(t.scans[k].parent + 1, k + 1))
      return {"a scan is malformed", k};
  }
  for (id k = 0; k < t.opaques.size(); ++k) {
    const dims& shapes = t.opaques[k].shapes;
    bool fits = shapes.size > 0 && shapes.size == t.opaques[k].row->result_count;
    for (int r = 0; r < shapes.size; ++r) fits = fits && is_tuple(t, shapes[r], 0);
    if (!fits) return {"an opaque function does not have a shape for each result", k};
  }
  return {};
}

/// `rank_of(r)` is the rank of each of the `count` results.
template <class Rank>
constexpr complaint verify_windows(const tables& t, id count, Rank rank_of) {
  if (!t.windows.empty() && t.windows.size() != count) return {"a result has no window"};
  for (id r = 0; r < t.windows.size(); ++r) {
    const result_window& w = t.windows[r];
    if (!is_tuple(t, w.shape, 0) || !is_tuple(t, w.origin, 0) || t.tuples[w.shape].size != rank_of(r) ||
        t.tuples[w.origin].size != rank_of(r))
      return {"a window is malformed", r};
    const id last = r == 0 ? none : t.windows[r - 1].destination;
    if (w.destination != last + 1 && (r == 0 || w.destination != last || w.shape != t.windows[r - 1].shape))
      return {"the windows of a destination are not together", r};
  }
  return {};
}

/// What is wrong with `operation` giving a `result` from operands of `types`, or null.
constexpr const char* verify_operation(const tables& t, op operation, id slot, const dtype* types, int arity,
                                       dtype result) {
  if (operation == op::custom)
    return arity > 0 && is_within(slot, t.customs.size()) ? nullptr : "there is no such custom function";
  if (arity != row_of(operation).arity) return "an operation has the wrong number of operands";
  if (operation == op::cast) return nullptr;
  const dtype type = types[arity - 1];
  for (int k = 0; k < arity; ++k) {
    if (types[k] != (operation == op::where && k == 0 ? dtype::boolean : type))
      return "the operands of an operation differ in type";
  }
  if (operation != op::where && (!accepts(operation, type) || is_half(type)))
    return "an operation does not accept its operands' type";
  return result == result_dtype(operation, type) ? nullptr : "an operation has the wrong type";
}

constexpr const char* verify_reducer(reducer how, dtype type) {
  const bool accepted = how != reducer::nothing && type != dtype::boolean && !is_half(type) &&
                        (!finds_position(how) || size_of(type) >= 4) &&
                        (how != reducer::deviation || kind_of(type) == kind::real);
  return accepted ? nullptr : "a reducer does not accept its operand's type";
}

/// Only what the extents' expressions settle; the checks see to the rest.
constexpr bool may_broadcast(const index_pool& pool, const dims& from, const dims& to) {
  for (int k = 1; k <= from.size && k <= to.size; ++k) {
    const ix m = from[from.size - k], n = to[to.size - k];
    if (m != n && m != one && (n == one || (pool.is_constant(m) && pool.is_constant(n)))) return false;
  }
  return from.size <= to.size;
}

constexpr const char* verify_map(const graph& g, const node& n) {
  dtype types[max_arguments]{};
  int rank = 0;
  for (int k = 0; k < n.arity; ++k) {
    types[k] = g.nodes[n.arguments[k]].type;
    rank = larger(rank, g.rank_of(n.arguments[k]));
    if (n.uniform && !g.nodes[n.arguments[k]].uniform) return "a uniform node has an argument that is not";
    if (!may_broadcast(g, g.shape_of(n.arguments[k]), g.tuples[n.shape]))
      return "an argument does not broadcast to its node";
  }
  if (rank != g.tuples[n.shape].size) return "a map does not have its arguments' rank";
  return verify_operation(g, n.operation, n.slot, types, n.arity, n.type);
}

constexpr const char* verify_movement(const graph& g, const node& n) {
  const int lookups = n.kind == node_kind::gather ? __builtin_popcount(n.axes) : 0;
  if (n.arity != 1 + lookups) return "a node has the wrong number of arguments";
  if (g.tuples[n.index].size != g.rank_of(n.arguments[0])) return "an index does not have its operand's rank";
  for (int k = 1; k < n.arity; ++k) {
    if (kind_of(g.nodes[n.arguments[k]].type) != kind::integer) return "a lookup is not an integer";
    if (!may_broadcast(g, g.shape_of(n.arguments[k]), g.tuples[n.shape]))
      return "an argument does not broadcast to its node";
  }
  return n.type == g.nodes[n.arguments[0]].type ? nullptr : "moving elements changes their type";
}

constexpr const char* verify_reduction(const graph& g, const node& n) {
  const bool shifted = n.arity == 2 && n.kind == node_kind::reduce && n.how == reducer::sum;
  if (n.arity != 1 && !shifted) return "a node has the wrong number of arguments";
  if (shifted) {
    const node& shift = g.nodes[n.arguments[1]];
    if (shift.kind != node_kind::reindex || shift.shape != g.nodes[n.arguments[0]].shape ||
        shift.type != n.type || (g.axes_of(g.tuples[shift.index]) & n.axes) != 0)
      return "a shift is not one value for each sum";
  }
  const dims from = g.shape_of(n.arguments[0]);
  const dtype type = g.nodes[n.arguments[0]].type;
  if ((n.axes & ~all_axes(from.size)) != 0) return "a reduced axis does not exist";
  const bool runs = n.kind == node_kind::prefix;
  if ((runs || finds_position(n.how)) && __builtin_popcount(n.axes) != 1) return "a reducer needs one axis";
  if (n.contracts && (runs || n.how != reducer::sum || !g.nodes[n.arguments[0]].is(op::multiply)))
    return "a contraction is not a sum of products";
  if (runs && n.how > reducer::prod) return "a prefix is neither a sum nor a product";
  dims shape;
  for (int k = 0; k < from.size; ++k) {
    if (runs || !has(n.axes, k)) {
      shape.push(from[k]);
    } else if (n.keepdims) {
      shape.push(one);
    }
  }
  if (shape != g.tuples[n.shape]) return "a reduction has the wrong shape";
  return n.type == result_dtype(n.how, type) ? verify_reducer(n.how, type) : "a reduction has the wrong type";
}

constexpr const char* verify_scatter(const graph& g, const node& n) {
  if (n.arity != 3) return "a node has the wrong number of arguments";
  const node &terms = g.nodes[n.arguments[scatter_terms]], &lookup = g.nodes[n.arguments[scatter_lookup]],
             &start = g.nodes[n.arguments[scatter_start]];
  const int rank = g.tuples[n.shape].size;
  if (__builtin_popcount(n.axes) != 1 || (n.axes & ~all_axes(rank)) != 0) return "a scatter needs one axis";
  if (g.tuples[start.shape].size != rank || g.tuples[terms.shape].size < rank - 1)
    return "a scatter has the wrong shape";
  if (kind_of(lookup.type) != kind::integer) return "a lookup is not an integer";
  if (!may_broadcast(g, g.tuples[lookup.shape], g.tuples[terms.shape]))
    return "an argument does not broadcast to its node";
  return terms.type == n.type && start.type == n.type && !is_half(n.type) ? nullptr
                                                                          : "a scatter has the wrong type";
}

constexpr const char* verify_opaque(const graph& g, id position) {
  const node& n = g.nodes[position];
  if (n.arity == 0 || (n.kind == node_kind::outcome && n.arity != 1))
    return "a node has the wrong number of arguments";
  if (n.kind == node_kind::outcome) {
    const node& call = g.nodes[n.arguments[0]];
    if (call.kind != node_kind::opaque || !is_within(n.slot, g.opaques[call.slot].shapes.size))
      return "an outcome is not a result of an opaque node";
    if (g.outcomes_of(n.arguments[0])[n.slot] != position) return "a result has two outcomes";
    const opaque_call& made = g.opaques[call.slot];
    return n.type == made.row->result_types[n.slot] && n.shape == made.shapes[n.slot] && n.innermost == none
               ? nullptr
               : "an outcome does not have its result's type, shape and layout";
  }
  if (n.kind == node_kind::bundle) return nullptr;
  if (!is_within(n.slot, g.opaques.size())) return "there is no such opaque function";
  const list<id> operands = g.operands_of(position);
  for (id k = 0; k < operands.size(); ++k) {
    if (has(g.opaques[n.slot].row->scalars, k) && !g.nodes[operands[k]].uniform)
      return "a scalar operand is not uniform";
  }
  return operands.size() <= max_opaque_operands ? nullptr : "a node has the wrong number of arguments";
}

constexpr const char* verify_scan(const graph& g, const node& n) {
  const int values = n.kind == node_kind::feedback ? 2 : 1;
  if (!is_within(n.slot, g.scans.size())) return "there is no such scan";
  if (n.arity != values && (n.arity != values + 1 || n.kind < node_kind::feedback))
    return "a node has the wrong number of arguments";
  const node &first = g.nodes[n.arguments[0]], &final = g.nodes[n.arguments[values - 1]],
             &chain = g.nodes[n.arguments[n.arity - 1]];
  if (n.arity > values && (chain.kind != node_kind::feedback || chain.slot != n.slot))
    return "a feedback is not of its reader's scan";
  const bool of_carry = n.kind == node_kind::feedback || n.kind == node_kind::last;
  if (of_carry && (final.kind != node_kind::carry || final.slot != n.slot))
    return "a carry is not of its scan";
  const node& result = n.kind == node_kind::feedback ? final : n;
  const int added = n.kind == node_kind::stacked ? 1 : n.kind == node_kind::slice ? -1 : 0;
  if (n.kind == node_kind::slice &&
      (__builtin_popcount(n.axes) != 1 || n.axes > all_axes(g.tuples[first.shape].size)))
    return "a slice needs one axis";
  return result.type == first.type && g.tuples[result.shape].size == g.tuples[first.shape].size + added
             ? nullptr
             : "a scan changes the type or the rank of a value";
}

constexpr const char* verify_node(const graph& g, id position) {
  const node& n = g.nodes[position];
  if (!is_tuple(g, n.shape, 0)) return "a shape is malformed";
  const int rank = g.tuples[n.shape].size;
  if (!is_tuple(g, n.index, rank) || !is_expression(g, n.guard, rank))
    return "an index uses an axis that its node does not have";
  if (!is_within(n.arity, n.kind < node_kind::map ? 1 : max_arguments + 1))
    return "a node has the wrong number of arguments";
  for (int k = 0; k < n.arity; ++k) {
    if (!is_within(n.arguments[k], position)) return "a node is before its argument";
    const node_kind from = g.nodes[n.arguments[k]].kind;
    if (from == node_kind::feedback && (n.kind < node_kind::feedback || k + 1 != n.arity))
      return "an argument has no value";
    if (from == node_kind::bundle ? n.has_value() || k + 1 != n.arity
                                  : from == node_kind::opaque && n.kind != node_kind::outcome)
      return "an argument has no value";
  }
  if (n.uniform && (rank != 0 || n.kind == node_kind::input || n.kind > node_kind::map))
    return "a node is wrongly marked as uniform";
  if (n.innermost != none && !is_within(n.innermost, rank)) return "there is no such innermost axis";
  if (n.name != none && !is_within(n.name, g.names.size())) return "there is no such name";
  if (n.within < set_up || n.within >= g.scans.size()) return "there is no such scope";
  switch (n.kind) {
    case node_kind::input: return nullptr;
    case node_kind::constant:
      if (!is_within(n.slot, g.constants.size())) return "there is no such constant";
      [[fallthrough]];
    case node_kind::param: return n.uniform ? nullptr : "a scalar is not marked as uniform";
    case node_kind::iota:
      return g.tuples[n.index].size == 1 && (n.type == dtype::i64 || n.type == dtype::boolean)
                 ? nullptr
                 : "an iota is malformed";
    case node_kind::map: return verify_map(g, n);
    case node_kind::reindex:
    case node_kind::gather: return verify_movement(g, n);
    case node_kind::reduce:
    case node_kind::prefix: return verify_reduction(g, n);
    case node_kind::scatter: return verify_scatter(g, n);
    case node_kind::bundle:
    case node_kind::opaque:
    case node_kind::outcome: return verify_opaque(g, position);
    case node_kind::carry:
    case node_kind::slice:
    case node_kind::feedback:
    case node_kind::last:
    case node_kind::stacked: return verify_scan(g, n);
  }
  return "there is no such kind of node";
}

constexpr complaint verify(const graph& g) {
  if (const complaint found = verify_tables(g)) return found;
  for (id n = 0; n < g.nodes.size(); ++n) {
    if (const char* const text = verify_node(g, n)) return {text, n};
  }
  for (const list<id>* roots : {&g.results, &g.kept}) {
    for (const id n : *roots) {
      if (!is_within(n, g.nodes.size())) return {"a root is not a node", n};
    }
  }
  return verify_windows(g, g.results.size(), [&](id r) { return g.rank_of(g.results[r]); });
}

}  // namespace einloom::detail
