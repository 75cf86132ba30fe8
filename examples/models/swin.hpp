// A block of the Swin transformer: attention in shifted windows, with a bias for each relative position.
#pragma once

#include "layers.hpp"

namespace models {

template <class Norm, class Qkv, class Table, class Output, class SecondNorm, class Up, class Down>
struct swin_weights {
  Norm norm;
  Qkv qkv;
  Table table;  ///< (2 * side - 1, 2 * side - 1, heads), for windows of side x side
  Output output;
  SecondNorm second_norm;
  Up up;
  Down down;
};
template <class... Members>
swin_weights(Members...) -> swin_weights<Members...>;

/// What is added to the scores: (windows, heads, side * side, side * side). Pixels that only the roll brought
/// together do not see each other.
constexpr auto window_bias(const auto& table, const auto& down, const auto& across, const auto& side) {
  const auto count = side * side;
  return el::compute({down * across, table.extent(2), count, count}, [&](auto at, auto head, auto i, auto j) {
    const auto wraps_down = [&](auto k) { return at / across * side + k / side + side / 2 >= down * side; };
    const auto wraps_across = [&](auto k) {
      return at % across * side + k % side + side / 2 >= across * side;
    };
    auto bias = table(i / side - j / side + side - 1, i % side - j % side + side - 1, head);
    return el::where(wraps_down(i) == wraps_down(j) && wraps_across(i) == wraps_across(j), bias, bias - 100);
  });
}

/// `x` is (batch, height, width, channels), and so is the result. A window's side divides the image's.
inline constexpr auto swin_block = el::fuse([](auto x, auto w) {
  auto side = (w.table.extent(0) + 1) / 2, heads = w.table.extent(2);
  auto batch = x.extent(0), down = x.extent(1) / side, across = x.extent(2) / side, channels = x.extent(3);
  const auto roll = [](auto y, auto by) { return el::roll(el::roll(y, by, el::axis<1>), by, el::axis<2>); };

  auto rolled = roll(el::nn::layer_norm(x, w.norm.weight, w.norm.bias), -(side / 2));
  auto tiles = el::swapaxes(el::reshape(rolled, batch, down, side, across, side, channels), el::axes<2, 3>);
  auto windows = el::reshape(tiles, batch, down * across, side * side, channels);
  auto qkv =
      el::reshape(linear(windows, w.qkv), batch, down * across, side * side, 3, heads, channels / heads);
  const auto part = [&](int k) { return el::swapaxes(qkv.slice(el::_, el::_, el::_, k), el::axes<2, 3>); };
  auto mixed = el::nn::attention(part(0), part(1), part(2), window_bias(w.table, down, across, side));
  auto joined = linear(el::reshape(el::swapaxes(mixed, el::axes<2, 3>), windows.shape()), w.output);
  auto image = el::reshape(el::swapaxes(el::reshape(joined, tiles.shape()), el::axes<2, 3>), x.shape());
  auto y = x + roll(image, side / 2);

  auto normed = el::nn::layer_norm(y, w.second_norm.weight, w.second_norm.bias);
  return y + linear(el::nn::gelu(linear(normed, w.up)), w.down);
});

/// The defaults are those of the first stage of Swin-T, whose images are 56 x 56.
struct swin_sizes {
  index_t channels = 96, heads = 3, side = 7, hidden = 384;
};

auto read_swin(const auto& read, const swin_sizes& n) {
  const index_t offsets = 2 * n.side - 1;
  auto table = read("attn.relative_position_bias_table", offsets * offsets, n.heads);
  return swin_weights{read_affine(read, "norm1", n.channels),
                      read_affine(read, "attn.qkv", 3 * n.channels, n.channels),
                      el::eval(el::reshape(table, offsets, offsets, n.heads)),
                      read_affine(read, "attn.proj", n.channels, n.channels),
                      read_affine(read, "norm2", n.channels),
                      read_affine(read, "mlp.fc1", n.hidden, n.channels),
                      read_affine(read, "mlp.fc2", n.channels, n.hidden)};
}

}  // namespace models
