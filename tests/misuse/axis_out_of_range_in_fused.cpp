// error: there is no such axis
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto total = el::fuse([](auto x) { return el::sum(x, el::axis<2>); });

void f(el::tensor<float, 1>& y, const el::tensor<float, 2>& x) { y = total(x); }
