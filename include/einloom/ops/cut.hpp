// `cut`, which splits a fused function at named values into two, and `absent`.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <einloom/ops/derivatives.hpp>
#include <einloom/passes/cut/graft.hpp>

namespace einloom {
namespace detail::cutting {

/// `Handles` is what a fused function would see of the argument.
template <class Handles>
struct absent_tree {};

struct mark_absent {
  builder& b;

  template <class Leaf>
  constexpr Leaf operator()(const Leaf& leaf) const {
    return leaf;
  }
  template <class Handles>
  constexpr Handles operator()(const absent_tree<Handles>&) const {
    Handles made = blank_tree<Handles>(b);
    for_each_leaf(made, []<class Leaf>(Leaf& leaf) {
      if constexpr (handle<Leaf>) leaf.node = no_argument;
    });
    return made;
  }
};

/// `x`, with handles on `no_argument` for its absent parts.
template <class Tree>
constexpr auto filled_in(builder& b, const Tree& x) {
  return map_leaves(x, mark_absent{b});
}

template <class Tree>
constexpr list<argument> arguments_in(const Tree& x) {
  list<argument> found;
  for_each_leaf(x, [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (handle<Leaf>) {
      argument own;
      own.type = type_for<Leaf>.type;
      own.rank = static_cast<int>(Leaf::rank);
      own.weak = Leaf::weak;
      own.node = leaf.node;
      if constexpr (is_symbol<Leaf>) own.value = leaf.value;
      found.push(own);
    }
  });
  return found;
}

/// Gives a symbolic integer a node. An argument cannot depend on an index of `compute`.
constexpr void settle(builder& b, argument& given) {
  if (given.node == no_argument) return;
  if (given.node == none) given.node = b.iota(given.value, element_shape(b, b.terms[given.value].axes));
  if (b.rank_of(given.node) == given.rank) return;
  b.faults.push(fault::tensor_in_index_scope);
  given.node = placeholder(b, given);
  given.value = zero;
}

/// Calls `F` on the arguments that `t` has been given, in the form of the tuple `own`.
template <class F, class Arguments>
constexpr auto trace_whole(whole_trace& t, Arguments own) {
  id position = 0;
  for_each_leaf(own, [&]<class Leaf>(Leaf& leaf) {
    if constexpr (is_symbol<Leaf>) leaf.value = t.integer_argument(position);
    if constexpr (handle<Leaf>) leaf.owner = &t, leaf.node = t.arguments[position++];
  });
  const auto results = as_handles(t, std::apply(F{}, own));
  for_each_leaf(results, [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (is_symbol<Leaf>) t.integer_results.push(leaf.value);
    if constexpr (handle<Leaf>) {
      if (leaf.node != none) t.results.push(tensor_node(t, leaf));
    }
  });
  if (!t.scans.empty() && lets_step_escape(t)) t.faults.push(fault::escaped_step);
  return results;
}

struct crossing_type {
  dtype type = dtype::boolean;
  int rank = 0;
};

/// What the types of its arguments settle about a half.
struct survey {
  list<fault> faults;
  list<crossing_type> crossings;
  list<bool> needs_argument;

  using lists = members<&survey::faults, &survey::crossings, &survey::needs_argument>;
};

constexpr list<id> find_cut(whole_trace& t, const list<const char*>& texts) {
  list<id> cut;
  for (const char* text : texts) {
    const id found = find_crossing(t, t.namings, text, t.faults);
    for (const id earlier : cut) {
      if (earlier == found) t.faults.push(fault::cut_at_repeated_name);
    }
    cut.push(found);
  }
  return cut;
}

constexpr survey survey_of(whole_trace& t, const list<argument>& given, const list<const char*>& texts,
                           side which) {
  const list<id> cut = find_cut(t, texts);
  survey found{t.faults, {}, {}};
  if (!found.faults.empty()) return found;
  const half_needs needs(t, cut, which);
  if (!is_complete(t, sides(t, t.namings, cut))) found.faults.push(fault::incomplete_cut);
  for (const id name : cut)
    found.crossings.push({t.nodes[t.namings[name].node].type, t.rank_of(t.namings[name].node)});
  for (id k = 0; k < given.size(); ++k) {
    found.needs_argument.push(needs.needs_slot[k]);
    if (needs.needs_slot[k] && given[k].node == no_argument) found.faults.push(fault::absent_argument);
  }
  return found;
}

template <class... Leaves>
constexpr bool are_arguments(types<Leaves...>) {
  return (handle<Leaves> || ...) && ((handle<Leaves> || std::is_empty_v<Leaves>)&&...);
}

template <class... Leaves>
constexpr bool are_crossings(types<Leaves...>, const survey& wanted) {
  if constexpr ((handle<Leaves> && ...)) {
    id k = 0;
    const auto fits = [&](dtype type, int rank) {
      const crossing_type& next = wanted.crossings[k++];
      return next.type == type && next.rank == rank;
    };
    return sizeof...(Leaves) == static_cast<std::size_t>(wanted.crossings.size()) &&
           (fits(type_for<Leaves>.type, static_cast<int>(Leaves::rank)) && ...);
  } else {
    return false;
  }
}

/// The body of one half. `F` comes before the names for the sake of `names_lambda`.
template <class F, side Side, static_text... Names>
struct half_body {
  static constexpr list<const char*> texts() {
    list<const char*> all;
    (all.push(Names.text), ...);
    return all;
  }

  /// A trace with no extent known. It gives the types of what crosses, and the errors at the call.
  template <class... Arguments>
  struct survey_step {
    static constexpr id room = 256;
    static constexpr survey make() {
      whole_trace t;
      if constexpr (Side == side::back) t.cut_names = texts();
      const auto own = filled_in(t, blank_tree<std::tuple<Arguments...>>(t));
      const list<argument> given = arguments_in(own);
      for (const argument& each : given) t.add_argument(each);
      trace_whole<F>(t, own);
      return survey_of(t, given, texts(), Side);
    }
  };

  template <class First, class... Rest>
  constexpr auto operator()(const First& first, const Rest&... rest) const {
    builder& b = builder_of(first, rest...);
    if constexpr (Side == side::front) {
      return trace(b, list<id>(), as_handles(b, first), as_handles(b, rest)...);
    } else {
      list<id> crossing;
      const auto values = as_handles(b, first);
      for_each_leaf(values, [&](const auto& leaf) { crossing.push(tensor_node(b, leaf)); });
      return trace(b, crossing, as_handles(b, rest)...);
    }
  }

 private:
  template <class Survey, id... K>
  static constexpr auto crossing_handles(builder& b, const list<id>& nodes, std::integer_sequence<id, K...>) {
    const auto all = grouped(
        traced<type_of<frozen<Survey>.crossings[K].type>, frozen<Survey>.crossings[K].rank>(&b, nodes[K])...);
    if constexpr (sizeof...(K) == 1) {
      return std::get<0>(all);
    } else {
      return all;
    }
  }

  /// The function is traced apart, where its arguments share no node and no extent.
  template <class... Arguments>
  static constexpr auto trace(builder& b, const list<id>& crossing, const Arguments&... arguments) {
    using surveyed = survey_step<Arguments...>;
    whole_trace t;
    t.allowed = b.allowed;
    t.open_derivatives = b.open_derivatives;
    t.cut_names = b.cut_names;
    if constexpr (Side == side::back) (t.cut_names.push(Names.text), ...);
    const auto own = filled_in(b, std::tuple<Arguments...>(arguments...));
    list<argument> given = arguments_in(own);
    for (id k = 0; k < given.size(); ++k) {
      settle(b, given[k]);
      if (frozen<surveyed>.needs_argument[k]) {
        t.add_argument(given[k], b);
      } else {
        t.add_argument(given[k]);
      }
    }
    [[maybe_unused]] auto results = trace_whole<F>(t, own);
    const half_needs needs(t, find_cut(t, texts()), Side);
    graft copy(b, t, needs, given, crossing);
    if constexpr (Side == side::front) {
      list<id> nodes;
      for (const id name : needs.cut) nodes.push(copy.node_for(t.namings[name].returned()));
      return crossing_handles<surveyed>(b, nodes, std::make_integer_sequence<id, sizeof...(Names)>{});
    } else {
      for_each_leaf(results, [&]<class Leaf>(Leaf& leaf) {
        if constexpr (is_symbol<Leaf>) leaf.value = copy.term_for(leaf.value);
        if constexpr (handle<Leaf>) leaf.owner = &b, leaf.node = copy.node_for(leaf.node);
      });
      return results;
    }
  }
};

template <class Tree>
using filled_type = decltype(filled_in(std::declval<builder&>(), std::declval<Tree>()));

/// Whether a half takes `Arguments`, which are trees of handles. If it does not, there has been an error.
template <class F, class Body, class... Arguments>
constexpr bool check_arguments() {
  constexpr bool plain = are_arguments(leaves_of<std::tuple<filled_type<Arguments>...>>{});
  static_assert(
      plain,
      "einloom: give a half of a cut all the arguments of its function: tensors, scalars, groups of "
      "them, or el::absent<T>; the back first takes what crosses");
  if constexpr (plain) {
    if constexpr (!std::is_same_v<decltype(F{}(std::declval<filled_type<Arguments>&>()...)), int>)
      return traced_cleanly<typename Body::template survey_step<Arguments...>>();
  }
  return false;
}

template <class F, class Body, class Crossing = void, class... Arguments>
constexpr bool check_back() {
  if constexpr (check_arguments<F, Body, Arguments...>()) {
    constexpr bool fits =
        are_crossings(leaves_of<Crossing>{}, frozen<typename Body::template survey_step<Arguments...>>);
    static_assert(
        fits,
        "einloom: the first argument of the back is what the front returns: a tensor for each name, "
        "with its element type and rank");
    return fits;
  }
  return false;
}

template <class F, class Tag, side Side, static_text... Names>
struct half_function {
  template <class... Operands>
  constexpr auto operator()(Operands&&... operands) const {
    using body = half_body<F, Side, Names...>;
    constexpr bool tracing = (has_handle<std::remove_cvref_t<Operands>> || ...);
    if constexpr (Side == side::front) {
      if constexpr (check_arguments<F, body,
                                    handles_type<typename parameter_for<tracing, Operands>::type>...>()) {
        return call<tagged_function<Tag, body>>(static_cast<Operands&&>(operands)...);
      } else {
        return 0;
      }
    } else if constexpr (check_back<F, body,
                                    handles_type<typename parameter_for<tracing, Operands>::type>...>()) {
      return call<tagged_function<Tag, body>>(static_cast<Operands&&>(operands)...);
    } else {
      return 0;
    }
  }

  /// The same half under a tag.
  template <class Other>
  constexpr half_function<F, Other, Side, Names...> with() const {
    return {};
  }
};

template <class F, static_text... Names>
struct halves {
  half_function<F, untagged, side::front, Names...> front{};
  half_function<F, untagged, side::back, Names...> back{};
};

template <class F>
concept fused_function = std::is_empty_v<F> && requires(F f) {
  f.template with<unfused>();
};

}  // namespace detail::cutting

/// In place of an argument of type `T`, or of a part of one, that a half of a cut does not need.
template <class T>
inline constexpr detail::cutting::absent_tree<detail::handles_type<
    typename detail::parameter_for<detail::has_handle<std::remove_cvref_t<T>>, const T&>::type>>
    absent{};

/// Splits `f` at the values with those names into the fused functions `front` and `back`, so that
/// `back(front(arguments...), arguments...)` is `f(arguments...)`. With several names the front returns a
/// tuple. A half ignores the arguments that it does not need, and their shapes.
template <detail::static_text... Names, class F>
constexpr auto cut(F) {
  static_assert(detail::cutting::fused_function<F> && sizeof...(Names) != 0,
                "einloom: give cut one name or more, and a function made by el::fuse");
  return detail::cutting::halves<F, Names...>{};
}

}  // namespace einloom
