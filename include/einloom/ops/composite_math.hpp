// The element-wise functions that choose, convert, or are made of others.
#pragma once

#include <einloom/ops/math.hpp>

namespace einloom {

/// Reals truncate and saturate, integers wrap, and a complex number gives its real part.
template <detail::element T, detail::operand X>
constexpr auto cast(X&& x) {
  return detail::call<detail::cast_function<detail::dtype_of<T>>>(static_cast<X&&>(x));
}
template <detail::element T, detail::operand X>
constexpr auto astype(X&& x) {
  return cast<T>(static_cast<X&&>(x));
}

template <detail::operand Condition, detail::operand A, detail::operand B>
constexpr auto where(Condition&& condition, A&& chosen, B&& other) {
  return detail::call<detail::where_function>(static_cast<Condition&&>(condition), static_cast<A&&>(chosen),
                                              static_cast<B&&>(other));
}

/// A scalar function of one's own, as an operation on tensors. Its operands are promoted to one type.
template <detail::static_text Name, class Body>
constexpr detail::custom_operation<detail::custom_function<Name, Body>> elementwise(Body) {
  static_assert(std::is_empty_v<Body>,
                "einloom: a scalar function cannot capture; pass what it needs as operands");
  return {};
}

namespace detail {

template <class X>
inline constexpr kind operand_kind = kind_of(operand_type_of<X>.type);

struct square_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    return einloom::multiply(x, x);
  }
};

struct zero_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    builder& b = builder_of(x);
    const id n = node_of(b, x).node;
    return traced<typename X::value_type, X::rank, X::weak>(
        &b, b.expand(b.constant(b.nodes[n].type, {}), b.shape_of(n)));
  }
};

struct angle_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    if constexpr (operand_kind<X> == kind::complex) {
      return einloom::atan2(apply_to<op::imag>(x), apply_to<op::real>(x));
    } else {
      return einloom::atan2(0, x);
    }
  }
};

/// `Op`, which would change nothing in an operand of another kind than `Kind`.
template <op Op, kind Kind, class X>
constexpr auto if_kind(X&& x) {
  if constexpr (operand_kind<X> >= Kind) {
    return apply_to<Op>(static_cast<X&&>(x));
  } else {
    return call<identity_function>(static_cast<X&&>(x));
  }
}

}  // namespace detail

template <detail::operand X>
constexpr auto positive(X&& x) {
  return detail::call<detail::identity_function>(static_cast<X&&>(x));
}
template <detail::operand X>
constexpr auto square(X&& x) {
  return detail::call<detail::square_function>(static_cast<X&&>(x));
}
template <detail::operand X>
constexpr auto reciprocal(X&& x) {
  if constexpr (detail::operand_kind<X> >= detail::kind::real) {
    return divide(1, static_cast<X&&>(x));
  } else {
    return pow(static_cast<X&&>(x), -1);
  }
}
template <detail::operand X>
constexpr auto rsqrt(X&& x) {
  return divide(1, sqrt(static_cast<X&&>(x)));
}
template <detail::operand X, detail::operand Low, detail::operand High>
constexpr auto clip(X&& x, Low&& low, High&& high) {
  return minimum(maximum(static_cast<X&&>(x), static_cast<Low&&>(low)), static_cast<High&&>(high));
}
/// `_` is no bound.
template <detail::operand X, detail::operand Low>
constexpr auto clip(X&& x, Low&& low, detail::omitted = {}) {
  return maximum(static_cast<X&&>(x), static_cast<Low&&>(low));
}
template <detail::operand X, detail::operand High>
constexpr auto clip(X&& x, detail::omitted, High&& high) {
  return minimum(static_cast<X&&>(x), static_cast<High&&>(high));
}

template <detail::operand X>
constexpr auto floor(X&& x) {
  return detail::if_kind<detail::op::floor, detail::kind::real>(static_cast<X&&>(x));
}
template <detail::operand X>
constexpr auto ceil(X&& x) {
  return detail::if_kind<detail::op::ceil, detail::kind::real>(static_cast<X&&>(x));
}
template <detail::operand X>
constexpr auto trunc(X&& x) {
  return detail::if_kind<detail::op::trunc, detail::kind::real>(static_cast<X&&>(x));
}
/// Ties go to the even neighbour.
template <detail::operand X>
constexpr auto round(X&& x) {
  return detail::if_kind<detail::op::rint, detail::kind::real>(static_cast<X&&>(x));
}

template <detail::operand X>
constexpr auto real(X&& x) {
  return detail::if_kind<detail::op::real, detail::kind::complex>(static_cast<X&&>(x));
}
template <detail::operand X>
constexpr auto imag(X&& x) {
  if constexpr (detail::operand_kind<X> == detail::kind::complex) {
    return detail::apply_to<detail::op::imag>(static_cast<X&&>(x));
  } else {
    return detail::call<detail::zero_function>(static_cast<X&&>(x));
  }
}
template <detail::operand X>
constexpr auto conj(X&& x) {
  return detail::if_kind<detail::op::conj, detail::kind::complex>(static_cast<X&&>(x));
}
template <detail::operand X>
constexpr auto angle(X&& x) {
  return detail::call<detail::angle_function>(static_cast<X&&>(x));
}

template <detail::operand X>
constexpr auto logical_not(X&& x) {
  return invert(cast<bool>(static_cast<X&&>(x)));
}
template <detail::operand A, detail::operand B>
constexpr auto logical_and(A&& a, B&& b) {
  return bitwise_and(cast<bool>(static_cast<A&&>(a)), cast<bool>(static_cast<B&&>(b)));
}
template <detail::operand A, detail::operand B>
constexpr auto logical_or(A&& a, B&& b) {
  return bitwise_or(cast<bool>(static_cast<A&&>(a)), cast<bool>(static_cast<B&&>(b)));
}
template <detail::operand A, detail::operand B>
constexpr auto logical_xor(A&& a, B&& b) {
  return bitwise_xor(cast<bool>(static_cast<A&&>(a)), cast<bool>(static_cast<B&&>(b)));
}

}  // namespace einloom
