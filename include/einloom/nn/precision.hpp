// The types in which the operations of `nn` work: 16-bit floats are widened once and rounded once.
#pragma once

#include <type_traits>

#include <einloom/graph/contraction.hpp>
#include <einloom/ops/fuse.hpp>
#include <einloom/ops/operators.hpp>

namespace einloom::detail {

template <class... Xs>
inline constexpr dtype nn_dtype = quotient_dtype(common_type_of<Xs...>().type);

/// `x` in the type that arithmetic on all of `Xs` uses.
template <class... Xs, class X>
constexpr auto widened(const X& x) {
  return cast<type_of<working_dtype(nn_dtype<X, Xs...>)>>(x);
}

/// `result` in the type that `Xs` promote to.
template <class... Xs, class Result>
constexpr auto narrowed(const Result& result) {
  return cast<type_of<nn_dtype<Xs...>>>(result);
}

/// The types of a sum of products, in which integers stay integers. What is not an operand is ignored.
template <class... Xs>
struct product_types {
  static constexpr dtype common = common_type_of<std::conditional_t<operand<Xs>, Xs, bool>...>().type;
  using result = type_of<common>;
  using working = type_of<contraction_dtype(common)>;
};

}  // namespace einloom::detail
