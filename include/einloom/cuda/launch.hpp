// Starts a kernel.
#pragma once

#include <climits>
#include <cstddef>

#include <einloom/core/config.hpp>
#include <einloom/cuda/error.hpp>
#include <einloom/cuda/limits.hpp>

namespace einloom::detail::gpu {

struct launch_shape {
  index_t blocks;
  int threads;
  index_t shared_bytes = 0;
};

/// The block that a kernel's body is to be. In a subprogram, each resident block is several in turn.
struct virtual_block {
  unsigned index;
  int kept;       ///< where it has shared memory of its own for every step of a scan, or `none`
  bool has_kept;  ///< an earlier step has filled that
};

/// A kernel that wants more must ask for it.
inline constexpr index_t shared_without_opting_in = 48 * 1024;

[[noreturn]] EINLOOM_NOINLINE inline void fail_launch(cudaError_t status, const launch_shape& shape,
                                                      const char* call = "cudaLaunchKernel") {
  fail_call(status, (message() << call << " of " << shape.blocks << " blocks of " << index_t{shape.threads}
                               << " threads, with " << shape.shared_bytes << " bytes of shared memory,")
                        .text());
}

/// Name a kernel as `kernel<typename unaliased<Flat>::type>`. nvcc's host code would otherwise spell `Flat`
/// by the alias that made it, and so name a program's lambda, which does not compile.
template <class Flat>
struct unaliased {
  using type = Flat;
};

template <class Arguments>
void allow_shared_bytes(void (*kernel)(Arguments), index_t bytes) {
  if (bytes <= shared_without_opting_in) return;
  // Always the most, as another thread may be about to launch this kernel with more than we need.
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, current_device())),
        "cudaFuncSetAttribute");
}

template <class Arguments>
void launch(void (*kernel)(Arguments), const launch_shape& shape, cudaStream_t stream,
            const Arguments& given) {
  if (shape.blocks == 0) return;
  if (shape.blocks > INT_MAX) fail_launch(cudaErrorInvalidConfiguration, shape);
  allow_shared_bytes(kernel, shape.shared_bytes);
  void* pointers[] = {const_cast<Arguments*>(&given)};
  const cudaError_t status = cudaLaunchKernel(kernel, dim3(static_cast<unsigned>(shape.blocks)),
                                              dim3(static_cast<unsigned>(shape.threads)), pointers,
                                              static_cast<std::size_t>(shape.shared_bytes), stream);
  if (!succeeded(status)) fail_launch(status, shape);
}

}  // namespace einloom::detail::gpu
