// Index expressions as strides. With the real extents and strides in hand, most accesses are affine,
// even a reshape's: its divisions cancel when the operand is contiguous. The rest are affine in runs.
#pragma once

#include <einloom/graph/arguments.hpp>

namespace einloom::detail {

struct affine_form {
  index_t offset = 0;
  index_t steps[max_rank]{};

  index_t at(const box& region, int rank) const {
    index_t total = offset;
    for (int k = 0; k < rank; ++k) total = wrapping_add(total, wrapping_multiply(steps[k], region[k].low));
    return total;
  }
};

/// 1 if `mirror(a, b)` only rises with `a`, -1 if it only falls, and otherwise 0.
inline int mirror_direction(interval a, interval b) {
  const index_t length = index_arithmetic(ix_kind::subtract, a.high, a.low),
                rise = index_arithmetic(ix_kind::mirror, a.high, b.low) -
                       index_arithmetic(ix_kind::mirror, a.low, b.low);
  return b.low != b.high ? 0 : rise == length ? 1 : rise == -length ? -1 : 0;
}

/// Adds up weighted expressions over a box, as an affine form and some quotients that may yet cancel.
class linear_sum {
 public:
  linear_sum(const index_values& values, const box& region) : values_(values), region_(region) {}

  EINLOOM_NOINLINE void add(ix e, index_t weight) {
    const ix_node& term = values_.pool->terms[e];
    if (weight == 0) return;
    if (term.axes == 0) return add_number(values_[e], weight);
    if (term.kind == ix_kind::axis) {
      if (region_[term.a].size() <= 1) return add_number(region_[term.a].low, weight);
      form.steps[term.a] = wrapping_add(form.steps[term.a], weight);
      return;
    }
    const bool scalar_b = values_.pool->terms[term.b].axes == 0;
    if (term.kind == ix_kind::add || term.kind == ix_kind::subtract) {
      add(term.a, weight);
      add(term.b, term.kind == ix_kind::add ? weight : wrapping_multiply(weight, -1));
    } else if (term.kind == ix_kind::stretch) {
      add(term.a, values_[term.b] == 1 ? 0 : weight);
    } else if (term.kind == ix_kind::multiply && term.affine) {
      add(scalar_b ? term.a : term.b, wrapping_multiply(weight, values_[scalar_b ? term.b : term.a]));
    } else if (scalar_b && term.kind == ix_kind::multiply) {
      add(term.a, wrapping_multiply(weight, values_[term.b]));
    } else if (scalar_b && values_[term.b] > 0 &&
               (term.kind == ix_kind::divide || term.kind == ix_kind::modulo)) {
      if (term.kind == ix_kind::modulo) add(term.a, weight);
      add_quotient(term.a, values_[term.b],
                   term.kind == ix_kind::divide ? weight : wrapping_multiply(weight, -values_[term.b]));
    } else {
      add_piece(e, weight);
    }
  }

  /// Whether `form` is the whole sum.
  EINLOOM_NOINLINE bool settle() {
    for (int k = 0; k < quotient_count_ && !failed_; ++k) {
      const quotient q = quotients_[k];
      if (q.weight == 0) continue;
      linear_sum inner(values_, region_);
      inner.add(q.dividend, 1);
      failed_ = !inner.settle() || !add_divided(inner.form, q.divisor, q.weight);
    }
    return !failed_;
  }

  affine_form form;

 private:
  struct quotient {
    ix dividend;
    index_t divisor, weight;
  };

  void add_number(index_t value, index_t weight) {
    form.offset = wrapping_add(form.offset, wrapping_multiply(weight, value));
  }

  /// An expression that is affine in pieces counts if the box lies in one of them.
  void add_piece(ix e, index_t weight) {
    const ix_node& term = values_.pool->terms[e];
    const interval all = values_.over(e, region_);
    if (all.low == all.high) return add_number(all.low, weight);
    const interval a = values_.over(term.a, region_), b = values_.over(term.b, region_);
    if ((term.kind == ix_kind::minimum || term.kind == ix_kind::maximum) &&
        (a.high <= b.low || b.high <= a.low))
      return add((a.high <= b.low) == (term.kind == ix_kind::minimum) ? term.a : term.b, weight);
    if (term.kind == ix_kind::multiply && (a.low == a.high || b.low == b.high))
      return add(a.low == a.high ? term.b : term.a,
                 wrapping_multiply(weight, a.low == a.high ? a.low : b.low));
    const int direction = term.kind == ix_kind::mirror ? mirror_direction(a, b) : 0;
    failed_ = failed_ || direction == 0;
    add(term.a, wrapping_multiply(weight, direction));
    add_number(wrapping_add(all.low, wrapping_multiply(direction > 0 ? a.low : a.high, -direction)), weight);
  }

  void add_quotient(ix dividend, index_t divisor, index_t weight) {
    if (divisor == 1) return add(dividend, weight);
    int k = 0;
    while (k < quotient_count_ && (quotients_[k].dividend != dividend || quotients_[k].divisor != divisor))
      ++k;
    if (k == max_rank) {
      failed_ = true;
      return;
    }
    if (k == quotient_count_) quotients_[quotient_count_++] = {dividend, divisor, 0};
    quotients_[k].weight = wrapping_add(quotients_[k].weight, weight);
  }

  /// A quotient is affine if the terms that the divisor does not divide never reach another multiple of it.
  bool add_divided(const affine_form& dividend, index_t divisor, index_t weight) {
    interval rest{dividend.offset, dividend.offset};
    for (int k = 0; k < max_rank; ++k) {
      const index_t step = dividend.steps[k];
      if (step % divisor == 0) {
        form.steps[k] = wrapping_add(form.steps[k], wrapping_multiply(weight, step / divisor));
      } else {
        const index_t first = saturating_multiply(step, region_[k].low),
                      last = saturating_multiply(step, region_[k].high);
        rest = {index_arithmetic(ix_kind::add, rest.low, smaller(first, last)),
                index_arithmetic(ix_kind::add, rest.high, larger(first, last))};
      }
    }
    const index_t whole = index_arithmetic(ix_kind::divide, rest.low, divisor);
    add_number(whole, weight);
    return whole == index_arithmetic(ix_kind::divide, rest.high, divisor);
  }

  const index_values& values_;
  const box& region_;
  quotient quotients_[max_rank];
  int quotient_count_ = 0;
  bool failed_ = false;
};

/// A value, and how it changes with each step along an axis.
struct slope {
  index_t value, step;
};

/// A binary expression of `a` and `b`. Cuts `length` down to the steps for which that holds.
EINLOOM_INLINE slope slope_of(ix_kind kind, slope a, slope b, index_t& length) {
  const index_t value = index_arithmetic(kind, a.value, b.value);
  if (a.step == 0 && b.step == 0) return {value, 0};
  constexpr index_t tame = index_t{1} << 61;
  const auto is_tame = [](slope s) {
    return s.value > -tame && s.value < tame && s.step > -tame && s.step < tame;
  };
  if (!is_tame(a) || !is_tame(b)) {
    length = 1;
    return {value, 0};
  }
  // Holds while a distance of `room` is not used up, at `speed` a step.
  const auto until = [&](index_t room, index_t speed) {
    if (speed > 0) length = smaller(length, (speed == 1 ? room : room / speed) + 1);
  };
  const slope gap{a.value - b.value, a.step - b.step};
  switch (kind) {
    case ix_kind::add: return {value, a.step + b.step};
    case ix_kind::subtract: return {value, gap.step};
    case ix_kind::stretch: return {value, b.value == 1 ? 0 : a.step};
    case ix_kind::multiply:
      if (a.step != 0 && b.step != 0) length = 1;
      return {value,
              a.step == 0 ? saturating_multiply(a.value, b.step) : saturating_multiply(a.step, b.value)};
    case ix_kind::divide:
    case ix_kind::modulo: {
      if (b.step != 0 || b.value <= 0) break;
      if ((a.step <= 0 || a.step >= b.value) && a.step % b.value == 0)
        return {value, kind == ix_kind::divide ? a.step / b.value : 0};
      const index_t rest = kind == ix_kind::divide ? a.value - value * b.value : value;
      until(a.step > 0 ? b.value - 1 - rest : rest, a.step > 0 ? a.step : -a.step);
      return {value, kind == ix_kind::divide ? 0 : a.step};
    }
    case ix_kind::mirror: {
      if (b.step != 0 || b.value <= 0) break;
      const index_t rest = index_arithmetic(ix_kind::modulo, a.value, mirror_period(b.value));
      const bool rising = rest == value;
      const index_t step = rising ? a.step : -a.step;
      until(step > 0 ? b.value / 2 - value : value, step > 0 ? step : -step);
      return {value, step};
    }
    default:
      if (kind == ix_kind::equal && gap.value == 0 && gap.step != 0) break;
      if (gap.value < 0) until(-gap.value - 1, gap.step);
      if (gap.value >= 0) until(gap.value - (kind == ix_kind::equal ? 1 : 0), -gap.step);
      if (kind == ix_kind::less || kind == ix_kind::equal) return {value, 0};
      return {value, (gap.value < 0) == (kind == ix_kind::minimum) ? a.step : b.step};
  }
  length = 1;
  return {value, 0};
}

/// `e` from `point` onwards along `axis`. Cuts `length` down to the steps for which that holds.
EINLOOM_NOINLINE inline slope follow(const index_values& values, ix e, const index_t* point, int axis,
                                     index_t& length) {
  const ix_node& term = values.pool->terms[e];
  if (term.axes == 0) return {values[e], 0};
  if (term.kind == ix_kind::axis) return {point[term.a], term.a == axis ? 1 : 0};
  const slope a = follow(values, term.a, point, axis, length),
              b = follow(values, term.b, point, axis, length);
  return slope_of(term.kind, a, b, length);
}

}  // namespace einloom::detail
