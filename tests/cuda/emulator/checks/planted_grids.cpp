// Planted faults of cooperative launches: the grid's barrier, residency and prefetches.
#include "planted.hpp"

using namespace einloom::cases;

namespace {

trial together(void (*kernel)(copying)) {
  return {.kernel = kernel, .blocks = 4, .count = 256, .cooperative = true};
}

/// Hands each element to the neighbouring block, through global memory.
template <class Meet>
void hand_over(const copying& given, Meet meet) {
  store(given.spare + (own_element() ^ 64), load(given.in + (own_element() ^ 64)));
  meet();
  store(given.out + own_element(), load(given.spare + own_element()));
}

void clean_copy(copying given) {
  hand_over(given, [] { sync_grid(); });
}
void block_barrier_for_grid(copying given) {
  hand_over(given, [&] { given.faulty ? __syncthreads() : sync_grid(); });
}
void no_barrier_before_reuse(copying given) {
  clean_copy(given);
  if (!given.faulty) sync_grid();
  store(given.spare + (own_element() ^ 64), 0.0F);
}

const trial races[] = {together(block_barrier_for_grid), together(no_barrier_before_reuse)};

}  // namespace

CASE("races between resident blocks are found") {
  for (const trial& each : races) CHECK(caught(each, "a race in global memory"));
}

#ifdef EINLOOM_THREAD_SANITIZER
CASE("ThreadSanitizer finds races between resident blocks by itself") {
  einloom::emulator::settings().finds_races = false;
  for (const trial& each : races) CHECK(caught(each, "ThreadSanitizer: data race"));
  einloom::emulator::settings().finds_races = true;
}
#endif

CASE("a block keeps its registers, shared memory and copies across the grid's barriers") {
  const auto keeps = [](copying given) {
    const float own = load(given.in + own_element());
    if (own_thread() % 4 == 0) copy_async(tile() + own_thread(), given.in + own_element(), 16);
    commit_copies();
    sync_grid();
    if (!given.faulty) wait_for_copies<0>();
    for (int k = 0; k < 3; ++k) sync_grid();
    store(given.out + own_element(), (own + load(tile() + own_thread())) / 2);
  };
  CHECK(caught(together(keeps), "a wrong result"));
}

CASE("a barrier of the grid that some miss is found") {
  const auto block_returns = [](copying given) {
    clean_copy(given);
    if (!given.faulty || blockIdx.x != 2) sync_grid();
  };
  CHECK(caught(together(block_returns), "not all blocks reach the grid's barrier"));
  const auto block_is_elsewhere = [](copying given) {
    if (given.faulty && blockIdx.x == 1) sync_grid();
    clean_copy(given);
  };
  CHECK(caught(together(block_is_elsewhere), "not all blocks reach the grid's barrier"));
  const auto warp_returns = [](copying given) {
    clean_copy(given);
    if (!given.faulty || own_thread() < 32) sync_grid();
  };
  CHECK(caught(together(warp_returns), "not all threads reach the grid's barrier"));
  const auto warp_waits_for_block = [](copying given) {
    hand_over(given, [&] { given.faulty&& own_thread() < 32 ? __syncthreads() : sync_grid(); });
  };
  CHECK(caught(together(warp_waits_for_block), "not all threads reach the barrier"));
}

CASE("a grid must be cooperative, and resident") {
  const auto plainly = [](const trial& own, copying given) {
    trial changed = own;
    changed.cooperative = !given.faulty;
    changed.launch(given);
  };
  CHECK(caught({clean_copy, 4, 64, 256, 0, plainly}, "needs a cooperative launch"));
  const auto on_one_multiprocessor = [](const trial& own, copying given) {
    einloom::emulator::set_attribute(cudaDevAttrMultiProcessorCount, 1);
    einloom::emulator::set_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, 64 << 10);
    trial changed = own;
    changed.shared_bytes = given.faulty ? 16 << 10 : 15 << 10;
    int resident = 0;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, own.kernel, 64, changed.shared_bytes);
    if (resident == (given.faulty ? 3 : 4)) changed.launch(given);
  };
  CHECK(
      caught({clean_copy, 4, 64, 256, 0, on_one_multiprocessor, true}, "cudaErrorCooperativeLaunchTooLarge"));
}

CASE("a stray prefetch is found") {
  const auto of_host_memory = [](copying given) {
    static float on_host = 0;
    prefetch(given.faulty ? &on_host : given.in);
    clean_copy(given);
  };
  CHECK(caught(together(of_host_memory), "a prefetch at"));
}
