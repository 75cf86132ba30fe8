// Gives every result a node of its own that does some work, so that the planner can store it.
// An input, a scalar, a carry, what is frozen or a repeated result gets a copy.
#pragma once

#include <einloom/graph/graph.hpp>

namespace einloom::detail {

constexpr graph own_results(const graph& g) {
  graph owned = g;
  owned.results = {};
  list<bool> taken(g.nodes.size());
  for (const id n : g.results) {
    const node& value = g.nodes[n];
    const bool needs_copy = taken[n] || value.arity == 0 || value.uniform ||
                            value.kind == node_kind::reindex || value.kind == node_kind::last ||
                            value.within == set_up;
    taken[n] = true;
    owned.results.push(!needs_copy ? n
                                   : owned.nodes.push({.kind = node_kind::map,
                                                       .type = value.type,
                                                       .shape = value.shape,
                                                       .arity = 1,
                                                       .arguments = {n},
                                                       .allowed = value.allowed}));
  }
  return owned;
}

}  // namespace einloom::detail
