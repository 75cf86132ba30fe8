// Making, copying and moving device tensors, and the operations that evaluate at once.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <random>
#include <utility>

#include "support.hpp"

namespace einloom::cases {

CASE("new tensors have the values of their host forms") {
  CHECK(holds(zeros<float, device>(2, 3), ramp(6, 0, 0)));
  CHECK(holds(ones<std::uint8_t, device>(7), ramp(7, 1, 0)));
  CHECK(holds(arange<int, device>(9, 2, -3), {9, 6, 3}));
  CHECK(holds(linspace<double, device>(0, 1, 5), ramp(5, 0, 0.25)));
  CHECK(holds(eye<float, device>(2, 3, 1), {0, 1, 0, 0, 0, 1}));
  CHECK(empty<float, device>(0, 3).data() == nullptr && holds(ones<float, device>(0, 3), {}));
  CHECK(full<std::complex<double>, device>({}, std::complex(1.0, 2.0)).item() == std::complex(1.0, 2.0));
  // Around the size of the seed that is doubled.
  for (const index_t size : {1, 16383, 16384, 16385, 32768, 100001})
    CHECK(holds(full<float, device>({size}, 2.5), ramp(size, 2.5, 0)));

  const matrix x{{1, 2, 3}, {4, 5, 6}};
  CHECK(x.extent(0) == 2 && holds(x, ramp(6, 1, 1)));
  const matrix cleared = zeros_like(x + 1), filled = full_like(x, 7);
  CHECK(holds(cleared, ramp(6, 0, 0)) && holds(filled, ramp(6, 7, 0)));
  CHECK(throws<shape_error>("ragged", [] { const matrix ragged{{1, 2}, {3}}; }));
  CHECK(throws<error>("out of bounds", [] { full<std::int8_t, device>({3}, 300); }));
}

CASE("copies are deep, and views follow the buffer") {
  vector x = counting(4), copy = x;
  const cuda::view<float, 1> all = x;
  x = x * 2 + 1;
  CHECK(holds(copy, ramp(4, 0, 1)) && holds(all, ramp(4, 1, 2)));
  x = copy;
  CHECK(x.data() == all.data() && holds(all, ramp(4, 0, 1)));
  x = x.slice(range(1, _));
  CHECK(holds(x, {1, 2, 3}) && holds(all, ramp(4, 0, 1)));
  x.slice(range(1, _)) = x.slice(range(_, -1));
  CHECK(holds(x, {1, 1, 2}));
}

CASE("item reads tensors, views, spans and expressions") {
  const vector x = counting(5);
  CHECK(x.slice(-1).item() == 4 && cuda::borrow(x).slice(2).item() == 2 && (x * 2 + 1).at(3) == 7);
#ifdef __CUDACC__
  CHECK(throws<error>("el::to<el::host>", [&] { cuda::borrow(x)(0); }));
#endif
  cuda::tensor<float, 0> first = 3, second = std::move(first);
  // NOLINTNEXTLINE(bugprone-use-after-move): it is promised to read as 0.
  const auto& moved_from = first;
  CHECK(second.item() == 3 && moved_from.item() == 0 && holds(moved_from, {0}));
  second = moved_from;
  CHECK(second.item() == 0 && cuda::tensor<float, 0>().item() == 0);
}

CASE("to copies any strides, both ways") {
  std::mt19937 random(1);
  const auto up_to = [&](index_t most) { return std::uniform_int_distribution<index_t>(0, most)(random); };
  const auto on_host = arange<float>(4000);
  const vector on_device = to<device>(on_host);
  for (int round = 0; round < 60; ++round) {
    const std::array<index_t, 2> shape{up_to(round < 10 ? 1 : 20), up_to(round < 20 ? 2 : 40)};
    const std::array<index_t, 2> strides{round % 4 == 0 ? shape[1] : up_to(80) - 40,
                                         round % 2 == 0 ? 1 : up_to(6) - 3};
    const note given("round %d", round);
    std::vector<double> wanted;
    for (index_t i = 0; i < shape[0]; ++i) {
      for (index_t j = 0; j < shape[1]; ++j)
        wanted.push_back(static_cast<double>(2001 + i * strides[0] + j * strides[1]));
    }
    const auto strided = cuda::borrow(on_device.data() + 2001, shape, strides);
    CHECK(to<host>(strided).shape() == shape && holds(strided, wanted));
    CHECK(holds(to<device>(strided), wanted));
    CHECK(holds(to<device>(borrow(on_host.data() + 2001, shape, strides)), wanted));
    // What a file without kernels does.
    CHECK(close(detail::transferred<host>(strided), wanted, 0) &&
          holds(detail::transferred<device>(strided), wanted));
  }
}

CASE("a strided view is copied without leaving the device") {
  const matrix x{{1, 2, 3}, {4, 5, 6}};
  matrix y;
  const launch_log log = launches_of([&] { y = to<device>(transpose(x)); });
  CHECK(log.are({"map_kernel"}));
  CHECK(holds(y, {1, 4, 2, 5, 3, 6}));
}

CASE("large transfers go in pieces, and have read the host's memory when they return") {
  constexpr auto piece = static_cast<index_t>(detail::gpu::large_piece);
  for (const index_t size : {index_t{detail::gpu::small_piece} + 1, piece, 2 * piece + 1, 3 * piece + 5}) {
    auto x = empty<std::uint8_t>(size);
    std::uint8_t* const bytes = x.data();
    for (index_t i = 0; i < size; i += 61) std::fill_n(bytes + i, std::min<index_t>(61, size - i), i % 251);
    const auto original = x;
    const auto sent = to<device>(x);
    std::fill_n(bytes, size, 255);
    CHECK(std::equal(original.data(), original.data() + size, to<host>(sent).data()));
  }
}

CASE("pinned memory is uploaded in one copy, if that waits for nothing else") {
  constexpr std::size_t size = detail::gpu::large_piece + 1;
  std::uint8_t* pinned = nullptr;
  must(cudaMallocHost(&pinned, size));
  for (const bool idle : {true, false}) {
    std::fill_n(pinned, size, 7);
    el::sync();
#ifdef EINLOOM_EMULATED
    emulator::settings().defers = !idle;
    const std::int64_t before = emulator::calls_of("cudaMemcpyAsync");
#endif
    const vector ahead = zeros<float, device>(idle ? 0 : 1000);
    const auto sent = to<device>(borrow(pinned, size));
#ifdef EINLOOM_EMULATED
    CHECK(emulator::calls_of("cudaMemcpyAsync") - before == (idle ? 1 : 2));
#endif
    std::fill_n(pinned, size, 0);
    CHECK(sent.slice(0).item() == 7 && sent.slice(-1).item() == 7);
  }
  must(cudaFreeHost(pinned));
}

CASE("borrowed device, managed and pinned memory is read and written") {
  float *plain = nullptr, *managed = nullptr, *pinned = nullptr;
  must(cudaMalloc(&plain, 7 * sizeof(float)));
  must(cudaMallocManaged(&managed, 7 * sizeof(float)));
  must(cudaMallocHost(&pinned, 7 * sizeof(float)));
  for (float* const data : {plain, managed, pinned}) {
    const cuda::span<float, 1> x = cuda::borrow(data + 1, 6);
    x = counting(6) * 2 + 1;
    CHECK(holds(x, ramp(6, 1, 2)) && holds(to<device>(x), ramp(6, 1, 2)));
    CHECK(cuda::borrow(data + 1, {2, 3}).slice(1, 0).item() == 7);
  }
  must(cudaFree(plain));
  must(cudaFree(managed));
  must(cudaFreeHost(pinned));
}

CASE("what is evaluated at once stays on the device") {
  const matrix x{{1, 2, 3}, {4, 5, 6}}, y{{7}, {8}};
  const matrix joined = concatenate(std::vector<matrix>{x, y}, axis<1>);
  CHECK(holds(joined, {1, 2, 3, 7, 4, 5, 6, 8}));
  const matrix stacked = stack(std::vector<vector>{counting(2), counting(2)}, axis<1>);
  CHECK(holds(stacked, {0, 0, 1, 1}));
  const vector columns = sum(x, runtime_axis(0)), rows = sum(x, runtime_axis(-1));
  CHECK(holds(columns, {5, 7, 9}) && holds(rows, {6, 15}));
  packed<float, 2, 1, device> panels;
  panels = pack(x);
  CHECK(holds(panels, ramp(6, 1, 1)));
}

constexpr auto of_three = with_extents(fuse([](auto x) { return x * 2; }), extents<3>);

CASE("with_extents checks device operands") {
  CHECK(holds(of_three(counting(3)), {0, 2, 4}));
  CHECK(throws<shape_error>("with_extents", [] { to<host>(of_three(counting(4))); }));
}

}  // namespace einloom::cases
