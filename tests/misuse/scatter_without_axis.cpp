// error: give scatter_add an el::axis<k>
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, el::view<int, 1> at) { y = el::scatter_add(y, at, 1); }
