// error: cannot write to const elements
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(const el::tensor<float, 2>& y, const el::tensor<float, 1>& x) { y.slice(0) = x + 1; }
