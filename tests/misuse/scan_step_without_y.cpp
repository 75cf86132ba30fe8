// error: a step of scan returns el::tuple(carry, y)
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(const el::tensor<float, 2>& x) {
  el::scan([](auto carry, auto row) { return carry + row; }, x, x);
}
