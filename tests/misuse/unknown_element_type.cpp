// error: the element type must be
#include <einloom/core/tensor.hpp>

namespace el = einloom;

el::tensor<long double, 1> x;
