// Moves index maps through element-wise work, until they cancel or reach a load. Transposes and
// broadcasts move towards the results, so low-rank values are computed at their own size. Slices move
// towards the inputs, so what they drop is never computed. Index maps that meet are composed.
#pragma once

#include <einloom/graph/movement.hpp>
#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

class sinker : public rewriter {
 public:
  constexpr explicit sinker(const graph& from)
      : rewriter(from), uses_(from.use_counts()), after_product_(from.nodes.size()) {}

  constexpr id sunk(id old) {
    const node n = carried(old);
    after_product_[old] = n.contracts;
    for (int k = 0; k < n.arity; ++k)
      after_product_[old] = after_product_[old] || after_product_[source.nodes[old].arguments[k]];
    // What a contraction makes is stored anyway, and better with its padding than masked in each read.
    if (n.kind == node_kind::reindex && after_product_[old] && is_padding(nodes[n.arguments[0]]))
      return nodes.push(n);
    id better = none;
    if (n.allows(technique::sinking) && n.kind == node_kind::map) better = after_work(n);
    if (n.allows(technique::sinking) && n.kind == node_kind::reindex) {
      better = picked(n);
      if (better == none)
        better = is_slice(n) && can_enter(source.nodes[old].arguments[0])
                     ? before_work(source.nodes[old].arguments[0], n, max_depth)
                     : composed(n);
    }
    return better == none ? nodes.push(n) : credit(technique::sinking, better);
  }

 private:
  /// How far a slice is followed here. Lowering takes it the rest of the way.
  static constexpr int max_depth = 16;

  /// Whether `n` reads some of its argument, and nothing twice. What also turns it is better left to its
  /// reader.
  constexpr bool is_slice(const node& n) {
    const dims index = tuples[n.index];
    axis_set seen = 0;
    for (int k = 0; k < index.size; ++k) {
      const ix_node term = terms[index[k]];
      if (!term.affine || (term.axes & (term.axes - 1)) != 0 || (term.axes != 0 && term.axes < seen))
        return false;
      seen |= term.axes;
    }
    return n.guard == one && seen == axes_of(identity(tuples[n.shape])) && !is_rearrangement(*this, n);
  }

  constexpr bool can_enter(id old) const {
    const node& n = source.nodes[old];
    return n.kind == node_kind::map && uses_[old] == 1 && n.name == none && !n.uniform &&
           n.allows(technique::sinking) && !is_padding(nodes[moved[old]]);
  }

  constexpr id composed(const node& outer) {
    const node inner = nodes[outer.arguments[0]];
    if (is_padding(inner) && is_slice(outer)) return inside_padding(outer, inner);
    if (inner.kind != node_kind::reindex || inner.name != none) return none;
    const dims at = tuples[outer.index];
    for (int k = 0; k < at.size; ++k) {
      // One reshape inside another is left apart, as its expressions would grow fast.
      if (!terms[at[k]].affine && !is_rearrangement(*this, inner)) return none;
    }
    const dims shape = tuples[outer.shape],
               index = tightened(*this, substitute(tuples[inner.index], at), shape);
    const ix guard = multiply(outer.guard, tightened(*this, substitute(inner.guard, at), shape));
    return reindex(inner.arguments[0], shape, index, guard);
  }

  /// A read that lies in one part of a concatenation, such as a plane of a stack, goes to that part.
  constexpr id picked(node read) {
    const id whole = read.arguments[0];
    for (;;) {
      const node choice = nodes[read.arguments[0]];
      if (!choice.is(op::where) || choice.name != none || !choice.allows(technique::sinking)) break;
      const node mask = nodes[choice.arguments[0]];
      if (mask.kind != node_kind::iota) break;
      const dims at = tuples[read.index], shape = tuples[choice.shape];
      const ix truth =
          substitute(tuples[mask.index][0], broadcast_index(at, shape, dims(tuples[mask.shape])));
      const id part = choice.arguments[truth == zero ? 2 : 1];
      if (!is_constant(truth) || nodes[part].shape != choice.shape) break;
      read.arguments[0] = part;
    }
    if (read.arguments[0] == whole) return none;
    const id joined = composed(read);
    return joined != none ? joined : nodes.push(read);
  }

  /// Whether `n` is a guarded read, with one value wherever the guard fails.
  constexpr bool is_padding(const node& n) const {
    if (!n.is(op::where) || n.name != none || !n.allows(technique::sinking)) return false;
    const node &mask = nodes[n.arguments[0]], &read = nodes[n.arguments[1]];
    return mask.kind == node_kind::iota && read.kind == node_kind::reindex && read.name == none &&
           read.shape == n.shape && tuples[mask.index][0] == read.guard && nodes[n.arguments[2]].uniform &&
           mask.name == none && tuples[mask.shape] == shape_along(tuples[n.shape], terms[read.guard].axes);
  }

  /// A slice of padding is a guarded read of its own, however many other slices there are.
  constexpr id inside_padding(node slice, const node& padding) {
    slice.arguments[0] = padding.arguments[1];
    const id read = composed(slice);
    return masked(*this, read, nodes[read].guard, padding.arguments[2]);
  }

  /// f(view(a), view(b)) as view(f(a, b)).
  constexpr id after_work(node n) {
    node view;
    for (int k = 0; k < n.arity; ++k) {
      const node& argument = nodes[n.arguments[k]];
      if (argument.uniform) continue;
      if (!is_rearrangement(*this, argument) || argument.name != none) return none;
      const id inner = nodes[argument.arguments[0]].shape;
      if (view.arity != 0 &&
          (argument.index != view.index || argument.shape != view.shape || inner != n.shape))
        return none;
      view = argument;
      n.shape = inner;
      n.arguments[k] = argument.arguments[0];
    }
    if (view.arity == 0) return none;
    n.name = none;
    view.arguments[0] = nodes.push(n);
    view.type = n.type;
    return append(view);
  }

  /// slice(f(a, b)) as f(slice(a), slice(b)), where `old` is f in the source.
  constexpr id before_work(id old, node slice, int depth) {
    if (depth == 0 || !can_enter(old)) {
      slice.arguments[0] = moved[old];
      slice.type = source.nodes[old].type;
      slice.name = none;
      const id joined = composed(slice);
      return joined != none ? joined : append(slice);
    }
    node n = source.nodes[old];
    const dims whole = tuples[n.shape], at = tuples[slice.index];
    for (int k = 0; k < n.arity; ++k) {
      const id argument = n.arguments[k];
      if (source.nodes[argument].uniform) {
        n.arguments[k] = moved[argument];
        continue;
      }
      node part = slice;
      part.index = intern(broadcast_index(at, whole, source.shape_of(argument)));
      // An operand that f broadcasts would grow if the slice went into it.
      n.arguments[k] = before_work(argument, part, is_slice_of(part, argument) ? depth - 1 : 0);
    }
    n.shape = slice.shape;
    return nodes.push(n);
  }

  constexpr bool is_slice_of(node part, id old) {
    part.arguments[0] = moved[old];
    return is_slice(part);
  }

  list<int> uses_;
  list<bool> after_product_;
};

constexpr graph sink(const graph& g) {
  sinker s(g);
  for (id n = 0; n < g.nodes.size(); ++n) s.replace(n, s.sunk(n));
  return s.finish();
}

}  // namespace einloom::detail
