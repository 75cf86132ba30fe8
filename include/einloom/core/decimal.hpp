// The decimal digits of a binary floating-point number, by Steele and White's exact method. Unlike
// `std::to_chars`, it knows the 16-bit types, and can go on past the shortest digits as NumPy does.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

namespace einloom::detail {

/// An unsigned integer wide enough to hold any `double` over a common denominator.
class big_natural {
 public:
  explicit big_natural(std::uint64_t value)
      : limbs_{static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)} {}

  /// Replaces this with `this * factor + other * other_factor`, which must not be negative.
  void combine(std::int64_t factor, const big_natural& other, std::int64_t other_factor) {
    std::int64_t carry = 0;
    for (int i = 0; i < limb_count; ++i) {
      carry += limbs_[i] * factor + other.limbs_[i] * other_factor;
      limbs_[i] = static_cast<std::uint32_t>(carry);
      carry >>= 32;
    }
  }
  void multiply(std::int64_t factor) { combine(factor, *this, 0); }
  void shift_left(int bits) {
    for (; bits > 0; bits -= 24) multiply(std::int64_t{1} << (bits < 24 ? bits : 24));
  }

  /// Negative, zero or positive, as `this - other` is.
  int compare(const big_natural& other) const {
    for (int i = limb_count - 1; i >= 0; --i) {
      if (limbs_[i] != other.limbs_[i]) return limbs_[i] < other.limbs_[i] ? -1 : 1;
    }
    return 0;
  }

 private:
  static constexpr int limb_count = 36;
  std::uint32_t limbs_[limb_count];
};

/// The `digits` and `min_exponent` of a type's `std::numeric_limits`.
struct binary_format {
  int digits, min_exponent;
};

template <class Real>
inline constexpr binary_format binary_format_of{std::numeric_limits<Real>::digits,
                                                std::numeric_limits<Real>::min_exponent};

/// The number d.ddd times 10 to the `exponent`. `digits` has no trailing zero, unless it is "0".
struct decimal {
  std::string digits;
  int exponent;
};

/// Bounds on the number of digits after the point.
struct digit_limits {
  int least = 0, most = 1000;
  /// Whether the point follows the first digit, or the units.
  bool scientific = true;
};

/// Takes the digits of a number one at a time. Everything is over `denominator`, in units of the current
/// digit.
struct digit_source {
  big_natural rest{0}, denominator{4};
  /// Half the distance to the neighbouring numbers of the format.
  big_natural below{2}, above{2};
  int exponent = 0;
  /// A tie rounds to an even significand, so the ends of its interval read back as this number.
  bool even = false;

  digit_source(double magnitude, binary_format format) {
    int top = 0;
    const bool power_of_two = std::frexp(magnitude, &top) == 0.5;
    const int unit = (top > format.min_exponent ? top : format.min_exponent) - format.digits;
    const auto significand = static_cast<std::uint64_t>(std::ldexp(magnitude, -unit));
    even = significand % 2 == 0;
    rest = big_natural(4 * significand);
    if (power_of_two && top > format.min_exponent) below = big_natural(1);
    rest.shift_left(unit);
    below.shift_left(unit);
    above.shift_left(unit);
    denominator.shift_left(-unit);
    for (; rest.compare(denominator) >= 0; ++exponent) denominator.multiply(10);
    for (; rest.compare(denominator) < 0; --exponent) move_right();
  }

  void move_right() {
    rest.multiply(10);
    below.multiply(10);
    above.multiply(10);
  }

  char take() {
    char digit = '0';
    for (; rest.compare(denominator) >= 0; ++digit) rest.combine(1, denominator, -1);
    return digit;
  }

  int compare_with_one(big_natural addend) const {
    addend.combine(1, rest, 1);
    return addend.compare(denominator);
  }
  bool may_round_down() const { return rest.compare(below) < (even ? 1 : 0); }
  bool may_round_up() const { return compare_with_one(above) > (even ? -1 : 0); }
};

inline void round_up(decimal& number) {
  while (!number.digits.empty() && number.digits.back() == '9') number.digits.pop_back();
  if (number.digits.empty()) {
    number.digits.push_back('1');
    ++number.exponent;
  } else {
    ++number.digits.back();
  }
}

/// The fewest digits, within the limits, that read back as the finite `magnitude`.
inline decimal to_decimal(double magnitude, binary_format format, digit_limits limits) {
  if (magnitude == 0) return {"0", 0};
  digit_source source(magnitude, format);
  decimal number{{}, source.exponent};
  for (int place = limits.scientific ? 0 : -source.exponent;; ++place, source.move_right()) {
    number.digits.push_back(source.take());
    const bool down = source.may_round_down(), up = source.may_round_up();
    const bool enough = (down || up) && (limits.least == 0 || place >= limits.least);
    if (!enough && place < limits.most) continue;
    const int past_half = source.compare_with_one(source.rest);
    const bool nearer_up = past_half == 0 ? (number.digits.back() - '0') % 2 == 1 : past_half > 0;
    if (down == up ? nearer_up : up) round_up(number);
    while (number.digits.back() == '0') number.digits.pop_back();
    return number;
  }
}

}  // namespace einloom::detail
