// Index notation on the graph. Each open `compute` or `sum_over` axis has a place in the builder's
// scope, and an element is a node over those places, with extent 1 along the axes that it does not use.
#pragma once

#include <einloom/graph/elementwise.hpp>
#include <einloom/graph/linear.hpp>

namespace einloom::detail {

/// The place of the open axis `key`, or `none`.
constexpr int find_axis(const builder& b, const void* key) {
  for (int k = 0; k < b.scope.size; ++k) {
    if (has(b.open_axes, k) && same_address(b.scope_keys[k], key)) return k;
  }
  return none;
}

/// The place of the axis `key`, which is opened if it is new.
constexpr int open_axis(builder& b, const void* key, ix extent) {
  if (const int place = find_axis(b, key); place != none) return place;
  if (b.scope.size == max_rank) b.faults.push(fault::too_many_axes);
  if (b.terms[extent].axes != 0) b.faults.push(fault::tensor_in_index_scope);
  const int place = smaller(b.scope.size, max_rank - 1);
  b.scope.size = place + 1;
  b.scope[place] = b.maximum(extent, zero);
  b.scope_keys[place] = key;
  b.open_axes |= only(place);
  return place;
}

constexpr void close_axis(builder& b, int place) {
  b.scope[place] = one;
  b.scope_origins[place] = zero;
  b.open_axes &= ~only(place);
  b.dependent_axes &= ~only(place);
  while (b.scope.size > 0 && !has(b.open_axes, b.scope.size - 1)) --b.scope.size;
}

/// The shape of an element that depends on `axes`.
constexpr dims element_shape(const builder& b, axis_set axes) {
  dims shape;
  for (int k = 0; axes >> k != 0; ++k) shape.push(has(axes, k) ? b.scope[k] : one);
  return shape;
}

/// Where every open axis is within its bounds.
constexpr ix scope_restriction(builder& b) {
  ix all = one;
  for (int k = 0; b.dependent_axes >> k != 0; ++k)
    all = has(b.dependent_axes, k) ? b.multiply(all, b.scope_restrictions[k]) : all;
  return all;
}

/// Where an element is. Along `looked_up` the coordinates are the elements `lookups`, and not `index`.
struct element_index {
  dims index;
  axis_set looked_up = 0;
  dims lookups{};
};

/// The shape of the element at `at`, which its lookups are given too.
constexpr dims align_lookups(builder& b, element_index& at, axis_set used = 0) {
  used |= b.axes_of(at.index);
  for (int k = 0; k < at.lookups.size; ++k) used |= b.axes_of(b.identity(b.shape_of(at.lookups[k])));
  const dims shape = element_shape(b, used);
  for (int k = 0; k < at.lookups.size; ++k)
    at.lookups[k] = b.reindex(at.lookups[k], shape, b.identity(b.shape_of(at.lookups[k])));
  return shape;
}

/// It is checked where the open axes are within their bounds. Elsewhere it only has to be harmless, so its
/// guard need not depend on axes that its index does not.
constexpr id read_element(builder& b, id x, element_index at) {
  const dims from = b.shape_of(x), index = at.index;
  const ix counts = scope_restriction(b);
  ix guard = at.looked_up == 0 ? one : counts;
  for (int k = 0; k < index.size; ++k) {
    if (has(at.looked_up, k) || stays_inside(b, index[k], from[k], b.scope)) continue;
    ix doubted = one;
    if (counts != one) {
      doubted = b.multiply(b.negation(proof_of_range(b, index[k], from[k], b.scope, counts)), counts);
      if (at.looked_up == 0)
        guard = b.multiply(guard, tightened(b, is_between(b, index[k], zero, from[k]), b.scope));
    }
    b.add_check({check_kind::read, "compute", "index %v is outside its axis of an operand of shape %2",
                 b.intern(element_shape(b, b.axes_of(index) | b.terms[counts].axes)), b.nodes[x].shape,
                 index[k], zero, b.subtract(from[k], one), doubted});
  }
  const dims shape = align_lookups(b, at, b.terms[guard].axes);
  if (at.looked_up == 0) return b.reindex(x, shape, b.substitute(index, b.identity(shape)), guard);
  return b.gather(x, shape, index, at.looked_up, at.lookups, guard);
}

/// `operation` on conditions among indices as one such condition, or `none`.
constexpr id joined_conditions(builder& b, op operation, const typed_node* operands) {
  ix given[2]{};
  for (int k = 0; k < row_of(operation).arity; ++k) {
    const node& n = b.nodes[operands[k].node];
    if (n.kind != node_kind::iota && n.kind != node_kind::constant) return none;
    given[k] = n.kind == node_kind::iota ? b.tuples[n.index][0] : b.constants[n.slot].whole != 0 ? one : zero;
  }
  const ix truth = operation == op::invert        ? b.negation(given[0])
                   : operation == op::bitwise_and ? b.multiply(given[0], given[1])
                   : operation == op::bitwise_or  ? b.maximum(given[0], given[1])
                                                  : b.negation(b.equal(given[0], given[1]));
  return b.iota(truth, element_shape(b, b.terms[truth].axes), dtype::boolean);
}

/// The tensor whose axes are the open axes at `places`, with `body` as its element.
constexpr id close_compute(builder& b, const dims& places, const dims& extents, id body) {
  const dims from = b.shape_of(body);
  dims shape, index{from.size};
  checked_extents(b, extents, "compute");
  axis_set outer = b.axes_of(b.identity(from));
  for (int k = 0; k < places.size; ++k) {
    shape.push(b.scope[places[k]]);
    if (has(outer, places[k])) index[places[k]] = b.axis(k);
    outer &= ~only(places[k]);
  }
  if (outer != 0) b.faults.push(fault::tensor_in_index_scope);
  for (int k = 0; k < places.size; ++k) close_axis(b, places[k]);
  return b.reindex(body, shape, index);
}

/// The reduction of `body` along the open axis at `place`.
constexpr id close_reduction(builder& b, reducer how, int place, id body) {
  const dims from = b.shape_of(body);
  dims shape = from;
  while (shape.size <= place) shape.push(one);
  shape[place] = b.scope[place];
  close_axis(b, place);
  const id terms = shape == from ? body : b.reindex(body, shape, b.identity(from));
  return b.reduce(how, terms, only(place), place + 1 < shape.size);
}

}  // namespace einloom::detail
