// New tensors whose values follow from their positions: `arange`, `linspace` and `eye`.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/create.hpp>
#include <einloom/core/error.hpp>
#include <einloom/core/literal.hpp>

namespace einloom {
namespace detail {

/// Holds any 64-bit integer of either sign, and the difference of any two.
__extension__ using wide_integer = __int128;

[[noreturn]] inline void fail_arange(bool zero_step) {
  if (zero_step) throw error("arange: the step cannot be zero");
  throw shape_error("arange: the number of values is not finite, or is too large");
}

inline index_t arange_length(wide_integer distance, wide_integer step) {
  if (step == 0) fail_arange(true);
  if (step > 0 ? distance <= 0 : distance >= 0) return 0;
  const wide_integer length = (step > 0 ? distance - 1 : distance + 1) / step + 1;
  if (length > largest_index) fail_arange(false);
  return static_cast<index_t>(length);
}

inline index_t arange_length(double distance, double step) {
  if (step == 0) fail_arange(true);
  const double steps = distance / step;
  if (!(steps < 0x1p63)) fail_arange(false);
  // The quotient may have underflowed, and the range still holds its start.
  if (steps == 0) return distance != 0 && !std::signbit(steps) ? 1 : 0;
  return steps < 0 ? 0 : static_cast<index_t>(std::ceil(steps));
}

/// A real number as an element. Integers round down, and must fit.
template <class T>
T real_as(double value) {
  if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    const double whole = std::floor(value), limit = std::ldexp(1.0, std::numeric_limits<T>::digits);
    if (!(whole >= (std::is_signed_v<T> ? -limit : 0) && whole < limit)) {
      throw error(std::string("linspace: a value is out of bounds for ") + name_of(dtype_of<T>));
    }
    return static_cast<T>(whole);
  } else {
    return scalar_as<T>(value);
  }
}

template <class X>
concept real_scalar = element<X> && !complex_float<X>;

}  // namespace detail

/// `start`, `start + step`, ... short of `stop`. Without a `T`: `int64_t` from integers, and otherwise
/// `double`.
template <class T = void, class Space = host, detail::real_scalar Start, detail::real_scalar Stop,
          detail::real_scalar Step = int>
auto arange(Start start, Stop stop, Step step = 1) {
  constexpr bool whole = std::is_integral_v<Start> && std::is_integral_v<Stop> && std::is_integral_v<Step>;
  using value_type = detail::given_or<T, std::conditional_t<whole, std::int64_t, double>>;
  using exact = std::conditional_t<whole, detail::wide_integer, double>;
  const auto from = static_cast<exact>(start), by = static_cast<exact>(step);
  const detail::per_axis<1> extents{detail::arange_length(static_cast<exact>(stop) - from, by)};
  if constexpr (std::is_integral_v<value_type>) {
    static_assert(whole,
                  "einloom: arange of an integer type takes integers; or use el::cast<T>(el::arange(...))");
    if (extents[0] > 0) detail::scalar_as<value_type>(start);
    // Later values wrap, as in NumPy.
    return detail::generated<value_type, Space>(extents, [=](index_t i) {
      return static_cast<value_type>(static_cast<std::uint64_t>(start) +
                                     static_cast<std::uint64_t>(i) * static_cast<std::uint64_t>(step));
    });
  } else {
    // NumPy's rounding: the step is the difference between the first two elements, as they are stored.
    using part = detail::type_of<detail::real_dtype(detail::dtype_of<value_type>)>;
    using working = std::conditional_t<std::is_same_v<part, double>, double, float>;
    const working first = static_cast<part>(static_cast<double>(from));
    const working second = static_cast<part>(static_cast<double>(from + by));
    return detail::generated<value_type, Space>(extents, [=](index_t i) {
      const working value = i == 0   ? first
                            : i == 1 ? second
                                     : first + static_cast<working>(i) * (second - first);
      return detail::scalar_as<value_type>(value);
    });
  }
}

template <class T = void, class Space = host, detail::real_scalar Stop>
auto arange(Stop stop) {
  return arange<T, Space>(0, stop);
}

/// `count` evenly spaced values from `start` to `stop`, worked out in `double`.
template <class T = double, class Space = host, detail::real_scalar Start, detail::real_scalar Stop>
tensor<T, 1, Space> linspace(Start start, Stop stop, detail::any_index count = 50, bool endpoint = true) {
  const auto from = static_cast<double>(start), to = static_cast<double>(stop);
  const index_t gaps = count.value > 1 ? count.value - (endpoint ? 1 : 0) : 1;
  const double step = (to - from) / static_cast<double>(gaps);
  return detail::generated<T, Space>(detail::per_axis<1>{count.value}, [=](index_t i) {
    const auto position = static_cast<double>(i);
    const double advance = step == 0 ? position / static_cast<double>(gaps) * (to - from) : position * step;
    return detail::real_as<T>(i == gaps ? to : from + advance);
  });
}

/// Ones on a diagonal and zeros elsewhere. A positive `diagonal` lies above the main one.
template <class T = double, class Space = host>
tensor<T, 2, Space> eye(detail::any_index rows, detail::any_index columns, detail::any_index diagonal = 0) {
  const detail::per_axis<2> extents{rows.value, columns.value};
  auto result = detail::allocated<T, host>(extents, detail::contents::zeros);
  if (diagonal.value > -rows.value && diagonal.value < columns.value) {
    index_t row = diagonal.value < 0 ? -diagonal.value : 0, column = row + diagonal.value;
    while (row < rows.value && column < columns.value) result(row++, column++) = detail::scalar_as<T>(true);
  }
  return detail::moved_to<Space>(static_cast<tensor<T, 2>&&>(result));
}

template <class T = double, class Space = host>
tensor<T, 2, Space> eye(detail::any_index rows) {
  return eye<T, Space>(rows, rows);
}

}  // namespace einloom
