// error: scale with *
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& a) { y = el::matmul(a, 2.0F); }
