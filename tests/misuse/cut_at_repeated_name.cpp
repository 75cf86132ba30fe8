// error: is given twice
#include <einloom/cut.hpp>

namespace el = einloom;
using vector = el::tensor<float, 1>;

constexpr auto whole = el::fuse([](auto x) { return el::named<"h">(el::named<"h">(x * 2) + 1) * 3; });

void f(vector& y, const vector& x) { y = el::cut<"h">(whole).front(x); }
