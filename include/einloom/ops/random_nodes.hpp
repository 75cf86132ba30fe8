// What the random functions do with handles. An element is a function of the key and its row-major position.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

#include <einloom/ops/generate.hpp>
#include <einloom/ops/operators.hpp>
#include <einloom/ops/scan.hpp>

namespace einloom::detail::draws {

using word = std::uint64_t;

struct hash_function {
  template <class Key, class Counter>
  constexpr auto operator()(const Key& key, const Counter& counter) const {
    return apply_to<op::threefry>(cast<word>(key), cast<word>(counter));
  }
};

/// A key, and the position of each element of a shape.
template <std::size_t Rank>
struct stream {
  traced<word, 0> key;
  traced<word, Rank> positions;
  const char* name;

  constexpr auto bits() const { return hash_function{}(key, positions); }
  /// No position is the complement of another.
  constexpr auto more_bits() const { return hash_function{}(key, ~positions); }

  /// `x`, which must broadcast to the shape, as a `T`.
  template <class T, class X>
  constexpr auto parameter(const X& x) const {
    static_assert(rank_for<X> <= Rank, "einloom: a parameter of a distribution has more axes than the shape");
    builder& b = *key.owner;
    const id value = b.cast(tensor_node(b, x), dtype_of<T>);
    const dims shape = b.shape_of(positions.node);
    constexpr std::size_t given_rank = rank_for<X>;
    using result = traced<T, given_rank == 0 ? 0 : Rank>;
    if (given_rank == 0 || given_rank > Rank) return result(&b, value);
    require_broadcast(b, b.shape_of(value), shape, name, "a parameter of shape %1 does not broadcast to %2");
    return result(&b, b.expand(value, shape));
  }
};

/// Calls `Draw` with a stream and the parameters.
template <class Draw>
struct draw_function {
  template <class Key, class Extents, class... Parameters>
  constexpr auto operator()(const Key& key, const Extents& extents, const Parameters&... parameters) const {
    constexpr std::size_t rank = std::tuple_size_v<Extents>;
    builder& b = builder_of(key, extents, parameters...);
    dims given;
    for_each_leaf(extents, [&](const auto& extent) { given.push(index_of(b, extent)); });
    if (b.axes_of(given) != 0) b.faults.push(fault::tensor_in_index_scope);
    const dims shape = checked_extents(b, given, Draw::name), axes = b.identity(shape);
    ix position = zero;
    for (int k = 0; k < shape.size; ++k) position = b.add(b.multiply(position, shape[k]), axes[k]);
    const stream<rank> from{{&b, b.cast(tensor_node(b, key), dtype::u64)},
                            {&b, b.cast(b.iota(position, shape), dtype::u64)},
                            Draw::name};
    return Draw{}(from, as_handles(b, parameters)...);
  }
};

/// The first `Count` of 32 bits, as a real number.
template <int Count, class Bits>
constexpr auto leading_bits(const Bits& bits) {
  return cast<float>(cast<std::int32_t>(cast<std::uint32_t>(bits) >> (32 - Count)));
}

/// A multiple of the epsilon of `T`, below 1, in the type of its arithmetic.
template <class T, class Bits>
constexpr auto fraction(const Bits& bits) {
  constexpr int count = std::numeric_limits<T>::digits - 1;
  constexpr double unit = 1 / static_cast<double>(word{1} << count);
  if constexpr (std::is_same_v<T, double>) {
    return cast<double>(bits >> (64 - count)) * unit;
  } else {
    return leading_bits<count>(bits ^ bits >> 32) * unit;
  }
}

template <class T>
struct uniform {
  static constexpr const char* name = "uniform";

  template <std::size_t Rank>
  constexpr auto operator()(const stream<Rank>& from) const {
    return cast<T>(fraction<T>(from.bits()));
  }
  template <std::size_t Rank, class Low, class High>
  constexpr auto operator()(const stream<Rank>& from, const Low& given_low, const High& given_high) const {
    const auto low = from.template parameter<T>(given_low);
    const auto high = from.template parameter<T>(given_high);
    const auto share = fraction<T>(from.bits());
    using working = typename decltype(share)::value_type;
    // Half of the width is finite, whatever the bounds.
    const auto half = cast<working>(high) * 0.5 - cast<working>(low) * 0.5;
    const auto value = cast<T>(share * half + (share * half + cast<working>(low)));
    return einloom::where(high <= value, low, value);
  }
};

/// By Box and Muller's method.
template <class T>
struct normal {
  static constexpr const char* name = "normal";

  template <std::size_t Rank>
  constexpr auto operator()(const stream<Rank>& from) const {
    return cast<T>(standard(from));
  }
  template <std::size_t Rank, class Mean, class Deviation>
  constexpr auto operator()(const stream<Rank>& from, const Mean& mean, const Deviation& deviation) const {
    using working = type_of<working_dtype(dtype_of<T>)>;
    return cast<T>(standard(from) * from.template parameter<working>(deviation) +
                   from.template parameter<working>(mean));
  }

 private:
  /// `size` is above 0 and at most 1, and `half_turns` is between 0 and 1.
  template <class Size, class HalfTurns>
  static constexpr auto from_polar(const Size& size, const HalfTurns& half_turns) {
    return einloom::sqrt(einloom::log(size) * -2) * einloom::cos(half_turns * std::numbers::pi);
  }
  template <std::size_t Rank>
  static constexpr auto standard(const stream<Rank>& from) {
    const auto bits = from.bits();
    if constexpr (std::is_same_v<T, double>) {
      return from_polar(fraction<T>(bits) + 0x1p-53, fraction<T>(from.more_bits()) + 0x1p-53);
    } else {
      return from_polar((leading_bits<31>(bits >> 32) + 0.5) * 0x1p-31,
                        (leading_bits<23>(bits) + 0.5) * 0x1p-23);
    }
  }
};

struct bernoulli {
  static constexpr const char* name = "bernoulli";

  template <std::size_t Rank, class Chance>
  constexpr auto operator()(const stream<Rank>& from, const Chance& chance) const {
    return fraction<float>(from.bits()) < from.template parameter<float>(chance);
  }
};

struct keys {
  static constexpr const char* name = "split";

  template <std::size_t Rank>
  constexpr auto operator()(const stream<Rank>& from) const {
    return from.bits();
  }
};

/// The upper 64 bits of a product.
template <class A, class B>
constexpr auto upper_product(const A& a, const B& b) {
  constexpr word lower = 0xffffffffU;
  const auto a_low = a & lower, a_high = a >> 32;
  const auto b_low = b & lower, b_high = b >> 32;
  const auto middle = a_high * b_low + (a_low * b_low >> 32);
  return a_high * b_high + (middle >> 32) + ((a_low * b_high + (middle & lower)) >> 32);
}

/// The count of values times a fraction of 128 bits, rounded down.
template <class T>
struct integers {
  static constexpr const char* name = "integers";

  template <std::size_t Rank, class Low, class High>
  constexpr auto operator()(const stream<Rank>& from, const Low& low, const High& high) const {
    builder& b = *from.key.owner;
    const dims bounds{2, {low.value, high.value}};
    if (b.axes_of(bounds) != 0) b.faults.push(fault::tensor_in_index_scope);
    b.require(b.less(low.value, high.value), name, "the range %1 is empty", bounds);
    if constexpr (dtype_of<T> != dtype::i64) {
      const ix fits =
          b.multiply(b.negation(b.less(low.value, b.number(least_of(dtype_of<T>)))),
                     b.negation(b.less(b.number(greatest_of(dtype_of<T>)), b.subtract(high.value, one))));
      b.require(fits, name, "the range %1 does not fit the element type", bounds);
    }
    const auto count = cast<word>(high) - cast<word>(low);
    const auto bits = from.bits();
    const auto rest = bits * count;
    const auto carry = rest + upper_product(from.more_bits(), count) < rest;
    return cast<T>(cast<word>(low) + upper_product(bits, count) + cast<word>(carry));
  }
};

/// The swap-or-not shuffle of Hoang, Morris and Rogaway, in which each element finds its place by itself. A
/// round pairs the places that add up to a random total, and tosses a coin for each pair.
struct permutation {
  static constexpr const char* name = "permutation";
  /// Two elements get the same tosses throughout with a chance of 2^-rounds.
  static constexpr index_t rounds = 64;

  template <std::size_t Rank>
  constexpr auto operator()(const stream<Rank>& from) const {
    const auto count = from.positions.extent(0);
    const auto numbers = einloom::arange(symbol<true>(count.owner, count.owner->number(rounds)));
    const auto totals = cast<index_t>(hash_function{}(from.key, ~numbers) >> 1) % count;
    const auto step = [&](auto place, auto round) {
      const auto difference = std::get<1>(round) - place;
      const auto partner = einloom::where(difference < 0, difference + count, difference);
      const auto toss = hash_function{}(std::get<0>(round), einloom::maximum(place, partner));
      return tuple(einloom::where(cast<index_t>(toss) < 0, partner, place), omitted{});
    };
    return std::get<0>(einloom::scan(step, cast<index_t>(from.positions),
                                     tuple(hash_function{}(from.key, numbers), totals)));
  }
};

}  // namespace einloom::detail::draws
