// The one call of CUB, Thrust's lower layer. The tests put another header in its place, as for the seam.
#pragma once

#include <cuda_runtime.h>

#ifdef __CUDACC__

#include <cstddef>
#include <cstdint>
#include <cub/device/device_radix_sort.cuh>

namespace einloom::detail::gpu {

/// A stable sort of `keys[0]` by their lowest `bits`, and of `values[0]` with them. The second of each pair
/// is room for as many, and the two change places if the result is there. With a null `scratch` it only
/// sets `bytes`.
template <class Key, class Value>
cudaError_t sort_pairs(void* scratch, std::size_t& bytes, Key* (&keys)[2], Value* (&values)[2],
                       std::int64_t count, int bits, cudaStream_t stream) {
  cub::DoubleBuffer<Key> key_pair(keys[0], keys[1]);
  cub::DoubleBuffer<Value> value_pair(values[0], values[1]);
  const cudaError_t status =
      cub::DeviceRadixSort::SortPairs(scratch, bytes, key_pair, value_pair, count, 0, bits, stream);
  keys[0] = key_pair.Current();
  keys[1] = key_pair.Alternate();
  values[0] = value_pair.Current();
  values[1] = value_pair.Alternate();
  return status;
}

}  // namespace einloom::detail::gpu

#endif
