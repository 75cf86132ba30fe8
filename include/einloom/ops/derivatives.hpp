// `grad`, `value_and_grad`, `vjp` and `jvp`, which make a fused function from another.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include <einloom/ops/fuse.hpp>
#include <einloom/ops/tuple.hpp>
#include <einloom/passes/derive/forward.hpp>

namespace einloom {
namespace detail {

struct has_aux_tag {};

enum class derivative : std::uint8_t { gradient, value_and_gradient, vjp, jvp };

/// Types alone show these, so they are reported at the call.
enum class derivative_fault : std::uint8_t {
  nothing,
  no_argument,
  twice,
  not_callable,
  integer,
  no_pair,
  no_scalar,
  unlike
};

template <class... Leaves>
constexpr bool all_inexact(types<Leaves...>) {
  const auto fits = []<class Leaf>(std::type_identity<Leaf>) {
    if constexpr (handle<Leaf>) return kind_of(type_for<Leaf>.type) >= kind::real;
    return true;
  };
  return (fits(std::type_identity<Leaves>{}) && ...);
}

/// Whether `given` can be a tangent or a cotangent of `models`.
template <class... Models, class... Given>
constexpr bool are_alike(types<Models...>, types<Given...>) {
  if constexpr (sizeof...(Models) == sizeof...(Given)) {
    return ((!node_handle<Models> ||
             (handle<Given> && (rank_for<Given> == rank_for<Models> || rank_for<Given> == 0))) &&
            ...);
  }
  return false;
}

template <class X>
constexpr bool is_real_scalar() {
  if constexpr (handle<X>) return X::rank == 0 && kind_of(type_for<X>.type) == kind::real;
  return false;
}

/// The leaves of `given` that belong to the nodes of `model`, with the shapes of those.
template <class Model, class Given>
constexpr list<id> nodes_like(builder& b, const Model& model, const Given& given, const char* operation) {
  list<id> all, found;
  for_each_leaf(given, [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (handle<Leaf>) {
      all.push(b.scope.size == 0 ? node_of(b, leaf).node : tensor_node(b, leaf));
    } else {
      all.push(none);
    }
  });
  id position = 0;
  for_each_leaf(model, [&]<class Leaf>(const Leaf& leaf) {
    [[maybe_unused]] const id n = all[position++];
    if constexpr (node_handle<Leaf>) {
      const dims wanted = b.shape_of(leaf.node), own = b.shape_of(n);
      for (int k = 0; k < own.size && own.size == wanted.size; ++k)
        b.require(b.equal(own[k], wanted[k]), operation,
                  "a direction of shape %1 does not match its value's %2", own, wanted);
      found.push(own.size == wanted.size ? relabelled(b, n, wanted) : b.expand(n, wanted));
    }
  });
  return found;
}

/// `model` with the next nodes of `found`, or zeros for `none` and for its symbols.
template <class Model>
constexpr Model filled_like(builder& b, const Model& model, const list<id>& found, id& next) {
  list<id> own;
  for (const id n : nodes_in(model)) {
    const id made = found[next++];
    own.push(made != none ? made : zeros_of(b, b.nodes[n].type, b.shape_of(n)));
  }
  return tree_from<Model>(b, own);
}

template <class... Parts>
constexpr tuple<Parts...> grouped(const Parts&... parts) {
  return tuple<Parts...>(parts...);
}

/// `Chosen` are the arguments that vary. With none, it is the first for a gradient, and else all.
template <derivative What, bool Aux, int... Chosen>
struct differentiation {
  static constexpr bool is_gradient = What <= derivative::value_and_gradient;

  /// Of the function itself, when the derivative has `count`.
  static constexpr std::size_t arguments_among(std::size_t count) {
    if (What == derivative::jvp && sizeof...(Chosen) == 0) return count % 2 == 0 ? count / 2 : 0;
    const std::size_t directions = is_gradient ? 0 : What == derivative::vjp ? 1 : sizeof...(Chosen);
    return larger(count, directions) - directions;
  }

  template <std::size_t Count>
  static constexpr auto chosen_among() {
    if constexpr (sizeof...(Chosen) != 0) {
      return std::index_sequence<static_cast<std::size_t>(Chosen)...>{};
    } else {
      return std::make_index_sequence < is_gradient ? 1 : Count > {};
    }
  }

  /// `All` is a tuple of trees of handles, with the directions after the function's arguments `Own`.
  template <class F, class All, std::size_t... Own, std::size_t... Varied>
  static constexpr derivative_fault fault_of(std::index_sequence<Own...>, std::index_sequence<Varied...>) {
    constexpr std::size_t count = sizeof...(Own);
    if constexpr (count == 0 || ((Varied >= count) || ...)) {
      return derivative_fault::no_argument;
    } else if constexpr (((std::uint64_t{1} << Varied) + ...) != ((std::uint64_t{1} << Varied) | ...)) {
      return derivative_fault::twice;
    } else if constexpr (!(all_inexact(leaves_of<std::tuple_element_t<Varied, All>>{}) && ...)) {
      return derivative_fault::integer;
    } else if constexpr (!std::is_invocable_v<const F&, std::tuple_element_t<Own, All>&...>) {
      return derivative_fault::not_callable;
    } else {
      using results =
          decltype(as_handles(std::declval<builder&>(),
                              std::declval<const F&>()(std::declval<std::tuple_element_t<Own, All>&>()...)));
      if constexpr (Aux && !pair_like<results>) {
        return derivative_fault::no_pair;
      } else if constexpr (is_gradient) {
        return is_real_scalar<decltype(value_in(std::declval<results>()))>() ? derivative_fault::nothing
                                                                             : derivative_fault::no_scalar;
      } else if constexpr (What == derivative::vjp) {
        using value = decltype(value_in(std::declval<results>()));
        return are_alike(leaves_of<value>{}, leaves_of<std::tuple_element_t<count, All>>{})
                   ? derivative_fault::nothing
                   : derivative_fault::unlike;
      } else {
        using directions =
            decltype(after<count>(std::declval<All>(), std::make_index_sequence<sizeof...(Varied)>{}));
        return are_alike(leaves_of<std::tuple<std::tuple_element_t<Varied, All>...>>{},
                         leaves_of<directions>{})
                   ? derivative_fault::nothing
                   : derivative_fault::unlike;
      }
    }
  }

  template <class F, class All, std::size_t... Own, std::size_t... Varied>
  static constexpr auto trace(builder& b, const F& f, All all, std::index_sequence<Own...>,
                              std::index_sequence<Varied...>) {
    traced_function traced_part = begin_function(b);
    // Each argument gets a node of its own, as the same value may also be another argument, or be captured.
    (for_each_leaf(std::get<Varied>(all),
                   [&]<class Leaf>(Leaf& leaf) {
                     if constexpr (handle<Leaf>)
                       traced_part.arguments.push(leaf.node = b.alias_of(tensor_node(b, leaf)));
                   }),
     ...);
    const std::tuple<std::tuple_element_t<Varied, All>...> varied{std::get<Varied>(all)...};
    ++b.open_derivatives;
    const auto results = as_handles(b, f(std::get<Own>(all)...));
    const auto value = value_in(results);
    for_each_leaf(value, [&]<class Leaf>(const Leaf& leaf) {
      if constexpr (node_handle<Leaf>) traced_part.results.push(tensor_node(b, leaf));
    });
    list<id> found;
    if constexpr (What == derivative::jvp) {
      const auto directions = after<sizeof...(Own)>(all, std::make_index_sequence<sizeof...(Varied)>{});
      found = push_forward(b, traced_part, nodes_like(b, varied, directions, "jvp"));
    } else if constexpr (What == derivative::vjp) {
      found = pull_back(b, traced_part, nodes_like(b, value, std::get<sizeof...(Own)>(all), "vjp"));
    } else {
      found = pull_back(b, traced_part, nodes_like(b, value, as_handles(b, 1.0), "grad"));
    }
    --b.open_derivatives;
    id next = 0;
    if constexpr (What == derivative::jvp) {
      return grouped(results, filled_like(b, value, found, next));
    } else if constexpr (sizeof...(Varied) == 1) {
      return answer(results, filled_like(b, std::get<0>(varied), found, next));
    } else {
      return answer(results, filled_like(b, std::apply(make_group<tuple>{}, varied), found, next));
    }
  }

 private:
  template <std::size_t First, class All, std::size_t... K>
  static constexpr auto after(const All& all, std::index_sequence<K...>) {
    return grouped(std::get<First + K>(all)...);
  }

  template <class Results>
  static constexpr auto value_in(const Results& results) {
    if constexpr (Aux) {
      return pick_function<0>{}(results);
    } else {
      return results;
    }
  }

  template <class Results, class Gradient>
  static constexpr auto answer([[maybe_unused]] const Results& results, const Gradient& gradient) {
    if constexpr (What != derivative::gradient) {
      return grouped(results, gradient);
    } else if constexpr (Aux) {
      return grouped(gradient, pick_function<1>{}(results));
    } else {
      return gradient;
    }
  }
};

template <class How, class F, class... Operands>
constexpr auto trace_derivative(const F& f, const Operands&... operands) {
  builder& b = builder_of(operands...);
  constexpr std::size_t count = How::arguments_among(sizeof...(Operands));
  return How::trace(b, f, std::tuple<decltype(as_handles(b, operands))...>{as_handles(b, operands)...},
                    std::make_index_sequence<count>{}, How::template chosen_among<count>());
}

template <class How, class F>
struct derivative_body {
  template <class... Operands>
  constexpr auto operator()(const Operands&... operands) const {
    return trace_derivative<How>(stateless_function<F>(), operands...);
  }
};

template <class X>
using handles_type = decltype(as_handles(std::declval<builder&>(), std::declval<X>()));

/// A function with no tag of its own is compiled under `Tag`.
template <class Tag, class How, class F>
struct derived {
  [[no_unique_address]] F function;

  EINLOOM_HD_TEMPLATE
  template <class... Operands>
  EINLOOM_HD EINLOOM_INLINE constexpr auto operator()(Operands&&... operands) const {
    constexpr bool tracing = (has_handle<std::remove_cvref_t<Operands>> || ...);
    constexpr std::size_t count = How::arguments_among(sizeof...(Operands));
    using all = std::tuple<handles_type<typename parameter_for<tracing, Operands>::type>...>;
    constexpr derivative_fault found = How::template fault_of<F, all>(std::make_index_sequence<count>{},
                                                                      How::template chosen_among<count>());
    static_assert(
        found != derivative_fault::no_argument,
        "einloom: too few arguments; a derivative takes those of its function, and then vjp a cotangent, "
        "and jvp a tangent for each argument that varies");
    static_assert(found != derivative_fault::twice, "einloom: name each argument of a derivative once");
    static_assert(found != derivative_fault::not_callable,
                  "einloom: the function of this derivative does not take these arguments; declare its "
                  "parameters auto");
    static_assert(
        found != derivative_fault::integer,
        "einloom: cannot differentiate by an integer or bool argument; choose others with grad<...>, or "
        "convert with el::cast<float>");
    static_assert(found != derivative_fault::no_pair,
                  "einloom: with has_aux, the function returns el::tuple(value, aux)");
    static_assert(
        found != derivative_fault::no_scalar,
        "einloom: grad needs a function whose result is one real scalar; sum it, or use el::vjp, or "
        "el::has_aux for further results");
    static_assert(found != derivative_fault::unlike,
                  "einloom: a tangent or cotangent must have the parts and the ranks of its value, or "
                  "scalars for them");
    static_assert(tracing || std::is_empty_v<F>,
                  "einloom: the function of a derivative can capture only inside a fused function");
    if constexpr (found != derivative_fault::nothing || !(tracing || std::is_empty_v<F>)) {
      return 0;
    } else if constexpr (std::is_empty_v<F>) {
      return call<tagged_function<Tag, derivative_body<How, F>>>(static_cast<Operands&&>(operands)...);
    } else {
      return trace_derivative<How>(function, operands...);
    }
  }

  /// The same derivative under a tag.
  template <class Other>
  requires std::is_empty_v<F>
  constexpr derived<Other, How, F> with() const { return {function}; }
};

template <derivative What, bool Aux, class F, int... Chosen>
using derived_from = derived<untagged, differentiation<What, Aux, Chosen...>, F>;

}  // namespace detail

/// For a derivative: its function returns `tuple(value, aux)`, and only the value is differentiated.
inline constexpr detail::has_aux_tag has_aux{};

/// The gradient of `f`, whose result is a real scalar, by the arguments `Chosen`, or else by the first. With
/// several it is a tuple. With `has_aux` it gives `tuple(gradient, aux)`.
template <int... Chosen, class F>
constexpr detail::derived_from<detail::derivative::gradient, false, F, Chosen...> grad(F f) {
  return {f};
}
template <int... Chosen, class F>
constexpr detail::derived_from<detail::derivative::gradient, true, F, Chosen...> grad(F f,
                                                                                      detail::has_aux_tag) {
  return {f};
}

/// The same, as `tuple(what f returns, gradient)`.
template <int... Chosen, class F>
constexpr detail::derived_from<detail::derivative::value_and_gradient, false, F, Chosen...> value_and_grad(
    F f) {
  return {f};
}
template <int... Chosen, class F>
constexpr detail::derived_from<detail::derivative::value_and_gradient, true, F, Chosen...> value_and_grad(
    F f, detail::has_aux_tag) {
  return {f};
}

/// `vjp(f)(arguments..., cotangent)` is `tuple(what f returns, cotangent times the Jacobian)`, for the
/// arguments `Chosen`, or else all. With several the second is a tuple.
template <int... Chosen, class F>
constexpr detail::derived_from<detail::derivative::vjp, false, F, Chosen...> vjp(F f) {
  return {f};
}
template <int... Chosen, class F>
constexpr detail::derived_from<detail::derivative::vjp, true, F, Chosen...> vjp(F f, detail::has_aux_tag) {
  return {f};
}

/// `jvp(f)(arguments..., tangents...)` is `tuple(what f returns, the Jacobian times the tangents)`. There is
/// a tangent for each of the arguments `Chosen`, or else for all.
template <int... Chosen, class F>
constexpr detail::derived_from<detail::derivative::jvp, false, F, Chosen...> jvp(F f) {
  return {f};
}
template <int... Chosen, class F>
constexpr detail::derived_from<detail::derivative::jvp, true, F, Chosen...> jvp(F f, detail::has_aux_tag) {
  return {f};
}

}  // namespace einloom
