// A contraction of two tensors on the graph: each is seen in one common domain, the two are multiplied, and
// the last axes of the domain are summed. The result then has its axes in their final order.
#pragma once

#include <einloom/graph/movement.hpp>

namespace einloom::detail {

/// The type in which a contraction of type `type` multiplies and adds. Truths are counted in floats, which
/// cannot wrap around to 0.
constexpr dtype contraction_dtype(dtype type) {
  if (type == dtype::boolean) return dtype::f32;
  return kind_of(type) == kind::integer && size_of(type) < 4 ? dtype::i32 : working_dtype(type);
}

/// An operand, and for each of its axes the axis of the domain that runs along it.
struct placed_factor {
  id node = 0;
  dims places;
};

struct contraction_domain {
  dims shape;
  int kept = 0;             ///< the result has this many of the first axes
  axis_set broadcasts = 0;  ///< along these, an operand's extent may turn out to be 1
};

/// Whether two extents are equal, or one of them is 1.
constexpr ix extents_broadcast(index_pool& pool, ix m, ix n) {
  if (m == n || m == one || n == one) return one;
  return pool.maximum(pool.equal(m, n), pool.maximum(pool.equal(m, one), pool.equal(n, one)));
}

/// Takes the extents of the domain from those of `x`, preferring static ones. Returns whether `x` fits those
/// that it already had; the others are `none`.
constexpr ix widen_domain(builder& b, contraction_domain& domain, const placed_factor& x) {
  const dims from = b.shape_of(x.node);
  ix fits = one;
  for (int k = 0; k < from.size; ++k) {
    ix& extent = domain.shape[x.places[k]];
    if (extent == none) {
      extent = from[k];
    } else if (has(domain.broadcasts, x.places[k])) {
      fits = b.multiply(fits, extents_broadcast(b, extent, from[k]));
      extent = b.broadcast(extent, from[k]);
    } else {
      fits = b.multiply(fits, b.equal(extent, from[k]));
      if (b.is_constant(from[k])) extent = from[k];
    }
  }
  return fits;
}

/// A domain of `rank` axes whose extents are still to be found.
constexpr contraction_domain open_domain(int rank, int kept, axis_set broadcasts) {
  contraction_domain domain{{}, kept, broadcasts};
  while (domain.shape.size < rank) domain.shape.push(none);
  return domain;
}

/// `x` with the axes of the domain, and extent 1 along those that it does not vary with.
constexpr id seen_in_domain(builder& b, const placed_factor& x, const contraction_domain& domain) {
  const dims from = b.shape_of(x.node);
  if (from.size == 0) return x.node;
  dims shape = shape_along(domain.shape, 0), index;
  for (int k = 0; k < from.size; ++k) {
    const int place = x.places[k];
    const ix extent = domain.shape[place];
    if (from[k] == one || extent == one) {
      index.push(zero);
    } else {
      shape[place] = extent;
      const bool stretches = has(domain.broadcasts, place) && from[k] != extent;
      index.push(stretches ? b.stretch(b.axis(place), from[k]) : b.axis(place));
    }
  }
  return b.reindex(x.node, shape, index);
}

/// The sum of `terms` over the axes of the domain that are not kept.
constexpr id sum_over_domain(builder& b, id terms, const contraction_domain& domain) {
  const axis_set summed = all_axes(domain.shape.size) & ~all_axes(domain.kept);
  terms = b.expand(terms, domain.shape);
  return summed == 0 ? terms : b.reduce(reducer::sum, terms, summed, false);
}

/// The operands must have one `contraction_dtype`, and be known to fit the domain.
constexpr id contract(builder& b, const placed_factor& x, const placed_factor& y,
                      const contraction_domain& domain) {
  const id left = seen_in_domain(b, x, domain), right = seen_in_domain(b, y, domain);
  const id product = b.map(op::multiply, left, right), sum = sum_over_domain(b, product, domain);
  // It is one operation, whatever is said of fusion, and only a directive that names it takes it apart.
  b.nodes[sum].allowed = b.allowed;
  b.nodes[product].allowed |= sum == product ? 0 : only(technique::vertical_fusion);
  return sum;
}

/// The same, in the domain that the operands' extents give, which are checked.
constexpr id checked_contract(builder& b, const placed_factor& x, const placed_factor& y,
                              contraction_domain domain, const char* operation, const char* complaint) {
  widen_domain(b, domain, x);
  b.require(widen_domain(b, domain, y), operation, complaint, b.shape_of(x.node), b.shape_of(y.node));
  return contract(b, x, y, domain);
}

/// Both operands have an axis or more.
constexpr id matmul_node(builder& b, id x, id y) {
  const int x_rank = b.rank_of(x), y_rank = b.rank_of(y);
  const int batch = larger(larger(x_rank, y_rank) - 2, 0);
  const int kept = batch + (x_rank > 1 ? 1 : 0) + (y_rank > 1 ? 1 : 0);
  placed_factor left{x, {}}, right{y, {}};
  for (int k = x_rank - 2; k >= 0; --k) left.places.push(batch - k);
  left.places.push(kept);
  for (int k = y_rank - 2; k > 0; --k) right.places.push(batch - k);
  right.places.push(kept);
  if (y_rank > 1) right.places.push(kept - 1);
  return checked_contract(
      b, left, right, open_domain(kept + 1, kept, all_axes(batch)), "matmul",
      smaller(x_rank, y_rank) > 2
          ? "shapes %1 and %2 differ along the summed axis, or their batches do not broadcast"
          : "shapes %1 and %2 differ along the summed axis");
}

/// Sums axis `x_axes[k]` of `x` with axis `y_axes[k]` of `y`. The other axes of `x` come first.
constexpr id tensordot_node(builder& b, id x, id y, const dims& x_axes, const dims& y_axes,
                            const char* operation) {
  const int kept = b.rank_of(x) + b.rank_of(y) - 2 * x_axes.size;
  int next = 0;
  const auto placed = [&](id n, const dims& summed) {
    placed_factor factor{n, {}};
    while (factor.places.size < b.rank_of(n)) {
      int at = 0;
      while (at < summed.size && summed[at] != factor.places.size) ++at;
      factor.places.push(at < summed.size ? kept + at : next++);
    }
    return factor;
  };
  const placed_factor left = placed(x, x_axes), right = placed(y, y_axes);
  return checked_contract(b, left, right, open_domain(kept + x_axes.size, kept, 0), operation,
                          "shapes %1 and %2 differ along a summed axis");
}

}  // namespace einloom::detail
