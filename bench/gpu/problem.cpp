// Moves a row's data to the device and back.
#include "gpu/problem.hpp"

#include <algorithm>
#include <utility>

#include <einloom/cuda/error.hpp>

namespace bench {
namespace {

using einloom::detail::gpu::check;

std::size_t unsigned_size(index bytes) { return static_cast<std::size_t>(bytes); }

void fill(void* memory, index bytes) {
  check(cudaMemsetAsync(memory, spoiled_byte, unsigned_size(bytes), nullptr), "cudaMemsetAsync");
}

/// Whole pages, so that the copy has no ragged end.
index copied_bytes(const row& definition) { return definition.traffic() / 2 / 4096 * 4096; }

}  // namespace

device_buffer allocate_on_device(index bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, unsigned_size(bytes)), "cudaMalloc");
  return device_buffer(memory);
}

device_problem::device_problem(std::unique_ptr<const sample> data)
    : sample_(std::move(data)),
      source_(allocate_on_device(copied_bytes(sample_->definition()))),
      target_(allocate_on_device(copied_bytes(sample_->definition()))) {
  index largest = 0;
  for (const operand& next : sample_->definition().operands) {
    pointers_.push_back(buffers_.emplace_back(allocate_on_device(next.bytes())).get());
    upload(pointers_.size() - 1);
    largest = std::max(largest, next.bytes());
  }
  fill(source_.get(), copied_bytes(sample_->definition()));
  download_ = allocate(largest);
}

void device_problem::upload(std::size_t operand) {
  const index bytes = sample_->definition().operands[operand].bytes();
  const void* const initial = sample_->initial(operand);
  if (initial == nullptr) return fill(pointers_[operand], bytes);
  check(cudaMemcpy(pointers_[operand], initial, unsigned_size(bytes), cudaMemcpyHostToDevice), "cudaMemcpy");
}

void device_problem::reset() {
  for (std::size_t i = 0; i < pointers_.size(); ++i) {
    if (sample_->definition().operands[i].role != role::input) upload(i);
  }
}

double device_problem::error() {
  double worst = 0;
  for (std::size_t i = 0; i < pointers_.size(); ++i) {
    const operand& next = sample_->definition().operands[i];
    check(cudaMemcpy(download_.get(), pointers_[i], unsigned_size(next.bytes()), cudaMemcpyDeviceToHost),
          "cudaMemcpy");
    const double own = sample_->error(i, download_.get());
    if (next.role == role::input && own != 0) upload(i);
    worst = std::max(worst, own);
  }
  return worst;
}

void device_problem::copy() const {
  check(cudaMemcpyAsync(target_.get(), source_.get(), unsigned_size(copied_bytes(sample_->definition())),
                        cudaMemcpyDeviceToDevice, nullptr),
        "cudaMemcpyAsync");
}

device_clock::device_clock(index filled_bytes)
    : filled_bytes_(filled_bytes), filled_(allocate_on_device(filled_bytes)) {
  check(cudaEventCreateWithFlags(&started_, cudaEventDefault), "cudaEventCreateWithFlags");
  check(cudaEventCreateWithFlags(&stopped_, cudaEventDefault), "cudaEventCreateWithFlags");
}

device_clock::~device_clock() {
  cudaEventDestroy(started_);
  cudaEventDestroy(stopped_);
}

void device_clock::start() const {
  fill(filled_.get(), filled_bytes_);
  check(cudaEventRecord(started_, nullptr), "cudaEventRecord");
}

double device_clock::stop() const {
  check(cudaEventRecord(stopped_, nullptr), "cudaEventRecord");
  check(cudaEventSynchronize(stopped_), "cudaEventSynchronize");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, started_, stopped_), "cudaEventElapsedTime");
  return static_cast<double>(milliseconds) / 1e3;
}

}  // namespace bench
