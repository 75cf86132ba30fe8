// error: el::cast<T>
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<int, 2>& y, const el::tensor<float, 2>& x) { y = x * 2; }
