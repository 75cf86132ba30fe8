// What a kernel does that is not plain CUDA C++: memory, asynchronous copies, the grid's barrier and the
// tensor cores, and where libraries are found. The tests put another header in its place, and so run the
// kernels' own source on the CPU.
#pragma once

#include <cuda_runtime.h>

#ifdef __CUDACC__
#define EINLOOM_KERNELS

#include <cooperative_groups.h>
#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

namespace einloom::detail::gpu {

/// A function of a shared library, which then stays loaded. It is null if either cannot be found.
inline void* library_function(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
  return handle == nullptr ? nullptr : dlsym(handle, name);
}

/// The block's share, as its launch asked for. Kernels have no other shared memory.
__device__ __forceinline__ std::byte* shared_memory() {
  extern __shared__ __align__(128) unsigned char einloom_shared_bytes[];
  return reinterpret_cast<std::byte*>(einloom_shared_bytes);
}

/// Every access of a kernel to global or shared memory is one of these two. `from` is aligned as `T` is.
/// No load may take the read-only path, which would miss what an earlier part of the same launch has written.
template <class T>
__device__ __forceinline__ T load(const T* from) {
  return *from;
}
template <class T>
__device__ __forceinline__ void store(T* to, T value) {
  *to = value;
}

/// Says where an address points, which nvcc cannot see in a function that is not inlined.
template <class T>
__device__ __forceinline__ T* in_global(T* address) {
  __builtin_assume(__isGlobal(address));
  return address;
}

/// Starts to bring a line into the second-level cache.
__device__ __forceinline__ void prefetch(const void* global) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(global)));
}

/// Waits for every thread of a cooperative launch, and orders their accesses.
__device__ __forceinline__ void sync_grid() { cooperative_groups::this_grid().sync(); }

/// How a kernel takes many kilobytes of arguments.
template <class Arguments>
using large_parameter = const Arguments;

__device__ __forceinline__ unsigned shared_address(const void* shared) {
  return static_cast<unsigned>(__cvta_generic_to_shared(shared));
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
// nvcc's default architecture has no asynchronous copies, so they are done at once.
__device__ __forceinline__ void copy_async(void* shared, const void* global, int bytes) {
  *static_cast<uint4*>(shared) = bytes == 16 ? *static_cast<const uint4*>(global) : uint4{};
}
__device__ __forceinline__ void commit_copies() {}
template <int>
__device__ __forceinline__ void wait_for_copies() {}
#else
/// Starts to fill 16 aligned bytes of shared memory: from global memory if `bytes` is 16, and with 0 if it is
/// 0.
__device__ __forceinline__ void copy_async(void* shared, const void* global, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)), "l"(global),
               "r"(bytes)
               : "memory");
}
/// Makes one group of this thread's copies since the last.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
/// Waits until only this thread's latest `Pending` groups may be unfinished.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}
#endif

/// `ldmatrix.x4`: four 8 x 8 matrices of 16-bit elements. Lane `8 * m + r` gives row `r` of matrix `m`.
template <bool Transposed>
__device__ __forceinline__ void load_matrices(std::uint32_t (&to)[4], const void* shared_row) {
  if constexpr (Transposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(shared_row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(shared_row))
                 : "memory");
  }
}

/// `mma.m16n8k16.row.col`: adds `a` times `b` to `sums`. The factors are `bfloat16` if `Brain`, or `float16`.
template <bool Brain>
__device__ __forceinline__ void multiply_matrices(float (&sums)[4], const std::uint32_t (&a)[4],
                                                  const std::uint32_t (&b)[2]) {
  if constexpr (Brain) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  } else {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  }
}

/// `mma.m16n8k32.row.col`: the same for bytes. The sums wrap, and do not saturate.
template <bool SignedA, bool SignedB>
__device__ __forceinline__ void multiply_bytes(std::int32_t (&sums)[4], const std::uint32_t (&a)[4],
                                               const std::uint32_t (&b)[2]) {
  if constexpr (SignedA && SignedB) {
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
        "%1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  } else if constexpr (SignedA) {
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
        "%1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  } else if constexpr (SignedB) {
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
        "%1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  } else {
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
        "%1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  }
}

}  // namespace einloom::detail::gpu

#endif
