// What the operations that sort do with handles. Each is an opaque call of a back end's `line_kernels`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include <einloom/cpu/sort/line_kernels.hpp>
#include <einloom/ops/gather.hpp>
#include <einloom/ops/opaque.hpp>
#include <einloom/ops/reduce_nodes.hpp>
#include <einloom/ops/tuple.hpp>

namespace einloom::detail {

template <int Axis, bool Descending>
struct sort_lines : takes_team {
  template <class T, class U, std::size_t Rank, class Space, class Offer>
  void operator()(span<T, Rank, Space> out, span<const U, Rank, Space> in, index_t pivot,
                  const Offer& offer) const {
    line_kernels<Offer>::sort(offer, lines(out, Axis), lines(in, Axis), Descending, pivot);
  }
};

template <int Axis, bool Descending>
struct order_lines : takes_team {
  template <class T, std::size_t Rank, class Space, class Offer>
  void operator()(span<index_t, Rank, Space> out, span<const T, Rank, Space> in, index_t pivot,
                  const Offer& offer) const {
    line_kernels<Offer>::order(offer, lines(out, Axis), lines(in, Axis), Descending, pivot);
  }
};

template <int Last>
struct select_in_lines : takes_team {
  template <class T, std::size_t Rank, class Space, class Offer>
  void operator()(span<T, Rank, Space> at, span<T, Rank, Space> after, span<const T, Rank, Space> in,
                  span<const index_t, Rank, Space> ranks, const Offer& offer) const {
    line_kernels<Offer>::select(offer, lines(at, Last), lines(after, Last), lines(in, Last),
                                lines(ranks, Last));
  }
};

template <int Axis, bool Descending>
inline constexpr axis_set batch_axes_of<sort_lines<Axis, Descending>> = ~only(Axis);
template <int Axis, bool Descending>
inline constexpr axis_set batch_axes_of<order_lines<Axis, Descending>> = ~only(Axis);
template <int Last>
inline constexpr axis_set batch_axes_of<select_in_lines<Last>> = ~only(Last);

template <class As, sought Sought>
struct search_line : takes_team {
  template <class Out, class Sorted, class Values, class Offer>
  void operator()(Out out, Sorted sorted, Values values, const Offer& offer) const {
    line_kernels<Offer>::template search<As, Sought>(offer, out.data(), lines(sorted, 0), values.data(),
                                                     values.size());
  }
};

/// A scalar or a symbol as a tensor of rank 0, and a tensor as it is.
template <class X>
constexpr auto as_traced(builder& b, const X& x) {
  return traced_like<X>(&b, tensor_node(b, x));
}

template <class T, class Shape>
constexpr auto model_with(const Shape& shape) {
  return std::tuple_cat(std::tuple<std::type_identity<T>>(), flat_extents(shape));
}

/// The first `count` indices of a stable sort. See `line_kernels` for `pivot`.
template <int Axis, bool Descending, class X>
constexpr auto sorting_indices(const X& x, ix count, ix pivot) {
  auto shape = x.shape();
  shape[Axis].value = count;
  return opaque_function<"argsort", order_lines<Axis, Descending>, false>{}(
      model_with<index_t>(shape), internals{}, x, symbol<false>(x.owner, pivot));
}

/// Whether values come by way of their indices, as a derivative can follow those.
template <class X>
constexpr bool moves_by_indices(const X& x) {
  return x.owner->open_derivatives != 0 && operand_kind<X> >= kind::real;
}

/// With one more operand, it partitions at that place.
template <int Axis, bool Descending, bool Indices>
struct sort_function {
  template <class X, class... Pivot>
  constexpr auto operator()(const X& given, const Pivot&... place) const {
    builder& b = builder_of(given, place...);
    const auto x = as_traced(b, given);
    const ix n = x.extent(Axis).value;
    ix pivot = b.number(-1);
    if constexpr (sizeof...(Pivot) != 0) {
      pivot = index_of(b, place...);
      b.checks.push({check_kind::read, Indices ? "argpartition" : "partition",
                     "index %v is outside its axis of shape %2", no_dims, b.nodes[x.node].shape, pivot,
                     b.subtract(zero, n), b.subtract(n, one)});
      pivot = b.add(pivot, b.multiply(b.less(pivot, zero), n));
    }
    if constexpr (Indices) {
      return sorting_indices<Axis, Descending>(x, n, pivot);
    } else if constexpr (operand_kind<X> == kind::complex) {
      return take_along_function<Axis>{}(x, sorting_indices<Axis, Descending>(x, n, pivot));
    } else {
      if (moves_by_indices(x))
        return take_along_function<Axis>{}(x, sorting_indices<Axis, Descending>(x, n, pivot));
      return opaque_function<"sort", sort_lines<Axis, Descending>, false>{}(model_of(x), internals{}, x,
                                                                            symbol<false>(&b, pivot));
    }
  }
};

template <int Axis, bool Largest>
struct top_k_function {
  template <class X, class Count>
  constexpr auto operator()(const X& given, const Count& count) const {
    builder& b = builder_of(given, count);
    const auto x = as_traced(b, given);
    const ix k = index_of(b, count);
    dims wanted = b.shape_of(x.node);
    wanted[Axis] = k;
    b.require(is_between(b, k, zero, b.add(x.extent(Axis).value, one)), "top_k",
              "k must be from 0 to the extent of the axis, but shape %1 would give %2", b.shape_of(x.node),
              wanted);
    const auto indices = sorting_indices<Axis, Largest>(x, b.maximum(k, zero), b.number(-1));
    return einloom::tuple(take_along_function<Axis>{}(x, indices), indices);
  }
};

/// NumPy's promotion, with no weak side: it keeps an integer beside a real as exact as it can.
constexpr dtype comparison_dtype(dtype a, dtype b) {
  const auto widened = [](dtype own, dtype other) {
    return kind_of(own) == kind::integer && kind_of(other) >= kind::real ? inexact_dtype(own) : own;
  };
  return working_dtype(promote(widened(a, b), widened(b, a)));
}

template <sought Sought>
struct search_function {
  template <class Sorted, class Values>
  constexpr auto operator()(const Sorted& sorted, const Values& values) const {
    builder& b = builder_of(sorted, values);
    using common = type_of<comparison_dtype(type_for<Sorted>.type, type_for<Values>.type)>;
    using function = opaque_function<"searchsorted", search_line<common, Sought>, true>;
    const auto line = as_traced(b, sorted);
    const auto each = as_traced(b, values);
    const auto model = model_with<std::conditional_t<Sought == sought::member, bool, index_t>>(each.shape());
    if constexpr (complex_float<common>) {
      return function{}(model, internals{}, einloom::cast<common>(line), einloom::cast<common>(each));
    } else {
      return function{}(model, internals{}, line, each);
    }
  }

  template <class X, class Values, class Sorter>
  constexpr auto operator()(const X& x, const Values& values, const Sorter& sorter) const {
    builder& b = builder_of(x, values, sorter);
    b.require(b.equal(x.extent(0).value, sorter.extent(0).value), "searchsorted",
              "a sorter of shape %1 does not match %2", b.shape_of(sorter.node), b.shape_of(x.node));
    return (*this)(einloom::take(x, sorter), values);
  }
};

/// `x` with the axes of `Axes` as one, which comes last.
template <axis_set Axes, class X>
constexpr auto merged_last(const X& x) {
  builder& b = *x.owner;
  const dims from = b.shape_of(x.node);
  dims order, shape;
  for (int k = 0; k < from.size; ++k) {
    if (!has(Axes, k)) order.push(k), shape.push(from[k]);
  }
  for (int k = 0; k < from.size; ++k) {
    if (has(Axes, k)) order.push(k);
  }
  shape.push(b.product(from, Axes));
  const id moved = Axes == 0 || Axes == only(from.size - 1) ? x.node : permute(b, x.node, order);
  return traced_like<X, X::rank - count_axes(Axes) + 1>(
      &b, count_axes(Axes) == 1 ? moved : reshape_node(b, moved, shape));
}

struct isin_function {
  template <class X, class Tests>
  constexpr auto operator()(const X& x, const Tests& tests) const {
    builder& b = builder_of(x, tests);
    const auto line =
        sort_function<0, false, false>{}(merged_last<all_axes(rank_for<Tests>)>(as_traced(b, tests)));
    constexpr dtype own = type_for<X>.type, other = type_for<Tests>.type;
    if constexpr (kind_of(own) == kind::integer && kind_of(other) == kind::integer &&
                  kind_of(promote(own, other)) == kind::real) {
      // No integer type holds both sides, but every value that they share has a clear top bit.
      const auto bits = einloom::cast<std::int64_t>(as_traced(b, x));
      using wide = type_of<other == dtype::u64 ? dtype::u64 : dtype::i64>;
      return search_function<sought::member>{}(line, einloom::cast<wide>(bits)) & (bits >= 0);
    } else {
      return search_function<sought::member>{}(line, x);
    }
  }
};

}  // namespace einloom::detail
