// Copies memory as fast as the processor can.
#include "harness/copy.hpp"

#include <cstring>

#ifdef __AVX__
#include <immintrin.h>
#endif

#include "harness/kernel.hpp"

namespace bench {
namespace {

constexpr index line = 64;

void copy_lines(char* target, const char* source, index lines, [[maybe_unused]] bool streaming) {
#ifdef __AVX__
  if (streaming) {
    const auto* from = reinterpret_cast<const __m256i*>(source);
    auto* to = reinterpret_cast<__m256i*>(target);
    for (index i = 0; i < 2 * lines; ++i) _mm256_stream_si256(to + i, _mm256_load_si256(from + i));
    _mm_sfence();
    return;
  }
#endif
  std::memcpy(target, source, static_cast<std::size_t>(lines * line));
}

}  // namespace

copy_limit::copy_limit(index traffic)
    : bytes_(traffic / 2), source_(allocate(bytes_)), target_(allocate(bytes_)) {}

void copy_limit::run(int threads, bool streaming) const {
  split(bytes_ / line, threads, [&](index first, index count) {
    copy_lines(static_cast<char*>(target_.get()) + first * line,
               static_cast<const char*>(source_.get()) + first * line, count, streaming);
  });
}

}  // namespace bench
