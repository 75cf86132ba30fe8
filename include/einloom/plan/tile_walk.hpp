// Walks the tiles of a nest. Most tiles are their neighbour moved along, so bounds are inferred for a few,
// and then it is proved that a whole run of tiles only shifts them.
#pragma once

#include <einloom/plan/regions.hpp>

namespace einloom::detail {

/// Finds how far `e` moves when a point moves by `shift`, if that is the same for all moves within `region`.
inline bool find_shift(const index_values& values, ix e, const box& region, const index_t* shift,
                       index_t& found) {
  const ix_node& term = values.pool->terms[e];
  found = term.kind == ix_kind::axis ? shift[term.a] : 0;
  if (term.axes == 0 || term.kind == ix_kind::axis) return true;
  index_t a = 0, b = 0;
  if (!find_shift(values, term.a, region, shift, a) || !find_shift(values, term.b, region, shift, b))
    return false;
  if (a == 0 && b == 0) return true;
  const interval x = values.over(term.a, region), y = values.over(term.b, region);
  const bool steady = y.low == y.high;
  const auto is = [&](bool holds, index_t distance) {
    found = distance;
    return holds;
  };
  switch (term.kind) {
    case ix_kind::add:
    case ix_kind::subtract: return is(true, index_arithmetic(term.kind, a, b));
    case ix_kind::stretch: return is(true, y.low == 1 ? 0 : a);
    case ix_kind::multiply:
      return is(steady || x.low == x.high,
                steady ? saturating_multiply(a, y.low) : saturating_multiply(x.low, b));
    case ix_kind::divide: return steady && y.low > 0 && is(a % y.low == 0, a / y.low);
    case ix_kind::modulo:
      if (!steady || y.low <= 0) return false;
      return a % y.low == 0 || is(index_arithmetic(ix_kind::divide, x.low, y.low) ==
                                      index_arithmetic(ix_kind::divide, x.high, y.low),
                                  a);
    case ix_kind::minimum:
    case ix_kind::maximum:
      return is(a == b || x.high <= y.low || y.high <= x.low,
                (x.high <= y.low) == (term.kind == ix_kind::minimum) ? a : b);
    case ix_kind::mirror:
      return is(mirror_direction(x, y) != 0, wrapping_multiply(a, mirror_direction(x, y)));
    default: return a == b || x.high < y.low || y.high < x.low;
  }
}

class tile_walk {
 public:
  /// `boxes` and `windows` are indexed by stage. With `reuses`, a tile builds on what the last one left.
  tile_walk(const binding& b, id n, box* boxes, stage_window* windows, bool reuses)
      : b_(b),
        p_(*b.program),
        n_(n),
        stages_(p_.nests[n].stages),
        loops_(p_.nests[n].loops),
        bound_(b.nests[n]),
        boxes_(boxes),
        how_{true, windows, reuses} {
    for (id s = stages_.first; s < stages_.end(); ++s) windows[s].started = false;
    for (int k = 0; k < loops_.count; ++k) {
      if (bound_.tile[bound_.order[k]] < bound_.extents[bound_.order[k]]) inner_ = bound_.order[k];
    }
  }

  /// Moves the windows to tile `number`. Returns how many of the tiles after it, and before `last`, would
  /// each move them by their `shift` again.
  index_t enter(index_t number, index_t last) {
    const box tile = tile_at(bound_, loops_.count, number);
    infer_boxes(b_, n_, tile, how_, boxes_);
    const bool continues = number == next_ && tile[inner_].low != 0;
    next_ = number + 1;
    if (!continues) return 0;
    const index_t most =
        smaller((bound_.extents[inner_] - 1 - tile[inner_].high) / bound_.tile[inner_], last - next_);
    if (most < 2 || !repeats(1)) return 0;
    // What ends a run is usually near the far edge.
    for (index_t short_by = 0; short_by < most - 1; short_by = 2 * short_by + 1) {
      if (repeats(most - short_by)) return most - short_by;
    }
    return 0;
  }

  /// Moves the windows over `count` of the tiles that `enter` promised.
  void glide(index_t count) {
    for (id s = stages_.first; s < stages_.end(); ++s) {
      stage_window& own = how_.windows[s];
      for (int k = 0; k < p_.rank_of(p_.stages[s]); ++k) {
        const index_t shift = own.shift[k] * count;
        own.held[k] = {own.held[k].low + shift, own.held[k].high + shift};
        own.fresh[k] = {own.fresh[k].low + shift, own.fresh[k].high + shift};
      }
    }
    next_ += count;
  }

 private:
  bool repeats(index_t count) const {
    for (id s = stages_.first; s < stages_.end(); ++s) {
      const stage& own = p_.stages[s];
      const stage_window& window = how_.windows[s];
      if (!window.repeats) return false;
      box swept = window.fresh;
      for (int k = 0; k < p_.rank_of(own); ++k) {
        const index_t shift = saturating_multiply(window.shift[k], count), extent = b_.stages[s].extents[k];
        if (shift < -window.held[k].low || shift >= extent - window.held[k].high) return false;
        (shift < 0 ? swept[k].low : swept[k].high) += shift;
      }
      if (window.idle || window.fresh.empty(p_.rank_of(own))) continue;
      for (id a = own.accesses.first; a < own.accesses.first + own.read_count; ++a) {
        if (p_.is_scratch(p_.accesses[a]) && !moves_with_source(s, p_.accesses[a], swept)) return false;
      }
    }
    return true;
  }

  bool moves_with_source(id s, const access& read, const box& swept) const {
    const plan_buffer& source = p_.buffers[read.buffer];
    const stage& writer = p_.stages[source.stage];
    if (writer.compute_at < loops_.first + inner_) return true;
    if (writer.compute_at != p_.stages[s].compute_at) return false;
    const dims& written = p_.tuples[p_.accesses[source.write].index];
    for (int d = 0; d < written.size; ++d) {
      const id axis = p_.plain_axis(written[d]);
      if (axis == none || has(b_.stages[source.stage].pinned | writer.reduced, axis)) continue;
      index_t shift = 0;
      if (!find_shift(b_.values, p_.tuples[read.index][d], swept, how_.windows[s].shift, shift) ||
          shift != how_.windows[source.stage].shift[axis])
        return false;
    }
    return true;
  }

  const binding& b_;
  const plan& p_;
  id n_;
  list_range stages_, loops_;
  const bound_nest& bound_;
  box* boxes_;
  inference how_;
  int inner_ = 0;  ///< the innermost loop that has several tiles
  index_t next_ = none;
};

}  // namespace einloom::detail
