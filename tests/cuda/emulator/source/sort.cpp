// CUB's radix sort of pairs, as work on a stream.
#include <algorithm>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include <einloom/cuda/sort/library.hpp>

namespace einloom::detail::gpu {

/// As in CUB, each pass over eight bits changes the buffer that holds the pairs, and the other is spoilt.
cudaError_t sort_pairs(void* scratch, std::size_t& bytes, std::uint64_t* (&keys)[2],
                       std::int64_t* (&values)[2], std::int64_t count, int bits, cudaStream_t stream) {
  const std::size_t needed = 256 + static_cast<std::size_t>(count);
  if (scratch == nullptr) {
    bytes = needed;
    return cudaSuccess;
  }
  if (bytes < needed || bits < 1 || bits > 64) return cudaErrorInvalidValue;
  struct call {
    std::uint64_t* keys[2];
    std::int64_t* values[2];
    std::size_t count;
    int bits, result;
  };
  // A captured graph may run it at any later time, so it is never freed.
  static auto* const calls = new std::list<call>;
  static std::mutex lock;
  const std::lock_guard<std::mutex> locked(lock);
  const int result = (bits + 7) / 8 % 2;
  calls->push_back(
      {{keys[0], keys[1]}, {values[0], values[1]}, static_cast<std::size_t>(count), bits, result});
  std::swap(keys[0], keys[result]);
  std::swap(values[0], values[result]);
  if (const cudaError_t status = cudaMemsetAsync(scratch, 0xff, needed, stream); status != cudaSuccess)
    return status;
  const auto run = [](void* erased) {
    const call& own = *static_cast<const call*>(erased);
    std::vector<std::pair<std::uint64_t, std::int64_t>> pairs(own.count);
    for (std::size_t k = 0; k < own.count; ++k) pairs[k] = {own.keys[0][k], own.values[0][k]};
    std::stable_sort(pairs.begin(), pairs.end(), [unused = 64 - own.bits](const auto& a, const auto& b) {
      return a.first << unused < b.first << unused;
    });
    for (std::size_t k = 0; k < own.count; ++k) {
      own.keys[own.result][k] = pairs[k].first;
      own.values[own.result][k] = pairs[k].second;
    }
    std::memset(own.keys[1 - own.result], 0xff, own.count * sizeof(std::uint64_t));
    std::memset(own.values[1 - own.result], 0xff, own.count * sizeof(std::int64_t));
  };
  return cudaLaunchHostFunc(stream, run, &calls->back());
}

}  // namespace einloom::detail::gpu
