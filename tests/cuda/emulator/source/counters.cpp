// Gathers the accesses of a warp's lanes into requests, and counts their sectors and bank conflicts.
#include <algorithm>
#include <bitset>
#include <unordered_map>

#include "kernel.hpp"

namespace einloom::emulator {
namespace {

constexpr std::size_t sector_bytes = 32, page_sectors = 1024;

struct request {
  std::size_t addresses[32]{};  ///< 0 for a lane that takes no part
  std::size_t width = 0;
};

struct instruction {
  bool shared = false, writes = false;
  std::size_t passes[32]{};
  std::vector<request> requests;
};

/// Those of the warp that is running.
std::unordered_map<std::uint64_t, instruction> open_instructions;
std::unordered_map<std::size_t, std::bitset<page_sectors>> touched[2];

void count_sectors(request& made, bool writes) {
  global_traffic& total = writes ? running.counted->written : running.counted->read;
  ++total.requests;
  std::sort(made.addresses, made.addresses + 32);
  std::size_t last = 0;
  for (const std::size_t address : made.addresses) {
    if (address / sector_bytes == last) continue;
    last = address / sector_bytes;
    ++total.sectors;
    auto seen = touched[writes][last / page_sectors][last % page_sectors];
    total.distinct_sectors += seen ? 0 : 1;
    seen = true;
  }
}

/// The banks serve 128 bytes at once, so accesses of 8 bytes go by half warps, and those of 16 by quarters.
void count_wavefronts(request& made, bool writes) {
  shared_traffic& total = writes ? running.counted->shared_written : running.counted->shared_read;
  ++total.requests;
  const std::size_t unit = std::max<std::size_t>(made.width, 4), lanes = 128 / unit;
  for (std::size_t* first = made.addresses; first != made.addresses + 32; first += lanes) {
    std::sort(first, first + lanes);
    int depths[32]{}, deepest = 0;
    std::size_t last = 0;
    for (const std::size_t* address = first; address != first + lanes; ++address) {
      if (*address / unit == last) continue;
      last = *address / unit;
      deepest = std::max(deepest, ++depths[last % lanes]);
    }
    total.wavefronts += deepest;
    total.ideal_wavefronts += deepest != 0 ? 1 : 0;
  }
}

}  // namespace

void count_access(const void* address, std::size_t bytes, bool shared, bool writes, std::uint64_t site) {
  const unwatched hidden;
  traffic& total = *running.counted;
  (shared ? (writes ? total.shared_written : total.shared_read).bytes
          : (writes ? total.written : total.read).bytes) += static_cast<std::int64_t>(bytes);
  instruction& own = open_instructions[site << 1 | std::uint64_t{shared}];
  own.shared = shared;
  own.writes = writes;
  const std::size_t pass = own.passes[running.thread % 32]++;
  if (pass == own.requests.size()) own.requests.emplace_back();
  own.requests[pass].addresses[running.thread % 32] = reinterpret_cast<std::size_t>(address);
  own.requests[pass].width = std::max(own.requests[pass].width, bytes);
}

void close_requests() {
  if (open_instructions.empty()) return;
  const unwatched hidden;
  for (auto& [site, own] : open_instructions) {
    for (request& made : own.requests) (own.shared ? count_wavefronts : count_sectors)(made, own.writes);
  }
  open_instructions.clear();
}

void finish_counts() {
  for (auto& sectors : touched) sectors.clear();
}

}  // namespace einloom::emulator
