// error: write the axis as el::axis<k>
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 1>& y, const el::tensor<float, 2>& x) { y = el::sum(x, 1); }
