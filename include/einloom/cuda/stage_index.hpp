// Index expressions as flat types, evaluated in a kernel's own index type: `narrow` or `index_t`.
#pragma once

#include <cstdint>
#include <type_traits>

#include <einloom/cuda/lanes.hpp>
#include <einloom/graph/index.hpp>

namespace einloom::detail::gpu {

using narrow = std::int32_t;
/// The greatest size or index for which a kernel counts in `narrow`. It leaves room to step past an end.
inline constexpr index_t most_narrow = (index_t{1} << 31) - (index_t{1} << 20);

/// A number that is known at the launch. If it is positive, a kernel can divide by it.
template <class Index>
struct divisor {
  Index value = 1;

  constexpr divisor() = default;
  constexpr divisor(index_t given) : value(given) {}

#ifdef EINLOOM_KERNELS
  /// `n` is not negative.
  EINLOOM_DEVICE Index quotient(Index n) const { return n / value; }
#endif
};

/// Division by a multiplication and a shift, which is exact below 2^31.
template <>
struct divisor<narrow> {
  narrow value = 1;
  std::uint32_t multiplier = 1, shift = 0;

  constexpr divisor() = default;
  constexpr divisor(index_t given) : value(static_cast<narrow>(given)) {
    if (value <= 1) return;
    shift = static_cast<std::uint32_t>(32 - __builtin_clz(static_cast<unsigned>(value - 1)));
    multiplier = static_cast<std::uint32_t>((((index_t{1} << shift) - value) << 32) / value + 1);
  }

#ifdef EINLOOM_KERNELS
  EINLOOM_DEVICE narrow quotient(narrow n) const {
    const auto plain = static_cast<std::uint32_t>(n);
    return static_cast<narrow>((__umulhi(plain, multiplier) + plain) >> shift);
  }
#endif
};

#ifdef EINLOOM_KERNELS

/// `total + a * b`. Only the whole of a position is known to fit.
template <class Index>
EINLOOM_DEVICE Index add_product(Index total, Index a, Index b) {
  using plain = std::make_unsigned_t<Index>;
  return static_cast<Index>(static_cast<plain>(total) + static_cast<plain>(a) * static_cast<plain>(b));
}

template <index_t Value>
struct number {
  template <class Index>
  static EINLOOM_DEVICE Index at(const Index*, const divisor<Index>*) {
    return static_cast<Index>(Value);
  }
  static EINLOOM_DEVICE narrow divide(narrow n, const narrow*, const divisor<narrow>*) {
    return static_cast<narrow>(static_cast<std::uint32_t>(n) /
                               static_cast<std::uint32_t>(larger<index_t>(Value, 1)));
  }
};

/// The stage's uniform expression `Slot`.
template <int Slot>
struct known {
  template <class Index>
  static EINLOOM_DEVICE Index at(const Index*, const divisor<Index>* knowns) {
    return knowns[Slot].value;
  }
  static EINLOOM_DEVICE narrow divide(narrow n, const narrow*, const divisor<narrow>* knowns) {
    return knowns[Slot].quotient(n);
  }
};

template <int Axis>
struct coordinate {
  template <class Index>
  static EINLOOM_DEVICE Index at(const Index* point, const divisor<Index>*) {
    return point[Axis];
  }
  static EINLOOM_DEVICE narrow divide(narrow n, const narrow* point, const divisor<narrow>*) {
    return n / point[Axis];
  }
};

/// In `narrow` it relies on what `fits_narrow` has shown: nothing overflows, and every divisor is positive.
/// `Natural` is whether `A` is known not to be negative.
template <ix_kind Kind, class A, class B, bool Natural>
struct arithmetic {
  static EINLOOM_DEVICE index_t at(const index_t* point, const divisor<index_t>* knowns) {
    return index_arithmetic(Kind, A::at(point, knowns), B::at(point, knowns));
  }

  static EINLOOM_DEVICE narrow at(const narrow* point, const divisor<narrow>* knowns) {
    const narrow a = A::at(point, knowns), b = B::at(point, knowns);
    if constexpr (Kind == ix_kind::divide || Kind == ix_kind::modulo) {
      const narrow sign = Natural ? 0 : a >> 31;
      const narrow quotient = B::divide(a ^ sign, point, knowns) ^ sign;
      return Kind == ix_kind::divide ? quotient : add_product(a, quotient, -b);
    } else if constexpr (Kind == ix_kind::mirror) {
      if (b <= 0) return 0;
      const narrow period = b + (b & 1);
      narrow rest = a >= -period && a < period ? a : a % period;
      rest += rest < 0 ? period : 0;
      return smaller(rest, b - rest);
    } else if constexpr (Kind == ix_kind::add) {
      return a + b;
    } else if constexpr (Kind == ix_kind::subtract) {
      return a - b;
    } else if constexpr (Kind == ix_kind::multiply) {
      return a * b;
    } else if constexpr (Kind == ix_kind::minimum || Kind == ix_kind::maximum) {
      return scalar::unmerged(Kind == ix_kind::minimum ? smaller(a, b) : larger(a, b));
    } else if constexpr (Kind == ix_kind::less || Kind == ix_kind::equal) {
      return (Kind == ix_kind::less ? a < b : a == b) ? 1 : 0;
    } else {
      static_assert(Kind == ix_kind::stretch);
      return b == 1 ? 0 : a;
    }
  }

  static EINLOOM_DEVICE narrow divide(narrow n, const narrow* point, const divisor<narrow>* knowns) {
    return n / at(point, knowns);
  }
};

#endif

}  // namespace einloom::detail::gpu
