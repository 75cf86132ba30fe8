// error: the values of scatter_add have more axes
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 1>& y, el::view<int, 1> at, el::view<float, 2> x) { y = el::scatter_add(y, at, x); }
