// error: with one type parameter for each member
#include <einloom/nn.hpp>

namespace el = einloom;

struct layer {
  el::tensor<float, 1> w;
};

void f(const layer& p) { el::nn::adamw.start(p); }
