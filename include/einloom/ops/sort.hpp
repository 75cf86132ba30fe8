// Sorting, selecting and searching. All of it is lazy, unless the axis is a `runtime_axis`.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/ops/assign.hpp>
#include <einloom/ops/reduce.hpp>
#include <einloom/ops/sort_nodes.hpp>

namespace einloom {
namespace detail {

struct descending_order {};
struct smallest_first {};
template <sought Sought>
struct search_side {};

template <class Wanted, class... Options>
inline constexpr bool has_option = (std::is_same_v<Options, Wanted> || ...);

/// The first option for which `Matches` holds, or else `otherwise`.
template <template <class> class Matches, class Default>
constexpr const Default& find_option(const Default& otherwise) {
  return otherwise;
}
template <template <class> class Matches, class Default, class First, class... Rest>
constexpr const auto& find_option([[maybe_unused]] const Default& otherwise,
                                  [[maybe_unused]] const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (Matches<First>::value) {
    return first;
  } else {
    return find_option<Matches>(otherwise, rest...);
  }
}

template <class X>
using is_axis_option = std::bool_constant<is_axis_list<X> || std::is_same_v<X, runtime_axis>>;
template <class X>
using is_tensor_option = std::bool_constant<tensor_operand<X>>;

/// `apply(axis<k>)` for the axis that is `given`. For a `runtime_axis` it is evaluated.
template <class Target, class X, int... Axes, class Apply>
constexpr auto with_axis(axis_list<Axes...> given, const Apply& apply) {
  return apply(given);
}
template <class Target, class X, int Axis = 0, class Apply>
auto with_axis(runtime_axis given, const Apply& apply) {
  constexpr int rank = int{operand_rank<X>};
  static_assert(!handle<X>, "einloom: a fused function needs its axes at compile time; write el::axis<k>");
  if constexpr (Axis + 1 < rank) {
    if (wrap_axis(given.value, rank) != std::size_t{Axis})
      return with_axis<Target, X, Axis + 1>(given, apply);
  }
  wrap_axis(given.value, rank);
  return eval<decltype(apply(axis<Axis>)), Target>(apply(axis<Axis>));
}

template <std::size_t Rank, class List>
inline constexpr int lone_axis = __builtin_ctz(axes_in<Rank, List> | only(max_rank)) % max_rank;

template <class X, class Flag, class... Options>
constexpr bool check_sort_options() {
  constexpr bool known = ((is_axis_option<Options>::value || std::is_same_v<Options, Flag>)&&...);
  static_assert(known,
                "einloom: write the axis as el::axis<k> or el::runtime_axis(k); sort and argsort also take "
                "el::descending, and top_k takes el::smallest");
  static_assert(operand_rank<X> != 0, "einloom: sorting needs an axis; add one with el::expand_dims");
  return known && operand_rank<X> != 0;
}

template <int Axis, bool Descending>
using sorted_values = sort_function<Axis, Descending, false>;
template <int Axis, bool Descending>
using sorted_indices = sort_function<Axis, Descending, true>;
template <int Axis, bool Smallest>
using top_elements = top_k_function<Axis, !Smallest>;

template <template <int, bool> class Function, bool Flagged, class Target, class X, class Axis,
          class... Scalars>
constexpr auto along_one_axis(X&& x, const Axis& given, const Scalars&... scalars) {
  return with_axis<Target, X>(
      given, [&]<int... Axes>(axis_list<Axes...>) {
        static_assert(sizeof...(Axes) == 1, "einloom: a sort takes one axis; for all elements use el::ravel");
        return call<Function<lone_axis<operand_rank<X>, axis_list<Axes...>>, Flagged>>(
            static_cast<X&&>(x), slice_operand(scalars)...);
      });
}

/// `Flag` is the one option besides the axis.
template <template <int, bool> class Function, class Flag, class Target, class X, class... Scalars,
          class... Options>
constexpr auto sort_with(X&& x, [[maybe_unused]] const std::tuple<Scalars...>& scalars,
                         [[maybe_unused]] const Options&... options) {
  if constexpr (check_sort_options<X, Flag, Options...>()) {
    return along_one_axis<Function, has_option<Flag, Options...>, Target>(
        static_cast<X&&>(x), find_option<is_axis_option>(axis<-1>, options...),
        std::get<Scalars>(scalars)...);
  } else {
    return x;
  }
}

}  // namespace detail

/// For `sort` and `argsort`: the greatest first, and so NaN before all. Equal elements keep their order.
inline constexpr detail::descending_order descending{};
/// For `top_k`.
inline constexpr detail::smallest_first smallest{};

/// For `searchsorted`: the first place at which a value could go, or the last.
namespace side {
inline constexpr detail::search_side<detail::sought::left> left{};
inline constexpr detail::search_side<detail::sought::right> right{};
}  // namespace side

/// A sorted copy, along the last axis unless one is given. NaN is greatest.
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto sort(X&& x, const Options&... options) {
  return detail::sort_with<detail::sorted_values, detail::descending_order, Target>(
      static_cast<X&&>(x), std::tuple<>(), options...);
}

/// The indices that sort `x`. Those of equal elements ascend.
template <class Target = detail::native, detail::tensor_operand X, class... Options>
constexpr auto argsort(X&& x, const Options&... options) {
  return detail::sort_with<detail::sorted_indices, detail::descending_order, Target>(
      static_cast<X&&>(x), std::tuple<>(), options...);
}

/// A copy with the element at `place` where a sort would put it, none greater before it, and none less
/// behind.
template <class Target = detail::native, detail::tensor_operand X, detail::index_operand Place, class... Axis>
constexpr auto partition(X&& x, Place place, const Axis&... along) {
  return detail::sort_with<detail::sorted_values, void, Target>(static_cast<X&&>(x), std::tuple<Place>(place),
                                                                along...);
}
template <class Target = detail::native, detail::tensor_operand X, detail::index_operand Place, class... Axis>
constexpr auto argpartition(X&& x, Place place, const Axis&... along) {
  return detail::sort_with<detail::sorted_indices, void, Target>(static_cast<X&&>(x),
                                                                 std::tuple<Place>(place), along...);
}

/// The `k` greatest elements along an axis, greatest first, and their indices. Among equals the lowest index
/// wins.
template <class Target = detail::native, detail::tensor_operand X, detail::index_operand Count,
          class... Options>
constexpr auto top_k(X&& x, Count k, const Options&... options) {
  return detail::sort_with<detail::top_elements, detail::smallest_first, Target>(
      static_cast<X&&>(x), std::tuple<Count>(k), options...);
}
template <class Target = detail::native, detail::tensor_operand X, detail::index_operand Count,
          class... Options>
constexpr auto topk(X&& x, Count k, const Options&... options) {
  return top_k<Target>(static_cast<X&&>(x), k, options...);
}

/// For each of `values`, the index at which it would keep the vector `sorted` in order. The options are a
/// `side`, and a vector of the indices that sort `sorted`.
template <detail::tensor_operand Sorted, detail::operand Values, class... Options>
constexpr auto searchsorted(Sorted&& sorted, Values&& values, const Options&... options) {
  using detail::sought;
  constexpr bool right = detail::has_option<detail::search_side<sought::right>, Options...>;
  constexpr bool sided = right || detail::has_option<detail::search_side<sought::left>, Options...>;
  constexpr bool indirect = ((detail::tensor_operand<Options> && detail::operand_rank<Options> == 1) || ...);
  static_assert(detail::operand_rank<Sorted> == 1, "einloom: searchsorted searches a vector; use el::ravel");
  static_assert(
      sizeof...(Options) == (sided ? 1 : 0) + (indirect ? 1 : 0),
      "einloom: the options of searchsorted are el::side::left or el::side::right, and a vector of indices");
  using function = detail::search_function<right ? sought::right : sought::left>;
  if constexpr (detail::operand_rank<Sorted> != 1) {
    return sorted;
  } else if constexpr (indirect) {
    return detail::call<function>(static_cast<Sorted&&>(sorted), static_cast<Values&&>(values),
                                  detail::find_option<detail::is_tensor_option>(sorted, options...));
  } else {
    return detail::call<function>(static_cast<Sorted&&>(sorted), static_cast<Values&&>(values));
  }
}

/// Whether each element of `x` equals one of `tests`.
template <detail::operand X, detail::operand Tests>
requires(detail::tensor_operand<X> || detail::tensor_operand<Tests>) constexpr auto isin(X&& x,
                                                                                         Tests&& tests) {
  return detail::call<detail::isin_function>(static_cast<X&&>(x), static_cast<Tests&&>(tests));
}

}  // namespace einloom
