// An index expression without its boundary rules: its *core*. Away from the edges the two are equal, and the
// cores of a stencil's reads differ by constants.
#pragma once

#include <einloom/cuda/stage.hpp>
#include <einloom/graph/arguments.hpp>

namespace einloom::detail::gpu::tiled {

/// The greatest divisor of a coordinate that is taken for resampling, and not for a wrap.
inline constexpr index_t most_resampling = 8;

/// What the rule `e` gives where it does not apply, or `none` if `e` is no rule.
constexpr ix under_rule(const index_pool& p, ix e) {
  const ix_node& term = p.terms[e];
  if (term.axes == 0 || term.kind == ix_kind::axis) return none;
  const bool clamps = term.kind == ix_kind::minimum || term.kind == ix_kind::maximum;
  if (p.terms[term.b].axes != 0) return clamps && p.terms[term.a].axes == 0 ? term.b : none;
  const bool resamples = p.is_constant(term.b) && p.terms[term.b].value <= most_resampling;
  const bool wraps = term.kind == ix_kind::modulo && !resamples;
  return clamps || wraps || term.kind == ix_kind::mirror || term.kind == ix_kind::stretch ? term.a : none;
}

constexpr bool has_rule(const index_pool& p, ix e, bool only_wraps = false) {
  const ix_node& term = p.terms[e];
  if (term.axes == 0 || term.kind == ix_kind::axis) return false;
  if (under_rule(p, e) != none && (!only_wraps || term.kind == ix_kind::modulo)) return true;
  return has_rule(p, term.a, only_wraps) || has_rule(p, term.b, only_wraps);
}

/// Whether no rule in `e` changes anything in `region`.
inline bool equals_core(const index_values& values, ix e, const box& region) {
  const ix_node& term = values.pool->terms[e];
  if (term.axes == 0 || term.kind == ix_kind::axis) return true;
  const ix inner = under_rule(*values.pool, e);
  if (inner == none) return equals_core(values, term.a, region) && equals_core(values, term.b, region);
  const interval all = values.over(inner, region);
  const index_t bound = values[inner == term.a ? term.b : term.a];
  const bool idle = term.kind == ix_kind::minimum   ? all.high <= bound
                    : term.kind == ix_kind::maximum ? all.low >= bound
                    : term.kind == ix_kind::modulo  ? all.low >= 0 && all.high < bound
                    : term.kind == ix_kind::mirror  ? all.low >= 0 && all.high <= bound / 2
                                                    : bound != 1 || all == interval{0, 0};
  return idle && equals_core(values, inner, region);
}

/// A core as a sum. Its *regular* parts are known at compile time: each is of one axis, and rises by the same
/// in every period.
class course {
 public:
  /// Every period divides it.
  static constexpr index_t stretch_length = 64;

  constexpr course() = default;
  constexpr course(const index_pool& p, ix e) : p_(&p) { add(e, 1); }

  /// Of the regular parts.
  constexpr index_t at(const index_t* point) const {
    index_t total = constant_;
    for (const part& each : regular_) total += each.weight * value_of(each.term, point);
    return total;
  }
  constexpr index_t start() const {
    const index_t origin[max_rank]{};
    return at(origin);
  }
  /// Over `stretch_length` steps.
  constexpr index_t rise(int axis) const {
    index_t point[max_rank]{};
    point[axis] = stretch_length;
    return has(regular_axes, axis) ? at(point) - start() : 0;
  }
  constexpr index_t period(int axis) const {
    index_t longest = 1;
    for (const part& each : regular_)
      longest = has(p_->terms[each.term].axes, axis) ? larger(longest, period_of(each.term)) : longest;
    return longest;
  }
  constexpr bool is_regular() const { return others_.empty(); }

  /// Whether the two never move apart.
  constexpr bool is_parallel_to(const course& other) const {
    if (regular_axes != other.regular_axes || others_.size() != other.others_.size()) return false;
    for (id k = 0; k < others_.size(); ++k) {
      if (others_[k].term != other.others_[k].term || others_[k].weight != other.others_[k].weight)
        return false;
    }
    for (int k = 0; regular_axes >> k != 0; ++k) {
      if (rise(k) != other.rise(k)) return false;
    }
    return true;
  }

  axis_set regular_axes = 0, other_axes = 0;

 private:
  struct part {
    ix term = 0;
    index_t weight = 0;
  };

  constexpr bool is_modest(ix e) const {
    return p_->is_constant(e) && p_->terms[e].value > -(1 << 12) && p_->terms[e].value < 1 << 12;
  }

  constexpr void add(ix e, index_t weight) {
    const ix_node& term = p_->terms[e];
    if (const ix inner = under_rule(*p_, e); inner != none) return add(inner, weight);
    if (is_modest(e)) {
      constant_ += weight * term.value;
    } else if (term.kind == ix_kind::add || term.kind == ix_kind::subtract) {
      add(term.a, weight);
      add(term.b, term.kind == ix_kind::add ? weight : -weight);
    } else if (term.kind == ix_kind::multiply && is_modest(term.b) && weight == static_cast<short>(weight)) {
      add(term.a, weight * p_->terms[term.b].value);
    } else if (__builtin_popcount(term.axes) == 1 && period_of(e) != 0) {
      regular_.push({e, weight});
      regular_axes |= term.axes;
    } else {
      others_.push({e, weight});
      other_axes |= term.axes;
    }
  }

  /// A power of two, or 0 if there is none.
  constexpr index_t period_of(ix e) const {
    const ix_node& term = p_->terms[e];
    if (term.axes == 0 || term.kind == ix_kind::axis) return term.axes != 0 || is_modest(e) ? 1 : 0;
    if (const ix inner = under_rule(*p_, e); inner != none) return period_of(inner);
    const index_t a = period_of(term.a), b = period_of(term.b), by = p_->terms[term.b].value;
    if (a == 0 || b == 0) return 0;
    if (term.kind == ix_kind::add || term.kind == ix_kind::subtract) return larger(a, b);
    if (!p_->is_constant(term.b)) return 0;
    if (term.kind == ix_kind::multiply) return a;
    const bool divides = term.kind == ix_kind::divide || term.kind == ix_kind::modulo;
    return divides && by > 0 && (by & (by - 1)) == 0 && a * by <= most_resampling ? a * by : 0;
  }

  constexpr index_t value_of(ix e, const index_t* point) const {
    const ix_node& term = p_->terms[e];
    if (term.kind == ix_kind::axis) return point[term.a];
    if (term.axes == 0) return term.value;
    if (const ix inner = under_rule(*p_, e); inner != none) return value_of(inner, point);
    return index_arithmetic(term.kind, value_of(term.a, point), value_of(term.b, point));
  }

  const index_pool* p_ = nullptr;
  list<part> regular_, others_;
  index_t constant_ = 0;
};

#ifdef EINLOOM_KERNELS

constexpr int slot_among(const list<ix>& knowns, ix e) {
  int slot = 0;
  while (knowns[slot] != e) ++slot;
  return slot;
}

/// `Expression`, or its core, as a flat type. `Source` has the plan `p`, and an `outline` with `knowns`.
template <class Source, ix Expression, bool Core = false>
constexpr auto spell_in_nest() {
  constexpr ix_node term = Source::p.terms[Expression];
  if constexpr (term.kind == ix_kind::constant) {
    return number<term.value>{};
  } else if constexpr (term.axes == 0) {
    return known<slot_among(Source::outline.knowns, Expression)>{};
  } else if constexpr (term.kind == ix_kind::axis) {
    return coordinate<term.a>{};
  } else if constexpr (Core && under_rule(Source::p, Expression) != none) {
    return spell_in_nest<Source, under_rule(Source::p, Expression), true>();
  } else {
    return arithmetic<term.kind, decltype(spell_in_nest<Source, term.a, Core>()),
                      decltype(spell_in_nest<Source, term.b, Core>()), Source::p.terms[term.a].natural>{};
  }
}

#endif

}  // namespace einloom::detail::gpu::tiled
