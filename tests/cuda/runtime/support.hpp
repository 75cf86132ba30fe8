// What the runtime's cases share.
#pragma once

#include <vector>

#include "cuda/cases.hpp"

namespace einloom::cases {

using vector = cuda::tensor<float, 1>;
using matrix = cuda::tensor<float, 2>;

inline void must(cudaError_t status) { detail::gpu::check(status, "a call of the test's"); }

/// It does not synchronise with the default stream, unless it is `blocking`.
class own_stream {
 public:
  explicit own_stream(bool blocking = false) {
    must(cudaStreamCreateWithFlags(&stream_, blocking ? cudaStreamDefault : cudaStreamNonBlocking));
  }
  own_stream(const own_stream&) = delete;
  ~own_stream() { cudaStreamDestroy(stream_); }

  cudaStream_t get() const { return stream_; }
  cuda::gpu options() const { return {.stream = stream_}; }

 private:
  cudaStream_t stream_ = nullptr;
};

/// `first`, `first + step` and so on.
inline std::vector<double> ramp(index_t count, double first, double step) {
  std::vector<double> values;
  for (index_t i = 0; i < count; ++i) values.push_back(first + step * static_cast<double>(i));
  return values;
}

/// 0, 1, 2 and so on, ready for any stream.
inline vector counting(index_t count) {
  vector x = arange<float, device>(count);
  el::sync();
  return x;
}

template <class X>
outcome holds(const X& x, const std::vector<double>& wanted) {
  return close(to<host>(x), wanted, 0);
}

#ifdef EINLOOM_EMULATED
/// Once all work is done, and all memory that can be freed has been.
inline std::size_t settled_bytes() {
  for (int pass = 0; pass < 2; ++pass) {
    for (int number = emulator::settings().devices; number-- > 0;) {
      const scope entered{cuda::gpu{.device = number}};
      static_cast<void>(empty<float, device>(1));
      must(cudaDeviceSynchronize());
    }
  }
  return emulator::allocated_bytes();
}

/// How often the host has waited for the device.
inline std::int64_t waits() {
  return emulator::calls_of("cudaStreamSynchronize") + emulator::calls_of("cudaDeviceSynchronize") +
         emulator::calls_of("cudaMemcpy") + emulator::calls_of("cudaFree");
}

inline std::int64_t allocations() {
  return emulator::calls_of("cudaMallocAsync") + emulator::calls_of("cudaMalloc") +
         emulator::calls_of("cudaHostAlloc");
}
#endif

}  // namespace einloom::cases
