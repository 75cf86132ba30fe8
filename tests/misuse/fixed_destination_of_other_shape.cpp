// error: give it the result's extents
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::fixed<float, 3>& y, const el::fixed<float, 4>& x) { y = x * 2; }
