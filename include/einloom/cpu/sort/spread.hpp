// Compaction on the host: the places that a mask or counts select, or the elements themselves.
#pragma once

#include <type_traits>

#include <einloom/cpu/simd/pack.hpp>

namespace einloom::detail::sorting {

/// Lists each index as often as its count says. `total` is the sum of the counts.
template <class Target, class Count>
void spread(index_t* out, index_t total, const Count* counts) {
  for (index_t at = 0, next = 0; next < total; ++at) {
    if constexpr (std::is_same_v<Count, bool>) {
      // At least this many flags are still to come. A branch on each would often be mispredicted.
      for (; next + 8 < total; at += 8) {
        if (simd::load_bundle<std::uint64_t>(counts + at) == 0) continue;
        EINLOOM_UNROLL
        for (index_t k = at; k < at + 8; next += counts[k++] ? 1 : 0) out[next] = k;
      }
    }
    for (index_t k = 0; k < counts[at]; ++k) out[next++] = at;
  }
}

/// Moves the elements where `mask` holds to the front, and returns their number.
template <class Target, class T>
index_t close_up(T* elements, const bool* mask, index_t count) {
  index_t next = 0;
  for (index_t k = 0; k < count; next += mask[k++] ? 1 : 0) elements[next] = elements[k];
  return next;
}

}  // namespace einloom::detail::sorting
