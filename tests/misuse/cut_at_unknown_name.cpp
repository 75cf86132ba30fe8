// error: a name that the function does not give
#include <einloom/cut.hpp>

namespace el = einloom;
using vector = el::tensor<float, 1>;

constexpr auto whole = el::fuse([](auto x, auto w) { return el::named<"h">(x * 2) * w; });

void f(vector& y, const vector& x) { y = el::cut<"g">(whole).front(x, x); }
