// Element-wise operations on operands of any types: promotion, and the casts and checks it takes.
#pragma once

#include <einloom/graph/movement.hpp>

namespace einloom::detail {

/// A node, with what its handle's type knows about it.
struct typed_node {
  id node = 0;
  operand_type type;
  int rank = 0;  ///< 0 for an element inside `compute`, whose node has the open axes
};

constexpr bool is_comparison(op operation) { return operation >= op::equal && operation <= op::less_equal; }

/// The type in which `operation` takes operands that promote to `common`. It may still not accept it.
constexpr dtype operand_dtype(op operation, dtype common) {
  if (accepts(operation, common)) return common;
  if (operation == op::divide) return quotient_dtype(common);
  if (!accepts(operation, dtype::i8)) return accepts(operation, dtype::f32) ? inexact_dtype(common) : common;
  const bool refuses_bool = operation == op::subtract || operation == op::negative || operation == op::sign;
  return common == dtype::boolean && !refuses_bool ? dtype::i8 : common;
}

/// `x` as a `type`. A weak integer must fit.
constexpr id convert_operand(builder& b, const typed_node& x, dtype type, const char* operation) {
  const node from = b.nodes[x.node];
  if (x.type.weak && kind_of(from.type) == kind::integer && kind_of(type) == kind::integer &&
      from.type != type) {
    const ix value = from.kind == node_kind::param      ? b.param(from.slot)
                     : from.kind == node_kind::constant ? b.number(b.constants[from.slot].whole)
                     : from.kind == node_kind::iota     ? b.tuples[from.index][0]
                                                        : zero;
    // A uint64 beyond the range of `index_t` reads as negative.
    const index_t low = from.type == dtype::u64 ? 0 : least_of(type), high = greatest_of(type);
    if (!b.is_constant(value) || b.terms[value].value < low || b.terms[value].value > high) {
      b.checks.push({check_kind::fit, operation, name_of(type), from.shape, no_dims, value, b.number(low),
                     b.number(high)});
    }
  }
  return b.cast(x.node, type);
}

/// Elements inside `compute` line up by their first axes, where tensors line up by their last.
constexpr void align_elements(builder& b, typed_node* operands, int count) {
  if (b.scope.size == 0) return;
  int depth = 0;
  bool tensors = false;
  for (int k = 0; k < count; ++k) {
    tensors = tensors || operands[k].rank != 0;
    if (operands[k].rank == 0) depth = larger(depth, b.rank_of(operands[k].node));
  }
  if (tensors && depth != 0) b.faults.push(fault::tensor_in_index_scope);
  for (int k = 0; k < count && !tensors; ++k) {
    const int rank = b.rank_of(operands[k].node);
    if (rank != 0)
      operands[k].node = insert_axes(b, operands[k].node, depth, all_axes(depth) & ~all_axes(rank));
  }
}

/// A sum with dependent bounds also has terms outside them, which may be infinite, and a derivative would
/// multiply those by 0. So the aligned operands `x` of an element become 0 there, and their cotangents too.
/// The factors of a product get no new axes, as it may be a contraction.
constexpr void mask_outside_bounds(builder& b, id* x, int count, bool is_product) {
  axis_set used = 0;
  int depth = 0;
  for (int k = 0; k < count; ++k) {
    used |= b.axes_of(b.identity(b.shape_of(x[k])));
    depth = larger(depth, b.rank_of(x[k]));
  }
  dims open = b.scope;
  open.size = depth;
  // No shape shows whether an axis of extent 1 is used.
  used |= all_axes(depth) & ~b.axes_of(b.identity(open));
  for (int k = 0; k < count && (used & (used - 1)) != 0; ++k) {
    const node own = b.nodes[x[k]];
    const axis_set lacking = b.axes_of(b.identity(open)) & ~b.axes_of(b.identity(b.tuples[own.shape]));
    ix inside = one;
    for (int place = 0; place < depth; ++place) {
      const ix limit = b.scope_restrictions[place];
      if (has(b.dependent_axes & used, place) && !(is_product && (b.terms[limit].axes & lacking) != 0))
        inside = b.multiply(inside, limit);
    }
    if (inside == one || own.kind == node_kind::constant || kind_of(own.type) < kind::real) continue;
    const id mask = b.iota(inside, shape_along(open, b.terms[inside].axes), dtype::boolean);
    x[k] = b.map(op::where, mask, x[k], b.constant(own.type, {}));
  }
}

/// Compares integers exactly, where `operands[side]` may be outside the range of the other's type.
constexpr id compare_integers(builder& b, op operation, const char* name, const typed_node* operands,
                              int side) {
  const id x = operands[side].node, y = operands[1 - side].node;
  const dtype own = b.nodes[x].type, other = b.nodes[y].type;
  const auto compare = [&](id left, id right) {
    return b.map(operation, side == 0 ? left : right, side == 0 ? right : left, 0, name);
  };
  const id narrow = b.cast(x, other);
  const id inside = compare(narrow, y);
  id fits = b.map(op::equal, b.cast(narrow, own), x);
  if (own == dtype::u64 || other == dtype::u64) {
    fits = b.map(op::bitwise_and, fits,
                 b.map(op::less_equal, b.constant(dtype::i64, {}), b.cast(x, dtype::i64)));
  }
  // Every integer type holds 0, so a value outside its range compares with all of it as with 0.
  return b.map(op::where, fits, inside, compare(x, b.constant(own, {})));
}

/// `operands[0]`, and `operands[1]` if it is binary, through `operation` in type `type`.
constexpr id elementwise_node(builder& b, op operation, const char* name, dtype type, typed_node* operands) {
  const int arity = row_of(operation).arity;
  align_elements(b, operands, arity);
  if (is_comparison(operation)) {
    const dtype left = b.nodes[operands[0].node].type, right = b.nodes[operands[1].node].type;
    const bool one_weak = operands[0].type.weak != operands[1].type.weak;
    if (kind_of(left) == kind::integer && kind_of(right) == kind::integer && left != right &&
        (one_weak || promote(left, right) == dtype::f64)) {
      return compare_integers(b, operation, name, operands,
                              (one_weak ? operands[0].type.weak : is_signed(left)) ? 0 : 1);
    }
  }
  id cast[2]{};
  for (int k = 0; k < arity; ++k)
    cast[k] = b.cast(convert_operand(b, operands[k], type, name), working_dtype(type));
  if (b.dependent_axes != 0 && b.open_derivatives != 0 && operands[0].rank + operands[arity - 1].rank == 0 &&
      operation != op::add && operation != op::subtract && row_of(operation).result != yields::boolean)
    mask_outside_bounds(b, cast, arity, operation == op::multiply);
  return b.cast(b.map(operation, cast[0], cast[1], 0, name), result_dtype(operation, type));
}

constexpr id where_node(builder& b, dtype type, typed_node* operands) {
  align_elements(b, operands, 3);
  const id condition = b.cast(operands[0].node, dtype::boolean);
  const id chosen = convert_operand(b, operands[1], type, "where");
  return b.map(op::where, condition, chosen, convert_operand(b, operands[2], type, "where"), "where");
}

}  // namespace einloom::detail
