// Arithmetic on constants inside the constant evaluator, which refuses overflow, NaN and division by
// zero. Each function declines where it is not sure, and the work is then done once at run time.
#pragma once

#include <cstdint>

#include <einloom/graph/any_scalar.hpp>
#include <einloom/graph/index.hpp>
#include <einloom/graph/op.hpp>

namespace einloom::detail {

/// Zero, or so far from the limits of `float` that no product or quotient of two reaches them.
constexpr bool is_moderate(double x) {
  const std::uint64_t magnitude = __builtin_bit_cast(std::uint64_t, x) << 1;
  const int exponent = static_cast<int>(magnitude >> 53) - 1023;
  return magnitude == 0 || (exponent > -60 && exponent < 60);
}

/// `x` rounded to a real type.
constexpr double round_to(dtype type, double x) {
  if (type == dtype::f16) return static_cast<double>(float16(x));
  if (type == dtype::bf16) return static_cast<double>(bfloat16(x));
  return type == dtype::f32 ? static_cast<double>(static_cast<float>(x)) : x;
}

/// `x` wrapped to an integer type.
constexpr index_t wrap_to(dtype type, index_t x) {
  const int spare = 64 - 8 * size_of(type);
  const std::uint64_t high = static_cast<std::uint64_t>(x) << spare;
  return is_signed(type) ? static_cast<index_t>(high) >> spare : static_cast<index_t>(high >> spare);
}

constexpr index_t least_of(dtype type) { return is_signed(type) ? index_min >> (64 - 8 * size_of(type)) : 0; }
/// Capped at the greatest `index_t`.
constexpr index_t greatest_of(dtype type) {
  return size_of(type) == 8 ? index_max : index_max >> ((is_signed(type) ? 64 : 63) - 8 * size_of(type));
}

constexpr bool convert_constant(any_scalar& value, dtype from, dtype to) {
  if (kind_of(from) == kind::complex || kind_of(to) < kind_of(from)) return false;
  if (kind_of(to) == kind::integer) {
    value.whole = wrap_to(to, value.whole);
    return true;
  }
  double x = value.real;
  if (kind_of(from) != kind::real) {
    // Beyond 2^53 the way through a double would round twice.
    if (value.whole > index_t{1} << 53 || value.whole < (from == dtype::u64 ? 0 : -(index_t{1} << 53)))
      return false;
    x = static_cast<double>(value.whole);
  }
  if (!is_moderate(x)) return false;
  value = {.real = round_to(real_dtype(to), x)};
  return true;
}

constexpr bool fold_integers(op operation, dtype type, index_t a, index_t b, index_t& result) {
  const bool below =
      type == dtype::u64 ? static_cast<std::uint64_t>(a) < static_cast<std::uint64_t>(b) : a < b;
  switch (operation) {
    case op::add: result = wrapping_add(a, b); break;
    case op::subtract: result = wrapping_add(a, wrapping_multiply(b, -1)); break;
    case op::multiply: result = wrapping_multiply(a, b); break;
    case op::negative: result = wrapping_multiply(a, -1); break;
    case op::bitwise_and: result = a & b; break;
    case op::bitwise_or: result = a | b; break;
    case op::equal: result = a == b ? 1 : 0; break;
    case op::not_equal: result = a != b ? 1 : 0; break;
    case op::less: result = below ? 1 : 0; break;
    case op::less_equal: result = below || a == b ? 1 : 0; break;
    default: return false;
  }
  result = type == dtype::boolean ? (result != 0 ? 1 : 0) : wrap_to(type, result);
  return true;
}

constexpr bool fold_reals(op operation, dtype type, double a, double b, double& result) {
  if (!is_moderate(a) || !is_moderate(b) || (operation == op::divide && b == 0)) return false;
  switch (operation) {
    case op::add: result = a + b; break;
    case op::subtract: result = a - b; break;
    case op::multiply: result = a * b; break;
    case op::divide: result = a / b; break;
    case op::negative: result = -a; break;
    default: return false;
  }
  result = round_to(type, result);
  return true;
}

/// `type` is that of the operands; a unary operation ignores `b`.
constexpr bool fold_constants(op operation, dtype type, const any_scalar& a, const any_scalar& b,
                              any_scalar& result) {
  if (kind_of(type) <= kind::integer) return fold_integers(operation, type, a.whole, b.whole, result.whole);
  return kind_of(type) == kind::real && fold_reals(operation, type, a.real, b.real, result.real);
}

}  // namespace einloom::detail
