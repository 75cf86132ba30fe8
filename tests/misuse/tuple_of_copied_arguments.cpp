// error: el::tuple(a, b)
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto first = el::fuse([](auto pair) { return std::get<0>(pair) + 1; });

void f(el::tensor<float, 2>& y, const el::tensor<float, 2>& x) { y = first(std::make_tuple(x, x)); }
