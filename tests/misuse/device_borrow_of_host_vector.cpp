// error: copy host data with el::to<el::device>
#include <vector>

#include <einloom/cuda/tensor.hpp>

namespace el = einloom;

void f(std::vector<float>& values) { el::cuda::borrow(values); }
