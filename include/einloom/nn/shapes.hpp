// What the layers of `nn` share: checks that name the layer, and index notation for any rank.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include <einloom/nn/options.hpp>
#include <einloom/ops/compute.hpp>

namespace einloom::detail::layers {

using extent_symbol = symbol<true>;

/// Records what must hold before a layer runs. In a complaint, %1 and %2 stand for the last two arguments.
struct layer_checks {
  builder& b;
  const char* name;

  constexpr extent_symbol number(index_t value) const { return {&b, b.number(value)}; }

  template <class Shown>
  constexpr dims shown(const Shown& what) const {
    if constexpr (handle<Shown>) {
      return b.shape_of(tensor_node(b, what));
    } else {
      dims values;
      for (const auto& each : what) values.push(each.value);
      return values;
    }
  }

  template <class First, class Second = std::array<extent_symbol, 0>>
  constexpr void hold(ix truth, const char* complaint, const First& first, const Second& second = {}) const {
    b.require(truth, name, complaint, shown(first), shown(second));
  }
  template <class A, class B, class... Shown>
  constexpr void equal(const A& left, const B& right, const char* complaint, const Shown&... what) const {
    hold(b.equal(index_of(b, left), index_of(b, right)), complaint, what...);
  }
  template <class A, class B, class... Shown>
  constexpr void at_most(const A& low, const B& high, const char* complaint, const Shown&... what) const {
    hold(b.negation(b.less(index_of(b, high), index_of(b, low))), complaint, what...);
  }

  /// `total / groups`, which must leave nothing over. The complaint may also show the groups, as %v.
  template <class X>
  constexpr extent_symbol share(extent_symbol total, extent_symbol groups, const char* complaint,
                                const X& x) const {
    const ix each = b.divide(total.value, b.maximum(groups.value, one));
    const ix fits =
        b.multiply(b.less(zero, groups.value), b.equal(b.multiply(each, groups.value), total.value));
    if (fits != one)
      b.checks.push({check_kind::shape, name, complaint, b.intern(shown(x)), no_dims, fits, groups.value});
    return {&b, each};
  }
};

/// `x`, which must have the shape of `model`, with those very extents. `model` may also be a shape.
template <class X, class Model>
constexpr auto shaped_like(const layer_checks& checks, const X& x, const Model& model,
                           const char* complaint) {
  builder& b = checks.b;
  const dims own = b.shape_of(tensor_node(b, x)), wanted = checks.shown(model);
  if (own == wanted) return traced_like<X>(&b, node_of(b, x).node);
  ix same = one;
  for (int k = 0; k < own.size; ++k) same = b.multiply(same, b.equal(own[k], wanted[k]));
  checks.hold(same, complaint, x, model);
  return traced_like<X>(&b, relabelled(b, x.node, wanted));
}

/// `Count` values of `from`, starting at `first`, as indices.
template <std::size_t Count, class From>
constexpr auto part_of(const From& from, [[maybe_unused]] std::size_t first = 0) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return std::array<extent_symbol, Count>{extent_symbol(from[first + K].owner, from[first + K].value)...};
  }
  (std::make_index_sequence<Count>{});
}

template <std::size_t Left, std::size_t Right>
constexpr auto chained(const std::array<extent_symbol, Left>& left,
                       const std::array<extent_symbol, Right>& right) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return std::array<extent_symbol, Left + Right>{(K < Left ? left[K] : right[K - Left])...};
  }
  (std::make_index_sequence<Left + Right>{});
}

template <std::size_t Count>
constexpr auto copies_of(extent_symbol value) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return std::array<extent_symbol, Count>{(static_cast<void>(K), value)...};
  }
  (std::make_index_sequence<Count>{});
}

/// `compute`, with the indices in one array.
template <std::size_t Rank, class Body>
constexpr auto compute_each(const std::array<extent_symbol, Rank>& shape, const Body& body) {
  return einloom::compute(shape, [&](auto... indices) { return body(std::array{indices...}); });
}

/// The tensor of `shape` whose element at `at` is `How` of `body(at, tap)`, over each `tap` in `taps`. The
/// terms keep their type, and there may be none.
template <reducer How, std::size_t Rank, std::size_t Count, class Body>
constexpr auto reduce_over(const std::array<extent_symbol, Rank>& shape,
                           const std::array<extent_symbol, Count>& taps, const Body& body) {
  const auto terms = compute_each(chained(shape, taps), [&](const auto& all) {
    return body(part_of<Rank>(all), part_of<Count>(all, Rank));
  });
  return reduce_as<How, all_axes(Count) << Rank, false>(terms);
}

/// `x(i, j, ...)`, with the indices in one array.
template <class X, std::size_t Rank>
constexpr auto element_at(const X& x, const std::array<extent_symbol, Rank>& indices) {
  return unpack(indices, x);
}

/// `values`, which must have one element for each channel, shaped to meet an operand that has `Trailing` axes
/// after its channels.
template <std::size_t Trailing, class Values>
constexpr auto per_channel(const layer_checks& checks, const Values& values, extent_symbol channels,
                           const char* complaint) {
  checks.equal(values.extent(0), channels, complaint, values, std::array{channels});
  return compute_each(chained(std::array{channels}, copies_of<Trailing>(checks.number(1))),
                      [&](const auto& at) { return values(at[0]); });
}

/// `y` with the bias of each channel added, if there is one.
template <std::size_t Axes, class Y, class Bias>
constexpr auto with_bias([[maybe_unused]] const layer_checks& checks, const Y& y,
                         [[maybe_unused]] const Bias& bias) {
  if constexpr (is_given<Bias>) {
    return y + per_channel<Axes>(checks, cast<typename Y::value_type>(bias), y.extent(Y::rank - Axes - 1),
                                 "the bias has shape %1, and not %2");
  } else {
    return y;
  }
}

}  // namespace einloom::detail::layers
