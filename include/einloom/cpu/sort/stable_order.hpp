// The indices that sort a contiguous line, with equal elements in their first order.
//
// An index goes in the low bits of a 64-bit *item*, and as much of its key as fits in the high ones. Items
// are all different, so any sort of them is stable. Those that agree in the high bits are sorted again by the
// rest of their keys.
#pragma once

#include <cstdint>

#include <einloom/cpu/sort/keys.hpp>
#include <einloom/cpu/sort/quicksort.hpp>
#include <einloom/cpu/sort/runs.hpp>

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
    if constexpr (last_word == 0) {
      const two_runs<T, Target> runs(line_, length_, keys_.flip != 0);
      if (runs.found()) return runs.write_indices(indices);
      if (length_ >= 512 && write_by_counting(indices)) return;
    }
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

  /// A counting sort by way of a hash table. It gives up once it has met too many different keys.
  bool write_by_counting(index_t* indices) const {
    constexpr int slot_bits = 10, slots = 1 << slot_bits, most_keys = 256, most_probes = 8;
    const stable_order own = *this;
    key held[slots + most_probes];
    index_t counts[slots + most_probes]{}, distinct[most_keys], count = 0;
    const auto first_slot = [](key x) {
      const auto mixed = static_cast<item_bits>(x) * 0x9e3779b97f4a7c15U;
      return static_cast<int>((mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15U >> (64 - slot_bits));
    };
    for (index_t k = 0; k < own.length_; ++k) {
      const key x = own.keys_.word(own.line_ + k, 0);
      int slot = first_slot(x);
      for (int probes = 0; counts[slot] != 0 && held[slot] != x; ++slot) {
        if (++probes == most_probes) return false;
      }
      if (counts[slot]++ != 0) continue;
      if (count == smaller<index_t>(most_keys, own.length_ / 16)) return false;
      distinct[count++] = held[slot] = x;
    }
    const auto count_of = [&](key x) -> index_t& {
      int slot = first_slot(x);
      while (held[slot] != x) ++slot;
      return counts[slot];
    };
    quicksort<index_t, Target>::sort(distinct, count);
    for (index_t k = 0, start = 0; k < count; ++k)
      start += std::exchange(count_of(static_cast<key>(distinct[k])), start);
    for (index_t k = 0; k < own.length_; ++k) indices[count_of(own.keys_.word(own.line_ + k, 0))++] = k;
    return true;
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
