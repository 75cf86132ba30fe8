// error: make them equal, or 1
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::fixed<float, 3>& y, const el::fixed<float, 3>& a, const el::fixed<float, 4>& b) { y = a + b; }
