// Conjugate gradients in one process. mpi/conjugate_gradient.cpp runs the same on several.
#include "conjugate_gradient.hpp"

int main() {
  const auto charges = poisson::two_charges();
  return poisson::report(poisson::solve(charges, 1e-10), charges) ? 0 : 1;
}
