// The library's few macros, and the integer type of every size and index.
#pragma once

#include <cstddef>
#include <cstdint>

// EINLOOM_HD_TEMPLATE goes before a host and device template that some host-only types also instantiate.
#if defined(__CUDACC__)
#define EINLOOM_HD __host__ __device__
#define EINLOOM_HD_TEMPLATE _Pragma("nv_exec_check_disable")
#ifdef __CUDA_ARCH__
#define EINLOOM_UNROLL _Pragma("unroll")
#else
#define EINLOOM_UNROLL
#endif
#else
#define EINLOOM_HD
#define EINLOOM_HD_TEMPLATE
#define EINLOOM_UNROLL _Pragma("GCC unroll 16")
#endif

// Forced inlining only slows an unoptimised build down. Device code is optimised whatever the host's flags.
#if defined(__OPTIMIZE__) || defined(__CUDA_ARCH__)
#define EINLOOM_INLINE inline __attribute__((always_inline))
#define EINLOOM_LAMBDA_INLINE __attribute__((always_inline))
#define EINLOOM_FLATTEN __attribute__((flatten))
#else
#define EINLOOM_INLINE inline
#define EINLOOM_LAMBDA_INLINE
#define EINLOOM_FLATTEN
#endif
#define EINLOOM_NOINLINE __attribute__((noinline))

// A static member of a class template that serves kernels and host-only types alike.
#define EINLOOM_HD_STATIC EINLOOM_HD_TEMPLATE EINLOOM_HD static EINLOOM_INLINE

namespace einloom {

using index_t = std::int64_t;

/// The most axes that a tensor, or a nest of `compute` and `sum_over`, may have.
inline constexpr int max_rank = 12;

/// An extent that is known only at run time.
inline constexpr index_t dynamic = -1;

/// Memory spaces.
struct host {};
struct device {};

}  // namespace einloom
