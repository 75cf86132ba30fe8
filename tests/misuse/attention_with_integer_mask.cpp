// error: an attention mask is bool or floating
#include <einloom/nn.hpp>

namespace el = einloom;

void f(const el::tensor<float, 2>& x, const el::tensor<int, 2>& mask) {
  el::eval(el::nn::attention(x, x, x, mask));
}
