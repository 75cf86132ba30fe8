// Two fused functions with reductions.
#include <einloom/einloom.hpp>
#include <einloom/nn.hpp>

namespace el = einloom;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

void softmax(matrix& y, const matrix& x) { y = el::nn::softmax(x); }

void layer_norm(matrix& y, const matrix& x, const vector& gamma, const vector& beta) {
  y = el::nn::layer_norm(x, gamma, beta, 1e-5F);
}
