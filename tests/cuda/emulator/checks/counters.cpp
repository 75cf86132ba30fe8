// The counters, on kernels whose traffic can be worked out by hand.
#include <einloom/cuda/seam.hpp>

#include "cuda/cases/launches.hpp"

using namespace einloom::cases;
using namespace einloom::detail::gpu;
using einloom::emulator::traffic;

namespace {

struct pattern {
  unsigned step = 1, first = 0;
  std::byte* data = nullptr;

  template <class T>
  T* own(std::byte* base) const {
    return reinterpret_cast<T*>(base) + first + threadIdx.x * step;
  }
};

launch_record run(void (*kernel)(pattern), pattern given = {}, unsigned blocks = 1, unsigned threads = 32) {
  cudaMalloc(&given.data, 1 << 16);
  void* arguments[] = {&given};
  const launch_log log =
      counted_launches_of([&] { cudaLaunchKernel(kernel, blocks, threads, arguments, 1 << 15); });
  cudaFree(given.data);
  return log.all.at(0);
}

template <class T>
void read_global(pattern given) {
  load(given.own<T>(given.data));
}
template <class T>
void read_shared(pattern given) {
  load(given.own<T>(shared_memory()));
}
void read_matrices(pattern given) {
  std::uint32_t fragment[4];
  load_matrices<false>(fragment, given.own<uint4>(shared_memory()));
}

bool takes(void (*kernel)(pattern), unsigned step, int wavefronts, int ideal) {
  const auto counted = run(kernel, {step}).counted.shared_read;
  return counted.requests == 1 && counted.wavefronts == wavefronts && counted.ideal_wavefronts == ideal;
}

}  // namespace

CASE("a launch is logged with its name and shape") {
  const launch_record made = run(read_global<float>, {}, 3, 64);
  CHECK(made.name == "read_global" && made.blocks == 3 && made.threads == 64 && made.shared_bytes == 1 << 15);
  const launch_log log{{made}};
  CHECK(log.are(1) && log.are({"read_global"}) && log.include("global"));
  CHECK(!log.are(2) && !log.are({"read_shared"}) && !log.include("shared"));
}

CASE("sectors are counted for each request, and for the launch") {
  const auto sectors = [](void (*kernel)(pattern), pattern given) {
    return run(kernel, given).counted.read.sectors;
  };
  CHECK(sectors(read_global<float>, {1}) == 4);
  CHECK(sectors(read_global<float>, {1, 1}) == 5);
  CHECK(sectors(read_global<float>, {2}) == 8);
  CHECK(sectors(read_global<float>, {100}) == 32);
  CHECK(sectors(read_global<float>, {0}) == 1);
  CHECK(sectors(read_global<char>, {1}) == 1);
  CHECK(sectors(read_global<float4>, {1}) == 16);
  const auto read = run(read_global<float>, {}, 3, 64).counted.read;
  CHECK(read.bytes == 768 && read.requests == 6 && read.sectors_per_request() == 4 &&
        read.distinct_sectors == 8);
}

CASE("bank conflicts are counted by warps, half warps and quarters") {
  CHECK(takes(read_shared<float>, 1, 1, 1));
  CHECK(takes(read_shared<float>, 0, 1, 1));
  CHECK(takes(read_shared<float>, 2, 2, 1));
  CHECK(takes(read_shared<float>, 32, 32, 1));
  CHECK(takes(read_shared<float>, 33, 1, 1));
  CHECK(takes(read_shared<short>, 1, 1, 1));
  CHECK(takes(read_shared<double>, 1, 2, 2));
  CHECK(takes(read_shared<double>, 2, 4, 2));
  CHECK(takes(read_shared<float4>, 1, 4, 4));
  CHECK(takes(read_shared<float4>, 2, 8, 4));
  CHECK(takes(read_matrices, 8, 32, 4));
  CHECK(takes(read_matrices, 9, 4, 4));
}

CASE("loops, branches, copies and meetings are counted") {
  const auto kernel = [](pattern given) {
    float* const own = given.own<float>(given.data);
    for (unsigned k = threadIdx.x; k < 80; k += 64) store(own - threadIdx.x + k, 0.0F);
    copy_async(given.own<uint4>(shared_memory()), given.own<uint4>(given.data + 4096), 16);
    __syncthreads();
    if (threadIdx.x % 2 == 0) load(own);
    __shfl_xor_sync(~0U, 1, 1);
    atomicAdd(reinterpret_cast<int*>(given.data + 8192), 1);
    float sums[4]{};
    multiply_matrices<true>(sums, {}, {});
  };
  const traffic counted = run(kernel, {}, 1, 64).counted;
  CHECK(counted.written.bytes == 320 && counted.written.requests == 3 && counted.written.sectors == 10);
  CHECK(counted.read.bytes == 1024 + 128 && counted.read.requests == 4 && counted.read.sectors == 32 + 8);
  CHECK(counted.shared_written.bytes == 1024 && counted.shared_written.wavefronts == 8);
  CHECK(counted.barriers == 1 && counted.shuffles == 2 && counted.atomics == 64 && counted.mma == 2);
}
