// The element-wise functions that heed the limits of a type: they clamp to them, avoid them, or step to the
// next value.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include <einloom/graph/ruled_call.hpp>
#include <einloom/ops/operators.hpp>

namespace einloom {
namespace detail {

/// The greatest finite value of a part of `T`, roughly if it is an integer.
template <class T>
inline constexpr double greatest_finite =
    static_cast<double>(std::numeric_limits<type_of<real_dtype(dtype_of<T>)>>::max());

/// No arithmetic can do this, as a product with an infinite part has a NaN.
struct join_parts {
  template <class T>
  EINLOOM_HD std::complex<T> operator()(T real_part, T imaginary_part) const {
    return complex_parts<T>(real_part, imaginary_part).joined();
  }
};

/// `f` of a real `x`, or of each part of a complex one.
template <static_text Name, class X, class F>
constexpr auto for_each_part(const X& x, const F& f) {
  if constexpr (operand_kind<X> == kind::complex) {
    const auto real_part = f(einloom::real(x));
    return custom_function<Name, join_parts>{}(real_part, f(einloom::imag(x)));
  } else {
    return f(x);
  }
}

template <dtype To>
struct saturate_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    constexpr dtype from = type_for<X>.type;
    using T = type_of<To>;
    if constexpr (kind_of(from) == kind::integer && kind_of(To) == kind::integer) {
      auto inside = cast<type_of<from>>(x);
      if constexpr (least_of(To) > least_of(from)) inside = einloom::maximum(inside, least_of(To));
      if constexpr (greatest_of(To) < greatest_of(from) || (from == dtype::u64 && To == dtype::i64))
        inside = einloom::minimum(inside, greatest_of(To));
      return cast<T>(inside);
    } else if constexpr (kind_of(To) < kind::real || greatest_finite<type_of<from>> <= greatest_finite<T>) {
      return cast<T>(x);
    } else if constexpr (kind_of(To) == kind::complex) {
      return cast<T>(for_each_part<"saturate_cast">(x, saturate_function<real_dtype(To)>{}));
    } else {
      // A float holds every integer that a float16 can reach, and any limit but that of a double.
      using wide = std::conditional_t<real_dtype(from) == dtype::f64, double, float>;
      const auto own = cast<wide>(x);
      const auto clamped = einloom::clip(own, -greatest_finite<T>, greatest_finite<T>);
      return cast<T>(einloom::where(einloom::isinf(own), own, clamped));
    }
  }
};

struct nan_to_num_function {
  template <class X, class Nan, class High, class Low>
  constexpr auto operator()(const X& x, [[maybe_unused]] const Nan& for_nan,
                            [[maybe_unused]] const High& high, [[maybe_unused]] const Low& low) const {
    if constexpr (operand_kind<X> < kind::real) {
      return x;
    } else {
      builder& b = builder_of(x, for_nan, high, low);
      using T = type_of<real_dtype(type_for<X>.type)>;
      const auto given_or = [&]<class Given>([[maybe_unused]] const Given& given,
                                             [[maybe_unused]] double own) {
        if constexpr (std::is_same_v<Given, omitted>) {
          return traced<T, 0>(&b, b.constant(dtype_of<T>, {.real = own}));
        } else {
          return cast<T>(as_handles(b, given));
        }
      };
      return for_each_part<"nan_to_num">(as_handles(b, x), [&](const auto& part) {
        const auto above =
            einloom::where(part == infinity_of<double>, given_or(high, greatest_finite<T>), part);
        const auto below =
            einloom::where(part == -infinity_of<double>, given_or(low, -greatest_finite<T>), above);
        return einloom::where(einloom::isnan(part), given_or(for_nan, 0), below);
      });
    }
  }
};

/// The type in which a function of real numbers takes its operands.
template <class... Xs>
constexpr dtype real_operand_dtype() {
  static_assert(kind_of(promoted_dtype<Xs...>()) != kind::complex,
                "einloom: this operation takes no complex numbers; use el::real, el::imag or el::abs first");
  return real_dtype(inexact_dtype(promoted_dtype<Xs...>()));
}

/// Each branch is the same smooth function, so derivatives of any order are right at a tie.
template <dtype Type>
struct logaddexp_function {
  template <class A, class B>
  constexpr auto operator()(const A& first, const B& second) const {
    builder& b = builder_of(first, second);
    using working = type_of<working_dtype(Type)>;
    const auto x = cast<working>(cast<type_of<Type>>(as_handles(b, first)));
    const auto y = cast<working>(cast<type_of<Type>>(as_handles(b, second)));
    check_broadcast("logaddexp", x, y);
    const auto ascends = x < y;
    const auto high = einloom::where(ascends, y, x);
    const auto low = einloom::where(ascends, x, y);
    const auto gap = einloom::where(einloom::isinf(x) & (x == y), 0, low - high);
    return cast<type_of<Type>>(high + einloom::log1p(einloom::exp(gap)));
  }
};

/// The neighbour of `from` among the values of `T`, which its working type holds.
template <class T>
struct next_value {
  using bits = type_of<integer_dtype(sizeof(T), false)>;

  template <class Working>
  EINLOOM_HD Working operator()(Working from, Working towards) const {
    if (!(from < towards || towards < from)) return from == towards ? towards : from + towards;
    constexpr auto sign = static_cast<bits>(bits{1} << (8 * sizeof(T) - 1));
    auto own = __builtin_bit_cast(bits, static_cast<T>(from));
    if (from == 0) own = towards < 0 ? sign : bits{0};
    own = static_cast<bits>(from == 0 || (from < towards) == (from > 0) ? own + 1U : own - 1U);
    return static_cast<Working>(__builtin_bit_cast(T, own));
  }
};

template <dtype Type>
struct nextafter_function {
  template <class A, class B>
  constexpr auto operator()(const A& from, const B& towards) const {
    builder& b = builder_of(from, towards);
    using T = type_of<Type>;
    const auto x = cast<T>(as_handles(b, from));
    const auto y = cast<T>(as_handles(b, towards));
    return with_slope(custom_function<"nextafter", next_value<T>>{}(x, y), x, [&] { return x == x; });
  }
};

template <class X>
concept operand_or_omitted = operand<X> || std::is_same_v<std::remove_cvref_t<X>, omitted>;

}  // namespace detail

/// As `cast`, but a finite value beyond the range of `T` gives the nearer limit, whatever the two types are.
template <detail::element T, detail::operand X>
constexpr auto saturate_cast(X&& x) {
  return detail::call<detail::saturate_function<detail::dtype_of<T>>>(static_cast<X&&>(x));
}

/// `x` with numbers for NaN and the infinities. Where `_` is given, those are 0 and the limits of its type.
template <detail::operand X, detail::operand_or_omitted Nan = detail::omitted,
          detail::operand_or_omitted High = detail::omitted, detail::operand_or_omitted Low = detail::omitted>
constexpr auto nan_to_num(X&& x, const Nan& for_nan = {}, const High& posinf = {}, const Low& neginf = {}) {
  return detail::call<detail::nan_to_num_function>(static_cast<X&&>(x), for_nan, posinf, neginf);
}

/// `log(exp(a) + exp(b))`, with no overflow on the way.
template <detail::operand A, detail::operand B>
constexpr auto logaddexp(A&& a, B&& b) {
  return detail::call<detail::logaddexp_function<detail::real_operand_dtype<A, B>()>>(static_cast<A&&>(a),
                                                                                      static_cast<B&&>(b));
}

template <detail::operand A, detail::operand B>
constexpr auto nextafter(A&& from, B&& towards) {
  return detail::call<detail::nextafter_function<detail::real_operand_dtype<A, B>()>>(
      static_cast<A&&>(from), static_cast<B&&>(towards));
}

}  // namespace einloom
