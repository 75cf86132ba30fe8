// error: include <thrust/device_ptr.h>
#include <einloom/cuda.hpp>

namespace el = einloom;

void f(el::cuda::tensor<float, 1>& x) { el::cuda::elements(x); }
