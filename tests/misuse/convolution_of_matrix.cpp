// error: a 2-d convolution takes (batch, channels, height, width)
#include <einloom/nn.hpp>

namespace el = einloom;

void f(const el::tensor<float, 2>& x, const el::tensor<float, 4>& w) { el::eval(el::nn::conv2d(x, w)); }
