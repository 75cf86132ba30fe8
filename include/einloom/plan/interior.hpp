// Finds the interior of a stage: the box around its centre in which no boundary rule applies, so that
// clamped, mirrored, wrapped and guarded reads are plain walks through memory.
#pragma once

#include <einloom/plan/binding.hpp>

namespace einloom::detail {

/// The axes along which an access may stop being affine, or its guard may change.
inline axis_set bounded_axes(const plan& p, const access& a) {
  axis_set axes = p.terms[a.guard].axes;
  const dims& index = p.tuples[a.index];
  for (int d = 0; d < index.size; ++d) axes |= p.terms[index[d]].affine ? 0 : p.terms[index[d]].axes;
  return axes;
}

/// Whether, throughout `region`, access `a` is a read at the form `form`, or else one value.
inline bool is_plain_over(const binding& b, id a, const box& region, affine_form& form) {
  const access& own = b.program->accesses[a];
  if (own.buffer == none) {
    const interval value = b.values.over(b.program->tuples[own.index][0], region);
    form = {value.low};
    return value.low == value.high;
  }
  return b.values.over(own.guard, region).low > 0 && find_form(b, a, region, form);
}

class interior_finder {
 public:
  interior_finder(binding& b, id s)
      : b_(b),
        p_(*b.program),
        stage_(p_.stages[s]),
        domain_(b.domain_of(s)),
        interior_(b.stages[s].interior) {}

  void find() {
    interior_ = domain_;
    if (domain_.empty(p_.rank_of(stage_))) return;
    axis_set bounded = 0;
    for (id a = stage_.accesses.first; a < reads_end(); ++a) {
      if (is_candidate(a) && !is_unguarded(a)) bounded |= bounded_axes(p_, p_.accesses[a]);
    }
    // A window's own axis is best kept whole, but a total over the image must leave out its edges too.
    if (stage_.has_range() || (bounded & stage_.reduced) == 0 ||
        start_along(bounded) <= start_along(bounded & ~stage_.reduced)) {
      start_along(bounded & ~stage_.reduced);
    } else {
      start_along(bounded);
    }
    for (id a = stage_.accesses.first; a < reads_end(); ++a) {
      b_.accesses[a].has_interior = is_candidate(a) && is_plain_over(b_, a, interior_, form_);
      if (b_.accesses[a].has_interior && !is_unguarded(a))
        b_.accesses[a].bounded = bounded_axes(p_, p_.accesses[a]);
    }
    for (int k = 0; k < p_.rank_of(stage_); ++k) {
      grow(k, interior_[k].low, 0, 1);
      grow(k, interior_[k].high, domain_[k].high, -1);
    }
    for (id a = stage_.accesses.first; a < reads_end(); ++a) {
      bound_access& own = b_.accesses[a];
      if (!own.has_interior || own.affine) continue;
      // Another read may have narrowed an axis along which this one holds throughout.
      box region = domain_;
      for (int k = 0; k < p_.rank_of(stage_); ++k)
        region[k] = has(own.bounded, k) ? interior_[k] : domain_[k];
      own.has_interior = is_plain_over(b_, a, region, own.form);
    }
  }

 private:
  id reads_end() const { return stage_.accesses.first + stage_.read_count; }

  bool is_candidate(id a) const {
    const access& own = p_.accesses[a];
    return own.looked_up == 0 && (!b_.accesses[a].affine || own.guard != one);
  }

  /// Whether `a` is an affine read whose guard turns out to hold everywhere.
  bool is_unguarded(id a) const {
    return b_.accesses[a].affine && b_.values.over(p_.accesses[a].guard, domain_).low > 0 &&
           p_.accesses[a].buffer != none;
  }

  /// Narrows the interior to the centre of `axes`, and counts the reads that are plain there.
  int start_along(axis_set axes) {
    for (int k = 0; k < p_.rank_of(stage_); ++k) {
      const index_t centre = domain_[k].high / 2, reach = domain_[k].size() >= 16 ? 2 : 0;
      interior_[k] = has(axes, k) ? interval{centre - reach, centre + reach} : domain_[k];
    }
    int count = 0;
    for (id a = stage_.accesses.first; a < reads_end() && stage_.reduced != 0; ++a)
      count += is_candidate(a) && is_plain_over(b_, a, interior_, form_) ? 1 : 0;
    return count;
  }

  /// Moves one end of the interior to `edge`, or to within a few of the first points inward that will do.
  void grow(int axis, index_t& end, index_t edge, index_t inward) {
    const index_t start = end;
    for (index_t margin = 0; margin < (start - edge) * inward; margin += margin < 4 ? 1 : margin) {
      end = edge + margin * inward;
      bool plain = true;
      for (id a = stage_.accesses.first; a < reads_end() && plain; ++a)
        plain = !has(b_.accesses[a].bounded, axis) || is_plain_over(b_, a, interior_, form_);
      if (plain) return;
    }
    end = start;
  }

  binding& b_;
  const plan& p_;
  const stage& stage_;
  box domain_;
  box& interior_;
  affine_form form_;
};

[[gnu::cold]] inline void find_interior(binding& b, id s) { interior_finder(b, s).find(); }

}  // namespace einloom::detail
