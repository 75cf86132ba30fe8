// Streams and scopes, the order of allocation and freeing, workspaces, and threads. The emulator runs work as
// late as it may, and stops at a use of memory that is not between its allocation and its free.
#pragma once

#include <cstdlib>
#include <span>
#include <thread>

#include "support.hpp"

namespace einloom::cases {

CASE("scopes nest, and a call's options come first") {
  using detail::gpu::current_stream;
  const own_stream outer, inner;
  {
    const scope first{outer.options()};
    {
      const scope second{inner.options()};
      const scope inheriting{cuda::gpu{}};
      CHECK(current_stream() == inner.get());
      const scope reset{cuda::gpu{.stream = nullptr}};
      CHECK(current_stream() == nullptr);
    }
    const vector x = counting(100);
    vector y;
    assign(y, x * 2 + 1, inner.options());
    CHECK(current_stream() == outer.get());
#ifdef EINLOOM_EMULATED
    CHECK(cudaStreamQuery(inner.get()) == cudaErrorNotReady && cudaStreamQuery(outer.get()) == cudaSuccess);
#endif
    el::sync(inner.options());
    CHECK(holds(y, ramp(100, 1, 2)));
  }
  CHECK(current_stream() == nullptr);
}

CASE("memory outlives the work of every stream that used it") {
  for (const bool in_scope : {false, true}) {
    vector first, second, x = counting(100);
    const own_stream one, other, freeing;
    assign(first, x * 2 + 1, one.options());
    assign(second, cuda::borrow(x).slice(range(1, _)) * 2 + 1, other.options());
    {
      const scope entered{in_scope ? freeing.options() : cuda::gpu{}};
      x = vector();
      x = full<float, device>({100}, -1);
      el::sync();
    }
    must(cudaDeviceSynchronize());
    CHECK(holds(first, ramp(100, 1, 2)) && holds(second, ramp(99, 3, 2)));
  }
}

CASE("memory outlives the work of streams that are gone") {
  std::vector<vector> results(20);
  vector x = counting(10);
  for (vector& y : results) {
    assign(y, x * 2 + 1, own_stream().options());
    if (&y == &results[5]) must(cudaDeviceSynchronize());
  }
  x = vector();
  el::sync();
  must(cudaDeviceSynchronize());
  for (const vector& y : results) CHECK(holds(y, ramp(10, 1, 2)));
}

CASE("a workspace holds the copy that overlap needs") {
  vector x = counting(1000);
  const std::size_t bytes = workspace_bytes(x, flip(x));
  auto memory = empty<std::uint8_t, device>(bytes + 1);
  const std::span<std::byte> workspace(reinterpret_cast<std::byte*>(memory.data()) + 1, bytes);
  CHECK(bytes >= 4000);
  CHECK(throws<error>("workspace",
                      [&] { assign(x, flip(x), cuda::gpu{.workspace = workspace.first(bytes - 1)}); }));
  CHECK(holds(x, ramp(1000, 0, 1)));
#ifdef EINLOOM_EMULATED
  const std::int64_t before = allocations();
  assign(x, flip(x), cuda::gpu{.workspace = workspace});
  CHECK(allocations() == before);
#else
  assign(x, flip(x), cuda::gpu{.workspace = workspace});
#endif
  CHECK(holds(x, ramp(1000, 999, -1)));
}

CASE("threads share an expression, and free what others have made") {
  const auto e = counting(300) * 2 + 1;
  const own_stream common;
  std::vector<vector> results(6);
  const auto on_threads = [&](auto work) {
    std::vector<std::jthread> threads;
    for (std::size_t k = 0; k != results.size(); ++k) threads.emplace_back(work, k);
  };
  on_threads([&](std::size_t k) {
    const own_stream own;
    const cudaStream_t choices[] = {own.get(),    own.get(),           common.get(),
                                    common.get(), cudaStreamPerThread, nullptr};
    const scope entered{cuda::gpu{.stream = choices[k]}};
    for (int round = 0; round < 5; ++round)
      CHECK(holds(e, ramp(300, 1, 2)) && holds(counting(9), ramp(9, 0, 1)));
    results[k] = e;
  });
  on_threads([&](std::size_t k) { results[results.size() - 1 - k] = vector(); });
}

/// It is made before the runtime starts, and so dies after the runtime's own statics.
inline struct late_user {
  vector x, y;
  ~late_user() {
#ifdef EINLOOM_EMULATED
    if (x.size() != 0 && !holds(x * 2 + 1, ramp(x.size(), 1, 2))) std::abort();
    emulator::fail_calls("", cudaErrorCudartUnloading, 1 << 30);
#endif
  }
} at_exit;

CASE("static and thread-local tensors may die at any time") {
  at_exit.x = counting(3);
  assign(at_exit.y, at_exit.x * 2 + 1, own_stream().options());
  std::thread([] {
    static thread_local vector own;
    own = at_exit.x * 2 + 1;
    CHECK(holds(own, {1, 3, 5}));
  }).join();
}

#ifdef EINLOOM_EMULATED
CASE("only a result on the host is waited for") {
  const std::size_t bytes = settled_bytes();
  {
    const own_stream stream;
    const scope entered{stream.options()};
    const std::int64_t before = waits();
    emulator::start_log();
    bool reached = false;
    must(cudaLaunchHostFunc(
        stream.get(), [](void* flag) { *static_cast<bool*>(flag) = true; }, &reached));
    vector x = to<device>(arange<float>(100)), y = ones<float, device>(100);
    y = x;
    x = flip(y);
    x = flip(x);
    y = vector(x * 2 + 1);
    CHECK(!reached && waits() == before);
    CHECK(y.slice(-1).item() == 199 && reached && emulator::finish_log().size() == 4);
  }
  CHECK(settled_bytes() == bytes);
}

CASE("pinned pieces are reused, and there are never very many") {
  const auto x = arange<float>(10);
  CHECK(holds(to<device>(x), ramp(10, 0, 1)));
  const std::int64_t before = emulator::calls_of("cudaHostAlloc");
  for (int round = 0; round < 10; ++round) to<host>(to<device>(x));
  CHECK(emulator::calls_of("cudaHostAlloc") <= before + 1);
  std::vector<cuda::tensor<int, 0>> sent;
  for (int k = 0; k < 200; ++k) sent.emplace_back(k);
  CHECK(emulator::calls_of("cudaHostAlloc") <= before + std::int64_t{detail::gpu::most_pieces});
  for (int k = 0; k < 200; ++k) CHECK(sent[static_cast<std::size_t>(k)].item() == k);
}
#endif

}  // namespace einloom::cases
