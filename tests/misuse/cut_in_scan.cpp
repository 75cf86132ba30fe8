// error: not a value in a step of scan
#include <einloom/cut.hpp>

namespace el = einloom;
using vector = el::tensor<float, 1>;

constexpr auto whole = el::fuse([](auto xs) {
  const auto step = [](auto total, auto x) { return el::tuple(total + x, el::named<"h">(total * x)); };
  return std::get<1>(el::scan(step, 0.0F, xs));
});

void f(vector& y, const vector& x) { y = el::cut<"h">(whole).front(x); }
