// Orders a nest's loops by the real strides, sizes its tiles for the caches, and lays out its scratch.
// None of it depends on the number of threads, so no result does.
#pragma once

#include <einloom/core/shape.hpp>
#include <einloom/plan/regions.hpp>

namespace einloom::detail {

/// How far, in bytes, one step along each axis moves the operands of a stage that have a layout already.
inline void weigh_axes(const binding& b, const stage& s, bool with_scratch, index_t* weights) {
  const plan& p = *b.program;
  for (int k = 0; k < p.rank_of(s); ++k) weights[k] = 0;
  for (id a = s.accesses.first; a < s.accesses.end(); ++a) {
    const bool laid_out =
        !p.is_scratch(p.accesses[a]) || (with_scratch && a < s.accesses.first + s.read_count);
    for (int k = 0; laid_out && b.accesses[a].affine && k < p.rank_of(s); ++k) {
      weights[k] = larger(weights[k], magnitude(b.accesses[a].form.steps[k]) * size_of(p.accesses[a].type));
    }
  }
}

/// The bytes that the first tile touches.
inline index_t tile_footprint(const binding& b, id n) {
  const plan& p = *b.program;
  const nest& own = p.nests[n];
  infer_boxes(b, n, tile_at(b.nests[n], own.loops.count, 0), true, b.spare_boxes);
  double total = 0;
  const id first = p.stages[own.stages.first].accesses.first;
  for (id s = own.stages.first; s < own.stages.end(); ++s) {
    for (id a = p.stages[s].accesses.first; a < p.stages[s].accesses.end(); ++a) {
      id earlier = first;
      while (p.accesses[earlier].buffer != p.accesses[a].buffer) ++earlier;
      if (earlier != a) continue;
      const axis_set axes = p.axes_of(p.tuples[p.accesses[a].index]);
      double bytes = size_of(p.accesses[a].type);
      for (int k = 0; k < p.rank_of(p.stages[s]); ++k)
        bytes *= has(axes, k) ? static_cast<double>(b.spare_boxes[s][k].size()) : 1;
      total += bytes;
    }
  }
  return static_cast<index_t>(smaller(total, 1e18));
}

/// Whether some operand is contiguous along a loop, so that a thin tile would waste most of each cache line.
inline bool is_crossed(const binding& b, const nest& own, id loop) {
  const plan& p = *b.program;
  for (id s = own.stages.first; s < own.stages.end(); ++s) {
    for (id a = p.stages[s].accesses.first; a < p.stages[s].accesses.end(); ++a) {
      if (p.is_scratch(p.accesses[a]) || !b.accesses[a].affine) continue;
      bool contiguous = false, strided = false;
      for (int k = 0; k < p.rank_of(p.stages[s]); ++k) {
        const index_t step = magnitude(b.accesses[a].form.steps[k]);
        contiguous = contiguous || (p.stages[s].follows[k] == loop && step == 1);
        strided = strided || step > 1;
      }
      if (contiguous && strided) return true;
    }
  }
  return false;
}

inline void choose_tiles(binding& b, id n, const cache_budget& budget) {
  // The least tile that makes up for repeated work; the least that is a long walk in memory; and the
  // walk to take when not even that fits the cache.
  constexpr index_t least_overlapping = 16, least_contiguous = 256, least_crossed = 32, long_walk = 4096;
  const plan& p = *b.program;
  const nest& own = p.nests[n];
  bound_nest& bound = b.nests[n];
  index_t weights[max_rank]{}, axis_weights[max_rank];
  for (id s = own.stages.first; s < own.stages.end(); ++s) {
    weigh_axes(b, p.stages[s], false, axis_weights);
    for (int k = 0; k < p.rank_of(p.stages[s]); ++k) {
      const id loop = p.stages[s].follows[k];
      if (loop != none)
        weights[loop - own.loops.first] = larger(weights[loop - own.loops.first], axis_weights[k]);
    }
  }
  order_by_weight(bound.order, weights, own.loops.count);

  for (int k = 0; k < own.loops.count; ++k) {
    const int at = bound.order[k];
    const loop& current = p.loops[own.loops.first + at];
    if (current.step != 0 || bound.extents[at] <= 1) continue;
    const index_t full = tile_footprint(b, n);
    if (full <= budget.near) break;
    bound.tile[at] = 1;
    const index_t each = larger<index_t>((full - tile_footprint(b, n)) / (bound.extents[at] - 1), 1);
    const bool contiguous = weights[at] != 0 && weights[at] <= 8;
    const index_t least = contiguous                                 ? least_contiguous
                          : is_crossed(b, own, own.loops.first + at) ? least_crossed
                          : current.overlapping                      ? least_overlapping
                                                                     : 1;
    const bool fits = budget.far / each >= least;
    index_t tile = larger(budget.near / each, least);
    if (contiguous && tile == least) tile = fits ? budget.far / each : long_walk;
    bound.tile[at] = smaller(tile >= 64 ? tile / 64 * 64 : tile, bound.extents[at]);
    if (fits) break;
  }
}

/// Finds the largest box of each stage, and the axes along which it never moves.
inline void survey_tiles(binding& b, id n) {
  const plan& p = *b.program;
  const nest& own = p.nests[n];
  const bound_nest& bound = b.nests[n];
  axis_set cut = 0;
  for (int k = 0; k < own.loops.count; ++k) cut |= bound.tile[k] < bound.extents[k] ? only(k) : 0;
  for (axis_set corner = 0; corner <= cut; ++corner) {
    if ((corner & ~cut) != 0) continue;
    box tile = tile_at(bound, own.loops.count, 0);
    for (int k = 0; k < own.loops.count; ++k) {
      if (has(corner, k)) tile[k] = {bound.extents[k] - bound.tile[k], bound.extents[k] - 1};
    }
    infer_boxes(b, n, tile, false, b.spare_boxes);
    for (id s = own.stages.first; s < own.stages.end(); ++s) {
      bound_stage& stage = b.stages[s];
      for (int k = 0; k < p.rank_of(p.stages[s]); ++k) {
        const interval along = b.spare_boxes[s][k];
        const index_t size =
            along.high < along.low ? 0 : index_arithmetic(ix_kind::subtract, along.high, along.low - 1);
        if (corner == 0) stage.first[k] = along;
        stage.largest[k] = smaller(corner == 0 ? size : larger(size, stage.largest[k]), stage.extents[k]);
        // Marked above the axes for now, as inference must not see a pin until all corners agree.
        if (along != stage.first[k]) stage.pinned |= only(max_rank + k);
      }
    }
  }
  for (id s = own.stages.first; s < own.stages.end(); ++s) {
    bound_stage& stage = b.stages[s];
    stage.pinned = ~(stage.pinned >> max_rank) & all_axes(p.rank_of(p.stages[s]));
    for (int k = 0; k < p.rank_of(p.stages[s]); ++k) {
      stage.first[k] = {larger<index_t>(stage.first[k].low, 0),
                        smaller(stage.first[k].high, stage.extents[k] - 1)};
      if (has(stage.pinned, k)) stage.largest[k] = stage.first[k].size();
    }
  }
}

/// Scratch takes the order of what it is computed from, unless that makes a short reduced axis the innermost.
inline void lay_out_scratch(binding& b, id buffer) {
  constexpr index_t short_row = 16;
  const plan& p = *b.program;
  const plan_buffer& own = p.buffers[buffer];
  const stage& writer = p.stages[own.stage];
  const dims& index = p.tuples[p.accesses[own.write].index];
  bound_buffer& bound = b.buffers[buffer];
  index_t axis_weights[max_rank], weights[max_rank]{};
  weigh_axes(b, writer, true, axis_weights);
  for (int d = 0; d < index.size; ++d) {
    const id axis = p.plain_axis(index[d]);
    if (!b.nests[writer.nest].ragged)
      bound.place.shape[d] = axis == none ? 1 : b.stages[own.stage].largest[axis];
    const bool across = axis != none && has(writer.reduced, axis) && bound.place.shape[d] < short_row;
    weights[d] = axis == none || across ? index_max : axis_weights[axis];
  }
  int order[max_rank];
  order_by_weight(order, weights, index.size);
  checked_size(bound.place.shape, index.size, 4 * sizeof(any_scalar));
  index_t stride = 1;
  for (int k = index.size; k-- > 0;) {
    bound.place.strides[order[k]] = stride;
    stride *= bound.place.shape[order[k]];
  }
  // The slack lets a back end treat a few elements as a whole vector.
  bound.bytes = round_up((stride + cache_line) * size_of(own.type), cache_line);
  bound.offset = b.nests[writer.nest].scratch_bytes;
  b.nests[writer.nest].scratch_bytes += bound.bytes;
}

}  // namespace einloom::detail
