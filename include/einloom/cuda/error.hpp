// How the failure of a CUDA call is reported.
#pragma once

#include <cuda_runtime.h>

#include <einloom/core/error.hpp>
#include <einloom/core/message.hpp>

namespace einloom {
namespace cuda {

/// A CUDA call that failed, or work that the device cannot do.
struct error : einloom::error {
  using einloom::error::error;
  error(const char* text, cudaError_t status) : einloom::error(text), status_(status) {}

  /// What the runtime returned, or `cudaErrorInvalidValue` where einloom itself refused.
  cudaError_t code() const noexcept { return status_; }

 private:
  cudaError_t status_ = cudaErrorInvalidValue;
};

}  // namespace cuda

namespace detail::gpu {

/// Takes a failure off the runtime's record, where the user's next `cudaGetLastError` would find it.
inline bool succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
  return status == cudaSuccess;
}

/// Whether a query of an event or a stream has found unfinished work. A failure is left for the next call to
/// meet.
inline bool is_pending(cudaError_t answer) noexcept {
  if (cudaPeekAtLastError() == answer) succeeded(answer);
  return answer == cudaErrorNotReady;
}

[[noreturn]] EINLOOM_NOINLINE inline void fail_call(cudaError_t status, const char* call) {
  message text;
  text << call << " failed with " << cudaGetErrorName(status) << ": " << cudaGetErrorString(status);
  if (status == cudaErrorInsufficientDriver) text << " (there is no NVIDIA driver, or it is too old)";
  if (status == cudaErrorNoKernelImageForDevice) text << " (give nvcc this GPU's -arch)";
  throw cuda::error(text.text(), status);
}

inline void check(cudaError_t status, const char* call) {
  if (!succeeded(status)) fail_call(status, call);
}

}  // namespace detail::gpu
}  // namespace einloom
