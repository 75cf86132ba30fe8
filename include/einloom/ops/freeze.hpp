// `freeze`, which marks the operands that a prepared program need not read again.
#pragma once

#include <einloom/graph/expression.hpp>

namespace einloom {
namespace detail {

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
