// The text of one element, as NumPy prints it: alone, or padded to line up with the others of an array.
#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <type_traits>

#include <einloom/core/decimal.hpp>
#include <einloom/core/dtype.hpp>

namespace einloom::detail {

inline int length_of(const std::string& text) { return static_cast<int>(text.size()); }
inline void raise_to(int& value, int least) { value = value < least ? least : value; }

inline std::string padded_left(std::string text, int width, char fill = ' ') {
  if (length_of(text) < width) text.insert(0, static_cast<std::size_t>(width) - text.size(), fill);
  return text;
}
inline std::string padded_right(std::string text, int width, char fill = ' ') {
  if (length_of(text) < width) text.resize(static_cast<std::size_t>(width), fill);
  return text;
}

/// A finite number, cut at its point.
struct real_parts {
  std::string whole;  // With the sign.
  std::string fraction;
  int exponent = 0;

  std::string exponent_text(int width) const {
    return (exponent < 0 ? "e-" : "e+") +
           padded_left(std::to_string(exponent < 0 ? -exponent : exponent), width, '0');
  }
};

inline std::string sign_text(double value, bool plus) {
  return std::signbit(value) && !std::isnan(value) ? "-" : plus ? "+" : "";
}

inline std::string nonfinite_text(double value, bool plus) {
  return sign_text(value, plus) + (std::isnan(value) ? "nan" : "inf");
}

inline real_parts split_real(double value, binary_format format, digit_limits limits, bool plus) {
  const decimal number = to_decimal(std::fabs(value), format, limits);
  const int before_point = limits.scientific ? 1 : number.exponent + 1;
  const std::string digits =
      before_point > 0 ? padded_right(number.digits, before_point, '0')
                       : padded_left(number.digits, length_of(number.digits) + 1 - before_point, '0');
  const auto cut = static_cast<std::size_t>(before_point > 0 ? before_point : 1);
  return {sign_text(value, plus) + digits.substr(0, cut), digits.substr(cut), number.exponent};
}

/// From here up, a type has too few digits for positional notation. `cap` is the limit for `double`.
template <class Real>
constexpr double positional_limit(double cap) {
  return std::is_same_v<Real, double> ? cap : std::is_same_v<Real, float> ? 1e6 : 1e3;
}

/// A real number alone, or (with `in_complex`) a part of a complex one, which drops its ".0".
template <class Real>
std::string real_text(Real element, bool in_complex, bool plus) {
  const auto value = static_cast<double>(element);
  if (!std::isfinite(value)) return nonfinite_text(value, plus);
  const double size = std::fabs(value);
  const bool scientific = size != 0 && (size < 1e-4 || size >= positional_limit<Real>(1e16));
  const real_parts parts = split_real(value, binary_format_of<Real>, {.scientific = scientific}, plus);
  std::string text = parts.whole;
  if (!parts.fraction.empty() || !(scientific || in_complex))
    text.append(".").append(padded_right(parts.fraction, 1, '0'));
  return scientific ? text + parts.exponent_text(2) : text;
}

/// An element alone, as an array of rank 0 prints.
template <class T>
std::string scalar_text(T value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "True" : "False";
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(+value);
  } else if constexpr (complex_float<T>) {
    if (value.real() == 0 && !std::signbit(value.real())) return real_text(value.imag(), true, false) + "j";
    return std::string("(") + real_text(value.real(), true, false) + real_text(value.imag(), true, true) +
           "j)";
  } else {
    return real_text(value, false, false);
  }
}

/// Gives the elements of an array one width. Show every element to `survey`, then every one to `measure`,
/// before asking for any `text`.
template <class T>
class column_format {
 public:
  void survey(T) {}
  void measure(T value) { raise_to(width_, length_of(scalar_text(value))); }
  std::string text(T value) const { return padded_left(scalar_text(value), width_); }

 private:
  int width_ = std::is_same_v<T, bool> ? 5 : 0;
};

template <class T>
concept real_float = std::is_floating_point_v<T> || half_float<T>;

template <real_float T>
class column_format<T> {
 public:
  explicit column_format(bool plus = false) : plus_(plus) {}

  void survey(T element) {
    const double size = std::fabs(static_cast<double>(element));
    if (size == 0 || !std::isfinite(size)) return;
    smallest_ = std::fmin(smallest_, size);
    largest_ = std::fmax(largest_, size);
    // NumPy makes these comparisons in the array's own type.
    scientific_ = largest_ >= positional_limit<T>(1e8) || smallest_ < rounded(1e-4) ||
                  rounded(std::fmin(largest_ / smallest_, 2000)) > 1000;
  }

  void measure(T element) {
    const auto value = static_cast<double>(element);
    if (!std::isfinite(value)) return raise_to(nonfinite_width_, length_of(nonfinite_text(value, plus_)));
    const real_parts parts = split(value, 0);
    raise_to(whole_width_, length_of(parts.whole));
    raise_to(fraction_width_, length_of(parts.fraction));
    if (parts.exponent <= -100 || parts.exponent >= 100) exponent_width_ = 3;
  }

  std::string text(T element) const {
    const auto value = static_cast<double>(element);
    int width = whole_width_ + 1 + fraction_width_ + (scientific_ ? 2 + exponent_width_ : 0);
    raise_to(width, nonfinite_width_);
    if (!std::isfinite(value)) return padded_left(nonfinite_text(value, plus_), width);
    const real_parts parts = split(value, scientific_ ? fraction_width_ : 0);
    std::string result =
        parts.whole + "." + padded_right(parts.fraction, fraction_width_, scientific_ ? '0' : ' ');
    if (scientific_) result += parts.exponent_text(exponent_width_);
    return padded_left(result, width);
  }

 private:
  static constexpr int precision = 8;

  static double rounded(double value) { return static_cast<double>(static_cast<T>(value)); }

  /// `exactly` is a number of digits after the point, or 0 for as few as will do.
  real_parts split(double value, int exactly) const {
    return split_real(value, binary_format_of<T>, {exactly, exactly > 0 ? exactly : precision, scientific_},
                      plus_);
  }

  bool plus_, scientific_ = false;
  double smallest_ = std::numeric_limits<double>::infinity(), largest_ = 0;
  int whole_width_ = 0, fraction_width_ = 0, exponent_width_ = 2, nonfinite_width_ = 0;
};

template <complex_float T>
class column_format<T> {
 public:
  void survey(T value) {
    real_.survey(value.real());
    imaginary_.survey(value.imag());
  }
  void measure(T value) {
    real_.measure(value.real());
    imaginary_.measure(value.imag());
  }
  std::string text(T value) const {
    std::string result = real_.text(value.real()) + imaginary_.text(value.imag());
    result.insert(result.find_last_not_of(' ') + 1, 1, 'j');
    return result;
  }

 private:
  column_format<typename T::value_type> real_{false}, imaginary_{true};
};

}  // namespace einloom::detail
