// The geometry of a window that slides over the last axes, for convolution and pooling.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <einloom/nn/shapes.hpp>
#include <einloom/ops/gather.hpp>

namespace einloom::detail::layers {

/// The first `Axes` values of an option that has room for two. Over one axis, the two must be the same.
template <std::size_t Axes, class Options>
constexpr auto option_along(const layer_checks& checks, const Options& options, std::size_t first) {
  const auto both = part_of<2>(options, first);
  if constexpr (Axes == 1)
    checks.equal(both[0], both[1], "there is one axis, so give one value, and not %1", both);
  return part_of<Axes>(both);
}

/// `given`, checked, in a form that is known to be in range. The upper limit keeps addresses from
/// overflowing.
template <std::size_t Axes>
constexpr auto at_least(const layer_checks& checks, index_t least, std::array<extent_symbol, Axes> given,
                        const char* complaint) {
  extent_symbol lowest = given[0], highest = given[0];
  for (const extent_symbol& each : given) {
    lowest = einloom::minimum(lowest, each);
    highest = einloom::maximum(highest, each);
  }
  checks.at_most(least, lowest, complaint, given);
  checks.at_most(highest, INT32_MAX, "the option %1 is too large", given);
  for (extent_symbol& each : given) each = einloom::maximum(each, least);
  return given;
}

template <std::size_t Axes>
struct sliding_window {
  using extents = std::array<extent_symbol, Axes>;
  extents kernel, stride, padding, dilation;

  /// `options` starts with two strides, two paddings and two dilations.
  template <class Options>
  constexpr sliding_window(const layer_checks& checks, const extents& size, const Options& options)
      : kernel(size),
        stride(
            at_least(checks, 1, option_along<Axes>(checks, options, 0), "the stride %1 must be at least 1")),
        padding(at_least(checks, 0, option_along<Axes>(checks, options, 2),
                         "the padding %1 must not be negative")),
        dilation(at_least(checks, 1, option_along<Axes>(checks, options, 4),
                          "the dilation %1 must be at least 1")) {
    for (const extent_symbol& each : size) checks.at_most(1, each, "the kernel %1 must be at least 1", size);
  }

  /// From the first tap to the last, both included.
  constexpr extents reach() const {
    extents all = kernel;
    for (std::size_t k = 0; k != Axes; ++k) all[k] = (kernel[k] - 1) * dilation[k] + 1;
    return all;
  }

  /// How many places the window has in `image`, which is padded already.
  constexpr extents places(const layer_checks& checks, const extents& image) const {
    const extents covered = reach();
    extents all = image;
    for (std::size_t k = 0; k != Axes; ++k) {
      checks.at_most(covered[k], image[k], "the kernel covers %1, which is larger than the padded input %2",
                     covered, image);
      all[k] = einloom::maximum((image[k] - covered[k]) / stride[k] + 1, 0);
    }
    return all;
  }

  constexpr extent_symbol tap(std::size_t axis, extent_symbol place, extent_symbol offset) const {
    return place * stride[axis] + offset * dilation[axis];
  }
};

template <std::size_t Axes, class X>
constexpr auto last_extents(const X& x) {
  return part_of<Axes>(x.shape(), X::rank - Axes);
}

/// `x` with `fill` around its last axes.
template <std::size_t Axes, class X, class Fill>
constexpr auto pad_last(const X& x, const std::array<extent_symbol, Axes>& before,
                        const std::array<extent_symbol, Axes>& after, Fill fill) {
  const auto nothing = copies_of<X::rank - Axes>({x.owner, zero});
  const auto first = chained(nothing, before), last = chained(nothing, after);
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    const any_extent widths[][2] = {{first[K], last[K]}...};
    return einloom::pad(x, widths, fill);
  }
  (std::make_index_sequence<X::rank>{});
}

}  // namespace einloom::detail::layers
