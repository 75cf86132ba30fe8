// error: one auto parameter for each extent
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto diagonal =
    el::fuse([](auto x) { return el::compute(x.shape(), [&](auto i) { return x(i, i); }); });

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& x) { y = diagonal(x); }
