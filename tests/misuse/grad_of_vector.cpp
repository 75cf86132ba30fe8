// error: result is one real scalar
#include <einloom/einloom.hpp>
namespace el = einloom;

void misuse(const el::tensor<float, 1>& x) {
  el::grad([](auto v) { return v * v; })(x);
}
