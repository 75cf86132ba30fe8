// On the emulator Thrust allocates from the heap and works at once, on the host. This lets it, for a whole
// program.
#pragma once

#include <cuda_runtime.h>

#ifdef EINLOOM_EMULATED
inline const bool thrust_may_run = [] {
  einloom::emulator::options& chosen = einloom::emulator::settings();
  chosen.defers = false;
  return chosen.allows_host_memory = chosen.host_is_device = true;
}();
#endif
