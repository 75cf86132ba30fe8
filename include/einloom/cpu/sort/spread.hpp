// Lists each index as often as its count says, which for a mask gives the places where it holds.
#pragma once

#include <type_traits>

#include <einloom/cpu/simd/pack.hpp>

namespace einloom::detail::sorting {

/// `total` is the sum of the counts.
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

}  // namespace einloom::detail::sorting
