// Bounds inference in closed form. Every box of a nest moves in even steps from tile to tile, so a block
// finds its own with a few multiplications. The boxes are widened until they also serve the tiles at the
// edges.
#pragma once

#include <einloom/cuda/operands.hpp>
#include <einloom/cuda/tile/tracks.hpp>
#include <einloom/plan/regions.hpp>

namespace einloom::detail::gpu::tiled {

struct stage_geometry {
  track needed[max_rank];
  track covered[max_rank];  ///< by its patches
  box interior;             ///< where they may be
  bool patched;
};

struct area_geometry {
  track needed[max_rank], stored[max_rank];  ///< what patches cover is stored too, though it may mean nothing
  index_t start, bytes;
};

/// Whether the rows of a buffer are contiguous, and start at multiples of `unit` bytes.
inline bool has_aligned_rows(const execution& run, id buffer, index_t unit) {
  const tensor_data& place = run.bound.buffers[buffer].place;
  const int inner = inner_axis_of(run.program(), buffer);
  for (int d = 0; d < run.bound.rank_of(buffer); ++d) {
    if (d != inner && place.strides[d] * size_of(run.program().buffers[buffer].type) % unit != 0)
      return false;
  }
  return place.strides[inner] == 1 && run.keeps_alignment(buffer) &&
         reinterpret_cast<std::uintptr_t>(run.address_of(buffer)) % static_cast<std::uintptr_t>(unit) == 0;
}

class tile_geometry : public track_arithmetic {
 public:
  /// The arrays have room for each stage and area. The nest's indices fit `narrow`, and no extent is 0.
  tile_geometry(const execution& given, id n, const tile_outline& made, stage_geometry* stage_room,
                area_geometry* area_room)
      : track_arithmetic(given.bound),
        run(given),
        p(given.program()),
        own(p.nests[n]),
        outline(made),
        stages(stage_room),
        areas(area_room) {}

  const stage& stage_at(id s) const { return p.stages[own.stages.first + s]; }
  const index_t* extents_of(id s) const { return run.bound.stages[own.stages.first + s].extents; }
  int rank_of(const area& a) const { return run.bound.rank_of(a.buffer); }
  index_t element_bytes(const area& a) const { return size_of(p.buffers[a.buffer].type); }

  void find_interiors() {
    for (id s = 0; s < own.stages.count; ++s) stages[s].interior = run.bound.domain_of(own.stages.first + s);
    for (const condition& each : outline.conditions) {
      if (outline.patches[each.stage].exists())
        narrow_interior(run.bound, stage_at(each.stage), each, stages[each.stage].interior);
    }
  }

  /// `counts` are those of the tiles along each loop. A `rough` answer ignores the edges.
  [[gnu::cold]] void infer(const index_t* tile, const index_t* tile_counts, bool rough) {
    for (int k = 0; k < own.loops.count; ++k) counts[k] = tile_counts[k];
    for (id a = 0; a < outline.areas.size(); ++a) {
      for (int d = 0; d < rank_of(outline.areas[a]); ++d) areas[a].needed[d] = areas[a].stored[d] = no_track;
    }
    id link = outline.links.size();
    for (id s = own.stages.count; s-- > 0;) {
      find_box(s, tile);
      for (; link > 0 && outline.links[link - 1].stage == s; --link) require(outline.links[link - 1], rough);
    }
    for (id a = 0; a < outline.areas.size(); ++a) {
      const area& each = outline.areas[a];
      for (int d = 0; d < rank_of(each); ++d) {
        track &needed = areas[a].needed[d], &stored = areas[a].stored[d];
        if (needed.step == 0) needed = clamped(needed, run.bound.buffers[each.buffer].place.shape[d]);
        stored = joined(stored, needed);
        if (d != inner_axis_of(p, each.buffer)) continue;
        stored.low = round_down(stored.low, 16 / element_bytes(each));
        stored.high = stored.low + round_up(stored.size(), 16 / element_bytes(each)) - 1;
      }
    }
  }

  bool is_staged(const area& a) const {
    const index_t unit = smaller<index_t>(outline.patches[a.first_stage].columns.run * element_bytes(a), 16);
    return run.bound.buffers[a.buffer].place.strides[inner_axis_of(p, a.buffer)] == 1 &&
           !has_aligned_rows(run, a.buffer, unit);
  }

  /// First fit, by liveness. Returns the bytes of shared memory.
  [[gnu::cold]] index_t lay_out(bool stages_results) {
    index_t total = 0;
    for (id a = 0; a < outline.areas.size(); ++a) {
      const area& each = outline.areas[a];
      area_geometry& placed = areas[a];
      placed.start = 0;
      placed.bytes =
          each.kind != area_kind::staged || (stages_results && is_staged(each)) ? element_bytes(each) : 0;
      for (int d = 0; d < rank_of(each); ++d)
        placed.bytes = saturating_multiply(placed.bytes, placed.stored[d].size());
      placed.bytes = round_up(smaller(placed.bytes, index_t{1} << 48), 128);
      for (id other = 0; other < a; ++other) {
        const area& theirs = outline.areas[other];
        const index_t end = areas[other].start + areas[other].bytes;
        if (theirs.last_stage < each.first_stage || each.last_stage < theirs.first_stage ||
            areas[other].start >= placed.start + placed.bytes || placed.start >= end)
          continue;
        placed.start = end;
        other = -1;
      }
      total = larger(total, placed.start + placed.bytes);
    }
    return total;
  }

  const execution& run;
  const plan& p;
  const nest& own;
  const tile_outline& outline;
  stage_geometry* stages;
  area_geometry* areas;

 private:
  /// Calls `visit(area, its axis, the stage's axis or none)` for what stage `s` writes to shared memory.
  template <class Visit>
  void for_each_written(id s, Visit visit) {
    for (id a = 0; a < outline.areas.size(); ++a) {
      const area& each = outline.areas[a];
      if (each.kind == area_kind::fetched || each.first_stage != s) continue;
      const dims& index = p.tuples[p.accesses[each.access].index];
      for (int d = 0; d < index.size; ++d) visit(areas[a], d, p.plain_axis(index[d]));
    }
  }

  void find_box(id s, const index_t* tile) {
    const stage& current = stage_at(s);
    const patch_shape& patch = outline.patches[s];
    stage_geometry& to = stages[s];
    const int rank = p.rank_of(current);
    const bool sink = stores_whole(p, current);
    for (int k = 0; k < rank; ++k) to.needed[k] = no_track;
    for_each_written(s, [&](const area_geometry& written, int d, id k) {
      if (k != none) to.needed[k] = joined(to.needed[k], written.needed[d]);
    });
    to.patched = patch.exists() && !to.interior.empty(rank);
    for (int k = 0; k < rank; ++k) {
      track& along = to.needed[k];
      const int loop = current.follows[k] - own.loops.first;
      if (sink && current.follows[k] != none) {
        along = {loop, counts[loop] == 1 ? 0 : tile[loop], 0, tile[loop] - 1};
      } else if (sink || has(current.reduced, k) || extents_of(s)[k] == 1) {
        along = {0, 0, 0, extents_of(s)[k] - 1};
      }
      if (along.step == 0) along = clamped(along, extents_of(s)[k]);
      to.patched = to.patched && along.size() != 0 && along.step % patch.side(k).period == 0;
    }
    for (int k = 0; k < rank; ++k) {
      track& along = to.covered[k] = to.needed[k];
      if (!to.patched) continue;
      along.low = round_down(along.low, patch.side(k).period);
      along.high = along.low + round_up(along.size(), patch.side(k).span()) - 1;
    }
    for_each_written(s, [&](area_geometry& written, int d, id k) {
      written.needed[d] = k == none ? track{0, 0, 0, 0} : to.needed[k];
      if (k != none) written.stored[d] = joined(written.stored[d], to.covered[k]);
    });
  }

  void require(const area_link& link, bool rough) {
    const stage_geometry& reader = stages[link.stage];
    const int rank = p.rank_of(stage_at(link.stage));
    for (int k = 0; k < rank; ++k) {
      if (reader.needed[k].size() == 0) return;
    }
    track found = follow_core(own.stages.first + link.stage, link.coordinate, reader.needed);
    if (!rough && link.everywhere && has_rule(p, link.coordinate)) found = with_edges(link, found);
    area_geometry& to = areas[link.area];
    to.needed[link.axis] = joined(to.needed[link.axis], found);
    if (reader.patched)
      to.stored[link.axis] = joined(
          to.stored[link.axis], follow_core(own.stages.first + link.stage, link.coordinate, reader.covered));
  }

  /// Rules apply only in the first and last few tiles. Each of those widens the core's track to what it
  /// reads.
  track with_edges(const area_link& link, track found) const {
    constexpr index_t most_tiles = 64;
    const index_values& values = run.bound.values;
    const int rank = p.rank_of(stage_at(link.stage));
    const index_t count = found.step == 0 ? 1 : counts[found.loop];
    const auto is_inside = [&](index_t tile) {
      box region;
      for (int k = 0; k < rank; ++k) {
        const track& along = stages[link.stage].needed[k];
        const bool moves = found.step != 0 && along.loop == found.loop;
        region[k] = (moves ? along : halted(along)).at(tile, extents_of(link.stage)[k]);
      }
      if (region.empty(rank)) return false;
      if (equals_core(values, link.coordinate, region)) return true;
      const interval read = values.over(link.coordinate, region);
      found.low = smaller(found.low, read.low - found.step * tile);
      found.high = larger(found.high, read.high - found.step * tile);
      return false;
    };
    index_t first = 0, last = count - 1;
    while (first < smaller(count, most_tiles) && !is_inside(first)) ++first;
    while (last > first && last > count - most_tiles && !is_inside(last)) --last;
    if (first < most_tiles && last > count - most_tiles) return found;
    const interval all = values.over(link.coordinate, run.bound.domain_of(own.stages.first + link.stage));
    return joined(halted(found), {0, 0, all.low, all.high});
  }
};

}  // namespace einloom::detail::gpu::tiled
