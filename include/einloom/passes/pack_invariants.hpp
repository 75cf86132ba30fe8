// A factor that changes less often than its contraction is copied into panels where it does change: before
// the scan, or when the program is prepared. Slices of frozen weights are packed for all steps at once.
#pragma once

#include <einloom/graph/contraction_facts.hpp>
#include <einloom/graph/narrow_factors.hpp>
#include <einloom/graph/panels.hpp>
#include <einloom/passes/dead_code.hpp>
#include <einloom/passes/lifter.hpp>

namespace einloom::detail {

class invariant_packer : public lifter {
 public:
  constexpr explicit invariant_packer(const graph& from) : lifter(from), reader_(from.nodes.size(), none) {
    for (id n = 0; n < from.nodes.size(); ++n) {
      const node& sum = from.nodes[n];
      if (sum.contracts && sum.allows(technique::hoisting) && sum.allows(technique::layout) &&
          sum.request == none)
        reader_[sum.arguments[0]] = n;
    }
  }

  constexpr graph run() {
    for (id old = 0; old < source.nodes.size(); ++old) {
      node n = carried(old);
      for (int side = 0; side < 2 && reader_[old] != none; ++side) {
        const node& sum = source.nodes[reader_[old]];
        allowed = sum.allowed;
        // Of a narrow factor, only the bytes are packed.
        const narrow_factor narrow = narrow_factor_of(*this, n.arguments[side]);
        const id factor = operand_of_factor(*this, n.arguments[side]);
        if (!is_worth_packing(factor, n.arguments[1 - side], sum.axes)) continue;
        const id made = credit(technique::layout, packed(factor, n.arguments[1 - side], sum));
        n.arguments[side] =
            narrow.values != none ? widened_factor(*this, {made, narrow.zero_point}, n.type) : made;
        break;
      }
      replace(old, nodes.push(n));
    }
    return remove_dead_code(finish());
  }

 private:
  constexpr bool is_worth_packing(id factor, id other, axis_set summed) {
    const variation own = variation_of(factor), theirs = variation_of(other);
    const axis_set axes = long_axes(shape_of(factor));
    const bool rarer = own.scope < theirs.scope || (!theirs.steady && is_worth_lifting(factor));
    // A view that is not affine is most likely of panels already.
    const bool is_packed =
        nodes[factor].kind == node_kind::reindex && !is_affine(tuples[nodes[factor].index]);
    return rarer && !is_packed && (axes & ~summed) != 0 && __builtin_popcount(axes) + 2 <= max_rank &&
           is_compact(factor, summed) && nodes[behind_views(*this, factor)].request == none;
  }

  constexpr bool is_worth_lifting(id n) {
    const variation own = variation_of(n);
    return own.steady && own.stepwise && is_sized_by_slice(n, own.scope);
  }

  /// Whether `n` is no larger than a slice that it reads, so that all its steps take no more than `xs` does.
  constexpr bool is_sized_by_slice(id n, id scan) {
    const node& own = nodes[n];
    if (variation_of(n).scope != scan) return false;
    if (own.kind == node_kind::slice) return true;
    const axis_set axes = long_axes(shape_of(n));
    if (own.kind == node_kind::reindex)
      return (axes & ~axes_of(tuples[own.index])) == 0 && is_sized_by_slice(own.arguments[0], scan);
    for (int k = 0; k < own.arity; ++k) {
      const id from = own.arguments[k];
      if (__builtin_popcount(long_axes(shape_of(from))) >= __builtin_popcount(axes) &&
          is_sized_by_slice(from, scan))
        return true;
    }
    return false;
  }

  constexpr bool is_affine(const dims& index) const {
    for (int d = 0; d < index.size; ++d) {
      if (!terms[index[d]].affine) return false;
    }
    return true;
  }

  /// Whether no window or broadcast makes a factor larger than what it reads.
  constexpr bool is_compact(id n, axis_set summed) const {
    const node& own = nodes[n];
    if (own.kind == node_kind::map)
      return own.uniform ||
             (is_compact(own.arguments[0], summed) && is_compact(own.arguments[own.arity - 1], summed));
    if (own.kind != node_kind::reindex) return true;
    const dims& index = tuples[own.index];
    return window_components(*this, index, summed) == 0 &&
           (long_axes(tuples[own.shape]) & ~axes_of(index)) == 0;
  }

  /// A view with the extents of its argument wherever it might stretch that.
  constexpr id unstretched(id n) {
    const node view = nodes[n];
    if (view.kind != node_kind::reindex || view.guard != one) return n;
    dims shape = tuples[view.shape], index = tuples[view.index];
    for (int d = 0; d < index.size; ++d) {
      const id k = plain_axis(index[d]);
      if (k == none || terms[index[d]].kind != ix_kind::stretch || has(axes_of(without_axis(index, d)), k))
        continue;
      shape[k] = shape_of(view.arguments[0])[d];
      index[d] = axis(k);
    }
    return shape == tuples[view.shape] ? n : reindex(view.arguments[0], shape, index);
  }

  static constexpr int nth_axis(axis_set axes, int n) {
    while (n-- > 0) axes &= axes - 1;
    return __builtin_ctz(axes);
  }

  constexpr id packed(id stretched, id other, const node& sum) {
    const id factor = unstretched(stretched);
    const dims shape = shape_of(factor);
    const axis_set axes = long_axes(shape_of(stretched)), kept_axes = axes & ~sum.axes,
                   own_axes = kept_axes & ~long_axes(shape_of(other)), units = all_axes(shape.size) & ~axes;
    const int columns = 31 - __builtin_clz(own_axes != 0 ? own_axes : kept_axes);
    const int along = __builtin_popcount(axes & all_axes(columns));
    const id narrow = without_widening(factor);
    const bool rounds = nodes[narrow].type == dtype::f32;
    const id dense = remove_axes(*this, rounds ? cast(narrow, factor_dtype(sum)) : narrow, units);
    const dims extents = shape_of(dense);
    const int last = quad_axis(along, extents.size);
    const bool in_quads =
        packs_in_quads(nodes[dense].type, extents.size) && has(sum.axes, nth_axis(axes, last));
    const ix width = minimum(maximum(shape[columns], one), number(panel_width(nodes[dense].type)));
    const id panels =
        copy_of(in_quads ? to_quads(*this, dense, along) : to_panels(*this, dense, along, width));
    nodes[panels].packs = true;
    const id read = in_quads ? from_quads(*this, outermost(panels), along, shape[columns], extents[last])
                             : from_panels(*this, outermost(panels), along, shape[columns], width);
    return expand(insert_axes(*this, cast(read, nodes[factor].type), shape.size, units), shape_of(stretched));
  }

  /// Weights of 16 bits are packed as they are.
  constexpr id without_widening(id factor) {
    node view = nodes[factor];
    if (is_widened(*this, factor)) return view.arguments[0];
    if (view.kind != node_kind::reindex || !is_widened(*this, view.arguments[0])) return factor;
    view.arguments[0] = nodes[view.arguments[0]].arguments[0];
    view.type = nodes[view.arguments[0]].type;
    return nodes.push(view);
  }

  constexpr id outermost(id n) {
    if (!is_worth_lifting(n)) return n;
    const id scan = variation_of(n).scope;
    return slice_node(*this, outermost(lifted(n)), 0, scan);
  }

  list<id> reader_;  ///< for a product, its contraction
};

constexpr graph pack_invariants(const graph& g) { return invariant_packer(g).run(); }

}  // namespace einloom::detail
