// Runs a kernel: block by block, warp by warp, and each lane until it has to wait for another.
#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "../../cases/kernel_name.hpp"
#include "kernel.hpp"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace einloom::emulator {
namespace {

fiber* scheduler = nullptr;
void* const* arguments = nullptr;
std::uint64_t launch_edge;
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

/// As on a GPU, a barrier does not wait for threads that have returned. Returns false if all have.
bool pass_barrier() {
  const device_thread* first = nullptr;
  votes_for = votes_against = 0;
  for (unsigned t = 0; t < running.threads; ++t) {
    device_thread& thread = running.place->threads[t];
    if (thread.state == device_thread::finished) continue;
    if (first == nullptr) first = &thread;
    if (thread.line != first->line ||
        (thread.file != first->file && std::strcmp(thread.file, first->file) != 0)) {
      fault("not all threads reach the barrier at %s:%d; thread %u is at %s:%d", first->file, first->line, t,
            thread.file, thread.line);
    }
    ++(thread.value != 0 ? votes_for : votes_against);
    thread.state = device_thread::ready;
  }
  if (first == nullptr) return false;
  ++running.place->barriers_passed;
  running.last_barrier = ++running.now;
  if (running.counted != nullptr) ++running.counted->barriers;
  return true;
}

void run_block(multiprocessor& place) {
  running.place = &place;
  {
    const unwatched hidden;
    std::memset(place.shared, poison, running.launch->shared_bytes);
    start_block_history();
  }
  for (unsigned t = 0; t < running.threads; ++t) {
    device_thread& thread = place.threads[t];
    if (thread.stack == nullptr) thread.stack = std::make_unique<fiber>(serve_blocks, t);
    thread.state = device_thread::ready;
    thread.copies.clear();
  }
  do {
    for (unsigned first = 0; first < running.threads; first += 32) run_warp(first);
  } while (pass_barrier());
  ++place.blocks_run;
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
  for (std::uint64_t b = 0; b < blocks; ++b) {
    blockIdx = position(settings().runs_last_block_first ? blocks - 1 - b : b, gridDim);
    run_block(*places[b % 2]);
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
