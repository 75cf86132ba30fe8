// A complex number that device code can work on, as the members of `std::complex` are host functions.
#pragma once

#include <complex>

#include <einloom/core/dtype.hpp>

namespace einloom::detail {

/// It has the bytes of a `std::complex<T>`, and converts to and from one.
template <class T>
struct complex_parts {
  T real, imag;

  complex_parts() = default;
  EINLOOM_HD EINLOOM_INLINE constexpr complex_parts(T x, T y) : real(x), imag(y) {}
#ifdef __CUDA_ARCH__
  EINLOOM_HD EINLOOM_INLINE constexpr complex_parts(const std::complex<T>& z)
      : complex_parts(__builtin_bit_cast(complex_parts, z)) {}
  EINLOOM_HD EINLOOM_INLINE constexpr std::complex<T> joined() const {
    return __builtin_bit_cast(std::complex<T>, *this);
  }
#else
  EINLOOM_HD EINLOOM_INLINE constexpr complex_parts(const std::complex<T>& z)
      : real(z.real()), imag(z.imag()) {}
  EINLOOM_HD EINLOOM_INLINE constexpr std::complex<T> joined() const { return {real, imag}; }
#endif
  EINLOOM_HD EINLOOM_INLINE constexpr operator std::complex<T>() const { return joined(); }
};

template <class T>
struct plain_type_for {
  using type = T;
};
template <class T>
struct plain_type_for<std::complex<T>> {
  using type = complex_parts<T>;
};

/// An element type, or its stand-in if device code cannot construct it.
template <class T>
using plain_type = typename plain_type_for<T>::type;

template <class T>
concept single_value =
    element<T> || std::is_same_v<T, complex_parts<float>> || std::is_same_v<T, complex_parts<double>>;

/// The element that a value of a `plain_type` stands for.
template <single_value T>
EINLOOM_HD EINLOOM_INLINE constexpr auto as_element(T value) {
  if constexpr (element<T>) {
    return value;
  } else {
    return value.joined();
  }
}

}  // namespace einloom::detail
