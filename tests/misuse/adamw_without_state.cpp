// error: after the gradients comes the state
#include <einloom/nn.hpp>

namespace el = einloom;

void f(const el::tensor<float, 1>& p) { el::nn::adamw(p, p, 0.01); }
