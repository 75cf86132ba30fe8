// How a function tells a derivative about itself, on handles. Nothing here adds a node unless a derivative is
// being traced.
#pragma once

#include <einloom/graph/signature.hpp>

namespace einloom::detail {

template <class X>
concept node_handle = handle<X> && !is_symbol<X>;

/// `x`, a node that nothing else uses yet, with a note.
template <class X>
constexpr X noted(const X& x, note_kind what) {
  if (x.owner->open_derivatives != 0) x.owner->notes.push({x.node, what});
  return x;
}

/// `y`, an element-wise function of `x`, whose derivative is what `slope()` gives.
template <class Y, class X, class Slope>
constexpr Y with_slope(const Y& y, const X& x, const Slope& slope) {
  if constexpr (node_handle<X> && kind_of(type_for<Y>.type) >= kind::real) {
    if (y.owner->open_derivatives == 0) return y;
    const id made = slope().node;
    y.owner->notes.push({y.node, note_kind::slope, x.node, made});
  }
  return y;
}

/// The nodes of the leaves of `x` that are tensors or floating scalars.
template <class Tree>
constexpr list<id> nodes_in(const Tree& x) {
  list<id> found;
  for_each_leaf(x, [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (node_handle<Leaf>) found.push(leaf.node);
  });
  return found;
}

/// `x` with `f(node)` for each of those, in order.
template <class Tree, class F>
constexpr Tree with_nodes(Tree x, F f) {
  for_each_leaf(x, [&]<class Leaf>(Leaf& leaf) {
    if constexpr (node_handle<Leaf>) leaf.node = f(leaf.node);
  });
  return x;
}

template <class Tree>
constexpr Tree blank_tree([[maybe_unused]] builder& b) {
  if constexpr (group<Tree>) {
    return [&]<class... Parts>(types<Parts...>) {
      return typename group_traits<Tree>::maker{}(blank_tree<Parts>(b)...);
    }(children_of<Tree>{});
  } else if constexpr (handle<Tree>) {
    return Tree(&b, zero);
  } else {
    return Tree{};
  }
}

/// A tree of handles from its `nodes`, converted to its types, and the values of its symbols, or else zeros.
template <class Tree>
constexpr Tree tree_from(builder& b, const list<id>& nodes, const list<id>& indices = {}) {
  Tree made = blank_tree<Tree>(b);
  id next_node = 0, next_index = 0;
  for_each_leaf(made, [&]<class Leaf>(Leaf& leaf) {
    if constexpr (is_symbol<Leaf>) {
      leaf.value = indices.empty() ? zero : indices[next_index++];
    } else if constexpr (handle<Leaf>) {
      leaf.node = b.cast(nodes[next_node++], type_for<Leaf>.type);
    }
  });
  return made;
}

/// The nodes of `x`. A rule is called after the open indices have closed, so each element gets an axis for
/// every one, and then lines up as a tensor does.
template <class Tree>
constexpr list<id> aligned_nodes_in(builder& b, const Tree& x) {
  list<id> found;
  bool elements = false, tensors = false;
  for_each_leaf(x, [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (is_symbol<Leaf>) {
      if (b.terms[leaf.value].axes != 0) elements = tensors = true;
    } else if constexpr (handle<Leaf>) {
      const int rank = b.rank_of(leaf.node),
                depth = rank == int{Leaf::rank} ? rank : larger(rank, b.scope.size);
      elements = elements || rank != int{Leaf::rank};
      tensors = tensors || Leaf::rank != 0;
      found.push(insert_axes(b, leaf.node, depth, all_axes(depth) & ~all_axes(rank)));
    }
  });
  if (elements && tensors) b.faults.push(fault::tensor_in_index_scope);
  if (elements && !tensors) mask_outside_bounds(b, found.begin(), found.size(), false);
  return found;
}

/// `results`, as those of a call on `operands` whose derivative comes from `rule`. The graph had
/// `first_name` names before the call.
template <class Operands, class Results>
constexpr Results ruled(builder& b, rule_kind how, list<id> (*rule)(builder&, const rule_frame&),
                        const Operands& operands, const Results& results, id first_name) {
  if (b.open_derivatives == 0 || (how == rule_kind::again && b.scope.size != 0)) return results;
  ruled_call made{how, rule, b.ruled_operands.size()};
  made.first_name = first_name;
  made.last_name = b.names.size();
  for (const id n : aligned_nodes_in(b, operands)) b.ruled_operands.push(n);
  made.operand_count = b.ruled_operands.size() - made.first_operand;
  for_each_leaf(operands, [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (is_symbol<Leaf>) b.ruled_operands.push(leaf.value);
  });
  made.index_count = b.ruled_operands.size() - made.first_operand - made.operand_count;
  const list<id> aligned = aligned_nodes_in(b, results);
  made.first_result = b.nodes.size();
  const Results own = with_nodes(results, [&](id) {
    b.notes.push({b.nodes.size(), note_kind::ruled, none, none, b.ruled_calls.size()});
    return b.alias_of(aligned[b.nodes.size() - made.first_result]);
  });
  made.result_count = b.nodes.size() - made.first_result;
  b.ruled_calls.push(made);
  return own;
}

template <class Body, class Operands>
constexpr list<id> trace_again(builder& b, const rule_frame& frame) {
  const auto operands = tree_from<Operands>(b, frame.operands, frame.indices);
  return nodes_in(as_handles(b, std::apply(Body{}, operands)));
}

/// `Body{}(given...)`. A backward derivative keeps none of its inner values, and calls it again.
template <class Body, class... Given>
constexpr auto recomputed_call(builder& b, const Given&... given) {
  const std::tuple<decltype(as_handles(b, given))...> operands{as_handles(b, given)...};
  const id first_name = b.names.size();
  const auto results = as_handles(b, std::apply(Body{}, operands));
  return ruled(b, rule_kind::again, &trace_again<Body, std::remove_const_t<decltype(operands)>>, operands,
               results, first_name);
}

}  // namespace einloom::detail
