// Counts this program's allocations, where the C library allows it.
#include <atomic>
#include <cstddef>
#include <cstdlib>

#include "models/allocations.hpp"

// The sanitizers have their own malloc.
#if defined(__has_feature)
#define SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SANITIZED 0
#endif

#if defined(__GLIBC__) && !SANITIZED && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
static std::atomic<long> count;

extern "C" {
void* __libc_malloc(std::size_t) noexcept;
void* __libc_calloc(std::size_t, std::size_t) noexcept;
void* __libc_memalign(std::size_t, std::size_t) noexcept;

void* malloc(std::size_t bytes) noexcept { return ++count, __libc_malloc(bytes); }
void* calloc(std::size_t items, std::size_t bytes) noexcept { return ++count, __libc_calloc(items, bytes); }
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return ++count, __libc_memalign(alignment, bytes);
}
}

std::optional<long> model_checks::allocations() { return count.load(); }
#else
std::optional<long> model_checks::allocations() { return std::nullopt; }
#endif
