// A fuzzer's input as a file that lives in memory, on Linux.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <string_view>

namespace einloom::testing {

/// The path is good until the next call.
inline std::string file_holding(std::string_view bytes) {
  static const int file = ::memfd_create("input", 0);
  const auto size = static_cast<ssize_t>(bytes.size());
  if (::ftruncate(file, size) != 0 || ::pwrite(file, bytes.data(), bytes.size(), 0) != size) std::abort();
  return "/proc/self/fd/" + std::to_string(file);
}

}  // namespace einloom::testing
