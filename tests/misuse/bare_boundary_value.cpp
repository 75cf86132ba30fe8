// error: a boundary rule is el::edge
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y) { el::extend(y, 0); }
