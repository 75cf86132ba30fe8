// Facts about element types, under NumPy's names, and its constants. A type may also be that of a tensor or
// an expression.
#pragma once

#include <limits>
#include <numbers>
#include <string>
#include <string_view>
#include <type_traits>

#include <einloom/ops/elementwise.hpp>

namespace einloom {
namespace detail {

template <class X>
concept has_dtype = operand<X> &&
    (element<std::remove_cvref_t<X>> || element<typename std::remove_cvref_t<X>::value_type>);

template <has_dtype X>
constexpr dtype dtype_in() {
  if constexpr (element<std::remove_cvref_t<X>>) {
    return dtype_of<std::remove_cvref_t<X>>;
  } else {
    return operand_type_of<X>.type;
  }
}

template <has_dtype... Xs>
constexpr dtype promoted_types() {
  dtype all = dtype::boolean;
  ((all = promote(all, dtype_in<Xs>())), ...);
  return all;
}

template <dtype From, dtype To>
inline constexpr bool is_safe_cast = kind_of(From) == kind::integer&& kind_of(To) >= kind::real
                                         ? size_of(real_dtype(To)) >= size_of(inexact_dtype(From))
                                         : promote(From, To) == To;

template <dtype Type>
constexpr bool is_of_kind(std::string_view name) {
  if (name == "bool") return Type == dtype::boolean;
  if (name == "signed integer") return is_signed(Type);
  if (name == "unsigned integer") return is_unsigned(Type);
  if (name == "integral") return kind_of(Type) == kind::integer;
  if (name == "real floating") return kind_of(Type) == kind::real;
  if (name == "complex floating") return kind_of(Type) == kind::complex;
  if (name == "numeric") return Type != dtype::boolean;
  throw error("isdtype: '" + std::string(name) + "' is no kind of element type");
}

}  // namespace detail

inline constexpr double pi = std::numbers::pi, inf = detail::infinity_of<double>,
                        nan = detail::nan_of<double>;

/// The element type in which tensors of these types meet.
template <detail::has_dtype First, detail::has_dtype... Rest>
using result_type = detail::type_of<detail::promoted_types<First, Rest...>()>;

/// NumPy's "safe" rule: `To` holds every value of `From`, or it is `double` and `From` an integer.
template <detail::has_dtype From, detail::has_dtype To>
inline constexpr bool can_cast = detail::is_safe_cast<detail::dtype_in<From>(), detail::dtype_in<To>()>;

/// Whether `T` is of one of the kinds: "bool", "signed integer", "unsigned integer", "integral",
/// "real floating", "complex floating" or "numeric".
template <detail::has_dtype T, class... Kinds>
constexpr bool isdtype(std::string_view kind, const Kinds&... others) {
  return (int{detail::is_of_kind<detail::dtype_in<T>()>(kind)} + ... +
          int{detail::is_of_kind<detail::dtype_in<T>()>(others)}) != 0;
}

/// Of a complex type, it describes the parts.
template <detail::has_dtype T>
struct finfo {
  static_assert(detail::kind_of(detail::dtype_in<T>()) >= detail::kind::real,
                "einloom: finfo takes a floating type; use el::iinfo for an integer");
  using dtype = detail::type_of<detail::real_dtype(detail::dtype_in<T>())>;
  static constexpr int bits = 8 * sizeof(dtype);
  static constexpr dtype eps = std::numeric_limits<dtype>::epsilon();
  static constexpr dtype max = std::numeric_limits<dtype>::max(), min = std::numeric_limits<dtype>::lowest();
  static constexpr dtype smallest_normal = std::numeric_limits<dtype>::min();
  static constexpr dtype smallest_subnormal = std::numeric_limits<dtype>::denorm_min();
};

template <detail::has_dtype T>
struct iinfo {
  static_assert(detail::kind_of(detail::dtype_in<T>()) == detail::kind::integer,
                "einloom: iinfo takes an integer type; use el::finfo for a floating one");
  using dtype = detail::type_of<detail::dtype_in<T>()>;
  static constexpr int bits = 8 * sizeof(dtype);
  static constexpr dtype max = std::numeric_limits<dtype>::max(), min = std::numeric_limits<dtype>::min();
};

}  // namespace einloom
