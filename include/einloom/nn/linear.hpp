// The linear layer and the embedding table.
#pragma once

#include <einloom/nn/precision.hpp>
#include <einloom/nn/shapes.hpp>
#include <einloom/ops/contraction.hpp>
#include <einloom/ops/gather.hpp>

namespace einloom {
namespace detail::layers {

struct linear_body {
  template <class X, class W, class Bias = omitted>
  constexpr auto operator()(X x, W w, Bias bias = {}) const {
    constexpr bool matrix = rank_for<X> >= 1 && rank_for<W> == 2,
                   vector = !is_given<Bias> || rank_for<Bias> == 1;
    static_assert(matrix, "einloom: linear takes x of (..., inputs) and a weight of (outputs, inputs)");
    static_assert(vector, "einloom: a bias has one axis");
    if constexpr (matrix && vector) {
      using precision = product_types<X, W, Bias>;
      const layer_checks checks{*x.owner, "linear"};
      checks.equal(x.extent(-1), w.extent(1),
                   "the features of an input of shape %1 do not match a weight of shape %2", x, w);
      const auto y = einloom::matmul(cast<typename precision::working>(x),
                                     einloom::transpose(cast<typename precision::working>(w)));
      return cast<typename precision::result>(with_bias<0>(checks, y, bias));
    } else {
      return x;
    }
  }
};

struct embedding_body {
  template <class Indices, class W>
  constexpr auto operator()(Indices indices, W weight) const {
    constexpr bool fits = kind_of(type_for<Indices>.type) == kind::integer && rank_for<W> == 2;
    static_assert(fits, "einloom: embedding takes integer indices, and then a weight of (rows, size)");
    if constexpr (fits) {
      // `take` counts a negative index from the end, so this moves one out of its reach.
      const auto rows = cast<index_t>(indices);
      return einloom::take(weight, einloom::where(rows < 0, rows - weight.extent(0), rows), axis<0>);
    } else {
      return weight;
    }
  }
};

}  // namespace detail::layers

namespace nn {

/// `linear(x, weight, bias)` is `x` times the transposed weight, plus the bias if there is one.
inline constexpr auto linear = fuse(detail::layers::linear_body{});
/// `embedding(indices, weight)` is a row of `weight` for each index.
inline constexpr auto embedding = fuse(detail::layers::embedding_body{});

}  // namespace nn
}  // namespace einloom
