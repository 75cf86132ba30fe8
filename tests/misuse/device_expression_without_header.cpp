// error: include <einloom/cuda.hpp>
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 1, el::device>& x) { x = x + 1; }
