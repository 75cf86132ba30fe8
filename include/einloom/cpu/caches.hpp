// The sizes of this machine's caches, as budgets for tiles.
#pragma once

#include <cstddef>

#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include <einloom/plan/binding.hpp>

namespace einloom::detail {

/// One core's second-level cache, in bytes, or 0 if the system does not tell.
inline index_t second_level_bytes() {
#if defined(__APPLE__)
  index_t bytes = 0, sharers = 0;
  std::size_t size = sizeof bytes;
  ::sysctlbyname("hw.perflevel0.l2cachesize", &bytes, &size, nullptr, 0);
  size = sizeof sharers;
  ::sysctlbyname("hw.perflevel0.cpusperl2", &sharers, &size, nullptr, 0);
  return bytes / larger<index_t>(sharers, 1);
#elif defined(_SC_LEVEL2_CACHE_SIZE)
  return ::sysconf(_SC_LEVEL2_CACHE_SIZE);
#else
  return 0;
#endif
}

/// Tiles aim at a part of the second-level cache, and settle for half of it. Virtual machines report
/// anything, so the size is taken to be from 256 KiB to 4 MiB, and 512 KiB if it is unknown.
constexpr cache_budget budget_for(index_t reported) {
  const index_t bytes =
      reported <= 0 ? 512 << 10 : smaller<index_t>(larger<index_t>(reported, 256 << 10), 4 << 20);
  return {bytes / 16 * 3, bytes / 2};
}

/// The system is asked once, so every evaluation of a process cuts the same tiles.
inline cache_budget cpu_caches() {
  static const cache_budget budget = budget_for(second_level_bytes());
  return budget;
}

}  // namespace einloom::detail
