// error: a step of scan must keep the rank of its carry
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(const el::tensor<float, 2>& x) {
  el::scan([](auto carry, auto row) { return el::tuple(carry + row, el::_); }, 0, x);
}
