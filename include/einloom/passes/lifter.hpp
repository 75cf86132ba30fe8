// What the passes that move work out of scans have in common: they know how each new node varies, and can
// compute a step's value for all steps at once.
#pragma once

#include <einloom/graph/movement.hpp>
#include <einloom/graph/scan.hpp>
#include <einloom/graph/scopes.hpp>
#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

class lifter : public rewriter {
 protected:
  using rewriter::rewriter;

  constexpr variation variation_of(id n) {
    find_variations(*this, variations_);
    return variations_[n];
  }

  /// A `stepwise` node for every step, along a new first axis.
  constexpr id lifted(id n) {
    while (lifted_.size() <= n) lifted_.push(none);
    if (lifted_[n] == none) {
      const id made = lift(n);
      lifted_[n] = made;
    }
    return lifted_[n];
  }

 private:
  constexpr id lift(id position) {
    node n = nodes[position];
    const id scan = variation_of(position).scope;
    const dims shape = with_first(scans[scan].count, tuples[n.shape]), at = identity(shape);
    const dims inner = without_axis(at, 0);
    n.shape = intern(shape);
    n.name = none;
    n.within = scans[scan].parent;
    if (n.kind == node_kind::slice) {
      dims index;
      for (int k = 0, own = 0; k < shape.size; ++k) index.push(has(n.axes, k) ? at[0] : inner[own++]);
      return reindex(n.arguments[0], shape, index);
    }
    for (int k = 0; k < n.arity; ++k) {
      id& argument = n.arguments[k];
      if (nodes[argument].uniform) continue;
      const int first = variation_of(argument).scope == scan ? 1 : 0;
      if (first == 1) argument = lifted(argument);
      if (n.kind == node_kind::map)
        argument =
            insert_axes(*this, argument, shape.size, all_axes(shape.size - rank_of(argument)) << first);
    }
    if (n.kind == node_kind::reindex) {
      n.index = intern(with_first(at[0], substitute(tuples[n.index], inner)));
      n.guard = substitute(n.guard, inner);
    }
    n.axes <<= 1;
    return nodes.push(n);
  }

  list<variation> variations_;
  list<id> lifted_;
};

}  // namespace einloom::detail
