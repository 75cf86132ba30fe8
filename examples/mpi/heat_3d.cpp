// The heat equation on a grid of ranks. Each pass of four steps needs a halo four cells deep.
#include "../heat_3d.hpp"

#include "world.hpp"

namespace el = einloom;

int main() {
  const world ranks;
  const auto start = heat::two_hot_corners();
  return heat::spread(el::mpi::scatter(start, el::axes<0, 1>, MPI_COMM_WORLD), start) ? 0 : 1;
}
