// The matrix product of matmul_schedules.hpp, and five schedules for it on a GPU. Each adds one idea.
#pragma once

#include <einloom/cuda.hpp>

#include "matmul_schedules.hpp"

struct one_thread_each;
struct shared_tiles;
struct register_tiles;
struct virtual_threads;
struct double_buffered;

/// A block takes 16 x 16 results, and each thread one of them. It reads both factors from global memory.
template <>
struct el::schedule_traits<one_thread_each, el::cuda::gpu> {
  static constexpr el::schedule value = el::schedule().tile("c", {16, 16}).threads("c", {16, 16});
};

/// The block fetches 16 terms of each factor into shared memory, where every element serves 16 threads.
template <>
struct el::schedule_traits<shared_tiles, el::cuda::gpu> {
  static constexpr el::schedule value =
      el::schedule().tile("c", {16, 16, 16}).threads("c", {16, 16}).cache_factors("c");
};

/// A thread keeps 8 x 8 sums in registers, so 16 reads of shared memory feed 64 multiplications.
inline constexpr el::schedule large_tiles = el::schedule().tile("c", {128, 128, 8}).threads("c", {16, 16});

template <>
struct el::schedule_traits<register_tiles, el::cuda::gpu> {
  static constexpr el::schedule value = large_tiles.cache_factors("c");
};

/// Its sums are 2 x 2 groups that lie half a tile apart. Neighbouring threads then read neighbouring banks.
template <>
struct el::schedule_traits<virtual_threads, el::cuda::gpu> {
  static constexpr el::schedule value = large_tiles.virtual_threads("c", {2, 2}).cache_factors("c");
};

/// The next terms are fetched while these are multiplied, with one barrier for each step in place of two.
template <>
struct el::schedule_traits<double_buffered, el::cuda::gpu> {
  static constexpr el::schedule value = large_tiles.virtual_threads("c", {2, 2}).cache_factors("c", 2);
};
