// error: one boundary rule, or one for each axis
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 3>& y) { el::extend(y, el::edge, el::wrap); }
