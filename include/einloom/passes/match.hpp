// Matches the left side of a rule against a node, and says what its variables stand for.
#pragma once

#include <cstdint>

#include <einloom/graph/constant.hpp>
#include <einloom/passes/rules.hpp>

namespace einloom::detail {

struct match {
  id variables[2] = {none, none};
  double reciprocal = 0;
  int next = 0;  ///< the token to read
};

constexpr any_scalar pattern_number(dtype type, double value) {
  if (kind_of(type) <= kind::integer) return {.whole = static_cast<index_t>(value)};
  return {.real = value};
}

constexpr bool matches_constant(const token& wanted, dtype type, const any_scalar& value, match& found) {
  if (wanted.kind == token_kind::number) return value == pattern_number(type, wanted.value);
  if (!is_moderate(value.real) || value.real == 0) return false;
  found.reciprocal = round_to(type, 1 / value.real);
  return wanted.kind == token_kind::nonzero || value.real_bits() << 12 == 0;
}

constexpr bool matches(const graph& g, const pattern& wanted, const node& n, match& found);

constexpr bool matches(const graph& g, const pattern& wanted, id position, dtype type, match& found) {
  const token& next = wanted.tokens[found.next];
  const node& n = g.nodes[position];
  if (n.type != type) return false;
  if (next.kind == token_kind::operation) return matches(g, wanted, n, found);
  ++found.next;
  if (next.kind != token_kind::variable) {
    return n.kind == node_kind::constant && matches_constant(next, type, g.constants[n.slot], found);
  }
  id& bound = found.variables[next.value == 0 ? 0 : 1];
  if (bound == none) bound = position;
  return bound == position;
}

/// Every value in a pattern has one type.
constexpr bool matches(const graph& g, const pattern& wanted, const node& n, match& found) {
  if (!n.is(wanted.tokens[found.next++].operation)) return false;
  for (int k = 0; k < n.arity; ++k) {
    if (!matches(g, wanted, n.arguments[k], n.type, found)) return false;
  }
  return true;
}

}  // namespace einloom::detail
