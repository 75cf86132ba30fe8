// `stop_gradient`, `custom_vjp` and `custom_jvp`, by which a function says what its derivative is.
#pragma once

#include <tuple>
#include <type_traits>

#include <einloom/ops/derivatives.hpp>

namespace einloom {
namespace detail {

struct stop_gradient_function {
  template <class X>
  constexpr X operator()(const X& x) const {
    builder& b = builder_of(x);
    if (b.open_derivatives == 0) return x;
    return with_nodes(x, [&](id n) {
      b.notes.push({b.nodes.size(), note_kind::constant});
      return b.alias_of(n);
    });
  }
};

/// Appends, for each node of a tree like `Model`, the one in `given`. An `_` there stands for `none`s.
template <class Model, class Given>
constexpr void collect_gradient(builder& b, list<id>& found, [[maybe_unused]] const Given& given) {
  if constexpr (std::is_same_v<Given, omitted>) {
    for (id k = nodes_in(blank_tree<Model>(b)).size(); k > 0; --k) found.push(none);
  } else if constexpr (group<Model> && group<Given>) {
    constexpr bool fits = group_traits<Model>::size == group_traits<Given>::size;
    static_assert(
        fits, "einloom: a backward rule returns one gradient for each argument, and for each of its parts");
    if constexpr (fits) {
      [&]<class... Parts>(types<Parts...>) {
        unpack(given, [&](const auto&... parts) { (collect_gradient<Parts>(b, found, parts), ...); });
      }(children_of<Model>{});
    }
  } else {
    static_assert(
        !group<Model> && !group<Given>,
        "einloom: a backward rule returns one gradient, or for several arguments an el::tuple of them; "
        "el::_ stands for none");
    if constexpr (node_handle<Model> && handle<Given>) found.push(node_of(b, given).node);
  }
}

template <class Rule, class Results, class... Operands>
constexpr list<id> apply_backward_rule(builder& b, const rule_frame& frame) {
  const auto operands = tree_from<std::tuple<Operands...>>(b, frame.operands, frame.indices);
  const auto results = tree_from<Results>(b, frame.results), cotangent = tree_from<Results>(b, frame.given);
  const auto made = as_handles(
      b,
      std::apply([&](const auto&... each) { return stateless_function<Rule>()(each..., results, cotangent); },
                 operands));
  list<id> found;
  if constexpr (sizeof...(Operands) == 1) {
    collect_gradient<Operands...>(b, found, made);
  } else {
    collect_gradient<std::tuple<Operands...>>(b, found, made);
  }
  return found;
}

template <class Rule, class Results, class... Operands>
constexpr list<id> apply_forward_rule(builder& b, const rule_frame& frame) {
  const auto operands = tree_from<std::tuple<Operands...>>(b, frame.operands, frame.indices);
  const auto tangents = tree_from<std::tuple<Operands...>>(b, frame.given);
  const auto results = tree_from<Results>(b, frame.results);
  const auto made =
      as_handles(b, std::apply(stateless_function<Rule>(),
                               std::tuple_cat(operands, std::tuple<Results>(results), tangents)));
  constexpr bool fits = are_alike(leaves_of<Results>{}, leaves_of<decltype(made)>{});
  static_assert(fits, "einloom: a forward rule returns a tangent with the parts and the ranks of the result");
  if constexpr (fits) return nodes_like(b, results, made, "custom_jvp");
  return {};
}

template <rule_kind How, class F, class Rule>
struct custom_derivative_body {
  template <class... Given>
  constexpr auto operator()(const Given&... given) const {
    builder& b = builder_of(given...);
    const std::tuple<handles_type<Given>...> operands{as_handles(b, given)...};
    const id first_name = b.names.size();
    const auto results = as_handles(b, std::apply(stateless_function<F>(), operands));
    using results_type = std::remove_const_t<decltype(results)>;
    if constexpr (How == rule_kind::backward) {
      return ruled(b, How, &apply_backward_rule<Rule, results_type, handles_type<Given>...>, operands,
                   results, first_name);
    } else {
      return ruled(b, How, &apply_forward_rule<Rule, results_type, handles_type<Given>...>, operands, results,
                   first_name);
    }
  }
};

template <rule_kind How, class F, class Rule>
constexpr auto with_rule() {
  static_assert(
      std::is_empty_v<F> && std::is_empty_v<Rule>,
      "einloom: a function with a custom derivative cannot capture, nor can its rule; pass arguments");
  return fused<untagged, custom_derivative_body<How, F, Rule>>{};
}

}  // namespace detail

/// `x`, a tensor or a struct of them, as a constant to every derivative.
template <class X>
constexpr auto stop_gradient(X&& x) {
  return detail::call<detail::stop_gradient_function>(static_cast<X&&>(x));
}

/// `f` as a fused function whose backward derivative is `rule(arguments..., result, cotangent)`. That returns
/// the argument's gradient, or for several a tuple of them, with `_` for none. Neither may capture.
template <class F, class Rule>
constexpr auto custom_vjp(F, Rule) {
  return detail::with_rule<detail::rule_kind::backward, F, Rule>();
}

/// The same with a forward rule: `rule(arguments..., result, tangents...)` returns the result's tangent.
template <class F, class Rule>
constexpr auto custom_jvp(F, Rule) {
  return detail::with_rule<detail::rule_kind::forward, F, Rule>();
}

}  // namespace einloom
