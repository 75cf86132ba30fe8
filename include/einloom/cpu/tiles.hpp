// Runs a nest tile by tile. Most tiles are their neighbour moved along, so bounds are inferred once for a
// row of them and then only pointers move. While one tile computes, the next one's operands are fetched.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cpu/worker.hpp>

namespace einloom::detail {

class tile_runner {
 public:
  /// `helpers` is how many threads may share each stage.
  tile_runner(execution& run, id n, int thread, int helpers)
      : run_(run),
        p_(*run.bound.program),
        n_(n),
        nest_(p_.nests[n]),
        bound_(run.bound.nests[n]),
        self_(run, n, thread),
        helpers_(helpers) {}

  void run_tiles(index_t first, index_t last) {
    int inner = nest_.loops.count - 1;
    while (inner > 0 && bound_.tile[bound_.order[inner]] >= bound_.extents[bound_.order[inner]]) --inner;
    const index_t extent = bound_.extents[bound_.order[inner]], tile = bound_.tile[bound_.order[inner]];
    while (first < last) {
      const index_t alike = smaller(extent / tile - first % divide_up(extent, tile), last - first);
      infer(first, self_.boxes[0]);
      const bool slides = alike >= 3 && is_translation(first, alike);
      if (slides) aim_next_tile();
      for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
        const bool stale = !started_ || slides || !same_box(s, self_.jobs[s].region, self_.boxes[0][s]);
        self_.aim(s, self_.boxes[0][s], true);
        if (slides) find_advances(s);
        if (stale) self_.drive(s, helpers_);
      }
      started_ = true;
      if (slides) slide(alike - 1);
      first += slides ? alike : 1;
    }
  }

 private:
  void infer(index_t number, box* boxes) const {
    infer_boxes(run_.bound, n_, tile_at(bound_, nest_.loops.count, number), true, boxes);
  }

  bool same_box(id s, const box& a, const box& b) const {
    for (int k = 0; k < p_.rank_of(p_.stages[s]); ++k) {
      if (a[k] != b[k]) return false;
    }
    return true;
  }

  /// Whether each of `count` tiles has the boxes of the one before, moved by one vector. Bounds are convex
  /// in the tile's position, so three tiles on a line settle it, unless a guard lets clamping cut in.
  bool is_translation(index_t first, index_t count) {
    infer(first + 1, self_.boxes[1]);
    infer(first + count - 1, self_.boxes[2]);
    for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
      for (id a = 0; a < p_.stages[s].read_count; ++a) {
        const access& read = p_.accesses[p_.stages[s].accesses.first + a];
        if (p_.is_scratch(read) && run_.sweeps[s].routes[a].way == passage::irregular) return false;
      }
      for (int k = 0; k < p_.rank_of(p_.stages[s]); ++k) {
        const interval a = self_.boxes[0][s][k], b = self_.boxes[1][s][k], c = self_.boxes[2][s][k];
        if (a.size() == 0 || a.size() != b.size() || a.size() != c.size() ||
            c.low - a.low != (b.low - a.low) * (count - 1))
          return false;
      }
    }
    return true;
  }

  void aim_next_tile() {
    for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
      self_.aim(s, self_.boxes[1][s], true);
      job& j = self_.jobs[s];
      for (id a = 0; a < j.own->accesses.count; ++a)
        j.cursors[a].advance = reinterpret_cast<std::intptr_t>(j.cursors[a].start);
    }
  }

  /// Turns the next tile's addresses into distances, and its box into a shift.
  void find_advances(id s) {
    job& j = self_.jobs[s];
    for (id a = 0; a < j.own->accesses.count; ++a)
      j.cursors[a].advance -= reinterpret_cast<std::intptr_t>(j.cursors[a].start);
    j.moves = !same_box(s, j.region, self_.boxes[1][s]);
    for (int k = 0; k < p_.rank_of(*j.own); ++k) self_.boxes[1][s][k].low -= j.region[k].low;
  }

  /// Picks the operands that each tile takes a new, unbroken part of, and shares their fetching among the
  /// stages by cost. Reads come first, as a store can wait.
  int plan_lookahead(const operand_cursor** streams) {
    int count = 0;
    id chosen[lookahead_count]{};
    double total = 0;
    for (int pass = 0; pass < 2; ++pass) {
      for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
        const job& j = self_.jobs[s];
        total += pass == 0 && j.moves ? static_cast<double>(j.walk->work) : 0;
        for (id a = pass == 0 ? 0 : j.own->read_count;
             a < (pass == 0 ? j.own->read_count : j.own->accesses.count); ++a) {
          const access& own = p_.accesses[j.own->accesses.first + a];
          const index_t advance = j.cursors[a].advance,
                        touched = j.walk->work / j.own->cost * j.walk->routes[a].size;
          if (count == lookahead_count || p_.is_scratch(own)) continue;
          bool known = false;
          for (int k = 0; k < count; ++k) known = known || chosen[k] == own.buffer;
          if (known || advance < 4 * cache_line || advance > 2 * touched) continue;
          chosen[count] = own.buffer;
          streams[count++] = j.cursors + a;
        }
      }
    }
    for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
      job& j = self_.jobs[s];
      for (int k = 0; k < count; ++k) {
        const double step = static_cast<double>(streams[k]->advance) * j.own->cost * j.kernels->lanes / total;
        j.work.ahead[k].step = smaller(static_cast<index_t>(step + 0.7), cache_line);
      }
    }
    return count;
  }

  /// Runs `count` more tiles, each the last one moved along.
  void slide(index_t count) {
    const operand_cursor* streams[lookahead_count];
    const int stream_count = plan_lookahead(streams);
    job* const first = self_.jobs + nest_.stages.first;
    job* const last = first + nest_.stages.count;
    const bool reads_region = run_.table->stage_irregular != nullptr || helpers_ > 1;
    std::uintptr_t ahead[lookahead_count];
    for (index_t tile = 0; tile < count; ++tile) {
      for (int k = 0; k < stream_count; ++k)
        ahead[k] = reinterpret_cast<std::uintptr_t>(streams[k]->start) +
                   static_cast<std::uintptr_t>(2 * streams[k]->advance);
      for (job* j = first; j != last; ++j) {
        for (id a = 0; a < j->own->accesses.count; ++a) j->cursors[a].start += j->cursors[a].advance;
        if (!j->moves) continue;
        if (reads_region) shift_region(static_cast<id>(j - self_.jobs), 1);
        for (int k = 0; k < stream_count; ++k) j->work.ahead[k].at = ahead[k];
        self_.drive(static_cast<id>(j - self_.jobs), helpers_);
        for (int k = 0; k < stream_count; ++k) ahead[k] = j->work.ahead[k].at;
      }
    }
    for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
      if (!reads_region) shift_region(s, count);
      for (lookahead& own : self_.jobs[s].work.ahead) own = {};
    }
  }

  void shift_region(id s, index_t tiles) {
    box& region = self_.jobs[s].region;
    for (int k = 0; k < p_.rank_of(p_.stages[s]); ++k) {
      const index_t shift = self_.boxes[1][s][k].low * tiles;
      region[k] = {region[k].low + shift, region[k].high + shift};
    }
    // Helpers find their operands from the region and the scratch's origin.
    if (helpers_ > 1) self_.aim(s, box(region), true);
  }

  execution& run_;
  const plan& p_;
  id n_;
  const nest& nest_;
  const bound_nest& bound_;
  worker self_;
  int helpers_;
  bool started_ = false;
};

/// Stages that stage one operand in one way share the copy, so that a tile is transposed only once.
[[gnu::cold]] inline void share_staging(execution& run, id n) {
  const plan& p = *run.bound.program;
  const list_range stages = p.nests[n].stages;
  for (id s = stages.first; s < stages.end(); ++s) {
    index_t distance = 0;
    for (id earlier = s; earlier-- > stages.first;) {
      const sweep &own = run.sweeps[s], &other = run.sweeps[earlier];
      distance += other.bytes;
      if (own.flat != other.flat || own.staging_pitch != other.staging_pitch ||
          own.block_size[1] != other.block_size[1] ||
          run.table->stages[s].lanes != run.table->stages[earlier].lanes) {
        continue;
      }
      for (id a = 0; a < p.stages[s].read_count; ++a) {
        for (id b = 0; b < p.stages[earlier].read_count; ++b) {
          operand_route& route = own.routes[a];
          const operand_route& twin = other.routes[b];
          const id here = p.stages[s].accesses.first + a, there = p.stages[earlier].accesses.first + b;
          const bool alike = route.way == passage::staged && twin.way == passage::staged && route.constant &&
                             twin.constant && route.steps[0] == twin.steps[0] &&
                             route.steps[1] == twin.steps[1];
          if (!alike || p.accesses[here].buffer != p.accesses[there].buffer ||
              p.accesses[here].index != p.accesses[there].index)
            continue;
          route.twin = here - there + twin.twin;
          route.area = twin.area - distance;
        }
      }
    }
  }
}

/// Threads take tiles if there are enough to share evenly, and otherwise share each stage.
inline void run_tiles(execution& run, int n) {
  const index_t tiles = run.bound.nests[n].tile_count;
  const int threads = run.nests[n].threads;
  share_staging(run, n);
  if (threads == 1 || (tiles % threads != 0 && tiles < 4 * threads))
    return tile_runner(run, n, 0, threads).run_tiles(0, tiles);
  struct call {
    execution& run;
    id n;
  } all{run, n};
  const team_task task = [](void* erased, int thread, int count) {
    const call& c = *static_cast<call*>(erased);
    const index_t total = c.run.bound.nests[c.n].tile_count;
    tile_runner(c.run, c.n, thread, 1)
        .run_tiles(share_start(total, thread, count), share_start(total, thread + 1, count));
  };
  run.table->run_team(threads, task, &all);
}

}  // namespace einloom::detail
