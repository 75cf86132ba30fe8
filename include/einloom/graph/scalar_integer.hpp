// The scalar operations on bools and integers: NumPy's results, and no undefined behaviour.
#pragma once

#include <type_traits>

#include <einloom/graph/op.hpp>
#include <einloom/graph/scalar_threefry.hpp>

namespace einloom::detail::scalar {

/// `x`, which is a minimum or a maximum. From sm_90 on, ptxas merges one of those with a later `max(x, 0)`,
/// and that of CUDA 13.0 then gets a comparison of the result wrong. It does not see through this copy.
template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr T unmerged(T x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if constexpr (std::is_signed_v<T> && sizeof(T) <= 4) {
    if (!__builtin_is_constant_evaluated()) {
      int word = x;
      asm("lop3.b32 %0, %0, 0, 0, 0xf0;" : "+r"(word));
      return static_cast<T>(word);
    }
  }
#endif
  return x;
}

template <op Op, class... Rest>
EINLOOM_HD EINLOOM_INLINE constexpr bool boolean_form(bool a, Rest... b) {
  if constexpr (Op == op::abs) {
    return a;
  } else if constexpr (Op == op::invert) {
    return !a;
  } else if constexpr (Op == op::bitwise_xor) {
    return (a ^ ... ^ b) != 0;
  } else if constexpr (Op == op::add || Op == op::maximum || Op == op::fmax || Op == op::bitwise_or) {
    return (a || ... || b);
  } else {
    static_assert(Op == op::multiply || Op == op::minimum || Op == op::fmin || Op == op::bitwise_and);
    return (a && ... && b);
  }
}

/// Arithmetic in this type wraps: it is unsigned, and too wide to be promoted to `int`.
template <class T>
using wrapping = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
EINLOOM_HD EINLOOM_INLINE constexpr bool is_negative([[maybe_unused]] T a) {
  if constexpr (std::is_signed_v<T>) {
    return a < 0;
  } else {
    return false;
  }
}

/// A negative exponent gives the quotient, truncated.
template <class T>
EINLOOM_HD constexpr T integer_power(T base, T exponent) {
  if (is_negative(exponent)) {
    if (base == static_cast<T>(-1)) return exponent % 2 == 0 ? T{1} : base;
    return static_cast<T>(base == 1);
  }
  wrapping<T> result = 1;
  auto square = static_cast<wrapping<T>>(base);
  for (auto rest = static_cast<wrapping<T>>(exponent); rest != 0; rest >>= 1, square *= square) {
    if ((rest & 1) != 0) result *= square;
  }
  return static_cast<T>(result);
}

template <op Op, class T>
EINLOOM_HD EINLOOM_INLINE constexpr T integer_division(T a, T b) {
  if (b == 0) return 0;
  if (is_negative(b) && b == static_cast<T>(-1))
    return Op == op::floor_divide ? static_cast<T>(0 - static_cast<wrapping<T>>(a)) : T{0};
  const auto rest = static_cast<T>(a % b);
  const bool rounded_up = rest != 0 && is_negative(rest) != is_negative(b);
  if constexpr (Op == op::floor_divide) {
    return static_cast<T>(a / b - static_cast<T>(rounded_up));
  } else if constexpr (Op == op::remainder) {
    return rounded_up ? static_cast<T>(rest + b) : rest;
  } else {
    return rest;
  }
}

template <op Op, class T>
EINLOOM_HD EINLOOM_INLINE constexpr T integer_form(T a) {
  const auto x = static_cast<wrapping<T>>(a);
  if constexpr (Op == op::negative) {
    return static_cast<T>(0 - x);
  } else if constexpr (Op == op::abs) {
    return static_cast<T>(is_negative(a) ? 0 - x : x);
  } else if constexpr (Op == op::sign) {
    return static_cast<T>(is_negative(a) ? -1 : a != 0);
  } else {
    static_assert(Op == op::invert);
    return static_cast<T>(~x);
  }
}

template <op Op, class T>
EINLOOM_HD EINLOOM_INLINE constexpr T integer_form(T a, T b) {
  [[maybe_unused]] const auto x = static_cast<wrapping<T>>(a), y = static_cast<wrapping<T>>(b);
  if constexpr (Op == op::add) {
    return static_cast<T>(x + y);
  } else if constexpr (Op == op::subtract) {
    return static_cast<T>(x - y);
  } else if constexpr (Op == op::multiply) {
    return static_cast<T>(x * y);
  } else if constexpr (Op == op::floor_divide || Op == op::remainder || Op == op::fmod) {
    return integer_division<Op>(a, b);
  } else if constexpr (Op == op::pow) {
    return integer_power(a, b);
  } else if constexpr (Op == op::maximum || Op == op::fmax) {
    return unmerged(a < b ? b : a);
  } else if constexpr (Op == op::minimum || Op == op::fmin) {
    return unmerged(b < a ? b : a);
  } else if constexpr (Op == op::bitwise_and) {
    return static_cast<T>(x & y);
  } else if constexpr (Op == op::bitwise_or) {
    return static_cast<T>(x | y);
  } else if constexpr (Op == op::bitwise_xor) {
    return static_cast<T>(x ^ y);
  } else if constexpr (Op == op::threefry) {
    return threefry_form(a, b);
  } else if constexpr (Op == op::left_shift) {
    return y < 8 * sizeof(T) ? static_cast<T>(x << y) : T{0};
  } else {
    static_assert(Op == op::right_shift);
    return y < 8 * sizeof(T) ? static_cast<T>(a >> y) : static_cast<T>(is_negative(a) ? -1 : 0);
  }
}

}  // namespace einloom::detail::scalar
