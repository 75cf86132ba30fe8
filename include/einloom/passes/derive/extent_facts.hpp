// What a graph's checks, and the form of an expression, prove about extents and indices.
#pragma once

#include <einloom/graph/builder.hpp>
#include <einloom/graph/linear.hpp>

namespace einloom::detail {

/// The least and the greatest value of an expression, if they are `known`.
struct index_bounds {
  bool known = false;
  ix low = zero, high = zero;
};

class extent_facts {
 public:
  constexpr explicit extent_facts(builder& b) : b_(b) {}

  /// Whether two uniform expressions are equal once the checks have passed.
  constexpr bool same(ix m, ix n) { return m == n || canonical(m) == canonical(n); }

  /// Whether `wide` is an extent in which `n` has met others.
  constexpr bool includes(ix wide, ix n) {
    wide = canonical(wide);
    n = canonical(n);
    return !b_.is_constant(wide) && !b_.is_constant(n) && b_.broadcast(wide, n) == wide;
  }

  /// Over a `shape` that is not empty.
  constexpr index_bounds bounds_of(ix e, const dims& shape) {
    const ix_node term = b_.terms[e];
    if (term.axes == 0) return {true, e, e};
    if (term.kind == ix_kind::axis) return {true, zero, b_.subtract(shape[term.a], one)};
    const index_bounds x = bounds_of(term.a, shape), y = bounds_of(term.b, shape);
    if (!x.known || !y.known) return {};
    if (term.kind == ix_kind::add) return {true, b_.add(x.low, y.low), b_.add(x.high, y.high)};
    if (term.kind == ix_kind::subtract) return {true, b_.subtract(x.low, y.high), b_.subtract(x.high, y.low)};
    if (term.kind != ix_kind::multiply || !term.affine) return {};
    const bool scales_first = b_.terms[term.b].axes == 0;
    const ix factor = scales_first ? term.b : term.a;
    const ix low = b_.multiply(scales_first ? x.low : y.low, factor),
             high = b_.multiply(scales_first ? x.high : y.high, factor);
    if (b_.terms[factor].natural) return {true, low, high};
    return {b_.is_constant(factor), high, low};
  }

  /// Whether the uniform `a - b` is a constant, which is then put in `difference`.
  constexpr bool differ_by(ix a, ix b, index_t& difference) {
    const weighted_sum sum = difference_of(a, b, false);
    difference = sum.constant;
    for (const weighted& part : sum.parts) {
      if (part.weight != 0) return false;
    }
    return true;
  }

  /// Whether the uniform `low` is never above `high`.
  constexpr bool at_most(ix low, ix high) {
    for (int tried = 0; tried < 3; ++tried) {
      const weighted_sum sum = difference_of(tried == 1 ? unclipped(b_, high) : high, low, tried == 2);
      bool holds = sum.constant >= 0;
      for (const weighted& part : sum.parts)
        holds = holds && (part.weight == 0 || (part.weight > 0 && b_.terms[part.term].natural));
      if (holds) return true;
    }
    return false;
  }

  constexpr bool is_positive(ix e) const {
    const ix_node& term = b_.terms[e];
    if (term.kind == ix_kind::maximum) return is_positive(term.a) || is_positive(term.b);
    if (term.kind == ix_kind::multiply) return is_positive(term.a) && is_positive(term.b);
    return term.kind == ix_kind::constant && term.value > 0;
  }

 private:
  struct weighted {
    ix term = zero;
    index_t weight = 0;
  };
  struct weighted_sum {
    list<weighted> parts;
    index_t constant = 0;
  };

  /// With `unclips`, it is only a lower bound: each max(x, 0) that is added counts as x.
  constexpr weighted_sum difference_of(ix a, ix b, bool unclips) {
    weighted_sum sum;
    add_to(sum, a, 1, unclips);
    add_to(sum, b, -1, unclips);
    return sum;
  }

  constexpr void add_to(weighted_sum& sum, ix e, index_t weight, bool unclips) {
    const ix_node term = b_.terms[e];
    if (b_.is_small(e)) {
      sum.constant += weight * term.value;
    } else if (term.kind == ix_kind::add || term.kind == ix_kind::subtract) {
      add_to(sum, term.a, weight, unclips);
      add_to(sum, term.b, term.kind == ix_kind::add ? weight : -weight, unclips);
    } else if (term.kind == ix_kind::multiply && b_.is_small(term.b) &&
               is_modest(weight * b_.terms[term.b].value)) {
      add_to(sum, term.a, weight * b_.terms[term.b].value, unclips);
    } else if (unclips && weight > 0 && unclipped(b_, e) != e) {
      add_to(sum, term.a, weight, unclips);
    } else {
      id at = 0;
      while (at < sum.parts.size() && !same(sum.parts[at].term, e)) ++at;
      if (at == sum.parts.size()) sum.parts.push({e, 0});
      sum.parts[at].weight += weight;
    }
  }

  constexpr ix canonical(ix e) {
    while (read_ < b_.checks.size()) {
      const check next = b_.checks[read_++];
      if (next.kind == check_kind::shape) learn(next.value);
    }
    return reduced(e);
  }

  constexpr ix reduced(ix e) {
    const ix_node term = b_.terms[e = root(e)];
    if (term.kind != ix_kind::broadcast) return e;
    const ix first = reduced(term.a);
    return root(b_.broadcast(first, reduced(term.b)));
  }

  constexpr void learn(ix truth) {
    const ix_node term = b_.terms[truth];
    if (term.kind == ix_kind::multiply) {
      learn(term.a);
      learn(term.b);
    } else if (term.kind == ix_kind::equal) {
      const ix m = reduced(term.a), n = reduced(term.b);
      if (m == n || (b_.is_constant(m) && b_.is_constant(n))) return;
      const ix chosen = b_.is_constant(m) ? m : b_.is_constant(n) ? n : smaller(m, n), other = m + n - chosen;
      while (equal_to_.size() <= other) equal_to_.push(none);
      equal_to_[other] = chosen;
    }
  }

  constexpr ix root(ix e) const {
    while (e < equal_to_.size() && equal_to_[e] != none) e = equal_to_[e];
    return e;
  }

  builder& b_;
  list<ix> equal_to_;  ///< for an expression, a constant or an earlier one
  id read_ = 0;
};

}  // namespace einloom::detail
