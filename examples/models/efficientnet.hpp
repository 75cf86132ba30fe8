// An MBConv block of EfficientNet: expansion, depthwise convolution, squeeze and excitation, and projection.
#pragma once

#include "layers.hpp"

namespace models {

template <class Expand, class Depthwise, class Squeeze, class Excite, class Project>
struct efficientnet_weights {
  Expand expand;
  Depthwise depthwise;
  Squeeze squeeze;
  Excite excite;
  Project project;
};
template <class... Members>
efficientnet_weights(Members...) -> efficientnet_weights<Members...>;

/// `x` is (batch, channels, height, width), and so is the result.
inline constexpr auto efficientnet_block = el::fuse([](auto x, auto w) {
  auto y = el::nn::silu(conv_norm(x, w.expand));
  y = el::nn::silu(conv_norm(y, w.depthwise, {.padding = 1, .groups = y.extent(1)}));
  auto squeezed = el::nn::silu(linear(el::mean(y, el::axes<2, 3>), w.squeeze));
  auto scale = el::nn::sigmoid(linear(squeezed, w.excite));
  return conv_norm(y * el::expand_dims(scale, el::axes<2, 3>), w.project) + x;
});

/// The defaults are those of the third block of EfficientNet-B0, whose images are 56 x 56.
struct efficientnet_sizes {
  index_t channels = 24, expanded = 144, squeezed = 6;
};

auto read_efficientnet(const auto& read, const efficientnet_sizes& n) {
  return efficientnet_weights{read_conv_norm(read, "conv_pw", "bn1", n.expanded, n.channels, 1),
                              read_conv_norm(read, "conv_dw", "bn2", n.expanded, 1, 3),
                              read_affine(read, "squeeze", n.squeezed, n.expanded),
                              read_affine(read, "excite", n.expanded, n.squeezed),
                              read_conv_norm(read, "conv_pwl", "bn3", n.channels, n.expanded, 1)};
}

}  // namespace models
