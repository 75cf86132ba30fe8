// Data-parallel training. The samples are split among the ranks, and the weights are plain tensors, so each
// rank takes a part of every batch, and the gradients are added in one all-reduce.
#include "../train_digits.hpp"

#include "world.hpp"

namespace el = einloom;

int main(int count, char** words) {
  const world ranks;
  return digit_training::run(count, words, [](const auto& samples) {
    return el::mpi::scatter(samples, el::axis<0>, MPI_COMM_WORLD);
  });
}
