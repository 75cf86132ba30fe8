// error: slice takes integers
#include <einloom/core/tensor.hpp>

namespace el = einloom;

auto f(el::tensor<float, 1>& x) { return x.slice(el::range(0.5)); }
