// Sizes the tiles and chunks of a nest that has a contraction. Large tiles read the factors less often, and
// small ones keep scratch in the cache, so it halves one loop at a time by a rough count of cycles.
#pragma once


#include <einloom/plan/tiling.hpp>

namespace einloom::detail {

constexpr bool has_contraction(const plan& p, const nest& n) {
  for (id s = n.stages.first; s < n.stages.end(); ++s) {
    if (p.stages[s].kind == body::contract) return true;
  }
  return false;
}

class contraction_tiler {
 public:
  contraction_tiler(binding& b, id n, const cache_budget& budget)
      : b_(b), p_(*b.program), n_(n), nest_(p_.nests[n]), bound_(b.nests[n]), budget_(budget) {}

  void choose() {
    // Beyond this, scratch would no longer be a tile.
    const auto most_bytes = static_cast<double>(16 * budget_.far);
    for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) movers(s) = ~index_t{0};
    price current = estimate(), best = current;
    if (current.bytes <= static_cast<double>(budget_.far)) return;
    find_movers();
    bound_nest chosen = bound_;
    while (current.bytes > static_cast<double>(budget_.near) && halve_best(current)) {
      if (current.cycles < best.cycles || best.bytes > most_bytes) {
        best = current;
        chosen = bound_;
      }
    }
    bound_ = chosen;
  }

 private:
  struct price {
    double cycles = 0, bytes = 0;
  };

  static double real(index_t n) { return static_cast<double>(n); }

  /// The loops that move a stage's box.
  index_t& movers(id s) const { return b_.spare_windows[s].shift[0]; }

  void find_movers() {
    const box all = tile_at(bound_, nest_.loops.count, 0);
    infer_boxes(b_, n_, all, {}, b_.spare_boxes);
    for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
      b_.spare_windows[s].held = b_.spare_boxes[s];
      movers(s) = 0;
    }
    for (int at = 0; at < nest_.loops.count; ++at) {
      box tile = all;
      tile[at] = {0, 0};
      infer_boxes(b_, n_, tile, {}, b_.spare_boxes);
      for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
        for (int k = 0; k < p_.rank_of(p_.stages[s]); ++k)
          movers(s) |= b_.spare_boxes[s][k] != b_.spare_windows[s].held[k] ? only(at) : 0;
      }
    }
  }

  /// Halves the loop, or the chunk, that frees most scratch for its cost. Returns false if none frees any.
  bool halve_best(price& current) {
    index_t* best = nullptr;
    price found;
    double least = 0;
    for (int at = 0; at <= nest_.loops.count; ++at) {
      const bool chunks = at == nest_.loops.count;
      index_t& step = chunks ? bound_.chunk : bound_.tile[at];
      const index_t before = step;
      if (step <= 1 || (chunks ? nest_.chunk_step : p_.loops[nest_.loops.first + at].step) != 0) continue;
      step = halved(step);
      const price next = estimate();
      step = before;
      const double freed = 1 - next.bytes / current.bytes;
      // Among equals the outermost goes first.
      const double cost = (next.cycles / current.cycles - 1 + 1e-3) / freed;
      if (freed < 1e-3 || (best != nullptr && cost > least - 1e-4)) continue;
      best = &step;
      found = next;
      least = cost;
    }
    if (best == nullptr) return false;
    *best = halved(*best);
    current = found;
    return true;
  }

  static index_t halved(index_t step) {
    const index_t half = divide_up(step, 2);
    return round_up(half, half >= 96 ? 16 : half > 32 ? 8 : 1);
  }

  /// How often a stage runs. It waits while only loops that do not move it advance.
  double runs_of(id s) const {
    double runs = 1, waiting = 1;
    const bool repeats = p_.stages[s].when != phase::before && bound_.in_chunks();
    for (int k = 0; k < nest_.loops.count; ++k) {
      const int at = bound_.order[k];
      const index_t count = larger<index_t>(divide_up(bound_.extents[at], bound_.tile[at]), 1);
      waiting *= real(count);
      if (count > 1 && ((movers(s) >> at & 1) != 0 || repeats)) runs = waiting;
    }
    return runs;
  }

  double elements(id s, const box& region, axis_set axes) const {
    double count = 1;
    for (int k = 0; k < p_.rank_of(p_.stages[s]); ++k) count *= has(axes, k) ? real(region[k].size()) : 1;
    return count;
  }

  /// Cycles for one box, where a unit of cost on a 4-byte element takes a sixteenth.
  double cycles_of(id s, const box& region) const {
    constexpr double per_call = 600, per_row = 12, per_packed = 0.3, per_carried = 1;
    const stage& own = p_.stages[s];
    const int last = p_.rank_of(own) - 1;
    const double points = elements(s, region, ~0U), results = elements(s, region, ~own.reduced);
    const double width = size_of(p_.accesses[own.accesses.end() - 1].type) / 4.0;
    const bool carries = own.carries() && bound_.chunk < bound_.chunk_extent;
    double cycles = per_call + (carries ? per_carried * results : 0);
    if (own.kind != body::contract)
      return cycles + points * own.cost * width / 16 +
             per_row * elements(s, region, all_axes(larger(last, 0)));
    for (id a = own.accesses.first; a < own.accesses.first + own.read_count; ++a) {
      const dims& index = p_.tuples[p_.accesses[a].index];
      double touched = 1;
 for (int d = 0; d < index.size && points != 0; ++d) touched *= real(b_.values.over(index[d], region).size());
 cycles += per_packed * width * smaller(touched, elements(s, region, p_.axes_of(index)));
    }
    return cycles + (points / 16 + results / 2) * width;
  }

  price estimate() const {
    box tile{};
    for (int at = 0; at < nest_.loops.count; ++at) {
      const index_t low = (bound_.extents[at] - bound_.tile[at]) / 2;
      tile[at] = {low, smaller(low + bound_.tile[at], bound_.extents[at]) - 1};
    }
    infer_boxes(b_, n_, tile, {}, b_.spare_boxes);
    const index_t terms =
        chunked_range(b_, n_, b_.spare_boxes[larger(nest_.masked_stage, nest_.stages.first)]).size();
    const double chunks = larger(real(terms) / real(bound_.chunk), 1.0);
    price total;
    double written = 0;
    for (id s = nest_.stages.first; s < nest_.stages.end(); ++s) {
      const stage& own = p_.stages[s];
      box& region = b_.spare_boxes[s];
      if (own.chunked != none)
        region[own.chunked] = {
            0, smaller(bound_.in_chunks() ? terms : region[own.chunked].size(), bound_.chunk) - 1};
      const double runs = runs_of(s) * (own.when == phase::during ? chunks : 1);
      total.cycles += runs * cycles_of(s, region);
      for (id a = own.accesses.first + own.read_count; a < own.accesses.end(); ++a) {
        if (!p_.is_scratch(p_.accesses[a])) continue;
        const double bytes =
            elements(s, region, p_.axes_of(p_.tuples[p_.accesses[a].index])) * size_of(p_.accesses[a].type);
        total.bytes += bytes;
        written += runs * bytes;
      }
    }
    // Scratch that leaves the second-level cache costs about half a cycle for each float.
    const double spill = (total.bytes - real(budget_.near)) / real(4 * budget_.far);
    total.cycles += written / 8 * (spill < 1 ? larger(spill, 0.0) : 2 - 1 / spill);
    return total;
  }

  binding& b_;
  const plan& p_;
  id n_;
  const nest& nest_;
  bound_nest& bound_;
  const cache_budget& budget_;
};

inline void choose_any_tiles(binding& b, id n, const cache_budget& budget) {
  if (!has_contraction(*b.program, b.program->nests[n])) return choose_tiles(b, n, budget);
  contraction_tiler(b, n, budget).choose();
}

}  // namespace einloom::detail
