// Planted faults of order: barriers, races, masks, asynchronous copies and streams.
#include "planted.hpp"

using namespace einloom::cases;

namespace {

/// Hands each element to the thread `Distance` away, through shared memory.
template <int Distance, class Meet>
void hand_over(const copying& given, Meet meet) {
  store(tile() + (own_thread() ^ Distance), load(given.in + (own_element() ^ Distance)));
  meet();
  store(given.out + own_element(), load(tile() + own_thread()));
}

void no_barrier(copying given) {
  hand_over<32>(given, [&] { given.faulty ? void() : __syncthreads(); });
}
void warp_barrier_between_warps(copying given) {
  hand_over<32>(given, [&] { given.faulty ? __syncwarp() : __syncthreads(); });
}
void no_warp_barrier(copying given) {
  hand_over<1>(given, [&] { given.faulty ? void() : __syncwarp(); });
}
void shuffle_for_barrier(copying given) {
  hand_over<1>(given, [&] { given.faulty ? void(__shfl_sync(~0U, 0, 0)) : __syncwarp(); });
}
void barriers_of_half_warps(copying given) {
  const unsigned by_halves = own_thread() % 32 < 16 ? 0xffff : 0xffff0000,
                 by_parity = 0x55555555U << own_thread() % 2;
  hand_over<16>(given, [&] { __syncwarp(given.faulty ? by_halves : by_parity); });
}
void no_barrier_before_reuse(copying given) {
  hand_over<32>(given, [] { __syncthreads(); });
  if (!given.faulty) __syncthreads();
  store(tile() + (own_thread() ^ 32), 0.0F);
}
void two_writers(copying given) {
  store(given.out + own_element(), load(given.in + own_element()));
  if (own_thread() == 0 || (given.faulty && own_thread() == 40)) store(given.spare + blockIdx.x, 1.0F);
}
void two_blocks_write(copying given) {
  store(given.out + own_element(), load(given.in + own_element()));
  __syncthreads();
  if (own_thread() == 0) store(given.spare + (given.faulty ? 0 : blockIdx.x), 1.0F);
}
void block_reads_another(copying given) {
  store(given.spare + own_element(), load(given.in + own_element()));
  __syncthreads();
  store(given.out + own_element(), load(given.spare + (given.faulty ? own_thread() : own_element())));
}

/// The last block to finish delivers the work of all.
template <bool LacksFence>
void last_block(copying given) {
  store(given.spare + own_element(), load(given.in + own_element()));
  if (!given.faulty || !LacksFence) __threadfence();
  __syncthreads();
  int ticket = 0;
  if (own_thread() == 0 && given.faulty && !LacksFence) {
    store(given.counter, (ticket = load(given.counter)) + 1);
  } else if (own_thread() == 0) {
    ticket = atomicAdd(given.counter, 1);
  }
  if (__syncthreads_or(ticket == 1) == 0) return;
  for (int k = own_thread(); k < given.count; k += 64) store(given.out + k, load(given.spare + k));
}

/// It leaves out `load` and `store`, so that only ThreadSanitizer sees it.
template <int Distance>
void bare_race(copying given) {
  given.spare[own_element()] = given.in[own_element()];
  if (Distance == 64) __syncthreads();
  given.out[own_element()] = given.spare[own_element() & ~(given.faulty ? Distance : 0)];
}

const trial races[] = {{no_barrier},          {warp_barrier_between_warps}, {no_warp_barrier},
                       {shuffle_for_barrier}, {barriers_of_half_warps},     {no_barrier_before_reuse},
                       {two_writers},         {two_blocks_write},           {block_reads_another},
                       {last_block<false>}};

template <class Use>
void with_value(const copying& given, Use use) {
  store(given.out + own_element(), use(load(given.in + own_element())));
}

/// A quarter of the threads copy 16 bytes each, and then all read.
template <class Finish>
void copy_then(const copying& given, Finish finish) {
  if (own_thread() % 4 == 0) copy_async(tile() + own_thread(), given.in + own_element(), 16);
  finish();
  store(given.out + own_element(), load(tile() + own_thread()));
}

void plain_copy(copying given) {
  with_value(given, [](float x) { return x; });
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

/// Unless it is the fault, makes `later` wait for `earlier`.
void order(const copying& given, cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, earlier);
  if (!given.faulty) cudaStreamWaitEvent(later, event);
}

}  // namespace

CASE("races are found") {
  for (const trial& each : races) {
    const auto number = &each - races;
    const note which("race %td", number);
    CHECK(caught(each, number < 6 ? "a race in shared memory" : "a race in global memory"));
  }
  CHECK(caught({last_block<true>},
               "a race in global memory: this read at offset 0 is not ordered after the write by thread 0 of "
               "block 0"));
}

CASE("races are found in host memory, where it is allowed") {
  const auto on_host = [](const trial& own, copying given) {
    static float spare[128];
    einloom::emulator::settings().allows_host_memory = true;
    given.spare = spare;
    own.launch(given);
  };
  CHECK(caught({.kernel = two_blocks_write, .start = on_host}, "a race in host memory"));
}

#ifdef EINLOOM_THREAD_SANITIZER
CASE("ThreadSanitizer finds races by itself") {
  einloom::emulator::settings().finds_races = false;
  for (const trial& each : races) {
    const note which("race %td", &each - races);
    CHECK(caught(each, "ThreadSanitizer: data race"));
  }
  einloom::emulator::settings().finds_races = true;
  CHECK(caught({bare_race<1>}, "ThreadSanitizer: data race"));
  CHECK(caught({bare_race<64>}, "ThreadSanitizer: data race"));
}
#endif

CASE("a barrier that some threads miss is found") {
  const auto split = [](copying given) {
    plain_copy(given);
    if (given.faulty && own_thread() < 32) __syncthreads();
    __syncthreads();
  };
  CHECK(caught({split}, "not all threads reach the barrier"));
  const auto uneven_loop = [](copying given) {
    for (int k = given.faulty ? own_thread() : 0; k < 100; k += 64) __syncthreads();
    __syncthreads();
    plain_copy(given);
  };
  CHECK(caught({uneven_loop}, "not all threads reach the barrier"));
}

CASE("wrong masks and absent lanes are found") {
  const auto without_itself = [](copying given) {
    with_value(given, [&](float x) { return __shfl_xor_sync(given.faulty ? 0xffff : ~0U, x, 0); });
  };
  CHECK(caught({without_itself}, "leaves out the lane that gave it"));
  const auto too_wide = [](copying given) {
    if (own_thread() < 16) __ballot_sync(given.faulty ? ~0U : 0xffff, 1);
    __syncthreads();
    plain_copy(given);
  };
  CHECK(caught({too_wide}, "names the lanes ffff0000, which do not come"));
  const auto from_outside = [](copying given) {
    if (own_thread() < 16) __shfl_down_sync(0xffff, 1, 4, given.faulty ? 32 : 16);
    plain_copy(given);
  };
  CHECK(caught({from_outside}, "lane 12 shuffles from lane 16, which is absent"));
  const auto from_returned = [](copying given) {
    if (given.faulty && own_element() >= given.count) return;
    __shfl_xor_sync(~0U, 1.0, 16);
    if (own_element() < given.count) plain_copy(given);
  };
  CHECK(caught({from_returned, 2, 64, 100}, "which is absent"));
  const auto odd_width = [](copying given) {
    with_value(given, [&](float x) { return __shfl_up_sync(~0U, x, 0, given.faulty ? 12 : 8); });
  };
  CHECK(caught({odd_width}, "the width 12"));
  const auto part_of_a_warp = [](copying given) {
    plain_copy(given);
    float sums[4]{};
    if (!given.faulty || own_thread() < 16) multiply_matrices<false>(sums, {}, {});
  };
  CHECK(caught({part_of_a_warp}, "need all 32 lanes"));
}

CASE("a copy that is not awaited is found") {
  const auto no_wait = [](copying given) {
    copy_then(given, [&] { commit_copies(), given.faulty ? void() : wait_for_copies<0>(), __syncthreads(); });
  };
  CHECK(caught({no_wait}, "a wrong result"));
  const auto no_commit = [](copying given) {
    copy_then(given, [&] { given.faulty ? void() : commit_copies(), wait_for_copies<0>(), __syncthreads(); });
  };
  CHECK(caught({no_commit}, "a wrong result"));
  const auto one_too_few = [](copying given) {
    copy_then(given, [&] {
      commit_copies(), commit_copies();
      given.faulty ? wait_for_copies<2>() : wait_for_copies<1>();
      __syncthreads();
    });
  };
  CHECK(caught({one_too_few}, "a wrong result"));
  const auto barrier_first = [](copying given) {
    copy_then(given, [&] {
      commit_copies(), __syncthreads(), wait_for_copies<0>(), given.faulty ? void() : __syncthreads();
    });
  };
  CHECK(caught({barrier_first}, "a race in shared memory"));
}

CASE("streams that are not ordered are found") {
  const auto consumer = [](const trial& own, copying given) {
    const cudaStream_t first = new_stream(), second = new_stream();
    own.launch({false, given.count, given.in, given.spare, nullptr, nullptr}, first);
    order(given, first, second);
    own.launch({false, given.count, given.spare, given.out, nullptr, nullptr}, second);
  };
  CHECK(caught({.kernel = plain_copy, .start = consumer}, "a wrong result"));
  const auto early_use = [](const trial& own, copying given) {
    const cudaStream_t first = new_stream(), second = new_stream();
    void* made = nullptr;
    cudaMallocAsync(&made, 512, first);
    order(given, first, second);
    own.launch({false, given.count, given.in, static_cast<float*>(made), nullptr, nullptr}, second);
    own.launch(given, second);
  };
  CHECK(caught({.kernel = plain_copy, .start = early_use}, "not ordered after the cudaMallocAsync"));
  const auto early_free = [](const trial& own, copying given) {
    const cudaStream_t first = new_stream(), second = new_stream();
    own.launch(given, first);
    order(given, first, second);
    cudaFreeAsync(const_cast<float*>(given.in), second);
  };
  CHECK(caught({.kernel = plain_copy, .start = early_free}, "allocation"));
}
