// Softmax and the norms. Each is a fused function.
#pragma once

#include <cstddef>
#include <limits>
#include <utility>

#include <einloom/nn/precision.hpp>
#include <einloom/ops/reduce.hpp>

namespace einloom {
namespace detail {

/// `x` less its greatest element along the axes. Unlike `max`, it takes an empty axis.
template <class X, class Axes>
constexpr auto below_peak(const X& x, Axes) {
  static_assert(is_axis_list<Axes>, "einloom: write the axis as el::axis<k>");
  return x - noted(reduce_as<reducer::max, axes_in<X::rank, Axes>, true>(x), note_kind::constant);
}

struct softmax_body {
  template <class X, class Axes = axis_list<-1>>
  constexpr auto operator()(X x, Axes along = {}) const {
    const auto e = einloom::exp(below_peak(widened(x), along));
    return narrowed<X>(e * (1 / einloom::sum(e, along, keepdims)));
  }
};

struct log_softmax_body {
  template <class X, class Axes = axis_list<-1>>
  constexpr auto operator()(X x, Axes along = {}) const {
    const auto shifted = below_peak(widened(x), along);
    return narrowed<X>(shifted - einloom::log(einloom::sum(einloom::exp(shifted), along, keepdims)));
  }
};

template <int... K>
axis_list<(-1 - K)...> last_axes(std::integer_sequence<int, K...>);

/// A norm is taken over as many trailing axes as its weight has, and over one at least.
template <class Weight>
using axes_under = decltype(last_axes(std::make_integer_sequence<int, larger(int{rank_for<Weight>}, 1)>{}));

struct layer_norm_body {
  template <class X, class Gamma = bool, class Beta = bool, class Epsilon = double>
  constexpr auto operator()(X x, Gamma gamma = true, Beta beta = false, Epsilon epsilon = 1e-5) const {
    const axes_under<Gamma> along;
    const auto wide = widened<Gamma, Beta>(x);
    const auto centred = wide - einloom::mean(wide, along, keepdims);
    const auto scale = einloom::rsqrt(einloom::mean(centred * centred, along, keepdims) + epsilon);
    return narrowed<X, Gamma, Beta>(centred * scale * gamma + beta);
  }
};

struct rms_norm_body {
  template <class X, class Gamma, class Epsilon>
  constexpr auto operator()(X x, Gamma gamma, Epsilon epsilon) const {
    const auto wide = widened<Gamma>(x);
    return narrowed<X, Gamma>(
        wide * einloom::rsqrt(einloom::mean(wide * wide, axes_under<Gamma>{}, keepdims) + epsilon) * gamma);
  }
  template <class X, class Gamma = bool>
  constexpr auto operator()(X x, Gamma gamma = true) const {
    return (*this)(x, gamma, std::numeric_limits<type_of<working_dtype(nn_dtype<X, Gamma>)>>::epsilon());
  }
};

}  // namespace detail

namespace nn {

/// `softmax(x, axis<-1>)`; the axis may be left out.
inline constexpr auto softmax = fuse(detail::softmax_body{});
inline constexpr auto log_softmax = fuse(detail::log_softmax_body{});
/// `layer_norm(x, gamma, beta, epsilon)`; they default to 1, 0 and 1e-5.
inline constexpr auto layer_norm = fuse(detail::layer_norm_body{});
/// `rms_norm(x, gamma, epsilon)`; they default to 1 and the machine epsilon of the arithmetic.
inline constexpr auto rms_norm = fuse(detail::rms_norm_body{});

}  // namespace nn
}  // namespace einloom
