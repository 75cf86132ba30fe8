// error: 2-d pooling takes (batch, channels, height, width)
#include <einloom/nn.hpp>

namespace el = einloom;

void f(const el::tensor<float, 2>& x) { el::eval(el::nn::max_pool2d(x, 2)); }
