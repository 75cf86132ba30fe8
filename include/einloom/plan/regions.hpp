// Bounds inference: the box that each stage of a nest must compute for one tile.
#pragma once

#include <einloom/plan/binding.hpp>

namespace einloom::detail {

/// Widens the boxes of the stages whose scratch `s` reads, by the intervals of its indices over `region`.
inline void require_inputs(const binding& b, const stage& s, const box& region, id deepest, box* boxes) {
  const plan& p = *b.program;
  // The reads of a stencil share a few expressions.
  constexpr int remembered = 16;
  ix known[remembered]{};
  interval found[remembered];

  for (id k = s.accesses.first; k < s.accesses.first + s.read_count; ++k) {
    if (!p.is_scratch(p.accesses[k])) continue;
    const plan_buffer& source = p.buffers[p.accesses[k].buffer];
    if (p.stages[source.stage].compute_at < deepest) continue;
    const dims& written = p.tuples[p.accesses[source.write].index];
    for (int d = 0; d < written.size; ++d) {
      const id axis = p.plain_axis(written[d]);
      if (axis == none) continue;
      const ix e = p.tuples[p.accesses[k].index][d];
      interval& more = found[e % remembered];
      if (e == zero || known[e % remembered] != e) more = b.values.over(known[e % remembered] = e, region);
      interval& all = boxes[source.stage][axis];
      all = {smaller(all.low, more.low), larger(all.high, more.high)};
    }
  }
}

constexpr bool stores_whole(const plan& p, const stage& s) {
  for (id k = s.accesses.first + s.read_count; k < s.accesses.end(); ++k) {
    if (!p.is_scratch(p.accesses[k])) return true;
  }
  return false;
}

/// Moves a window on to a tile that needs the box `needed`, and leaves there the part that is to be computed.
inline void move_window(stage_window& window, box& needed, int rank, axis_set reduced, bool reuses,
                        bool slides) {
  bool inside = window.started && reuses, empty = false;
  int leaves = 0, along = 0;
  window.repeats = window.started;
  for (int k = 0; k < rank; ++k) {
    window.shift[k] = 0;
    empty = empty || (needed[k].size() == 0 && !has(reduced, k));
    if (!window.started || needed[k] == window.held[k]) continue;
    inside = inside && needed[k].low >= window.held[k].low && needed[k].high <= window.held[k].high;
    ++leaves;
    along = k;
  }
  window.idle = inside || empty;
  if (window.idle) {
    window.repeats = inside && leaves == 0;
    for (int k = 0; k < rank; ++k) window.fresh[k] = needed[k] = {0, -1};
    return;
  }
  const interval before = leaves == 0 ? interval{} : window.held[along];
  for (int k = 0; k < rank; ++k) {
    if (window.started) window.shift[k] = needed[k].low - window.held[k].low;
    window.repeats = window.repeats && needed[k].size() == window.held[k].size();
    window.held[k] = needed[k];
  }
  if (slides && leaves == 1 && needed[along].low >= before.low && needed[along].low <= before.high)
    needed[along].low = before.high + 1;
  for (int k = 0; k < rank; ++k) window.fresh[k] = needed[k];
  window.started = true;
}

struct inference {
  bool clamps = true;               ///< if not, a box may reach outside its stage's domain, as under a guard
  stage_window* windows = nullptr;  ///< by stage; they move on to the tile
  bool reuses = false;              ///< what they hold is not computed again
};

/// Sets `boxes`, which is indexed by stage, to what each must compute for the tile that has an interval along
/// each loop of nest `n`.
EINLOOM_NOINLINE inline void infer_boxes(const binding& b, id n, const box& tile, const inference& how,
                                         box* boxes) {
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
        } else if (how.clamps) {
          along = {larger<index_t>(along.low, 0), smaller(along.high, bound.extents[k] - 1)};
        }
      }
      if (how.windows != nullptr && current.compute_at == deepest) {
        const bool reuses = how.reuses && !sink && !bound.transient &&
                            (current.when == phase::before || !b.nests[n].in_chunks());
        move_window(how.windows[s], boxes[s], p.rank_of(current), current.reduced, reuses,
                    reuses && current.slides);
      }
      if (!boxes[s].empty(p.rank_of(current))) require_inputs(b, current, boxes[s], deepest, boxes);
    }
  }
}

/// What a tile needs of the chunked axis of nest `n`, given the box of its masked stage. It is never empty.
inline interval chunked_range(const binding& b, id n, const box& masked) {
  const nest& own = b.program->nests[n];
  const index_t last = b.nests[n].chunk_extent - 1;
  if (!b.nests[n].skips_masked || masked.empty(b.program->rank_of(b.program->stages[own.masked_stage])))
    return {0, last};
  const index_t low = smaller(larger<index_t>(b.values.over(own.unmasked.begin, masked).low, 0), last);
  if (own.unmasked.end == none) return {low, last};
  return {low, smaller(larger(b.values.over(own.unmasked.end, masked).high, low + 1) - 1, last)};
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
