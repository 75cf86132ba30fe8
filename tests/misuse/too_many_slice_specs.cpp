// error: too many arguments to slice
#include <einloom/core/tensor.hpp>

namespace el = einloom;

auto f(el::tensor<float, 1>& x) { return x.slice(0, el::_); }
