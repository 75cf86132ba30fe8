// The table of scalar operations. An operation is one row here, its scalar form in
// scalar_forms.hpp, and an overload in a back end that has a better form.
#pragma once

#include <cstdint>

#include <einloom/core/dtype.hpp>

namespace einloom::detail {

// clang-format off
enum class op : std::uint8_t {
  cast, where, custom, fma,
  add, subtract, multiply, divide, floor_divide, remainder, fmod, pow, negative, abs, sign,
  maximum, minimum, fmax, fmin, copysign, hypot, atan2,
  equal, not_equal, less, less_equal,
  bitwise_and, bitwise_or, bitwise_xor, invert, left_shift, right_shift, threefry,
  floor, ceil, trunc, rint, isnan, isinf, isfinite, signbit,
  sqrt, cbrt, exp, exp2, expm1, log, log2, log10, log1p,
  sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc,
  real, imag, conj, cis,
};
// clang-format on
inline constexpr int op_count = static_cast<int>(op::cis) + 1;

/// Sets of kinds, one bit for each. `unsigned_longs` is `uint64` alone.
enum kinds : std::uint8_t { booleans = 1, integers = 2, reals = 4, complexes = 8, unsigned_longs = 16 };
inline constexpr std::uint8_t whole_kinds = booleans | integers, ordered_numbers = integers | reals,
                              inexact_kinds = reals | complexes, number_kinds = integers | inexact_kinds,
                              all_kinds = booleans | number_kinds;

/// How the type of the result follows from the type of the operands.
enum class yields : std::uint8_t { same, boolean, real_part, complex };

/// All operands of an operation have one type, of a kind in `accepts`, and it is never a 16-bit float.
/// The exceptions are `cast` (any type to any type), `where` (a bool, then two of any one type) and
/// `custom` (a user's function, with its own signature).
struct op_row {
  const char* name;
  int arity;
  std::uint8_t accepts;
  yields result;
  int cost;  ///< roughly, in vector additions
  bool commutes = false;
};

inline constexpr op_row op_table[op_count] = {
    {"cast", 1, all_kinds, yields::same, 1},
    {"where", 3, all_kinds, yields::same, 1},
    {"custom", 0, all_kinds, yields::same, 30},
    {"fma", 3, reals, yields::same, 1},  // a * b + c, rounded once or twice
    {"add", 2, all_kinds, yields::same, 1, true},
    {"subtract", 2, number_kinds, yields::same, 1},
    {"multiply", 2, all_kinds, yields::same, 1, true},
    {"divide", 2, inexact_kinds, yields::same, 6},
    {"floor_divide", 2, ordered_numbers, yields::same, 60},
    {"remainder", 2, ordered_numbers, yields::same, 60},
    {"fmod", 2, ordered_numbers, yields::same, 60},
    {"pow", 2, number_kinds, yields::same, 60},
    {"negative", 1, number_kinds, yields::same, 1},
    {"abs", 1, all_kinds, yields::real_part, 1},
    {"sign", 1, number_kinds, yields::same, 3},
    {"maximum", 2, all_kinds, yields::same, 2},
    {"minimum", 2, all_kinds, yields::same, 2},
    {"fmax", 2, all_kinds, yields::same, 2},
    {"fmin", 2, all_kinds, yields::same, 2},
    {"copysign", 2, reals, yields::same, 2},
    {"hypot", 2, reals, yields::same, 20},
    {"atan2", 2, reals, yields::same, 40},
    {"equal", 2, all_kinds, yields::boolean, 1, true},
    {"not_equal", 2, all_kinds, yields::boolean, 1, true},
    {"less", 2, all_kinds, yields::boolean, 1},
    {"less_equal", 2, all_kinds, yields::boolean, 1},
    {"bitwise_and", 2, whole_kinds, yields::same, 1, true},
    {"bitwise_or", 2, whole_kinds, yields::same, 1, true},
    {"bitwise_xor", 2, whole_kinds, yields::same, 1, true},
    {"invert", 1, whole_kinds, yields::same, 1},
    {"left_shift", 2, integers, yields::same, 2},
    {"right_shift", 2, integers, yields::same, 2},
    {"threefry", 2, unsigned_longs, yields::same, 100},  // random bits, from a key and a counter
    {"floor", 1, reals, yields::same, 1},
    {"ceil", 1, reals, yields::same, 1},
    {"trunc", 1, reals, yields::same, 1},
    {"rint", 1, inexact_kinds, yields::same, 1},
    {"isnan", 1, inexact_kinds, yields::boolean, 1},
    {"isinf", 1, inexact_kinds, yields::boolean, 2},
    {"isfinite", 1, inexact_kinds, yields::boolean, 2},
    {"signbit", 1, reals, yields::boolean, 1},
    {"sqrt", 1, inexact_kinds, yields::same, 8},
    {"cbrt", 1, reals, yields::same, 30},
    {"exp", 1, inexact_kinds, yields::same, 14},
    {"exp2", 1, inexact_kinds, yields::same, 14},
    {"expm1", 1, inexact_kinds, yields::same, 20},
    {"log", 1, inexact_kinds, yields::same, 20},
    {"log2", 1, inexact_kinds, yields::same, 20},
    {"log10", 1, inexact_kinds, yields::same, 20},
    {"log1p", 1, inexact_kinds, yields::same, 25},
    {"sin", 1, inexact_kinds, yields::same, 20},
    {"cos", 1, inexact_kinds, yields::same, 20},
    {"tan", 1, inexact_kinds, yields::same, 30},
    {"asin", 1, inexact_kinds, yields::same, 30},
    {"acos", 1, inexact_kinds, yields::same, 30},
    {"atan", 1, inexact_kinds, yields::same, 30},
    {"sinh", 1, inexact_kinds, yields::same, 30},
    {"cosh", 1, inexact_kinds, yields::same, 30},
    {"tanh", 1, inexact_kinds, yields::same, 20},
    {"asinh", 1, inexact_kinds, yields::same, 40},
    {"acosh", 1, inexact_kinds, yields::same, 40},
    {"atanh", 1, inexact_kinds, yields::same, 40},
    {"erf", 1, reals, yields::same, 20},
    {"erfc", 1, reals, yields::same, 40},
    {"real", 1, complexes, yields::real_part, 0},
    {"imag", 1, complexes, yields::real_part, 0},
    {"conj", 1, complexes, yields::same, 1},
    {"cis", 1, reals, yields::complex, 25},  // cos(x) + i sin(x)
};

constexpr const op_row& row_of(op operation) { return op_table[static_cast<int>(operation)]; }

constexpr bool accepts(op operation, dtype type) {
  const int own = 1 << static_cast<int>(kind_of(type)) | (type == dtype::u64 ? unsigned_longs : 0);
  return (row_of(operation).accepts & own) != 0;
}

constexpr dtype result_dtype(op operation, dtype operands) {
  switch (row_of(operation).result) {
    case yields::boolean: return dtype::boolean;
    case yields::real_part: return real_dtype(operands);
    case yields::complex: return complex_dtype(operands);
    default: return operands;
  }
}

}  // namespace einloom::detail
