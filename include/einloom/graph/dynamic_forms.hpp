// The scalar forms, with the operation and the element type chosen at run time, for the interpreters.
#pragma once

#include <complex>
#include <cstdint>
#include <utility>

#include <einloom/core/error.hpp>
#include <einloom/graph/any_scalar.hpp>
#include <einloom/graph/scalar_forms.hpp>

namespace einloom::detail {

/// Widening is exact, so four source types stand for all.
inline any_scalar convert_dynamic(const any_scalar& x, dtype from, dtype to) {
  return visit_dtype(to, [&]<class To>(std::type_identity<To>) {
    if (kind_of(from) == kind::complex) return to_scalar(convert<To>(std::complex<double>(x.real, x.imag)));
    if (kind_of(from) == kind::real) return to_scalar(convert<To>(x.real));
    if (from == dtype::u64) return to_scalar(convert<To>(static_cast<std::uint64_t>(x.whole)));
    return to_scalar(convert<To>(x.whole));
  });
}

using dynamic_form = any_scalar (*)(const any_scalar* operands);

template <op Op, class T>
any_scalar call_scalar_form(const any_scalar* x) {
  if constexpr (row_of(Op).arity == 1) {
    return to_scalar(apply<Op>(from_scalar<T>(x[0])));
  } else if constexpr (row_of(Op).arity == 2) {
    return to_scalar(apply<Op>(from_scalar<T>(x[0]), from_scalar<T>(x[1])));
  } else {
    return to_scalar(apply<Op>(from_scalar<T>(x[0]), from_scalar<T>(x[1]), from_scalar<T>(x[2])));
  }
}

template <op Op, class T>
constexpr dynamic_form dynamic_form_of() {
  if constexpr (Op != op::where && has_scalar_form<Op, T>) return &call_scalar_form<Op, T>;
  return nullptr;
}

template <class T, int... Ops>
dynamic_form find_dynamic_form(op operation, std::integer_sequence<int, Ops...>) {
  static constexpr dynamic_form forms[] = {dynamic_form_of<static_cast<op>(Ops), T>()...};
  return forms[static_cast<int>(operation)];
}

/// Any operation but `custom`. `from` is the type of the last operand, and `to` that of the result.
inline any_scalar apply_dynamic(op operation, dtype from, dtype to, const any_scalar* operands) {
  if (operation == op::cast) return convert_dynamic(operands[0], from, to);
  if (operation == op::where) return operands[operands[0].whole != 0 ? 1 : 2];
  const dynamic_form form = visit_dtype(from, [&]<class T>(std::type_identity<T>) {
    return find_dynamic_form<T>(operation, std::make_integer_sequence<int, op_count>{});
  });
  if (form == nullptr) throw error("an operation is applied to a type that it does not accept");
  return form(operands);
}

/// A binary operation.
inline any_scalar apply_dynamic(op operation, dtype type, const any_scalar& a, const any_scalar& b) {
  const any_scalar operands[3] = {a, b};
  return apply_dynamic(operation, type, result_dtype(operation, type), operands);
}

}  // namespace einloom::detail
