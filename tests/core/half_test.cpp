#include <einloom/core/half.hpp>

#include <cmath>
#include <cstdint>
#include <limits>

#include <catch2/catch_test_macros.hpp>

using einloom::bfloat16;
using einloom::float16;

namespace {

/// Counts the finite numbers that do not come back from float, or whose upper neighbour does not start
/// exactly half way to it, with the tie going to the even one.
template <class Half>
int count_bad_roundings() {
  int bad = 0;
  for (std::uint16_t bits = 0; bits < std::numeric_limits<Half>::max().bits(); ++bits) {
    const auto next = static_cast<std::uint16_t>(bits + 1);
    const double low = Half::from_bits(bits), high = Half::from_bits(next), middle = (low + high) / 2;
    bad += !(low < high) || Half(low).bits() != bits || Half(-low).bits() != (bits | 0x8000) ||
           Half(std::nextafter(middle, low)).bits() != bits ||
           Half(std::nextafter(middle, high)).bits() != next ||
           Half(middle).bits() != (bits % 2 == 0 ? bits : next);
  }
  return bad;
}

}  // namespace

TEST_CASE("16-bit floats have the bits that NumPy and PyTorch give them") {
  STATIC_REQUIRE(float16(1).bits() == 0x3c00);
  STATIC_REQUIRE(bfloat16(1.5).bits() == 0x3fc0);
  CHECK(float16(0.1).bits() == 0x2e66);
  CHECK(bfloat16(0.1).bits() == 0x3dcd);
  CHECK(float{float16::from_bits(1)} == 0x1p-24F);
  CHECK(float{bfloat16::from_bits(1)} == 0x1p-133F);
  CHECK(float{std::numeric_limits<float16>::max()} == 65504);
  CHECK(float{std::numeric_limits<bfloat16>::epsilon()} == 0x1p-7F);
}

TEST_CASE("16-bit floats round to nearest, ties to even") {
  CHECK(count_bad_roundings<float16>() == 0);
  CHECK(count_bad_roundings<bfloat16>() == 0);
}

TEST_CASE("16-bit floats overflow to infinity and keep NaN") {
  CHECK(float16(65519.99).bits() == 0x7bff);
  CHECK(float16(65520).bits() == 0x7c00);
  CHECK(bfloat16(-1e300).bits() == 0xff80);
  CHECK(float16(-1e-300).bits() == 0x8000);
  CHECK(std::isinf(float{float16::from_bits(0x7c00)}));
  CHECK(std::isnan(float{float16::from_bits(0x7c01)}));
  CHECK(std::isnan(float{bfloat16(std::nan(""))}));
  CHECK(std::isnan(float{float16(bfloat16::from_bits(0x7f81))}));
}

TEST_CASE("a 64-bit integer is rounded once") {
  constexpr std::int64_t tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 52);
  CHECK(float{bfloat16(tie)} == 0x1p60F);
  CHECK(float{bfloat16(tie + 1)} == 0x1.02p60F);
  CHECK(float{bfloat16(-tie - 1)} == -0x1.02p60F);
  CHECK(float{bfloat16(std::numeric_limits<std::uint64_t>::max())} == 0x1p64F);
}
