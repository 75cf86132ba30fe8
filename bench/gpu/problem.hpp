// The buffers of one row in device memory, which all its kernels share, and the clock that times them.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <vector>

#include "harness/kernel.hpp"
#include "harness/sample.hpp"

namespace bench {

struct free_on_device {
  void operator()(void* memory) const { cudaFree(memory); }
};
using device_buffer = std::unique_ptr<void, free_on_device>;

device_buffer allocate_on_device(index bytes);

class device_problem {
 public:
  explicit device_problem(std::unique_ptr<const sample> data);

  arguments operands() const { return {sample_->definition().operands.data(), pointers_.data(), 1}; }

  /// Restores what a run changes.
  void reset();

  /// As `problem::error`. It waits for the device.
  double error();

  /// Moves as many bytes as the row must, half of them read and half written.
  void copy() const;

 private:
  void upload(std::size_t operand);

  std::unique_ptr<const sample> sample_;
  std::vector<device_buffer> buffers_;
  std::vector<void*> pointers_;
  device_buffer source_, target_;
  buffer download_;
};

/// Times the work that is given to the default stream between `start` and `stop`.
class device_clock {
 public:
  /// `start` first fills so many bytes. That empties the cache, and the host queues the work meanwhile.
  explicit device_clock(index filled_bytes);
  device_clock(const device_clock&) = delete;
  device_clock& operator=(const device_clock&) = delete;
  ~device_clock();

  void start() const;
  /// In seconds.
  double stop() const;

 private:
  index filled_bytes_;
  device_buffer filled_;
  cudaEvent_t started_ = nullptr, stopped_ = nullptr;
};

}  // namespace bench
