// `scan`, a recurrence over the first axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <einloom/graph/scan.hpp>
#include <einloom/ops/fuse.hpp>
#include <einloom/ops/tuple.hpp>

namespace einloom {
namespace detail {

template <class Leaf>
constexpr id converted(builder& b, const Leaf& leaf, dtype type) {
  typed_node value = node_of(b, leaf);
  value.node = tensor_node(b, leaf);
  return convert_operand(b, value, type, "scan");
}

/// Each leaf has the element type of its part of `Model`.
template <class Model, class Initial>
constexpr auto carried(builder& b, const Initial& initial, id scan) {
  if constexpr (group<Initial>) {
    return [&]<class... Parts>(types<Parts...>) {
      return unpack(initial, [&](const auto&... parts) {
        return typename group_traits<Initial>::maker{}(carried<Parts>(b, parts, scan)...);
      });
    }(children_of<Model>{});
  } else {
    using result = traced_like<Model>;
    return result(&b, carry_node(b, converted(b, initial, type_for<result>.type), scan));
  }
}

/// Only its type counts: that of `Carry`, promoted with `Next` wherever `initial` has a weak scalar.
template <class Carry, class Next, class Initial>
constexpr auto promoted_carry(const Initial& initial) {
  if constexpr (group<Initial>) {
    return [&]<class... Before, class... After>(types<Before...>, types<After...>) {
      return unpack(initial, [](const auto&... parts) {
        return typename group_traits<Initial>::maker{}(promoted_carry<Before, After>(parts)...);
      });
    }(children_of<Carry>{}, children_of<Next>{});
  } else {
    constexpr operand_type before = type_for<Carry>, both = promote(before, type_for<Next>);
    if constexpr (!Initial::weak || (both.type == before.type && both.weak == before.weak)) {
      return Carry(initial.owner, none);
    } else {
      return traced<type_of<both.type>, 0, both.weak>(initial.owner, none);
    }
  }
}

/// `x` with handles for leaves, and an empty tuple for each `_`.
template <class X>
constexpr auto scanned(builder& b, const X& x) {
  const auto all = as_handles(b, x);
  return map_leaves(all, []<class Leaf>(const Leaf& leaf) {
    if constexpr (handle<Leaf>) {
      return leaf;
    } else {
      return tuple<>{};
    }
  });
}

/// A number of steps stands for their indices.
template <class Sequences>
constexpr auto as_sequences(builder& b, const Sequences& xs) {
  if constexpr (is_symbol<Sequences>) {
    // nvcc garbles a braced argument that depends on the template's parameters.
    const ix asked = xs.value;
    const dims steps{1, {b.maximum(asked, zero)}};
    b.require(b.negation(b.less(asked, zero)), "scan", "the number of steps, %1, is negative", {1, {asked}});
    return traced<index_t, 1>(&b, b.iota(b.identity(steps)[0], steps));
  } else {
    return xs;
  }
}

template <class Sequences>
constexpr auto slices_of(builder& b, const Sequences& xs, id scan) {
  return map_leaves(xs, [&]<class Leaf>(const Leaf& leaf) {
    return traced_like<Leaf, Leaf::rank - 1>(&b, slice_node(b, leaf.node, 0, scan));
  });
}

template <class X>
using scanned_type = decltype(scanned(std::declval<builder&>(), std::declval<X>()));
template <class Sequences>
using sequences_type =
    decltype(as_sequences(std::declval<builder&>(), std::declval<scanned_type<Sequences>>()));
template <class Sequences>
using slices_type =
    decltype(slices_of(std::declval<builder&>(), std::declval<sequences_type<Sequences>>(), 0));
template <class Step, class Initial, class Sequences>
using step_results = scanned_type<decltype(std::declval<const Step&>()(
    std::declval<const scanned_type<Initial>&>(), std::declval<const slices_type<Sequences>&>()))>;

template <class Next, class Y>
Next next_in(types<Next, Y>);
template <class Results>
using next_carry = decltype(next_in(children_of<Results>{}));

template <class... Leaves>
constexpr bool all_have_axes(types<Leaves...>) {
  return sizeof...(Leaves) != 0 && ((Leaves::rank != 0) && ...);
}

template <class... Leaves>
constexpr bool has_weak(types<Leaves...>) {
  return (Leaves::weak || ...);
}

enum class scan_fault : std::uint8_t { nothing, no_axis, no_pair, other_parts, other_rank, higher_kind };

template <class... Given, class... Before, class... After>
constexpr scan_fault fault_of_carry(types<Given...>, types<Before...>, types<After...>) {
  if constexpr (sizeof...(Before) != sizeof...(After)) {
    return scan_fault::other_parts;
  } else {
    if (((Before::rank != After::rank) || ...)) return scan_fault::other_rank;
    const bool fits =
        ((Given::weak || kind_of(type_for<After>.type) <= kind_of(type_for<Before>.type)) && ...);
    return fits ? scan_fault::nothing : scan_fault::higher_kind;
  }
}

template <class Initial, class Carry, class Results>
inline constexpr scan_fault fault_of_step = scan_fault::no_pair;
template <class Initial, class Carry, pair_like Results>
inline constexpr scan_fault fault_of_step<Initial, Carry, Results> =
    fault_of_carry(leaves_of<Initial>{}, leaves_of<Carry>{}, leaves_of<next_carry<Results>>{});

template <class Carry, scan_fault Fault>
struct settled_carry {
  using type = Carry;
  static constexpr scan_fault fault = Fault;
};

/// One part of a carry may feed another, so its weak scalars are promoted until a step changes none.
template <class Step, class Initial, class Sequences, class Carry = Initial>
constexpr auto settle_carry() {
  if constexpr (!all_have_axes(leaves_of<sequences_type<Sequences>>{})) {
    return settled_carry<Carry, scan_fault::no_axis>{};
  } else {
    using results = step_results<Step, Carry, Sequences>;
    constexpr scan_fault found = fault_of_step<Initial, Carry, results>;
    if constexpr (found != scan_fault::nothing || !has_weak(leaves_of<Initial>{})) {
      return settled_carry<Carry, found>{};
    } else {
      using wider = decltype(promoted_carry<Carry, next_carry<results>>(std::declval<Initial>()));
      if constexpr (std::is_same_v<wider, Carry>) {
        return settled_carry<Carry, found>{};
      } else {
        return settle_carry<Step, Initial, Sequences, wider>();
      }
    }
  }
}

template <class Carry, class Next, class Y>
constexpr auto finish_scan(builder& b, id scan, const Carry& carry, const Next& next, const Y& y) {
  list<id> carries;
  for_each_leaf(carry, [&](const auto& leaf) { carries.push(leaf.node); });
  id feedbacks = none, position = 0;
  for_each_leaf(next, [&](const auto& leaf) {
    const id before = carries[position++];
    feedbacks = feedback_node(b, before, converted(b, leaf, b.nodes[before].type), feedbacks);
  });
  // An extent has no node yet, and all that a step needs must come before its ends.
  const auto outputs = map_leaves(
      y, [&]<class Leaf>(const Leaf& leaf) { return traced_like<Leaf>(&b, tensor_node(b, leaf)); });
  close_scan(b, scan);
  const auto last = [&]<class Leaf>(const Leaf& leaf) {
    return Leaf(&b, last_node(b, leaf.node, feedbacks));
  };
  const auto stacked = [&]<class Leaf>(const Leaf& leaf) {
    static_assert(Leaf::rank < std::size_t{max_rank}, "einloom: scan would give more than el::max_rank axes");
    return traced_like<Leaf, Leaf::rank + 1>(&b, stacked_node(b, leaf.node, scan, feedbacks));
  };
  return tuple(map_leaves(carry, last), map_leaves(outputs, stacked));
}

template <class Step, class Initial, class Sequences>
constexpr auto trace_scan(const Step& step, const Initial& given, const Sequences& sequences) {
  builder& b = builder_of(given, sequences);
  const auto initial = scanned(b, given);
  const auto xs = as_sequences(b, scanned(b, sequences));
  dims first;
  for_each_leaf(xs, [&](const auto& leaf) {
    const dims own = b.shape_of(leaf.node);
    if (first.size == 0) first = own;
    b.require(b.equal(first[0], own[0]), "scan", "shapes %1 and %2 differ along the first axis", first, own);
  });
  if (b.open_axes != 0) b.faults.push(fault::tensor_in_index_scope);
  const id scan = open_scan(b, first[0]);
  const auto x = slices_of(b, xs, scan);
  using model = typename decltype(settle_carry<Step, scanned_type<Initial>, Sequences>())::type;
  const auto carry = carried<model>(b, initial, scan);
  const auto results = scanned(b, step(carry, x));
  return unpack(results,
                [&](const auto& next, const auto& y) { return finish_scan(b, scan, carry, next, y); });
}

template <class Step>
struct scan_function {
  template <class Initial, class Sequences>
  constexpr auto operator()(const Initial& initial, const Sequences& xs) const {
    return trace_scan(stateless_function<Step>(), initial, xs);
  }
};

}  // namespace detail

/// Calls `step(carry, x)` for each `x` along the first axis of `xs`, or for each index below a number of
/// steps. A step returns `tuple(next carry, y)`, and the scan `tuple(last carry, every y stacked)`. Each of
/// them may be a tuple or a struct of tensors. In a fused function, `step` may capture.
template <class Step, class Carry, class Sequences>
constexpr auto scan([[maybe_unused]] const Step& step, Carry&& carry, Sequences&& xs) {
  using detail::scan_fault;
  constexpr bool tracing =
      detail::has_handle<std::remove_cvref_t<Carry>> || detail::has_handle<std::remove_cvref_t<Sequences>>;
  static_assert(
      tracing || std::is_empty_v<Step>,
      "einloom: a step can capture only in a fused function, and if the carry or xs comes from an argument");
  if constexpr (tracing || std::is_empty_v<Step>) {
    using initial = detail::scanned_type<typename detail::parameter_for<tracing, Carry>::type>;
    using sequences = typename detail::parameter_for<tracing, Sequences>::type;
    constexpr scan_fault found = decltype(detail::settle_carry<Step, initial, sequences>())::fault;
    static_assert(found != scan_fault::no_axis,
                  "einloom: scan runs over tensors with an axis or more, or over a number of steps");
    static_assert(found != scan_fault::no_pair,
                  "einloom: a step of scan returns el::tuple(carry, y); y may be el::_");
    static_assert(found != scan_fault::other_parts,
                  "einloom: a step of scan must return a carry with the parts of the one that it is given");
    static_assert(found != scan_fault::other_rank,
                  "einloom: a step of scan must keep the rank of its carry; start it with el::zeros");
    static_assert(found != scan_fault::higher_kind,
                  "einloom: a step of scan would store into a carry of a lower kind; use el::cast<T>");
    if constexpr (found != scan_fault::nothing) {
      return 0;
    } else if constexpr (tracing) {
      return detail::trace_scan(step, carry, xs);
    } else {
      return detail::defer<detail::scan_function<Step>>(static_cast<Carry&&>(carry),
                                                        static_cast<Sequences&&>(xs));
    }
  } else {
    return 0;
  }
}

}  // namespace einloom
