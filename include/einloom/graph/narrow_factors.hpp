// The form that a factor of 8-bit integers has in a contraction, once `passes/narrow_products.hpp` has run.
#pragma once

#include <einloom/graph/builder.hpp>

namespace einloom::detail {

constexpr bool is_byte(dtype type) { return type == dtype::i8 || type == dtype::u8; }

/// `cast<int32>(values) - zero_point`, which is then cast to `float` in a contraction of floats.
struct narrow_factor {
  id values = none;      ///< of 8 bits; `none` if the factor has another form
  id zero_point = none;  ///< of 32 bits, or `none`
};

constexpr narrow_factor narrow_factor_of(const graph& g, id n) {
  narrow_factor found;
  if (g.nodes[n].is(op::cast) && g.nodes[n].type == dtype::f32) n = g.nodes[n].arguments[0];
  if (g.nodes[n].is(op::subtract)) {
    found.zero_point = g.nodes[n].arguments[1];
    n = g.nodes[n].arguments[0];
  }
  const node& wide = g.nodes[n];
  if (!wide.is(op::cast) || wide.type != dtype::i32 || wide.uniform ||
      !is_byte(g.nodes[wide.arguments[0]].type))
    return {};
  found.values = wide.arguments[0];
  return found;
}

/// The bytes of a narrow factor, or any other factor itself.
constexpr id operand_of_factor(const graph& g, id n) {
  const id values = narrow_factor_of(g, n).values;
  return values != none ? values : n;
}

constexpr id widened_factor(builder& b, const narrow_factor& factor, dtype type) {
  const id wide = b.cast(factor.values, dtype::i32);
  return b.cast(factor.zero_point == none ? wide : b.map(op::subtract, wide, factor.zero_point), type);
}

/// A copy of the contraction `sum`, with other factors.
constexpr id with_factors(builder& b, node sum, id first, id second) {
  node product = b.nodes[sum.arguments[0]];
  product.arguments[0] = first;
  product.arguments[1] = second;
  product.type = sum.type = b.nodes[first].type;
  sum.arguments[0] = b.nodes.push(product);
  sum.name = none;
  return b.nodes.push(sum);
}

/// Whether `n` has the form of what `dequantize` makes, with its scale or without.
constexpr bool is_dequantised(const graph& g, id n) {
  const node& own = g.nodes[n];
  for (int k = 0; k < 2 && own.is(op::multiply); ++k) {
    if (narrow_factor_of(g, own.arguments[k]).values != none) return true;
  }
  return narrow_factor_of(g, n).values != none;
}

}  // namespace einloom::detail
