// `with_extents`: a fused function for operands of known sizes.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include <einloom/ops/fuse.hpp>

namespace einloom {

namespace detail {

template <index_t... Extents>
struct extent_list {
  static_assert(((Extents >= dynamic) && ...), "einloom: an extent is el::dynamic, or is not negative");
};

template <class Spec>
inline constexpr bool is_extents_spec = std::is_same_v<Spec, omitted>;
template <index_t... Extents>
inline constexpr bool is_extents_spec<extent_list<Extents...>> = true;

/// `x`, with the constant extents `wanted`, and the check that it has them.
constexpr id fix_extents(builder& b, id x, const index_t* wanted, index_t argument) {
  const dims from = b.shape_of(x);
  dims shape = from;
  ix fits = one;
  for (int k = 0; k < from.size; ++k) {
    if (wanted[k] != dynamic) shape[k] = b.number(wanted[k]);
    fits = b.multiply(fits, b.equal(from[k], shape[k]));
  }
  if (fits == zero) b.faults.push(fault::other_extents);
  if (shape == from) return x;
  b.checks.push({check_kind::shape, "with_extents", "argument %v (counting from 0) has shape %1, and not %2",
                 b.intern(from), b.intern(shape), fits, b.number(argument)});
  return b.reindex(x, shape, b.identity(shape));
}

template <class X>
constexpr const X& fixed_to(const X& x, omitted, index_t) {
  return x;
}

/// The scalars and tags in a group are left as they are.
template <class X, index_t... Extents>
constexpr auto fixed_to(const X& x, extent_list<Extents...>, [[maybe_unused]] index_t argument) {
  return map_leaves(x, [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (handle<Leaf> && rank_for<Leaf> == sizeof...(Extents) && rank_for<Leaf> != 0) {
      constexpr index_t wanted[] = {Extents...};
      return Leaf(leaf.owner, fix_extents(*leaf.owner, tensor_node(*leaf.owner, leaf), wanted, argument));
    } else {
      return leaf;
    }
  });
}

template <bool Grouped, class... Leaves>
constexpr bool has_ranks(types<Leaves...>, omitted) {
  return true;
}
template <bool Grouped, class... Leaves, index_t... Extents>
constexpr bool has_ranks(types<Leaves...>, extent_list<Extents...>) {
  return ((rank_for<Leaves> == sizeof...(Extents) || (Grouped && rank_for<Leaves> == 0)) && ...);
}

template <class Function, class... Specs>
struct sized {
  template <std::size_t Position>
  using spec = std::tuple_element_t<smaller(Position, sizeof...(Specs)), std::tuple<Specs..., omitted>>;

  struct function {
    template <class... Operands>
    constexpr auto operator()(const Operands&... operands) const {
      return [&]<std::size_t... K>(std::index_sequence<K...>) {
        // Braces keep the checks in the order of the arguments.
        const cells_of<std::remove_cvref_t<decltype(fixed_to(operands, spec<K>{}, 0))>...> all{
            {fixed_to(operands, spec<K>{}, index_t{K})}...};
        return all.pass_to(Function{});
      }
      (std::index_sequence_for<Operands...>{});
    }
  };

  template <class... Operands, std::size_t... K>
  static constexpr bool ranks_fit(std::index_sequence<K...>) {
    return (has_ranks<group<Operands>>(leaves_of<Operands>{}, spec<K>{}) && ...);
  }

  template <class... Operands>
  EINLOOM_INLINE constexpr auto operator()(Operands&&... operands) const {
    constexpr bool enough = sizeof...(Specs) <= sizeof...(Operands);
    constexpr bool fit = ranks_fit<Operands...>(std::index_sequence_for<Operands...>{});
    static_assert(enough, "einloom: with_extents was given more el::extents than this call has arguments");
    static_assert(fit,
                  "einloom: el::extents needs one extent for each axis of its argument; use el::dynamic for "
                  "one that varies");
    if constexpr (enough && fit &&
                  !std::is_same_v<decltype(Function{}(static_cast<Operands&&>(operands)...)), int>) {
      return call<function>(static_cast<Operands&&>(operands)...);
    } else {
      return 0;
    }
  }

  /// The same function under another tag.
  template <class Other>
  constexpr auto with() const {
    return sized<decltype(Function{}.template with<Other>()), Specs...>{};
  }
};

}  // namespace detail

/// The shape of an argument of `with_extents`.
template <index_t... Extents>
inline constexpr detail::extent_list<Extents...> extents{};

/// The fused function `f`, compiled for arguments of the given `extents`, which are checked when it is bound.
/// `_` leaves an argument as it is, as does giving no spec for it.
template <class Function, class... Specs>
constexpr auto with_extents(Function, Specs...) {
  static_assert(
      requires(Function f) { f.template with<unfused>(); },
      "einloom: with_extents takes a function made by el::fuse");
  static_assert((detail::is_extents_spec<Specs> && ...),
                "einloom: give with_extents an el::extents<...> or el::_ for each argument");
  return detail::sized<Function, Specs...>{};
}

}  // namespace einloom
