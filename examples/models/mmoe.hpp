// A multi-gate mixture of experts: each task mixes the same experts with its own gate, and has its own tower.
#pragma once

#include "layers.hpp"

namespace models {

/// Each member is stacked along a first axis, of experts or of tasks.
template <class Experts, class Gates, class Towers, class Heads>
struct mmoe_weights {
  Experts experts;
  Gates gates;
  Towers towers;
  Heads heads;
};
template <class... Members>
mmoe_weights(Members...) -> mmoe_weights<Members...>;

/// From `x` of (batch, features), a probability for each task: (batch, tasks).
inline constexpr auto mmoe = el::fuse([](auto x, auto w) {
  auto experts = el::nn::relu(el::einsum<"bf,ehf->beh">(x, w.experts.weight) + w.experts.bias);
  auto gates = el::nn::softmax(el::einsum<"bf,tef->bte">(x, w.gates.weight) + w.gates.bias);
  auto mixed = el::matmul(gates, experts);
  auto towers = el::nn::relu(el::einsum<"bth,tuh->btu">(mixed, w.towers.weight) + w.towers.bias);
  auto logits = el::einsum<"btu,tou->bto">(towers, w.heads.weight) + w.heads.bias;
  return el::nn::sigmoid(logits.slice(el::_, el::_, 0));
});

struct mmoe_sizes {
  index_t features = 512, experts = 8, hidden = 256, tasks = 2, tower = 64;
};

auto read_mmoe(const auto& read, const mmoe_sizes& n) {
  const auto tasks = read.stacked("tasks.", n.tasks);
  return mmoe_weights{read_affine(read.stacked("experts.", n.experts), "linear", n.hidden, n.features),
                      read_affine(tasks, "gate", n.experts, n.features),
                      read_affine(tasks, "tower", n.tower, n.hidden), read_affine(tasks, "head", 1, n.tower)};
}

}  // namespace models
