// Device memory as a space for tensors: allocation and copies, in the order of the current stream.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include <einloom/core/storage.hpp>
#include <einloom/cuda/allocator.hpp>
#include <einloom/cuda/faults.hpp>
#include <einloom/cuda/staging.hpp>

namespace einloom::detail {
namespace gpu {

/// The device that holds `element`, or -1 for managed and pinned memory, which every device can reach.
/// `running` is as for `allocator::find`.
inline int locate(const void* element, int running = -1) {
  const int owner = lasting<allocator>().find(element, running);
  if (owner >= 0) return owner;
  cudaPointerAttributes found{};
  check(cudaPointerGetAttributes(&found, element), "cudaPointerGetAttributes");
  if (found.type == cudaMemoryTypeUnregistered &&
      device_attribute(cudaDevAttrPageableMemoryAccess, current_device()) == 0)
    throw cuda::error("a device span points at host memory, or at memory that has been freed");
  return found.type == cudaMemoryTypeDevice ? found.device : -1;
}

/// Comes before the current stream is given work on an operand or a destination that is not empty. It checks
/// the device, and keeps a tensor's memory from being reused until that work is done.
inline void admit(const void* element) {
  const int running = current_device(), owner = locate(element, running);
  if (owner < 0 || owner == running) return;
  throw cuda::error(
      (message() << "an operand is on device " << index_t{owner} << ", but device " << index_t{running}
                 << " is to run; set el::cuda::gpu{.device}, or copy it with el::to<el::device>")
          .text(),
      cudaErrorInvalidDevice);
}

/// Makes the device that holds `element` current, with its stream, and admits the element.
class context_of : context {
 public:
  explicit context_of(const void* element) : context({.device = locate(element)}) { admit(element); }
};

/// Makes the stream of `waiting`'s device wait for what that of `ahead`'s has been given.
inline void order_devices(const void* ahead, const void* waiting) {
  using event_owner = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, void (*)(cudaEvent_t)>;
  event_owner event(nullptr, [](cudaEvent_t own) { succeeded(cudaEventDestroy(own)); });
  {
    const context_of entered(ahead);
    cudaEvent_t made = nullptr;
    check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "cudaEventCreateWithFlags");
    event.reset(made);
    check(cudaEventRecord(made, current_stream()), "cudaEventRecord");
  }
  const context_of entered(waiting);
  check(cudaStreamWaitEvent(current_stream(), event.get(), 0), "cudaStreamWaitEvent");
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

  /// Between two devices, it is ordered on the streams of both.
  EINLOOM_NOINLINE static void copy(void* to, const void* from, std::size_t bytes) {
    const int to_device = gpu::locate(to), from_device = gpu::locate(from);
    if (to_device < 0 || from_device < 0 || to_device == from_device) {
      const gpu::context_of entered(to_device < 0 ? from : to);
      gpu::admit(from);
      gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu::current_stream()),
                 "cudaMemcpyAsync");
      return;
    }
    gpu::order_devices(from, to);
    {
      const gpu::context_of entered(to);
      gpu::check(cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, gpu::current_stream()),
                 "cudaMemcpyPeerAsync");
    }
    gpu::order_devices(to, from);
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
    gpu::throw_reported_fault();
  }

  /// Bytes of zero that no one writes, enough for any element.
  EINLOOM_NOINLINE static const void* zero_element() {
    struct alignas(16) element_bytes {
      std::byte at[16];
    };
    static const void* const place = gpu::new_pinned<element_bytes>();
    return place;
  }

  /// While one lives, work goes to the device that holds an element.
  using visit = gpu::context_of;
  static bool is_here(const void* element) { return gpu::locate(element) == gpu::current_device(); }
};

}  // namespace einloom::detail
