// error: calling a __host__ function
#include <einloom/cuda.hpp>

namespace el = einloom;

struct on_host {
  float operator()(float x) const { return 3 * x; }
};

void misuse(el::cuda::span<float, 1> x) { x = el::elementwise<"triple">(on_host{})(x); }
