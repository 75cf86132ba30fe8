// A bottleneck block of ResNeXt, whose middle convolution is grouped.
#pragma once

#include "layers.hpp"

namespace models {

template <class Narrow, class Grouped, class Widen>
struct resnext_weights {
  Narrow narrow;
  Grouped grouped;
  Widen widen;
};
template <class... Members>
resnext_weights(Members...) -> resnext_weights<Members...>;

/// `x` is (batch, channels, height, width), and so is the result.
inline constexpr auto resnext_block = el::fuse([](auto x, auto w) {
  auto y = el::nn::relu(conv_norm(x, w.narrow));
  auto groups = y.extent(1) / w.grouped.kernel.extent(1);
  y = el::nn::relu(conv_norm(y, w.grouped, {.padding = 1, .groups = groups}));
  return el::nn::relu(conv_norm(y, w.widen) + x);
});

/// The defaults are those of the first stage of ResNeXt-50 (32 x 4d), whose images are 56 x 56.
struct resnext_sizes {
  index_t channels = 256, groups = 32, group_width = 4;
};

auto read_resnext(const auto& read, const resnext_sizes& n) {
  const index_t width = n.groups * n.group_width;
  return resnext_weights{read_conv_norm(read, "conv1", "bn1", width, n.channels, 1),
                         read_conv_norm(read, "conv2", "bn2", width, n.group_width, 3),
                         read_conv_norm(read, "conv3", "bn3", n.channels, width, 1)};
}

}  // namespace models
