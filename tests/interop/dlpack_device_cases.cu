// DLPack in device memory. The emulator runs work as late as it may, and stops at a use of freed memory.
#include <einloom/dlpack.hpp>

#include "cuda/runtime/support.hpp"

namespace einloom::cases {

CASE("the consumer's stream waits for the producer's, and the free for the consumer") {
  const own_stream producing, consuming;
  auto copy = empty<float, device>(100);
  el::sync();
  DLManagedTensorVersioned* out = nullptr;
  {
    const scope entered{producing.options()};
    out = to_dlpack(to<device>(arange<float>(100)), consuming.get());
  }
  CHECK(out->dl_tensor.device.device_type == kDLCUDA && out->dl_tensor.device.device_id == 0);
  must(cudaMemcpyAsync(copy.data(), out->dl_tensor.data, 400, cudaMemcpyDefault, consuming.get()));
  out->deleter(out);
  el::sync();
  el::sync(consuming.options());
  CHECK(holds(copy, ramp(100, 0, 1)));
}

CASE("the producer gets its memory back only after the work on it") {
  const std::vector<float> values{1, 2, 3};
  const own_stream stream;
  std::int64_t shape[] = {3};
  void* memory = nullptr;
  must(cudaMallocAsync(&memory, 12, nullptr));
  must(cudaMemcpy(memory, values.data(), 12, cudaMemcpyDefault));
  el::sync();
  DLManagedTensor given{{memory, {kDLCUDA, 0}, 1, {kDLFloat, 32, 1}, shape, nullptr, 0}, nullptr, nullptr};
  CHECK(throws<error>("el::device", [&] { from_dlpack<float, 1>(&given); }));

  given.deleter = [](DLManagedTensor* self) {
    cudaFreeAsync(std::exchange(self->dl_tensor.data, nullptr), nullptr);
    cudaStreamSynchronize(nullptr);
  };
  const scope entered{stream.options()};
  const vector copy = to<device>(from_dlpack<const float, 1, device>(&given));
  CHECK(given.dl_tensor.data == nullptr);
  CHECK(holds(copy, {1, 2, 3}));
}

}  // namespace einloom::cases
