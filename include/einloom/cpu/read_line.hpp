// Reads one line of an access by following its index expressions, an affine run at a time.
#pragma once

#include <cstddef>
#include <cstring>

#include <einloom/cpu/job.hpp>

namespace einloom::detail {

/// Copies `length` elements of a read that is no gather, from `point` on along `axis`, `step` bytes apart.
inline void read_line(const job& j, const access& read, index_t* point, int axis, index_t length,
                      std::byte* to, index_t step) {
  static constexpr std::byte nothing[sizeof(any_scalar)]{};
  const binding& b = *j.bound;

  const index_t size = size_of(read.type);
  const auto copy = j.table->movers_for(static_cast<int>(size)).copy;
  for (index_t run = 0; length > 0; length -= run, point[axis] += run, to += run * step) {
    run = length;
    if (follow(b.values, read.guard, point, axis, run).value == 0) {
      copy({to, 0, step, nothing, 0, 0, 1, run});
      continue;
    }
    slope place = follow_position(b, read, point, axis, run);
    if (read.buffer != none) {
      const buffer_base& base = j.bases[read.buffer];
      copy({to, 0, step, base.data + (place.value - base.origin) * size, 0,
            wrapping_multiply(place.step, size), 1, run});
      continue;
    }
    for (index_t k = 0; k < run; ++k, place.value = wrapping_add(place.value, place.step)) {
      if (read.type == dtype::boolean) {
        to[k * step] = static_cast<std::byte>(place.value != 0);
      } else {
        std::memcpy(to + k * step, &place.value, sizeof place.value);
      }
    }
  }
}

}  // namespace einloom::detail
