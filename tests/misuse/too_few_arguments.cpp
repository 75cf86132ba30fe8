// error: one argument for each of its parameters
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto product = el::fuse([](auto a, auto b) { return a * b; });

void f(el::tensor<float, 2>& y) { y = product(y); }
