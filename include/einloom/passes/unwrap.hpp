// Lets a value that is read around its ends, at `(i + d) % n`, be computed a tile at a time. The value gets
// a margin at each end that continues it periodically, so that its readers' indices are affine. What it is
// computed from gets wider margins, and so on, until only reads of inputs and of whole values wrap.
#pragma once

#include <einloom/graph/linear.hpp>
#include <einloom/graph/workload.hpp>
#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

constexpr bool wraps_computed_value(const graph& g) {
  for (const node& n : g.nodes) {
    if (n.kind != node_kind::reindex || g.nodes[n.arguments[0]].arity == 0) continue;
    for (int k = 0; k < g.tuples[n.index].size; ++k) {
      if (g.terms[g.tuples[n.index][k]].kind == ix_kind::modulo) return true;
    }
  }
  return false;
}

/// With a margin of m, an axis of extent n has n + 2 m points, and point t has the element (t - m) % n.
class unwrapper : public rewriter {
 public:
  constexpr explicit unwrapper(const graph& from) : rewriter(from), margins_(from.nodes.size()) {
    const list<bool> whole = whole_anyway();
    for (id old = source.nodes.size(); old-- > 0;) {
      const node& n = source.nodes[old];
      if (whole[old]) margins_[old] = {};
      for (int k = 0; k < n.arity; ++k) widen(n.arguments[k], read_by(old, k));
    }
  }

  constexpr id unwrapped(id old) {
    node n = carried(old);
    for (int k = 0; k < n.arity; ++k) {
      const id argument = source.nodes[old].arguments[k];
      if (margins_[old].empty() && margins_[argument].empty()) continue;
      const read at = read_by(old, k);
      if (n.kind == node_kind::reindex) {
        n.index = intern(index_into(argument, at));
        n.guard = substitute(n.guard, original_point(at));
      } else if (at.margins != margins_[argument] ||
                 (!at.margins.empty() && at.shape != source.shape_of(argument))) {
        const dims shape = widened(at.shape, at.margins);
        n.arguments[k] = reindex(moved[argument], shape, index_into(argument, at));
      }
    }
    if (margins_[old].empty()) return nodes.push(n);
    n.shape = intern(widened(source.shape_of(old), margins_[old]));
    return credit(technique::unwrapping, nodes.push(n));
  }

 private:
  /// A read that is further away than this is no stencil, and a tile of scratch would not hold it.
  static constexpr index_t longest_reach = 64;
  /// The scheduler takes an axis this short into one tile as it is.
  static constexpr index_t short_axis = 16;

  struct margin_set {
    index_t along[max_rank]{};
    axis_set axes = 0;  ///< those that have one

    constexpr bool empty() const { return axes == 0; }
    constexpr void cover(int axis, index_t width) {
      along[axis] = larger(along[axis], width);
      axes |= width > 0 ? only(axis) : 0;
    }
    constexpr bool operator==(const margin_set&) const = default;
  };

  /// A node's argument at `index`, throughout `shape` and its margins.
  struct read {
    dims shape, index;
    margin_set margins;
    bool broadcasts = false;  ///< the argument's extents are known to be those of `shape`, or 1
  };

  /// An index that is `position` modulo the extent, where `position` goes at most `reach` beyond the ends.
  struct periodic_index {
    ix position = none;
    index_t reach = 0;
  };

  /// The nodes that gain nothing from margins.
  constexpr list<bool> whole_anyway() const {
    list<bool> whole(source.nodes.size());
    for (const id n : source.results) whole[n] = true;
    for (const id n : source.kept) whole[n] = true;
    // A value's phase counts the totals that are broadcast between it and a result. No tile outlives one.
    list<int> phases(source.nodes.size(), none);
    for (id old = source.nodes.size(); old-- > 0;) {
      const node& n = source.nodes[old];
      const bool fuses =
          n.kind == node_kind::reindex || (n.allows(technique::vertical_fusion) && !n.is_barrier());
      const bool looks_up = n.kind == node_kind::gather || n.kind == node_kind::scatter;
      whole[old] = whole[old] || n.arity == 0 || looks_up || n.kind == node_kind::prefix || !fuses ||
                   n.request != none || n.contracts || !n.allows(technique::unwrapping);
      for (int k = 0; k < n.arity; ++k) {
        const id argument = n.arguments[k];
        const bool waits = long_axes(source.shape_of(argument)) == 0 && long_axes(source.shape_of(old)) != 0;
        const int phase = larger(phases[old], 0) + (waits ? 1 : 0);
        if (!fuses || (looks_up && k == 0) || (phases[argument] != none && phases[argument] != phase))
          whole[argument] = true;
        phases[argument] = larger(phases[argument], phase);
      }
    }
    return whole;
  }

  /// How node `old` of the source reads its argument `k`.
  constexpr read read_by(id old, int k) {
    const node& n = source.nodes[old];
    const dims own = source.shape_of(old), from = source.shape_of(n.arguments[k]);
    if (n.kind == node_kind::reindex) return {own, source.tuples[n.index], margins_[old]};
    read at{from, identity(from), {}, true};
    for (int axis = from.size, mine = own.size; axis-- > 0 && !margins_[old].empty();) {
      if (n.kind == node_kind::reduce && !n.keepdims && has(n.axes, axis)) continue;
      if (!has(margins_[old].axes, --mine) || from[axis] == one) continue;
      at.shape[axis] = own[mine];
      at.index[axis] = from[axis] == own[mine] ? at.index[axis] : stretch(at.index[axis], from[axis]);
      at.margins.cover(axis, margins_[old].along[mine]);
    }
    return at;
  }

  constexpr void widen(id argument, const read& at) {
    const dims from = source.shape_of(argument);
    for (int k = 0; k < from.size; ++k) {
      if (is_constant(from[k]) && terms[from[k]].value <= short_axis) continue;
      margins_[argument].cover(k, as_periodic(at, k, from[k]).reach);
    }
  }

  /// Whether `part` is `whole` or else 1, since they have been broadcast together.
  constexpr bool is_part_of(ix part, ix whole) {
    return !is_constant(whole) && broadcast(part, whole) == whole;
  }

  /// Index `k` of a read, into an axis of extent `n`. It may add axes of a few points, as a window does.
  constexpr periodic_index as_periodic(const read& at, int k, ix n) {
    const ix_node term = terms[at.index[k]];
    const bool wraps = term.kind == ix_kind::modulo && term.b == n;
    const bool stretches = term.kind == ix_kind::stretch && term.b == n;
    if (!wraps && (term.axes & at.margins.axes) == 0) return {};
    linear_form form = linear_difference(*this, wraps || stretches ? term.a : at.index[k]);
    if (!is_small(form.rest)) return {};
    index_t low = terms[form.rest].value, high = low;
    int moving = none;
    for (int a = 0; a < at.shape.size; ++a) {
      const index_t slope = form.coefficients[a];
      if (slope == 0) continue;
      const bool few = is_small(at.shape[a]) && terms[at.shape[a]].value <= longest_reach;
      if (moving == none && slope == 1 && (!few || at.shape[a] == n || has(at.margins.axes, a))) {
        moving = a;
      } else if (few && is_modest(slope) && !has(at.margins.axes, a)) {
        (slope < 0 ? low : high) += slope * larger<index_t>(terms[at.shape[a]].value - 1, 0);
      } else {
        return {};
      }
    }
    if (moving == none) return {};
    const ix m = at.shape[moving];
    const index_t margin = at.margins.along[moving];
    ix point = subtract(axis(moving), number(margin));
    index_t gap = 0;
    if (m != n && (at.broadcasts || is_part_of(n, m))) {
      point = stretch(point, n);
    } else if (m != n && !stretches && is_part_of(m, n)) {
      point = margin == 0 ? point : stretch(point, m);
    } else if (m != n && (margin != 0 ||
                          !(find_gap(*this, m, n, gap) || find_gap(*this, unclipped(*this, m), n, gap)))) {
      return {};
    }
    const index_t reach = larger<index_t>(larger(-low, high - gap), 0);
    if (reach > longest_reach || (stretches && reach != 0)) return {};
    form.coefficients[moving] = 0;
    const ix offset = form.rest;
    form.rest = zero;
    return {add(add(point, expression_of(*this, form)), offset), margin + reach};
  }

  /// For each point of a read and its margins, the point without margins that has the same value.
  constexpr dims original_point(const read& at) {
    dims point;
    for (int k = 0; k < at.shape.size; ++k) {
      const ix shifted = subtract(axis(k), number(at.margins.along[k]));
      point.push(has(at.margins.axes, k) ? modulo(shifted, at.shape[k]) : shifted);
    }
    return point;
  }

  constexpr dims index_into(id argument, const read& at) {
    const dims from = source.shape_of(argument), point = original_point(at);
    dims index;
    for (int k = 0; k < from.size; ++k) {
      const index_t margin = margins_[argument].along[k];
      const periodic_index found = as_periodic(at, k, from[k]);
      const ix position = found.position == none ? substitute(at.index[k], point)
                          : margin != 0          ? found.position
                                                 : modulo(without_stretch(found.position, from[k]), from[k]);
      index.push(add(position, number(margin)));
    }
    return index;
  }

  /// A remainder by `n` does the work of a stretch by it.
  constexpr ix without_stretch(ix e, ix n) {
    const offset_form form = split_offset(*this, e);
    const ix_node base = terms[form.base];
    return base.kind == ix_kind::stretch && base.b == n ? add(base.a, number(form.offset)) : e;
  }

  /// An empty axis stays empty, as it has nothing to repeat.
  constexpr dims widened(dims shape, const margin_set& margins) {
    for (int k = 0; k < shape.size; ++k) {
      if (has(margins.axes, k))
        shape[k] = add(shape[k], multiply(less(zero, shape[k]), number(2 * margins.along[k])));
    }
    return shape;
  }

  list<margin_set> margins_;
};

constexpr graph unwrap(const graph& g) {
  unwrapper u(g);
  for (id n = 0; n < g.nodes.size(); ++n) u.replace(n, u.unwrapped(n));
  return u.finish();
}

}  // namespace einloom::detail
