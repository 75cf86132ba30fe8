// Where each node is needed: in which stage, and at which index in that stage's axes. Walking from the
// results to the inputs and composing the index maps on the way is what fuses a graph vertically.
#pragma once

#include <einloom/graph/workload.hpp>

namespace einloom::detail {

struct use {
  id node = 0, stage = 0, index = no_dims;
  ix guard = one;
  id next = none;                 ///< the node's next use
  id arguments[max_arguments]{};  ///< the uses of its arguments, once it is inlined
};

/// The shape that a stage sweeps to compute `n`.
constexpr id domain_of(const graph& g, id n) {
  const node& own = g.nodes[n];
  return reduces(own) || own.kind == node_kind::scatter ? g.nodes[own.arguments[0]].shape : own.shape;
}

class use_table {
 public:
  list<use> uses;
  list<id> first;  ///< for each node

  /// New index expressions go to `pool`, which starts as a copy of the graph's.
  constexpr use_table(const graph& g, index_pool& pool)
      : first(g.nodes.size(), none), graph_(g), pool_(pool) {
    uses.reserve(g.nodes.size() + 8);
  }

  constexpr id add(id n, id stage, id index, ix guard = one) {
    for (id u = first[n]; u != none; u = uses[u].next) {
      if (uses[u].stage == stage && uses[u].index == index && uses[u].guard == guard) return u;
    }
    return first[n] = uses.push({n, stage, index, guard, first[n]});
  }

  /// The index of a stored node with domain `own`, in a stage that sweeps `swept`.
  constexpr id member_index(id own, id swept) {
    const dims shape = pool_.tuples[swept];
    return pool_.intern(pool_.broadcast_index(pool_.identity(shape), shape, dims(pool_.tuples[own])));
  }

  /// Computes the node of use `u` in place, which makes uses of its arguments.
  constexpr void expand(id u) {
    const use at = uses[u];
    const node& n = graph_.nodes[at.node];
    for (int k = 0; k < n.arity; ++k) {
      const id argument = n.arguments[k], shape = graph_.nodes[argument].shape;
      id index = at.index;
      ix guard = at.guard;
      if (k == 0 && (n.kind == node_kind::reindex || n.kind == node_kind::gather)) {
        const dims outer = pool_.tuples[at.index];
        index = pool_.intern(pool_.substitute(pool_.tuples[n.index], outer));
        guard = pool_.multiply(guard, pool_.substitute(n.guard, outer));
      } else if (graph_.nodes[argument].uniform) {
        index = no_dims;
        guard = one;
      } else if (n.kind == node_kind::scatter) {
        const dims point = pool_.tuples[at.index], domain = graph_.tuples[domain_of(graph_, at.node)];
        index = pool_.intern(k == scatter_start
                                 ? scattered_index(point, __builtin_ctz(n.axes), graph_.rank_of(at.node))
                                 : pool_.broadcast_index(point, domain, graph_.tuples[shape]));
      } else if (shape != n.shape && !reduces(n)) {
        index = pool_.intern(pool_.broadcast_index(dims(pool_.tuples[at.index]), graph_.tuples[n.shape],
                                                   graph_.tuples[shape]));
      }
      const id made = add(argument, at.stage, index, guard);
      uses[u].arguments[k] = made;
    }
  }

 private:
  const graph& graph_;
  index_pool& pool_;
};

}  // namespace einloom::detail
