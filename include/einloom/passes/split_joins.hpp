// Turns a result that is a concatenation into one result for each part, with its window of the destination.
// Each part is then computed only where it lies, and parts of one shape share a sweep.
#pragma once

#include <einloom/graph/movement.hpp>
#include <einloom/passes/dead_code.hpp>

namespace einloom::detail {

/// Whether `n` may be what `place` makes.
constexpr bool is_placement(const graph& g, id n) {
  const node& own = g.nodes[n];
  return own.is(op::where) && g.nodes[own.arguments[0]].kind == node_kind::iota &&
         g.nodes[own.arguments[1]].kind == node_kind::reindex;
}

constexpr bool may_return_join(const graph& g) {
  for (id n : g.results) {
    while (g.nodes[n].is(op::cast) || g.nodes[n].kind == node_kind::reindex) n = g.nodes[n].arguments[0];
    if (is_placement(g, n)) return g.windows.empty();
  }
  return false;
}

class join_splitter : builder {
 public:
  constexpr explicit join_splitter(const graph& from)
      : builder(from), source_(from), uses_(from.use_counts()) {
    nodes = from.nodes;
    kept = from.kept;
    fired = from.fired;
  }

  constexpr graph run() {
    for (id r = 0; r < source_.results.size(); ++r) {
      const id n = source_.results[r];
      if (is_small(n)) uses_[n] = 0;  // which keeps it whole
      list<part> parts = parts_of(n);
      if (nodes[n].request != none) parts = scheduled_parts(n);
      for (const part& own : parts) {
        results.push(own.value);
        windows.push({r, nodes[n].shape, intern(own.origin)});
      }
    }
    if (results.size() == source_.results.size()) return source_;
    return remove_dead_code(*this);
  }

 private:
  struct part {
    id value = 0;
    dims origin;
  };

  /// The loops of a small result of fixed size are unrolled, which settles every guard.
  constexpr bool is_small(id n) {
    const dims shape = shape_of(n);
    const ix size = is_static(shape) ? product(shape, all_axes(shape.size)) : none;
    return size != none && terms[size].value <= most_unrolled_points;
  }

  constexpr list<part> alone(id n) const { return list<part>(1, {n, dims{rank_of(n)}}); }

  /// Nodes that together cover `n`. One that something else reads stays whole.
  constexpr list<part> parts_of(id n) {
    const node own = nodes[n];
    if (uses_[n] != 1 || own.request != none || !own.allows(technique::vertical_fusion)) return alone(n);
    const bool passes_through = own.is(op::cast) || relabels_axes(own);
    list<part> found;
    if (passes_through) found = parts_of(own.arguments[0]);
    if (!passes_through) found = joined_parts(n);
    if (found.size() < 2) return alone(n);
    allowed = own.allowed;
    for (part& next : found) {
      if (passes_through)
        next = own.is(op::cast) ? part{cast(next.value, own.type), next.origin} : relabelled(own, next);
      node& value = nodes[next.value];
      if (value.name == none && value.kind != node_kind::input) value.name = own.name;
    }
    return found;
  }

  /// A result that a schedule addresses is split only if its parts can be one stage, which then obeys it.
  constexpr list<part> scheduled_parts(id n) {
    node copy = nodes[n];
    if (uses_[n] != 1 || !copy.is(op::cast)) return alone(n);
    list<part> found = parts_of(copy.arguments[0]);
    if (found.size() < 2 || found.size() > max_writes) return alone(n);
    copy.shape = nodes[found[0].value].shape;
    for (part& next : found) {
      if (nodes[next.value].shape != copy.shape) return alone(n);
      copy.arguments[0] = next.value;
      next.value = nodes.push(copy);
    }
    return found;
  }

  /// The parts, if `n` is just what `concatenate_node` would make of them.
  constexpr list<part> joined_parts(id n) {
    const dims shape = shape_of(n);
    list<id> chain;
    int along = 0;
    for (id link = n; is_placement(*this, link) && shape_of(link) == shape; link = nodes[link].arguments[2]) {
      chain.push(link);
      const dims own = shape_of(placed_by(link));
      if (own.size != shape.size) return {};
      for (int k = 0; k < shape.size; ++k) along = own[k] != shape[k] ? k : along;
    }
    list<part> found;
    dims origin{shape.size};
    for (id k = chain.size(); k-- > 0;) {
      const node link = nodes[chain[k]];
      const id value = placed_by(chain[k]);
      dims own = shape;
      own[along] = shape_of(value)[along];
      if (own != shape_of(value)) return {};
      allowed = link.allowed;
      const id made = place(*this, value, shape, origin, link.arguments[2]);
      for (int a = 0; a < 2; ++a) {
        if (nodes[nodes[made].arguments[a]] != nodes[link.arguments[a]]) return {};
      }
      const list<part> inside = parts_of(value);
      for (part inner : inside) {
        inner.origin[along] = add(origin[along], inner.origin[along]);
        if (own[along] != zero) found.push(inner);
      }
      origin[along] = add(origin[along], own[along]);
    }
    if (origin[along] != shape[along]) return {};
    return found;
  }

  constexpr id placed_by(id link) const { return nodes[nodes[link].arguments[1]].arguments[0]; }

  /// Whether two extents are the same, or are checked to be equal.
  constexpr bool must_equal(ix a, ix b) {
    for (const check& c : checks) {
      const ix_node& truth = terms[c.value];
      if (c.kind == check_kind::shape && truth.kind == ix_kind::equal &&
          ((truth.a == a && truth.b == b) || (truth.a == b && truth.b == a)))
        return true;
    }
    return a == b;
  }

  /// Whether `view` has the elements of its argument, with the axes reordered or some of extent 1 added.
  constexpr bool relabels_axes(const node& view) {
    if (view.kind != node_kind::reindex || view.guard != one) return false;
    const dims index = tuples[view.index], shape = tuples[view.shape], from = shape_of(view.arguments[0]);
    axis_set seen = 0;
    for (int k = 0; k < index.size; ++k) {
      const ix_node at = terms[index[k]];
      if (from[k] == one && index[k] == zero) continue;
      if (at.kind != ix_kind::axis || has(seen, at.a) || !must_equal(shape[at.a], from[k])) return false;
      seen |= only(at.a);
    }
    return product(shape, ~seen) == one;
  }

  /// A part of the argument of `view`, as a part of `view`.
  constexpr part relabelled(const node& view, const part& inner) {
    const dims index = tuples[view.index], whole = shape_of(view.arguments[0]), own = shape_of(inner.value);
    dims shape = tuples[view.shape], origin{shape.size};
    for (int k = 0; k < index.size; ++k) {
      if (own[k] == whole[k]) continue;
      shape[terms[index[k]].a] = own[k];
      origin[terms[index[k]].a] = inner.origin[k];
    }
    return {reindex(inner.value, shape, substitute(index, identity(shape))), origin};
  }

  const graph& source_;
  list<int> uses_;
};

constexpr graph split_joins(const graph& g) { return join_splitter(g).run(); }

}  // namespace einloom::detail
