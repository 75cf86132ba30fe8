// error: use el::cuda::borrow
#include <thrust/device_vector.h>

#include <einloom/core/borrow.hpp>

namespace el = einloom;

void f(thrust::device_vector<float>& values) { el::borrow(values); }
