// Blocks of more than 2^31 bytes, and the memory that a rank takes. It needs 12 GB, and 5 GB of disk.
#include <sys/resource.h>

#include <cstdio>

#include <catch2/catch_test_macros.hpp>

#include "mpi/ranks.hpp"

namespace ranks {
namespace {

index_t peak_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

// It comes first, as the peak never falls.
TEST_CASE("a stencil takes little more than its two blocks") {
  constexpr auto smooth = el::fuse([](auto x) {
    auto u = el::extend(x, el::wrap);
    return el::compute(x.shape(), [&](auto i, auto j) { return u(i - 1, j) + u(i + 1, j) + u(i, j); });
  });
  const index_t before = peak_bytes();
  auto u = el::mpi::zeros<float>({16384, 8192}, el::axis<0>, MPI_COMM_WORLD);
  u = 1;
  const auto next = el::eval(smooth(u));
  CHECK(el::min(next).item() == 3);
  CHECK(peak_bytes() - before < 2 * u.local().size() * 4 * 21 / 20);
}

constexpr index_t length = (index_t{1} << 31) + 4099;

std::uint8_t byte_at(index_t k) { return static_cast<std::uint8_t>(k % 251); }

bool counts_from(el::span<const std::uint8_t, 1> bytes, index_t first) {
  for (index_t k = 0; k < bytes.size(); ++k) {
    if (bytes(k) != byte_at(first + k)) return false;
  }
  return true;
}

TEST_CASE("messages and file transfers may pass 2^31 bytes") {
  auto whole = el::empty<std::uint8_t>(own() == 0 ? count() * length : 0);
  for (index_t k = 0; k < whole.size(); ++k) whole(k) = byte_at(k);
  auto x = el::mpi::scatter(whole, el::axis<0>, MPI_COMM_WORLD);
  whole = {};
  CHECK(x.local().size() == length);
  CHECK(counts_from(x.local(), own() * length));
  el::mpi::save_npy("huge.npy", x);
  x = {};
  x = el::mpi::load_npy<std::uint8_t, 1>("huge.npy", el::axis<0>, MPI_COMM_WORLD);
  CHECK(counts_from(x.local(), own() * length));
  if (own() == 0) CHECK(std::remove("huge.npy") == 0);
}

TEST_CASE("so may a reduction") {
  auto x = el::mpi::zeros<float>({count(), length / 4}, el::axis<0>, MPI_COMM_WORLD);
  x.local()(0, length / 4 - 1) = 1;
  el::tensor<float, 1> total = el::sum(x, el::axis<0>);
  CHECK(total(length / 4 - 1) == static_cast<float>(count()));
  CHECK(total(0) == 0);
}

}  // namespace
}  // namespace ranks
