// Chooses the cheapest of some orders of contraction at run time, in index expressions of the extents.
#pragma once

#include <einloom/graph/contraction_order.hpp>
#include <einloom/graph/index.hpp>

namespace einloom::detail {

/// Whether a step that is `chosen` reads `part`, or it is the whole.
constexpr ix is_needed(index_pool& pool, const order_set& orders, id part, const list<ix>& chosen) {
  ix readers = part == orders.parts.size() - 1 ? one : zero;
  for (id k = 0; k < orders.steps.size(); ++k) {
    if (orders.steps[k].left == part || orders.steps[k].right == part) readers = pool.add(readers, chosen[k]);
  }
  return readers;
}

/// For each step, whether the cheapest order takes it. `extents` has one for each label. Equal costs go to
/// the earlier step.
constexpr list<ix> choose(index_pool& pool, const order_set& orders, const ix* extents) {
  const id count = orders.steps.size();
  list<ix> chosen(count, one);
  if (count == orders.factor_count() - 1) return chosen;
  list<ix> costs(count), least(orders.parts.size(), zero), found(orders.parts.size(), zero);
  for (id k = 0; k < count; ++k) {
    const contraction_step& step = orders.steps[k];
    ix own = one;
    for (bit_set rest = step.labels; rest != 0; rest &= rest - 1)
      own = pool.multiply(own, extents[lowest_bit(rest)]);
    costs[k] = pool.add(own, pool.add(least[step.left], least[step.right]));
    least[step.made] = found[step.made] == zero ? costs[k] : pool.minimum(least[step.made], costs[k]);
    found[step.made] = one;
  }
  found = list<ix>(orders.parts.size(), zero);
  for (id k = 0; k < count; ++k) {
    const id made = orders.steps[k].made;
    chosen[k] = pool.less(found[made], pool.equal(costs[k], least[made]));
    found[made] = pool.add(found[made], chosen[k]);
  }
  for (id k = count - 1; k >= 0; --k)
    chosen[k] = pool.multiply(chosen[k], is_needed(pool, orders, orders.steps[k].made, chosen));
  return chosen;
}

}  // namespace einloom::detail
