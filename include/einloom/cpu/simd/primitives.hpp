// The steps on one register that take a single instruction, or a few, but have no operator.
//
// Each file in isa/ supplies those that xsimd lacks:
//   widen_integers(v)           every lane at twice its size
//   to_doubles(v)               from float or int32 lanes
//   from_doubles<T>(v)          to float, or to int32 where that is in range
//   narrow_masks<Narrow>(a, b)  two masks as one, with lanes of half the size
//   pad(v)                      16 bytes or more, as the start of a wider register
//   to_upper_halves(v)          16-bit lanes as the top of 32-bit lanes; upper_halves(v) undoes that
//   native_from_float16(v)      with native_to_float16(v), where `converts_float16`
//   at_least(v, bound)          with at_most: clamps real lanes, and keeps a NaN in `v`
//   native_scale(v, n)          v 2^n, with AVX-512 only
//   native_form<Op>(v)          roots and rounding, on AArch64 only
//   any(mask)                   for lanes of 4 or 8 bytes
//   stream(to, v)               an aligned store past the caches, of a register or half of one
#pragma once

#include <limits>

#include <einloom/cpu/simd/isa/avx2.hpp>
#include <einloom/cpu/simd/isa/avx512.hpp>
#include <einloom/cpu/simd/isa/neon.hpp>
#include <einloom/cpu/simd/isa/sse2.hpp>
#include <einloom/cpu/simd/vector.hpp>
#include <einloom/graph/op.hpp>
#include <einloom/graph/scalar_convert.hpp>

// g++ 12 warns about the operand that its own unmasked AVX-512 intrinsics leave undefined.
#if !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

namespace einloom::detail::simd {

#if defined(__aarch64__)
constexpr bool is_arm = true;
#else
constexpr bool is_arm = false;
#endif
#if defined(__FMA__)
constexpr bool has_fma = true;
#else
constexpr bool has_fma = is_arm || width == 64;
#endif
#if defined(__SSE4_1__)
constexpr bool has_sse4 = true;
#else
constexpr bool has_sse4 = false;
#endif

template <class V>
inline constexpr int fraction_bits = std::numeric_limits<lane_of<V>>::digits - 1;
template <class V>
inline constexpr int exponent_bias = std::numeric_limits<lane_of<V>>::max_exponent - 1;
/// From here on, every value of a lane is a whole number.
template <class V>
inline constexpr auto all_whole = static_cast<lane_of<V>>(std::uint64_t{1} << fraction_bits<V>);

/// `chosen` where the top bit of `mask` is set. `other` is a register or a number.
template <class V, class Mask, class Other, class = native>
EINLOOM_INLINE V select(Mask mask, V chosen, Other other) {
  return as<mask_of<V>>(mask) < 0 ? chosen : broadcast<V>(other);
}

/// Zero where `mask` is false.
template <class V, class Mask, class = native>
EINLOOM_INLINE V keep(Mask mask, V v) {
  return as<V>(as<mask_of<V>>(mask) & as<mask_of<V>>(v));
}

/// Hides how a value was made, or g++ would fuse a product with whatever adds to it.
template <class V, class = native>
EINLOOM_INLINE V rounded(V v) {
#if !defined(__clang__) && defined(__aarch64__)
  asm("" : "+w"(v));
#elif !defined(__clang__) && (defined(__FMA__) || defined(__FMA4__) || defined(__AVX512F__))
  asm("" : "+v"(v));
#endif
  return v;
}

/// a * b + c, rounded once where `has_fma`. `b` and `c` are registers or numbers.
template <class V, class B, class C, class = native>
EINLOOM_INLINE V fma(V a, B b, C c) {
  if constexpr (has_fma) {
    return as<V>(xsimd::fma(to_batch(a), to_batch(broadcast<V>(b)), to_batch(broadcast<V>(c))).data);
  } else {
    return rounded(a * broadcast<V>(b)) + broadcast<V>(c);
  }
}

/// `sum` plus, or minus, `a * b`, in the register of `sum`. Left to itself, g++ moves the sums of an unrolled
/// loop from register to register, and spills some.
template <bool Subtracts, class V, class = native>
EINLOOM_INLINE V accumulate(V sum, V a, V b) {
#if defined(__FMA__) && !defined(__clang__) && !defined(__CUDACC__)
  // clang-format off
  if constexpr (of_floats<V> && Subtracts) asm volatile("vfnmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b));
  else if constexpr (of_floats<V>) asm volatile("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b));
  else if constexpr (Subtracts) asm volatile("vfnmadd231pd {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b));
  else asm volatile("vfmadd231pd {%2, %1, %0|%0, %1, %2}" : "+v"(sum) : "v"(a), "v"(b));
  // clang-format on
  return sum;
#else
  return fma(Subtracts ? -a : a, b, sum);
#endif
}

template <class V, class = native>
EINLOOM_INLINE V sqrt(V v) {
  if constexpr (is_arm) {
    return native_form<op::sqrt>(v);
  } else {
    return as<V>(xsimd::sqrt(to_batch(v)).data);
  }
}

/// The sign bit of each lane, and no other.
template <class V, class = native>
EINLOOM_INLINE bits_of<V> sign_bits(V v) {
  return as<bits_of<V>>(v) & as<bits_of<V>>(-V{});
}

template <class V, class = native>
EINLOOM_INLINE V flip_sign(V v, bits_of<V> signs) {
  return as<V>(as<bits_of<V>>(v) ^ signs);
}

template <class V, class = native>
EINLOOM_INLINE V abs(V v) {
  if constexpr (std::is_integral_v<lane_of<V>>) {
    return as<V>(xsimd::abs(to_batch(v)).data);
  } else {
    return as<V>(as<bits_of<V>>(v) & ~as<bits_of<V>>(-V{}));
  }
}

template <class V, class = native>
EINLOOM_INLINE V copysign(V v, V sign) {
  return flip_sign(abs(v), sign_bits(sign));
}

/// `result`, or NaN where `v` is.
template <class V, class = native>
EINLOOM_INLINE V with_nans_of(V result, V v) {
  if constexpr (is_arm) {
    return result;  // Its maximum and minimum already take a NaN from either side.
  } else if constexpr (width == 64) {
    return v == v ? result : v;
  } else {
    return as<V>(as<mask_of<V>>(result) | as<mask_of<V>>(v != v));
  }
}

template <class V, class = native>
EINLOOM_INLINE V rint(V v) {
  if constexpr (is_arm) {
    return native_form<op::rint>(v);
  } else if constexpr (has_sse4) {
    return as<V>(xsimd::nearbyint(to_batch(v)).data);
  } else {
    const V size = abs(v);
    return size < all_whole<V> ? flip_sign((size + all_whole<V>)-all_whole<V>, sign_bits(v)) : v;
  }
}

template <class V, class = native>
EINLOOM_INLINE V floor(V v) {
  if constexpr (is_arm) {
    return native_form<op::floor>(v);
  } else if constexpr (has_sse4) {
    return as<V>(xsimd::floor(to_batch(v)).data);
  } else {
    const V nearest = rint(v);
    return nearest - keep(nearest > v, broadcast<V>(1));
  }
}

template <class V, class = native>
EINLOOM_INLINE V ceil(V v) {
  if constexpr (is_arm) {
    return native_form<op::ceil>(v);
  } else if constexpr (has_sse4) {
    return as<V>(xsimd::ceil(to_batch(v)).data);
  } else {
    return -floor(-v);
  }
}

template <class V, class = native>
EINLOOM_INLINE V trunc(V v) {
  if constexpr (is_arm) {
    return native_form<op::trunc>(v);
  } else if constexpr (has_sse4) {
    return as<V>(xsimd::trunc(to_batch(v)).data);
  } else {
    return flip_sign(floor(abs(v)), sign_bits(v));
  }
}

}  // namespace einloom::detail::simd

#if !defined(__clang__)
#pragma GCC diagnostic pop
#endif
