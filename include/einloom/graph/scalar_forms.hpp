// What each operation in op.hpp means, as a function of single values. Every form is total and gives
// NumPy 2's result. Those that need no math library are also constant expressions.
#pragma once

#include <type_traits>

#include <einloom/graph/op.hpp>
#include <einloom/graph/scalar_complex.hpp>
#include <einloom/graph/scalar_convert.hpp>
#include <einloom/graph/scalar_elementary.hpp>
#include <einloom/graph/scalar_integer.hpp>
#include <einloom/graph/scalar_real.hpp>

namespace einloom::detail {

/// The type that `Op` gives for operands of type `T`.
template <op Op, class T>
using result_of = std::conditional_t<result_dtype(Op, dtype_of<T>) == dtype_of<T>, T,
                                     type_of<result_dtype(Op, dtype_of<T>)>>;

template <op Op, class T>
inline constexpr bool has_scalar_form = Op != op::cast&& Op != op::custom&& accepts(Op, dtype_of<T>) &&
                                        !half_float<T>;

template <op Op, element T, class... Rest>
requires(!complex_float<T>) EINLOOM_HD EINLOOM_INLINE constexpr auto apply(T a, Rest... rest) {
  static_assert(has_scalar_form<Op, T>, "the table of operations does not accept this type");
  if constexpr (Op == op::where) {
    return [a](auto chosen, auto other) EINLOOM_LAMBDA_INLINE { return a ? chosen : other; }(rest...);
  } else if constexpr (Op == op::equal) {
    return a == (rest, ...);
  } else if constexpr (Op == op::not_equal) {
    return a != (rest, ...);
  } else if constexpr (Op == op::less) {
    return a < (rest, ...);
  } else if constexpr (Op == op::less_equal) {
    return a <= (rest, ...);
  } else if constexpr (std::is_same_v<T, bool>) {
    return scalar::boolean_form<Op>(a, rest...);
  } else if constexpr (std::is_integral_v<T>) {
    return scalar::integer_form<Op, T>(a, rest...);
  } else {
    return scalar::real_form<Op, T>(a, rest...);
  }
}

template <op Op, class T, class... Rest>
EINLOOM_HD EINLOOM_INLINE constexpr auto apply(complex_parts<T> a, Rest... rest) {
  static_assert(has_scalar_form<Op, std::complex<T>>, "the table of operations does not accept this type");
  return scalar::complex_form<Op, scalar::elementary<T>>(a, rest...);
}

template <op Op, class T, class... Rest>
EINLOOM_HD EINLOOM_INLINE constexpr auto apply(std::complex<T> a, Rest... rest) {
  static_assert(has_scalar_form<Op, std::complex<T>>, "the table of operations does not accept this type");
#ifdef __CUDA_ARCH__
  using functions = scalar::elementary<T>;
#else
  using functions = scalar::library<T>;
#endif
  return as_element(scalar::complex_form<Op, functions>(complex_parts<T>(a), complex_parts<T>(rest)...));
}

}  // namespace einloom::detail
