// Device memory as a space for tensors: allocation and copies, in the order of the current stream.
#pragma once

#include <cstddef>

#include <einloom/core/storage.hpp>
#include <einloom/cuda/allocator.hpp>
#include <einloom/cuda/faults.hpp>
#include <einloom/cuda/staging.hpp>

namespace einloom::detail {
namespace gpu {

/// The device that holds `element`. Every device can reach managed and pinned memory, so for those it is
/// `running`.
inline int locate(const void* element, int running) {
  const int owner = lasting<allocator>().note_use(element, running);
  if (owner >= 0) return owner;
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, element), "cudaPointerGetAttributes");
  if (found.type == cudaMemoryTypeUnregistered &&
      device_attribute(cudaDevAttrPageableMemoryAccess, running) == 0)
    throw cuda::error("a device span points at host memory, or at memory that has been freed");
  return found.type == cudaMemoryTypeDevice ? found.device : running;
}

/// Comes before the current stream is given work on an operand or a destination that is not empty. It checks
/// the device, and keeps a tensor's memory from being reused until that work is done.
inline void admit(const void* element) {
  const int running = current_device(), owner = locate(element, running);
  if (owner == running) return;
  throw cuda::error(
      (message() << "an operand is on device " << index_t{owner} << ", but device " << index_t{running}
                 << " is to run; set el::cuda::gpu{.device}, or copy it with el::to<el::device>")
          .text(),
      cudaErrorInvalidDevice);
}

/// Makes the device that holds `element` current, and so keeps the current stream only if it is that
/// device's.
class context_of : context {
 public:
  explicit context_of(const void* element) : context({.device = locate(element, current_device())}) {
    locate(element, current_device());
  }
};

/// Makes `waiting` wait for what `stream`, of the current device, has been given so far.
class stream_point {
 public:
  explicit stream_point(cudaStream_t stream) {
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    const cudaError_t status = cudaEventRecord(event_, stream);
    if (status != cudaSuccess) succeeded(cudaEventDestroy(event_));
    check(status, "cudaEventRecord");
  }
  stream_point(const stream_point&) = delete;
  stream_point& operator=(const stream_point&) = delete;
  ~stream_point() { succeeded(cudaEventDestroy(event_)); }

  void hold_back(cudaStream_t waiting) const {
    check(cudaStreamWaitEvent(waiting, event_, 0), "cudaStreamWaitEvent");
  }

 private:
  cudaEvent_t event_ = nullptr;
};

/// The copy is ordered on the streams of both devices, as `context_of` chooses them.
inline void copy_between_devices(void* to, int to_device, const void* from, int from_device,
                                 std::size_t bytes) {
  const cudaStream_t reading = (context_of(from), current_stream());
  const context_of at_destination(to);
  const cudaStream_t writing = current_stream();
  (on_device(from_device), stream_point(reading)).hold_back(writing);
  check(cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, writing), "cudaMemcpyPeerAsync");
  const stream_point copied(writing);
  const on_device at_source(from_device);
  copied.hold_back(reading);
}

}  // namespace gpu

template <>
struct memory<device> {
  EINLOOM_NOINLINE static buffer allocate(std::size_t bytes, contents initial) {
    buffer made = gpu::lasting<gpu::allocator>().allocate(bytes);
    if (initial == contents::zeros)
      gpu::check(cudaMemsetAsync(made.data(), 0, bytes, gpu::current_stream()), "cudaMemsetAsync");
    return made;
  }

  EINLOOM_NOINLINE static void copy(void* to, const void* from, std::size_t bytes) {
    const int running = gpu::current_device();
    const int to_device = gpu::locate(to, running), from_device = gpu::locate(from, running);
    if (to_device != from_device) return gpu::copy_between_devices(to, to_device, from, from_device, bytes);
    const gpu::context_of entered(to);
    gpu::locate(from, to_device);
    gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu::current_stream()), "cudaMemcpyAsync");
  }

  EINLOOM_NOINLINE static void copy_from_host(void* to, const void* from, std::size_t bytes) {
    const gpu::context_of entered(to);
    gpu::upload(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes,
                gpu::current_stream());
  }

  EINLOOM_NOINLINE static void copy_to_host(void* to, const void* from, std::size_t bytes) {
    const gpu::context_of entered(from);
    gpu::refuse_to_wait_in_capture(gpu::current_stream());
    gpu::download(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes,
                  gpu::current_stream());
    sync();
  }
};

}  // namespace einloom::detail
