// error: nvcc must compile this file
#include <einloom/cuda.hpp>

namespace el = einloom;

void f(el::cuda::tensor<float, 1>& x) { x = x + 1; }
