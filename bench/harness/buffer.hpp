// Memory for an operand: fresh from the system, and on huge pages where NumPy's would be.
#pragma once

#include <sys/mman.h>

#include <cstring>
#include <memory>
#include <new>

#include "harness/row.hpp"

namespace bench {

struct unmap {
  std::size_t size;
  void operator()(void* memory) const { munmap(memory, size); }
};
using buffer = std::unique_ptr<void, unmap>;

inline buffer allocate(index bytes) {
  const auto size = static_cast<std::size_t>(bytes);
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  constexpr std::size_t numpy_threshold = 4 << 20;
  if (size >= numpy_threshold) madvise(memory, size, MADV_HUGEPAGE);
#endif
  // Untouched pages would all be the one shared page of zeros, and so always in cache.
  std::memset(memory, 1, size);
  return {memory, unmap{size}};
}

}  // namespace bench
