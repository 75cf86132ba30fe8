// error: to write through a mask, use el::place
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 1>& x, const el::tensor<bool, 1>& mask) { x[mask] = 0; }
