// Sums whose bounds depend on outer indices. Such a sum gets an axis of uniform extent that covers every
// range, and a restriction that says which of its points count.
#pragma once

#include <einloom/graph/notation.hpp>

namespace einloom::detail {

/// The least or greatest value that `e` may take over the open axes.
constexpr ix extreme_in_scope(builder& b, ix e, bool greatest) {
  const ix_node term = b.terms[e];
  if (term.axes == 0) return e;
  if (term.kind == ix_kind::axis) return greatest ? b.subtract(b.scope[term.a], one) : zero;
  if (term.kind == ix_kind::add || term.kind == ix_kind::subtract || term.kind == ix_kind::minimum ||
      term.kind == ix_kind::maximum) {
    const ix first = extreme_in_scope(b, term.a, greatest);
    return b.binary(term.kind, first,
                    extreme_in_scope(b, term.b, greatest != (term.kind == ix_kind::subtract)));
  }
  const bool swaps = term.kind == ix_kind::multiply && b.terms[term.a].axes == 0;
  const ix varying = swaps ? term.b : term.a, factor = swaps ? term.a : term.b;
  if ((term.kind != ix_kind::multiply && term.kind != ix_kind::divide) || b.terms[factor].axes != 0) {
    b.faults.push(fault::bound_not_affine);
    return zero;
  }
  const ix likely = b.binary(term.kind, extreme_in_scope(b, varying, greatest), factor);
  if (b.terms[factor].natural) return likely;
  const ix other = b.binary(term.kind, extreme_in_scope(b, varying, !greatest), factor);
  return greatest ? b.maximum(likely, other) : b.minimum(likely, other);
}

/// Appends the expressions of which `e + offset` is the minimum or the maximum, as `kind` says.
constexpr void collect_limits(builder& b, ix e, ix offset, ix_kind kind, list<ix>& found) {
  const ix_node term = b.terms[e];
  if (term.axes != 0 && term.kind == kind) {
    collect_limits(b, term.a, offset, kind, found);
    collect_limits(b, term.b, offset, kind, found);
  } else if (term.axes != 0 && term.kind == ix_kind::add && b.terms[term.b].axes == 0) {
    collect_limits(b, term.a, b.add(offset, term.b), kind, found);
  } else {
    found.push(b.add(e, offset));
  }
}

/// The place of the axis `key`, whose index runs from `begin` up to `end`. It is opened if it is new.
constexpr int open_range(builder& b, const void* key, ix begin, ix end) {
  if (const int place = find_axis(b, key); place != none) return place;
  const ix least = extreme_in_scope(b, begin, false), greatest = extreme_in_scope(b, end, true);
  ix origin = least, extent = b.subtract(greatest, least);
  if ((b.terms[begin].axes | b.terms[end].axes) == 0) {
    const int place = open_axis(b, key, extent);
    b.scope_origins[place] = origin;
    return place;
  }
  list<ix> lows, highs;
  collect_limits(b, begin, zero, ix_kind::maximum, lows);
  collect_limits(b, end, zero, ix_kind::minimum, highs);
  // Two limits that move together make a band, and the axis runs across it.
  ix band_end = none;
  for (const ix low : lows) {
    for (const ix high : highs) {
      const ix width = expression_of(b, linear_difference(b, high, low));
      if (band_end != none || b.terms[low].axes == 0 || b.terms[width].axes != 0) continue;
      origin = low;
      band_end = high;
      extent = width;
    }
  }
  const int place = open_axis(b, key, extent);
  const ix index = cancelled(b, b.add(origin, b.axis(place)));
  const auto is_implied = [&](ix limit, ix own) {
    return band_end == none ? b.terms[limit].axes == 0 : limit == own;
  };
  ix inside = one;
  for (const ix low : lows) {
    if (!is_implied(low, origin)) inside = b.multiply(inside, b.negation(b.less(index, low)));
  }
  for (const ix high : highs) {
    if (!is_implied(high, band_end)) inside = b.multiply(inside, b.less(index, high));
  }
  b.scope_origins[place] = origin;
  b.scope_restrictions[place] = inside;
  b.dependent_axes |= only(place);
  return place;
}

/// What the user's index is, along the open axis at `place`.
constexpr ix index_at(builder& b, int place) {
  const ix origin = b.scope_origins[place];
  return origin == zero ? b.axis(place) : cancelled(b, b.add(origin, b.axis(place)));
}

/// The sum of `body` over the range that was opened at `place`.
constexpr id close_range(builder& b, int place, id body) {
  if (has(b.dependent_axes, place)) {
    const ix inside = b.scope_restrictions[place];
    const dims from = b.shape_of(body);
    const dims shape = element_shape(b, b.axes_of(b.identity(from)) | b.terms[inside].axes | only(place));
    if (shape != from) body = b.reindex(body, shape, b.identity(from));
    body = masked(b, body, inside, b.constant(b.nodes[body].type, {}));
  }
  return close_reduction(b, reducer::sum, place, body);
}

}  // namespace einloom::detail
