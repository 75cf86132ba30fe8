// The two 16-bit floating types. They only store: arithmetic on them is done in `float`.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include <einloom/core/config.hpp>

namespace einloom {
namespace detail {

#ifdef __CUDA_ARCH__
__device__ __forceinline__ float widen_on_device(std::uint16_t float16_bits) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(float16_bits));
  return wide;
}

template <int Fraction>
__device__ __forceinline__ std::uint16_t round_on_device(float value) {
  std::uint16_t bits;
  if constexpr (Fraction == 10) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  if constexpr (Fraction == 7) asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

/// Truncates to a float whose last bit says whether anything was lost, so that only one rounding counts.
template <int Fraction>
__device__ __forceinline__ std::uint16_t round_on_device(double value) {
  const float truncated = __double2float_rz(value);
  const unsigned lost = static_cast<double>(truncated) != value ? 1 : 0;
  return round_on_device<Fraction>(__uint_as_float(__float_as_uint(truncated) | lost));
}

/// Two in one instruction. `first` goes to the lower half.
template <int Fraction>
__device__ __forceinline__ std::uint32_t round_on_device(float first, float second) {
  std::uint32_t bits;
  if constexpr (Fraction == 10) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  if constexpr (Fraction == 7) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  return bits;
}
#elif defined(__F16C__)
// These and their callers are always inlined, so a file built without F16C links no other file's copy.
[[gnu::always_inline]] inline float widen_on_host(std::uint16_t float16_bits) {
  float wide;
  asm("vcvtph2ps {%1, %0|%0, %1}" : "=x"(wide) : "x"(std::uint32_t{float16_bits}));
  return wide;
}

[[gnu::always_inline]] inline std::uint16_t round_on_host(float value) {
  std::uint32_t bits;
  asm("vcvtps2ph {$0, %1, %0|%0, %1, 0}" : "=x"(bits) : "x"(value));
  return static_cast<std::uint16_t>(bits);
}
#elif defined(__aarch64__)
[[gnu::always_inline]] inline float widen_on_host(std::uint16_t float16_bits) {
  return __builtin_bit_cast(__fp16, float16_bits);
}

[[gnu::always_inline]] inline std::uint16_t round_on_host(float value) {
  return __builtin_bit_cast(std::uint16_t, static_cast<__fp16>(value));
}
#endif

/// An IEEE 754 style number of 16 bits, `Fraction` of them after the point.
template <int Fraction>
class half {
 public:
  half() = default;

  /// Rounds once, to the nearest value, and ties to even.
  template <class T>
  requires std::is_arithmetic_v<T> EINLOOM_HD __attribute__((always_inline)) constexpr half(T value)
      : bits_(nearest(value)) {}

  template <int Other>
  [[gnu::always_inline]] EINLOOM_HD constexpr explicit half(half<Other> value)
      : half(static_cast<float>(value)) {}

  [[gnu::always_inline]] EINLOOM_HD constexpr operator float() const {
    if constexpr (Fraction == 7) {
      return __builtin_bit_cast(float, std::uint32_t{bits_} << 16);
    } else {
#ifdef __CUDA_ARCH__
      if (!__builtin_is_constant_evaluated()) return widen_on_device(bits_);
#elif defined(__F16C__) || defined(__aarch64__)
      if (!__builtin_is_constant_evaluated()) return widen_on_host(bits_);
#endif
      const std::uint32_t sign = std::uint32_t{bits_ & sign_bit} << 16;
      const std::uint32_t rest = bits_ & (sign_bit - 1);
      std::uint32_t wide = (rest << (23 - Fraction)) + ((127U - bias) << 23);
      if (rest >= infinity_bits) wide |= 0x7f800000U;
      if (rest < (1U << Fraction))
        wide = __builtin_bit_cast(std::uint32_t, static_cast<float>(rest) * 0x1p-24F);
      return __builtin_bit_cast(float, sign | wide);
    }
  }

  EINLOOM_HD static constexpr half from_bits(std::uint16_t bits) {
    half result{};
    result.bits_ = bits;
    return result;
  }
  EINLOOM_HD constexpr std::uint16_t bits() const { return bits_; }

 private:
  friend struct std::numeric_limits<half>;
  static constexpr unsigned sign_bit = 0x8000;
  static constexpr int bias = (1 << (14 - Fraction)) - 1;
  static constexpr unsigned infinity_bits = (2U * bias + 1) << Fraction;

  template <class T>
  [[gnu::always_inline]] EINLOOM_HD static constexpr std::uint16_t nearest(T value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    // An integer that a float cannot hold overflows a float16 either way.
    constexpr bool through_float =
        std::is_same_v<T, float> || sizeof(T) <= 2 || (std::is_integral_v<T> && Fraction == 10);
    if (!__builtin_is_constant_evaluated()) {
      return through_float ? round_on_device<Fraction>(static_cast<float>(value))
                           : round_on_device<Fraction>(widen(value));
    }
#elif !defined(__CUDA_ARCH__) && (defined(__F16C__) || defined(__aarch64__))
    if constexpr (Fraction == 10 && std::is_same_v<T, float>) {
      if (!__builtin_is_constant_evaluated()) return round_on_host(value);
    }
#endif
    if constexpr (Fraction == 7 && std::is_same_v<T, float>) {
      if (!__builtin_is_constant_evaluated()) return round_upper_half(value);
    }
    return round(widen(value));
  }

  /// It is not `constexpr`, as nvcc's evaluator crashes on this cast.
  EINLOOM_HD static std::uint16_t round_upper_half(float value) {
    const auto wide = __builtin_bit_cast(std::uint32_t, value);
    const bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    return static_cast<std::uint16_t>((is_nan ? wide | 0x400000U : wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  }

  /// A 64-bit integer may not fit a double, so its last bits become one bit that says if any was set.
  template <class T>
  EINLOOM_HD static constexpr double widen(T value) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
      if (value / (T{1} << 53) != 0) value = (value | ((value & 0x7ff) + 0x7ff)) & ~T{0x7ff};
    }
    return static_cast<double>(value);
  }

  EINLOOM_HD static constexpr std::uint16_t round(double value) {
    const auto wide = __builtin_bit_cast(std::uint64_t, value);
    const auto sign = static_cast<unsigned>(wide >> 48) & sign_bit;
    const std::uint64_t fraction = wide & ((std::uint64_t{1} << 52) - 1);
    const int exponent = static_cast<int>((wide >> 52) & 0x7ff) - 1023;
    unsigned rest = 0;
    if (exponent > bias) {
      rest = infinity_bits | (exponent == 1024 && fraction != 0 ? 1U << (Fraction - 1) : 0U);
    } else if (exponent >= -bias - Fraction) {
      const int below_normal = exponent < 1 - bias ? 1 - bias - exponent : 0;
      const int dropped = 52 - Fraction + below_normal;
      const std::uint64_t digits = fraction | (std::uint64_t{1} << 52);
      const std::uint64_t nudge = (std::uint64_t{1} << (dropped - 1)) - 1 + ((digits >> dropped) & 1);
      // The leading digit, and any carry out of the rounding, add to the exponent field.
      rest = static_cast<unsigned>((digits + nudge) >> dropped) +
             (static_cast<unsigned>(exponent + below_normal + bias - 1) << Fraction);
    }
    return static_cast<std::uint16_t>(sign | rest);
  }

  std::uint16_t bits_;
};

}  // namespace detail

using float16 = detail::half<10>;
using bfloat16 = detail::half<7>;

}  // namespace einloom

template <int Fraction>
struct std::numeric_limits<einloom::detail::half<Fraction>> {
 private:
  using half = einloom::detail::half<Fraction>;

 public:
  static constexpr bool is_specialized = true, is_signed = true, is_integer = false, is_exact = false;
  static constexpr bool has_infinity = true, has_quiet_NaN = true;
  static constexpr int radix = 2, digits = Fraction + 1, max_digits10 = 2 + digits * 301 / 1000;
  static constexpr int min_exponent = 2 - half::bias, max_exponent = half::bias + 1;
  static constexpr half min() { return half::from_bits(1U << Fraction); }
  static constexpr half max() { return half::from_bits(half::infinity_bits - 1); }
  static constexpr half lowest() { return half::from_bits(half::sign_bit | (half::infinity_bits - 1)); }
  static constexpr half epsilon() { return half::from_bits((half::bias - Fraction) << Fraction); }
  static constexpr half denorm_min() { return half::from_bits(1); }
  static constexpr half infinity() { return half::from_bits(half::infinity_bits); }
  static constexpr half quiet_NaN() { return half::from_bits(half::infinity_bits | 1U << (Fraction - 1)); }
};
