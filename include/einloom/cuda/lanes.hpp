// What a thread computes on: a few elements at once, which it can load and store as one.
#pragma once

#include <concepts>
#include <cstdint>
#include <cstring>

#include <einloom/cuda/seam.hpp>
#include <einloom/graph/list.hpp>
#include <einloom/graph/reducers.hpp>

#ifdef EINLOOM_KERNELS

// Device code is inlined and unrolled whatever the host's optimisation, or its arrays would leave the
// registers.
#ifdef __CUDACC__
#define EINLOOM_DEVICE __device__ __forceinline__
#define EINLOOM_DEVICE_CALL __device__ __noinline__
#define EINLOOM_DEVICE_UNROLL _Pragma("unroll")
#define EINLOOM_DEVICE_LOOP _Pragma("unroll 1")
#else
#define EINLOOM_DEVICE inline
#define EINLOOM_DEVICE_CALL
#define EINLOOM_DEVICE_UNROLL
#define EINLOOM_DEVICE_LOOP
#endif

namespace einloom::detail::gpu {

using detail::apply;
using detail::convert;

/// How a kernel holds an element of type `T`. It has the same bytes.
template <class T>
using register_type = plain_type<T>;

template <class T, int N>
struct lanes {
  using value_type = T;
  register_type<T> at[static_cast<std::size_t>(N)];
};

template <int N, class T>
EINLOOM_DEVICE lanes<T, N> splat(register_type<T> x) {
  lanes<T, N> all;
  EINLOOM_DEVICE_UNROLL
  for (int l = 0; l < N; ++l) all.at[l] = x;
  return all;
}

/// The `Form` of `registers` and of the reductions.
template <int N>
struct lane_form {
  template <class T>
  using value = lanes<T, N>;
  template <class T>
  static EINLOOM_DEVICE lanes<T, N> splat(T x) {
    return gpu::splat<N, T>(x);
  }
};

/// It calls the user's function itself, as only in a device function is a call to the host an error.
template <class Result, class Call, int N, class... Operands>
EINLOOM_DEVICE lanes<Result, N> apply_custom(const lanes<Operands, N>&... operands) {
  lanes<Result, N> result;
  EINLOOM_DEVICE_UNROLL
  for (int l = 0; l < N; ++l)
    result.at[l] = static_cast<Result>(typename Call::body{}(as_element(operands.at[l])...));
  return result;
}

template <op Op, int N, class First, class... Rest>
EINLOOM_DEVICE auto apply(const lanes<First, N>& first, const lanes<Rest, N>&... rest) {
  lanes<result_of<Op, typename nth_type<sizeof...(Rest), First, Rest...>::type>, N> result;
  EINLOOM_DEVICE_UNROLL
  for (int l = 0; l < N; ++l) result.at[l] = apply<Op>(first.at[l], rest.at[l]...);
  return result;
}

template <class To, class From, int N>
EINLOOM_DEVICE lanes<To, N> convert(const lanes<From, N>& x) {
  lanes<To, N> result;
  EINLOOM_DEVICE_UNROLL
  for (int l = 0; l < N; ++l) result.at[l] = convert<To>(x.at[l]);
  return result;
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <half_float To, int N>
requires(N % 2 == 0) EINLOOM_DEVICE lanes<To, N> convert(const lanes<float, N>& x) {
  std::uint32_t pairs[N / 2];
  EINLOOM_DEVICE_UNROLL
  for (int k = 0; k < N / 2; ++k)
    pairs[k] = round_on_device<std::numeric_limits<To>::digits - 1>(x.at[2 * k], x.at[2 * k + 1]);
  lanes<To, N> result;
  memcpy(static_cast<void*>(&result), pairs, sizeof(result));
  return result;
}

/// One instruction a lane, where taking each out of its word first would be two.
template <std::same_as<float> To, int N>
requires(N % 2 == 0) EINLOOM_DEVICE lanes<To, N> convert(const lanes<bfloat16, N>& x) {
  std::uint32_t pairs[N / 2];
  memcpy(pairs, &x, sizeof(x));
  lanes<To, N> result;
  EINLOOM_DEVICE_UNROLL
  for (int l = 0; l < N; ++l)
    result.at[l] = __uint_as_float(l % 2 == 0 ? pairs[l / 2] << 16 : pairs[l / 2] & 0xffff0000U);
  return result;
}
#endif

/// How many of `most` lanes have a point, when `left` points remain. That may be negative.
template <class Index>
EINLOOM_DEVICE int lanes_left(Index left, int most) {
  return static_cast<int>(larger<Index>(scalar::unmerged(smaller<Index>(left, most)), 0));
}

/// What one instruction moves.
template <std::size_t Bytes>
using unit_of = typename nth_type<(Bytes > 1) + (Bytes > 2) + (Bytes > 4) + (Bytes > 8), std::uint8_t,
                                  std::uint16_t, std::uint32_t, uint2, uint4>::type;

template <class T, int N>
inline constexpr std::size_t unit_bytes = smaller<std::size_t>(sizeof(lanes<T, N>), 16);

/// Whether `load_lanes` and `store_lanes` may be used at `address`.
template <class T, int N>
EINLOOM_DEVICE bool is_aligned(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % unit_bytes<T, N> == 0;
}

template <class T, int N>
EINLOOM_DEVICE lanes<T, N> load_lanes(const void* from) {
  using unit = unit_of<unit_bytes<T, N>>;
  constexpr int count = sizeof(lanes<T, N>) / sizeof(unit);
  unit units[count];
  EINLOOM_DEVICE_UNROLL
  for (int k = 0; k < count; ++k) units[k] = load(static_cast<const unit*>(from) + k);
  lanes<T, N> x;
  memcpy(static_cast<void*>(&x), units, sizeof(x));
  return x;
}

template <class T, int N>
EINLOOM_DEVICE void store_lanes(void* to, const lanes<T, N>& x) {
  using unit = unit_of<unit_bytes<T, N>>;
  constexpr int count = sizeof(lanes<T, N>) / sizeof(unit);
  unit units[count];
  memcpy(static_cast<void*>(units), &x, sizeof(x));
  EINLOOM_DEVICE_UNROLL
  for (int k = 0; k < count; ++k) store(static_cast<unit*>(to) + k, units[k]);
}

/// As `copy_async`, but `bytes` may be anything from 0 to 16. The instruction could take a part too, but
/// compute-sanitizer would report a read of the whole, past the end of the buffer.
EINLOOM_DEVICE void copy_part(void* shared, const void* global, int bytes) {
  if (bytes % 16 == 0) return copy_async(shared, global, bytes);
  store(static_cast<uint4*>(shared), uint4{});
  EINLOOM_DEVICE_LOOP
  for (int k = 0; k < bytes; ++k)
    store(static_cast<std::uint8_t*>(shared) + k, load(static_cast<const std::uint8_t*>(global) + k));
}

/// The first `count` lanes, which are `step` elements apart. The others are 0.
template <class T, int N, bool Repeats = false, class Index>
EINLOOM_DEVICE lanes<T, N> load_strided(const register_type<T>* from, Index step, int count) {
  if (N > 1 && step == 1 && count == N && is_aligned<T, N>(from)) return load_lanes<T, N>(from);
  if (N > 1 && Repeats && step == 0 && count > 0) return splat<N, T>(load(from));
  lanes<T, N> x{};
  EINLOOM_DEVICE_UNROLL
  for (int l = 0; l < N; ++l) {
    if (l < count) x.at[l] = load(from + l * step);
  }
  return x;
}

template <class T, int N, class Index>
EINLOOM_DEVICE void store_strided(register_type<T>* to, Index step, int count, const lanes<T, N>& x) {
  if (N > 1 && step == 1 && count == N && is_aligned<T, N>(to)) return store_lanes(to, x);
  EINLOOM_DEVICE_UNROLL
  for (int l = 0; l < N; ++l) {
    if (l < count) store(to + l * step, x.at[l]);
  }
}

}  // namespace einloom::detail::gpu

#endif
