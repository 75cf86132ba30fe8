// error: takes the operands, and not the results
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto f = el::opaque([](auto, auto) {}, [](auto, auto x) { return x; });

void misuse(el::tensor<float, 1>& x) { x = f(x); }
