// error: copy one side with el::to
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(el::tensor<float, 2>& y, const el::tensor<float, 2, el::device>& x) { y = x + 1; }
