// error: pass what it needs as arguments
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, float scale) {
  y = el::fuse([scale](auto x) { return x * scale; })(y);
}
