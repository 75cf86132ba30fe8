// error: an expression is read-only
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::view<float, 2> y) { el::reshape(y, -1) = 0; }
