// What lets the runtime's bookkeeping go on while a stream is being captured into a CUDA graph.
#pragma once

#include <atomic>

#include <einloom/cuda/error.hpp>

namespace einloom::detail::gpu {

/// While one lives, this thread may allocate and query without invalidating a capture, on any thread.
class beside_capture {
 public:
  beside_capture() noexcept : exchanged_(succeeded(cudaThreadExchangeStreamCaptureMode(&mode_))) {}
  beside_capture(const beside_capture&) = delete;
  beside_capture& operator=(const beside_capture&) = delete;
  ~beside_capture() {
    if (exchanged_) succeeded(cudaThreadExchangeStreamCaptureMode(&mode_));
  }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  bool exchanged_;
};

/// Whether work given to `stream` now would not simply run. The default stream is closed while any stream
/// that synchronises with it is being captured.
inline bool capturing(cudaStream_t stream) noexcept {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
  return succeeded(status) ? capture != cudaStreamCaptureStatusNone
                           : status == cudaErrorStreamCaptureImplicit;
}

/// The graphs that use some memory. Each counts until it and its executables are destroyed and have finished.
class graph_holds {
 public:
  bool any() const { return count_ != 0; }

  /// Counts the graph that `stream` is being captured into, or returns false if there is none.
  bool add(cudaStream_t stream) noexcept {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    unsigned long long number = 0;
    cudaGraph_t graph = nullptr;
    if (stream == nullptr || !succeeded(cudaStreamGetCaptureInfo(stream, &capture, &number, &graph)))
      return false;
    if (capture != cudaStreamCaptureStatusActive) return capture != cudaStreamCaptureStatusNone;
    if (any() && number == latest_) return true;
    latest_ = number;
    // If either call fails, the count stays: a leak is better than a graph that reads freed memory.
    ++count_;
    const cudaHostFn_t let_go = [](void* count) { --*static_cast<std::atomic<int>*>(count); };
    cudaUserObject_t object = nullptr;
    if (succeeded(cudaUserObjectCreate(&object, &count_, let_go, 1, cudaUserObjectNoDestructorSync)))
      succeeded(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    return true;
  }

 private:
  std::atomic<int> count_ = 0;
  unsigned long long latest_ = 0;
};

}  // namespace einloom::detail::gpu
