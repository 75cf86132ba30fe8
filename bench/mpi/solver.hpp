// The forms of one iterative solver, all of which give the same values.
#pragma once

#include <memory>

#include <einloom/mpi.hpp>

namespace bench::mpi {

namespace el = einloom;
using el::index_t;

enum class form { plain, sharded, loops, kernels, sharded_twice };

struct solver {
  solver() = default;
  solver(const solver&) = delete;
  solver& operator=(const solver&) = delete;
  virtual ~solver() = default;

  virtual void iterate() = 0;
  /// The sum of the squares of this rank's part of the solution.
  virtual double squares() = 0;
};

/// This rank's rows, and its neighbours or `MPI_PROC_NULL`.
struct rows {
  int rank = 0, count = 1, before = MPI_PROC_NULL, after = MPI_PROC_NULL;
  index_t first = 0, length = 0;

  explicit rows(index_t all) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    first = all * rank / count;
    length = all * (rank + 1) / count - first;
    if (rank > 0) before = rank - 1;
    if (rank + 1 < count) after = rank + 1;
  }

  /// Starts to swap `bytes` with each neighbour. The ghosts lie just outside `begin` and `end`.
  void start_halos(void* begin, void* end, index_t bytes, MPI_Request (&requests)[4]) const {
    auto *const low = static_cast<char*>(begin), *const high = static_cast<char*>(end);
    const int size = static_cast<int>(bytes);
    MPI_Irecv(before == MPI_PROC_NULL ? low : low - bytes, size, MPI_BYTE, before, 0, MPI_COMM_WORLD,
              &requests[0]);
    MPI_Irecv(high, size, MPI_BYTE, after, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(low, size, MPI_BYTE, before, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(high - bytes, size, MPI_BYTE, after, 0, MPI_COMM_WORLD, &requests[3]);
  }
};

/// Sets each element from its place in the whole, where the block starts at row `first`.
template <class Block>
void fill(Block&& block, index_t first) {
  index_t place = first * (block.size() / block.extent(0));
  for (auto& each : block) each = static_cast<float>(1 + place++ * 7919 % 1009) / 1009;
}

template <class Block>
double squares_of(const Block& block) {
  double total = 0;
  for (const double each : block) total += each * each;
  return total;
}

/// `steps` is 1 or 4.
std::unique_ptr<solver> make_heat(form which, int steps, const std::array<index_t, 3>& shape);
std::unique_ptr<solver> make_conjugate_gradient(form which, const std::array<index_t, 2>& shape);

}  // namespace bench::mpi
