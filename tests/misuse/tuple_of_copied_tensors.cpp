// error: el::tuple(a, b)
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& x) {
  y = el::concatenate(std::tuple(x, x), el::axis<0>);
}
