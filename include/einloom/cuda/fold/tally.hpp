// How one lane counts the terms of a fold. Unlike a `reduction`, a tally may have counted nothing, and may
// meet the tallies of any other terms.
//
//   empty()               has counted nothing
//   open(total)           starts a batch
//   add(batch, x, at)     counts x, which is at a later position than the rest of the batch
//   close(total, batch)   the new total
//   merge(a, b), finish(total)
#pragma once

#include <cstring>
#include <limits>
#include <type_traits>

#include <einloom/cuda/lanes.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

template <class To, class From>
EINLOOM_DEVICE To with_bytes_of(const From& from) {
  To to{};
  memcpy(static_cast<void*>(&to), &from, smaller(sizeof(To), sizeof(From)));
  return to;
}

template <op Op, class T>
struct plain_tally {
  using state = register_type<T>;
  using part = type_of<real_dtype(dtype_of<T>)>;
  static constexpr part identity = plain_reduction<Op, part, scalar_form>::identity;
  static constexpr part imaginary = Op == op::multiply ? part{} : identity;

  static EINLOOM_DEVICE state empty() { return with_bytes_of<state>(lanes<part, 2>{{identity, imaginary}}); }
  static EINLOOM_DEVICE state open(const state&) { return empty(); }
  template <class Index>
  static EINLOOM_DEVICE state add(const state& batch, const state& x, Index) {
    return merge(batch, x);
  }
  static EINLOOM_DEVICE state close(const state& total, const state& batch) { return merge(total, batch); }
  static EINLOOM_DEVICE state merge(const state& a, const state& b) { return apply<Op>(a, b); }
  static EINLOOM_DEVICE state finish(const state& total) { return total; }
};

template <bool Greatest, class T, class Index>
struct position_tally {
  using value = register_type<T>;
  static constexpr Index nowhere = std::numeric_limits<Index>::max();
  struct state {
    value best;
    Index at;
  };

  static EINLOOM_DEVICE state empty() {
    return {plain_tally<(Greatest ? op::maximum : op::minimum), T>::empty(), nowhere};
  }
  static EINLOOM_DEVICE state open(const state&) { return empty(); }
  static EINLOOM_DEVICE state add(const state& batch, const value& x, Index at) {
    return batch.at != nowhere && holds(batch.best, x) ? batch : state{x, at};
  }
  static EINLOOM_DEVICE state close(state total, state batch) { return merge(total, batch); }
  static EINLOOM_DEVICE state merge(state a, state b) {
    const bool first = a.at < b.at ? holds(a.best, b.best) : !holds(b.best, a.best);
    return {first ? a.best : b.best, first ? a.at : b.at};
  }
  static EINLOOM_DEVICE std::int64_t finish(const state& total) { return total.at == nowhere ? 0 : total.at; }

 private:
  /// Whether `best` is at least as good as a later `x`. NaN beats every number.
  static EINLOOM_DEVICE bool holds(const value& best, const value& x) {
    const bool ordered = Greatest ? apply<op::less_equal>(x, best) : apply<op::less_equal>(best, x);
    return ordered || apply<op::not_equal>(best, best);
  }
};

/// After each batch its shift moves to about the mean so far.
template <class T>
struct deviation_tally {
  using rule = deviation_reduction<T, scalar_form>;
  using state = typename rule::state;

  static EINLOOM_DEVICE state empty() { return {}; }
  static EINLOOM_DEVICE state open(const state& total) { return total; }
  template <class Index>
  static EINLOOM_DEVICE state add(state batch, T x, Index) {
    batch.shift = batch.count == 0 ? x : batch.shift;
    return rule::step(batch, x, 0);
  }
  static EINLOOM_DEVICE state close(const state&, const state& batch) {
    const T count = larger(batch.count, T{1});
    if constexpr (std::is_same_v<T, float>) {
      return rule::move_shift(batch, __fdividef(batch.sum, count));
    } else {
      return rule::move_shift(batch, batch.sum / count);
    }
  }
  static EINLOOM_DEVICE state merge(state a, state b) {
    if (a.count == 0) return b;
    if (b.count == 0) return a;
    return rule::combine(a, b);
  }
  static EINLOOM_DEVICE T finish(const state& total) { return total.count == 0 ? T{0} : rule::finish(total); }
};

template <reducer How, class T, class Index>
using tally = typename nth_type<static_cast<int>(How) - 1, plain_tally<op::add, T>,
                                plain_tally<op::multiply, T>, plain_tally<op::minimum, T>,
                                plain_tally<op::maximum, T>, position_tally<false, T, Index>,
                                position_tally<true, T, Index>, deviation_tally<T>>::type;

}  // namespace einloom::detail::gpu

#endif
