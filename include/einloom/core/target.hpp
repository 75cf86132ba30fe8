// Names the flags of this translation unit. Every function that evaluates takes the name as a
// defaulted template parameter, so files built with different flags link without sharing kernels.
#pragma once

namespace einloom::detail {

template <unsigned InstructionSets, bool OpenMP, bool Nvcc>
struct target {
  static constexpr bool threaded = OpenMP;
};

using native = target<0U
#ifdef __SSE3__
                          | 1U << 0
#endif
#ifdef __SSSE3__
                          | 1U << 1
#endif
#ifdef __SSE4_1__
                          | 1U << 2
#endif
#ifdef __SSE4_2__
                          | 1U << 3
#endif
#ifdef __AVX__
                          | 1U << 4
#endif
#ifdef __AVX2__
                          | 1U << 5
#endif
#ifdef __FMA__
                          | 1U << 6
#endif
#ifdef __F16C__
                          | 1U << 7
#endif
#ifdef __AVX512F__
                          | 1U << 8
#endif
#ifdef __AVX512DQ__
                          | 1U << 9
#endif
#ifdef __AVX512BW__
                          | 1U << 10
#endif
#ifdef __AVX512VL__
                          | 1U << 11
#endif
#ifdef __AVX512VBMI__
                          | 1U << 12
#endif
#ifdef __AVX512VNNI__
                          | 1U << 13
#endif
#ifdef __ARM_FEATURE_SVE
                          | 1U << 14
#endif
#ifdef __ARM_FEATURE_BF16_VECTOR_ARITHMETIC
                          | 1U << 20
#endif
#ifdef __AVXVNNI__
                          | 1U << 21
#endif
#ifdef __ARM_FEATURE_DOTPROD
                          | 1U << 22
#endif
                      ,
#ifdef _OPENMP
                      true,
#else
                      false,
#endif
#ifdef __CUDACC__
                      true
#else
                      false
#endif
                      >;

}  // namespace einloom::detail
