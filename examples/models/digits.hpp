// A small convolutional network for images of 8 x 8 pixels.
#pragma once

#include "layers.hpp"

namespace models {

template <class First, class Second, class Last>
struct digit_weights {
  First first;
  Second second;
  Last last;
};
template <class... Members>
digit_weights(Members...) -> digit_weights<Members...>;

/// What the last layer reads. `images` is (batch, 1, height, width).
constexpr auto digit_features(const auto& images, const auto& w) {
  const auto convolve = [](const auto& x, const auto& own) {
    return el::nn::relu(el::nn::conv2d(x, own.weight, own.bias, {.padding = 1}));
  };
  const auto y = el::nn::max_pool2d(convolve(convolve(images, w.first), w.second), 2);
  return el::reshape(y, y.extent(0), y.extent(1) * y.extent(2) * y.extent(3));
}

}  // namespace models
