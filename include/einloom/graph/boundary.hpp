// Reads that may fall outside their operand, and the rules that say what they find there.
#pragma once

#include <cstdint>

#include <einloom/graph/notation.hpp>

namespace einloom::detail {

/// As NumPy's `pad` names them.
enum class boundary : std::uint8_t { edge, wrap, reflect, symmetric, constant };

/// A rule for each axis. Where two constants meet, that of the later axis holds.
struct boundaries {
  boundary rules[max_rank]{};
  id fills[max_rank]{};  ///< for a constant, a node of the operand's type
};

/// The second operand of the `mirror` that folds an index into an axis of extent `n`.
constexpr ix mirror_span(builder& b, boundary rule, ix n) {
  return b.subtract(b.multiply(n, b.number(2)), b.number(rule == boundary::reflect ? 2 : 1));
}

constexpr ix folded_index(builder& b, boundary rule, ix e, ix n) {
  if (rule == boundary::constant) return e;
  if (rule == boundary::edge) return b.minimum(b.maximum(e, zero), b.subtract(n, one));
  return rule == boundary::wrap ? b.modulo(e, n) : b.mirror(e, mirror_span(b, rule, n));
}

/// The same for an int64 node. A constant's rule clamps, as what is read outside is thrown away.
constexpr id folded_lookup(builder& b, boundary rule, id position, ix n) {
  if (rule == boundary::wrap) return b.map(op::remainder, position, b.iota(n, {}));
  if (rule == boundary::edge || rule == boundary::constant) {
    const id above = b.map(op::maximum, position, b.iota(zero, {}));
    return b.map(op::minimum, above, b.iota(b.subtract(n, one), {}));
  }
  const ix span = mirror_span(b, rule, n);
  const id rest =
      b.map(op::remainder, position, b.iota(rule == boundary::reflect ? span : b.add(span, one), {}));
  return b.map(op::minimum, rest, b.map(op::subtract, b.iota(span, {}), rest));
}

/// `x` at `index`, throughout `shape`. Along `looked_up` the coordinates are the nodes `lookups` instead.
/// Where `counts` is 0, an empty axis is no error.
constexpr id read_extended(builder& b, id x, const dims& shape, dims index, const boundaries& outside,
                           const char* operation, axis_set looked_up = 0, dims lookups = {},
                           ix counts = one) {
  const dims from = b.shape_of(x);
  ix inside[max_rank]{}, guard = one;
  id found[max_rank]{};
  for (int k = 0, next = 0; k < from.size; ++k) {
    const boundary rule = outside.rules[k];
    inside[k] = one;
    found[k] = none;
    if (!has(looked_up, k) && stays_inside(b, index[k], from[k], shape)) continue;
    if (rule != boundary::constant && (from[k] == zero || !b.is_constant(from[k]))) {
      const dims swept = counts == one ? shape : b.scope;
      if (counts != one) guard = b.multiply(guard, b.less(zero, from[k]));
      b.add_check({check_kind::read, operation, "an empty axis of shape %2 has no element to repeat",
                   b.intern(swept), b.nodes[x].shape, zero, zero, b.subtract(from[k], one), counts});
    }
    if (has(looked_up, k)) {
      const id position = b.cast(lookups[next], dtype::i64);
      lookups[next] = folded_lookup(b, rule, position, from[k]);
      if (rule == boundary::constant) {
        found[k] = b.map(op::equal, position, lookups[next]);
        inside[k] = b.less(zero, from[k]);
      }
      ++next;
    } else if (rule == boundary::constant) {
      inside[k] = tightened(b, is_between(b, index[k], zero, from[k]), shape);
    } else {
      index[k] = folded_index(b, rule, index[k], from[k]);
    }
    guard = b.multiply(guard, inside[k]);
  }
  id value = looked_up == 0 ? b.reindex(x, shape, index, guard)
                            : b.gather(x, shape, index, looked_up, lookups, guard);
  // Axes in a row that have one constant share a mask.
  ix mask = one;
  id fill = none;
  for (int k = 0; k < from.size; ++k) {
    if (outside.rules[k] != boundary::constant) continue;
    if (outside.fills[k] != fill) {
      value = masked(b, value, mask, fill);
      mask = one;
    }
    fill = outside.fills[k];
    mask = b.multiply(mask, inside[k]);
    if (found[k] != none) value = b.map(op::where, found[k], value, fill);
  }
  return masked(b, value, mask, fill);
}

/// As `read_element`, at any index.
constexpr id read_extended_element(builder& b, id x, element_index at, const boundaries& outside) {
  const dims shape = align_lookups(b, at);
  return read_extended(b, x, shape, b.substitute(at.index, b.identity(shape)), outside, "extend",
                       at.looked_up, at.lookups, scope_restriction(b));
}

constexpr id pad_node(builder& b, id x, const dims& before, const dims& after, const boundaries& outside) {
  dims shape = b.shape_of(x);
  for (int k = 0; k < shape.size; ++k) {
    b.require(b.negation(b.less(b.minimum(before[k], after[k]), zero)), "pad",
              "the widths %1 and %2 must not be negative", before, after);
    shape[k] = b.add(shape[k], b.add(before[k], after[k]));
  }
  dims index = b.identity(shape);
  for (int k = 0; k < shape.size; ++k) index[k] = b.subtract(index[k], before[k]);
  return read_extended(b, x, shape, index, outside, "pad");
}

}  // namespace einloom::detail
