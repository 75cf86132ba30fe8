// error: operands_must_be_scalars_or_fixed_values
#include <einloom/einloom.hpp>

namespace el = einloom;

constexpr auto total = el::fuse([](auto x) { return x[0] + x[1]; });

__global__ void misuse(float* x) { *x = decltype(total){}(std::array<float, 2>{x[0], x[1]}); }
