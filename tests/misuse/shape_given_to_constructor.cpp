// error: for a shape use el::zeros
#include <einloom/core/tensor.hpp>

namespace el = einloom;

el::tensor<float, 2> x(2, 3);
