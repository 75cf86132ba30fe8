// error: give one index for each axis
#include <einloom/core/tensor.hpp>

namespace el = einloom;

float f(el::span<float, 1> x) { return x.at(1, 2); }
