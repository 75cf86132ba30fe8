// error: cannot differentiate by an integer
#include <einloom/einloom.hpp>
namespace el = einloom;

void misuse(const el::tensor<int, 1>& x) {
  el::grad([](auto v) { return el::sum(v * 0.5); })(x);
}
