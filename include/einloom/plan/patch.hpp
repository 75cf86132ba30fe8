// Follows index expressions along two axes at once, to find a rectangle in which they are affine.
#pragma once

#include <einloom/plan/affine.hpp>

namespace einloom::detail {

/// A value, and how it changes along a line and from line to line.
struct incline {
  index_t value, step, line_step;
};

/// The `lines` x `length` points from `point` on. Each expression that is followed may cut it down, in its
/// length first. Lines are `pitch` apart along `across`, which may be the same axis as `along`.
class patch {
 public:
  patch(const index_values& values, const index_t* point, int along, int across, index_t most_length,
        index_t most_lines, index_t pitch = 1)
      : length(most_length),
        lines(most_lines),
        values_(values),
        point_(point),
        along_(along),
        across_(across),
        pitch_(pitch) {
    for (ix& e : known_) e = none;
  }

  incline follow(ix e) {
    const ix_node& term = values_.pool->terms[e];
    if (term.axes == 0) return {values_[e], 0, 0};
    if (term.kind == ix_kind::axis)
      return {point_[term.a], term.a == along_ ? 1 : 0, term.a == across_ ? pitch_ : 0};
    // The coordinates of a reshape share most of their terms.
    const id place = e & (remembered - 1);
    if (known_[place] != e) {
      results_[place] = combine(term);
      known_[place] = e;
    }
    return results_[place];
  }

  index_t length, lines;

 private:
  static constexpr id remembered = 128;

  /// The pieces of every kind of expression are convex, so one that holds the corners holds all.
  EINLOOM_NOINLINE incline combine(const ix_node& term) {
    const incline a = follow(term.a), b = follow(term.b);
    if (a.step == 0 && b.step == 0) {
      const slope each = slope_of(term.kind, {a.value, a.line_step}, {b.value, b.line_step}, lines);
      return {each.value, 0, each.step};
    }
    const slope line = slope_of(term.kind, {a.value, a.step}, {b.value, b.step}, length);
    if (lines == 1 || (a.line_step == 0 && b.line_step == 0)) return {line.value, line.step, 0};
    const slope first = slope_of(term.kind, {a.value, a.line_step}, {b.value, b.line_step}, lines);
    if (slope_of(term.kind, at_end(a), at_end(b), lines).step != first.step) lines = 1;
    return {line.value, line.step, first.step};
  }

  slope at_end(const incline& x) const {
    return {index_arithmetic(ix_kind::add, x.value, saturating_multiply(x.step, length - 1)), x.line_step};
  }

  const index_values& values_;
  const index_t* point_;
  int along_, across_;
  index_t pitch_;
  ix known_[remembered];
  incline results_[remembered];
};

}  // namespace einloom::detail
