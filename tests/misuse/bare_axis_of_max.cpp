// error: el::axis<k>) to reduce, or el::maximum
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& x) { y = el::max(x, 0); }
