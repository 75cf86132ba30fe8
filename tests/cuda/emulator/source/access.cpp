// Checks where a kernel reads and writes, and carries out its asynchronous copies.
#include <algorithm>
#include <array>
#include <cstring>
#include <einloom/cuda/seam.hpp>
#include <unordered_map>

#include "kernel.hpp"

namespace einloom::emulator {
namespace {

/// The history of memory takes six times its size.
constexpr std::size_t most_watched_bytes = 32 << 20;
/// An address this near to an allocation is taken for an access past its end.
constexpr std::size_t nearby = 4096;

word_history shared_history[most_shared_bytes / 4];

enum class space { any, shared, global };

const char* name_of(touch how) {
  return how == touch::read ? "read" : how == touch::write ? "write" : "atomic";
}

/// Host memory has no known bounds, so its history is kept by the page.
void check_host(const void* address, std::size_t bytes, touch how) {
  constexpr std::size_t page = 4096;
  static auto& pages = *new std::unordered_map<std::size_t, std::array<word_history, page / 4>>;
  if (!settings().finds_races) return;
  const unwatched hidden;
  if (pages.size() > most_watched_bytes / page) pages.clear();
  const auto number = reinterpret_cast<std::size_t>(address);
  check_order(pages[number / page].data(), number % page, std::min(bytes, page - number % page), how, "host");
}

void check_global(const void* address, std::size_t bytes, touch how) {
  allocation* const found = allocation_before(address);
  const std::size_t offset =
      found == nullptr ? 0
                       : reinterpret_cast<std::size_t>(address) - reinterpret_cast<std::size_t>(found->data);
  if (found == nullptr || !found->holds(address, bytes)) {
    if (settings().allows_host_memory && (found == nullptr || offset > found->bytes))
      return check_host(address, bytes, how);
    if (found != nullptr && offset < found->bytes + nearby)
      fault("a %s of %zu bytes at offset %zu is past the end of an allocation of %zu", name_of(how), bytes,
            offset, found->bytes);
    fault("a %s of %zu bytes at %p is outside every allocation: in host memory, freed, or out of bounds",
          name_of(how), bytes, address);
  }
  if (!found->reached && !found->pooled) fault("a %s comes after the free of its allocation", name_of(how));
  if (!found->reached) fault("a %s is not ordered after the cudaMallocAsync of its memory", name_of(how));
  if (found->type == cudaMemoryTypeDevice && found->device != running.launch->device)
    fault("a kernel on device %d touches the memory of device %d", running.launch->device, found->device);
  if (!settings().finds_races || found->bytes > most_watched_bytes) return;
  if (found->history.empty()) {
    const unwatched hidden;
    found->history.resize((found->bytes + 3) / 4);
  }
  check_order(found->history.data(), offset, bytes, how, "global");
}

/// `caller` is where in the code the access is, or null if it is not to be counted.
void check_access(const void* address, std::size_t bytes, std::size_t alignment, touch how, space wanted,
                  const void* caller) {
  const fiber& stack = *this_thread().stack;
  const auto number = reinterpret_cast<std::size_t>(address);
  if (number % alignment != 0) fault("a %s of %zu bytes at %p is misaligned", name_of(how), bytes, address);
  if (wanted == space::any && stack.holds(address)) return;
  const std::size_t offset = number - reinterpret_cast<std::size_t>(running.place->shared);
  const bool shared = offset < most_shared_bytes;
  if (wanted != space::any && shared != (wanted == space::shared))
    fault("an address that must be in %s memory is not", shared ? "global" : "shared");
  if (!shared) {
    check_global(address, bytes, how);
  } else if (offset + bytes > running.launch->shared_bytes) {
    fault("a %s of %zu bytes at offset %zu is past the block's %zu bytes of shared memory", name_of(how),
          bytes, offset, running.launch->shared_bytes);
  } else if (settings().finds_races) {
    check_order(shared_history, offset, bytes, how, "shared");
  }
  if (running.counted == nullptr || caller == nullptr) return;
  if (how == touch::atomic) return void(++running.counted->atomics);
  // Without inlining, many accesses share a place in the code. The depth of the stack tells most of them
  // apart.
  const std::uint64_t site =
      reinterpret_cast<std::uint64_t>(caller) ^ stack.depth_of(__builtin_frame_address(0)) << 44;
  // No instruction moves more than its alignment, or than 16 bytes.
  const std::size_t piece = alignment < 16 ? alignment : 16;
  for (std::size_t done = 0; done < bytes; done += piece)
    count_access(static_cast<const char*>(address) + done, bytes - done < piece ? bytes - done : piece,
                 shared, how == touch::write, site);
}

}  // namespace

void note_access(const void* address, std::size_t bytes, std::size_t alignment, touch how) {
  if (settings().host_is_device && running.self == nullptr) return;
  check_access(address, bytes, alignment, how, space::any, __builtin_return_address(0));
}

std::byte* shared_memory() {
  this_thread();
  return running.place->shared;
}

void copy_async(void* shared, const void* global, int bytes) {
  if (bytes != 0 && bytes != 16) fault("an asynchronous copy of %d bytes", bytes);
  const auto count = static_cast<std::size_t>(bytes);
  if (reinterpret_cast<std::size_t>(global) % 16 != 0)
    fault("the source of a copy, %p, is misaligned", global);
  if (bytes != 0) check_access(global, count, 16, touch::read, space::global, __builtin_return_address(0));
  check_access(shared, 16, 16, touch::write, space::shared, __builtin_return_address(0));
  const unwatched hidden;
  device_thread& self = this_thread();
  self.copies.push_back({shared, {}, self.groups});
  if (bytes != 0) std::memcpy(&self.copies.back().bytes, global, count);
  // The copy may land at any time until it is waited for, so neither the old bytes nor the new can be read.
  std::memset(shared, poison, 16);
}

void prefetch(const void* global) {
  this_thread();
  const allocation* const found = allocation_before(global);
  if ((found == nullptr || !found->holds(global, 1)) && !settings().allows_host_memory)
    fault("a prefetch at %p is outside every allocation", global);
  if (running.counted != nullptr) ++running.counted->prefetches;
}

void commit_copies() { ++this_thread().groups; }

void wait_for_copies(int pending) {
  device_thread& self = this_thread();
  const unwatched hidden;
  auto copy = self.copies.begin();
  for (; copy != self.copies.end() && copy->group < self.groups - pending; ++copy) {
    check_access(copy->to, 16, 16, touch::write, space::shared, nullptr);
    std::memcpy(copy->to, &copy->bytes, 16);
  }
  self.copies.erase(self.copies.begin(), copy);
}

void load_matrices(std::uint32_t* to, const void* shared_row, bool transposed) {
  check_access(shared_row, 16, 16, touch::read, space::shared, __builtin_return_address(0));
  device_thread& self = this_thread();
  self.operands[0] = shared_row;
  self.output = to;
  meet_warp(warp_op::matrices, ~0U, transposed);
}

}  // namespace einloom::emulator
