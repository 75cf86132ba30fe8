// error: the size of this result depends on the data, so it cannot be in a fused function
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto positive = el::fuse([](auto x) { return x[x > 0]; });

void f(el::tensor<float, 1>& y, const el::tensor<float, 1>& x) { y = positive(x); }
