#include "cuda/host_side.hpp"

#include <cmath>

namespace el = einloom;

el::tensor<float, 2> host_side::make_matrix(el::index_t rows, el::index_t columns, int seed) {
  auto x = el::empty<float>(rows, columns);
  for (el::index_t k = 0; k < x.size(); ++k) x.data()[k] = 2 * std::sin(static_cast<float>(k * 7 + seed));
  return x;
}

el::tensor<float, 2> host_side::softmax(el::tensor<float, 2> x) {
  x = el::nn::softmax(x);
  return x;
}

el::fixed<float, 2, 2> host_side::square_plus_one(el::fixed<float, 2, 2> x) { return x * x + 1; }
