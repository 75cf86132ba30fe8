// `tree_map`, which calls a function on corresponding leaves of tuples, arrays and structs.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <einloom/graph/expression.hpp>

namespace einloom {
namespace detail {

template <std::size_t Position, class Group>
constexpr auto& child_at(Group& x) {
  return unpack(
      x, [](auto&... children) -> auto& { return std::get<Position>(std::tie(children...)); });
}

template <std::size_t Position, class Group>
using child_type = std::remove_cvref_t<decltype(child_at<Position>(std::declval<Group&>()))>;

template <class Tree, class Other>
constexpr bool is_nested_like();

template <class Tree, class Other, std::size_t... K>
constexpr bool are_children_alike(std::index_sequence<K...>) {
  return (is_nested_like<child_type<K, Tree>, child_type<K, Other>>() && ...);
}

/// Whether `Other` has a part for each leaf of `Tree`. Tuples and arrays stand for each other.
template <class Tree, class Other>
constexpr bool is_nested_like() {
  if constexpr (!group<Tree> || !group<Other>) {
    return !group<Tree>;
  } else if constexpr (group_traits<Tree>::size == group_traits<Other>::size &&
                       ((tuple_like<Tree> && tuple_like<Other>) ||
                        std::is_same_v<typename group_traits<Tree>::maker,
                                       typename group_traits<Other>::maker>)) {
    return are_children_alike<Tree, Other>(std::make_index_sequence<group_traits<Tree>::size>{});
  } else {
    return false;
  }
}

template <class F, class Tree, class... Others>
constexpr auto map_trees(F& f, Tree& tree, Others&... others);

template <std::size_t Position, class F, class... Trees>
constexpr auto map_child(F& f, Trees&... trees) {
  return map_trees(f, child_at<Position>(trees)...);
}

template <class Maker, std::size_t... K, class F, class... Trees>
constexpr auto map_children(std::index_sequence<K...>, F& f, Trees&... trees) {
  if constexpr ((std::is_void_v<decltype(map_child<K>(f, trees...))> || ...)) {
    (map_child<K>(f, trees...), ...);
  } else {
    // Braces call from left to right.
    [[maybe_unused]] cells_of<decltype(map_child<K>(f, trees...))...> made{{map_child<K>(f, trees...)}...};
    return Maker{}(std::move(static_cast<cell<K, decltype(map_child<K>(f, trees...))>&>(made).item)...);
  }
}

template <class F, class Tree, class... Others>
constexpr auto map_trees(F& f, Tree& tree, Others&... others) {
  if constexpr (group<Tree>) {
    using traits = group_traits<std::remove_cv_t<Tree>>;
    return map_children<typename traits::maker>(std::make_index_sequence<traits::size>{}, f, tree, others...);
  } else {
    return f(tree, others...);
  }
}

template <class X>
concept lazy_group = lazy<X> && std::is_void_v<typename std::remove_cvref_t<X>::value_type>;

}  // namespace detail

/// `tree` with each leaf replaced by `f(leaf, the same part of each other tree...)`, called in order. If `f`
/// returns nothing, so does this.
template <class F, class Tree, class... Others>
constexpr auto tree_map([[maybe_unused]] F&& f, [[maybe_unused]] Tree&& tree,
                        [[maybe_unused]] Others&&... others) {
  constexpr bool unopened = (detail::lazy_group<Tree> || ... || detail::lazy_group<Others>);
  constexpr bool alike =
      (detail::is_nested_like<std::remove_cvref_t<Tree>, std::remove_cvref_t<Others>>() && ...);
  static_assert(!unopened,
                "einloom: tree_map cannot look into an expression; call it in a fused function, or on "
                "what el::eval returns");
  static_assert(unopened || alike, "einloom: the trees of tree_map must be nested as the first one is");
  if constexpr (!unopened && alike) {
    return detail::map_trees(f, tree, others...);
  } else {
    return 0;
  }
}

}  // namespace einloom
