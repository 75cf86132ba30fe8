// Convolution, as one sum of products over the channels and taps of a padded image.
#pragma once

#include <array>
#include <cstddef>

#include <einloom/nn/precision.hpp>
#include <einloom/nn/window.hpp>

namespace einloom {
namespace nn {

/// Each of the first three is `{rows, columns}`, or one value for every axis.
struct conv_options {
  detail::layers::axis_option stride = 1, padding = 0, dilation = 1;
  detail::layers::integer_option groups = 1;
};

}  // namespace nn

namespace detail::layers {

/// The first channel of the input that output channel `o` reads.
constexpr extent_symbol first_channel(extent_symbol o, extent_symbol groups, extent_symbol outputs_each,
                                      extent_symbol inputs_each) {
  if (groups.value == one) return {o.owner, zero};
  return o / einloom::maximum(outputs_each, 1) * inputs_each;
}

template <std::size_t Axes>
struct convolution_body {
  template <class... Operands>
  static constexpr auto argument_for(const nn::conv_options& o, const Operands&... operands) {
    return as_argument(
        {o.stride[0], o.stride[1], o.padding[0], o.padding[1], o.dilation[0], o.dilation[1], o.groups},
        operands...);
  }

  /// `x` is (batch, channel, image...), perhaps with no batch, and `w` is (output, channel, kernel...).
  template <class X, class W, class Bias, class Options>
  constexpr auto operator()(X x, W w, Bias bias, Options options) const {
    constexpr std::size_t channel = X::rank - Axes - 1, image = channel + 1;
    using precision = product_types<X, W, Bias>;
    const layer_checks checks{*x.owner, Axes == 1 ? "conv1d" : "conv2d"};
    const sliding_window<Axes> window(checks, last_extents<Axes>(w), options);
    const extent_symbol groups = part_of<1>(options, 6)[0];
    const auto inputs_each = checks.share(x.extent(channel), groups,
                                          "%v groups do not divide the channels of an input of shape %1", x);
    const auto outputs_each = checks.share(
        w.extent(0), groups, "%v groups do not divide the output channels of a weight of shape %1", w);
    checks.equal(inputs_each, w.extent(1),
                 "the channels in each group of an input of shape %1 do not match a weight of shape %2", x,
                 w);

    const auto padded = pad_last(cast<typename precision::working>(x), window.padding, window.padding, 0);
    const auto weights = cast<typename precision::working>(w);
    auto shape = chained(part_of<image>(x.shape()), window.places(checks, last_extents<Axes>(padded)));
    shape[channel] = w.extent(0);
    const auto y = reduce_over<reducer::sum>(shape, last_extents<Axes + 1>(w), [&](auto at, auto tap) {
      const auto o = at[channel];
      at[channel] = first_channel(o, groups, outputs_each, w.extent(1)) + tap[0];
      for (std::size_t k = 0; k != Axes; ++k) at[image + k] = window.tap(k, at[image + k], tap[1 + k]);
      return element_at(padded, at) * element_at(weights, chained(std::array{o}, tap));
    });
    return cast<typename precision::result>(with_bias<Axes>(checks, y, bias));
  }

  template <class X, class W, class Bias>
  constexpr auto operator()(X x, W w, Bias bias) const {
    return (*this)(x, w, bias, argument_for({}, x));
  }
};

template <std::size_t Axes, class X, class W, class Bias>
constexpr bool check_convolution_ranks() {
  constexpr bool image = operand_rank<X> == Axes + 1 || operand_rank<X> == Axes + 2;
  constexpr bool weight = operand_rank<W> == Axes + 2, bias = !is_given<Bias> || operand_rank<Bias> == 1;
  static_assert(image || Axes != 1, "einloom: conv1d takes (batch, channels, length) or (channels, length)");
  static_assert(
      image || Axes != 2,
      "einloom: a 2-d convolution takes (batch, channels, height, width) or (channels, height, width)");
  static_assert(weight,
                "einloom: the weight of a convolution has two axes of channels, and then the kernel's");
  static_assert(bias, "einloom: a bias has one axis");
  return image && weight && bias;
}

/// The overloads of a convolution: a bias and options may each be left out.
template <std::size_t Axes, class Body, class Options>
struct convolution {
  template <tensor_operand X, tensor_operand W, optional_operand Bias = omitted>
  constexpr auto operator()(X&& x, W&& w, Bias&& bias = {}) const {
    if constexpr (check_convolution_ranks<Axes, X, W, Bias>()) {
      return fused<untagged, Body>{}(static_cast<X&&>(x), static_cast<W&&>(w), static_cast<Bias&&>(bias));
    } else {
      return x;
    }
  }
  template <tensor_operand X, tensor_operand W, optional_operand Bias>
  constexpr auto operator()(X&& x, W&& w, Bias&& bias, [[maybe_unused]] const Options& options) const {
    if constexpr (check_convolution_ranks<Axes, X, W, Bias>()) {
      const auto given = Body::argument_for(options, x, w);
      return fused<untagged, Body>{}(static_cast<X&&>(x), static_cast<W&&>(w), static_cast<Bias&&>(bias),
                                     given);
    } else {
      return x;
    }
  }
  template <tensor_operand X, tensor_operand W>
  constexpr auto operator()(X&& x, W&& w, const Options& options) const {
    return (*this)(static_cast<X&&>(x), static_cast<W&&>(w), omitted{}, options);
  }
};

}  // namespace detail::layers

namespace nn {

/// `conv2d(x, weight, bias, options)`, where `weight` is (outputs, channels / groups, kernel...).
inline constexpr detail::layers::convolution<1, detail::layers::convolution_body<1>, conv_options> conv1d;
inline constexpr detail::layers::convolution<2, detail::layers::convolution_body<2>, conv_options> conv2d;

}  // namespace nn
}  // namespace einloom
