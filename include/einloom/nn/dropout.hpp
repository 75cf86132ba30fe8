// Dropout.
#pragma once

#include <limits>
#include <type_traits>

#include <einloom/nn/options.hpp>
#include <einloom/nn/precision.hpp>
#include <einloom/ops/random.hpp>

namespace einloom {
namespace detail::layers {

struct dropout_body {
  template <class X, class Key, class Chance>
  constexpr auto operator()(X x, Key key, Chance given) const {
    using working = typename decltype(widened(x))::value_type;
    const auto chance = cast<double>(as_handles(*x.owner, given));
    const auto valid = (chance >= 0) & (chance <= 1);
    const auto stays = random::bernoulli(as_handles(*x.owner, key), x.shape(), 1 - chance) | !valid;
    const auto scale = einloom::where(valid, einloom::where(chance < 1, 1 / (1 - chance), 0),
                                      std::numeric_limits<double>::quiet_NaN());
    return narrowed<X>(einloom::where(stays, widened(x) * cast<working>(scale), 0));
  }
};

struct dropout_function {
  template <tensor_operand X, operand Key, operand Chance = double>
  constexpr auto operator()(X&& x, Key&& key, Chance&& chance = 0.5) const {
    static_assert(operand_rank<Chance> == 0, "einloom: dropout takes one probability");
    if constexpr (element<std::remove_cvref_t<Chance>>)
      require_option(chance >= 0 && chance <= 1, "dropout: the probability must be from 0 to 1");
    if constexpr (draws::check_key<Key>() && operand_rank<Chance> == 0) {
      return fused<untagged, dropout_body>{}(static_cast<X&&>(x), static_cast<Key&&>(key),
                                             static_cast<Chance&&>(chance));
    } else {
      return x;
    }
  }
};

}  // namespace detail::layers

namespace nn {

/// `dropout(x, key, p)` zeroes each element with probability `p`, by default 0.5, and divides the rest by
/// `1 - p`.
inline constexpr detail::layers::dropout_function dropout;

}  // namespace nn
}  // namespace einloom
