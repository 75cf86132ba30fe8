// Conjugate gradients on blocks of rows. Each dot product is one all-reduce.
#include "../conjugate_gradient.hpp"

#include "world.hpp"

namespace el = einloom;

int main() {
  const world ranks;
  const auto charges = poisson::two_charges();
  const auto potential = poisson::solve(el::mpi::scatter(charges, el::axis<0>, MPI_COMM_WORLD), 1e-10);
  return poisson::report(el::mpi::all_gather(potential), charges) ? 0 : 1;
}
