// Chooses the tile of a nest from the device's limits, or finds that none is worth having.
#pragma once

#include <climits>

#include <einloom/cuda/tile/geometry.hpp>
#include <einloom/cuda/walk.hpp>

namespace einloom::detail::gpu::tiled {

inline constexpr int tile_threads = 256;

/// The threads that a schedule gives a block, or 0.
constexpr index_t scheduled_threads(const plan& p, const nest& n) {
  index_t most = 0;
  for (id s = n.stages.first; s < n.stages.end(); ++s) {
    index_t count = 0;
    for (const index_t along : p.stages[s].sweep.threads)
      count = along == 0 ? count : saturating_multiply(larger<index_t>(count, 1), along);
    most = larger(most, count);
  }
  return most;
}

/// How many blocks a multiprocessor's registers must hold. Stages with many operands or results get more
/// each.
constexpr int resident_blocks(const plan& p, const nest& n) {
  int most = 0;
  for (id s = n.stages.first; s < n.stages.end(); ++s) {
    int words = 0;
    for (id a = p.stages[s].accesses.first; a < p.stages[s].accesses.end(); ++a)
      words += size_of(p.accesses[a].type) > 4 ? 2 : 1;
    most = larger(most, words);
  }
  return scheduled_threads(p, n) != 0 || most > 110 ? 1 : most > 52 ? 2 : 3;
}

/// Infers the boxes for the nest's tile, lays out the areas, and returns their bytes.
inline index_t settle(tile_geometry& shape, const bound_nest& bound) {
  index_t counts[max_rank];
  for (int k = 0; k < shape.own.loops.count; ++k) counts[k] = divide_up(bound.extents[k], bound.tile[k]);
  shape.infer(bound.tile, counts, false);
  const index_t bytes = shape.lay_out(true);
  return bytes <= shape.run.limits.shared_per_block ? bytes : shape.lay_out(false);
}

class tile_chooser {
 public:
  tile_chooser(tile_geometry& shape, bound_nest& bound)
      : shape_(shape), p_(shape.p), limits_(shape.run.limits), bound_(bound), loops_(shape.own.loops.count) {}

  /// Throws if a schedule asks for more than the device has.
  [[gnu::cold]] bool choose() {
    const bool forced = shape_.own.bound_to_blocks;
    if (!can_run() || (!forced && !is_promising())) return false;
    shape_.find_interiors();
    shrink();
    index_t bytes = settle(shape_, bound_);
    while (bytes > limits_.shared_per_block && halve_longest()) bytes = settle(shape_, bound_);
    if (trim()) bytes = settle(shape_, bound_);
    const index_t blocks = element_count(shape_.counts, loops_);
    if (!allows(bytes, limits_.shared_per_block, " bytes of shared memory for a block") ||
        !allows(scheduled_threads(p_, shape_.own), limits_.threads_per_block, " threads for a block") ||
        !allows(blocks, INT_MAX, " blocks") || (!forced && recomputes_too_much(blocks)))
      return false;
    bound_.tile_count = blocks;
    return true;
  }

 private:
  /// Boxes are inferred for tiles of this side, and scaled to any others.
  static constexpr index_t probe = 16;

  struct estimate {
    double bytes = 0, traffic = 0, points = 1, blocks = 1;
  };

  bool allows(index_t asked, index_t most, const char* what) const {
    if (asked <= most || !shape_.own.bound_to_blocks) return asked <= most;
    throw cuda::error(
        (message() << "a schedule needs " << asked << what << ", and the device allows " << most).text());
  }

  bool can_run() const {
    const execution& run = shape_.run;
    for (id s = shape_.own.stages.first; s < shape_.own.stages.end(); ++s) {
      const index_t points = element_count(run.bound.stages[s].extents, p_.rank_of(p_.stages[s]));
      if (points == 0 || terms_of(s - shape_.own.stages.first) > most_narrow ||
          !fits_narrow(run, run.whole_stage(s)))
        return false;
    }
    for (const area_link& link : shape_.outline.links) {
      if (!fits_narrow(run.bound.values, link.coordinate,
                       run.bound.domain_of(shape_.own.stages.first + link.stage)))
        return false;
    }
    return true;
  }

  index_t terms_of(id s) const {
    index_t count = 1;
    for (int k = 0; k < p_.rank_of(shape_.stage_at(s)); ++k)
      count = saturating_multiply(count, has(shape_.stage_at(s).reduced, k) ? shape_.extents_of(s)[k] : 1);
    return count;
  }

  /// One thread takes all the terms of a fold. A lone stage has other kernels, which suit any layout.
  bool is_promising() const {
    constexpr index_t most_terms = 256, shortest_row = 16;
    for (id s = 0; s < shape_.own.stages.count; ++s) {
      if (terms_of(s) > most_terms) return false;
    }
    for (const area& each : shape_.outline.areas) {
      const tensor_data& place = shape_.run.bound.buffers[each.buffer].place;
      const int inner = inner_axis_of(p_, each.buffer);
      if (shape_.own.stages.count == 1 &&
          (magnitude(place.strides[inner]) != 1 || place.shape[inner] < shortest_row))
        return false;
    }
    return true;
  }

  bool is_open(int loop) const { return p_.loops[shape_.own.loops.first + loop].step == 0; }

  static index_t half_of(index_t side) {
    return index_t{1} << (63 - __builtin_clzll(static_cast<unsigned long long>(side - 1)));
  }

  double side_of(const track& along, index_t margin = 0) const {
    const index_t step = magnitude(along.step);
    return static_cast<double>(along.size() + margin +
                               (step == 0 ? 0 : divide_up(step * bound_.tile[along.loop], probe) - step));
  }

  estimate estimated() const {
    estimate found;
    for (id s = 0; s < shape_.own.stages.count; ++s) {
      double live = 0;
      for (id a = 0; a < shape_.outline.areas.size(); ++a) {
        const area& each = shape_.outline.areas[a];
        if (each.first_stage > s || each.last_stage < s || shape_.areas[a].bytes == 0) continue;
        auto bytes = static_cast<double>(shape_.element_bytes(each));
        for (int d = 0; d < shape_.rank_of(each); ++d) bytes *= side_of(shape_.areas[a].stored[d]);
        live += bytes;
      }
      // Short rows waste parts of sectors and warps, and a few rows share a patch.
      double swept = sizeof(float);
      index_t margin = 16;
      for (int k = p_.rank_of(shape_.stage_at(s)); k-- > 0;) {
        if (shape_.stages[s].covered[k].step == 0) continue;
        swept *= side_of(shape_.stages[s].covered[k], margin);
        margin /= 16;
      }
      found.bytes = larger(found.bytes, live);
      found.traffic += live + swept;
    }
    for (int k = 0; k < loops_; ++k) {
      found.points *= static_cast<double>(bound_.tile[k]);
      found.blocks *= static_cast<double>(bound_.extents[k]) / static_cast<double>(bound_.tile[k]);
    }
    found.traffic *= found.blocks;
    return found;
  }

  /// From the whole down, halves the side that adds least traffic, while there is a reason to.
  void shrink() {
    constexpr double usual_points = 4096, fewest_points = 512, reserved = 1024;
    index_t sides[max_rank], counts[max_rank];
    for (int k = 0; k < loops_; ++k) {
      sides[k] = probe;
      counts[k] = larger<index_t>(divide_up(bound_.extents[k], probe), 2);
      bound_.tile[k] = is_open(k) ? bound_.extents[k]
                                  : smaller(bound_.extents[k], p_.loops[shape_.own.loops.first + k].step);
    }
    shape_.infer(sides, counts, true);
    shape_.lay_out(true);
    const auto share = [&](double blocks) {
      return smaller(static_cast<double>(limits_.shared_per_multiprocessor) / blocks - reserved,
                     static_cast<double>(limits_.shared_per_block));
    };
    // More blocks on a multiprocessor hide one another's fetches. A lone stage's halo costs no work.
    const double neighbours = shape_.own.stages.count == 1 ? 6 : 4;
    for (estimate now = estimated();;) {
      int best = none;
      estimate next;
      for (int k = 0; k < loops_; ++k) {
        const index_t side = bound_.tile[k];
        if (!is_open(k) || side == 1) continue;
        bound_.tile[k] = half_of(side);
        const estimate other = estimated();
        bound_.tile[k] = side;
        if (best != none && other.traffic >= next.traffic) continue;
        best = k;
        next = other;
      }
      const bool starves = now.blocks < 2.0 * limits_.multiprocessors && now.points > fewest_points;
      const double bearable = now.bytes > share(2) || now.points > 4 * usual_points  ? 1e9
                              : starves && 2 * now.blocks <= limits_.multiprocessors ? 1.6
                              : now.bytes > share(neighbours) || starves             ? 1.2
                              : now.points > usual_points                            ? 1.05
                                                                                     : 0;
      if (best == none || next.traffic >= bearable * now.traffic) return;
      bound_.tile[best] = half_of(bound_.tile[best]);
      now = next;
    }
  }

  /// A last resort, for when the edges need more than the estimate.
  bool halve_longest() {
    int best = none;
    for (int k = 0; k < loops_; ++k)
      best = is_open(k) && bound_.tile[k] > (best == none ? 1 : bound_.tile[best]) ? k : best;
    if (best != none) bound_.tile[best] = half_of(bound_.tile[best]);
    return best != none;
  }

  /// Takes the halo out of a row of the tile, so that the widest stage fills its warps.
  bool trim() {
    int loop = none;
    index_t widest = 0, unit = 8;
    for (id s = 0; s < shape_.own.stages.count; ++s) {
      const patch_side& columns = shape_.outline.patches[s].columns;
      if (!shape_.stages[s].patched || columns.axis == none) return false;
      const track& along = shape_.stages[s].covered[columns.axis];
      if (along.step == 0 || along.step != bound_.tile[along.loop] || (loop != none && loop != along.loop))
        return false;
      loop = along.loop;
      widest = larger(widest, along.size());
    }
    for (const area& each : shape_.outline.areas) unit = larger(unit, 32 / shape_.element_bytes(each));
    const index_t excess = round_up(widest - bound_.tile[loop], unit);
    if (!is_open(loop) || excess == 0 || 8 * excess > bound_.tile[loop]) return false;
    bound_.tile[loop] -= excess;
    return true;
  }

  bool recomputes_too_much(index_t blocks) const {
    constexpr double most_times = 2.25;
    // Work for so few blocks takes less time than more launches would.
    if (blocks <= limits_.multiprocessors) return false;
    double tiled = 0, whole = 0;
    for (id s = 0; s < shape_.own.stages.count; ++s) {
      auto once = static_cast<double>(shape_.stage_at(s).cost), each = once * static_cast<double>(blocks);
      for (int k = 0; k < p_.rank_of(shape_.stage_at(s)); ++k) {
        const track& along = shape_.stages[s].needed[k];
        const index_t extent = shape_.extents_of(s)[k];
        once *= static_cast<double>(extent);
        each *= static_cast<double>(smaller(along.size(), extent));
        if (along.step != 0) {
          each *= static_cast<double>(bound_.extents[along.loop]) /
                  static_cast<double>(bound_.tile[along.loop] * shape_.counts[along.loop]);
        }
      }
      tiled += each;
      whole += once;
    }
    return tiled > most_times * whole;
  }

  tile_geometry& shape_;
  const plan& p_;
  const device_limits& limits_;
  bound_nest& bound_;
  int loops_;
};

}  // namespace einloom::detail::gpu::tiled
