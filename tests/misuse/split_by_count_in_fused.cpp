// error: write split<n>(x)
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto halves = el::fuse([](auto x) { return el::split(x, 2); });

void f(const el::tensor<float, 1>& x) { halves(x); }
