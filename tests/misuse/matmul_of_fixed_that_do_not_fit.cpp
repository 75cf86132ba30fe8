// error: do not fit together
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::fixed<float, 2, 3>& y, const el::fixed<float, 2, 3>& a) { y = el::matmul(a, a); }
