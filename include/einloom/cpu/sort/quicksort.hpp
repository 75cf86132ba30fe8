// Sorts signed keys of 32 or 64 bits, or only as far as some ranks need.
#pragma once

#include <limits>

#include <einloom/cpu/sort/network.hpp>
#include <einloom/cpu/sort/partition.hpp>

namespace einloom::detail::sorting {

/// Keys may lie in memory of another type, so they are only ever copied in and out as bytes.
template <class Key, class Target>
class quicksort {
  using V = simd::vector<Key, shuffles_by_table || sizeof(Key) == 4 ? simd::width : sizeof(Key)>;
  static constexpr index_t lanes = simd::lane_count<V>, few = 16 * lanes;

 public:
  static void sort(Key* keys, index_t count) {
    if (count <= few) return sort_few<V>(keys, count);
    select(keys, count, nullptr, 0);
  }

  /// Puts in place the keys of these ranks, and of the next ones, and parts the others at them.
  static void select(Key* keys, index_t count, const index_t* ranks, index_t rank_count) {
    const quicksort whole(keys, rank_count > 64 ? nullptr : ranks, rank_count);
    whole.run(keys, count, {std::numeric_limits<Key>::min(), std::numeric_limits<Key>::max()}, false);
  }

 private:
  struct bounds {
    Key low, high;
  };

  quicksort(const Key* start, const index_t* ranks, index_t rank_count)
      : start_(start), ranks_(ranks), rank_count_(rank_count) {}

  bool is_wanted(const Key* keys, index_t count) const {
    for (index_t k = 0; k < rank_count_ && ranks_ != nullptr; ++k) {
      if (ranks_[k] + 1 >= keys - start_ && ranks_[k] < keys - start_ + count) return true;
    }
    return ranks_ == nullptr;
  }

  static bounds measure(const Key* keys, index_t count) {
    V low = simd::load_bundle<V>(keys + count - lanes), high = low, other_low = low, other_high = low;
    for (index_t at = 0; at + lanes < count; at += 2 * lanes) {
      V a = simd::load_bundle<V>(keys + at),
        b = simd::load_bundle<V>(keys + smaller(at + lanes, count - lanes));
      put_in_order(a, b);
      low = std::exchange(other_low, a < low ? a : low);
      high = std::exchange(other_high, b > high ? b : high);
    }
    bounds found{low[0], high[0]};
    for (int k = 0; k < lanes; ++k)
      found = {smaller(found.low, smaller(low[k], other_low[k])),
               larger(found.high, larger(high[k], other_high[k]))};
    return found;
  }

  /// The median of an even sample, and whether all of that is one key.
  static bool sample(const Key* keys, index_t count, Key& median) {
    const index_t size = count > 64 * few ? few : smaller<index_t>(few, 16), step = (count / size - 1) | 1;
    Key chosen[few];
    for (index_t k = 0; k < size; ++k) chosen[k] = simd::load_bundle<Key>(keys + step / 2 + k * step);
    sort_few<V>(chosen, size);
    median = chosen[size / 2];
    return chosen[0] == chosen[size - 1];
  }

  /// After a `lopsided` split the next pivot halves the range of the keys. That can happen only as often as a
  /// key has bits, so no order of the input takes quadratic time.
  void run(Key* keys, index_t count, bounds range, bool lopsided) const {
    while (range.low != range.high && is_wanted(keys, count)) {
      if (count <= few) return sort_few<V>(keys, count);
      Key pivot = 0;
      if (lopsided || sample(keys, count, pivot)) range = measure(keys, count);
      if (range.low == range.high) return;
      if (lopsided) pivot = (range.low >> 1) + (range.high >> 1) + (range.low & range.high & 1);
      pivot = smaller<Key>(pivot, range.high - 1);
      const index_t lower = partition_keys(keys, count, pivot), upper = count - lower;
      lopsided = !lopsided && smaller(lower, upper) < count / 16;
      if (lower < upper) {
        run(keys, lower, {range.low, pivot}, false);
        keys += lower;
        range.low = pivot + 1;
      } else {
        run(keys + lower, upper, {pivot + 1, range.high}, false);
        range.high = pivot;
      }
      count = larger(lower, upper);
    }
  }

  const Key* start_;
  const index_t* ranks_;  ///< null for all
  index_t rank_count_;
};

}  // namespace einloom::detail::sorting
