// `scan`, a recurrence over the first axis, and `freeze`, which marks what need not be read again.
#pragma once

#include <type_traits>
#include <utility>

#include <einloom/graph/scan.hpp>
#include <einloom/ops/tuple.hpp>

namespace einloom {
namespace detail {

template <class Group>
using children_of = decltype(unpack(std::declval<Group&>(), [](auto&... children) {
  return types<std::remove_cvref_t<decltype(children)>...>{};
}));

/// A carry starts with the type of its initial value or, if that is a weak scalar, of the `Next` one.
template <class Next, class Initial>
constexpr auto carried(builder& b, const Initial& initial, id scan) {
  if constexpr (group<Initial>) {
    return [&]<class... Parts>(types<Parts...>) {
      return unpack(initial, [&](const auto&... parts) {
        return typename group_traits<Initial>::maker{}(carried<Parts>(b, parts, scan)...);
      });
    }(children_of<Next>{});
  } else {
    using result = traced_like<std::conditional_t<Initial::weak, Next, Initial>, Initial::rank>;
    typed_node value = node_of(b, initial);
    value.node = tensor_node(b, initial);
    return result(&b, carry_node(b, convert_operand(b, value, type_for<result>.type, "scan"), scan));
  }
}

template <class... Leaves>
constexpr bool has_weak(types<Leaves...>) {
  return (Leaves::weak || ...);
}

template <class... Before, class... After>
constexpr bool check_carry(types<Before...>, types<After...>) {
  static_assert(sizeof...(Before) == sizeof...(After),
                "einloom: a step of scan must return a carry with the parts of the one that it is given");
  if constexpr (sizeof...(Before) == sizeof...(After)) {
    constexpr bool ranks = ((rank_for<Before> == rank_for<After>)&&...);
    constexpr bool kinds =
        ((Before::weak || kind_of(type_for<After>.type) <= kind_of(type_for<Before>.type)) && ...);
    static_assert(ranks, "einloom: a step of scan must keep the rank of its carry; start it with el::zeros");
    static_assert(kinds, "einloom: a step of scan would store into a carry of a lower kind; use el::cast<T>");
    return ranks && kinds;
  }
  return false;
}

template <class... Leaves>
constexpr bool check_sequences(types<Leaves...>) {
  constexpr bool axes = sizeof...(Leaves) != 0 && ((rank_for<Leaves> != 0) && ...);
  static_assert(axes, "einloom: scan runs over tensors with an axis or more, or over a number of steps");
  return axes;
}

template <class Results>
constexpr bool check_step() {
  constexpr bool pair = requires { requires group_traits<Results>::size == 2; };
  static_assert(pair, "einloom: a step of scan returns el::tuple(carry, y); y may be el::_");
  return pair;
}

template <class Group>
constexpr auto first_of(const Group& x) {
  return unpack(x, [](const auto& first, const auto&) { return first; });
}

/// What the steps leave of `y`: all of them, or an empty tuple for `_`.
template <class Y>
constexpr auto stacked(builder& b, const Y& y, id scan, id feedbacks) {
  return map_leaves(y, [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (handle<Leaf>) {
      static_assert(Leaf::rank < std::size_t{max_rank},
                    "einloom: scan would give more than el::max_rank axes");
      return traced_like<Leaf, Leaf::rank + 1>(&b, stacked_node(b, tensor_node(b, leaf), scan, feedbacks));
    } else {
      return tuple<>{};
    }
  });
}

template <class Carry, class Results>
constexpr auto finish_scan(builder& b, id scan, const Carry& carry, const Results& results) {
  list<id> carries;
  for_each_leaf(carry, [&](const auto& leaf) { carries.push(leaf.node); });
  return unpack(results, [&](const auto& next, const auto& y) {
    id feedbacks = none, position = 0;
    for_each_leaf(next, [&](const auto& leaf) {
      const id before = carries[position++];
      typed_node value = node_of(b, leaf);
      value.node = tensor_node(b, leaf);
      feedbacks =
          feedback_node(b, before, convert_operand(b, value, b.nodes[before].type, "scan"), feedbacks);
    });
    close_scan(b, scan);
    return tuple(
        map_leaves(carry, [&]<class Leaf>(
                              const Leaf& leaf) { return Leaf(&b, last_node(b, leaf.node, feedbacks)); }),
        stacked(b, y, scan, feedbacks));
  });
}

template <class Step, class Initial, class Sequences>
constexpr auto trace_scan(builder& b, const Step& step, const Initial& initial, const Sequences& xs) {
  if constexpr (!handle<Initial> && !group<Initial>) {
    static_assert(std::is_empty_v<Initial>, "einloom: a carry is made of tensors and scalars, or is el::_");
    const auto without = [&](tuple<>, const auto& x) {
      return unpack(static_cast<const decltype(step(initial, x))&>(step(initial, x)),
                    [](const auto&, const auto& y) { return tuple(tuple<>{}, y); });
    };
    return trace_scan(b, without, tuple<>{}, xs);
  } else if constexpr (is_symbol<Sequences>) {
    const dims steps{1, {b.maximum(xs.value, zero)}};
    const ix asked = xs.value;
    b.require(b.negation(b.less(asked, zero)), "scan", "the number of steps, %1, is negative", {1, {asked}});
    return trace_scan(b, step, initial, traced<index_t, 1>(&b, b.iota(b.identity(steps)[0], steps)));
  } else if constexpr (check_sequences(leaves_of<Sequences>{})) {
    dims first;
    for_each_leaf(xs, [&](const auto& leaf) {
      const dims own = b.shape_of(leaf.node);
      if (first.size == 0) first = own;
      b.require(b.equal(first[0], own[0]), "scan", "shapes %1 and %2 differ along the first axis", first,
                own);
    });
    if (b.open_axes != 0) b.faults.push(fault::tensor_in_index_scope);
    const id scan = open_scan(b, first[0]);
    const auto x = map_leaves(xs, [&]<class Leaf>(const Leaf& leaf) {
      return traced_like<Leaf, Leaf::rank - 1>(&b, slice_node(b, leaf.node, 0, scan));
    });
    using first_results = decltype(as_handles(b, step(initial, x)));
    if constexpr (check_step<first_results>()) {
      using next = decltype(first_of(std::declval<first_results>()));
      if constexpr (check_carry(leaves_of<Initial>{}, leaves_of<next>{})) {
        const auto carry =
            carried<std::conditional_t<has_weak(leaves_of<Initial>{}), next, Initial>>(b, initial, scan);
        return finish_scan(b, scan, carry, as_handles(b, step(carry, x)));
      } else {
        return tuple(initial, xs);
      }
    } else {
      return tuple(initial, xs);
    }
  } else {
    return tuple(initial, xs);
  }
}

template <class Step>
struct scan_function {
  template <class Initial, class Sequences>
  constexpr auto operator()(const Initial& initial, const Sequences& xs) const {
    return trace_scan(builder_of(initial, xs), Step{}, initial, xs);
  }
};

struct freeze_function {
  template <class X>
  constexpr X operator()(const X& x) const {
    builder& b = builder_of(x);
    list<id> values;
    for_each_leaf(x, [&]<class Leaf>(const Leaf& leaf) {
      if constexpr (handle<Leaf> && !is_symbol<Leaf>) values.push(leaf.node);
    });
    freeze_inputs(b, values);
    return x;
  }
};

}  // namespace detail

/// Calls `step(carry, x)` for each `x` along the first axis of `xs`, or for each index below a number of
/// steps. A step returns `tuple(next carry, y)`, and the scan `tuple(last carry, every y stacked)`. Each of
/// them may be a tuple or a struct of tensors. In a fused function, `step` may capture.
template <class Step, class Carry, class Sequences>
constexpr auto scan([[maybe_unused]] const Step& step, Carry&& carry, Sequences&& xs) {
  if constexpr (detail::has_handle<std::remove_cvref_t<Carry>> ||
                detail::has_handle<std::remove_cvref_t<Sequences>>) {
    detail::builder& b = detail::builder_of(carry, xs);
    return detail::trace_scan(b, step, detail::as_handles(b, carry), detail::as_handles(b, xs));
  } else {
    static_assert(std::is_empty_v<Step>,
                  "einloom: a step can capture only in a fused function, and if the carry or xs comes from "
                  "an argument");
    return detail::defer<detail::scan_function<Step>>(static_cast<Carry&&>(carry),
                                                      static_cast<Sequences&&>(xs));
  }
}

/// `x`, a tensor or a struct of them, with the promise that its elements will not change. `prepare` then does
/// all the work that needs nothing else, once.
template <class X>
constexpr auto freeze(X&& x) {
  return detail::call<detail::freeze_function>(static_cast<X&&>(x));
}

}  // namespace einloom
