// What a device allows a launch.
#pragma once

#include <einloom/core/config.hpp>
#include <einloom/cuda/devices.hpp>

namespace einloom::detail::gpu {

/// Whether every architecture that this file is built for has `mma.m16n8k16` and `cp.async`.
constexpr bool builds_for_tensor_cores() {
#ifdef __CUDA_ARCH_LIST__
  constexpr int ascending[] = {__CUDA_ARCH_LIST__};
  return ascending[0] >= 800;
#else
  return true;
#endif
}

struct device_limits {
  int multiprocessors;
  int threads_per_block;
  index_t shared_per_block;  ///< for a kernel that opts in
  index_t shared_per_multiprocessor;
  index_t cache_bytes;  ///< of the second level
  bool cooperates;
  int generation;  ///< the major part of its compute capability
};

/// Asked for once. A test may lower them.
struct known_limits {
  explicit known_limits(int number)
      : limits{device_attribute(cudaDevAttrMultiProcessorCount, number),
               device_attribute(cudaDevAttrMaxThreadsPerBlock, number),
               device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, number),
               device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, number),
               device_attribute(cudaDevAttrL2CacheSize, number),
               device_attribute(cudaDevAttrCooperativeLaunch, number) != 0,
               device_attribute(cudaDevAttrComputeCapabilityMajor, number)} {}

  device_limits limits;
};

inline const device_limits& current_limits() { return state_of<known_limits>(current_device()).limits; }

}  // namespace einloom::detail::gpu
