// ResNet-18, on the weights of timm and torchvision as they are stored.
#pragma once

#include <array>
#include <string>

#include "layers.hpp"

namespace models {

template <class First, class Second>
struct basic_block_weights {
  First first;
  Second second;
};
template <class... Members>
basic_block_weights(Members...) -> basic_block_weights<Members...>;

/// Two blocks, of which the first halves the image.
template <class Halving, class Shortcut, class Keeping>
struct stage_weights {
  Halving halving;
  Shortcut shortcut;
  Keeping keeping;
};
template <class... Members>
stage_weights(Members...) -> stage_weights<Members...>;

template <class Stem, class Blocks, class Stages, class Head>
struct resnet_weights {
  Stem stem;
  Blocks blocks;
  Stages stages;
  Head head;
};
template <class... Members>
resnet_weights(Members...) -> resnet_weights<Members...>;

constexpr auto basic_block(const auto& x, const auto& shortcut, const auto& w, int stride) {
  auto y = el::nn::relu(conv_norm(x, w.first, {.stride = stride, .padding = 1}));
  return el::nn::relu(conv_norm(y, w.second, {.padding = 1}) + shortcut);
}

/// From images of (batch, 3, height, width), logits of (batch, classes).
inline constexpr auto resnet = el::fuse([](auto images, auto w) {
  auto stem = el::nn::relu(conv_norm(images, w.stem, {.stride = 2, .padding = 3}));
  auto x = el::nn::max_pool2d(stem, 3, {.stride = 2, .padding = 1});
  for (const auto& block : w.blocks) x = basic_block(x, x, block, 1);
  for (const auto& stage : w.stages) {
    x = basic_block(x, conv_norm(x, stage.shortcut, {.stride = 2}), stage.halving, 2);
    x = basic_block(x, x, stage.keeping, 1);
  }
  return linear(el::mean(x, el::axes<2, 3>), w.head);
});

struct resnet_sizes {
  index_t width = 64, classes = 1000;
};

auto read_resnet(const auto& read, const resnet_sizes& n) {
  const auto block = [&](const std::string& name, index_t outputs, index_t inputs) {
    return basic_block_weights{read_conv_norm(read, name + ".conv1", name + ".bn1", outputs, inputs, 3),
                               read_conv_norm(read, name + ".conv2", name + ".bn2", outputs, outputs, 3)};
  };
  const auto stage = [&](const std::string& name, index_t width) {
    return stage_weights{
        block(name + ".0", width, width / 2),
        read_conv_norm(read, name + ".0.downsample.0", name + ".0.downsample.1", width, width / 2, 1),
        block(name + ".1", width, width)};
  };
  return resnet_weights{
      read_conv_norm(read, "conv1", "bn1", n.width, 3, 7),
      std::array{block("layer1.0", n.width, n.width), block("layer1.1", n.width, n.width)},
      std::array{stage("layer2", 2 * n.width), stage("layer3", 4 * n.width), stage("layer4", 8 * n.width)},
      read_affine(read, "fc", n.classes, 8 * n.width)};
}

}  // namespace models
