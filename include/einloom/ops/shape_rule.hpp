// Applies the shape rule of an opaque operation, and brings all that it may return to one form. A *model* of
// a result is a `std::tuple` of a `type_identity`, which is of `void` if the rule names no type, and the
// extents.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <einloom/graph/expression.hpp>

namespace einloom::detail {

/// What a rule sees of a tensor: a handle or a span with no elements, which can also serve as its own shape.
template <class Base>
struct outline : Base {
  constexpr explicit outline(const Base& base) : Base(base) {}
  constexpr auto operator[](any_index axis) const { return this->extent(axis.value); }
  constexpr operator shape_array<Base::rank>() const requires stored<Base> { return this->shape(); }
};

template <class T, std::size_t Rank, class Space>
inline constexpr holder holder_of<outline<span<T, Rank, Space>>> = holder::span;

template <class Space, class X>
constexpr auto outline_of(const X& x) {
  if constexpr (stored_or_lazy<X>) {
    using own = span<const typename X::value_type, X::rank, Space>;
    return outline<own>(internals::make<own>(nullptr, layout<X::rank>{to_per_axis(x.shape()), {}}));
  } else if constexpr (handle<X> && !is_symbol<X>) {
    return outline<X>(x);
  } else {
    return x;
  }
}

template <class X>
inline constexpr bool names_type = false;
template <element T>
inline constexpr bool names_type<std::type_identity<T>> = true;
template <>
inline constexpr bool names_type<std::type_identity<void>> = true;

/// Whether a group is the extents of one result, perhaps after its type.
template <class Children>
inline constexpr bool lists_extents = true;
template <class First, class... Rest>
inline constexpr bool lists_extents<types<First, Rest...>> = names_type<First> ||
                                                             (index_operand<First> && ... &&
                                                              index_operand<Rest>);

template <class X>
concept several_results = group<X> && !lists_extents<typename group_traits<X>::children>;

template <class X>
constexpr auto flat_extents(const X& x) {
  if constexpr (group<X>) {
    return unpack(x, [](const auto&... each) { return std::tuple_cat(flat_extents(each)...); });
  } else if constexpr (index_like<X>) {
    return std::tuple<index_t>(to_index(x));
  } else if constexpr (is_symbol<X> || names_type<X>) {
    return std::tuple<X>(x);
  } else {
    static_assert(
        never<X>,
        "einloom: the shape rule of el::opaque must return a value that is like the result, a tuple "
        "or array of its extents, or a tuple of those for several results");
    return std::tuple<>();
  }
}

template <class... Extents>
constexpr auto with_type(const std::tuple<Extents...>& given) {
  if constexpr ((names_type<Extents> || ...)) {
    return given;
  } else {
    return std::tuple_cat(std::tuple<std::type_identity<void>>(), given);
  }
}

template <class Given>
constexpr auto model_of(const Given& given) {
  if constexpr (tensor_operand<Given> && !is_symbol<Given>) {
    return std::tuple_cat(std::tuple<std::type_identity<typename Given::value_type>>(),
                          flat_extents(given.shape()));
  } else {
    return with_type(flat_extents(given));
  }
}

/// Gives `rule` as many of the first operands as it takes. Returns a model, or a group of them.
template <class Rule, class Operands, std::size_t... K>
constexpr auto apply_shape_rule(const Rule& rule, const Operands& operands, std::index_sequence<K...>) {
  if constexpr (std::is_invocable_v<const Rule&, const std::tuple_element_t<K, Operands>&...>) {
    const auto given = rule(std::get<K>(operands)...);
    using result = std::remove_const_t<decltype(given)>;
    if constexpr (several_results<result>) {
      return unpack(given, [](const auto&... each) {
        return typename group_traits<result>::maker{}(model_of(each)...);
      });
    } else {
      return model_of(given);
    }
  } else if constexpr (sizeof...(K) != 0) {
    return apply_shape_rule(rule, operands, std::make_index_sequence<sizeof...(K) - 1>{});
  } else {
    static_assert(
        never<Rule>,
        "einloom: the shape rule of el::opaque takes the operands, and not the results; for use in a "
        "fused function, declare its parameters auto");
    return std::tuple<std::type_identity<void>>();
  }
}

template <class Space, class Rule, class... Xs>
constexpr auto models_by(const Rule& rule, const Xs&... xs) {
  const auto outlines =
      std::make_tuple(map_leaves(xs, [](const auto& x) { return outline_of<Space>(x); })...);
  return apply_shape_rule(rule, outlines, std::index_sequence_for<Xs...>{});
}

}  // namespace einloom::detail
