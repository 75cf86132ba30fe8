// Arranges the three ways of a copy by tables, so that it has rows to copy whole or squares to transpose.
#pragma once

#include <utility>

#include <einloom/cpu/contract/seam.hpp>
#include <einloom/plan/binding.hpp>

namespace einloom::detail::contracting {

/// The most entries between two neighbours in memory that `split_middle` looks across.
inline constexpr index_t longest_period = 49;

class copy_arranger {
 public:
  /// The ways may be in any order.
  explicit copy_arranger(const table_copy& given) : c_(given) {}

  EINLOOM_NOINLINE void run(void (*copy)(const table_copy&)) {
    for (way* other : {&c_.outer, &c_.middle}) {
      if (to_step(*other) < to_step(c_.inner)) std::swap(*other, c_.inner);
    }
    if (from_step(c_.outer) < from_step(c_.middle)) std::swap(c_.outer, c_.middle);
    if (c_.outer.count == 1) {
      split_middle();
    } else {
      join_short_ways();
    }
    // What cannot be copied in rows or squares goes the long way.
    if (c_.inner.count < 4 && c_.middle.count >= 8) std::swap(c_.middle, c_.inner);
    const auto far_step = [&](const way& w) {
      return w.count == 1 ? 0 : c_.scatters ? w.to[1] - w.to[0] : w.from[1] - w.from[0];
    };
    const bool by_inner = magnitude(far_step(c_.inner)) > magnitude(far_step(c_.middle));
    c_.ahead = wrapping_multiply(far_step(by_inner ? c_.inner : c_.middle),
                                 larger<index_t>(1024 / (by_inner ? c_.middle : c_.inner).count, 8));
    copy(c_);
  }

 private:
  using way = table_copy::way;
  static constexpr index_t room = 256, no_offset = 0;

  static index_t step_of(const index_t* offsets, index_t count) {
    return count == 1                 ? index_max
           : offsets[1] == offsets[0] ? index_max - 1
                                      : magnitude(offsets[1] - offsets[0]);
  }
  static index_t to_step(const way& w) { return step_of(w.to, w.count); }
  static index_t from_step(const way& w) { return step_of(w.from, w.count); }

  /// A short way takes in another that continues it, as the rows of a tiny matrix do its columns.
  void join_short_ways() {
    if (c_.inner.count < 8 && to_step(c_.middle) == c_.inner.count) std::swap(c_.outer, c_.middle);
    way& part = c_.inner.count % 8 != 0 && to_step(c_.outer) == c_.inner.count ? c_.inner : c_.middle;
    if (part.count % 8 == 0 || part.count * c_.outer.count > room ||
        (&part == &c_.middle && from_step(c_.outer) != part.count))
      return;
    for (index_t k = 0, at = 0; k < c_.outer.count; ++k) {
      for (index_t i = 0; i < part.count; ++i, ++at) {
        to_[at] = c_.outer.to[k] + part.to[i];
        from_[at] = c_.outer.from[k] + part.from[i];
      }
    }
    part = {to_, from_, part.count * c_.outer.count};
    c_.outer = {&no_offset, &no_offset, 1};
  }

  /// If the source is contiguous only from each few entries of the middle way to the next few, those few
  /// become the outer way.
  void split_middle() {
    const way all = c_.middle;
    if (from_step(all) == 1 || from_step(c_.inner) == 1 || c_.outer.to[0] != 0 || c_.outer.from[0] != 0)
      return;
    index_t period = 2;
    while (period <= longest_period && period < all.count && all.from[period] != all.from[0] + 1) ++period;
    if (period > longest_period || all.count % period != 0 || all.count / period < 8 ||
        all.count / period > room)
      return;
    const index_t step = all.to[period] - all.to[0];
    for (index_t k = period; k < all.count; ++k) {
      if (all.from[k] != all.from[k - period] + 1 || all.to[k] != all.to[k - period] + step) return;
    }
    c_.outer = {all.to, all.from, period};
    c_.middle = {to_, from_, all.count / period};
    for (index_t k = 0; k < c_.middle.count; ++k) {
      to_[k] = k * step;
      from_[k] = k;
    }
  }

  table_copy c_;
  index_t to_[room], from_[room];
};

}  // namespace einloom::detail::contracting
