// Uses each header of einloom::einloom once, as a project outside this one would.
#include <cmath>
#include <exception>
#include <iostream>

#include <einloom/einloom.hpp>
#include <einloom/io/npy.hpp>
#include <einloom/nn.hpp>

#if defined(EXPECT_OPENMP) != defined(_OPENMP)
#error "einloom::openmp turns OpenMP on, and einloom::einloom does not"
#endif

namespace el = einloom;

int main() try {
  const el::tensor<float, 2> x = el::ones<float>(3, 8);
  const el::tensor<float, 2> probabilities = el::nn::softmax(x);
  el::save_npy("probabilities.npy", probabilities);
  const float loaded = el::load_npy<float, 2>("probabilities.npy")(2, 7);
  std::cout << loaded << '\n';
  return std::abs(loaded - 0.125F) < 1e-6F ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
