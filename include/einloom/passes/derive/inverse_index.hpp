// Inverts an index map: for each element of an operand, which points of a domain read it.
#pragma once

#include <einloom/graph/movement.hpp>
#include <einloom/passes/derive/extent_facts.hpp>

namespace einloom::detail {

/// Each point of `domain` at which `guard` holds reads an operand of shape `from` at `index`.
struct reading {
  dims domain, index, from;
  ix guard = one;
  bool as_many = false;  ///< there is no guard, and the domain is as large as the operand
};

/// The axes of the domain that the guard uses, or any component but `d`.
constexpr axis_set axes_beside(const index_pool& pool, const reading& read, int d) {
  axis_set axes = pool.terms[read.guard].axes;
  for (int k = 0; k < read.index.size; ++k) axes |= k == d ? 0 : pool.terms[read.index[k]].axes;
  return axes;
}

/// Every point of `shape` at which `guard` holds stands for one point of the domain, and all that read inside
/// the operand are there once. The first axes are the operand's, and the rest count the readers of an
/// element.
struct inverse_reading {
  bool found = true;
  dims shape, point;
  ix guard = one;
  axis_set guarded = 0;  ///< the axes of the domain along which `point` may be outside it
};

/// `e` as `quotient * divisor + remainder`, where the remainder is an axis whose extent is the divisor.
struct division {
  ix quotient = none, divisor = none, remainder = none;
};

constexpr division as_division(const builder& b, extent_facts& facts, ix e, const dims& domain) {
  const ix_node sum = b.terms[e];
  for (int side = 0; side < 4 && sum.kind == ix_kind::add; ++side) {
    const ix rest = side / 2 == 0 ? sum.b : sum.a;
    const ix_node scaled = b.terms[sum.a + sum.b - rest], last = b.terms[rest];
    const ix divisor = side % 2 == 0 ? scaled.b : scaled.a;
    if (scaled.kind == ix_kind::multiply && last.kind == ix_kind::axis && (scaled.axes & last.axes) == 0 &&
        b.terms[divisor].axes == 0 && facts.same(divisor, domain[last.a]))
      return {scaled.a + scaled.b - divisor, divisor, rest};
  }
  return {};
}

/// The axis that `term` rolls, if it is an axis plus a shift, modulo that axis's extent. Or else `none`.
constexpr int turned_axis(const builder& b, extent_facts& facts, const ix_node& term, const dims& domain) {
  if (term.kind != ix_kind::modulo || b.terms[term.b].axes != 0) return none;
  ix_node inner = b.terms[term.a];
  while ((inner.kind == ix_kind::add || inner.kind == ix_kind::subtract) && b.terms[inner.b].axes == 0)
    inner = b.terms[inner.a];
  return inner.kind == ix_kind::axis && facts.same(domain[inner.a], term.b) ? inner.a : none;
}

/// Peels one operation after another off each component, until an axis is left.
class index_inverter {
 public:
  constexpr index_inverter(builder& b, extent_facts& facts, const reading& read)
      : b_(b), facts_(facts), read_(read) {}

  constexpr inverse_reading run() {
    result_.shape = read_.from;
    for (int a = 0; a < read_.domain.size; ++a) {
      result_.point.push(zero);
      open_ |= read_.domain[a] == one ? 0 : only(a);
    }
    dims sides = read_.index, targets;
    for (int d = 0; d < sides.size; ++d) targets.push(facts_.same(read_.from[d], one) ? zero : b_.axis(d));
    join_digits(sides, targets);
    for (const bool plain : {true, false}) {
      for (int d = 0; d < sides.size; ++d) {
        if ((b_.plain_axis(sides[d]) != none) == plain) solve(sides[d], targets[d]);
      }
    }
    const axis_set solved = all_axes(read_.domain.size) & ~open_ & ~counted_;
    count(open_);
    if (!result_.found || (read_.as_many && result_.shape.size == read_.from.size)) {
      result_.guard = one;
      return result_;
    }
    for (int a = 0; a < read_.domain.size; ++a) {
      if (has(solved, a)) keep_inside(a);
    }
    assume(b_.substitute(read_.guard, result_.point));
    if (read_.guard != one) result_.guarded = all_axes(read_.domain.size);
    return result_;
  }

 private:
  /// x / m and x % m, as a reshape has them, are one equation for x.
  constexpr void join_digits(dims& sides, dims& targets) {
    for (int d = 0; d < sides.size; ++d) {
      const ix_node low = b_.terms[sides[d]];
      if (low.kind != ix_kind::modulo || !facts_.same(low.b, read_.from[d])) continue;
      for (int other = 0; other < sides.size; ++other) {
        const ix_node high = b_.terms[sides[other]];
        if (high.kind != ix_kind::divide || high.a != low.a || high.b != low.b) continue;
        targets[d] = b_.add(b_.multiply(targets[other], low.b), targets[d]);
        sides[d] = low.a;
        sides[other] = targets[other] = zero;
        break;
      }
    }
  }

  constexpr void assume(ix truth) { result_.guard = b_.multiply(result_.guard, truth); }
  constexpr axis_set open_in(ix e) const { return b_.terms[e].axes & open_; }

  constexpr ix new_axis(ix extent) {
    if (extent == one) return zero;
    result_.found = result_.found && result_.shape.size < max_rank;
    if (result_.found) result_.shape.push(extent);
    return b_.axis(result_.shape.size - 1);
  }

  /// The readers of an element differ along `axes`.
  constexpr void count(axis_set axes) {
    for (int a = 0; a < read_.domain.size; ++a) {
      if (has(axes, a)) result_.point[a] = new_axis(read_.domain[a]);
    }
    open_ &= ~axes;
    counted_ |= axes;
  }

  constexpr void solve(ix e, ix target) {
    const ix_node term = b_.terms[e];
    if (open_in(e) == 0) return assume(b_.equal(b_.substitute(e, result_.point), target));
    if (term.kind == ix_kind::axis) {
      result_.point[term.a] = target;
      open_ &= ~only(term.a);
    } else if (term.kind == ix_kind::add || term.kind == ix_kind::subtract) {
      solve_sum(e, target);
    } else if (term.kind == ix_kind::multiply && b_.terms[term.a].axes == 0) {
      solve_product(term.b, term.a, target);
    } else if (b_.terms[term.b].axes != 0) {
      result_.found = false;
    } else {
      solve_by_uniform(term, target);
    }
  }

  /// The side with the first open axis is solved for, as a window's own axes come later.
  constexpr void solve_sum(ix e, ix target) {
    const ix_node term = b_.terms[e];
    if (const division parts = as_division(b_, facts_, e, read_.domain);
        parts.divisor != none && open_in(parts.remainder) != 0) {
      solve(parts.remainder, b_.modulo(target, parts.divisor));
      return solve(parts.quotient, b_.divide(target, parts.divisor));
    }
    const bool first = has(open_in(term.a), __builtin_ctz(open_in(e)));
    const ix other = first ? term.b : term.a;
    result_.found = result_.found && (open_in(term.a) & open_in(term.b)) == 0;
    count(open_in(other));
    const ix known = b_.substitute(other, result_.point);
    solve(first ? term.a : term.b, term.kind == ix_kind::add ? b_.subtract(target, known)
                                   : first                   ? b_.add(target, known)
                                                             : b_.subtract(known, target));
  }

  constexpr void solve_product(ix e, ix factor, ix target) {
    if (b_.is_small(factor) && !b_.terms[factor].natural)
      return solve_product(e, b_.subtract(zero, factor), b_.subtract(zero, target));
    result_.found = result_.found && facts_.is_positive(factor);
    assume(b_.equal(b_.modulo(target, factor), zero));
    solve(e, b_.divide(target, factor));
  }

  constexpr void solve_by_uniform(const ix_node& term, ix target) {
    if (term.kind == ix_kind::multiply) return solve_product(term.a, term.b, target);
    if (term.kind == ix_kind::divide && facts_.is_positive(term.b))
      return solve(term.a, b_.add(b_.multiply(target, term.b), new_axis(term.b)));
    const int along = b_.plain_axis(term.a);
    if (term.kind == ix_kind::stretch && along != none) {
      keep_below(target, term.b);
      const ix copies = b_.select(b_.equal(term.b, one), read_.domain[along], one);
      const ix stretched = b_.add(target, new_axis(copies));
      // An operand of that extent has only points that the domain has too.
      if (b_.terms[term.a].kind == ix_kind::axis) inside_ |= only(along);
      return solve(term.a, stretched);
    }
    const int turned = turned_axis(b_, facts_, term, read_.domain);
    result_.found = result_.found && turned != none;
    if (turned == none) return;
    keep_below(target, term.b);
    solve(b_.axis(turned), b_.modulo(b_.subtract(target, b_.substitute(term.a, dims{max_rank})), term.b));
  }

  /// Guards against `e` being outside [0, extent), as far as it can be.
  constexpr void keep_below(ix e, ix extent) {
    const ix_node term = b_.terms[e];
    if (term.kind == ix_kind::modulo && b_.terms[term.b].axes == 0 && facts_.same(term.b, extent)) {
      bool is_swept = facts_.is_positive(extent);
      for (int k = 0; k < result_.shape.size; ++k)
        is_swept = is_swept || (has(term.axes, k) && facts_.same(result_.shape[k], extent));
      if (!is_swept) assume(b_.less(zero, extent));
      return;
    }
    if (term.kind == ix_kind::axis && facts_.same(result_.shape[term.a], extent)) return;
    const index_bounds reach = facts_.bounds_of(e, result_.shape);
    if (!reach.known || !facts_.at_most(zero, reach.low)) assume(b_.negation(b_.less(e, zero)));
    if (!reach.known || !facts_.at_most(b_.add(reach.high, one), extent)) assume(b_.less(e, extent));
  }

  constexpr void keep_inside(int a) {
    const ix before = result_.guard;
    if (!has(inside_, a) && read_.domain[a] != one) keep_below(result_.point[a], read_.domain[a]);
    const bool doubted = result_.guard != before || (has(inside_, a) && before != one);
    result_.guarded |= doubted ? only(a) : 0;
  }

  builder& b_;
  extent_facts& facts_;
  const reading& read_;
  inverse_reading result_;
  axis_set open_ = 0, counted_ = 0, inside_ = 0;
};

}  // namespace einloom::detail
