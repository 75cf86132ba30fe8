// A stack of LSTM layers, with PyTorch's order of gates: a scan over layers around a scan over time.
#pragma once

#include "layers.hpp"

namespace models {

template <class Input, class Recurrent>
struct lstm_weights {
  Input input;
  Recurrent recurrent;
};
template <class... Members>
lstm_weights(Members...) -> lstm_weights<Members...>;

/// `xs` is (steps, batch, width), and so is the result. The state starts at zero.
inline constexpr auto lstm_layer = el::fuse([](auto xs, auto w) {
  const auto step = [&](auto state, auto x) {
    auto [hidden, cell] = state;
    auto gates = el::reshape(linear(x, w.input) + linear(hidden, w.recurrent), x.extent(0), 4, x.extent(1));
    const auto gate = [&](int k) { return gates.slice(el::_, k); };
    cell = el::nn::sigmoid(gate(1)) * cell + el::nn::sigmoid(gate(0)) * el::tanh(gate(2));
    hidden = el::nn::sigmoid(gate(3)) * el::tanh(cell);
    return el::tuple(el::tuple(hidden, cell), hidden);
  };
  auto zero = el::zeros<float>(xs.extent(1), xs.extent(2));
  auto [last, ys] = el::scan(step, el::tuple(zero, zero), xs);
  return ys;
});

/// The weights are stacked along a first axis.
inline constexpr auto lstm = el::fuse([](auto xs, auto layers) {
  auto [ys, nothing] =
      el::scan([](auto x, auto w) { return el::tuple(lstm_layer(x, w), el::_); }, xs, layers);
  return ys;
});

struct lstm_sizes {
  index_t layers = 10, width = 256;
};

auto read_lstm(const auto& read, const lstm_sizes& n) {
  const auto layers = read.stacked("layers.", n.layers);
  return lstm_weights{read_affine(layers, "input", 4 * n.width, n.width),
                      read_affine(layers, "recurrent", 4 * n.width, n.width)};
}

}  // namespace models
