// What the rows of the training section share. Each is a library that defines `prepare_step`.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

#include "examples/models/layers.hpp"

namespace el = einloom;

namespace bench {

/// Hands out the driver's arrays in order: the inputs, the parameters, and then the results or the state.
struct request {
  void* const* buffers;
  const el::index_t* extents;
  el::cpu options;

  template <std::size_t Rank, class T = float>
  el::span<T, Rank> next() {
    std::array<el::index_t, Rank> shape{};
    for (el::index_t& extent : shape) extent = *extents++;
    return el::borrow(static_cast<T*>(*buffers++), shape);
  }
  template <std::size_t Rank>
  auto next_affine() {
    const auto weight = next<Rank>();
    return models::affine{weight, next<1>()};
  }
};

using step = std::function<void()>;

step prepared(const request& r, auto&& results, const auto& e) {
  auto ready = el::prepare(results, e, r.options);
  return [shared = std::make_shared<decltype(ready)>(std::move(ready))] { shared->run(); };
}

template <class Loss>
constexpr auto descend = el::fuse([](auto parameters, auto state, auto... inputs) {
  const auto [loss, gradients] = el::value_and_grad(Loss{})(parameters, inputs...);
  return el::tuple(el::nn::adamw(parameters, gradients, state), loss);
});

/// A step of AdamW on `loss(parameters, inputs...)`, in place.
template <class Loss>
step training_step(request& r, Loss, auto parameters, const auto&... inputs) {
  const auto next_like = [&]<class X>(const X&) { return r.next<X::rank>(); };
  using tree = decltype(parameters);
  el::nn::adamw_state<el::span<std::int64_t, 0>, tree, tree> state{
      r.next<0, std::int64_t>(), el::tree_map(next_like, parameters), el::tree_map(next_like, parameters)};
  return prepared(r, el::tie(parameters, state, r.next<0>()), descend<Loss>(parameters, state, inputs...));
}

step prepare_step(request& r);

}  // namespace bench
