// Index expressions as sums of axes with whole coefficients, and conditions as inequalities among such sums.
#pragma once

#include <einloom/graph/index_facts.hpp>

namespace einloom::detail {

struct linear_form {
  index_t coefficients[max_rank]{};
  ix rest = zero;  ///< whatever is no constant multiple of an axis

  /// The last axis that has a coefficient, or `none`.
  constexpr int last_axis() const {
    int k = max_rank;
    while (k-- > 0 && coefficients[k] == 0) {
    }
    return k;
  }
};

/// Weights up to this can be multiplied and added up without overflow.
constexpr bool is_modest(index_t weight) { return weight > -(1 << 20) && weight < 1 << 20; }

constexpr void add_weighted(index_pool& pool, linear_form& sum, ix e, index_t weight) {
  const ix_node term = pool.terms[e];
  if (term.kind == ix_kind::axis) {
    sum.coefficients[term.a] += weight;
  } else if (term.axes != 0 && (term.kind == ix_kind::add || term.kind == ix_kind::subtract)) {
    add_weighted(pool, sum, term.a, weight);
    add_weighted(pool, sum, term.b, term.kind == ix_kind::add ? weight : -weight);
  } else if (term.axes != 0 && term.kind == ix_kind::multiply && pool.is_small(term.b) &&
             is_modest(weight * pool.terms[term.b].value)) {
    add_weighted(pool, sum, term.a, weight * pool.terms[term.b].value);
  } else {
    const ix part = pool.multiply(e, pool.number(weight < 0 ? -weight : weight));
    sum.rest = weight < 0 ? pool.subtract(sum.rest, part) : pool.add(sum.rest, part);
  }
}

/// `a - b`
constexpr linear_form linear_difference(index_pool& pool, ix a, ix b = zero) {
  linear_form sum;
  add_weighted(pool, sum, a, 1);
  add_weighted(pool, sum, b, -1);
  return sum;
}

/// `sign * form`, as an expression that has each axis once.
constexpr ix expression_of(index_pool& pool, const linear_form& form, index_t sign = 1) {
  ix total = zero;
  for (const index_t side : {1, -1}) {
    for (int k = 0; k < max_rank; ++k) {
      if (side * sign * form.coefficients[k] <= 0) continue;
      const ix part = pool.multiply(pool.axis(k), pool.number(side * sign * form.coefficients[k]));
      total = side > 0 ? pool.add(total, part) : pool.subtract(total, part);
    }
  }
  return sign > 0 ? pool.add(total, form.rest) : pool.subtract(total, form.rest);
}

/// `e`, with the axes that it both adds and subtracts taken out.
constexpr ix cancelled(index_pool& pool, ix e) { return expression_of(pool, linear_difference(pool, e)); }

/// Appends forms that are not negative wherever `condition` holds.
constexpr void collect_inequalities(index_pool& pool, ix condition, list<linear_form>& found) {
  const ix_node term = pool.terms[condition];
  if (term.kind == ix_kind::multiply) {
    collect_inequalities(pool, term.a, found);
    collect_inequalities(pool, term.b, found);
  } else if (term.kind == ix_kind::less) {
    found.push(linear_difference(pool, pool.subtract(term.b, one), term.a));
  } else if (term.kind == ix_kind::subtract && term.a == one && pool.terms[term.b].kind == ix_kind::less) {
    found.push(linear_difference(pool, pool.terms[term.b].a, pool.terms[term.b].b));
  }
}

/// At least the greatest value of `form`, whose rest is uniform, at the points of `shape` where no form of
/// `known` is negative. The last axis is replaced by each of its bounds in turn.
constexpr ix greatest_within(index_pool& pool, const linear_form& form, const dims& shape,
                             const list<linear_form>& known) {
  const int k = form.last_axis();
  if (k == none) return form.rest;
  const index_t slope = form.coefficients[k], steepness = slope < 0 ? -slope : slope;
  linear_form at_end = form;
  at_end.coefficients[k] = 0;
  if (slope > 0) add_weighted(pool, at_end, pool.subtract(shape[k], one), slope);
  ix least = greatest_within(pool, at_end, shape, known);
  for (const linear_form& bound : known) {
    bool usable = bound.last_axis() == k && bound.coefficients[k] == (slope > 0 ? -1 : 1) &&
                  pool.terms[bound.rest].axes == 0 && is_modest(steepness);
    linear_form at_bound = form;
    for (int axis = 0; axis <= k && usable; ++axis) {
      usable = is_modest(bound.coefficients[axis]);
      if (usable) at_bound.coefficients[axis] += steepness * bound.coefficients[axis];
    }
    if (!usable) continue;
    add_weighted(pool, at_bound, bound.rest, steepness);
    least = pool.minimum(least, greatest_within(pool, at_bound, shape, known));
  }
  return least;
}

/// A uniform condition that, if it holds, proves `0 <= e < extent` wherever `condition` holds in `shape`.
constexpr ix proof_of_range(index_pool& pool, ix e, ix extent, const dims& shape, ix condition) {
  const linear_form up = linear_difference(pool, e), down = linear_difference(pool, zero, e);
  if (pool.terms[up.rest].axes != 0) return zero;
  list<linear_form> known;
  collect_inequalities(pool, condition, known);
  const ix below = pool.less(greatest_within(pool, up, shape, known), extent);
  return pool.multiply(below, pool.less(greatest_within(pool, down, shape, known), one));
}

/// From `begin` up to `end`. An `end` of `none` is that of the axis.
struct axis_range {
  ix begin = zero, end = none;
  constexpr bool operator==(const axis_range&) const = default;
};

/// A range of `axis`, in terms of the other axes, outside which `condition` does not hold.
constexpr axis_range range_where(index_pool& pool, ix condition, int axis) {
  list<linear_form> known;
  collect_inequalities(pool, condition, known);
  axis_range range;
  for (linear_form bound : known) {
    const index_t slope = bound.coefficients[axis];
    if ((slope != 1 && slope != -1) || has(pool.terms[bound.rest].axes, axis)) continue;
    bound.coefficients[axis] = 0;
    const ix limit = expression_of(pool, bound, -slope);
    if (slope == 1) {
      range.begin = pool.maximum(range.begin, limit);
    } else {
      range.end = range.end == none ? pool.add(limit, one) : pool.minimum(range.end, pool.add(limit, one));
    }
  }
  return range;
}

}  // namespace einloom::detail
