// `freeze`, which marks the operands that a prepared program need not read again.
#pragma once

#include <einloom/graph/expression.hpp>

namespace einloom {
namespace detail {

/// Promises that the inputs behind `values` never change.
constexpr void freeze_inputs(builder& b, const list<id>& values) {
  list<bool> reached(b.nodes.size());
  for (const id n : values) reached[n] = true;
  for (id n = b.nodes.size(); n-- > 0;) {
    if (!reached[n]) continue;
    node& own = b.nodes[n];
    if (own.kind == node_kind::input) own.within = set_up;
    for (int k = 0; k < own.arity; ++k) reached[own.arguments[k]] = true;
  }
}

struct freeze_function {
  template <class X>
  constexpr X operator()(const X& x) const {
    builder& b = builder_of(x);
    list<id> values;
    for_each_leaf(x, [&]<class Leaf>(const Leaf& leaf) {
      if constexpr (handle<Leaf> && !is_symbol<Leaf>) values.push(leaf.node);
    });
    freeze_inputs(b, values);
    return x;
  }
};

}  // namespace detail

/// `x`, a tensor or a struct of them, with the promise that its elements will not change. `prepare` then does
/// all the work that needs nothing else, once.
template <class X>
constexpr auto freeze(X&& x) {
  return detail::call<detail::freeze_function>(static_cast<X&&>(x));
}

}  // namespace einloom
