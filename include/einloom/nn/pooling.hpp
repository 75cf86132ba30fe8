// Max and average pooling over a sliding window.
#pragma once

#include <array>
#include <cstddef>
#include <limits>

#include <einloom/nn/precision.hpp>
#include <einloom/nn/window.hpp>

namespace einloom {
namespace detail::layers {

/// An `axis_option` that may be left out.
struct optional_axis_option : axis_option {
  using axis_option::axis_option;
  constexpr optional_axis_option() : axis_option(0), given(false) {}

  constexpr const axis_option& value_or(const axis_option& other) const { return given ? *this : other; }

  bool given = true;
};

}  // namespace detail::layers

namespace nn {

struct max_pool_options {
  detail::layers::optional_axis_option stride = {};  ///< by default, the kernel
  detail::layers::axis_option padding = 0, dilation = 1;
  bool ceil_mode = false;  ///< keeps a last window that overhangs the padding
};

struct avg_pool_options {
  detail::layers::optional_axis_option stride = {};
  detail::layers::axis_option padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
};

}  // namespace nn

namespace detail::layers {

template <std::size_t Axes>
struct pooling_window : sliding_window<Axes> {
  using extents = std::array<extent_symbol, Axes>;
  extents image, count, after;  ///< `after` is the padding that the last window needs

  /// After those of a `sliding_window`, `options` has two kernel sizes and `ceil_mode`.
  template <class Options>
  constexpr pooling_window(const layer_checks& checks, const extents& size, const Options& options)
      : sliding_window<Axes>(
            checks,
            at_least(checks, 1, option_along<Axes>(checks, options, 6), "the kernel %1 must be at least 1"),
            options),
        image(size),
        count(size),
        after(size) {
    const extent_symbol ceil_mode = part_of<1>(options, 8)[0];
    const extents covered = this->reach();
    extents padded = image;
    for (std::size_t k = 0; k != Axes; ++k) padded[k] = image[k] + 2 * this->padding[k];
    for (std::size_t k = 0; k != Axes; ++k) {
      const extent_symbol before = this->padding[k], step = this->stride[k];
      const extent_symbol room = padded[k] + ceil_mode * (step - 1);
      checks.at_most(1, image[k], "there is nothing to pool in an image of shape %1", image);
      checks.at_most(2 * before, this->kernel[k], "the padding %1 is more than half of the kernel %2",
                     this->padding, this->kernel);
      checks.at_most(covered[k], room, "the kernel covers %1, which is larger than the padded input %2",
                     covered, padded);
      count[k] = (room - covered[k]) / step + 1;
      // No window starts in the padding after the image.
      if (ceil_mode.value != zero) count[k] = einloom::minimum(count[k], (image[k] + before - 1) / step + 1);
      count[k] = einloom::maximum(count[k], 0);
      after[k] = ceil_mode.value == zero
                     ? before
                     : einloom::maximum((count[k] - 1) * step + covered[k] - image[k] - before, 0);
    }
  }

  /// `How` over each window of `x`, in which padding is `fill`.
  template <reducer How, class X, class Fill>
  constexpr auto fold(const X& x, Fill fill) const {
    const auto padded = pad_last(x, this->padding, after, fill);
    bool tiles = x.owner->open_derivatives != 0;
    for (std::size_t k = 0; k != Axes; ++k)
      tiles = tiles && this->stride[k].value == this->kernel[k].value && this->dilation[k].value == one;
    return tiles ? fold_tiles<How>(padded) : fold_from<How, 0>(padded);
  }

 private:
  /// Each tap follows its place, so the cotangent of the terms lies in memory as that of the image does.
  template <reducer How, class X>
  constexpr auto fold_tiles(const X& x) const {
    constexpr std::size_t first = X::rank - Axes;
    auto shape = chained(x.shape(), count);
    for (std::size_t k = 0; k != Axes; ++k) {
      shape[first + 2 * k] = count[k];
      shape[first + 2 * k + 1] = this->kernel[k];
    }
    const auto terms = compute_each(shape, [&](const auto& all) {
      auto at = part_of<X::rank>(all);
      for (std::size_t k = 0; k != Axes; ++k)
        at[first + k] = this->tap(k, all[first + 2 * k], all[first + 2 * k + 1]);
      return element_at(x, at);
    });
    constexpr axis_set taps = only(first + 1) | only(first + 2 * Axes - 1);
    return noted(reduce_as<How, taps, false>(terms), note_kind::first_extreme);
  }

  /// One axis at a time, which takes fewer and longer steps.
  template <reducer How, std::size_t K, class X>
  constexpr auto fold_from(const X& x) const {
    if constexpr (K == Axes) {
      return x;
    } else {
      // A derivative goes to the first of equal maxima. With the last axis first, that is the first by rows.
      const std::size_t k = x.owner->open_derivatives != 0 ? Axes - 1 - K : K, along = X::rank - Axes + k;
      auto shape = x.shape();
      shape[along] = count[k];
      const auto folded = reduce_over<How>(shape, std::array{this->kernel[k]}, [&](auto at, auto tap) {
        at[along] = this->tap(k, at[along], tap[0]);
        return element_at(x, at);
      });
      return fold_from<How, K + 1>(noted(folded, note_kind::first_extreme));
    }
  }
};

template <class T>
inline constexpr T below_everything = std::numeric_limits<T>::has_infinity
                                          ? -std::numeric_limits<T>::infinity()
                                          : std::numeric_limits<T>::lowest();

template <class Window, class X>
constexpr auto greatest_in(const Window& window, X x) {
  using working = type_of<reducer_dtype(reducer::max, type_for<X>.type)>;
  return cast<typename X::value_type>(
      window.template fold<reducer::max>(cast<working>(x), below_everything<working>));
}

template <std::size_t Axes>
struct max_pool_body {
  template <class X, class Options>
  constexpr auto operator()(X x, Options options) const {
    const layer_checks checks{*x.owner, Axes == 1 ? "max_pool1d" : "max_pool2d"};
    return greatest_in(pooling_window<Axes>(checks, last_extents<Axes>(x), options), x);
  }
};

template <std::size_t Axes>
struct avg_pool_body {
  template <class X, class Options>
  constexpr auto operator()(X x, Options options) const {
    const layer_checks checks{*x.owner, Axes == 1 ? "avg_pool1d" : "avg_pool2d"};
    const pooling_window<Axes> window(checks, last_extents<Axes>(x), options);
    const extent_symbol counts_padding = part_of<1>(options, 9)[0];
    const auto totals = window.template fold<reducer::sum>(widened(x), 0);
    // Written so, bounds on the indices show where the size is that of the kernel.
    const auto sizes = compute_each(window.count, [&](const auto& at) {
      extent_symbol size = checks.number(1);
      for (std::size_t k = 0; k != Axes; ++k) {
        const auto margin = counts_padding * window.padding[k],
                   start = at[k] * window.stride[k] - window.padding[k];
        const auto cut = einloom::maximum(-margin - start, 0) +
                         einloom::maximum(start + window.kernel[k] - window.image[k] - margin, 0);
        size = size * (window.kernel[k] - cut);
      }
      return cast<typename decltype(totals)::value_type>(size);
    });
    return narrowed<X>(totals / sizes);
  }
};

template <std::size_t Axes, class X>
constexpr bool check_pooling_rank() {
  constexpr bool fits = operand_rank<X> == Axes + 1 || operand_rank<X> == Axes + 2;
  static_assert(fits || Axes != 1,
                "einloom: 1-d pooling takes (batch, channels, length) or (channels, length)");
  static_assert(fits || Axes != 2,
                "einloom: 2-d pooling takes (batch, channels, height, width) or (channels, height, width)");
  return fits;
}

template <std::size_t Axes, template <std::size_t> class Body, class X, std::size_t Count>
constexpr auto pool(X&& x, [[maybe_unused]] const integer_option (&options)[Count]) {
  if constexpr (check_pooling_rank<Axes, X>()) {
    return fused<untagged, Body<Axes>>{}(static_cast<X&&>(x), as_argument(options, x));
  } else {
    return x;
  }
}

template <std::size_t Axes>
struct max_pooling {
  template <tensor_operand X>
  constexpr auto operator()(X&& x, const axis_option& kernel, const nn::max_pool_options& o = {}) const {
    const axis_option& stride = o.stride.value_or(kernel);
    return pool<Axes, max_pool_body>(
        static_cast<X&&>(x), {stride[0], stride[1], o.padding[0], o.padding[1], o.dilation[0], o.dilation[1],
                              kernel[0], kernel[1], int{o.ceil_mode}});
  }
};

template <std::size_t Axes>
struct average_pooling {
  template <tensor_operand X>
  constexpr auto operator()(X&& x, const axis_option& kernel, const nn::avg_pool_options& o = {}) const {
    const axis_option& stride = o.stride.value_or(kernel);
    return pool<Axes, avg_pool_body>(
        static_cast<X&&>(x), {stride[0], stride[1], o.padding[0], o.padding[1], 1, 1, kernel[0], kernel[1],
                              int{o.ceil_mode}, int{o.count_include_pad}});
  }
};

}  // namespace detail::layers

namespace nn {

/// `max_pool2d(x, kernel, options)`. A NaN wins.
inline constexpr detail::layers::max_pooling<1> max_pool1d;
inline constexpr detail::layers::max_pooling<2> max_pool2d;
/// `avg_pool2d(x, kernel, options)`.
inline constexpr detail::layers::average_pooling<1> avg_pool1d;
inline constexpr detail::layers::average_pooling<2> avg_pool2d;

}  // namespace nn
}  // namespace einloom
