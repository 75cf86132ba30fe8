// The type in which two operands meet: NumPy 2's rules, except that an integer or bool operand with
// a floating one takes that floating type.
#pragma once

#include <einloom/core/dtype.hpp>

namespace einloom::detail {

/// C++ scalars and extents are weak: they choose the kind of a result, but not its width.
struct operand_type {
  dtype type = dtype::boolean;
  bool weak = true;
};

constexpr dtype promote_integers(dtype a, dtype b) {
  if (is_signed(a) == is_signed(b)) return size_of(a) >= size_of(b) ? a : b;
  const int signed_size = size_of(is_signed(a) ? a : b);
  const int needed = 2 * size_of(is_signed(a) ? b : a);
  return needed > 8 ? dtype::f64 : integer_dtype(signed_size > needed ? signed_size : needed, true);
}

constexpr dtype promote(dtype a, dtype b) {
  if (kind_of(a) < kind_of(b)) return promote(b, a);
  if (a == b) return a;
  if (kind_of(b) == kind::integer && kind_of(a) == kind::integer) return promote_integers(a, b);
  if (kind_of(b) <= kind::integer) return a;
  const dtype part = real_dtype(a) == dtype::f64 || real_dtype(b) == dtype::f64 ? dtype::f64 : dtype::f32;
  return kind_of(a) == kind::complex ? complex_dtype(part) : part;
}

constexpr operand_type promote(operand_type a, operand_type b) {
  if (a.weak == b.weak) return {promote(a.type, b.type), a.weak};
  if (a.weak) return promote(b, a);
  if (kind_of(b.type) <= kind_of(a.type)) return a;
  return {kind_of(a.type) == kind::real ? complex_dtype(a.type) : b.type, false};
}

/// The type in which `exp`, `sqrt` and their like take an operand.
constexpr dtype inexact_dtype(dtype type) {
  if (kind_of(type) >= kind::real) return type;
  return size_of(type) == 1 ? dtype::f16 : size_of(type) == 2 ? dtype::f32 : dtype::f64;
}

/// The type of a quotient or a mean.
constexpr dtype quotient_dtype(dtype type) { return kind_of(type) >= kind::real ? type : dtype::f64; }

/// The type of a sum or a product of many elements.
constexpr dtype total_dtype(dtype type) {
  if (kind_of(type) >= kind::real) return type;
  return is_unsigned(type) ? dtype::u64 : dtype::i64;
}

/// The type in which arithmetic on `type` is carried out.
constexpr dtype working_dtype(dtype type) { return is_half(type) ? dtype::f32 : type; }

}  // namespace einloom::detail
