// error: those for device tensors an el::cuda::gpu
#include <einloom/cuda.hpp>

namespace el = einloom;

void f(el::cuda::tensor<float, 1>& x) { el::assign(x, x + 1, el::cpu{}); }
