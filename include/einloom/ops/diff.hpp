// `diff`: the differences between neighbours along an axis.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/ops/assign.hpp>
#include <einloom/ops/reduce.hpp>

namespace einloom {
namespace detail {

template <class Value>
struct prepended {
  Value value;
};
template <class Value>
struct appended {
  Value value;
};

/// -1 for what goes before the operand, 1 for what goes after it, and 0 for any other option.
template <class Option>
inline constexpr int end_of_axis = 0;
template <class Value>
inline constexpr int end_of_axis<prepended<Value>> = -1;
template <class Value>
inline constexpr int end_of_axis<appended<Value>> = 1;

/// The one axis among the options, or else the last.
template <std::size_t Rank, class... Options>
constexpr int axis_of_diff() {
  axis_set along = only(larger(int{Rank} - 1, 0));
  [[maybe_unused]] const auto read = [&]<class Option>(types<Option>) {
    if constexpr (is_axis_list<Option>) {
      static_assert(count_axes(axes_in<Rank, Option>) == 1, "einloom: diff takes one axis");
      along = axes_in<Rank, Option> == 0 ? along : axes_in<Rank, Option>;
    } else {
      static_assert(end_of_axis<Option> != 0,
                    "einloom: after its order, diff takes el::axis<k>, el::prepend(v) and el::append(v)");
    }
  };
  (read(types<Options>{}), ...);
  static_assert(Rank != 0, "einloom: diff needs an axis or more");
  return __builtin_ctz(along);
}

/// `x`, with what the option puts at one end of an axis. A single value is repeated along the other axes.
template <int Axis, class X, class Option>
constexpr auto with_end(const X& x, [[maybe_unused]] const Option& option) {
  if constexpr (end_of_axis<Option> == 0) {
    return x;
  } else {
    builder& b = builder_of(x);
    const auto given = as_handles(b, option.value);
    using end = std::remove_const_t<decltype(given)>;
    static_assert(rank_for<end> == 0 || rank_for<end> == X::rank,
                  "einloom: diff is given one value to prepend or append, or a tensor of its operand's rank");
    constexpr dtype type = common_type_of<X, end>().type;
    const id middle = b.cast(tensor_node(b, x), type);
    id added = convert_operand(b, {tensor_node(b, given), type_for<end>}, type, "diff");
    if constexpr (rank_for<end> == 0) {
      dims shape = b.shape_of(middle);
      shape[Axis] = one;
      added = b.expand(added, shape);
    }
    constexpr bool before = end_of_axis<Option> < 0;
    const id parts[] = {before ? added : middle, before ? middle : added};
    return traced<type_of<type>, X::rank>(&b, concatenate_node(b, parts, 2, Axis, "diff"));
  }
}

template <int Axis, class X>
constexpr auto with_ends(const X& x) {
  return x;
}
template <int Axis, class X, class First, class... Rest>
constexpr auto with_ends(const X& x, const First& first, const Rest&... rest) {
  return with_ends<Axis>(with_end<Axis>(x, first), rest...);
}

/// Bools give whether neighbours differ.
template <int Axis, class X>
constexpr X neighbour_differences(X x, index_t order) {
  builder& b = builder_of(x);
  for (; order > 0; --order) {
    const id n = tensor_node(b, x);
    dims shape = b.shape_of(n);
    shape[Axis] = b.maximum(b.subtract(shape[Axis], one), zero);
    dims index = b.identity(shape);
    const X earlier(&b, b.reindex(n, shape, index));
    index[Axis] = b.add(index[Axis], one);
    constexpr op difference = operand_kind<X> == kind::boolean ? op::not_equal : op::subtract;
    x = apply_to<difference>(X(&b, b.reindex(n, shape, index)), earlier);
  }
  return x;
}

template <int Axis, int Order>
struct diff_function {
  template <class X, class... Options>
  constexpr auto operator()(const X& x, const Options&... options) const {
    return neighbour_differences<Axis>(with_ends<Axis>(x, options...), Order);
  }
};

}  // namespace detail

/// Options of `diff`: one value, or a tensor of the operand's rank, that is first joined to it.
template <detail::operand X>
constexpr auto prepend(X&& x) {
  return detail::make_group<detail::prepended>{}(typename detail::tuple_item<X>::type(static_cast<X&&>(x)));
}
template <detail::operand X>
constexpr auto append(X&& x) {
  return detail::make_group<detail::appended>{}(typename detail::tuple_item<X>::type(static_cast<X&&>(x)));
}

/// `x[i + 1] - x[i]`, `Order` times over. The options are an axis, by default the last, `prepend` and
/// `append`.
template <int Order = 1, detail::tensor_operand X, class... Options>
requires(!detail::index_operand<Options> && ...) constexpr auto diff(X&& x, const Options&... options) {
  static_assert(Order >= 0, "einloom: the order of diff cannot be negative");
  constexpr int along = detail::axis_of_diff<detail::operand_rank<X>, Options...>();
  if constexpr (Order == 0) {
    return einloom::positive(static_cast<X&&>(x));
  } else {
    return detail::call<detail::diff_function<along, Order>>(static_cast<X&&>(x), options...);
  }
}

/// With an order that is a value. Outside a fused function it is evaluated at once.
template <class Target = detail::native, detail::tensor_operand X, detail::index_like Order, class... Options>
constexpr auto diff(X&& x, Order given, const Options&... options) {
  constexpr int along = detail::axis_of_diff<detail::operand_rank<X>, Options...>();
  index_t order = detail::to_index(given);
  if constexpr (detail::handle<X>) {
    detail::builder& b = *x.owner;
    b.require(order < 0 ? detail::zero : detail::one, "diff", "the order cannot be negative", {});
    const auto joined = detail::with_ends<along>(x, options...);
    return order == 0 ? einloom::cast<typename decltype(joined)::value_type>(x)
                      : detail::neighbour_differences<along>(joined, order);
  } else {
    if (order < 0) throw shape_error("diff: the order cannot be negative");
    auto first = detail::call<detail::diff_function<along, 1>>(x, options...);
    using result = decltype(eval<decltype(first)&, Target>(first));
    result made;
    if (order == 0) {
      assign<result&, X&, Target>(made, x);
      return made;
    }
    for (made = eval<decltype(first)&, Target>(first); --order > 0 && made.extent(along) != 0;) {
      auto next = detail::call<detail::diff_function<along, 1>>(made);
      made = eval<decltype(next)&, Target>(next);
    }
    return made;
  }
}

}  // namespace einloom
