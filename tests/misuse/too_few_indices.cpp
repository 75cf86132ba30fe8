// error: give one index for each axis
#include <einloom/core/tensor.hpp>

namespace el = einloom;

float f(el::tensor<float, 2>& x) { return x(1); }
