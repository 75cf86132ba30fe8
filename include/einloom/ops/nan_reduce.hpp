// The reductions and running totals that skip NaN. They take the options of their plain forms.
#pragma once

#include <einloom/ops/reduce.hpp>

namespace einloom {
namespace detail {

/// `x` with `Value` for each NaN.
template <int Value>
struct nan_filler {
  template <class X>
  constexpr auto operator()(const X& x) const {
    if constexpr (operand_kind<X> >= kind::real) {
      return einloom::where(einloom::isnan(x), Value, x);
    } else {
      return x;
    }
  }
};

/// A constant of the floating type of `x`, with this value in each part.
template <class X>
constexpr auto filler_like(const X& x, double value) {
  const any_scalar parts{.real = value, .imag = operand_kind<X> == kind::complex ? value : 0};
  return traced_like<X, 0>(x.owner, x.owner->constant(type_for<X>.type, parts));
}

template <statistic What, axis_set Axes, bool Keep, int Ddof>
struct nan_reduce_function {
  using plain = reduce_function<What, Axes, Keep, Ddof>;

  template <class X>
  constexpr auto operator()(const X& x) const {
    if constexpr (operand_kind<X> < kind::real) {
      return plain{}(x);
    } else {
      constexpr dtype type = type_for<X>.type;
      const auto found = of_numbers(cast<type_of<working_dtype(type)>>(x));
      if constexpr (What == statistic::argmin || What == statistic::argmax) {
        return found;
      } else {
        return cast<type_of<(operand_kind<decltype(found)> == kind::real ? real_dtype(type) : type)>>(found);
      }
    }
  }

 private:
  /// A real count shares the lanes of the sum beside it.
  template <bool Keeps, class X>
  static constexpr auto count_numbers(const X& x) {
    using real = type_of<real_dtype(type_for<X>.type)>;
    return reduce_as<reducer::sum, Axes, Keeps>(cast<real>(einloom::equal(x, x)));
  }

  template <bool Keeps, class X>
  static constexpr auto mean_of_numbers(const X& x) {
    const auto total = reduce_as<reducer::sum, Axes, Keeps>(nan_filler<0>{}(x));
    return total / count_numbers<Keeps>(x);
  }

  template <class X>
  static constexpr auto of_numbers(const X& x) {
    if constexpr (What == statistic::sum || What == statistic::prod) {
      return plain{}(nan_filler<(What == statistic::prod ? 1 : 0)>{}(x));
    } else if constexpr (What == statistic::mean) {
      return mean_of_numbers<Keep>(x);
    } else if constexpr (What == statistic::var || What == statistic::stddev) {
      const auto gap = einloom::where(einloom::isnan(x), 0, x - mean_of_numbers<true>(x));
      const auto total = reduce_as<reducer::sum, Axes, Keep>(squared_magnitude(gap));
      const auto freedom = count_numbers<Keep>(x) - Ddof;
      const auto variance = total / einloom::where(freedom > 0, freedom, nan_of<double>);
      if constexpr (What == statistic::var) {
        return variance;
      } else {
        return einloom::sqrt(variance);
      }
    } else {
      constexpr bool least = What == statistic::min || What == statistic::argmin;
      const auto worst = filler_like(x, least ? infinity_of<double> : -infinity_of<double>);
      const auto best = plain{}(einloom::where(einloom::isnan(x), worst, x));
      if constexpr (What == statistic::min || What == statistic::max) {
        return einloom::where(count_numbers<Keep>(x) > 0, best, nan_of<double>);
      } else {
        return einloom::where(count_numbers<Keep>(x) > 0, best, -1);
      }
    }
  }

  template <class X>
  static constexpr auto squared_magnitude(const X& x) {
    if constexpr (operand_kind<X> == kind::complex) {
      return einloom::square(einloom::real(x)) + einloom::square(einloom::imag(x));
    } else {
      return einloom::square(x);
    }
  }
};

template <statistic What, class Target, class X, class... Options>
constexpr auto nan_reduce(X&& x, const Options&... options) {
  return reduce<What, Target, nan_reduce_function>(static_cast<X&&>(x), options...);
}

}  // namespace detail

// clang-format off
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nansum(X&& x, const Options&... options) { return detail::nan_reduce<detail::statistic::sum, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nanprod(X&& x, const Options&... options) { return detail::nan_reduce<detail::statistic::prod, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nanmean(X&& x, const Options&... options) { return detail::nan_reduce<detail::statistic::mean, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nanvar(X&& x, const Options&... options) { return detail::nan_reduce<detail::statistic::var, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nanstd(X&& x, const Options&... options) { return detail::nan_reduce<detail::statistic::stddev, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nanmin(X&& x, const Options&... options) { return detail::nan_reduce<detail::statistic::min, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nanmax(X&& x, const Options&... options) { return detail::nan_reduce<detail::statistic::max, Target>(static_cast<X&&>(x), options...); }
/// These two give -1 where there is nothing but NaN.
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nanargmin(X&& x, const Options&... options) { return detail::nan_reduce<detail::statistic::argmin, Target>(static_cast<X&&>(x), options...); }
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto nanargmax(X&& x, const Options&... options) { return detail::nan_reduce<detail::statistic::argmax, Target>(static_cast<X&&>(x), options...); }

template <class Target = detail::native, detail::tensor_operand X, class... Axis>
constexpr auto nancumsum(X&& x, const Axis&... along) { return cumsum<Target>(detail::call<detail::nan_filler<0>>(static_cast<X&&>(x)), along...); }
template <class Target = detail::native, detail::tensor_operand X, class... Axis>
constexpr auto nancumprod(X&& x, const Axis&... along) { return cumprod<Target>(detail::call<detail::nan_filler<1>>(static_cast<X&&>(x)), along...); }
// clang-format on

}  // namespace einloom
