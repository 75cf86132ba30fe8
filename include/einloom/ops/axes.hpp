// How operations are told which axes to work along.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/shape.hpp>
#include <einloom/graph/list.hpp>

namespace einloom {
namespace detail {

template <int... Axes>
struct axis_list {};
struct keep_dimensions {};
struct with_initial {};
template <int Count>
struct lost_degrees {
  static constexpr int count = Count;
};

}  // namespace detail

/// Negative axes count from the end.
template <int Axis>
inline constexpr detail::axis_list<Axis> axis{};
template <int... Axes>
inline constexpr detail::axis_list<Axes...> axes{};

/// Leaves the reduced axes in the result, with extent 1.
inline constexpr detail::keep_dimensions keepdims{};

/// For `cumulative_sum` and `cumulative_prod`: the result starts with 0 or 1, and is one longer.
inline constexpr detail::with_initial include_initial{};

/// An axis that is known only at run time. An operation along it is evaluated at once.
struct runtime_axis {
  constexpr explicit runtime_axis(detail::any_index given) : value(given.value) {}
  index_t value;
};

/// For `var` and `stddev`: the divisor is the count less `Count`.
template <int Count>
inline constexpr detail::lost_degrees<Count> ddof{};

namespace detail {

constexpr int wrapped_axis(int axis, std::size_t rank) {
  return axis < 0 ? axis + static_cast<int>(rank) : axis;
}

/// The axes as a set. Bad ones are a compile error, and give as many good ones, so that no other error
/// follows.
template <std::size_t Rank, int... Axes>
constexpr axis_set checked_axes(axis_list<Axes...>) {
  constexpr bool exist = ((Axes >= -int{Rank} && Axes < int{Rank}) && ...);
  static_assert(exist, "einloom: there is no such axis; give one from -rank to rank - 1");
  if constexpr (exist) {
    constexpr axis_set set = (0U | ... | only(wrapped_axis(Axes, Rank)));
    static_assert(__builtin_popcount(set) == sizeof...(Axes),
                  "einloom: an axis is given twice; give each once");
    return set;
  } else {
    return all_axes(static_cast<int>(smaller(sizeof...(Axes), Rank)));
  }
}

template <std::size_t Rank, class List>
inline constexpr axis_set axes_in = checked_axes<Rank>(List{});

/// One axis, as a number from 0.
template <std::size_t Rank, int Axis>
inline constexpr int axis_in = Rank == 0 ? 0 : __builtin_ctz(axes_in<Rank, axis_list<Axis>>);

/// For the overloads that exist to say this.
template <class X>
constexpr X refuse_bare_axis(const X& x) {
  static_assert(never<X>, "einloom: write the axis as el::axis<k>");
  return x;
}

constexpr std::size_t count_axes(axis_set axes) { return static_cast<std::size_t>(__builtin_popcount(axes)); }

}  // namespace detail
}  // namespace einloom
