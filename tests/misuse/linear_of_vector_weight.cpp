// error: a weight of (outputs, inputs)
#include <einloom/nn.hpp>

namespace el = einloom;

void f(const el::tensor<float, 1>& x) { el::eval(el::nn::linear(x, x)); }
