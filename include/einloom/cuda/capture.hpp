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

/// Sets `held` for as long as the graph that `stream` is being captured into, or an executable of it, lives.
inline void hold_for_graph(cudaStream_t stream, std::atomic<bool>& held) noexcept {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaGraph_t graph = nullptr;
  if (!succeeded(cudaStreamGetCaptureInfo(stream, &capture, nullptr, &graph))) return;
  if (capture != cudaStreamCaptureStatusActive) return;
  held = true;
  // If either call fails, the flag stays set: a leak is better than a graph that reads freed memory.
  const cudaHostFn_t let_go = [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = false; };
  cudaUserObject_t object = nullptr;
  if (succeeded(cudaUserObjectCreate(&object, &held, let_go, 1, cudaUserObjectNoDestructorSync)))
    succeeded(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
}

}  // namespace einloom::detail::gpu
