// error: integer labels
#include <einloom/nn.hpp>

namespace el = einloom;

void f(const el::tensor<float, 2>& x, const el::tensor<float, 1>& labels) {
  el::nn::cross_entropy(x, labels);
}
