// The kernels around a radix sort, and of a search. Each thread takes one element.
#pragma once

#include <cstdint>

#include <einloom/cuda/faults.hpp>
#include <einloom/cuda/lanes.hpp>
#include <einloom/plan/lines.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

inline constexpr int sort_threads = 256;

template <class T>
EINLOOM_DEVICE sortable<T> load_sortable(const T* element) {
  sortable<T> made;
  for (int k = 0; k < made.parts; ++k)
    made.at[k] = load(reinterpret_cast<const typename sortable<T>::part_bits*>(element) + k);
  return made;
}

/// `Work` has a `count`, and is called with each number below it.
template <class Work>
__global__ void __launch_bounds__(sort_threads) each_element_kernel(const __grid_constant__ Work work) {
  const index_t at = index_t{blockIdx.x} * sort_threads + threadIdx.x;
  if (at < work.count) work(at);
}

/// An *item* is the number of an element, counted through one line after another.
template <class T>
struct make_sort_keys {
  static constexpr int word_bits = 8 * sizeof(typename sortable<T>::part);

  index_t count;
  lines<const T> in;
  std::uint64_t* keys;
  index_t* items;
  int word;  ///< of the element, or `none`
  bool descending;
  bool starts;     ///< the items are not there yet
  bool with_line;  ///< its number goes above the word

  EINLOOM_DEVICE void operator()(index_t at) const {
    using order = typename sortable<T>::order;
    const index_t item = starts ? at : load(items + at), line = item / in.length;
    std::uint64_t key = 0;
    if (word != none) {
      const auto own = load_sortable(in[line] + (item - line * in.length) * in.step).word(word);
      key = (static_cast<typename order::bits>(descending ? ~own : own) ^ order::sign) >> order::padding;
    }
    if (with_line) key |= static_cast<std::uint64_t>(line) << (word == none ? 0 : word_bits % 64);
    store(keys + at, key);
    if (starts) store(items + at, item);
  }
};

/// Writes the start of each sorted line, as its indices or as its elements.
template <class Out, class T, bool Indices>
struct write_sorted {
  index_t count;
  lines<Out> out;
  lines<const T> in;
  const index_t* items;

  EINLOOM_DEVICE void operator()(index_t at) const {
    const index_t line = at / out.length, place = at - line * out.length;
    const index_t index = load(items + line * in.length + place) - line * in.length;
    if constexpr (Indices) {
      store(out[line] + place * out.step, index);
    } else {
      store(reinterpret_cast<typename sortable<T>::part_bits*>(out[line] + place * out.step),
            load_sortable(in[line] + index * in.step).at[0]);
    }
  }
};

template <class T>
struct write_selected {
  index_t count;
  T *first, *second;
  lines<const T> in;
  lines<const index_t> ranks;
  const index_t* items;
  index_fault* faults;

  EINLOOM_DEVICE void operator()(index_t at) const {
    using bits = typename sortable<T>::part_bits;
    const index_t line = at / ranks.length,
                  rank = load(ranks[line] + (at - line * ranks.length) * ranks.step);
    if (rank < 0) return report(faults, rank, index_fault::of_quantile, in.length);
    for (int next = 0; next < 2; ++next) {
      bits found = 0;
      if (in.length != 0) {
        const index_t item = load(items + line * in.length + smaller(rank + next, in.length - 1));
        found = load_sortable(in[line] + (item - line * in.length) * in.step).at[0];
      }
      store(reinterpret_cast<bits*>((next == 0 ? first : second) + at), found);
    }
  }
};

template <class As, sought Sought, class Out, class T, class Value>
struct search_sorted {
  index_t count;
  Out* out;
  const T* sorted;
  index_t length;
  const Value* values;

  EINLOOM_DEVICE void operator()(index_t at) const {
    const auto own = load_sortable(values + at).template as<As>();
    index_t place = 0;
    for (index_t left = length; left > 0; left /= 2) {
      const auto other = load_sortable(sorted + place + left / 2).template as<As>();
      if (Sought == sought::right ? !precedes(own, other) : precedes(other, own)) place += left - left / 2;
    }
    if constexpr (Sought == sought::member) {
      store(out + at, place < length && is_same_number(load_sortable(sorted + place).template as<As>(), own));
    } else {
      store(out + at, place);
    }
  }
};

}  // namespace einloom::detail::gpu

#endif
