// error: a step can capture only in a fused function
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(const el::tensor<float, 2>& x) {
  el::scan([&](auto carry, auto) { return el::tuple(carry + x, el::_); }, x, x);
}
