// Pooling to a given size. Result i of n covers the elements from floor(i * length / n) up to
// ceil((i + 1) * length / n).
#pragma once

#include <array>
#include <cstddef>

#include <einloom/nn/pooling.hpp>

namespace einloom {
namespace detail::layers {

/// How many of `length` elements result `place` of `count` covers.
constexpr extent_symbol covered_by(extent_symbol place, extent_symbol length, extent_symbol count) {
  return (place * (length % count) % count + (length + count - 1)) / count;
}

template <std::size_t Axes>
struct adaptive_window {
  using extents = std::array<extent_symbol, Axes>;
  extents image, count;

  template <class Options>
  constexpr adaptive_window(const layer_checks& checks, const extents& size, const Options& options)
      : image(size),
        count(at_least(checks, 0, option_along<Axes>(checks, options, 0),
                       "the output size %1 must not be negative")) {
    for (const extent_symbol& each : image)
      checks.at_most(1, each, "there is nothing to pool in an image of shape %1", image);
  }

  /// `How` over each window of `x`; `fill` leaves a result as it is. Axes that divide evenly are folded first
  /// and together, as they need no mask. Global pooling is then one pass along each image.
  template <reducer How, class X, class Fill>
  constexpr auto fold(const X& x, Fill fill) const {
    constexpr std::size_t first = X::rank - Axes;
    auto shape = x.shape();
    extents block = image;
    for (std::size_t k = 0; k != Axes; ++k) {
      const auto uneven = einloom::minimum(image[k] % count[k], 1);
      shape[first + k] = einloom::maximum(uneven * image[k] + (1 - uneven) * count[k], 0);
      block[k] = image[k] / shape[first + k];
    }
    const auto blocks = reduce_over<How>(shape, block, [&](auto at, auto tap) {
      for (std::size_t k = 0; k != Axes; ++k) at[first + k] = at[first + k] * block[k] + tap[k];
      return element_at(x, at);
    });
    return fold_unevenly<How, 0>(noted(blocks, note_kind::first_extreme), fill);
  }

 private:
  template <reducer How, std::size_t K, class X, class Fill>
  constexpr auto fold_unevenly(const X& x, [[maybe_unused]] Fill fill) const {
    if constexpr (K == Axes) {
      return x;
    } else {
      constexpr std::size_t along = X::rank - Axes + K;
      const auto length = x.extent(along), n = einloom::maximum(count[K], 1);
      const auto widest = length / n + einloom::minimum(length % n, 2);
      auto shape = x.shape();
      shape[along] = count[K];
      const auto folded = reduce_over<How>(shape, std::array{widest}, [&](auto at, auto tap) {
        const auto inside = tap[0] < covered_by(at[along], length, n);
        at[along] = einloom::minimum(at[along] * length / n + tap[0], length - 1);
        return einloom::where(inside, element_at(x, at), fill);
      });
      return fold_unevenly<How, K + 1>(noted(folded, note_kind::first_extreme), fill);
    }
  }
};

template <std::size_t Axes>
struct adaptive_max_pool_body {
  template <class X, class Options>
  constexpr auto operator()(X x, Options options) const {
    const layer_checks checks{*x.owner, Axes == 1 ? "adaptive_max_pool1d" : "adaptive_max_pool2d"};
    return greatest_in(adaptive_window<Axes>(checks, last_extents<Axes>(x), options), x);
  }
};

template <std::size_t Axes>
struct adaptive_avg_pool_body {
  template <class X, class Options>
  constexpr auto operator()(X x, Options options) const {
    const layer_checks checks{*x.owner, Axes == 1 ? "adaptive_avg_pool1d" : "adaptive_avg_pool2d"};
    const adaptive_window<Axes> window(checks, last_extents<Axes>(x), options);
    const auto totals = window.template fold<reducer::sum>(widened(x), 0);
    const auto sizes = compute_each(window.count, [&](const auto& at) {
      extent_symbol size = checks.number(1);
      for (std::size_t k = 0; k != Axes; ++k)
        size = size * covered_by(at[k], window.image[k], einloom::maximum(window.count[k], 1));
      return cast<typename decltype(totals)::value_type>(size);
    });
    return narrowed<X>(totals / sizes);
  }
};

template <std::size_t Axes, template <std::size_t> class Body>
struct adaptive_pooling {
  template <tensor_operand X>
  constexpr auto operator()(X&& x, const axis_option& size) const {
    return pool<Axes, Body>(static_cast<X&&>(x), {size[0], size[1]});
  }
};

}  // namespace detail::layers

namespace nn {

/// `adaptive_avg_pool2d(x, size)`, where `size` is `{rows, columns}`, or one value for both.
inline constexpr detail::layers::adaptive_pooling<1, detail::layers::adaptive_avg_pool_body>
    adaptive_avg_pool1d;
inline constexpr detail::layers::adaptive_pooling<2, detail::layers::adaptive_avg_pool_body>
    adaptive_avg_pool2d;
inline constexpr detail::layers::adaptive_pooling<1, detail::layers::adaptive_max_pool_body>
    adaptive_max_pool1d;
inline constexpr detail::layers::adaptive_pooling<2, detail::layers::adaptive_max_pool_body>
    adaptive_max_pool2d;

}  // namespace nn
}  // namespace einloom
