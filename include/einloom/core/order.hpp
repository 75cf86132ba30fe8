// The order in which elements sort, as signed integer *keys*. It is NumPy's: NaN is greatest, and complex
// numbers go by their real parts first.
#pragma once

#include <cstdint>
#include <type_traits>

#include <einloom/core/config.hpp>
#include <einloom/core/dtype.hpp>
#include <einloom/core/target.hpp>

namespace einloom::detail {

/// The keys of an element that is not complex. `Bits` is `bits`, or a SIMD vector of them. An element of one
/// or two bytes lies at the top.
template <class T>
struct ordering_of {
  using key = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
  using bits = std::make_unsigned_t<key>;
  static constexpr int top = 8 * sizeof(key) - 1, padding = 8 * (sizeof(key) - sizeof(T));
  static constexpr bool is_real = !std::is_integral_v<T>;
  static constexpr bits sign = bits{1} << top;
  static constexpr int exponent_bits = sizeof(T) == 8 ? 11 : std::is_same_v<T, float16> ? 5 : 8;
  static constexpr bits infinity = sign - (sign >> exponent_bits);
  static constexpr bits offset = std::is_unsigned_v<T> ? sign : 0;

  /// Equal elements have equal keys: so have both zeros, and all NaNs.
  template <class Bits, class = native>
  EINLOOM_HD static EINLOOM_INLINE Bits tie_key(Bits x) {
    if constexpr (is_real) {
      const Bits size = x & ~sign, negative = Bits{} - (x >> top), nan = Bits{} - ((infinity - size) >> top);
      return (((size ^ negative) - negative) & ~nan) | nan >> 1;
    } else {
      return x ^ offset;
    }
  }

  /// No two bit patterns share one. The subtraction carries the NaNs with a sign around to the top.
  template <class Bits, class = native>
  EINLOOM_HD static EINLOOM_INLINE Bits exact_key(Bits x) {
    if constexpr (is_real) {
      return (x ^ (Bits{} - (x >> top)) >> 1) - ~(sign | infinity);
    } else {
      return x ^ offset;
    }
  }
  template <class Bits, class = native>
  EINLOOM_HD static EINLOOM_INLINE Bits from_exact_key(Bits x) {
    if constexpr (is_real) {
      const Bits turned = x + ~(sign | infinity);
      return turned ^ (Bits{} - (turned >> top)) >> 1;
    } else {
      return x ^ offset;
    }
  }
};

/// The bits of any element. It sorts by its *words*, the first of which counts most.
template <class T>
struct sortable {
  using part = type_of<real_dtype(dtype_of<T>)>;
  using part_bits = type_of<integer_dtype(sizeof(part), false)>;
  using order = ordering_of<part>;
  using key = typename order::key;
  static constexpr int parts = complex_float<T> ? 2 : 1, words = complex_float<T> ? 3 : 1;

  part_bits at[parts];

  template <class = native>
  EINLOOM_HD EINLOOM_INLINE typename order::bits aligned(int k = 0) const {
    return static_cast<typename order::bits>(at[k]) << order::padding;
  }

  /// The first word of a complex number says which of its parts are NaN.
  template <class = native>
  EINLOOM_HD EINLOOM_INLINE key word([[maybe_unused]] int k) const {
    const auto first = order::tie_key(aligned());
    if constexpr (parts == 1) {
      return static_cast<key>(first);
    } else {
      const auto second = order::tie_key(aligned(1));
      if (k == 0) return (first == ~order::sign ? 2 : 0) + (second == ~order::sign ? 1 : 0);
      return static_cast<key>(k == 1 ? first : second);
    }
  }

  /// What `precedes` takes, for a comparison in the type `As`.
  template <class As, class = native>
  EINLOOM_HD EINLOOM_INLINE auto as() const {
    if constexpr (parts == 1) {
      return static_cast<As>(__builtin_bit_cast(part, at[0]));
    } else {
      return *this;
    }
  }
};

template <class X, class = native>
EINLOOM_HD EINLOOM_INLINE bool precedes(const X& a, const X& b) {
  if constexpr (std::is_integral_v<X>) {
    return a < b;
  } else if constexpr (std::is_floating_point_v<X>) {
    return (int{a == a} & int{!(a >= b)}) != 0;
  } else {
    int k = 0;
    while (k + 1 < X::words && a.word(k) == b.word(k)) ++k;
    return a.word(k) < b.word(k);
  }
}

/// As `a == b`, which no NaN is.
template <class X, class = native>
EINLOOM_HD EINLOOM_INLINE bool is_same_number(const X& a, const X& b) {
  if constexpr (std::is_arithmetic_v<X>) {
    return a == b;
  } else {
    return a.word(0) == 0 && a.word(1) == b.word(1) && a.word(2) == b.word(2);
  }
}

}  // namespace einloom::detail
