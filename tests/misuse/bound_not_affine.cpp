// error: a bound of sum_over must be affine
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto squares = el::fuse([](auto a) {
  return el::compute(a.shape(), [&](auto i) { return el::sum_over(i * i, [&](auto k) { return a(k); }); });
});

void f(el::tensor<float, 1>& y) { y = squares(y); }
