// Which kernels some work launches.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <string>
#include <vector>

#include "checks.hpp"

namespace einloom::cases {

#ifdef EINLOOM_EMULATED
using emulator::launch_record;
#else
struct launch_record {
  std::string name, symbol;
  std::int64_t blocks = 0, threads = 0, shared_bytes = 0;
};
#endif

struct launch_log {
  std::vector<launch_record> all;

  outcome are(std::size_t count) const;
  /// Each name, in order, is a part of that kernel's.
  outcome are(const std::vector<std::string>& names) const;
  outcome include(const std::string& name) const;
  std::string names() const;
};

launch_log log_launches(void (*run)(void*), void* work, bool counts);

/// Does `work` and waits for it. On a GPU it is captured from the scope's stream, and so should not wait
/// itself.
template <class Work>
launch_log launches_of(Work work) {
  return log_launches([](void* own) { (*static_cast<Work*>(own))(); }, &work, false);
}

#ifdef EINLOOM_EMULATED
/// Also fills in what each launch has `counted`.
template <class Work>
launch_log counted_launches_of(Work work) {
  return log_launches([](void* own) { (*static_cast<Work*>(own))(); }, &work, true);
}
#endif

}  // namespace einloom::cases
