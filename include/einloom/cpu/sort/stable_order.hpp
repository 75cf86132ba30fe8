// The indices that sort a contiguous line, with equal elements in their first order.
//
// An index goes in the low bits of a 64-bit *item*, and as much of its key as fits in the high ones. Items
// are all different, so any sort of them is stable. Those that agree in the high bits are sorted again by the
// rest of their keys.
#pragma once

#include <cstdint>

#include <einloom/cpu/sort/keys.hpp>
#include <einloom/cpu/sort/quicksort.hpp>

namespace einloom::detail::sorting {

template <class T, class Target>
class stable_order {
  using key = typename sortable<T>::key;
  using item_bits = std::uint64_t;
  static constexpr int last_word = sortable<T>::words - 1;

 public:
  stable_order(const T* line, index_t length, bool descending)
      : line_(line),
        length_(length),
        index_bits_(bits_in(static_cast<item_bits>(length))),
        keys_(descending) {}

  void write_all(index_t* indices) const {
    for (index_t k = 0; k < length_; ++k) indices[k] = k;
    arrange(indices, length_, 0);
  }

  /// The first `count` of them, which is not 0. `scratch` has room for a key of each element.
  void write_first(index_t* indices, index_t count, key* scratch) const {
    const key bound = key_of_rank(count - 1, scratch);
    index_t equal = 1, next = 0;
    for (index_t k = 0; k < count - 1; ++k) equal += scratch[k] == bound ? 1 : 0;
    for (index_t k = 0; next < count; ++k) {
      const key own = keys_.word(line_ + k, 0);
      if (own < bound || (own == bound && equal-- > 0)) indices[next++] = k;
    }
    arrange(indices, count, 0);
  }

  /// All indices: of the elements before that of rank `pivot`, of its equals, and of those after it.
  void write_parted(index_t* indices, index_t pivot, key* scratch) const {
    const key bound = key_of_rank(pivot, scratch);
    index_t less = 0, equal = 0;
    for (index_t k = 0; k < length_; ++k) {
      less += scratch[k] < bound ? 1 : 0;
      equal += scratch[k] == bound ? 1 : 0;
    }
    index_t next[] = {0, less, less + equal};
    for (index_t k = 0; k < length_; ++k) {
      const key own = keys_.word(line_ + k, 0);
      indices[next[int{own >= bound} + int{own > bound}]++] = k;
    }
  }

 private:
  static int bits_in(item_bits x) { return x == 0 ? 0 : 64 - __builtin_clzll(x); }

  key key_of_rank(index_t rank, key* scratch) const {
    keys_.make_tied(scratch, line_, length_);
    quicksort<key, Target>::select(scratch, length_, &rank, 1);
    return scratch[rank];
  }

  /// Sorts ascending indices by the words of their elements, from `word` on.
  void arrange(index_t* items, index_t count, int word) const {
    if (count < 2) return;
    const stable_order own = *this;  // No store to an item can change a local.
    key low = own.keys_.word(own.line_ + items[0], word), high = low;
    bool sorted = true;
    for (index_t k = 1; k < count; ++k) {
      const key next = own.keys_.word(own.line_ + items[k], word);
      sorted &= next >= high;
      low = smaller(low, next);
      high = larger(high, next);
    }
    if (sorted && word == last_word) return;
    if (low == high) return arrange(items, count, word + 1);

    const auto above_low = [&](key x) { return static_cast<item_bits>(x) - static_cast<item_bits>(low); };
    const int dropped = larger(bits_in(above_low(high)) + own.index_bits_ - 63, 0);
    for (index_t k = 0; k < count; ++k)
      items[k] |= static_cast<index_t>(above_low(own.keys_.word(own.line_ + items[k], word)) >>
                                       dropped << own.index_bits_);
    quicksort<index_t, Target>::sort(items, count);

    const index_t index_mask = (index_t{1} << own.index_bits_) - 1;
    const bool settled = dropped == 0 && word == last_word;
    for (index_t k = 0; k < count && settled; ++k) items[k] &= index_mask;
    for (index_t first = 0, end = 0; first < count && !settled; first = end) {
      const index_t last_alike = items[first] | index_mask;
      for (items[end++] &= index_mask; end < count && items[end] <= last_alike; ++end)
        items[end] &= index_mask;
      if (end - first > 1) arrange(items + first, end - first, dropped == 0 ? word + 1 : word);
    }
  }

  const T* line_;
  index_t length_;
  int index_bits_;
  line_keys<T, Target> keys_;
};

}  // namespace einloom::detail::sorting
