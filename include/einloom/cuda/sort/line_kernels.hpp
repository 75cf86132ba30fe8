// The GPU's `line_kernels`. All lines go through one stable radix sort, with the number of its line at the
// top of each element's key. A key of more than 64 bits takes several, from its lowest word up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include <einloom/cuda/launch.hpp>
#include <einloom/cuda/memory.hpp>
#include <einloom/cuda/sort/kernels.hpp>
#include <einloom/cuda/sort/library.hpp>
#include <einloom/graph/index.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail {
namespace gpu {

template <class Work>
void launch_each(cudaStream_t stream, const Work& work) {
  launch(each_element_kernel<Work>,
         launch_shape{(work.count + sort_threads - 1) / sort_threads, sort_threads}, stream, work);
}

/// The items of all lines, each line in order. Its memory is freed behind the stream's work.
template <class T>
class sorted_items {
 public:
  sorted_items(cudaStream_t stream, const lines<const T>& in, bool descending) {
    const index_t count = in.count * in.length;
    if (count == 0) return;
    if (count > index_max / 64) throw std::bad_alloc();
    const index_t room = (count + 31) / 32 * 32;
    memory_ =
        memory<device>::allocate(static_cast<std::size_t>(4 * room) * sizeof(index_t), contents::unspecified);
    auto* const first = static_cast<std::uint64_t*>(memory_.data());
    std::uint64_t* keys[] = {first, first + room};
    index_t* items[] = {reinterpret_cast<index_t*>(first + 2 * room),
                        reinterpret_cast<index_t*>(first + 3 * room)};

    constexpr int word_bits = make_sort_keys<T>::word_bits, last_word = sortable<T>::words - 1;
    const int line_bits = in.count == 1 ? 0 : 64 - __builtin_clzll(static_cast<std::uint64_t>(in.count - 1));
    const int top = word_bits + line_bits <= 64 ? 0 : none;
    for (int word = last_word; word >= top; --word) {
      const bool with_line = word == top && line_bits != 0;
      launch_each(stream, make_sort_keys<T>{count, in, keys[0], items[0], word, descending, word == last_word,
                                            with_line});
      const int bits = (word == none ? 0 : word_bits) + (with_line ? line_bits : 0);
      std::size_t bytes = 0;
      check(sort_pairs(nullptr, bytes, keys, items, count, bits, stream), "cub::DeviceRadixSort");
      const buffer scratch = memory<device>::allocate(larger<std::size_t>(bytes, 1), contents::unspecified);
      check(sort_pairs(scratch.data(), bytes, keys, items, count, bits, stream), "cub::DeviceRadixSort");
    }
    items_ = items[0];
  }

  const index_t* data() const { return items_; }

 private:
  buffer memory_;
  const index_t* items_ = nullptr;
};

}  // namespace gpu

/// A whole sort also serves where less is asked.
template <>
struct line_kernels<cudaStream_t> {
  template <class T>
  static void sort(cudaStream_t stream, const lines<T>& out, const lines<const T>& in, bool descending,
                   index_t) {
    const gpu::sorted_items<T> items(stream, in, descending);
    gpu::launch_each(stream, gpu::write_sorted<T, T, false>{out.count * out.length, out, in, items.data()});
  }

  template <class T>
  static void order(cudaStream_t stream, const lines<index_t>& out, const lines<const T>& in, bool descending,
                    index_t) {
    const gpu::sorted_items<T> items(stream, in, descending);
    gpu::launch_each(stream,
                     gpu::write_sorted<index_t, T, true>{out.count * out.length, out, in, items.data()});
  }

  template <class T>
  static void select(cudaStream_t stream, const lines<T>& at, const lines<T>& after, const lines<const T>& in,
                     const lines<const index_t>& ranks) {
    const gpu::sorted_items<T> items(stream, in, false);
    gpu::launch_each(stream, gpu::write_selected<T>{at.count * at.length, at.data, after.data, in, ranks,
                                                    items.data(), gpu::fault_slot()});
  }

  template <class As, sought Sought, class Out, class T, class Value>
  static void search(cudaStream_t stream, Out* out, const lines<const T>& sorted, const Value* values,
                     index_t count) {
    gpu::launch_each(stream, gpu::search_sorted<As, Sought, Out, T, Value>{count, out, sorted.data,
                                                                           sorted.length, values});
  }
};

}  // namespace einloom::detail

#endif
