// The real operations that a CUDA device does in its own way: with one instruction, or with a rounding that
// nvcc may not merge into an FMA. The passes form those, where the traits allow.
#pragma once

#ifdef __CUDA_ARCH__

#include <cstdint>

#include <einloom/graph/op.hpp>

namespace einloom::detail::scalar {

template <op Op, class T>
inline constexpr bool has_device_form = Op == op::add || Op == op::subtract || Op == op::multiply ||
                                        Op == op::fmax || Op == op::fmin ||
                                        ((Op == op::maximum || Op == op::minimum) && sizeof(T) == 4 &&
                                         __CUDA_ARCH__ >= 800);

// clang-format off
template <op Op>
__device__ __forceinline__ float device_form(float a, float b) {
  if constexpr (Op == op::add) a = __fadd_rn(a, b);
  if constexpr (Op == op::subtract) a = __fsub_rn(a, b);
  if constexpr (Op == op::multiply) a = __fmul_rn(a, b);
  if constexpr (Op == op::fmax) a = fmaxf(a, b);
  if constexpr (Op == op::fmin) a = fminf(a, b);
  if constexpr (Op == op::maximum) asm("max.NaN.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  if constexpr (Op == op::minimum) asm("min.NaN.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
  return a;
}

template <op Op>
__device__ __forceinline__ double device_form(double a, double b) {
  if constexpr (Op == op::add) a = __dadd_rn(a, b);
  if constexpr (Op == op::subtract) a = __dsub_rn(a, b);
  if constexpr (Op == op::multiply) a = __dmul_rn(a, b);
  if constexpr (Op == op::fmax) a = ::fmax(a, b);
  if constexpr (Op == op::fmin) a = ::fmin(a, b);
  return a;
}
// clang-format on

}  // namespace einloom::detail::scalar

#endif
