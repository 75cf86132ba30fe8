// error: el::cast<T>
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<int, 2>& y) { y /= 2; }
