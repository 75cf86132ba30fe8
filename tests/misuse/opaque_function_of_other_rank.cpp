// error: must take a span<T, Rank, Space> for each result
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto f = el::opaque([](el::span<float, 2>, el::span<const float, 2>) {}, [](auto x) { return x; });

void misuse(el::tensor<float, 1>& x) { x = f(x); }
