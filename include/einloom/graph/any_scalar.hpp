// One value of any element type: a constant, a run-time scalar, or an element in the interpreters.
#pragma once

#include <cstdint>
#include <type_traits>

#include <einloom/graph/scalar_parts.hpp>

namespace einloom::detail {

/// Its type is kept elsewhere. Bools and integers use `whole`, the rest `real` and `imag`.
struct any_scalar {
  index_t whole = 0;
  double real = 0, imag = 0;

  constexpr std::uint64_t real_bits() const { return __builtin_bit_cast(std::uint64_t, real); }
  constexpr std::uint64_t imag_bits() const { return __builtin_bit_cast(std::uint64_t, imag); }
  constexpr unsigned hash() const {
    return static_cast<unsigned>(whole) + static_cast<unsigned>(real_bits() % 1000003);
  }
  /// Bit for bit, so -0 is not 0 and NaN is NaN.
  constexpr bool operator==(const any_scalar& other) const {
    return whole == other.whole && real_bits() == other.real_bits() && imag_bits() == other.imag_bits();
  }
};

template <element T>
EINLOOM_HD EINLOOM_INLINE constexpr any_scalar to_scalar(T value) {
  if constexpr (std::is_integral_v<T>) {
    return {.whole = static_cast<index_t>(value)};
  } else if constexpr (complex_float<T>) {
    const plain_type<T> parts = value;
    return {.real = static_cast<double>(parts.real), .imag = static_cast<double>(parts.imag)};
  } else {
    return {.real = static_cast<double>(value)};
  }
}

/// `value` must hold a `T`.
template <element T>
EINLOOM_HD EINLOOM_INLINE constexpr T from_scalar(const any_scalar& value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(value.whole);
  } else if constexpr (complex_float<T>) {
    using part = typename T::value_type;
    return plain_type<T>(static_cast<part>(value.real), static_cast<part>(value.imag)).joined();
  } else if constexpr (half_float<T>) {
    return static_cast<float>(value.real);
  } else {
    return static_cast<T>(value.real);
  }
}

/// The type that a C++ scalar has in a graph: integers are widened.
template <class T>
inline constexpr dtype scalar_dtype = kind_of(dtype_of<T>) != kind::integer || dtype_of<T> == dtype::u64
                                          ? dtype_of<T>
                                          : dtype::i64;

}  // namespace einloom::detail
