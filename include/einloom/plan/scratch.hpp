// Finds how much scratch the tiles of a nest need, and lays it out.
#pragma once

#include <einloom/plan/contraction_tiles.hpp>
#include <einloom/plan/tile_walk.hpp>

namespace einloom::detail {

/// Counts one tile's box towards the largest. The axes that move are marked above `pinned`'s own for now, as
/// inference must not see a pin until all tiles agree.
inline void note_box(bound_stage& stage, int rank, const box& region, bool is_first) {
  for (int k = 0; k < rank; ++k) {
    const interval along = region[k];
    const index_t size =
        along.high < along.low ? 0 : index_arithmetic(ix_kind::subtract, along.high, along.low - 1);
    if (is_first) stage.first[k] = along;
    stage.largest[k] = smaller(is_first ? size : larger(size, stage.largest[k]), stage.extents[k]);
    if (along != stage.first[k]) stage.pinned |= only(max_rank + k);
  }
}

/// With affine indices, bounds are convex in the position of a tile, and their extremes are at the corners.
inline void survey_corners(binding& b, id n) {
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
    infer_boxes(b, n, tile, {.clamps = bound.tile_count == 1}, b.spare_boxes);
    for (id s = own.stages.first; s < own.stages.end(); ++s)
      note_box(b.stages[s], p.rank_of(p.stages[s]), b.spare_boxes[s], corner == 0);
  }
}

inline void survey_every_tile(binding& b, id n) {
  const plan& p = *b.program;
  const list_range stages = p.nests[n].stages;
  tile_walk walk(b, n, b.spare_boxes, b.spare_windows, false);
  for (index_t number = 0; number < b.nests[n].tile_count; ++number) {
    const index_t alike = walk.enter(number, b.nests[n].tile_count);
    for (id s = stages.first; s < stages.end(); ++s)
      note_box(b.stages[s], p.rank_of(p.stages[s]), b.spare_windows[s].fresh, number == 0);
    walk.glide(alike);
    number += alike;
  }
}

inline bool reads_scratch_affinely(const plan& p, const nest& n) {
  for (id a = p.stages[n.stages.first].accesses.first; a < p.stages[n.stages.end() - 1].accesses.end(); ++a) {
    const dims& index = p.tuples[p.accesses[a].index];
    for (int d = 0; d < index.size && p.is_scratch(p.accesses[a]); ++d) {
      if (!p.terms[index[d]].affine) return false;
    }
  }
  return true;
}

/// Finds the largest box of each stage, and the axes along which it never moves.
inline void survey_tiles(binding& b, id n) {
  const plan& p = *b.program;
  const nest& own = p.nests[n];
  if (b.nests[n].tile_count == 1 || reads_scratch_affinely(p, own)) {
    survey_corners(b, n);
  } else {
    survey_every_tile(b, n);
  }
  for (id s = own.stages.first; s < own.stages.end(); ++s) {
    bound_stage& stage = b.stages[s];
    stage.pinned = ~(stage.pinned >> max_rank) & all_axes(p.rank_of(p.stages[s]));
    for (int k = 0; k < p.rank_of(p.stages[s]); ++k) {
      stage.first[k] = {larger<index_t>(stage.first[k].low, 0),
                        smaller(stage.first[k].high, stage.extents[k] - 1)};
      if (has(stage.pinned, k)) stage.largest[k] = stage.first[k].size();
    }
    if (const id k = p.stages[s].chunked; k != none && b.nests[n].in_chunks()) {
      stage.largest[k] = b.nests[n].chunk;
      stage.pinned &= ~only(k);
    }
  }
}

/// The axis of scratch along which a schedule lays the lanes of some reader, or `none`.
inline int vectorised_axis(const plan& p, id buffer) {
  const id writer = p.buffers[buffer].stage;
  for (id s = writer; s < p.nests[p.stages[writer].nest].stages.end(); ++s) {
    const stage& own = p.stages[s];
    for (id a = own.accesses.first; a < own.accesses.end() && own.sweep.vector_axis != none; ++a) {
      const dims& index = p.tuples[p.accesses[a].index];
      for (int d = 0; d < index.size && p.accesses[a].buffer == buffer; ++d) {
        if (has(p.terms[index[d]].axes, own.sweep.vector_axis)) return d;
      }
    }
  }
  return none;
}

/// Adds the guarded reads of padding and joins to the weights of a stage's axes.
inline void weigh_guarded_reads(const binding& b, const stage& s, index_t* weights) {
  const plan& p = *b.program;
  for (id a = s.accesses.first; a < s.accesses.first + s.read_count; ++a) {
    const access& read = p.accesses[a];
    if (read.buffer == none || read.guard == one || b.accesses[a].affine) continue;
    const dims& index = p.tuples[read.index];
    for (int d = 0; d < index.size; ++d) {
      const index_t step = magnitude(b.buffers[read.buffer].place.strides[d]) * size_of(read.type);
      for (int k = 0; k < p.rank_of(s); ++k)
        weights[k] = larger(weights[k], has(p.terms[index[d]].axes, k) ? step : 0);
    }
  }
}

/// Scratch takes the order of what it is computed from, unless that makes a short reduced axis the innermost,
/// or the plan asks for another. That of a contraction is row-major.
inline void lay_out_scratch(binding& b, id buffer) {
  constexpr index_t short_row = 16, long_row_bytes = 512;
  const plan& p = *b.program;
  const plan_buffer& own = p.buffers[buffer];
  const stage& writer = p.stages[own.stage];
  const dims& index = p.tuples[p.accesses[own.write].index];
  bound_buffer& bound = b.buffers[buffer];
  index_t axis_weights[max_rank], weights[max_rank]{};
  weigh_axes(b, writer, true, axis_weights);
  if (has_contraction(p, p.nests[writer.nest])) weigh_guarded_reads(b, writer, axis_weights);
  const int asked = vectorised_axis(p, buffer), innermost = asked != none ? asked : innermost_axis(b, buffer);
  const bool row_major = writer.kind == body::contract || own.innermost != none;
  for (int d = 0; d < index.size; ++d) {
    const id axis = p.plain_axis(index[d]);
    if (!b.nests[writer.nest].ragged)
      bound.place.shape[d] = axis == none ? 1 : b.stages[own.stage].largest[axis];
    const bool across = axis != none && has(writer.reduced, axis) && bound.place.shape[d] < short_row;
    weights[d] = d == innermost           ? -1
                 : row_major              ? 0
                 : axis == none || across ? index_max
                                          : axis_weights[axis];
  }
  int order[max_rank];
  order_by_weight(order, weights, index.size);
  checked_size(bound.place.shape, index.size, 4 * sizeof(any_scalar));
  const index_t size = size_of(own.type);
  const bool pads = overlaps(p, p.nests[writer.nest]) || has_contraction(p, p.nests[writer.nest]);
  index_t stride = 1;
  for (int k = index.size; k-- > 0;) {
    bound.place.strides[order[k]] = stride;
    stride *= bound.place.shape[order[k]];
    // A stencil's rows start on cache lines, an odd number apart, which keeps them in different sets.
    if (pads && stride * size >= long_row_bytes && bound.place.shape[order[k]] >= short_row)
      stride = (round_up(stride * size, cache_line) | cache_line) / size;
  }
  // The slack lets a back end treat a few elements as a whole vector.
  bound.bytes = round_up((stride + cache_line) * size, cache_line);
  bound.offset = b.nests[writer.nest].scratch_bytes;
  b.nests[writer.nest].scratch_bytes += bound.bytes;
}

/// Marks the stages that leave nothing for the next tile.
inline void find_transient_stages(binding& b, id n) {
  const plan& p = *b.program;
  const nest& own = p.nests[n];
  const bound_nest& bound = b.nests[n];
  for (index_t tile = 0; tile < 2 && bound.tile_count > 1; ++tile) {
    for (id s = own.stages.first; s < own.stages.end() && tile == 1; ++s)
      b.spare_windows[s].held = b.spare_boxes[s];
    infer_boxes(b, n, tile_at(bound, own.loops.count, tile), {}, b.spare_boxes);
  }
  for (id s = own.stages.first; s < own.stages.end(); ++s) {
    b.stages[s].transient = bound.tile_count == 1;
    for (int k = 0; k < p.rank_of(p.stages[s]) && bound.tile_count > 1; ++k)
      b.stages[s].transient =
          b.stages[s].transient || b.spare_boxes[s][k].low > b.spare_windows[s].held[k].high;
  }
}

/// Lays the scratch of a nest out again: the largest buffers first, each as low as it fits beside those that
/// are in use with it. A long chain of stages then stays in the cache.
inline void reuse_scratch(binding& b, id n) {
  const plan& p = *b.program;
  const list_range stages = p.nests[n].stages;
  bound_nest& bound = b.nests[n];
  if (bound.ragged || bound.in_chunks()) return;
  find_transient_stages(b, n);
  const auto is_own = [&](id k) {
    return p.buffers[k].kind == buffer_kind::scratch && p.buffers[k].last_nest == n;
  };
  // While it works, `advance` holds the last stage that needs a buffer, and `offset` is `none` until that is
  // placed.
  for (id s = stages.first; s < stages.end(); ++s) {
    for (id a = p.stages[s].accesses.first; a < p.stages[s].accesses.end(); ++a) {
      const id k = p.accesses[a].buffer;
      if (k == none || !is_own(k)) continue;
      b.buffers[k].advance = s;
      b.buffers[k].offset = none;
    }
  }
  const auto are_apart = [&](id k, id other) {
    const id first = p.buffers[k].stage, second = p.buffers[other].stage;
    return p.buffers[k].reusable && p.buffers[other].reusable && b.stages[first].transient &&
           b.stages[second].transient && (b.buffers[other].advance < first || b.buffers[k].advance < second);
  };
  bound.scratch_bytes = 0;
  for (;;) {
    id k = none;
    for (id other = 0; other < p.buffers.size(); ++other) {
      if (is_own(other) && b.buffers[other].offset == none &&
          (k == none || b.buffers[other].bytes > b.buffers[k].bytes))
        k = other;
    }
    if (k == none) return;
    bound_buffer& own = b.buffers[k];
    own.offset = 0;
    for (id other = 0; other < p.buffers.size(); ++other) {
      const bound_buffer& placed = b.buffers[other];
      if (other == k || !is_own(other) || placed.offset == none || are_apart(k, other) ||
          placed.offset >= own.offset + own.bytes || own.offset >= placed.offset + placed.bytes)
        continue;
      own.offset = placed.offset + placed.bytes;
      other = -1;
    }
    bound.scratch_bytes = larger(bound.scratch_bytes, own.offset + own.bytes);
  }
}

}  // namespace einloom::detail
