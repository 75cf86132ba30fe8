// Frozen scales and shifts that follow a contraction with frozen weights, such as a batch norm, go into the
// weights and one bias. That changes only rounding, and what is left of them runs once.
#pragma once

#include <einloom/graph/contraction_facts.hpp>
#include <einloom/graph/narrow_factors.hpp>
#include <einloom/passes/dead_code.hpp>
#include <einloom/passes/lifter.hpp>

namespace einloom::detail {

constexpr bool has_scoped_contraction(const graph& g) { return has_contraction(g) && has_scopes(g); }

class weight_folder : public lifter {
 public:
  constexpr explicit weight_folder(const graph& from)
      : lifter(from), uses_(from.use_counts()), forms_(from.nodes.size()) {}

  constexpr graph run() {
    for (id old = 0; old < source.nodes.size(); ++old) {
      const node n = carried(old);
      id better = none;
      for (int side = 0; side < 2 && better == none && may_fold(n); ++side) better = absorbed(old, n, side);
      replace(old, better != none ? better : nodes.push(n));
      if (n.contracts) forms_[old] = {weights_of(moved[old]) == none ? none : moved[old]};
    }
    return remove_dead_code(finish());
  }

 private:
  /// A contraction, plus a steady value or `none`.
  struct form {
    id sum = none, shift = none;
  };

  static constexpr bool may_fold(const node& n) {
    return (n.is(op::add) || n.is(op::subtract) || n.is(op::multiply) || n.is(op::divide)) &&
           kind_of(n.type) == kind::real && n.allows(technique::weight_folding) && n.request == none;
  }

  /// The steady factor, or `none`. Weights of 8 or 16 bits are left so, as scaled ones would need 32.
  constexpr id weights_of(id sum) {
    if (variation_of(sum).steady || !nodes[sum].allows(technique::hoisting)) return none;
    for (int side = 0; side < 2; ++side) {
      const id factor = nodes[nodes[sum].arguments[0]].arguments[side];
      if (narrow_factor_of(*this, factor).values != none) continue;
      if (variation_of(factor).steady && !is_widened(*this, behind_views(*this, factor))) return factor;
    }
    return none;
  }

  /// `n`, if its argument `side` has a form that can take in the other, or else `none`.
  constexpr id absorbed(id old, const node& n, int side) {
    const id from = source.nodes[old].arguments[side], other = n.arguments[1 - side];
    form made = forms_[from];
    if (made.sum == none || uses_[from] != 1 || source.nodes[from].name != none ||
        !variation_of(other).steady || (side == 1 && !row_of(n.operation).commutes) ||
        tuples[n.shape].size != rank_of(made.sum))
      return none;
    const id spread = in_domain(other, made.sum), weights = weights_of(made.sum);
    if ((long_axes(shape_of(spread)) & ~long_axes(shape_of(weights))) != 0) return none;
    const bool scales = n.is(op::multiply) || n.is(op::divide);
    // A scale that changes with each step would need a copy of the weights for each.
    if (scales && variation_of(other).scope > variation_of(weights).scope) return none;
    if (scales) made.sum = with_weights(made.sum, weights, map(n.operation, weights, spread));
    if (scales || made.shift != none) fired.push(technique::weight_folding);
    if (made.shift != none) {
      made.shift = map(n.operation, made.shift, other);
    } else if (!scales) {
      made.shift = n.is(op::add) ? other : map(op::negative, other);
    }
    forms_[old] = made;
    return expand(made.shift == none ? made.sum : map(op::add, made.sum, made.shift), dims(tuples[n.shape]));
  }

  /// `x`, which broadcasts to `sum`, with the axes of its terms.
  constexpr id in_domain(id x, id sum) {
    if (nodes[x].uniform) return x;
    const node own = nodes[sum];
    const int rank = rank_of(sum);
    x = insert_axes(*this, x, rank, all_axes(rank - rank_of(x)));
    return own.keepdims ? x : insert_axes(*this, x, rank_of(own.arguments[0]), own.axes);
  }

  constexpr id with_weights(id sum, id weights, id scaled) {
    node total = nodes[sum], product = nodes[total.arguments[0]];
    product.arguments[product.arguments[0] == weights ? 0 : 1] = scaled;
    product.shape = meet(product.shape, nodes[scaled].shape, "");
    total.arguments[0] = nodes.push(product);
    const id plain = reduce(reducer::sum, total.arguments[0], total.axes, total.keepdims);
    total.shape = nodes[plain].shape;
    nodes[plain] = total;
    return plain;
  }

  list<int> uses_;
  list<form> forms_;
};

constexpr graph fold_weights(const graph& g) { return weight_folder(g).run(); }

}  // namespace einloom::detail
