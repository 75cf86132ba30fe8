// error: an index must be an integer
#include <einloom/core/tensor.hpp>

namespace el = einloom;

float f(el::view<float, 1> x) { return x(1.5); }
