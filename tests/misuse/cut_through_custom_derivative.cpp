// error: a function with a custom derivative
#include <einloom/cut.hpp>

namespace el = einloom;
using vector = el::tensor<float, 1>;

constexpr auto whole = el::custom_vjp([](auto x) { return el::sum(el::named<"h">(x * x)); },
                                      [](auto x, auto, auto cotangent) { return x * cotangent; });

void f(vector& y, const vector& x) { y = el::grad(el::cut<"h">(whole).back)(x, x); }
