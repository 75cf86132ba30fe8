// error: there is no such axis
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 1>& y, const el::tensor<float, 2>& x) { y = el::sum(x, el::axis<2>); }
