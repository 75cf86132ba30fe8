// Converts one value between any two element types, with a defined result for every input.
#pragma once

#include <limits>
#include <type_traits>

#include <einloom/graph/scalar_parts.hpp>

namespace einloom::detail {

// Variables, because device code may not call the members of std::numeric_limits.
template <class T>
inline constexpr T lowest_of = std::numeric_limits<T>::lowest();
template <class T>
inline constexpr T highest_of = std::numeric_limits<T>::max();
template <class T>
inline constexpr T smallest_normal_of = std::numeric_limits<T>::min();
template <class T>
inline constexpr T infinity_of = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T nan_of = std::numeric_limits<T>::quiet_NaN();

/// The first whole number past the range of `Integer`. It is a power of two, so `Real` holds it exactly.
template <class Integer, class Real>
inline constexpr Real past_highest_of = static_cast<Real>(highest_of<Integer> / 2 + 1) * 2;

/// Real to integer truncates and saturates, and NaN gives 0. Integer to integer wraps. Anything to bool
/// is `!= 0`. Complex to real takes the real part. Anything to a real type rounds once.
template <class To, class From>
requires(element<From> && !complex_float<From> && !complex_float<To>) EINLOOM_HD EINLOOM_INLINE constexpr To
    convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (half_float<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{0};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
#ifdef __CUDA_ARCH__
    // The instruction has this rule, except that its NaN is not 0 where either type has 64 bits.
    if constexpr (sizeof(From) == 4 && sizeof(To) <= 4) {
      if (!__builtin_is_constant_evaluated()) {
        if constexpr (std::is_signed_v<To>) {
          return static_cast<To>(
              ::max(::min(__float2int_rz(value), int{highest_of<To>}), int{lowest_of<To>}));
        } else {
          return static_cast<To>(::min(__float2uint_rz(value), unsigned{highest_of<To>}));
        }
      }
    }
#endif
    if (value >= past_highest_of<To, From>) return highest_of<To>;
    if (value > static_cast<From>(lowest_of<To>)) return static_cast<To>(value);
    return value == value ? lowest_of<To> : To{0};
  } else {
    if constexpr (std::is_same_v<To, float> && std::is_same_v<From, double>) {
      // The processor overflows to infinity; the constant evaluator may refuse to.
      if (__builtin_is_constant_evaluated() && (value >= 0x1.ffffffp127 || value <= -0x1.ffffffp127))
        return value > 0 ? infinity_of<float> : -infinity_of<float>;
    }
    return static_cast<To>(value);
  }
}

template <class To, class From>
EINLOOM_HD EINLOOM_INLINE constexpr To convert(complex_parts<From> value) {
  if constexpr (complex_float<To>) {
    using part = typename To::value_type;
    return complex_parts<part>(convert<part>(value.real), convert<part>(value.imag)).joined();
  } else if constexpr (std::is_same_v<To, bool>) {
    return value.real != 0 || value.imag != 0;
  } else {
    return convert<To>(value.real);
  }
}

template <class To, class From>
requires(element<From> && (complex_float<From> || complex_float<To>)) EINLOOM_HD EINLOOM_INLINE constexpr To
    convert(From value) {
  if constexpr (complex_float<From>) {
    return convert<To>(plain_type<From>(value));
  } else {
    return plain_type<To>(convert<typename To::value_type>(value), 0).joined();
  }
}

}  // namespace einloom::detail
