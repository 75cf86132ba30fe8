// error: give the destination its rank
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 1>& y, const el::tensor<float, 2>& x) { y = x + 1; }
