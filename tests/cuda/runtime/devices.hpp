// Several devices. With one GPU, only the error for a device that is not there is checked.
#pragma once

#include "support.hpp"

namespace einloom::cases {

inline int device_of(const void* data) {
  cudaPointerAttributes found{};
  must(cudaPointerGetAttributes(&found, data));
  return found.device;
}

CASE("work and new tensors go to the device of the options") {
  using detail::gpu::current_device;
  int count = 0;
  must(cudaGetDeviceCount(&count));
  vector here = counting(6), y;
  CHECK(throws<cuda::error>("cudaSetDevice", [&] { assign(y, here * 2 + 1, cuda::gpu{.device = count}); }));
  if (count < 2) return;

  const cuda::gpu second{.device = 1};
  const own_stream stream;
  const scope outer{stream.options()};
  here = here * 2 + 1;
  vector there;
  {
    const scope entered{second};
    there = to<device>(here);
    CHECK(current_device() == 1 && device_of(there.data()) == 1);
    const vector flipped = to<device>(flip(here));
    CHECK(device_of(flipped.data()) == 1 && holds(flipped, ramp(6, 11, -2)));
  }
  // The copy has been ordered before this write, on another device's stream.
  here = here * 2 + 1;
  CHECK(current_device() == 0 && holds(here, ramp(6, 3, 4)));
  CHECK(holds(there, ramp(6, 1, 2)) && holds(flip(there), ramp(6, 11, -2)) && there.slice(1).item() == 3);

  CHECK(throws<cuda::error>("on device 1", [&] { here = there * 2 + 1; }));
  CHECK(throws<cuda::error>("on device 0", [&] { assign(here, there * 2 + 1, second); }));
  CHECK(holds(here, ramp(6, 3, 4)));

  const auto step = prepare(y, there * 2 + 1, second);
  step.run();
  CHECK(device_of(y.data()) == 1 && holds(y, ramp(6, 3, 4)));
  here = there;
  there = vector();
  CHECK(device_of(here.data()) == 0 && holds(here, ramp(6, 1, 2)));
}

#ifdef EINLOOM_EMULATED
CASE("a device without memory pools allocates and frees plainly") {
  const std::size_t bytes = settled_bytes();
  emulator::settings().devices = 3;
  emulator::set_attribute(cudaDevAttrMemoryPoolsSupported, 0);
  {
    const scope entered{cuda::gpu{.device = 2}};
    const own_stream stream;
    vector y;
    assign(y, counting(5) * 2 + 1, stream.options());
    el::sync(stream.options());
    CHECK(holds(y, ramp(5, 1, 2)));
  }
  CHECK(emulator::allocated_bytes() == bytes);
  emulator::set_attribute(cudaDevAttrMemoryPoolsSupported, 1);
  emulator::settings().devices = 2;
}
#endif

}  // namespace einloom::cases
