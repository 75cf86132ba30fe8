// One .npy file, read and written by all ranks, against the readers and writers of one process.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iterator>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "mpi/ranks.hpp"

namespace ranks {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string contents_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Rank 0 does `work` while the others wait.
template <class Work>
void alone(Work work) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (own() == 0) work();
  MPI_Barrier(MPI_COMM_WORLD);
}

void write_bytes(const std::string& path, const std::string& bytes) {
  alone([&] { std::ofstream(path, std::ios::binary) << bytes; });
}

template <class Axes>
void check_both_ways(const el::tensor<float, 3>& x, Axes axes) {
  const std::string path = "blocks: é.npy";
  el::mpi::save_npy(path, el::mpi::scatter(x, axes, MPI_COMM_WORLD));
  alone([&] { el::save_npy("whole.npy", x); });
  CHECK(contents_of(path) == contents_of("whole.npy"));
  CHECK(near(el::mpi::all_gather(el::mpi::load_npy<float, 3>(path, axes, MPI_COMM_WORLD)), x));
}

TEST_CASE("the ranks write the very file that one process would, and read it") {
  const small_limits limits;
  for (const index_t rows : {0, 1, 13}) {
    const auto x = numbers<float>(1, rows, 5, 7);
    check_both_ways(x, el::axis<0>);
    check_both_ways(x, el::axes<2, 1>);
    check_both_ways(x, el::axes<1, el::mpi::replicated>);
  }
}

TEST_CASE("big-endian integers in Fortran order load as doubles") {
  const std::string header = "{'descr': '>i2', 'fortran_order': True, 'shape': (5, 4, 3), }\n";
  std::string bytes = std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header;
  auto wanted = el::empty<double>(5, 4, 3);
  for (int k = 0; k < 60; ++k) {
    bytes += {'\1', static_cast<char>(k)};
    wanted(k % 5, k / 5 % 4, k / 20) = 256 + k;
  }
  write_bytes("fortran.npy", bytes);
  CHECK(near(el::mpi::all_gather(el::mpi::load_npy<double, 3>("fortran.npy", el::axes<0, 2>, MPI_COMM_WORLD)),
             wanted));
}

TEST_CASE("a bad file is an error on every rank") {
  const auto load = [](const std::string& path) {
    return el::mpi::load_npy<float, 3>(path, el::axis<0>, MPI_COMM_WORLD);
  };
  alone([] {
    el::save_npy("good.npy", numbers<float>(2, 6, 2, 2));
    el::save_npy("other.npy", numbers<float>(2, 5, 2, 2));
    el::save_npy("vector.npy", numbers<float>(2, 6));
  });
  const std::string good = contents_of("good.npy");
  write_bytes("short.npy", good.substr(0, good.size() - 1));
  CHECK_THROWS_WITH(load("short.npy"), ContainsSubstring("cut short"));
  CHECK_THROWS_WITH(load("vector.npy"), ContainsSubstring("rank 3 was asked for"));
  CHECK_THROWS_AS(load(own() == count() - 1 ? "missing.npy" : "good.npy"), el::io_error);
  if (count() > 1)
    CHECK_THROWS_WITH(load(own() == 0 ? "other.npy" : "good.npy"), ContainsSubstring("different files"));
  CHECK(load("good.npy").extent(0) == 6);
}

TEST_CASE("a write that fails on one rank leaves the old file whole, and no other") {
  const auto x = el::mpi::scatter(numbers<float>(3, 64, 32, 8), el::axis<0>, MPI_COMM_WORLD);
  alone([] { std::filesystem::create_directory("folder"); });
  write_bytes("folder/old.npy", "what was there");
  CHECK_THROWS_AS(el::mpi::save_npy("no/such/folder.npy", x), el::io_error);
  CHECK_THROWS_WITH(el::save_npy("folder", x), ContainsSubstring("not a regular file"));

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{64 * 32 * 8 * sizeof(float), usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  if (own() == count() - 1) setrlimit(RLIMIT_FSIZE, &tight);
  CHECK_THROWS_AS(el::mpi::save_npy("folder/old.npy", x), el::io_error);
  setrlimit(RLIMIT_FSIZE, &usual);
  CHECK(std::signal(SIGXFSZ, handler) == SIG_IGN);

  MPI_Barrier(MPI_COMM_WORLD);
  CHECK(contents_of("folder/old.npy") == "what was there");
  CHECK(std::distance(std::filesystem::directory_iterator("folder"), {}) == 1);
}

}  // namespace
}  // namespace ranks
