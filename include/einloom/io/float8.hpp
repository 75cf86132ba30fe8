// The 8-bit floats that files hold. No tensor does, so they are widened as they are read.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>

#include <einloom/core/create.hpp>
#include <einloom/graph/scalar_convert.hpp>
#include <einloom/io/bytes.hpp>
#include <einloom/io/elements.hpp>

namespace einloom::detail {

/// Digits count the bits of exponent and mantissa. "fn" has no infinity, and "uz" no negative zero.
enum class float8 { other, e5m2, e4m3fn, e5m2fnuz, e4m3fnuz, e8m0 };

inline float widened(float8 format, int byte) {
  constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
  if (format == float8::e8m0) return byte == 0xff ? not_a_number : std::ldexp(1.0F, byte - 127);

  const bool one_zero = format == float8::e5m2fnuz || format == float8::e4m3fnuz;
  const int mantissa_bits = format == float8::e5m2 || format == float8::e5m2fnuz ? 2 : 3;
  const int bias = (1 << (6 - mantissa_bits)) - (one_zero ? 0 : 1);
  const int magnitude = byte & 0x7f, exponent = magnitude >> mantissa_bits, unit = 1 << mantissa_bits;
  const int significand = magnitude % unit + (exponent == 0 ? 0 : unit);
  float value =
      std::ldexp(static_cast<float>(significand), (exponent == 0 ? 1 : exponent) - bias - mantissa_bits);
  if (one_zero ? byte == 0x80 : magnitude == 0x7f) return not_a_number;
  if (format == float8::e5m2 && exponent == 31)
    value = significand == unit ? std::numeric_limits<float>::infinity() : not_a_number;
  return byte == magnitude ? value : -value;
}

template <class T>
void read_float8(byte_source& source, float8 format, T* to, index_t count) {
  T values[256];
  for (int byte = 0; byte < 256; ++byte) values[byte] = convert<T>(widened(format, byte));
  auto scratch = empty<unsigned char>(at_most(transfer_bytes, count));
  unsigned char* const bytes = scratch.data();
  for (index_t done = 0; done < count; done += scratch.size()) {
    const index_t length = at_most(scratch.size(), count - done);
    source.read(bytes, static_cast<std::size_t>(length), "the data");
    for (index_t i = 0; i < length; ++i) to[done + i] = values[bytes[i]];
  }
}

}  // namespace einloom::detail
