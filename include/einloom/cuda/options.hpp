// How to evaluate on a GPU, for one call or for a scope.
#pragma once

#include <cstddef>
#include <span>

#include <einloom/core/scope.hpp>
#include <einloom/cuda/devices.hpp>
#include <einloom/cuda/stream_marks.hpp>

namespace einloom {
namespace detail::gpu {

/// A stream, or none. The null stream is one: the default.
class optional_stream {
 public:
  constexpr optional_stream() = default;
  constexpr optional_stream(cudaStream_t stream) : stream_(stream), given_(true) {}

  constexpr operator cudaStream_t() const { return stream_; }
  constexpr bool has_value() const { return given_; }

 private:
  cudaStream_t stream_ = nullptr;
  bool given_ = false;
};

}  // namespace detail::gpu

namespace cuda {

/// Also names the GPU as a target, as in `kernel_count<E, cuda::gpu>`. What is not set is left to the
/// enclosing `scope`.
struct gpu {
  /// A `cudaStream_t`. Outside every scope it is the default stream.
  detail::gpu::optional_stream stream{};
  /// Outside every scope it is the one that `cudaSetDevice` chose.
  int device = -1;
  /// Device memory. If it is not empty, scratch comes from here. `workspace_bytes` gives its size.
  std::span<std::byte> workspace{};
  /// Whether large plain products may go to cuBLASLt. If a scope says no, so it is for all that is inside.
  bool use_cublas = true;
};

}  // namespace cuda

namespace detail {

namespace gpu {

/// The options that a scope has replaced. `left_device` is theirs if it chose another, and otherwise -1.
struct outer_scope {
  cuda::gpu options;
  int left_device;
  const outer_scope* next;
};

inline thread_local const outer_scope* outer_scopes = nullptr;

/// A stream and a workspace belong to one device, so each device has its own innermost scope.
inline cuda::gpu scope_on(int number) {
  if (number < 0 || number == current_device()) return scoped_options<cuda::gpu>;
  for (const outer_scope* outer = outer_scopes; outer != nullptr; outer = outer->next) {
    if (outer->left_device == number) return outer->options;
  }
  return {};
}

}  // namespace gpu

/// `given`, with what it leaves open taken from this thread's scope.
inline cuda::gpu with_scope(const cuda::gpu& given) {
  const cuda::gpu scoped = gpu::scope_on(given.device);
  return {given.stream.has_value() ? given.stream : scoped.stream,
          given.device >= 0 ? given.device : scoped.device,
          given.workspace.empty() ? scoped.workspace : given.workspace,
          given.use_cublas && scoped_options<cuda::gpu>.use_cublas};
}

namespace gpu {

/// Out of line, so that files that disagree on the meaning of the null stream still use one.
EINLOOM_NOINLINE inline cudaStream_t default_stream() noexcept {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  return cudaStreamPerThread;
#else
  return nullptr;
#endif
}

inline cudaStream_t current_stream() noexcept {
  const cudaStream_t stream = scoped_options<cuda::gpu>.stream;
  return stream != nullptr ? stream : default_stream();
}

/// Makes its options, and their device, current for this thread, and restores both.
class context {
 public:
  explicit context(const cuda::gpu& options) : context(with_scope(options), scoped_options<cuda::gpu>) {}
  context(const context&) = delete;
  context& operator=(const context&) = delete;
  EINLOOM_NOINLINE ~context() {
    const cudaStream_t stream = scoped_options<cuda::gpu>.stream;
    if (stream != nullptr && stream != outer_.options.stream) leave_stream(stream);
    scoped_options<cuda::gpu> = outer_.options;
    outer_scopes = outer_.next;
  }

 private:
  EINLOOM_NOINLINE context(const cuda::gpu& inner, const cuda::gpu& outer)
      : device_(inner.device), outer_{outer, device_.left(), outer_scopes} {
    scoped_options<cuda::gpu> = inner;
    outer_scopes = &outer_;
  }

  on_device device_;
  outer_scope outer_;
};

}  // namespace gpu

template <>
class applied_options<cuda::gpu> : public gpu::context {
  using context::context;
};

}  // namespace detail

namespace cuda {

/// The stream on which this thread's work is queued now. A kernel launched on it is ordered with that work.
inline cudaStream_t current_stream() noexcept { return detail::gpu::current_stream(); }

}  // namespace cuda
}  // namespace einloom
