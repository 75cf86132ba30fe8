// error: say el::assign(v, w) to copy the elements, or v.rebind(w)
#include <einloom/core/tensor.hpp>

namespace el = einloom;

void f(el::span<float, 1> v, const el::span<float, 1>& w) { v = w; }
