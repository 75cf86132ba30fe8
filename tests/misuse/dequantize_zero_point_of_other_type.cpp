// error: a tensor of the quantised type
#include <einloom/einloom.hpp>

namespace el = einloom;

void f(const el::tensor<signed char, 1>& q, const el::tensor<unsigned char, 0>& zero_point) {
  el::eval(el::dequantize(q, 0.5F, zero_point));
}
