// error: this_function_needs_loops_over_memory
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto running = el::fuse([](auto x) { return el::cumsum(x, el::axis<0>); });

__global__ void misuse(el::fixed<float, 3>* x) { *x = decltype(running){}(*x); }
