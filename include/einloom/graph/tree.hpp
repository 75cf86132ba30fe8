// Nested arguments and results: tuples, arrays, and structs with one type parameter for each member.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>

namespace einloom::detail {

template <class T>
concept tuple_like = !lazy<T> && requires {
  std::tuple_size<T>::value;
};

/// Builds a group of one form from any children.
template <template <class...> class Form>
struct make_group {
  template <class... Children>
  constexpr auto operator()(Children... children) const {
    return Form<Children...>{static_cast<Children&&>(children)...};
  }
};

struct make_array {
  template <class First, class... Rest>
  constexpr auto operator()(First first, Rest... rest) const {
    return std::array<First, 1 + sizeof...(Rest)>{static_cast<First&&>(first), static_cast<Rest&&>(rest)...};
  }
};

/// A list of types.
template <class... Types>
struct types {};

template <class T>
struct group_traits {};

template <template <class...> class Form, class... Children>
requires tuple_like<Form<Children...>> ||
    (std::is_aggregate_v<Form<Children...>> &&
     !std::is_empty_v<Form<Children...>>)struct group_traits<Form<Children...>> {
  using maker = make_group<Form>;
  using children = types<std::remove_cvref_t<Children>...>;
  static constexpr std::size_t size = sizeof...(Children);
};

template <class Child, std::size_t Size>
struct group_traits<std::array<Child, Size>> {
  using maker = make_array;
  using children = types<Child>;
  static constexpr std::size_t size = Size;
};

template <class T>
concept group = requires {
  typename group_traits<std::remove_cvref_t<T>>::maker;
};

/// Calls `f` with the children of `x`, as lvalues.
EINLOOM_HD_TEMPLATE
template <class Group, class F>
EINLOOM_HD constexpr decltype(auto) unpack(Group& x, F&& f) {
  constexpr std::size_t n = group_traits<std::remove_cv_t<Group>>::size;
  // clang-format off
  if constexpr (tuple_like<std::remove_cv_t<Group>>) { return std::apply(f, x); }
  else if constexpr (n == 1) { auto& [a] = x; return f(a); }
  else if constexpr (n == 2) { auto& [a, b] = x; return f(a, b); }
  else if constexpr (n == 3) { auto& [a, b, c] = x; return f(a, b, c); }
  else if constexpr (n == 4) { auto& [a, b, c, d] = x; return f(a, b, c, d); }
  else if constexpr (n == 5) { auto& [a, b, c, d, e] = x; return f(a, b, c, d, e); }
  else if constexpr (n == 6) { auto& [a, b, c, d, e, g] = x; return f(a, b, c, d, e, g); }
  else if constexpr (n == 7) { auto& [a, b, c, d, e, g, h] = x; return f(a, b, c, d, e, g, h); }
  else if constexpr (n == 8) { auto& [a, b, c, d, e, g, h, i] = x; return f(a, b, c, d, e, g, h, i); }
  else if constexpr (n == 9) { auto& [a, b, c, d, e, g, h, i, j] = x; return f(a, b, c, d, e, g, h, i, j); }
  else if constexpr (n == 10) { auto& [a, b, c, d, e, g, h, i, j, k] = x; return f(a, b, c, d, e, g, h, i, j, k); }
  else if constexpr (n == 11) { auto& [a, b, c, d, e, g, h, i, j, k, l] = x; return f(a, b, c, d, e, g, h, i, j, k, l); }
  else if constexpr (n == 12) { auto& [a, b, c, d, e, g, h, i, j, k, l, m] = x; return f(a, b, c, d, e, g, h, i, j, k, l, m); }
  else if constexpr (n == 13) { auto& [a, b, c, d, e, g, h, i, j, k, l, m, o] = x; return f(a, b, c, d, e, g, h, i, j, k, l, m, o); }
  else if constexpr (n == 14) { auto& [a, b, c, d, e, g, h, i, j, k, l, m, o, p] = x; return f(a, b, c, d, e, g, h, i, j, k, l, m, o, p); }
  else if constexpr (n == 15) { auto& [a, b, c, d, e, g, h, i, j, k, l, m, o, p, q] = x; return f(a, b, c, d, e, g, h, i, j, k, l, m, o, p, q); }
  else if constexpr (n == 16) { auto& [a, b, c, d, e, g, h, i, j, k, l, m, o, p, q, r] = x; return f(a, b, c, d, e, g, h, i, j, k, l, m, o, p, q, r); }
  // clang-format on
  else {
    static_assert(n <= 16, "einloom: a struct may have at most 16 members; nest smaller structs in it");
  }
}

template <class X>
concept pair_like = group<X> && group_traits<X>::size == 2;

struct list_types {
  template <class... Children>
  constexpr types<Children...> operator()(const Children&...) const {
    return {};
  }
};
template <class Group>
using children_of = decltype(unpack(std::declval<Group&>(), list_types{}));

/// Calls `f` on every leaf of `x`, in order.
template <class Tree, class F>
constexpr void for_each_leaf(Tree& x, F&& f) {
  if constexpr (group<Tree>) {
    unpack(x, [&](auto&... children) { (for_each_leaf(children, f), ...); });
  } else {
    f(x);
  }
}

/// `x` with every leaf replaced by what `f` makes of it, in no particular order.
template <class Tree, class F>
constexpr auto map_leaves(Tree& x, F&& f) {
  if constexpr (group<Tree>) {
    using maker = typename group_traits<std::remove_cv_t<Tree>>::maker;
    return unpack(x, [&](auto&... children) { return maker{}(map_leaves(children, f)...); });
  } else {
    return f(x);
  }
}

template <class... A, class... B>
types<A..., B...> operator+(types<A...>, types<B...>);

template <class Tree>
auto find_leaves();

/// Not a lambda: clang 14 crashes on one in a `decltype` when it reads a precompiled header.
struct leaves_of_children {
  template <class... Children>
  constexpr auto operator()(Children&...) const {
    return decltype((types<>{} + ... + find_leaves<std::remove_cv_t<Children>>())){};
  }
};

template <class Tree>
auto find_leaves() {
  if constexpr (group<Tree>) {
    return decltype(unpack(std::declval<Tree&>(), leaves_of_children{})){};
  } else {
    return types<Tree>{};
  }
}

/// The types of the leaves of `Tree`, in order, as a `types`.
template <class Tree>
using leaves_of = decltype(find_leaves<std::remove_cvref_t<Tree>>());

template <std::size_t Position, class T>
struct cell {
  T item;
};

/// A tuple that is cheap to instantiate, and initialised in order.
template <class Positions, class... Items>
struct cells;

template <std::size_t... Positions, class... Items>
struct cells<std::index_sequence<Positions...>, Items...> : cell<Positions, Items>... {
  EINLOOM_HD_TEMPLATE
  template <class F>
  EINLOOM_HD EINLOOM_INLINE constexpr decltype(auto) pass_to(F&& f) const {
    return f(static_cast<const cell<Positions, Items>&>(*this).item...);
  }
};

template <class... Items>
using cells_of = cells<std::index_sequence_for<Items...>, Items...>;

}  // namespace einloom::detail
