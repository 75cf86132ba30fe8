// A rough count of the cycles that a nest with a contraction takes, in the tiles that it has at the moment.
#pragma once

#include <einloom/plan/innermost.hpp>
#include <einloom/plan/regions.hpp>

namespace einloom::detail {

class tile_pricer {
 public:
  tile_pricer(binding& b, id n, const cache_budget& budget)
      : b_(b), p_(*b.program), n_(n), nest_(p_.nests[n]), bound_(b.nests[n]), budget_(budget) {}

  /// Finds the loops that move each axis of each stage. It comes first.
  void find_movers() {
    box all{};
    for (int at = 0; at < nest_.loops.count; ++at) all[at] = {0, bound_.extents[at] - 1};
    infer_boxes(b_, n_, all, {}, b_.spare_boxes);
    for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
      b_.spare_windows[s].held = b_.spare_boxes[s];
      for (int k = 0; k < max_rank; ++k) movers(s, k) = 0;
    }
    for (int at = 0; at < nest_.loops.count; ++at) {
      box tile = all;
      tile[at] = {0, 0};
      if (bound_.extents[at] > 1) infer_boxes(b_, n_, tile, {}, b_.spare_boxes);
      for (id s = nest_.stages.first; s < nest_.stages.end() && bound_.extents[at] > 1; ++s) {
        for (int k = 0; k < p_.rank_of(p_.stages[s]); ++k)
          movers(s, k) |= b_.spare_boxes[s][k] != b_.spare_windows[s].held[k] ? only(at) : 0;
      }
    }
  }

  double estimate() const {
    box tile{};
    for (int at = 0; at < nest_.loops.count; ++at) {
      const index_t low = larger<index_t>(bound_.extents[at] - bound_.tile[at], 0) / 2;
      tile[at] = {low, smaller(low + bound_.tile[at], bound_.extents[at]) - 1};
    }
    infer_boxes(b_, n_, tile, {}, b_.spare_boxes);
    const index_t terms =
        chunked_range(b_, n_, b_.spare_boxes[larger(nest_.masked_stage, nest_.stages.first)]).size();
    const double chunks = larger(real(terms) / real(bound_.chunk), 1.0);
    double cycles = 0, scratch = 0, written = 0;
    for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
      const stage& own = p_.stages[s];
      box& region = b_.spare_boxes[s];
      if (own.chunked != none && bound_.in_chunks())
        region[own.chunked] = {0, smaller(terms, bound_.chunk) - 1};
      const double runs = runs_of(s) * (own.when == phase::during ? chunks : 1);
      cycles += runs * cycles_of(s, region, own.slides ? fresh_part(s, region) : 1);
      for (id a = own.accesses.first + own.read_count; a < own.accesses.end(); ++a) {
        if (!p_.is_scratch(p_.accesses[a])) continue;
        const double bytes =
            elements(s, region, p_.axes_of(p_.tuples[p_.accesses[a].index])) * size_of(p_.accesses[a].type);
        scratch += bytes;
        written += runs * bytes;
      }
    }
    // Scratch that leaves the second-level cache costs about a cycle for each float. Far beyond that it would
    // no longer be a tile.
    const double size = scratch / real(budget_.far);
    cycles += written / 4 * (size < 3 ? larger(size - 0.6, 0.0) / 2.4 : 2 - 3 / size);
    return cycles * larger(size / 16, 1.0);
  }

 private:
  static double real(index_t n) { return static_cast<double>(n); }

  index_t& movers(id s, int axis) const { return b_.spare_windows[s].shift[axis]; }

  index_t tiles_along(int at) const {
    return larger<index_t>(divide_up(bound_.extents[at], bound_.tile[at]), 1);
  }

  /// How often a stage runs. It waits while no loop moves it.
  double runs_of(id s) const {
    index_t moving = p_.stages[s].when != phase::before && bound_.in_chunks() ? -1 : 0;
    for (int k = 0; k < p_.rank_of(p_.stages[s]); ++k) moving |= movers(s, k);
    double runs = 1, waiting = 1;
    for (int k = 0; k < nest_.loops.count; ++k) {
      const int at = bound_.order[k];
      waiting *= real(tiles_along(at));
      if (tiles_along(at) > 1 && (moving >> at & 1) != 0) runs = waiting;
    }
    return runs;
  }

  /// The part of its box that a window computes. It slides only along the innermost loop that is cut.
  double fresh_part(id s, const box& region) const {
    double fresh = 1;
    for (int place = 0; place < nest_.loops.count; ++place) {
      const int at = bound_.order[place];
      for (int k = 0; k < p_.rank_of(p_.stages[s]) && tiles_along(at) > 1; ++k) {
        if ((movers(s, k) >> at & 1) != 0)
          fresh = real(b_.spare_windows[s].held[k].size()) /
                  larger(real(tiles_along(at)) * real(region[k].size()), 1.0);
      }
    }
    return smaller(fresh, 1.0);
  }

  double elements(id s, const box& region, axis_set axes) const {
    double count = 1;
    for (int k = 0; k < p_.rank_of(p_.stages[s]); ++k) count *= has(axes, k) ? real(region[k].size()) : 1;
    return count;
  }

  /// How much a contraction loses by a cut of the axis that is innermost in its result.
  double lane_waste(const stage& s, const box& region) const {
    const id axis = lane_axis(b_, s);
    if (axis == none || region[axis].size() == b_.values[p_.tuples[s.domain][axis]]) return 1;
    return real(round_up(region[axis].size(), 16) + 4) / real(larger<index_t>(region[axis].size(), 1));
  }

  /// How many separate pieces of an operand an access touches, if that is row-major.
  double runs_in_memory(const access& a, const box& region) const {
    if (a.buffer == none || p_.is_scratch(a) || innermost_axis(b_, a.buffer) != none) return 0;
    const dims& index = p_.tuples[a.index];
    double runs = 1;
    bool whole = true;
    for (int d = index.size; d-- > 0;) {
      const index_t extent = b_.buffers[a.buffer].place.shape[d];
      const index_t size = has(a.looked_up, d) ? 1 : smaller(b_.values.over(index[d], region).size(), extent);
      runs *= whole ? 1 : real(size);
      whole = whole && size == extent;
    }
    return runs;
  }

  /// Cycles for the part `fresh` of a box. A unit of cost on a 4-byte element takes a sixteenth.
  double cycles_of(id s, const box& region, double fresh) const {
    constexpr double per_call = 2500, per_row = 12, per_run = 100, per_packed = 0.45, per_carried = 1.5,
                     per_carried_row = 60;
    const stage& own = p_.stages[s];
    const double points = elements(s, region, ~0U), results = elements(s, region, ~own.reduced);
    const double width = size_of(p_.accesses[own.accesses.end() - 1].type) / 4.0;
    double cycles = per_call + (own.carries() && bound_.chunk < bound_.chunk_extent
                                    ? (own.kind == body::contract ? per_carried : per_carried_row) * results
                                    : 0);
    if (own.kind != body::contract) {
      const id lanes = own.folds() ? p_.rank_of(own) - 1 : lane_axis(b_, own);
      const double rows = elements(s, region, lanes == none ? 0 : ~only(lanes));
      for (id a = own.accesses.first; a < own.accesses.end() && points != 0; ++a)
        cycles += per_run * runs_in_memory(p_.accesses[a], region);
      return cycles + (points * own.cost * width / 16 + per_row * rows) * fresh;
    }
    for (id a = own.accesses.first; a < own.accesses.first + own.read_count && points != 0; ++a) {
      const dims& index = p_.tuples[p_.accesses[a].index];
      double touched = 1;
      for (int d = 0; d < index.size; ++d) touched *= real(b_.values.over(index[d], region).size());
      cycles += per_packed * width * smaller(touched, elements(s, region, p_.axes_of(index)));
    }
    return cycles + (points / 16 + results / 2) * width * lane_waste(own, region) * fresh;
  }

  binding& b_;
  const plan& p_;
  id n_;
  const nest& nest_;
  const bound_nest& bound_;
  const cache_budget& budget_;
};

}  // namespace einloom::detail
