// Training in one process. mpi/train_digits.cpp runs the same on several.
#include "train_digits.hpp"

int main(int count, char** words) {
  return digit_training::run(
      count, words, [](const auto& samples) -> const auto& { return samples; });
}
