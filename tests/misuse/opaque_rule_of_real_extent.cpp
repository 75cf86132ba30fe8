// error: must return a value that is like the result
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto f = el::opaque([](auto, auto) {}, [](auto) { return 2.5; });

void misuse(el::tensor<float, 1>& x) { f(x); }
