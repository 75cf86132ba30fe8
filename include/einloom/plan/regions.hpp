// Bounds inference: the box that each stage of a nest must compute for one tile.
#pragma once

#include <einloom/plan/binding.hpp>

namespace einloom::detail {

/// The coordinates along `axis` of its buffer that `read` requires, for a box of its stage. It is
/// convex in the position of the box, so its extremes over a grid of tiles are at the grid's corners.
inline interval required(const binding& b, const access& read, int axis, const box& region) {
  const plan& p = *b.program;
  const ix e = p.tuples[read.index][axis];
  if (p.terms[e].affine) return b.values.over(e, region);
  return {0, b.values[p.tuples[p.buffers[read.buffer].shape][axis]] - 1};
}

/// Widens the boxes of the stages whose scratch `s` reads.
inline void require_inputs(const binding& b, const stage& s, const box& region, id deepest, box* boxes) {
  const plan& p = *b.program;
  for (id k = s.accesses.first; k < s.accesses.first + s.read_count; ++k) {
    if (!p.is_scratch(p.accesses[k])) continue;
    const plan_buffer& source = p.buffers[p.accesses[k].buffer];
    if (p.stages[source.stage].compute_at < deepest) continue;
    const dims& written = p.tuples[p.accesses[source.write].index];
    for (int d = 0; d < written.size; ++d) {
      const id axis = p.plain_axis(written[d]);
      if (axis == none) continue;
      const interval more = required(b, p.accesses[k], d, region);
      interval& all = boxes[source.stage][axis];
      all = {smaller(all.low, more.low), larger(all.high, more.high)};
    }
  }
}

inline bool stores_whole(const plan& p, const stage& s) {
  for (id k = s.accesses.first + s.read_count; k < s.accesses.end(); ++k) {
    if (!p.is_scratch(p.accesses[k])) return true;
  }
  return false;
}

/// Sets `boxes`, which is indexed by stage, for the tile that has an interval along each loop of nest `n`.
/// Without `clamp`, a box may reach outside its stage's domain, as under a guard.
EINLOOM_NOINLINE inline void infer_boxes(const binding& b, id n, const box& tile, bool clamp, box* boxes) {
  const plan& p = *b.program;
  const nest& own = p.nests[n];
  // A stage outside a loop serves all of that loop's tiles, so there is a pass for each depth in use.
  for (id depth = 0; depth <= own.loops.count; ++depth) {
    const id deepest = depth == 0 ? none : own.loops.first + depth - 1;
    bool used = false;
    for (id s = own.stages.first; s < own.stages.end(); ++s) used = used || p.stages[s].compute_at == deepest;
    for (id s = own.stages.first; used && s < own.stages.end(); ++s) {
      for (int k = 0; p.stages[s].compute_at >= deepest && k < p.rank_of(p.stages[s]); ++k)
        boxes[s][k] = {index_max, index_min};
    }
    for (id s = own.stages.end(); used && s-- > own.stages.first;) {
      const stage& current = p.stages[s];
      const bound_stage& bound = b.stages[s];
      if (current.compute_at < deepest) continue;
      const bool sink = stores_whole(p, current);
      for (int k = 0; k < p.rank_of(current); ++k) {
        interval& along = boxes[s][k];
        const id loop = current.follows[k];
        if (sink && loop != none && loop <= deepest) {
          along = tile[loop - own.loops.first];
        } else if (sink || has(current.reduced, k) || bound.extents[k] == 1) {
          along = {0, bound.extents[k] - 1};
        } else if (has(bound.pinned, k)) {
          along = bound.first[k];
        } else if (clamp) {
          along = {larger<index_t>(along.low, 0), smaller(along.high, bound.extents[k] - 1)};
        }
      }
      if (!boxes[s].empty(p.rank_of(current))) require_inputs(b, current, boxes[s], deepest, boxes);
    }
  }
}

/// Tile `number` of a nest. The innermost loop moves fastest.
inline box tile_at(const bound_nest& bound, int loops, index_t number) {
  box tile;
  for (int k = loops; k-- > 0;) {
    const int loop = bound.order[k];
    const index_t count = larger<index_t>(divide_up(bound.extents[loop], bound.tile[loop]), 1);
    const index_t low = number % count * bound.tile[loop];
    tile[loop] = {low, smaller(low + bound.tile[loop], bound.extents[loop]) - 1};
    number /= count;
  }
  return tile;
}

}  // namespace einloom::detail
