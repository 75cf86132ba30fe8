// How a kernel tells the host of an index that is out of range, and `sync`, which throws it.
#pragma once

#include <cstddef>
#include <mutex>
#include <new>

#include <einloom/core/shape.hpp>
#include <einloom/cuda/capture.hpp>
#include <einloom/cuda/options.hpp>
#include <einloom/cuda/seam.hpp>
#include <einloom/plan/lines.hpp>

namespace einloom {
namespace detail::gpu {

/// It is in pinned host memory, which every device can write, so a run without faults costs no copy.
struct index_fault {
  enum : int { clear, claimed, written };
  static constexpr int of_quantile = -2;  ///< in place of an axis
  int state = clear;
  int axis = 0;
  index_t index = 0, extent = 0;
};

inline thread_local index_fault* own_fault_slot = nullptr;

/// A new `T` in pinned memory that is never freed, as a graph or a prepared evaluation may outlive its
/// thread.
template <class T>
EINLOOM_NOINLINE T* new_pinned() {
  struct page {
    std::mutex lock;
    T *next = nullptr, *end = nullptr;
  };
  page& places = lasting<page>();
  const std::lock_guard<std::mutex> locked(places.lock);
  if (places.next == places.end) {
    constexpr std::size_t count = 4096 / sizeof(T);
    const beside_capture allowed;
    void* block = nullptr;
    check(cudaHostAlloc(&block, count * sizeof(T), cudaHostAllocPortable | cudaHostAllocMapped),
          "cudaHostAlloc");
    places.next = static_cast<T*>(block);
    places.end = places.next + count;
  }
  return new (places.next++) T{};
}

/// The calling thread's. It stays valid for ever.
inline index_fault* fault_slot() {
  if (own_fault_slot == nullptr) own_fault_slot = new_pinned<index_fault>();
  return own_fault_slot;
}

#ifdef EINLOOM_KERNELS
/// The first report since the last synchronisation is kept.
__device__ inline void report(index_fault* slot, index_t index, int axis, index_t extent) {
  if (atomicCAS(&slot->state, int{index_fault::clear}, int{index_fault::claimed}) != index_fault::clear)
    return;
  slot->index = index;
  slot->axis = axis;
  slot->extent = extent;
  __threadfence_system();
  atomicExch(&slot->state, int{index_fault::written});
}
#endif

inline void throw_reported_fault() {
  index_fault* const slot = own_fault_slot;
  if (slot == nullptr || __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE) != index_fault::written) return;
  const index_t index = slot->index, extent = slot->extent;
  const int axis = slot->axis;
  __atomic_store_n(&slot->state, int{index_fault::clear}, __ATOMIC_RELEASE);
  if (axis == index_fault::of_quantile) fail_with<error>(bad_quantile);
  fail_index(index, axis, extent);
}

/// Waiting would invalidate the capture.
inline void refuse_to_wait_in_capture(cudaStream_t stream) {
  if (capturing(stream)) {
    throw cuda::error("el::sync, item and el::to<el::host> cannot wait while a stream is being captured",
                      cudaErrorStreamCaptureUnsupported);
  }
}

}  // namespace detail::gpu

/// Waits for the current stream. Throws `index_error` if a kernel of this thread's met an index out of range.
inline void sync(const cuda::gpu& options = {}) {
  const detail::gpu::context entered(options);
  const cudaStream_t stream = detail::gpu::current_stream();
  detail::gpu::refuse_to_wait_in_capture(stream);
  const detail::gpu::beside_capture allowed;
  detail::gpu::check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  detail::gpu::throw_reported_fault();
}

}  // namespace einloom
