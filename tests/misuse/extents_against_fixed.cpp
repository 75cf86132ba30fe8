// error: fixed extents that are not those given to with_extents
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto twice = el::fuse([](auto a) { return a * 2; });

void f(el::fixed<float, 3>& y) { y = el::with_extents(twice, el::extents<4>)(y); }
