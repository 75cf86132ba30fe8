// error: cannot write to a const tensor
#include <einloom/core/tensor.hpp>

namespace el = einloom;

void f(const el::tensor<float, 1>& x) { x = 1; }
