// Lets a softmax be taken a chunk at a time. Where `exp(s - max(s))` only ends in sums, each sum is told the
// shift that its terms have, so that it can be rescaled when a later chunk has a greater maximum. A factor
// that needs the finished totals, such as `1 / sum(e)`, moves behind the sum.
#pragma once

#include <limits>

#include <einloom/graph/contraction_facts.hpp>
#include <einloom/graph/movement.hpp>
#include <einloom/passes/dead_code.hpp>

namespace einloom::detail {

constexpr bool may_take_softmax_online(const graph& g) {
  bool contracts = false, exponentiates = false;
  for (const node& n : g.nodes) {
    contracts = contracts || n.contracts;
    exponentiates = exponentiates || (n.is(op::exp) && n.allows(technique::online_softmax));
  }
  return contracts && exponentiates;
}

class softmax_rewriter : public rewriter {
 public:
  constexpr explicit softmax_rewriter(const graph& from)
      : rewriter(from),
        uses_(from.use_counts()),
        entries_(from.nodes.size(), none),
        contracted_(from.nodes.size()) {
    for (const node& n : from.nodes) {
      if (n.contracts) contracted_[n.arguments[0]] = true;
    }
  }

  constexpr graph run() {
    for (id old = 0; old < source.nodes.size(); ++old) {
      const id first = weights_.size();
      if (!is_candidate(old) || follow(old)) continue;
      for (id k = first; k < weights_.size(); ++k) entries_[weights_[k].node] = none;
    }
    for (id old = 0; old < source.nodes.size(); ++old) {
      if (moved[old] == none) replace(old, entries_[old] == none ? nodes.push(carried(old)) : rebuilt(old));
      // Plain totals go first, so that they can share the sweep that makes their terms.
      for (id k = entries_[old]; k != none && k < weights_.size() && weights_[k].root == old; ++k) {
        const node& later = source.nodes[weights_[k].node];
        if (reduces(later) && later.arguments[0] == old) replace(weights_[k].node, rebuilt(weights_[k].node));
      }
    }
    return remove_dead_code(finish());
  }

 private:
  /// A node that is proportional to the exponential `root`, or a sum of one. Indices are in its domain's
  /// axes.
  struct weight {
    id node = 0, root = 0;
    int along = 0;  ///< the axis of the softmax
    dims shift;
    id factor = none;  ///< what it is multiplied or divided by, if that has to wait for the totals
    op how = op::multiply;
    dims factor_index{};
    id new_shift = none;  ///< for a root, once it is rebuilt
  };

  constexpr id shift_of(id root) const { return source.nodes[source.nodes[root].arguments[0]].arguments[1]; }

  /// The maximum of `s` that `shift` is, but for a guard against infinities, or `none`.
  constexpr id peak_behind(id shift, id s) const {
    const node& n = source.nodes[shift];
    if (n.kind == node_kind::reduce) {
      const bool fits = n.how == reducer::max && n.arguments[0] == s && __builtin_popcount(n.axes) == 1;
      return fits && n.request == none ? shift : none;
    }
    if (is_rearrangement(source, n)) return peak_behind(n.arguments[0], s);
    if (!n.is(op::maximum) && !n.is(op::where)) return none;
    const id a = n.arguments[n.arity - 2], b = n.arguments[n.arity - 1];
    if (source.nodes[a].uniform == source.nodes[b].uniform) return none;
    const id chosen = source.nodes[a].uniform ? b : a;
    return n.is(op::maximum) || tests_for_infinity(n.arguments[0], chosen) ? peak_behind(chosen, s) : none;
  }

  constexpr bool tests_for_infinity(id test, id value) const {
    const node& n = source.nodes[test];
    if (n.kind == node_kind::constant) return !is_finite(source.constants[n.slot].real);
    for (int k = 0; k < n.arity && test != value; ++k) {
      if (!tests_for_infinity(n.arguments[k], value)) return false;
    }
    return test == value || (n.kind == node_kind::map && (n.type == dtype::boolean || n.is(op::abs)));
  }

  static constexpr bool is_finite(double x) {
    return x >= std::numeric_limits<double>::lowest() && x <= std::numeric_limits<double>::max();
  }

  constexpr bool is_candidate(id old) const {
    const node& n = source.nodes[old];
    if (!n.is(op::exp) || !n.allows(technique::online_softmax) || !n.allows(technique::vertical_fusion) ||
        kind_of(n.type) != kind::real)
      return false;
    const node& difference = source.nodes[n.arguments[0]];
    return difference.is(op::subtract) && uses_[n.arguments[0]] == 1 && difference.request == none &&
           peak_behind(difference.arguments[1], difference.arguments[0]) != none;
  }

  /// Where each element of the shift lies among the scores, or nothing if not beside its own row.
  constexpr bool is_aligned(id shift, dims at, const dims& rows) {
    while (source.nodes[shift].kind != node_kind::reduce) {
      const node& n = source.nodes[shift];
      const bool moves = n.kind == node_kind::reindex;
      const id last = n.arguments[n.arity - 1];
      shift = source.nodes[last].uniform ? n.arguments[n.arity - 2] : last;
      at = moves ? substitute(tuples[n.index], at)
                 : broadcast_index(at, dims(tuples[n.shape]), source.shape_of(shift));
    }
    const node& peak = source.nodes[shift];
    for (int k = 0, own = 0; k < rows.size; ++k) {
      if (!has(peak.axes, k) && plain_axis(at[own]) != plain_axis(rows[k])) return false;
      own += !has(peak.axes, k) || peak.keepdims ? 1 : 0;
    }
    return true;
  }

  /// Whether every use of the exponential `root` ends in a sum. It enters the nodes on the way in `weights_`.
  constexpr bool follow(id root) {
    const id shift = shift_of(root), scores = source.nodes[source.nodes[root].arguments[0]].arguments[0];
    const id peak = peak_behind(shift, scores);
    const dims shape = source.shape_of(root),
               at = broadcast_index(identity(shape), shape, source.shape_of(shift));
    if (shape.size != source.rank_of(scores) || !is_aligned(shift, at, identity(source.shape_of(scores))))
      return false;
    list<bool> waits(source.nodes.size());  // for the last chunk
    waits[peak] = true;
    entries_[root] = weights_.push({root, root, __builtin_ctz(source.nodes[peak].axes), at});
    int open_uses = uses_[root];
    for (id old = peak + 1; old < source.nodes.size() && open_uses != 0; ++old) {
      const node& n = source.nodes[old];
      int weighed = 0, side = 0;
      for (int k = 0; k < n.arity; ++k) {
        waits[old] = waits[old] || waits[n.arguments[k]];
        if (!is_weight(n.arguments[k], root)) continue;
        ++weighed;
        side = k;
      }
      if (weighed == 0) continue;
      weight next = weights_[entries_[n.arguments[side]]];
      next.node = old;
      if (weighed > 1 || n.request != none || entries_[old] != none || !pass_through(n, side, waits, next))
        return false;
      entries_[old] = weights_.push(next);
      open_uses += (reduces(n) ? 0 : uses_[old]) - 1;
    }
    return open_uses == 0 && source.nodes[root].request == none;
  }

  constexpr bool is_weight(id old, id root) const {
    return entries_[old] != none && weights_[entries_[old]].root == root && !reduces(source.nodes[old]);
  }

  /// Takes `w` from argument `side` of `n` to `n`, if that keeps it proportional.
  constexpr bool pass_through(const node& n, int side, const list<bool>& waits, weight& w) {
    if (n.kind == node_kind::reduce) {
      const axis_set used = axes_of(w.shift) | axes_of(w.factor_index);
      return n.how == reducer::sum && has(n.axes, w.along) && (used & n.axes) == 0;
    }
    const bool scales = n.is(op::multiply) || (n.is(op::divide) && side == 0);
    if (!scales && n.kind != node_kind::reindex) return false;
    const dims shape = tuples[n.shape], all = identity(shape);
    const dims at =
        scales ? broadcast_index(all, shape, source.shape_of(n.arguments[side])) : tuples[n.index];
    const id along = plain_axis(at[w.along]);
    if (!scales && !is_rearrangement(source, n)) return false;
    w = {w.node, w.root, along, substitute(w.shift, at), w.factor, w.how, substitute(w.factor_index, at)};
    if (along == none || !scales || !waits[n.arguments[1 - side]]) return along != none;
    if (w.factor != none || contracted_[w.node]) return false;
    w.factor = n.arguments[1 - side];
    w.how = n.operation;
    w.factor_index = broadcast_index(all, shape, source.shape_of(w.factor));
    return !has(axes_of(w.factor_index), along);
  }

  constexpr id real_constant(dtype type, double value) { return constant(type, {.real = value}); }

  /// Whether a shift is never minus infinity.
  constexpr bool is_floored(id shift) const {
    const node& n = source.nodes[shift];
    return n.is(op::maximum) && source.nodes[n.arguments[1]].kind == node_kind::constant &&
           is_finite(source.constants[source.nodes[n.arguments[1]].slot].real);
  }

  constexpr id rebuilt(id old) {
    node n = carried(old);
    weight& w = weights_[entries_[old]];
    if (old == w.root) {
      // A chunk whose scores are all minus infinity must give zeros.
      const double lowest = n.type == dtype::f32 ? double{std::numeric_limits<float>::lowest()}
                                                 : std::numeric_limits<double>::lowest();
      const id shift = moved[shift_of(old)];
      // The new shift is read before it is final, so nothing else may use it.
      const bool serves = is_floored(shift_of(old)) && uses_[shift_of(old)] == 1;
      w.new_shift = serves ? shift : map(op::maximum, shift, real_constant(n.type, lowest));
      n.arguments[0] = map(op::subtract, nodes[n.arguments[0]].arguments[0], w.new_shift);
      return credit(technique::online_softmax, nodes.push(n));
    }
    if (reduces(n)) return rebuilt_sum(n, w);
    for (int k = 0; k < n.arity && n.kind == node_kind::map; ++k) {
      const id own = source.nodes[old].arguments[k];
      if (is_weight(own, w.root) && weights_[entries_[own]].factor != w.factor)
        return expand(n.arguments[k], dims(tuples[n.shape]));
    }
    return nodes.push(n);
  }

  /// `value`, which is read at `index` among the terms of `sum`, beside the elements of `sum` itself.
  constexpr id beside(const node& sum, id value, const dims& index) {
    const dims shape = tuples[sum.shape], all = identity(shape);
    dims point;
    for (int k = 0, own = 0; k < rank_of(sum.arguments[0]); ++k)
      point.push(has(sum.axes, k) && !sum.keepdims ? zero : all[own++]);
    const dims at = substitute(index, point);
    return reindex(value, shape_along(shape, axes_of(at)), at);
  }

  constexpr id rebuilt_sum(node sum, const weight& w) {
    const dims domain = shape_of(sum.arguments[0]);
    sum.arguments[sum.arity++] = reindex(weights_[entries_[w.root]].new_shift, domain, w.shift);
    const id total = nodes.push(sum);
    // What goes wrong in a whole row must go on doing so, but a sum of no terms is 0.
    const id empty = iota(equal(product(domain, sum.axes), zero), {}, dtype::boolean);
    const id unit = real_constant(sum.type, 1);
    const auto scaled = [&](id value, op how, id factor, const dims& index) {
      return map(how, value, beside(sum, map(op::where, empty, unit, factor), index));
    };
    if (w.factor != none && (is_floored(shift_of(w.root)) || follows_total(w.factor, w.root)))
      return scaled(total, w.how, moved[w.factor], w.factor_index);
    if (is_floored(shift_of(w.root))) return total;
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const id void_row = map(op::equal, moved[shift_of(w.root)], real_constant(sum.type, -infinity));
    const id poison =
        map(op::where, void_row, real_constant(sum.type, std::numeric_limits<double>::quiet_NaN()), unit);
    const id result = scaled(total, op::multiply, poison, w.shift);
    return w.factor == none ? result : scaled(result, w.how, moved[w.factor], w.factor_index);
  }

  /// Whether `old` is NaN wherever a total of the exponential `root` is.
  constexpr bool follows_total(id old, id root) const {
    const node& n = source.nodes[old];
    if (reduces(n)) return n.arguments[0] == root;
    if (n.is(op::divide) && source.nodes[n.arguments[0]].uniform) return follows_total(n.arguments[1], root);
    return is_rearrangement(source, n) && follows_total(n.arguments[0], root);
  }

  list<int> uses_;
  list<id> entries_;       ///< for each node, its place in `weights_`
  list<bool> contracted_;  ///< the products of contractions, which must stay products
  list<weight> weights_;
};

constexpr graph take_softmax_online(const graph& g) { return softmax_rewriter(g).run(); }

}  // namespace einloom::detail
