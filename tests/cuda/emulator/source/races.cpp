// Finds two accesses of one launch to the same byte, one of them a write, that nothing orders. Barriers and
// __syncwarp order a block's threads. Blocks are ordered by a fence and then an atomic in the one, and an
// atomic in the other, whatever the address of the atomics, or by a barrier of the grid.
#include <algorithm>

#include "kernel.hpp"

namespace einloom::emulator {
namespace {

struct block_history {
  tick start;
  unsigned number;
  tick fenced = 0, published = 0;  ///< its accesses before these times
  bool has_acquired = false;
};

/// It is never destroyed, as the destructor of a static object may run a kernel.
std::vector<block_history>& blocks = *new std::vector<block_history>;

const block_history& block_at(tick time) {
  return *(std::partition_point(blocks.begin(), blocks.end(),
                                [&](const block_history& b) { return b.start <= time; }) -
           1);
}

bool is_ordered(const past_access& past, bool shared) {
  if (past.time < running.launch_start) return true;
  if (past.time < running.block_start)
    return shared || (blocks.back().has_acquired && past.time < block_at(past.time).published);
  return past.thread == running.thread || past.time < running.last_barrier ||
         (past.thread / 32U == running.thread / 32 && past.time < running.self->met[past.thread % 32]);
}

}  // namespace

void start_block_history() {
  if (running.block_start < running.launch_start) blocks.clear();
  running.block_start = ++running.now;
  blocks.push_back({running.now, blockIdx.x});
}

void note_fence() {
  if (settings().host_is_device && running.self == nullptr) return;
  this_thread();
  blocks.back().fenced = ++running.now;
}

void check_order(word_history* history, std::size_t offset, std::size_t bytes, touch how, const char* space) {
  const bool shared = space[0] == 's', atomic = how == touch::atomic;
  if (atomic && !shared) {
    blocks.back().published = blocks.back().fenced;
    blocks.back().has_acquired = true;
  }
  for (std::size_t at = offset, end = offset + bytes; at < end; at = (at | 3) + 1) {
    word_history& word = history[at / 4];
    const unsigned touched = ((1U << std::min<std::size_t>(end - at, 4)) - 1) << at % 4;
    past_access present{running.now & 0xffffffffffff, running.thread & 1023, touched & 15, atomic};
    const auto check = [&](const past_access& past, const char* kind) {
      if ((past.bytes & touched) == 0 || (atomic && past.atomic != 0) || is_ordered(past, shared)) return;
      fault("a race in %s memory: this %s at offset %zu is not ordered after the %s by thread %u of block %u",
            space, how == touch::read ? "read" : "write", at, kind, static_cast<unsigned>(past.thread),
            block_at(past.time).number);
    };
    check(word.write, "write");
    if (how != touch::read) {
      for (const past_access& read : word.reads) check(read, "read");
    }
    past_access& kept =
        how != touch::read ? word.write : word.reads[is_ordered(word.reads[0], shared) ? 0 : 1];
    if (kept.time == present.time && kept.thread == present.thread) present.bytes |= kept.bytes;
    kept = present;
  }
}

}  // namespace einloom::emulator
