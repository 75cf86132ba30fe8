// error: say el::assign(v, w) to copy the elements, or v.rebind(w)
#include <einloom/core/tensor.hpp>

namespace el = einloom;

void f(el::view<float, 1> v, el::tensor<float, 2>& x) { v = x.slice(0); }
