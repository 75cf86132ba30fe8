// Twenty different assignments, as a file of everyday numerical code has.
#include <einloom/einloom.hpp>

namespace el = einloom;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

void assign_all(matrix& y, vector& w, const matrix& a, const matrix& b, const vector& v, float scale) {
  y = a + b;
  y = a * b - a;
  y = scale * a + y;
  y += a / b;
  y = a * v + 1.0F;
  y = el::exp(-a * a);
  y = el::sqrt(a * a + b * b);
  y = el::log(el::abs(a) + 1.0F);
  y = el::tanh(a) * b;
  y = el::where(a > b, a, b * scale);
  y = el::maximum(a, 0.0F);
  y = el::clip(a - b, -1.0F, 1.0F);
  y = a + el::transpose(b);
  y = a - el::mean(a, el::axis<1>, el::keepdims);
  y = a / el::sum(a, el::axis<0>);
  w = el::sum(a * b, el::axis<1>);
  w = el::max(a, el::axis<0>);
  w = el::var(a, el::axis<1>);
  w = v * v + 2.0F * v;
  w = v.slice(el::range(1, el::_)) - v.slice(el::range(0, -1));
}
