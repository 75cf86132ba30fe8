// A kernel is one peer's way to compute one row. A peer may have several for a row; its best counts.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "harness/row.hpp"

namespace bench {

struct arguments {
  const operand* operands;
  void* const* buffers;
  int threads;
  /// Whether einloom may call cuBLASLt, on a GPU.
  bool use_cublas = false;

  template <class T = float>
  T* data(int operand) const {
    return static_cast<T*>(buffers[operand]);
  }
  index extent(int operand, int axis) const {
    return operands[operand].shape[static_cast<std::size_t>(axis)];
  }
};

using kernel_function = void (*)(const arguments&);

struct kernel {
  std::string peer;
  std::string row;
  kernel_function run;
};

/// The kernels of every library that is loaded.
std::vector<kernel>& all_kernels();

/// A global of this type adds a peer's kernels, each given with the name of its row.
struct registration {
  registration(const char* peer, std::initializer_list<std::pair<const char*, kernel_function>> kernels);
};

/// Gives each thread one call of `body(first, count)`, on a share of `total` that starts at a multiple of 16.
template <class Body>
void split(index total, int threads, Body body) {
  if (threads == 1) return body(index{0}, total);
  const index share = ((total + threads - 1) / threads + 15) / 16 * 16;
#pragma omp parallel for num_threads(threads)
  for (index first = 0; first < total; first += share) body(first, std::min(share, total - first));
}

/// Calls `body(i)` for each position, on the threads of `a`.
template <class Body>
void for_each(index total, const arguments& a, Body body) {
  split(total, a.threads, [&](index first, index count) {
    for (index i = first; i < first + count; ++i) body(i);
  });
}

/// Calls `body(first, count)` for blocks of at most `block` positions, on the threads of `a`.
template <class Body>
void for_each_block(index total, index block, const arguments& a, Body body) {
  split(total, a.threads, [&](index first, index count) {
    for (index i = first; i < first + count; i += block) body(i, std::min(block, first + count - i));
  });
}

}  // namespace bench
