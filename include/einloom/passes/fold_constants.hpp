// Replaces arithmetic on constants by its result, and a choice on a constant by what it chooses.
#pragma once

#include <einloom/graph/builder.hpp>

namespace einloom::detail {

/// A node with the value of `n`, possibly before broadcasting, or `none`.
constexpr id folded(builder& b, const node& n) {
  if (n.kind != node_kind::map || b.nodes[n.arguments[0]].kind != node_kind::constant) return none;
  const node first = b.nodes[n.arguments[0]], second = b.nodes[n.arguments[n.arity - 1]];
  any_scalar value = b.constants[first.slot];
  if (n.operation == op::where) return n.arguments[value.whole != 0 ? 1 : 2];
  if (n.operation == op::cast)
    return convert_constant(value, first.type, n.type) ? b.constant(n.type, value) : none;
  if (second.kind != node_kind::constant) return none;
  any_scalar result;
  return fold_constants(n.operation, first.type, value, b.constants[second.slot], result)
             ? b.constant(n.type, result)
             : none;
}

}  // namespace einloom::detail
