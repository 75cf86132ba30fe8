// The operations of op.hpp on packs. Each goes to its form on registers, or else lane by lane.
#pragma once

#include <type_traits>

#include <einloom/cpu/simd/convert.hpp>
#include <einloom/cpu/simd/pack.hpp>
#include <einloom/cpu/simd/register_forms.hpp>
#include <einloom/cpu/simd/threefry.hpp>
#include <einloom/graph/scalar_forms.hpp>

namespace einloom::detail {
namespace simd {

constexpr bool is_division(op operation) {
  return operation == op::floor_divide || operation == op::remainder || operation == op::fmod;
}

/// Whether an operation on `type` runs in registers. The others call the scalar form on each lane.
constexpr bool is_vectorised(op operation, dtype type) {
  if (kind_of(type) == kind::complex) {
    switch (operation) {
      case op::add:
      case op::subtract:
      case op::multiply:
      case op::negative:
      case op::rint:
      case op::abs:
      case op::equal:
      case op::not_equal:
      case op::isnan:
      case op::isinf:
      case op::isfinite:
      case op::real:
      case op::imag:
      case op::conj: return true;
      default: return false;
    }
  }
  if (operation == op::pow) return kind_of(type) == kind::real;
  return !is_division(operation) || (kind_of(type) == kind::integer && size_of(type) <= 4);
}

template <op Op, class T, int Lanes, class Target, class... Rest>
EINLOOM_NOINLINE auto lane_form(pack<T, Lanes, Target> a, Rest... rest) {
  return map_lanes<result_of<Op, T>>([](auto... lane) { return apply<Op>(lane...); }, a, rest...);
}

template <class T, int Lanes, class Target>
EINLOOM_INLINE pack<T, Lanes, Target> choose(pack<bool, Lanes, Target> condition, pack<T, Lanes, Target> a,
                                             pack<T, Lanes, Target> b) {
  if constexpr (complex_float<T>) {
    return {choose(condition, a.real, b.real), choose(condition, a.imag, b.imag)};
  } else if constexpr (std::is_same_v<T, bool>) {
    return {select(condition.data, a.data, b.data)};
  } else if constexpr (std::is_same_v<T, float16>) {
    const auto pick = [](auto mask, halves x, halves y) EINLOOM_LAMBDA_INLINE {
      return y ^ ((x ^ y) & upper_halves(as<vector<std::uint32_t>>(mask)));
    };
    return {each(pick, resize<std::int32_t>(condition.data), a.data, b.data)};
  } else {
    const auto pick = [](auto mask, auto x, auto y) EINLOOM_LAMBDA_INLINE { return select(mask, x, y); };
    return {
        each(pick, resize<integer<sizeof(bundle_lane<decltype(a.data)>)>>(condition.data), a.data, b.data)};
  }
}

/// Integers of up to 32 bits divide as reals that have the digits to tell each quotient from a whole number.
template <op Op, class T, int Lanes, class Target>
EINLOOM_INLINE pack<T, Lanes, Target> divide_integers(pack<T, Lanes, Target> a, pack<T, Lanes, Target> b) {
  using real = std::conditional_t<sizeof(T) == 4, double, float>;
  using lane = typename pack<T, Lanes, Target>::lane_type;
  const auto ratio = bundle_form<op::divide>(convert_lanes<real>(a.data), convert_lanes<real>(b.data));
  const auto quotient = convert_lanes<lane>(bundle_form<(Op == op::fmod ? op::trunc : op::floor)>(ratio));
  const auto finish = [](auto x, auto y, auto whole) EINLOOM_LAMBDA_INLINE {
    // The one quotient that does not fit must wrap, where the conversion saturated it.
    if constexpr (std::is_signed_v<lane>) whole = select(y == -1, integer_form<op::negative>(x), whole);
    const auto rest = integer_form<op::subtract>(x, integer_form<op::multiply>(whole, y));
    return keep(y != 0, Op == op::floor_divide ? whole : rest);
  };
  return {each(finish, a.data, b.data, quotient)};
}

}  // namespace simd

template <op Op, class T, int Lanes, class Target, class... Rest>
EINLOOM_INLINE auto apply(pack<T, Lanes, Target> a, Rest... rest) {
  static_assert(has_scalar_form<Op, T>, "the table of operations does not accept this type");
  using result = pack<result_of<Op, T>, Lanes, Target>;
  if constexpr (Op == op::where) {
    return simd::choose(a, rest...);
  } else if constexpr (!simd::is_vectorised(Op, dtype_of<T>)) {
    return simd::lane_form<Op>(a, rest...);
  } else if constexpr (std::is_same_v<T, bool>) {
    return result{simd::boolean_form<Op>(a.data, rest.data...)};
  } else if constexpr (simd::is_division(Op)) {
    return simd::divide_integers<Op>(a, rest...);
  } else if constexpr (Op == op::threefry) {
    return result{simd::threefry_form(a.data, rest.data...)};
  } else if constexpr (Op == op::cis) {
    const auto both = simd::cis_form(a.data);
    return result{{both.cosine}, {both.sine}};
  } else if constexpr (row_of(Op).result == yields::boolean) {
    return simd::to_bools<Lanes, Target>(simd::bundle_form<Op>(a.data, rest.data...));
  } else {
    return result{simd::bundle_form<Op>(a.data, rest.data...)};
  }
}

template <op Op, class T, int Lanes, class Target, class... Rest>
EINLOOM_INLINE auto apply(pack<std::complex<T>, Lanes, Target> a, Rest... rest) {
  using result = pack<result_of<Op, std::complex<T>>, Lanes, Target>;
  if constexpr (!simd::is_vectorised(Op, dtype_of<std::complex<T>>)) {
    return simd::lane_form<Op>(a, rest...);
  } else if constexpr (Op == op::real) {
    return a.real;
  } else if constexpr (Op == op::imag) {
    return a.imag;
  } else if constexpr (Op == op::conj) {
    return result{a.real, apply<op::negative>(a.imag)};
  } else if constexpr (Op == op::abs) {
    return apply<op::hypot>(a.real, a.imag);
  } else if constexpr (Op == op::multiply) {
    const result b{rest...};
    return result{apply<op::fma>(a.real, b.real, apply<op::negative>(apply<op::multiply>(a.imag, b.imag))),
                  apply<op::fma>(a.real, b.imag, apply<op::multiply>(a.imag, b.real))};
  } else if constexpr (row_of(Op).result == yields::boolean) {
    constexpr op join = Op == op::equal || Op == op::isfinite ? op::bitwise_and : op::bitwise_or;
    return apply<join>(apply<Op>(a.real, rest.real...), apply<Op>(a.imag, rest.imag...));
  } else {
    return result{apply<Op>(a.real, rest.real...), apply<Op>(a.imag, rest.imag...)};
  }
}

template <class Result, class Call, int Lanes, class Target, class... T>
EINLOOM_INLINE pack<Result, Lanes, Target> apply_custom(pack<T, Lanes, Target>... operands) {
  return map_lanes<Result>([](T... lane) EINLOOM_LAMBDA_INLINE { return Call::on_host(lane...); },
                           operands...);
}

}  // namespace einloom::detail
