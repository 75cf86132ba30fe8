// The parts of CUDA C++ that kernels use as they are: qualifiers, vector types, and built-in functions.
#pragma once

#include <math.h>
#include <string.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

#define EINLOOM_CUDA_VECTORS(name, T)                                                      \
  struct __attribute__((aligned(2 * sizeof(T)), may_alias)) name##2 {                      \
    T x, y;                                                                                \
  };                                                                                       \
  struct __attribute__((aligned(sizeof(T) > 4 ? 16 : 4 * sizeof(T)), may_alias)) name##4 { \
    T x, y, z, w;                                                                          \
  };                                                                                       \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                               \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EINLOOM_CUDA_VECTORS(uchar, unsigned char)
EINLOOM_CUDA_VECTORS(ushort, unsigned short)
EINLOOM_CUDA_VECTORS(int, int)
EINLOOM_CUDA_VECTORS(uint, unsigned)
EINLOOM_CUDA_VECTORS(longlong, long long)
EINLOOM_CUDA_VECTORS(ulonglong, unsigned long long)
EINLOOM_CUDA_VECTORS(float, float)
EINLOOM_CUDA_VECTORS(double, double)
#undef EINLOOM_CUDA_VECTORS

struct uint3 {
  unsigned x, y, z;
};
struct dim3 {
  constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
  unsigned x, y, z;
};

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
inline constexpr int warpSize = 32;

namespace einloom::emulator {

enum class warp_op { sync, shuffle, shuffle_up, shuffle_down, shuffle_xor, ballot, match, matrices, mma };
enum class touch { read, write, atomic };

[[noreturn]] __attribute__((format(printf, 1, 2))) void fault(const char* format, ...);

/// Returns how many threads gave a true `vote`, or with `against` a false one.
int meet_block(const char* file, int line, bool vote, bool against = false);
std::uint64_t meet_warp(warp_op operation, unsigned mask, std::uint64_t value = 0, int lane = 0,
                        int width = 32);
/// Checks and counts an access, which the caller then makes.
void note_access(const void* address, std::size_t bytes, std::size_t alignment, touch how);
void note_fence();

template <class T>
concept shuffled = std::is_arithmetic_v<T>;

/// As CUDA's overloads do, it promotes narrow integers.
template <class T>
auto shuffle(warp_op operation, unsigned mask, T given, int lane, int width) {
  auto value = +given;
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(value));
  bits = meet_warp(operation, mask, bits, lane, width);
  __builtin_memcpy(&value, &bits, sizeof(value));
  return value;
}

template <class T>
concept atomic_word =
    std::is_same_v<T, int> || std::is_same_v<T, unsigned> || std::is_same_v<T, unsigned long long>;

template <class T, class Change>
T update(T* at, Change change) {
  note_access(at, sizeof(T), sizeof(T), touch::atomic);
  T old = __atomic_load_n(at, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(at, &old, change(old), false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
  }
  return old;
}

}  // namespace einloom::emulator

#define EINLOOM_CUDA_PLACE const char *file = __builtin_FILE(), int line = __builtin_LINE()
inline void __syncthreads(EINLOOM_CUDA_PLACE) { einloom::emulator::meet_block(file, line, false); }
inline int __syncthreads_count(int vote, EINLOOM_CUDA_PLACE) {
  return einloom::emulator::meet_block(file, line, vote != 0);
}
inline int __syncthreads_or(int vote, EINLOOM_CUDA_PLACE) {
  return einloom::emulator::meet_block(file, line, vote != 0) != 0;
}
inline int __syncthreads_and(int vote, EINLOOM_CUDA_PLACE) {
  return einloom::emulator::meet_block(file, line, vote != 0, true) == 0;
}
#undef EINLOOM_CUDA_PLACE

inline void __syncwarp(unsigned mask = ~0U) {
  einloom::emulator::meet_warp(einloom::emulator::warp_op::sync, mask);
}
inline void __threadfence_block() {}
inline void __threadfence() { einloom::emulator::note_fence(); }
inline void __threadfence_system() { einloom::emulator::note_fence(); }
[[noreturn]] inline void __trap() { einloom::emulator::fault("the kernel trapped"); }

#define EINLOOM_CUDA_SHUFFLE(name, operation, Lane)                                       \
  template <einloom::emulator::shuffled T>                                                \
  auto name(unsigned mask, T value, Lane lane, int width = 32) {                          \
    return einloom::emulator::shuffle(einloom::emulator::warp_op::operation, mask, value, \
                                      static_cast<int>(lane), width);                     \
  }
EINLOOM_CUDA_SHUFFLE(__shfl_sync, shuffle, int)
EINLOOM_CUDA_SHUFFLE(__shfl_up_sync, shuffle_up, unsigned)
EINLOOM_CUDA_SHUFFLE(__shfl_down_sync, shuffle_down, unsigned)
EINLOOM_CUDA_SHUFFLE(__shfl_xor_sync, shuffle_xor, int)
#undef EINLOOM_CUDA_SHUFFLE

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return static_cast<unsigned>(
      einloom::emulator::meet_warp(einloom::emulator::warp_op::ballot, mask, vote != 0));
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }
template <einloom::emulator::shuffled T>
unsigned __match_any_sync(unsigned mask, T given) {
  const auto value = +given;
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(value));
  return static_cast<unsigned>(einloom::emulator::meet_warp(einloom::emulator::warp_op::match, mask, bits));
}

#define EINLOOM_CUDA_ATOMIC(name, changed)                                                                 \
  template <einloom::emulator::atomic_word T>                                                              \
  T name(T* at, std::type_identity_t<T> value) {                                                           \
    return einloom::emulator::update(at,                                                                   \
                                     [value]([[maybe_unused]] T old) { return static_cast<T>(changed); }); \
  }
EINLOOM_CUDA_ATOMIC(atomicAdd, static_cast<unsigned long long>(old) + static_cast<unsigned long long>(value))
EINLOOM_CUDA_ATOMIC(atomicSub, static_cast<unsigned long long>(old) - static_cast<unsigned long long>(value))
EINLOOM_CUDA_ATOMIC(atomicExch, value)
EINLOOM_CUDA_ATOMIC(atomicMin, value < old ? value : old)
EINLOOM_CUDA_ATOMIC(atomicMax, value < old ? old : value)
EINLOOM_CUDA_ATOMIC(atomicAnd, (old & value))
EINLOOM_CUDA_ATOMIC(atomicOr, old | value)
EINLOOM_CUDA_ATOMIC(atomicXor, old ^ value)
EINLOOM_CUDA_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
#undef EINLOOM_CUDA_ATOMIC
template <einloom::emulator::atomic_word T>
T atomicCAS(T* at, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return einloom::emulator::update(at, [=](T old) { return old == expected ? value : old; });
}

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(static_cast<unsigned>(x)); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(static_cast<unsigned long long>(x)); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(std::uint64_t{a} * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(__uint128_t{a} * b >> 64);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> (shift & 31));
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (unsigned k = 0; k < 4; ++k)
    result |= (__funnelshift_r(selector >> 4 * k & 4 ? high : low, 0, 8 * (selector >> 4 * k & 3)) & 255)
              << 8 * k;
  return result;
}

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline float __fdividef(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
// The C library declares these names, and does not define them.
#define __expf expf
#define __logf logf
