// `extend`, and the boundary rules that it and `pad` take.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include <einloom/graph/boundary.hpp>
#include <einloom/graph/indexing.hpp>

namespace einloom {
namespace detail {

template <boundary Rule>
struct repeating_rule {};

template <class Value>
struct constant_rule {
  Value value;
};

template <class X>
inline constexpr bool is_boundary_rule = false;
template <boundary Rule>
inline constexpr bool is_boundary_rule<repeating_rule<Rule>> = true;
template <class Value>
inline constexpr bool is_boundary_rule<constant_rule<Value>> = true;

/// One rule serves every axis.
template <class X, class... Rules>
constexpr boundaries boundaries_for(builder& b, const char* operation, const std::tuple<Rules...>& rules) {
  boundaries all;
  int count = 0;
  const auto add = [&]<class Rule>([[maybe_unused]] const Rule& rule) {
    if constexpr (std::is_empty_v<Rule>) {
      all.rules[count++] = []<boundary Kind>(repeating_rule<Kind>) { return Kind; }(rule);
    } else {
      typed_node fill = node_of(b, as_handles(b, rule.value));
      if (b.rank_of(fill.node) != 0) {
        b.faults.push(fault::tensor_in_index_scope);
        fill.node = b.constant(fill.type.type, {});
      }
      all.rules[count] = boundary::constant;
      all.fills[count++] = convert_operand(b, fill, type_for<X>.type, operation);
    }
  };
  std::apply([&](const auto&... each) { (add(each), ...); }, rules);
  for (; count < int{rank_for<X>}; ++count) {
    all.rules[count] = all.rules[0];
    all.fills[count] = all.fills[0];
  }
  return all;
}

template <std::size_t Rank, class... Rules>
constexpr bool check_rules() {
  constexpr bool known = (is_boundary_rule<Rules> && ...);
  constexpr bool complete = sizeof...(Rules) == 1 || (sizeof...(Rules) == Rank && Rank != 0);
  static_assert(
      known, "einloom: a boundary rule is el::edge, el::wrap, el::reflect, el::symmetric or el::constant(v)");
  static_assert(complete, "einloom: give one boundary rule, or one for each axis");
  return known && complete;
}

struct extended_element_function {
  template <class X, class Rules, class... Indices>
  constexpr auto operator()(const X& x, const Rules& rules, const Indices&... indices) const {
    builder& b = builder_of(x, rules, indices...);
    const boundaries outside = boundaries_for<X>(b, "extend", rules);
    const id source = tensor_node(b, x);
    return traced_like<X, 0>(&b, read_extended_element(b, source, element_index_of(b, indices...), outside));
  }
};

/// It is a group, and so may be the argument of a fused function.
template <class Source, class Rules>
struct extended {
  using value_type = typename Source::value_type;

  Source source;
  Rules rules;

  constexpr auto extent(any_index axis) const { return source.extent(axis.value); }
  constexpr auto shape() const { return source.shape(); }

  template <class... Indices>
  constexpr auto operator()(const Indices&... indices) const {
    if constexpr (check_element_indices<Source::rank, Indices...>()) {
      return call<extended_element_function>(source, rules, indices...);
    } else {
      return value_type{};
    }
  }
};

/// `keep`, which also lets a handle through.
template <class X>
constexpr auto keep_operand(X&& x) {
  if constexpr (handle<X>) {
    return x;
  } else {
    return keep(static_cast<X&&>(x));
  }
}

}  // namespace detail

/// Beyond the ends of `a b c`: `a a | a b c | c c`.
inline constexpr detail::repeating_rule<detail::boundary::edge> edge{};
/// `b c | a b c | a b`.
inline constexpr detail::repeating_rule<detail::boundary::wrap> wrap{};
/// `c b | a b c | b a`.
inline constexpr detail::repeating_rule<detail::boundary::reflect> reflect{};
/// `b a | a b c | c b`.
inline constexpr detail::repeating_rule<detail::boundary::symmetric> symmetric{};

/// `v v | a b c | v v`, with `v` converted to the operand's element type.
template <detail::operand Value>
constexpr auto constant(Value&& value) {
  static_assert(detail::operand_rank<Value> == 0,
                "einloom: a boundary is filled with one value; give a scalar");
  return detail::constant_rule<decltype(detail::keep_operand(static_cast<Value&&>(value)))>{
      detail::keep_operand(static_cast<Value&&>(value))};
}

/// `x`, to be read at any index. Give one rule, or one for each axis.
template <detail::tensor_operand X, class... Rules>
constexpr auto extend(X&& x, const Rules&... rules) {
  if constexpr (detail::check_rules<detail::operand_rank<X>, Rules...>()) {
    return detail::extended<decltype(detail::keep_operand(static_cast<X&&>(x))), std::tuple<Rules...>>{
        detail::keep_operand(static_cast<X&&>(x)), {rules...}};
  } else {
    return x;
  }
}

}  // namespace einloom
