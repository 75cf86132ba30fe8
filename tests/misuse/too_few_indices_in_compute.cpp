// error: give one index for each axis
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto column =
    el::fuse([](auto x) { return el::compute({x.extent(0)}, [&](auto i) { return x(i); }); });

void f(el::tensor<float, 1>& y, const el::tensor<float, 2>& x) { y = column(x); }
