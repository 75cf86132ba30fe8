// What the lanes of a warp do together: shuffles, votes and __syncwarp.
#include <algorithm>

#include "kernel.hpp"

namespace einloom::emulator {
namespace {

template <class Visit>
void for_each_lane(unsigned mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(__builtin_ctz(mask));
}

/// As `shfl.sync` in the PTX manual. A lane whose source is out of range keeps its value.
int source_of(const device_thread& thread, int lane) {
  const int given = thread.lane & 31, first = lane & -thread.width, last = first + thread.width - 1;
  switch (thread.operation) {
    case warp_op::shuffle_up: return lane - given >= first ? lane - given : lane;
    case warp_op::shuffle_down: return lane + given <= last ? lane + given : lane;
    case warp_op::shuffle_xor: return (lane ^ given) <= last ? lane ^ given : lane;
    default: return first + (given & (thread.width - 1));
  }
}

void shuffle_among(device_thread* lanes, unsigned group) {
  for_each_lane(group, [&](int lane) {
    const int source = source_of(lanes[lane], lane);
    if ((group >> source & 1) == 0) fault("lane %d shuffles from lane %d, which is absent", lane, source);
    lanes[lane].result = lanes[source].value;
  });
  if (running.counted != nullptr) ++running.counted->shuffles;
}

void vote_among(device_thread* lanes, unsigned group, bool matches) {
  for_each_lane(group, [&](int lane) {
    const std::uint64_t wanted = matches ? lanes[lane].value : 1;
    lanes[lane].result = 0;
    for_each_lane(group, [&](int other) {
      lanes[lane].result |= std::uint64_t{lanes[other].value == wanted} << other;
    });
  });
}

void order_among(device_thread* lanes, unsigned group) {
  tick met[32]{};
  ++running.now;
  for_each_lane(group, [&](int lane) { met[lane] = running.now; });
  for_each_lane(~group, [&](int absent) {
    for_each_lane(group, [&](int lane) { met[absent] = std::max(met[absent], lanes[lane].met[absent]); });
  });
  for_each_lane(group, [&](int lane) { std::copy_n(met, 32, lanes[lane].met); });
}

void resolve(unsigned first_thread, unsigned group) {
  device_thread* const lanes = running.place->threads + first_thread;
  const device_thread& leader = lanes[__builtin_ctz(group)];
  const warp_op operation = leader.operation;
  if (operation == warp_op::sync) {
    order_among(lanes, group);
    ++running.place->warp_meetings[first_thread + static_cast<unsigned>(__builtin_ctz(leader.mask))];
  } else if (operation == warp_op::ballot || operation == warp_op::match) {
    vote_among(lanes, group, operation == warp_op::match);
  } else if (operation == warp_op::matrices || operation == warp_op::mma) {
    if (group != ~0U) fault("ldmatrix and mma need all 32 lanes, and have only %08x", group);
    for_each_lane(group, [&](int lane) {
      if (lanes[lane].value != leader.value)
        fault("the lanes of a warp are at different forms of ldmatrix or mma");
    });
    (operation == warp_op::mma ? resolve_mma : resolve_matrices)(lanes);
  } else {
    shuffle_among(lanes, group);
  }
  for_each_lane(group, [&](int lane) { lanes[lane].state = device_thread::ready; });
}

}  // namespace

bool resolve_warp(unsigned first_thread) {
  const device_thread* const lanes = running.place->threads + first_thread;
  unsigned live = 0, waiting = 0;
  for (unsigned lane = 0; lane < std::min(32U, running.threads - first_thread); ++lane) {
    live |= unsigned{lanes[lane].state != device_thread::finished} << lane;
    waiting |= unsigned{lanes[lane].state == device_thread::in_warp_op} << lane;
  }
  if (waiting == 0) return false;
  bool resolved = false;
  unsigned missing = 0, mask = 0;
  while (waiting != 0) {
    const device_thread& leader = lanes[__builtin_ctz(waiting)];
    unsigned group = 0;
    for_each_lane(waiting, [&](int lane) {
      group |= unsigned{lanes[lane].mask == leader.mask && lanes[lane].operation == leader.operation} << lane;
    });
    waiting &= ~group;
    mask = leader.mask;
    missing = mask & live & ~group;
    if (missing != 0) continue;
    if (group == live && running.counted != nullptr) close_requests();
    resolve(first_thread, group);
    resolved = true;
  }
  if (!resolved) {
    fault("in warp %u the mask %08x names the lanes %08x, which do not come to that operation with that mask",
          first_thread / 32, mask, missing);
  }
  return true;
}

}  // namespace einloom::emulator
