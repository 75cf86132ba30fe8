// error: one extent for each axis
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto twice = el::fuse([](auto a) { return a * 2; });

void f(el::tensor<float, 2>& y) { y = el::with_extents(twice, el::extents<4>)(y); }
