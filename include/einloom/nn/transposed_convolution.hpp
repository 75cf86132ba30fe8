// Transposed convolution. Only one tap in every `stride` reaches a given pixel, so the pixels fall into
// *phases*. Each phase is an ordinary convolution with its own taps, and the result interleaves them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <einloom/nn/convolution.hpp>

namespace einloom {
namespace nn {

struct conv_transpose_options {
  detail::layers::axis_option stride = 1, padding = 0, dilation = 1;
  detail::layers::integer_option groups = 1;
  detail::layers::axis_option output_padding = 0;  ///< more rows and columns at the far ends
};

}  // namespace nn

namespace detail::layers {

/// `stride` and `dilation` are multiples of `common`, and `inverse * dilation` is `common` more than a
/// multiple of `stride`. Index expressions cannot find these, so for symbols they are a guess, which is
/// checked.
struct phase_numbers {
  index_t common = 1, inverse = 1;

  constexpr phase_numbers(const integer_option& stride, const integer_option& dilation) {
    if (stride.owner != nullptr || dilation.owner != nullptr) return;
    if (smaller(stride.literal, dilation.literal) < 1 || larger(stride.literal, dilation.literal) > INT32_MAX)
      return;
    // Euclid's algorithm, extended.
    index_t rest = stride.literal, next_inverse = 0;
    for (common = dilation.literal; rest != 0;) {
      const index_t times = common / rest;
      common = std::exchange(rest, common - times * rest);
      inverse = std::exchange(next_inverse, inverse - times * next_inverse);
    }
    inverse = index_arithmetic(ix_kind::modulo, inverse, stride.literal / common);
  }
};

/// Tap `phase + k * phases` takes input `step - k * spacing` to position `step * stride + phase * dilation`.
struct transposed_axis {
  extent_symbol stride, dilation, common, inverse;

  constexpr extent_symbol phases() const { return einloom::maximum(stride / common, 1); }
  constexpr extent_symbol spacing() const { return dilation / common; }
  constexpr extent_symbol taps(extent_symbol kernel) const { return (kernel + phases() - 1) / phases(); }

  /// These are for a position that is a multiple of `common`. No tap reaches any other.
  constexpr extent_symbol phase_at(extent_symbol position) const {
    return position / common * inverse % phases();
  }
  constexpr extent_symbol step_at(extent_symbol position) const {
    return (position - phase_at(position) * dilation) / stride;
  }
};

struct transposed_convolution_body {
  template <class... Operands>
  static constexpr auto argument_for(const nn::conv_transpose_options& o, const Operands&... operands) {
    const phase_numbers rows(o.stride[0], o.dilation[0]), columns(o.stride[1], o.dilation[1]);
    return as_argument({o.stride[0], o.stride[1], o.padding[0], o.padding[1], o.dilation[0], o.dilation[1],
                        o.groups, o.output_padding[0], o.output_padding[1], rows.common, columns.common,
                        rows.inverse, columns.inverse},
                       operands...);
  }

  /// `x` is (batch, channel, row, column), perhaps with no batch, and `w` is (channel, output, row, column).
  template <class X, class W, class Bias, class Options>
  constexpr auto operator()(X x, W w, Bias bias, Options options) const {
    constexpr std::size_t channel = X::rank - 3, image = channel + 1;
    using precision = product_types<X, W, Bias>;
    const layer_checks checks{*x.owner, "conv_transpose2d"};
    const sliding_window<2> window(checks, last_extents<2>(w), options);
    const auto given = part_of<13>(options);
    const auto extra =
        at_least(checks, 0, part_of<2>(given, 7), "the output padding %1 must not be negative");
    const extent_symbol groups = einloom::maximum(given[6], 1);
    const auto inputs_each = checks.share(x.extent(channel), given[6],
                                          "%v groups do not divide the channels of an input of shape %1", x);
    checks.equal(x.extent(channel), w.extent(0),
                 "the channels of an input of shape %1 do not match a weight of shape %2", x, w);

    const auto axis_at = [&](std::size_t k) {
      return transposed_axis{window.stride[k], window.dilation[k], einloom::maximum(given[9 + k], 1),
                             einloom::maximum(given[11 + k], 0)};
    };
    const transposed_axis axes[] = {axis_at(0), axis_at(1)};
    const auto size = last_extents<2>(x);
    auto result = size, phases = size, taps = size, first_step = size, steps = size, before = size,
         after = size, spare = size;
    for (std::size_t k = 0; k != 2; ++k)
      result[k] = (size[k] - 1) * window.stride[k] + window.reach()[k] + extra[k] - 2 * window.padding[k];
    for (std::size_t k = 0; k != 2; ++k) {
      const transposed_axis& a = axes[k];
      checks.at_most(1, size[k], "an image of shape %1 is empty", size);
      checks.at_most(extra[k] + 1, einloom::maximum(a.stride, a.dilation),
                     "the output padding %1 must be less than the stride %2 or the dilation", extra,
                     window.stride);
      checks.at_most(1, result[k], "the padding %1 leaves an image of shape %2", window.padding, result);
      checks.equal((a.inverse * a.dilation - a.common) % a.stride, 0,
                   "of the stride %1 and the dilation %2, one must be 1 unless both are literals",
                   window.stride, window.dilation);
      phases[k] = a.phases();
      taps[k] = a.taps(window.kernel[k]);
      spare[k] = taps[k] * phases[k] - window.kernel[k];
      first_step[k] = (window.padding[k] - (phases[k] - 1) * a.dilation + a.stride - a.common) / a.stride;
      steps[k] = einloom::maximum((window.padding[k] + result[k] - 1) / a.stride - first_step[k] + 1, 1);
      before[k] = einloom::maximum((taps[k] - 1) * a.spacing() - first_step[k], 0);
      after[k] = einloom::maximum(first_step[k] + steps[k] - size[k], 0);
    }

    const auto padded = pad_last(cast<typename precision::working>(x), before, after, 0);
    const auto weights =
        pad_last(cast<typename precision::working>(w), copies_of<2>(checks.number(0)), spare, 0);
    auto leading = part_of<image>(x.shape());
    leading[channel] = w.extent(1) * groups;
    const auto parts = reduce_over<reducer::sum>(
        chained(chained(leading, phases), steps), chained(std::array{inputs_each}, taps),
        [&](auto at, auto tap) {
          const auto o = at[channel];
          auto pixel = part_of<X::rank>(at);
          pixel[channel] = first_channel(o, groups, w.extent(1), inputs_each) + tap[0];
          std::array entry{pixel[channel], groups.value == one ? o : o % einloom::maximum(w.extent(1), 1), o,
                           o};
          for (std::size_t k = 0; k != 2; ++k) {
            pixel[image + k] =
                at[image + 2 + k] - tap[1 + k] * axes[k].spacing() + (first_step[k] + before[k]);
            entry[2 + k] = at[image + k] + tap[1 + k] * phases[k];
          }
          return element_at(padded, pixel) * element_at(weights, entry);
        });
    const auto y = compute_each(chained(leading, result), [&](const auto& at) {
      auto from = chained(at, size);
      for (std::size_t k = 0; k != 2; ++k) {
        const auto position = at[image + k] + window.padding[k];
        from[image + k] = axes[k].phase_at(position);
        from[image + 2 + k] = einloom::maximum(axes[k].step_at(position) - first_step[k], 0);
      }
      const auto is_reached = [&](std::size_t k) {
        return (at[image + k] + window.padding[k]) % axes[k].common == 0;
      };
      return einloom::where(is_reached(0) & is_reached(1), element_at(parts, from), 0);
    });
    return cast<typename precision::result>(with_bias<2>(checks, y, bias));
  }

  template <class X, class W, class Bias>
  constexpr auto operator()(X x, W w, Bias bias) const {
    return (*this)(x, w, bias, argument_for({}, x));
  }
};

}  // namespace detail::layers

namespace nn {

/// `conv_transpose2d(x, weight, bias, options)`, where `weight` is (channels, outputs / groups, kernel...).
inline constexpr detail::layers::convolution<2, detail::layers::transposed_convolution_body,
                                             conv_transpose_options>
    conv_transpose2d;

}  // namespace nn
}  // namespace einloom
