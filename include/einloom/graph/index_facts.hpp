// What the form of an index expression proves about its values, given the shape that it ranges over.
#pragma once

#include <initializer_list>

#include <einloom/graph/index.hpp>

namespace einloom::detail {

/// `base + offset`.
struct offset_form {
  ix base;
  index_t offset;
};

constexpr offset_form split_offset(const index_pool& pool, ix e) {
  const ix_node& term = pool.terms[e];
  if (pool.is_small(e)) return {zero, term.value};
  if (term.kind == ix_kind::add && pool.is_small(term.b)) return {term.a, pool.terms[term.b].value};
  return {e, 0};
}

/// x, of `max(x, 0)`.
constexpr ix unclipped(const index_pool& pool, ix e) {
  return pool.terms[e].kind == ix_kind::maximum && pool.terms[e].b == zero ? pool.terms[e].a : e;
}

/// Whether `extent` is `e + gap`, or that clipped at 0, for a constant `gap`.
constexpr bool find_gap(const index_pool& pool, ix e, ix extent, index_t& gap) {
  const offset_form low = split_offset(pool, e);
  for (const ix form : {extent, unclipped(pool, extent)}) {
    const offset_form high = split_offset(pool, form);
    gap = high.offset - low.offset;
    if (high.base == low.base) return true;
  }
  return false;
}

/// Whether `e` is an axis and an offset, and is less than `extent` throughout `shape`.
constexpr bool stays_below(const index_pool& pool, ix e, ix extent, const dims& shape) {
  const offset_form at = split_offset(pool, e);
  if (pool.terms[at.base].kind != ix_kind::axis) return false;
  const ix swept = shape[pool.terms[at.base].a];
  index_t gap = 0;
  return (find_gap(pool, swept, extent, gap) || find_gap(pool, unclipped(pool, swept), extent, gap)) &&
         at.offset <= gap;
}

constexpr bool stays_inside(const index_pool& pool, ix e, ix extent, const dims& shape) {
  return pool.terms[e].natural && stays_below(pool, e, extent, shape);
}

/// The n of `mirror(e, 2 * n - 2)` or `mirror(e, 2 * n - 1)`, or else 0.
constexpr ix mirrored_extent(index_pool& pool, ix span) {
  const offset_form form = split_offset(pool, span);
  if (form.base == zero) return form.offset < 0 ? zero : pool.number(form.offset / 2 + 1);
  const ix_node twice = pool.terms[form.base];
  const bool doubles =
      twice.kind == ix_kind::multiply && pool.is_constant(twice.b) && pool.terms[twice.b].value == 2;
  return doubles && form.offset >= -2 ? twice.a : zero;
}

/// `e` without the clamps, wraps, mirrors and comparisons that do nothing throughout `shape`.
constexpr ix tightened(index_pool& pool, ix e, const dims& shape) {
  const ix_node term = pool.terms[e];
  if (term.affine) return e;
  const ix a = tightened(pool, term.a, shape), b = tightened(pool, term.b, shape);
  if (term.kind == ix_kind::less && stays_below(pool, a, b, shape)) return one;
  if (pool.terms[a].natural && pool.terms[b].axes == 0) {
    const ix extent = term.kind == ix_kind::minimum  ? pool.add(b, one)
                      : term.kind == ix_kind::modulo ? b
                      : term.kind == ix_kind::mirror ? mirrored_extent(pool, b)
                                                     : zero;
    if (extent != zero && stays_below(pool, a, extent, shape)) return a;
  }
  return a == term.a && b == term.b ? e : pool.binary(term.kind, a, b);
}

constexpr dims tightened(index_pool& pool, dims index, const dims& shape) {
  for (int k = 0; k < index.size; ++k) index[k] = tightened(pool, index[k], shape);
  return index;
}

/// Whether every factor of the condition `wanted` is one of `known`.
constexpr bool implies(const index_pool& pool, ix known, ix wanted) {
  const ix_node &given = pool.terms[known], &asked = pool.terms[wanted];
  if (wanted == one || known == zero || known == wanted) return true;
  if (asked.kind == ix_kind::multiply) return implies(pool, known, asked.a) && implies(pool, known, asked.b);
  return given.kind == ix_kind::multiply &&
         (implies(pool, given.a, wanted) || implies(pool, given.b, wanted));
}

/// `shape`, with extent 1 along all but `axes`.
constexpr dims shape_along(dims shape, axis_set axes) {
  for (int k = 0; k < shape.size; ++k) shape[k] = has(axes, k) ? shape[k] : one;
  return shape;
}

}  // namespace einloom::detail
