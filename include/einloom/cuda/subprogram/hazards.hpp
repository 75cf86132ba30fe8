// Finds the first level at which some stages may run. It compares addresses, so it also sees a buffer that
// takes over another's place in the arena, and a result that overwrites an operand.
#pragma once

#include <einloom/cuda/execution.hpp>
#include <einloom/plan/overlap.hpp>

namespace einloom::detail::gpu {

/// It is empty for what has no place in global memory.
inline address_range memory_of(const execution& run, const access& used) {
  if (used.buffer == none || (run.program().is_scratch(used) && !run.bound.buffers[used.buffer].spilled))
    return {};
  tensor_data place = run.bound.buffers[used.buffer].place;
  place.data = run.address_of(used.buffer);
  return addresses_of(place, run.bound.rank_of(used.buffer), size_of(used.type));
}

class hazards {
 public:
  static constexpr int most_touches = 192;

  int size() const { return count_; }
  bool has_room_for(int more) const { return count_ + more <= most_touches; }
  void shrink_to(int count) { count_ = count; }

  /// The level that an access must not come before, which is 0 if none of the first `count` is in its way.
  int first_level(const address_range& memory, bool writes, int count) const {
    int level = 0;
    for (int k = 0; k < count; ++k) {
      if ((writes || touches_[k].writes) && memory.meets(touches_[k].memory))
        level = larger(level, touches_[k].level + 1);
    }
    return level;
  }

  /// Its level is left for `settle`.
  void add(const address_range& memory, bool writes, int since) {
    for (int k = since; k < count_; ++k) {
      if (touches_[k].memory.begin != memory.begin || touches_[k].memory.end != memory.end) continue;
      touches_[k].writes = touches_[k].writes || writes;
      return;
    }
    if (memory.begin != memory.end) touches_[count_++] = {memory, 0, writes};
  }

  /// Places the accesses `since` some size, which take so many `levels`, and returns the first of those.
  int settle(int since, int levels) {
    int first = 0;
    for (int k = since; k < count_; ++k)
      first = larger(first, first_level(touches_[k].memory, touches_[k].writes, since));
    for (int k = since; k < count_; ++k) touches_[k].level = first + levels - 1;
    return first;
  }

 private:
  struct touch {
    address_range memory;
    int level;
    bool writes;
  };
  touch touches_[most_touches];
  int count_ = 0;
};

}  // namespace einloom::detail::gpu
