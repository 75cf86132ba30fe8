// Fused functions in a user's own kernels, and what check.py must find in their machine code. nvcc drops a
// kernel's work in silence if it reaches a host function, so each rule asks for the work and the store.
#include <einloom/einloom.hpp>
#include <einloom/nn.hpp>

namespace el = einloom;
using vector3 = el::fixed<float, 3>;

struct no_fma {};
template <>
struct el::fusion_traits<no_fma> : el::default_fusion_traits {
  static constexpr bool form_fma = false;
};

constexpr auto affine = el::fuse([](auto x, auto a, auto b) { return a * x + b; });
constexpr auto larger = el::fuse([](auto a, auto b) { return el::maximum(a, b); });
constexpr auto clamped = el::fuse([](auto x) { return el::maximum(el::minimum(x, 8), 0); });
constexpr auto waves = el::fuse([](auto x) { return el::tuple(el::sin(x), el::cos(x)); });
constexpr auto joined = el::fuse([](auto a, auto b) {
  return el::stack(el::tuple(el::sum(a * b), el::max(a), el::nn::softmax(b)(1)), el::axis<0>);
});

// every fused_kernel has FFMA STG
// no fused_kernel has FADD FMUL CALL
__global__ void fused_kernel(el::span<float, 1, el::device> x) {
  x(0) = decltype(affine){}(x(1), x(2), x(3));
}

// every strict_kernel has FMUL FADD STG
// no strict_kernel has FFMA
__global__ void strict_kernel(float* x) { x[0] = decltype(affine.with<no_fma>()){}(x[1], x[2], x[3]); }

// every half_kernel has FMNMX\.NAN F2FP?\S*\.(F16|PACK_AB) STG
// no half_kernel has \S*F64 DSETP
__global__ void half_kernel(el::float16* y, const float* x) { *y = decltype(larger){}(x[0], x[1]); }

// every waves_kernel has FFMA STG
__global__ void waves_kernel(float* x) { el::tie(x[0], x[1]) = decltype(waves){}(x[2]); }

// every clamp_kernel has V?IMNMX STG
__global__ void clamp_kernel(el::fixed<int, 3>* x) { x[0] = decltype(clamped){}(x[1]); }

// every vector_kernel has MUFU\.EX2 STG
__global__ void vector_kernel(vector3* v) { v[0] = decltype(joined){}(v[1], v[2]); }

// every iterating_kernel has FADD STG
__global__ void iterating_kernel(el::span<const float, 3, el::device> x, float* total) {
  float sum = 0;
  for (const float value : x) sum += value;
  *total = sum;
}
