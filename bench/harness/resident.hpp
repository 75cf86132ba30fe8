// How much memory this process holds, on Linux.
#pragma once

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>

namespace bench {

/// `key` is "VmRSS:" for what is resident now, and "VmHWM:" for its peak.
inline std::int64_t status_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (std::int64_t kilobytes = 0; word == key && status >> kilobytes) return kilobytes * 1024;
  }
  throw std::runtime_error("/proc/self/status lacks " + key);
}

}  // namespace bench
