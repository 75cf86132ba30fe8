// Comparisons with a tolerance, and of whole tensors.
#pragma once

#include <einloom/ops/assign.hpp>
#include <einloom/ops/reduce.hpp>

namespace einloom {
namespace detail {

/// Where `a` and `b` are equal, or if that counts, both NaN.
template <class A, class B, class EqualNan>
constexpr auto equal_or_nans(const A& a, const B& b, const EqualNan& equal_nan) {
  if constexpr (operand_kind<A> >= kind::real && operand_kind<B> >= kind::real) {
    return (a == b) | (einloom::isnan(a) & einloom::isnan(b) & equal_nan);
  } else {
    return a == b;
  }
}

struct isclose_function {
  template <class A, class B, class Relative, class Absolute, class EqualNan>
  constexpr auto operator()(const A& found, const B& wanted, const Relative& rtol, const Absolute& atol,
                            const EqualNan& equal_nan) const {
    builder& b = builder_of(found, wanted, rtol, atol);
    constexpr dtype type = quotient_dtype(common_type_of<A, B>().type);
    const auto widened = [&](const auto& z) {
      return cast<type_of<working_dtype(type)>>(cast<type_of<type>>(as_handles(b, z)));
    };
    const auto x = widened(found);
    const auto y = widened(wanted);
    check_broadcast("isclose", x, y);
    const auto near = einloom::abs(x - y) <= atol + rtol * einloom::abs(y);
    return (near & einloom::isfinite(y)) | equal_or_nans(x, y, equal_nan);
  }
};

struct array_equal_function {
  template <class A, class B, class EqualNan>
  constexpr auto operator()(const A& first, const B& second,
                            [[maybe_unused]] const EqualNan& equal_nan) const {
    builder& b = builder_of(first, second);
    if constexpr (rank_for<A> != rank_for<B>) {
      return traced<bool, 0>(&b, b.constant(dtype::boolean, {}));
    } else if constexpr (rank_for<A> == 0) {
      return cast<bool>(equal_or_nans(as_handles(b, first), as_handles(b, second), equal_nan));
    } else {
      const id x = tensor_node(b, first), y = tensor_node(b, second);
      dims shape = b.shape_of(x);
      ix same = one;
      for (int k = 0; k < shape.size; ++k) same = b.multiply(same, b.equal(shape[k], b.shape_of(y)[k]));
      // If the shapes differ, nothing is read.
      for (int k = 0; k < shape.size; ++k) shape[k] = b.multiply(shape[k], same);
      const A left(&b, b.reindex(x, shape, b.identity(shape)));
      const B right(&b, b.reindex(y, shape, b.identity(shape)));
      const auto elements = einloom::all(equal_or_nans(left, right, equal_nan));
      return elements & traced<bool, 0>(&b, b.iota(same, {}, dtype::boolean));
    }
  }
};

/// A handle as it is, and the value of an expression.
template <class Target, class Truth>
constexpr auto verdict(const Truth& truth) {
  if constexpr (handle<Truth>) {
    return truth;
  } else {
    return truth.template item<Target>();
  }
}

}  // namespace detail

/// Where `|a - b| <= atol + rtol * |b|`. An infinity is close only to itself.
template <detail::operand A, detail::operand B, detail::operand Relative = double,
          detail::operand Absolute = double>
constexpr auto isclose(A&& a, B&& b, Relative&& rtol = 1e-5, Absolute&& atol = 1e-8, bool equal_nan = false) {
  return detail::call<detail::isclose_function>(static_cast<A&&>(a), static_cast<B&&>(b),
                                                static_cast<Relative&&>(rtol), static_cast<Absolute&&>(atol),
                                                equal_nan);
}

/// Whether `isclose` holds everywhere. Outside a fused function it is evaluated at once, and gives a `bool`.
template <class Target = detail::native, detail::operand A, detail::operand B,
          detail::operand Relative = double, detail::operand Absolute = double>
constexpr auto allclose(A&& a, B&& b, Relative&& rtol = 1e-5, Absolute&& atol = 1e-8,
                        bool equal_nan = false) {
  return detail::verdict<Target>(einloom::all(einloom::isclose(a, b, rtol, atol, equal_nan)));
}

/// Whether the shapes and all the elements are equal; nothing is broadcast. It is evaluated as `allclose` is.
template <class Target = detail::native, detail::operand A, detail::operand B>
constexpr auto array_equal(A&& a, B&& b, bool equal_nan = false) {
  return detail::verdict<Target>(detail::call<detail::array_equal_function>(a, b, equal_nan));
}

}  // namespace einloom
