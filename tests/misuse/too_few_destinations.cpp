// error: one destination for each result
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& a, el::tensor<float, 2>& b, const el::tensor<float, 2>& x) {
  el::tie(a, b) = el::tuple(x + 1, x + 2, x + 3);
}
