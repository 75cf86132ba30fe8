// Intervals that move in even steps from tile to tile, and what index expressions make of them.
#pragma once

#include <einloom/cuda/tile/outline.hpp>

namespace einloom::detail::gpu::tiled {

/// From `step * t + low` to `step * t + high`, in tile `t` along a loop.
struct track {
  int loop;
  index_t step, low, high;

  index_t size() const { return larger<index_t>(high - low + 1, 0); }
  interval at(index_t tile, index_t extent) const {
    return {larger<index_t>(step * tile + low, 0), smaller(step * tile + high, extent - 1)};
  }
};

inline constexpr track no_track{0, 0, 1, 0};

constexpr index_t round_down(index_t n, index_t unit) {
  return index_arithmetic(ix_kind::divide, n, unit) * unit;
}

inline track clamped(const track& t, index_t extent) {
  const interval all = t.at(0, extent);
  return {0, 0, all.low, all.high};
}

inline track scaled(const track& t, index_t by) {
  return {t.loop, t.step * by, by * (by < 0 ? t.high : t.low), by * (by < 0 ? t.low : t.high)};
}

class track_arithmetic {
 public:
  explicit track_arithmetic(const binding& b) : b_(b) {}

  /// All that it passes over.
  track halted(const track& t) const {
    const index_t moved = t.step == 0 ? 0 : t.step * (counts[t.loop] - 1);
    return {0, 0, t.low + smaller<index_t>(moved, 0), t.high + larger<index_t>(moved, 0)};
  }

  track joined(const track& a, const track& b) const {
    if (a.size() == 0 || b.size() == 0) return a.size() == 0 ? b : a;
    if (a.step != b.step || (a.step != 0 && a.loop != b.loop)) return joined(halted(a), halted(b));
    return {a.loop, a.step, smaller(a.low, b.low), larger(a.high, b.high)};
  }

  /// Of the core of `e`, when the axes of stage `s` of the plan have the tracks `axes`.
  track follow_core(id s, ix e, const track* axes) const {
    const index_values& values = b_.values;
    const plan& p = *b_.program;
    const ix_node& term = p.terms[e];
    if (term.axes == 0) return {0, 0, values[e], values[e]};
    if (term.kind == ix_kind::axis) return axes[term.a];
    if (const ix inner = under_rule(p, e); inner != none) return follow_core(s, inner, axes);
    track a = follow_core(s, term.a, axes), b = follow_core(s, term.b, axes);
    const bool by_number = p.terms[term.b].axes == 0;
    if (term.kind == ix_kind::add || term.kind == ix_kind::subtract) {
      if (term.kind == ix_kind::subtract) b = scaled(b, -1);
      if (a.step != 0 && b.step != 0 && a.loop != b.loop) b = halted(b);
      return {a.step != 0 ? a.loop : b.loop, a.step + b.step, a.low + b.low, a.high + b.high};
    }
    if (term.kind == ix_kind::multiply && term.affine) return by_number ? scaled(a, b.low) : scaled(b, a.low);
    if (term.kind == ix_kind::multiply && by_number) return scaled(a, b.low);
    if (term.kind == ix_kind::modulo && by_number && b.low > 0) return {0, 0, 0, b.low - 1};
    if (term.kind == ix_kind::divide && by_number && b.low > 0) {
      if (a.step % b.low != 0) a = halted(a);
      return {a.loop, a.step / b.low, round_down(a.low, b.low) / b.low, round_down(a.high, b.low) / b.low};
    }
    const interval all = values.over(e, b_.domain_of(s));
    return {0, 0, all.low, all.high};
  }

  index_t counts[max_rank]{};  ///< of the tiles along each loop

 private:
  const binding& b_;
};

/// Narrows the interior of a stage, from its ends inwards, to where a condition is met.
inline void narrow_interior(const binding& b, const stage& s, const condition& each, box& interior) {
  const plan& p = *b.program;
  const auto is_met = [&] {
    return each.is_guard ? b.values.over(each.term, interior).low > 0
                         : equals_core(b.values, each.term, interior);
  };
  if (interior.empty(p.rank_of(s)) || is_met()) return;
  const axis_set axes = p.terms[each.term].axes & ~s.reduced;
  interval& along = interior[axes == 0 ? 0 : __builtin_ctz(axes)];
  const interval all = along;
  const index_t centre = (all.low + all.high) / 2;
  const auto retreat = [&](index_t& end, index_t edge, index_t inward) {
    end = edge;
    for (index_t margin = 1; end != centre && !is_met(); margin += margin < 4 ? 1 : margin)
      end = edge + inward * smaller(margin, magnitude(centre - edge));
  };
  along = {centre, centre};
  if (axes == 0 || !is_met()) {
    along = {0, -1};
    return;
  }
  retreat(along.low, all.low, 1);
  retreat(along.high, all.high, -1);
}

}  // namespace einloom::detail::gpu::tiled
