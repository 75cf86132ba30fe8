// Sizes the tiles and the chunk of a nest that has a contraction. Large tiles read the factors less often,
// and small ones keep scratch in the cache, so it halves and doubles them while a rough count of cycles
// falls.
#pragma once

#include <einloom/plan/tile_price.hpp>
#include <einloom/plan/tiling.hpp>

namespace einloom::detail {

constexpr bool has_contraction(const plan& p, const nest& n) {
  for (id s = n.stages.first; s < n.stages.end(); ++s) {
    if (p.stages[s].kind == body::contract) return true;
  }
  return false;
}

/// The chunk counts as one more loop, after the others.
class contraction_tiler {
 public:
  contraction_tiler(binding& b, id n, const cache_budget& budget)
      : p_(*b.program), nest_(p_.nests[n]), bound_(b.nests[n]), pricer_(b, n, budget) {}

  void choose() {
    pricer_.find_movers();
    // The last chunk before a mask differs from tile to tile, so what is packed for it cannot be kept.
    constexpr index_t longest_masked = 512;
    while (bound_.skips_masked && bound_.chunk > longest_masked && halve(nest_.loops.count, 1))
      ++least_chunk_halvings_;
    cycles_ = pricer_.estimate();
    for (int trades = 0; trades < 2; ++trades) {
      while (take_best_move(trades != 0)) {
      }
    }
  }

 private:
  /// Gives loop `at` so many more halvings, or fewer, and returns whether it could.
  bool halve(int at, int more) {
    const bool chunks = at == nest_.loops.count;
    const index_t extent = chunks ? bound_.chunk_extent : bound_.extents[at];
    index_t& step = chunks ? bound_.chunk : bound_.tile[at];
    if ((chunks ? nest_.chunk_step : p_.loops[nest_.loops.first + at].step) != 0 ||
        halvings_[at] + more < (chunks ? least_chunk_halvings_ : 0) || (more > 0 && step <= 1))
      return false;
    halvings_[at] += more;
    const index_t part = divide_up(extent, index_t{1} << halvings_[at]);
    step = smaller(round_up(part, part >= 96 ? 16 : part > 32 ? 8 : 1), extent);
    return true;
  }

  /// Halves one loop, and if it `trades` doubles another. Among equals the outermost is halved.
  bool take_best_move(bool trades) {
    int halved = none, doubled = none;
    for (int at = 0; at <= nest_.loops.count; ++at) {
      if (!halve(at, 1)) continue;
      for (int other = none; other <= (trades ? nest_.loops.count : none); ++other) {
        if (other == at || (other != none && !halve(other, -1))) continue;
        if (const double cycles = pricer_.estimate(); cycles < cycles_ * 0.999) {
          cycles_ = cycles;
          halved = at;
          doubled = other;
        }
        if (other != none) halve(other, 1);
      }
      halve(at, -1);
    }
    if (doubled != none) halve(doubled, -1);
    return halved != none && halve(halved, 1);
  }

  const plan& p_;
  const nest& nest_;
  bound_nest& bound_;
  tile_pricer pricer_;
  int halvings_[max_rank + 1]{}, least_chunk_halvings_ = 0;
  double cycles_ = 0;
};

/// The bytes of all the scratch of a nest, if it were not cut.
inline index_t uncut_scratch(const binding& b, id n) {
  index_t bytes = 0;
  for (id k = 0; k < b.program->buffers.size(); ++k) {
    const plan_buffer& own = b.program->buffers[k];
    if (own.kind != buffer_kind::scratch || own.last_nest != n) continue;
    bytes +=
        smaller(element_count(b.buffers[k].place.shape, b.rank_of(k)), index_t{1} << 40) * size_of(own.type);
  }
  return bytes;
}

inline void choose_any_tiles(binding& b, id n, const cache_budget& budget) {
  if (!has_contraction(*b.program, b.program->nests[n])) return choose_tiles(b, n, budget);
  if (uncut_scratch(b, n) > budget.far) contraction_tiler(b, n, budget).choose();
}

}  // namespace einloom::detail
