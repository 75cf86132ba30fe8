// The sine, cosine and tangent of a float, for a device. CUDA's own keep an array in local memory for large
// angles.
#pragma once

#include <cmath>
#include <cstdint>

#include <einloom/graph/scalar_parts.hpp>

namespace einloom::detail::scalar {

/// An angle as a number of right angles, of which only two bits count, and at most half of one more.
struct reduced_angle {
  unsigned quarters;
  float rest;
};

/// Multiplies by the 96 bits of 2 / pi that give neither whole turns nor too little to matter.
EINLOOM_HD EINLOOM_NOINLINE inline reduced_angle reduce_large_angle(float size) {
  const auto bits = __builtin_bit_cast(std::uint32_t, size);
  if (bits >= 0x7f800000U) return {0, size - size};
  constexpr std::uint64_t first = 0xa2f9836e4e441529, second = 0xfc2757d1f534ddc0, third = 0xdb6295993c439041,
                          fourth = 0xfe5163abdebbc561;
  const unsigned start = (bits >> 23) - 88, part = start / 64, shift = start % 64;
  const std::uint64_t a = part == 0 ? 0 : part == 1 ? first : second;
  const std::uint64_t b = part == 0 ? first : part == 1 ? second : third;
  const std::uint64_t c = part == 0 ? second : part == 1 ? third : fourth;
  const std::uint64_t high = a << shift | b >> 1 >> (63 - shift),
                      low = (b << shift | c >> 1 >> (63 - shift)) >> 32;
  const std::uint64_t digits = (bits & 0x7fffffU) | 0x800000U;
  const std::uint64_t quarters = digits * high + (digits * low >> 32);  // 62 bits follow the point
  const auto fraction = static_cast<double>(static_cast<std::int64_t>(quarters << 2));
  return {static_cast<unsigned>((quarters + (std::uint64_t{1} << 61)) >> 62),
          static_cast<float>(fraction * 0x1.921fb54442d18p-64)};
}

EINLOOM_HD EINLOOM_INLINE reduced_angle reduce_angle(float size) {
  if (!(size < 0x1p16F)) return reduce_large_angle(size);
  constexpr float rounder = 0x1.8p23F;
  const float shifted = std::fma(size, 0x1.45f306p-1F, rounder), count = shifted - rounder;
  const float rest = std::fma(count, 0x1.777a5cp-25F, std::fma(count, -0x1.921fb6p0F, size));
  return {__builtin_bit_cast(unsigned, shifted), std::fma(count, 0x1.ee59dap-50F, rest)};
}

/// cos(angle) + i sin(angle).
EINLOOM_HD EINLOOM_INLINE complex_parts<float> waves_of(float angle) {
  const reduced_angle reduced = reduce_angle(std::fabs(angle));
  const float x = reduced.rest, z = x * x;
  const float odd = std::fma(std::fma(std::fma(z, 1.0F / 362880, -1.0F / 5040), z, 1.0F / 120), z, -1.0F / 6);
  const float even =
      std::fma(std::fma(std::fma(z, -1.0F / 3628800, 1.0F / 40320), z, -1.0F / 720), z, 1.0F / 24);
  const float sine = std::fma(odd, x * z, x), cosine = std::fma(std::fma(even, z, -0.5F), z, 1.0F);
  const auto flipped = [](float value, unsigned sign) EINLOOM_LAMBDA_INLINE {
    return __builtin_bit_cast(float, __builtin_bit_cast(unsigned, value) ^ (sign & 0x80000000U));
  };
  const bool turned = (reduced.quarters & 1) != 0;
  return {flipped(turned ? sine : cosine, (reduced.quarters + 1) << 30),
          flipped(turned ? cosine : sine, reduced.quarters << 30 ^ __builtin_bit_cast(unsigned, angle))};
}

EINLOOM_HD EINLOOM_INLINE float tangent_of(float angle) {
  const complex_parts<float> waves = waves_of(angle);
  return waves.imag / waves.real;
}

}  // namespace einloom::detail::scalar
