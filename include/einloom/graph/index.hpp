// The one language of integer expressions, in which shapes, indices and guards are written.
// Expressions are interned and lightly simplified, so equal ids mean equal values.
#pragma once

#include <cstdint>

#include <einloom/graph/list.hpp>

namespace einloom::detail {

/// An expression, as its position in an `index_pool`.
using ix = id;

enum class ix_kind : std::uint8_t {
  constant,
  axis,    ///< the coordinate along axis `a`
  extent,  ///< extent `b` of input `a`
  param,   ///< run-time integer `a`
  add,
  subtract,
  multiply,
  divide,  ///< floors; 0 for a divisor of 0
  modulo,  ///< has the divisor's sign; 0 for a divisor of 0
  minimum,
  maximum,
  mirror,     ///< `a` folded into [0, b / 2], at 0 and at b / 2 if `b` is even, and else just outside them
  less,       ///< 1 or 0
  equal,      ///< 1 or 0
  broadcast,  ///< the extent in which extents `a` and `b` meet
  stretch,    ///< `a * (b != 1)`: coordinate `a` along an axis of extent `b` that may be broadcast
};

inline constexpr index_t index_max = INT64_MAX, index_min = INT64_MIN;

EINLOOM_HD constexpr index_t wrapping_add(index_t a, index_t b) {
  return static_cast<index_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}
EINLOOM_HD constexpr index_t wrapping_multiply(index_t a, index_t b) {
  return static_cast<index_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

EINLOOM_HD constexpr index_t saturating_multiply(index_t a, index_t b) {
  const index_t product = wrapping_multiply(a, b);
  const bool small = a == static_cast<std::int32_t>(a) && b == static_cast<std::int32_t>(b);
  if (small || a == 0 || (a == -1 ? b != index_min : product / a == b)) return product;
  return (a < 0) == (b < 0) ? index_max : index_min;
}

/// The distance after which `mirror(a, b)` repeats, for a positive `b`.
EINLOOM_HD constexpr index_t mirror_period(index_t b) { return b == index_max ? b : b + (b & 1); }

/// The value of a binary expression. It saturates, so that a size too large stays too large.
EINLOOM_HD constexpr index_t index_arithmetic(ix_kind kind, index_t a, index_t b) {
  switch (kind) {
    case ix_kind::add:
      return b > 0 ? (a > index_max - b ? index_max : a + b) : (a < index_min - b ? index_min : a + b);
    case ix_kind::subtract:
      return b < 0 ? (a > index_max + b ? index_max : a - b) : (a < index_min + b ? index_min : a - b);
    case ix_kind::multiply: return saturating_multiply(a, b);
    case ix_kind::divide:
      if (b == 0 || b == -1) return saturating_multiply(a, b);
      return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    case ix_kind::modulo:
      if (b == 0 || b == -1) return 0;
      return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
    case ix_kind::minimum: return smaller(a, b);
    case ix_kind::maximum: return larger(a, b);
    case ix_kind::mirror:
      if (b <= 0) return 0;
      a %= mirror_period(b);
      if (a < 0) a += mirror_period(b);
      return smaller(a, b - a);
    case ix_kind::less: return a < b ? 1 : 0;
    case ix_kind::equal: return a == b ? 1 : 0;
    case ix_kind::broadcast: return a == 1 ? b : a;
    default: return b == 1 ? 0 : a;
  }
}

struct ix_node {
  ix_kind kind = ix_kind::constant;
  id a = 0, b = 0;
  index_t value = 0;
  axis_set axes = 0;    ///< the axes on which it depends; an expression with none is *uniform*
  bool affine = true;   ///< in the axes, with uniform coefficients
  bool natural = true;  ///< known not to be negative

  constexpr unsigned hash() const {
    return static_cast<unsigned>(kind) + 17U * static_cast<unsigned>(a) + 4099U * static_cast<unsigned>(b) +
           257U * static_cast<unsigned>(value);
  }
  constexpr bool operator==(const ix_node& other) const {
    return kind == other.kind && a == other.a && b == other.b && value == other.value;
  }
};

/// Every pool starts with these.
inline constexpr ix zero = 0, one = 1;
inline constexpr id no_dims = 0;

struct index_pool {
  list<ix_node> terms;
  list<dims> tuples;
  list_index term_index, tuple_index;

  constexpr void start() {
    number(0);
    number(1);
    intern({});
  }

  constexpr id intern(const dims& items) { return tuple_index.intern(tuples, items); }

  constexpr ix number(index_t value) { return term({.value = value, .natural = value >= 0}); }
  constexpr ix axis(int k) { return term({.kind = ix_kind::axis, .a = k, .axes = only(k)}); }
  constexpr ix extent(id input, int k) { return term({.kind = ix_kind::extent, .a = input, .b = k}); }
  constexpr ix param(id slot) { return term({.kind = ix_kind::param, .a = slot, .natural = false}); }

  constexpr bool is_constant(ix e) const { return terms[e].kind == ix_kind::constant; }
  /// A constant so far from the limits that sums of a few such do not saturate.
  constexpr bool is_small(ix e) const {
    return is_constant(e) && terms[e].value == static_cast<std::int32_t>(terms[e].value);
  }
  constexpr bool is_static(const dims& shape) const {
    for (int k = 0; k < shape.size; ++k) {
      if (!is_constant(shape[k])) return false;
    }
    return true;
  }

  constexpr ix add(ix a, ix b) { return binary(ix_kind::add, a, b); }
  constexpr ix subtract(ix a, ix b) { return binary(ix_kind::subtract, a, b); }
  constexpr ix multiply(ix a, ix b) { return binary(ix_kind::multiply, a, b); }
  constexpr ix divide(ix a, ix b) { return binary(ix_kind::divide, a, b); }
  constexpr ix modulo(ix a, ix b) { return binary(ix_kind::modulo, a, b); }
  constexpr ix minimum(ix a, ix b) { return binary(ix_kind::minimum, a, b); }
  constexpr ix maximum(ix a, ix b) { return binary(ix_kind::maximum, a, b); }
  constexpr ix mirror(ix a, ix b) { return binary(ix_kind::mirror, a, b); }
  constexpr ix less(ix a, ix b) { return binary(ix_kind::less, a, b); }
  constexpr ix equal(ix a, ix b) { return binary(ix_kind::equal, a, b); }
  constexpr ix stretch(ix i, ix n) { return binary(ix_kind::stretch, i, n); }
  constexpr ix negation(ix truth) { return subtract(one, truth); }
  constexpr ix select(ix truth, ix a, ix b) { return add(multiply(truth, a), multiply(negation(truth), b)); }

  /// The extent in which `a` and `b` meet. It is a sorted set, so neither order nor repeats matter.
  constexpr ix broadcast(ix a, ix b) {
    if (a == b || b == one) return a;
    if (a == one || is_constant(b)) return b;
    if (is_constant(a)) return a;
    const ix last_a = last_member(a), last_b = last_member(b);
    const ix rest =
        broadcast(last_a >= last_b ? other_members(a) : a, last_b >= last_a ? other_members(b) : b);
    const ix last = larger(last_a, last_b);
    return rest == one ? last : term({.kind = ix_kind::broadcast, .a = rest, .b = last});
  }

  /// Whether two extents have a member in common, and so are equal unless something is broadcast.
  constexpr bool related(ix a, ix b) const {
    while (a != b && a != one && b != one && last_member(a) != last_member(b)) {
      if (last_member(a) > last_member(b)) {
        a = other_members(a);
      } else {
        b = other_members(b);
      }
    }
    return a == b || (a != one && b != one);
  }

  constexpr ix product(const dims& shape, axis_set axes) {
    ix total = one;
    for (int k = 0; k < shape.size; ++k) total = has(axes, k) ? multiply(total, shape[k]) : total;
    return total;
  }

  /// Each axis as itself, or as 0 where `shape` is known to have nothing else.
  constexpr dims identity(const dims& shape) {
    dims index;
    for (int k = 0; k < shape.size; ++k) index.push(shape[k] == one ? zero : axis(k));
    return index;
  }

  /// `e` with axis k replaced by `index[k]`.
  constexpr ix substitute(ix e, const dims& index) {
    const ix_node node = terms[e];
    if (node.axes == 0) return e;
    if (node.kind == ix_kind::axis) return index[node.a];
    const ix a = substitute(node.a, index);
    return binary(node.kind, a, substitute(node.b, index));
  }
  constexpr dims substitute(dims items, const dims& index) {
    for (int k = 0; k < items.size; ++k) items[k] = substitute(items[k], index);
    return items;
  }

  /// Where `index`, into shape `to`, falls in an operand of shape `from` that is broadcast to it.
  constexpr dims broadcast_index(const dims& index, const dims& to, const dims& from) {
    dims result;
    for (int k = to.size - from.size; k < to.size; ++k) {
      const ix n = from[result.size];
      const ix_node at = terms[index[k]];
      // If `to[k]` is 1 then so is `n`, which makes an earlier stretch by it redundant.
      const ix plain = at.kind == ix_kind::stretch && at.b == to[k] ? at.a : index[k];
      result.push(n == to[k] ? index[k] : stretch(plain, n));
    }
    return result;
  }

  /// The axis that `e` is, stretched or not, or `none`.
  constexpr id plain_axis(ix e) const {
    while (terms[e].kind == ix_kind::stretch) e = terms[e].a;
    return terms[e].kind == ix_kind::axis ? terms[e].a : none;
  }

  constexpr axis_set axes_of(const dims& index) const {
    axis_set axes = 0;
    for (int k = 0; k < index.size; ++k) axes |= terms[index[k]].axes;
    return axes;
  }

  constexpr ix binary(ix_kind kind, ix a, ix b) {
    const bool commutes = kind == ix_kind::add || kind == ix_kind::multiply || kind == ix_kind::equal ||
                          kind == ix_kind::minimum || kind == ix_kind::maximum;
    if (is_constant(a)) {
      if (is_constant(b)) return number(index_arithmetic(kind, terms[a].value, terms[b].value));
      if (commutes) return binary(kind, b, a);
    }
    if (const ix simpler = simplify(kind, a, b); simpler != none) return simpler;
    const ix_node x = terms[a], y = terms[b];
    const bool linear = kind == ix_kind::add || kind == ix_kind::subtract || kind == ix_kind::stretch ||
                        (kind == ix_kind::multiply && (x.axes == 0 || y.axes == 0));
    const bool natural = kind == ix_kind::less || kind == ix_kind::equal || kind == ix_kind::mirror ||
                         (kind == ix_kind::maximum ? x.natural || y.natural
                                                   : kind != ix_kind::subtract && x.natural && y.natural);
    const axis_set axes = x.axes | y.axes;
    return term({kind, a, b, 0, axes, axes == 0 || (linear && x.affine && y.affine), natural});
  }

 private:
  constexpr ix term(const ix_node& node) { return term_index.intern(terms, node); }
  constexpr ix last_member(ix e) const { return terms[e].kind == ix_kind::broadcast ? terms[e].b : e; }
  constexpr ix other_members(ix e) const { return terms[e].kind == ix_kind::broadcast ? terms[e].a : one; }

  /// Whether `e` is an expression of some `kind`, plus a constant.
  constexpr bool shifts(const ix_node& e, ix_kind kind) const {
    return e.kind == ix_kind::add && terms[e.a].kind == kind && is_small(e.b);
  }

  constexpr ix simplify(ix_kind kind, ix a, ix b) {
    const ix_node x = terms[a], y = terms[b];
    const bool constant = y.kind == ix_kind::constant;
    switch (kind) {
      case ix_kind::add:
        if (constant && x.kind == ix_kind::add && is_constant(x.b)) return add(x.a, add(x.b, b));
        return b == zero ? a : none;
      case ix_kind::subtract:
        if (constant && y.value != index_min) return add(a, number(-y.value));
        if (y.kind == ix_kind::subtract && a == one && y.a == one && terms[y.b].natural) return y.b;
        return a == b ? zero : none;
      case ix_kind::multiply: return b == one ? a : b == zero ? zero : none;
      case ix_kind::divide: return b == one || a == zero ? a : none;
      case ix_kind::modulo:
        if (x.kind == ix_kind::modulo && x.b == b) return a;
        if (x.axes != 0 && shifts(x, ix_kind::modulo) && terms[x.a].b == b)
          return modulo(add(terms[x.a].a, x.b), b);
        return b == one || a == zero ? zero : none;
      case ix_kind::minimum: return b == zero && x.natural ? zero : a == b ? a : none;
      case ix_kind::maximum:
        if (b == zero && shifts(x, ix_kind::maximum) && terms[x.a].b == zero && terms[x.b].value < 0)
          return maximum(add(terms[x.a].a, x.b), zero);
        return a == b || (b == zero && x.natural) ? a : none;
      case ix_kind::mirror: return a == zero || b == zero ? zero : none;
      case ix_kind::less: return a == b || (b == zero && x.natural) ? zero : none;
      case ix_kind::equal: return a == b ? one : none;
      default:
        if (b == one) return zero;
        return a == zero || constant || (x.kind == ix_kind::stretch && x.b == b) ? a : none;
    }
  }
};

}  // namespace einloom::detail
