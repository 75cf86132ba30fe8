// The gradient of weights that every step of a scan multiplies by. Added up step by step, it would be read
// and written whole in each. So the two factors are stacked, and one contraction follows the scan.
#pragma once

#include <einloom/graph/scan.hpp>
#include <einloom/passes/derive/index_sums.hpp>

namespace einloom::detail {

/// Whether `t` is a product, or a sum of products along its last axes, that is larger than either factor.
constexpr bool is_outer_product(builder& b, id t) {
  const node own = b.nodes[t];
  const bool sums = own.kind == node_kind::reduce && own.how == reducer::sum && !own.keepdims;
  const node product = b.nodes[sums ? own.arguments[0] : t];
  const dims domain = b.tuples[product.shape];
  const axis_set free = all_axes(b.rank_of(t));
  // What has been computed again is not to be kept.
  if (!product.is(op::multiply) || product.allows(technique::recomputation) || domain.size == max_rank ||
      (sums && (own.axes & free) != 0))
    return false;
  const axis_set first = b.axes_of(behind_repeats(b, product.arguments[0], domain).index) & free,
                 second = b.axes_of(behind_repeats(b, product.arguments[1], domain).index) & free;
  return (first & ~second) != 0 && (second & ~first) != 0;
}

/// The total of such a `t` over the steps of `scan`, which is closed.
constexpr id summed_across_steps(builder& b, id t, id scan, id feedbacks) {
  const node product = b.nodes[b.nodes[t].kind == node_kind::reduce ? b.nodes[t].arguments[0] : t];
  const dims own = b.tuples[product.shape];
  const int steps = b.rank_of(t);
  dims domain;
  for (int k = 0; k <= own.size; ++k)
    domain.push(k == steps ? b.scans[scan].count : own[k < steps ? k : k - 1]);
  const dims at = b.identity(domain);
  id factors[2]{};
  for (int side = 0; side < 2; ++side) {
    id x = product.arguments[side];
    dims index = b.broadcast_index(without_axis(at, steps), own, b.shape_of(x));
    for (; b.nodes[x].kind == node_kind::reindex && b.nodes[x].guard == one; x = b.nodes[x].arguments[0])
      index = b.substitute(b.tuples[b.nodes[x].index], index);
    const node source = b.nodes[x];
    const bool is_stack = source.kind == node_kind::slice && source.slot == scan && source.axes == only(0);
    const id all = is_stack ? source.arguments[0] : stacked_node(b, x, scan, feedbacks);
    factors[side] = read_of(b, {all, with_first(at[steps], index)}, domain);
  }
  const id terms = b.expand(b.map(op::multiply, factors[0], factors[1]), domain);
  return b.reduce(reducer::sum, terms, all_axes(domain.size) & ~all_axes(steps), false);
}

}  // namespace einloom::detail
