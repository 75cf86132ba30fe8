// Which way an index moves as a loop goes on, which says whether a window of scratch can slide.
#pragma once

#include <einloom/graph/index.hpp>

namespace einloom::detail {

/// Sets of directions. An index that does not move has neither, and one that is not understood has both.
inline constexpr unsigned rises = 1, falls = 2;

constexpr unsigned reversed(unsigned directions) { return (directions & rises) << 1 | directions >> 1; }

/// How `e` moves as `axes` do. A boundary rule turns it back only at the edges, which does not count.
constexpr unsigned directions_of(const index_pool& pool, ix e, axis_set axes, unsigned of_axes) {
  const ix_node& term = pool.terms[e];
  if ((term.axes & axes) == 0) return 0;
  if (term.kind == ix_kind::axis) return of_axes;
  const unsigned a = directions_of(pool, term.a, axes, of_axes),
                 b = directions_of(pool, term.b, axes, of_axes);
  switch (term.kind) {
    case ix_kind::add:
    case ix_kind::minimum:
    case ix_kind::maximum: return a | b;
    case ix_kind::subtract: return a | reversed(b);
    case ix_kind::multiply:
    case ix_kind::divide: {
      if (b != 0 && (a != 0 || term.kind == ix_kind::divide)) return rises | falls;
      const ix factor = b == 0 ? term.b : term.a;
      return pool.terms[factor].natural ? a | b : pool.is_constant(factor) ? reversed(a | b) : rises | falls;
    }
    case ix_kind::modulo:
    case ix_kind::mirror:
    case ix_kind::stretch: return b == 0 ? a : rises | falls;
    default: return rises | falls;
  }
}

}  // namespace einloom::detail
