// The default unrolling of a map stage, and the reads of a stencil that lie beside each other.
#pragma once

#include <einloom/graph/index_facts.hpp>
#include <einloom/graph/workload.hpp>
#include <einloom/plan/schedule.hpp>

namespace einloom::detail {

/// A read in a stage. Equal `source`s are one buffer.
struct stencil_read {
  id source = 0, index = no_dims;
};

/// The greatest axis of a set that is not empty.
constexpr int last_axis(axis_set axes) { return 31 - __builtin_clz(axes); }

/// `e` where no boundary rule applies.
constexpr offset_form interior_form(const index_pool& pool, ix e) {
  while (pool.terms[e].kind >= ix_kind::modulo && pool.terms[e].kind <= ix_kind::mirror &&
         pool.terms[pool.terms[e].b].axes == 0)
    e = pool.terms[e].a;
  return split_offset(pool, e);
}

/// The axis that `e` is, less any uniform offset, or `none`.
constexpr id shifted_axis(const index_pool& pool, ix e) {
  const ix_node& term = pool.terms[e];
  return pool.plain_axis(term.kind == ix_kind::add && pool.terms[term.b].axes == 0 ? term.a : e);
}

/// Each read's first neighbour, which may be itself. `row_axis` may be `none`.
constexpr list<neighbour> find_neighbours(const index_pool& pool, const list<stencil_read>& reads,
                                          id row_axis, id column_axis) {
  constexpr index_t farthest = 1 << 10;
  list<neighbour> found(reads.size());
  for (id k = 0; k < reads.size(); ++k) {
    const dims& own = pool.tuples[reads[k].index];
    for (id base = 0; base <= k && found[k].base == none; ++base) {
      if (reads[base].source != reads[k].source || (base != k && found[base].base != base)) continue;
      const dims& other = pool.tuples[reads[base].index];
      neighbour guess{base};
      for (int d = 0; d < own.size && guess.base != none; ++d) {
        if (own[d] == other[d]) continue;
        const offset_form a = interior_form(pool, own[d]), b = interior_form(pool, other[d]);
        const id axis = a.base == b.base ? shifted_axis(pool, a.base) : none;
        const index_t distance = a.offset - b.offset;
        if (axis == none || (axis != row_axis && axis != column_axis) || distance > farthest ||
            distance < -farthest)
          guess.base = none;
        if (guess.base != none) (axis == row_axis ? guess.rows : guess.columns) = static_cast<int>(distance);
      }
      if (guess.base != none) found[k] = guess;
    }
  }
  return found;
}

/// How many reads have another just one row below.
constexpr int count_stacked(const list<neighbour>& reads) {
  int count = 0;
  for (const neighbour& a : reads) {
    for (const neighbour& b : reads)
      count += a.base == b.base && a.columns == b.columns && a.rows + 1 == b.rows ? 1 : 0;
  }
  return count;
}

/// A stage that reads neighbours takes several vectors at a time, and several rows if they share many loads.
/// `cost` is that of its code.
constexpr sweep_choice default_unrolling(const index_pool& pool, const list<stencil_read>& reads, id domain,
                                         int cost, int writes) {
  constexpr int least_stacked = 5, light_cost = 32, most_cost = 400;
  sweep_choice choice;
  axis_set axes = long_axes(pool.tuples[domain]);
  if (axes == 0 || reads.size() < 2 || 2 * cost > most_cost) return choice;
  bool shifts = false;
  for (const stencil_read& read : reads) {
    const dims& index = pool.tuples[read.index];
    for (int d = 0; d < index.size; ++d)
      shifts = shifts || (pool.terms[index[d]].axes != 0 && interior_form(pool, index[d]).offset != 0);
  }
  if (!shifts) return choice;
  const bool light = cost <= light_cost && writes == 1;
  choice.vectors = light ? 4 : 2;
  const int columns = last_axis(axes);
  axes &= ~only(columns);
  if (axes == 0 || count_stacked(find_neighbours(pool, reads, last_axis(axes), columns)) < least_stacked)
    return choice;
  choice.jam_axis = last_axis(axes);
  choice.jam = 2;
  choice.vectors = light ? 2 : 1;
  return choice;
}

}  // namespace einloom::detail
