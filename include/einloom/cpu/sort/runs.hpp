// The short cut for a line that is in order or in reverse order, or is two such *runs*.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cpu/sort/keys.hpp>

namespace einloom::detail::sorting {

template <class T, class Target>
class two_runs {
  using key = typename sortable<T>::key;

 public:
  /// Other lines show what they are within a few elements.
  two_runs(const T* line, index_t length, bool descending) : line_(line), length_(length), keys_(descending) {
    if (length < least_length) return;
    first_ = run_from(0);
    second_ = run_from(first_.count);
  }

  bool found() const { return length_ >= least_length && first_.count + second_.count == length_; }

  void write_elements(T* to) const {
    if (first_.count == length_ && first_.step == 1) {
      __builtin_memcpy(static_cast<void*>(to), line_, static_cast<std::size_t>(length_) * sizeof(T));
    } else {
      merge([to, from = line_](index_t at, index_t index) {
        __builtin_memcpy(static_cast<void*>(to + at), from + index, sizeof(T));
      });
    }
  }

  void write_indices(index_t* to) const {
    merge([to](index_t at, index_t index) { to[at] = index; });
    if (!first_.turns_ties && !second_.turns_ties) return;
    const two_runs own = *this;
    for (index_t first = 0, end = 1; first < own.length_; first = end++) {
      while (end < own.length_ && own.is_same(to[end], to[first]) && to[end] < to[end - 1]) ++end;
      for (index_t low = first, high = end - 1; low < high; ++low, --high)
        to[low] = std::exchange(to[high], to[low]);
    }
  }

 private:
  static constexpr index_t least_length = 64;

  /// From its least element on.
  struct run {
    index_t start = 0, count = 0, step = 1;
    bool turns_ties = false;  ///< it goes backward through equal elements
  };

  key key_at(index_t k) const { return keys_.word(line_ + k, 0); }
  bool is_same(index_t a, index_t b) const { return key_at(a) == key_at(b); }

  template <bool Falls>
  run measure(index_t begin) const {
    index_t last = begin;
    bool ties = false;
    if constexpr (sizeof(T) == sizeof(key)) {
      using V = simd::vector<key>;
      const auto keys_at = [&](index_t k) EINLOOM_LAMBDA_INLINE {
        return simd::as<V>(sortable<T>::order::tie_key(simd::load_bundle<simd::bits_of<V>>(line_ + k)) ^
                           keys_.flip);
      };
      V equal{};
      for (; last + simd::lane_count<V> < length_; last += simd::lane_count<V>) {
        const V own = keys_at(last), next = keys_at(last + 1);
        if (simd::any(Falls ? next > own : own > next)) break;
        if constexpr (Falls) equal |= own == next;
      }
      ties = simd::any(equal);
    }
    for (;
         last + 1 < length_ && (Falls ? key_at(last + 1) <= key_at(last) : key_at(last) <= key_at(last + 1));
         ++last)
      ties = ties || is_same(last, last + 1);
    return {Falls ? last : begin, last + 1 - begin, Falls ? -1 : 1, Falls && ties};
  }

  run run_from(index_t begin) const {
    if (begin == length_) return {};
    const run rising = measure<false>(begin), falling = measure<true>(begin);
    return falling.count > rising.count ? falling : rising;
  }

  /// Calls `put(place, index)` in sorted order.
  template <class Put>
  void merge(Put put) const {
    const two_runs own = *this;
    run a = first_, b = second_;
    index_t at = 0;
    for (key x = own.key_at(a.start), y = own.key_at(b.start); b.count != 0;) {
      if (y < x) {
        put(at++, b.start);
        if (--b.count != 0) y = own.key_at(b.start += b.step);
      } else {
        put(at++, a.start);
        if (--a.count != 0) {
          x = own.key_at(a.start += a.step);
        } else {
          a = std::exchange(b, a);
        }
      }
    }
    for (index_t k = 0; k < a.count && a.step == 1; ++k) put(at + k, a.start + k);
    for (index_t k = 0; k < a.count && a.step != 1; ++k) put(at + k, a.start - k);
  }

  const T* line_;
  index_t length_;
  line_keys<T, Target> keys_;
  run first_, second_;
};

}  // namespace einloom::detail::sorting
