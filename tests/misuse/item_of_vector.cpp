// error: item() needs rank 0
#include <einloom/core/tensor.hpp>

namespace el = einloom;

float f(el::tensor<float, 1>& x) { return x.item(); }
