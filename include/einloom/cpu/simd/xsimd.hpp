// The only place that includes xsimd. It also picks the instruction set for this translation unit.
#pragma once

// nvcc's front end drops the pack expansion in xsimd's call to __builtin_shufflevector. xsimd avoids that
// builtin whenever this switch is defined, even as off.
#if defined(__CUDACC__) && !defined(XSIMD_WITH_EMULATED)
#define XSIMD_WITH_EMULATED 0
#endif

// It also warns of xsimd's attributes, unless that is on a system path.
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 2189
#endif
#include <xsimd/xsimd.hpp>
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

namespace einloom::detail::simd {

// A width is used only where integers of every size have it too. So AVX without AVX2 takes 16 bytes,
// and AVX-512 without its BW and DQ parts takes 32.
#if defined(__AVX512BW__) && defined(__AVX512DQ__)
using architecture = xsimd::avx512bw;
#elif defined(__AVX2__) && defined(__FMA__)
using architecture = xsimd::fma3<xsimd::avx2>;
#elif defined(__AVX2__)
using architecture = xsimd::avx2;
#elif defined(__FMA__)
using architecture = xsimd::fma3<xsimd::sse4_2>;
#elif defined(__SSE4_2__)
using architecture = xsimd::sse4_2;
#elif defined(__SSE2__)
using architecture = std::conditional_t<XSIMD_WITH_SSE4_1, xsimd::sse4_1, xsimd::sse2>;
#elif defined(__aarch64__)
using architecture = xsimd::neon64;
#else
#error "einloom needs x86 with SSE2, or AArch64"
#endif

}  // namespace einloom::detail::simd
