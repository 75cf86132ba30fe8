// The operations that only move elements, each as an index map on the graph.
#pragma once

#include <einloom/graph/builder.hpp>
#include <einloom/graph/index_facts.hpp>

namespace einloom::detail {

/// Whether `n` reads all of its argument, and only reorders or repeats its axes.
constexpr bool is_rearrangement(const graph& g, const node& n) {
  if (n.kind != node_kind::reindex || n.guard != one) return false;
  const dims &index = g.tuples[n.index], &shape = g.tuples[n.shape], from = g.shape_of(n.arguments[0]);
  axis_set seen = 0;
  for (int k = 0; k < index.size; ++k) {
    if (from[k] == one) continue;
    const id along = g.plain_axis(index[k]);
    if (along == none || has(seen, along)) return false;
    if (g.terms[index[k]].kind == ix_kind::axis && shape[along] != from[k]) return false;
    seen |= only(along);
  }
  return true;
}

/// Axis k of the result is axis `order[k]` of `x`.
constexpr id permute(builder& b, id x, const dims& order) {
  const dims from = b.shape_of(x);
  dims shape, index = from;
  for (int k = 0; k < order.size; ++k) {
    shape.push(from[order[k]]);
    index[order[k]] = shape[k] == one ? zero : b.axis(k);
  }
  return b.reindex(x, shape, index);
}

constexpr id reverse_axes(builder& b, id x, axis_set axes) {
  const dims shape = b.shape_of(x);
  dims index = b.identity(shape);
  for (int k = 0; k < shape.size; ++k) {
    if (has(axes, k)) index[k] = b.subtract(b.subtract(shape[k], one), index[k]);
  }
  return b.reindex(x, shape, index);
}

/// `axes` are places in the result, which has `rank` axes.
constexpr id insert_axes(builder& b, id x, int rank, axis_set axes) {
  const dims from = b.shape_of(x);
  dims shape, index;
  for (int k = 0; k < rank; ++k) {
    shape.push(has(axes, k) ? one : from[index.size]);
    if (!has(axes, k)) index.push(shape[k] == one ? zero : b.axis(k));
  }
  return axes == 0 ? x : b.reindex(x, shape, index);
}

constexpr id remove_axes(builder& b, id x, axis_set axes) {
  const dims from = b.shape_of(x);
  dims shape, index;
  for (int k = 0; k < from.size; ++k) {
    index.push(has(axes, k) || from[k] == one ? zero : b.axis(shape.size));
    if (has(axes, k)) {
      b.require(b.equal(from[k], one), "squeeze", "an axis to remove from shape %1 does not have extent 1",
                from);
    } else {
      shape.push(from[k]);
    }
  }
  return axes == 0 ? x : b.reindex(x, shape, index);
}

/// Checks extents that a user gave, and returns them in a form that is known not to be negative.
constexpr dims checked_extents(builder& b, const dims& given, const char* operation) {
  dims shape;
  for (int k = 0; k < given.size; ++k) {
    b.require(b.negation(b.less(given[k], zero)), operation, "shape %1 has a negative extent", given);
    shape.push(b.maximum(given[k], zero));
  }
  return shape;
}

constexpr void require_broadcast(builder& b, const dims& from, const dims& shape, const char* operation,
                                 const char* complaint) {
  for (int k = 1; k <= from.size; ++k) {
    const ix n = from[from.size - k];
    const ix fits = b.maximum(b.equal(n, one), b.equal(n, shape[shape.size - k]));
    if (n != one && n != shape[shape.size - k]) b.require(fits, operation, complaint, from, shape);
  }
}

constexpr id broadcast_node(builder& b, id x, const dims& wanted) {
  const dims from = b.shape_of(x), shape = checked_extents(b, wanted, "broadcast_to");
  require_broadcast(b, from, shape, "broadcast_to", "shape %1 does not broadcast to %2");
  return b.expand(x, shape);
}

/// `x` under extents that are equal to its own at run time.
constexpr id relabelled(builder& b, id x, const dims& shape) {
  return b.shape_of(x) == shape ? x : b.reindex(x, shape, b.identity(shape));
}

/// The row-major position of `index` among the axes from `first`, less the last `dropped`.
constexpr ix flat_index(builder& b, const dims& index, const dims& shape, int first = 0, int dropped = 0) {
  ix flat = zero;
  for (int d = first; d < index.size - dropped; ++d) flat = b.add(b.multiply(flat, shape[d]), index[d]);
  return flat;
}

/// One of `wanted` may be -1, for whatever extent is left.
constexpr id reshape_node(builder& b, id x, const dims& wanted) {
  const dims from = b.shape_of(x);
  const ix total = b.product(from, all_axes(from.size));
  ix known = one, unknowns = zero;
  for (int k = 0; k < wanted.size; ++k) {
    const ix open = b.less(wanted[k], zero);
    known = b.multiply(known, b.select(open, one, wanted[k]));
    unknowns = b.subtract(unknowns, b.multiply(open, wanted[k]));
  }
  dims shape;
  for (int k = 0; k < wanted.size; ++k) {
    shape.push(b.maximum(b.select(b.less(wanted[k], zero), b.divide(total, known), wanted[k]), zero));
  }
  const ix solvable = b.less(unknowns, b.add(one, b.less(zero, known)));
  b.require(b.multiply(solvable, b.equal(b.product(shape, all_axes(shape.size)), total)), "reshape",
            "shape %1 cannot become %2", from, wanted);

  // Axes that are the same at either end map to each other, which keeps them open to fusion.
  const dims at = b.identity(shape);
  dims index = from;
  int head = 0, tail = 0;
  const int most = smaller(from.size, shape.size);
  for (; head < most && from[head] == shape[head]; ++head) index[head] = at[head];
  for (; head + tail < most && from[from.size - 1 - tail] == shape[shape.size - 1 - tail]; ++tail) {
    index[from.size - 1 - tail] = at[shape.size - 1 - tail];
  }
  ix flat = flat_index(b, at, shape, head, tail);
  for (int k = from.size - 1 - tail; k >= head; --k) {
    index[k] = k == head ? flat : b.modulo(flat, from[k]);
    if (k != head) flat = b.divide(flat, from[k]);
  }
  return b.reindex(x, shape, index);
}

/// Builds a slice from one specifier after another. `none` stands for a bound that was left out.
class slice_builder {
 public:
  constexpr slice_builder(builder& b, id x) : b_(b), x_(x), from_(b.shape_of(x)) {}

  constexpr void new_axis() { shape_.push(one); }

  constexpr void pick(ix position) {
    const ix n = from_[index_.size];
    b_.checks.push({check_kind::read, "slice", "index %v is outside its axis of shape %2", no_dims,
                    b_.intern(from_), position, b_.subtract(zero, n), b_.subtract(n, one)});
    index_.push(wrapped(position, n));
  }

  constexpr void take_range(ix start, ix stop, ix step) {
    const ix n = from_[index_.size];
    if (step == none) step = one;
    if (start == none && is_count(step)) start = zero;
    if (start != none && is_count(start) && is_count(step) && step != zero) {
      // A slice that is not empty starts where it says, and windows of one width get one term for a length.
      const ix span = b_.subtract(forward_stop(stop, n, b_.terms[start].value), start);
      return take(start, b_.divide(b_.add(span, b_.subtract(step, one)), step), step);
    }
    b_.require(b_.negation(b_.equal(step, zero)), "slice", "the step must not be 0, in a slice of shape %1",
               from_);
    const ix backward = b_.less(step, zero);
    const ix low = b_.subtract(zero, backward), high = b_.subtract(n, backward);
    start = start == none ? b_.select(backward, high, low) : clamped(start, n, low, high);
    stop = stop == none ? b_.select(backward, low, high) : clamped(stop, n, low, high);
    const ix span = b_.subtract(stop, start);
    take(start, step == one ? span : b_.subtract(zero, b_.divide(b_.subtract(zero, span), step)), step);
  }

  constexpr id finish() {
    while (index_.size < from_.size) take_range(none, none, none);
    return b_.reindex(x_, shape_, index_);
  }

 private:
  constexpr bool is_count(ix e) const { return b_.is_small(e) && b_.terms[e].natural; }

  constexpr void take(ix start, ix count, ix step) {
    const ix length = b_.maximum(count, zero);
    index_.push(length == one ? start : b_.add(b_.multiply(b_.axis(shape_.size), step), start));
    shape_.push(length);
  }

  /// Where a slice from `start` upwards stops. If the slice is empty, it is anything up to `start`.
  constexpr ix forward_stop(ix stop, ix n, index_t start) {
    if (stop == none) return n;
    if (b_.is_small(stop) && !b_.terms[stop].natural) return b_.add(n, stop);
    const bool natural = b_.terms[stop].natural;
    const offset_form form = split_offset(b_, stop);
    const ix plain =
        natural && form.offset <= start ? b_.add(unclipped(b_, form.base), b_.number(form.offset)) : stop;
    index_t gap = 0;
    // `n - gap` wraps where it is negative, and then is at most `gap - 2`.
    if ((find_gap(b_, stop, n, gap) || find_gap(b_, plain, n, gap)) && (natural || gap - 2 <= start))
      return b_.subtract(n, b_.number(larger<index_t>(gap, 0)));
    return clamped(stop, n, zero, n);
  }

  constexpr ix wrapped(ix position, ix n) {
    return b_.add(position, b_.multiply(b_.less(position, zero), n));
  }
  constexpr ix clamped(ix bound, ix n, ix low, ix high) {
    return b_.minimum(b_.maximum(wrapped(bound, n), low), high);
  }

  builder& b_;
  id x_;
  dims from_, shape_, index_;
};

constexpr id roll_node(builder& b, id x, ix shift, int along) {
  const dims shape = b.shape_of(x);
  dims index = b.identity(shape);
  if (!b.is_small(shift)) shift = b.modulo(shift, shape[along]);
  index[along] = b.modulo(b.subtract(index[along], shift), shape[along]);
  return b.reindex(x, shape, index);
}

/// Whether `low <= e && e < high`.
constexpr ix is_between(builder& b, ix e, ix low, ix high) {
  const ix above = b.negation(b.less(e, low));
  return b.multiply(above, b.less(e, high));
}

/// `x` where the condition `inside` holds, and `outside` elsewhere.
constexpr id masked(builder& b, id x, ix inside, id outside) {
  if (inside == one) return x;
  const id mask = b.iota(inside, shape_along(b.shape_of(x), b.terms[inside].axes), dtype::boolean);
  return b.map(op::where, mask, x, outside);
}

/// `x`, starting at `origin` in a tensor of `shape` that has `outside` everywhere else.
constexpr id place(builder& b, id x, const dims& shape, const dims& origin, id outside) {
  const dims from = b.shape_of(x);
  dims index = b.identity(shape);
  ix inside = one;
  for (int k = 0; k < shape.size; ++k) {
    if (from[k] == shape[k]) continue;
    index[k] = b.subtract(index[k], origin[k]);
    inside = b.multiply(inside, is_between(b, index[k], zero, from[k]));
  }
  return masked(b, b.reindex(x, shape, index, inside), inside, outside);
}

/// The parts must have one element type.
constexpr id concatenate_node(builder& b, const id* parts, int count, int along, const char* operation) {
  const dims first = b.shape_of(parts[0]);
  dims shape = first;
  for (int p = 1; p < count; ++p) {
    const dims other = b.shape_of(parts[p]);
    for (int k = 0; k < shape.size; ++k) {
      if (k != along)
        b.require(b.equal(first[k], other[k]), operation, "shapes %1 and %2 do not match", first, other);
    }
    shape[along] = b.add(shape[along], other[along]);
  }
  id result = b.constant(b.nodes[parts[0]].type, {});
  dims origin{shape.size};
  for (int p = 0; p < count; ++p) {
    dims own = first;
    own[along] = b.shape_of(parts[p])[along];
    const id part = own == b.shape_of(parts[p]) ? parts[p] : b.reindex(parts[p], own, b.identity(own));
    result = place(b, part, shape, origin, result);
    origin[along] = b.add(origin[along], own[along]);
  }
  return result;
}

constexpr id take_node(builder& b, id x, id positions, int along) {
  const dims from = b.shape_of(x), inner = b.shape_of(positions);
  dims shape, index;
  for (int k = 0; k < from.size; ++k) {
    index.push(k == along || from[k] == one ? zero : b.axis(shape.size));
    if (k != along) shape.push(from[k]);
    for (int j = 0; k == along && j < inner.size; ++j) shape.push(inner[j]);
  }
  const id lookup =
      insert_axes(b, positions, shape.size, all_axes(shape.size) & ~(all_axes(inner.size) << along));
  return b.gather(x, shape, index, only(along), {1, {lookup}});
}

/// The adjoint of `take_node`. `terms` have the type of `start`, and at most the rank of what it would take.
constexpr id scatter_node(builder& b, id start, id positions, id terms, int along) {
  const dims to = b.shape_of(start), inner = b.shape_of(positions);
  if (to.size - 1 + inner.size > max_rank) {
    b.faults.push(fault::too_many_axes);
    return start;
  }
  dims shape;
  for (int k = 0; k < to.size; ++k) {
    if (k != along) shape.push(to[k]);
    for (int j = 0; k == along && j < inner.size; ++j) shape.push(inner[j]);
  }
  require_broadcast(b, b.shape_of(terms), shape, "scatter_add",
                    "values of shape %1 do not broadcast to %2, which the indices select");
  const id lookup =
      insert_axes(b, positions, shape.size, all_axes(shape.size) & ~(all_axes(inner.size) << along));
  return b.append({.kind = node_kind::scatter,
                   .type = b.nodes[start].type,
                   .shape = b.nodes[start].shape,
                   .arity = 3,
                   .arguments = {b.expand(terms, shape), lookup, start},
                   .axes = only(along)});
}

}  // namespace einloom::detail
