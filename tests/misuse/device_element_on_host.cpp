// error: el::to<el::host>
#include <einloom/core/tensor.hpp>

namespace el = einloom;

float f(el::tensor<float, 1, el::device>& x) { return x(0); }
