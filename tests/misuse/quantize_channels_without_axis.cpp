// error: which axis has the channels
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(const el::tensor<float, 2>& x, const el::tensor<float, 1>& scale) { el::eval(el::quantize(x, scale)); }
