// error: calling a __host__ function
#include <einloom/einloom.hpp>

namespace el = einloom;

struct on_host {
  float operator()(float x) const { return 3 * x; }
};
constexpr auto triple = el::elementwise<"triple">(on_host{});

__global__ void misuse(float* x) { *x = decltype(triple){}(*x); }
