// Runs a kernel: block by block, warp by warp, and each lane until it has to wait for another.
#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <einloom/cuda/seam.hpp>
#include <exception>

#include "../../cases/kernel_name.hpp"
#include "kernel.hpp"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace einloom::emulator {
namespace {

fiber* scheduler = nullptr;
void* const* arguments = nullptr;
std::uint64_t launch_edge, grid_edges[2];
unsigned grid_barriers_passed = 0;
int votes_for = 0, votes_against = 0;

uint3 position(std::uint64_t number, const dim3& extents) {
  return {static_cast<unsigned>(number % extents.x), static_cast<unsigned>(number / extents.x % extents.y),
          static_cast<unsigned>(number / extents.x / extents.y)};
}

void wait_as(decltype(device_thread::state) state) {
  running.self->state = state;
  running.self->stack->switch_to(*scheduler);
}

void serve_blocks() {
  for (;;) {
    multiprocessor& place = *running.place;
    acquire_edge(&launch_edge);
    acquire_edge(&place.block_edges[place.blocks_run % 2]);
    try {
      running.launch->kernel.call(running.launch->kernel.function, arguments);
    } catch (const std::exception& thrown) {
      fault("the kernel threw: %s", thrown.what());
    }
    release_edge(&place.block_edges[(place.blocks_run + 1) % 2]);
    wait_as(device_thread::finished);
  }
}

void run_warp(unsigned first) {
  do {
    for (unsigned t = first; t < std::min(first + 32, running.threads); ++t) {
      device_thread& thread = running.place->threads[t];
      if (thread.state != device_thread::ready) continue;
      running.self = &thread;
      running.thread = t;
      threadIdx = blockDim.x == running.threads ? uint3{t, 0, 0} : position(t, blockDim);
      scheduler->switch_to(*thread.stack);
    }
    running.self = nullptr;
  } while (resolve_warp(first));
  if (running.counted != nullptr) close_requests();
}

/// Where a thread waits.
struct barrier_site {
  const char* file = nullptr;
  int line = 0;

  bool operator==(const barrier_site& other) const {
    return line == other.line && (file == other.file || std::strcmp(file, other.file) == 0);
  }
};

/// As on a GPU, a block's barrier does not wait for threads that have returned. Returns false if all have, or
/// if they are at the grid's barrier, which is then `reached`.
bool pass_barrier(barrier_site& reached) {
  const device_thread* first = nullptr;
  unsigned waiting = 0;
  votes_for = votes_against = 0;
  for (unsigned t = 0; t < running.threads; ++t) {
    device_thread& thread = running.place->threads[t];
    if (thread.state == device_thread::finished) continue;
    if (first == nullptr) first = &thread;
    if (barrier_site{thread.file, thread.line} != barrier_site{first->file, first->line} ||
        thread.state != first->state) {
      fault("not all threads reach the barrier at %s:%d; thread %u is at %s:%d", first->file, first->line, t,
            thread.file, thread.line);
    }
    ++(thread.value != 0 ? votes_for : votes_against);
    ++waiting;
  }
  if (first == nullptr) return false;
  if (first->state == device_thread::at_grid_barrier) {
    if (waiting != running.threads)
      fault("not all threads reach the grid's barrier at %s:%d; some have returned", first->file,
            first->line);
    reached = {first->file, first->line};
    return false;
  }
  for (unsigned t = 0; t < running.threads; ++t) {
    device_thread& thread = running.place->threads[t];
    if (thread.state != device_thread::finished) thread.state = device_thread::ready;
  }
  ++running.place->barriers_passed;
  running.last_barrier = ++running.now;
  if (running.counted != nullptr) ++running.counted->barriers;
  return true;
}

/// A block that is not running: one that waits for the grid, or one that has yet to start.
class parked_block {
 public:
  void save(multiprocessor& place) {
    const unwatched hidden;
    shared_.assign(place.shared, place.shared + running.launch->shared_bytes);
    threads_.resize(running.threads);
    for (unsigned t = 0; t < running.threads; ++t) {
      place.threads[t].stack->save(threads_[t].stack);
      threads_[t].copies = place.threads[t].copies;
      threads_[t].groups = place.threads[t].groups;
    }
  }

  void restore(multiprocessor& place) const {
    const unwatched hidden;
    std::copy(shared_.begin(), shared_.end(), place.shared);
    for (unsigned t = 0; t < running.threads; ++t) {
      place.threads[t].stack->restore(threads_[t].stack);
      place.threads[t].copies = threads_[t].copies;
      place.threads[t].groups = threads_[t].groups;
    }
  }

 private:
  struct parked_thread {
    fiber::image stack;
    std::vector<pending_copy> copies;
    int groups = 0;
  };
  std::vector<std::byte> shared_;
  std::vector<parked_thread> threads_;
};

void clear_place(multiprocessor& place) {
  {
    const unwatched hidden;
    std::memset(place.shared, poison, running.launch->shared_bytes);
  }
  for (unsigned t = 0; t < running.threads; ++t) {
    device_thread& thread = place.threads[t];
    if (thread.stack == nullptr) thread.stack = std::make_unique<fiber>(serve_blocks, t);
    thread.copies.clear();
  }
}

/// Runs the block that has its `turn` to its end, or to the barrier of the grid that it returns.
barrier_site run_block(multiprocessor& place, std::uint64_t turn, std::uint64_t blocks) {
  blockIdx = position(settings().runs_last_block_first ? blocks - 1 - turn : turn, gridDim);
  running.place = &place;
  {
    const unwatched hidden;
    start_block_history();
  }
  for (unsigned t = 0; t < running.threads; ++t) place.threads[t].state = device_thread::ready;
  barrier_site reached;
  do {
    for (unsigned first = 0; first < running.threads; first += 32) run_warp(first);
  } while (pass_barrier(reached));
  ++place.blocks_run;
  return reached;
}

void run_resident_blocks(multiprocessor* const* places, std::uint64_t blocks) {
  std::vector<parked_block> parked(blocks);
  parked_block fresh[2];
  for (int k = 0; k < 2; ++k) {
    clear_place(*places[k]);
    fresh[k].save(*places[k]);
  }
  for (bool started = false;; started = true) {
    barrier_site awaited;
    for (std::uint64_t b = 0; b < blocks; ++b) {
      (started ? parked[b] : fresh[b % 2]).restore(*places[b % 2]);
      const barrier_site reached = run_block(*places[b % 2], b, blocks);
      if (b == 0) awaited = reached;
      if (reached != awaited) {
        const barrier_site& named = awaited.file != nullptr ? awaited : reached;
        fault("not all blocks reach the grid's barrier at %s:%d", named.file, named.line);
      }
      if (reached.file != nullptr) parked[b].save(*places[b % 2]);
    }
    if (awaited.file == nullptr) return;
    ++grid_barriers_passed;
    running.launch_start = ++running.now;
    if (running.counted != nullptr) ++running.counted->grid_barriers;
  }
}

}  // namespace

void run_kernel(const kernel_launch& launch, traffic* counted) {
  static multiprocessor* const places[] = {new multiprocessor,
                                           has_thread_sanitizer() ? new multiprocessor : places[0]};
  std::vector<void*> pointers;
  for (const auto& argument : launch.arguments)
    pointers.push_back(const_cast<std::max_align_t*>(argument.data()));
  arguments = pointers.data();
  fiber own;
  scheduler = &own;
  gridDim = launch.grid;
  blockDim = launch.block;
  running.launch = &launch;
  running.counted = counted;
  running.threads = blockDim.x * blockDim.y * blockDim.z;
  running.launch_start = ++running.now;
  release_edge(&launch_edge);
  const std::uint64_t blocks = std::uint64_t{gridDim.x} * gridDim.y * gridDim.z;
  if (launch.cooperative) run_resident_blocks(places, blocks);
  for (std::uint64_t b = 0; b < blocks && !launch.cooperative; ++b) {
    clear_place(*places[b % 2]);
    run_block(*places[b % 2], b, blocks);
  }
  for (multiprocessor* place : places) acquire_edge(&place->block_edges[place->blocks_run % 2]);
  if (counted != nullptr) finish_counts();
  running.launch = nullptr;
  scheduler = nullptr;
}

device_thread& this_thread() {
  if (running.self == nullptr) fault("host code called a function that is only for kernels");
  return *running.self;
}

int meet_block(const char* file, int line, bool vote, bool against) {
  device_thread& self = this_thread();
  self.file = file;
  self.line = line;
  self.value = vote;
  void* const edge = &running.place->barrier_edges[running.place->barriers_passed % 2];
  release_edge(edge);
  wait_as(device_thread::at_barrier);
  acquire_edge(edge);
  return against ? votes_against : votes_for;
}

void sync_grid(const char* file, int line) {
  device_thread& self = this_thread();
  if (!running.launch->cooperative) fault("a barrier of the grid needs a cooperative launch");
  self.file = file;
  self.line = line;
  multiprocessor& place = *running.place;
  void* const edge = &grid_edges[grid_barriers_passed % 2];
  release_edge(edge);
  release_edge(&place.block_edges[(place.blocks_run + 1) % 2]);
  wait_as(device_thread::at_grid_barrier);
  acquire_edge(&place.block_edges[place.blocks_run % 2]);
  acquire_edge(edge);
}

std::uint64_t meet_warp(warp_op operation, unsigned mask, std::uint64_t value, int lane, int width) {
  device_thread& self = this_thread();
  if ((mask >> running.thread % 32 & 1) == 0) fault("the mask %08x leaves out the lane that gave it", mask);
  if (width < 1 || width > 32 || (width & (width - 1)) != 0) fault("a shuffle has the width %d", width);
  self.operation = operation;
  self.mask = mask;
  self.value = value;
  self.lane = lane;
  self.width = width;
  // Of a warp's operations, only __syncwarp orders memory.
  const unsigned leader = running.thread / 32 * 32 + static_cast<unsigned>(__builtin_ctz(mask));
  void* const edge = &running.place->warp_edges[leader][running.place->warp_meetings[leader] % 2];
  if (operation == warp_op::sync) release_edge(edge);
  wait_as(device_thread::in_warp_op);
  if (operation == warp_op::sync) acquire_edge(edge);
  return self.result;
}

void fault(const char* format, ...) {
  const unwatched hidden;
  std::fflush(stdout);
  std::fputs("emulator: ", stderr);
  std::va_list values;
  va_start(values, format);
  std::vfprintf(stderr, format, values);
  va_end(values);
  if (running.launch != nullptr) {
    std::fprintf(stderr, "\n  in %s, block %u of %u",
                 cases::kernel_name(symbol_of(running.launch->kernel.function)).c_str(), blockIdx.x,
                 gridDim.x);
    if (running.self != nullptr) std::fprintf(stderr, ", thread %u of %u", running.thread, running.threads);
  }
  std::fputs("\n", stderr);
  print_stack();
  std::abort();
}

}  // namespace einloom::emulator
