// Turns written numbers into elements: exactly for integers, and rounded to nearest for reals.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

#include <einloom/core/config.hpp>
#include <einloom/core/dtype.hpp>
#include <einloom/io/csv_number.hpp>

namespace einloom::detail {

/// Every power of ten that a `double` holds exactly.
inline constexpr double exact_powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                 1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/// The 16-bit floats are read as `double`, and rounded again.
template <class T>
using parsed_real = std::conditional_t<std::is_same_v<T, float>, float, double>;

/// Each `store` function returns false if `T` cannot hold the number.
template <class T>
EINLOOM_INLINE bool store_integer(bool negative, std::uint64_t magnitude, T& value) {
  constexpr auto most = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
  const std::uint64_t sign = 0 - std::uint64_t{negative};
  value = static_cast<T>((magnitude ^ sign) - sign);
  return magnitude <= (std::is_signed_v<T> ? most - sign : most & ~sign);
}

template <class T>
EINLOOM_INLINE bool store_real(bool negative, parsed_real<T> magnitude, T& value) {
  using bits = std::conditional_t<std::is_same_v<T, float>, std::uint32_t, std::uint64_t>;
  const bits sign = bits{negative} << (8 * sizeof(bits) - 1);
  value = static_cast<T>(std::bit_cast<parsed_real<T>>(std::bit_cast<bits>(magnitude) | sign));
  return !half_float<T> || !std::isinf(static_cast<float>(value)) || std::isinf(magnitude);
}

template <class T>
bool store_number(const written_number& number, T& value) {
  std::string_view digits = number.digits;
  std::int64_t exponent = number.exponent;
  for (; digits.ends_with('0'); digits.remove_suffix(1)) ++exponent;
  while (digits.starts_with('0')) digits.remove_prefix(1);
  if constexpr (std::is_integral_v<T>) {
    if (number.form != written_number::finite || (exponent < 0 && !digits.empty())) return false;
    std::uint64_t magnitude = 0;
    if (!digits.empty() &&
        std::from_chars(digits.data(), digits.data() + digits.size(), magnitude).ec != std::errc{}) {
      return false;
    }
    for (; exponent > 0 && magnitude != 0; --exponent) {
      if (__builtin_mul_overflow(magnitude, 10U, &magnitude)) return false;
    }
    return store_integer(number.negative, magnitude, value);
  } else {
    using limits = std::numeric_limits<parsed_real<T>>;
    parsed_real<T> magnitude = 0;
    if (number.form != written_number::finite) {
      magnitude = number.form == written_number::infinite ? limits::infinity() : limits::quiet_NaN();
    } else if (!digits.empty()) {
      const std::string text = std::string(digits) + 'e' + std::to_string(exponent);
      // What is too small stays 0.
      const bool fits = std::from_chars(text.data(), text.data() + text.size(), magnitude).ec == std::errc{};
      if (!fits && exponent + static_cast<std::int64_t>(digits.size()) > 0) return false;
    }
    return store_real(number.negative, magnitude, value);
  }
}

template <class T>
bool store_double(double number, T& value) {
  if constexpr (std::is_integral_v<T>) {
    const double magnitude = std::fabs(number);
    return magnitude < 0x1p64 && magnitude == std::floor(magnitude) &&
           store_integer(number < 0, static_cast<std::uint64_t>(magnitude), value);
  } else {
    value = static_cast<T>(number);
    return !std::isinf(static_cast<double>(value)) || std::isinf(number);
  }
}

EINLOOM_INLINE const char* append_digits(const char* at, std::uint64_t& number) {
  for (unsigned digit = 0; (digit = static_cast<unsigned char>(*at) - unsigned{'0'}) < 10; ++at)
    number = number * 10 + digit;
  return at;
}

/// The same for a minus and the first digits, eight bytes at once, so that no branch depends on either.
EINLOOM_INLINE const char* first_digits(const char* at, bool negative, std::uint64_t& number) {
  if constexpr (std::endian::native != std::endian::little) return append_digits(at + negative, number);
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::uint64_t eight = 0;
  std::memcpy(&eight, at, sizeof eight);
  eight ^= ones * '0';
  // A byte over 9 gets its top bit set. It may carry, but only into bytes behind it.
  const std::uint64_t others = (eight | (eight + ones * 0x76)) & (ones * 0x80 ^ std::uint64_t{negative} << 7);
  const unsigned count = others == 0 ? 8 : static_cast<unsigned>(std::countr_zero(others)) / 8;
  if (count == 0) return at;
  eight = (eight & ~(std::uint64_t{negative} * 0xff)) << (64 - 8 * count);
  // Neighbours join into numbers of two digits, then four, then eight.
  eight = (eight * 10 + (eight >> 8)) & 0x00ff00ff00ff00ff;
  eight = (eight * 100 + (eight >> 16)) & 0x0000ffff0000ffff;
  number = (eight * 10'000 + (eight >> 32)) & 0xffffffff;
  return others == 0 ? append_digits(at + 8, number) : at + count;
}

/// For what has too many digits, or too large an exponent, for one operation. Returns whether it could be
/// read.
template <class Real>
EINLOOM_NOINLINE bool parse_long_real(const char* first, const char* last, char decimal, Real& magnitude) {
  char pointed[48];
  if (decimal == ',' && last - first <= static_cast<std::ptrdiff_t>(sizeof pointed)) {
    last = std::replace_copy(first, last, pointed, ',', '.');
    first = pointed;
  }
  const std::from_chars_result result = std::from_chars(first, last, magnitude);
  return result.ec == std::errc{} && result.ptr == last;
}

/// The quick way, for a number such as -12.5e3 in text with `text_padding`. Returns its end, or null where
/// `parse_number` must decide. `decimal` is the mark, or a digit if there is none.
template <class T>
EINLOOM_INLINE const char* store_plain_number(const char* at, char decimal, T& value) {
  const bool negative = *at == '-';
  const char* const first = at + negative;
  std::uint64_t significand = 0;
  at = first_digits(at, negative, significand);
  std::ptrdiff_t digits = at - first, exponent = 0;
  if (*at == decimal) {
    const char* const fraction = at + 1;
    at = append_digits(fraction, significand);
    if (at == fraction) return nullptr;
    digits += at - fraction;
    exponent = fraction - at;
  }
  if (digits == 0) {
    if constexpr (!std::is_integral_v<T>) {
      if ((at[0] | 32) == 'n' && (at[1] | 32) == 'a' && (at[2] | 32) == 'n') {
        return store_real(negative, std::numeric_limits<parsed_real<T>>::quiet_NaN(), value), at + 3;
      }
    }
    return nullptr;
  }
  if ((*at | 32) == 'e') {
    const bool down = at[1] == '-';
    const char* const start = at + 1 + (down | (at[1] == '+'));
    std::uint64_t size = 0;
    at = append_digits(start, size);
    if (at == start || at - start > 4) return nullptr;
    exponent += static_cast<std::ptrdiff_t>(down ? 0 - size : size);
  }
  if constexpr (std::is_integral_v<T>) {
    if (digits > 19 || exponent > 0 || exponent < -19) return nullptr;
    if (exponent < 0) {
      const auto unit = static_cast<std::uint64_t>(exact_powers_of_ten[-exponent]);
      if (significand % unit != 0) return nullptr;
      significand /= unit;
    }
    return store_integer(negative, significand, value) ? at : nullptr;
  } else {
    if (digits <= 19 && significand >> 53 == 0 && exponent >= -22 && exponent <= 22) {
      // Both operands are exact, so the result is rounded once.
      const auto whole = static_cast<double>(static_cast<std::int64_t>(significand));
      const double exact =
          exponent > 0 ? whole * exact_powers_of_ten[exponent] : whole / exact_powers_of_ten[-exponent];
      // A second rounding, to float, can go wrong only from the very middle between two.
      if (!std::is_same_v<T, float> || (std::bit_cast<std::uint64_t>(exact) & 0x1fffffff) != 0x10000000) {
        return store_real(negative, static_cast<parsed_real<T>>(exact), value) ? at : nullptr;
      }
    }
    parsed_real<T> magnitude = 0;
    return parse_long_real(first, at, decimal, magnitude) && store_real(negative, magnitude, value) ? at
                                                                                                    : nullptr;
  }
}

}  // namespace einloom::detail
