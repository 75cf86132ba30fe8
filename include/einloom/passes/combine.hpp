// Combines pairs of operations that are cheaper together: a product used once and its sum become an
// FMA, and the sine and cosine of one value share their range reduction.
#pragma once

#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

class combiner : public rewriter {
 public:
  constexpr explicit combiner(const graph& from)
      : rewriter(from),
        uses_(from.use_counts()),
        waves_(from.nodes.size()),
        circle_(from.nodes.size(), none) {
    for (const node& n : from.nodes) {
      has_loops_ = has_loops_ || !n.uniform;
      if (is_wave(n)) waves_[n.arguments[0]] |= n.operation == op::sin ? sine : cosine;
    }
  }

  constexpr id combined(id old) {
    const node n = carried(old);
    const node& original = source.nodes[old];
    if (is_wave(n) && waves_[original.arguments[0]] == (sine | cosine)) {
      id& circle = circle_[original.arguments[0]];
      if (circle == none) circle = credit(technique::strength_reduction, map(op::cis, n.arguments[0]));
      return map(n.operation == op::sin ? op::imag : op::real, circle);
    }
    const bool sums = n.is(op::add) || n.is(op::subtract);
    if (sums && kind_of(n.type) == kind::real && n.allows(technique::form_fma) && !is_hoisted(n)) {
      for (int side = 0; side < 2; ++side) {
        if (is_private_product(original.arguments[side], n))
          return credit(technique::form_fma, as_fma(n, side));
      }
    }
    return nodes.push(n);
  }

 private:
  static constexpr int sine = 1, cosine = 2;

  static constexpr bool is_wave(const node& n) {
    return (n.is(op::sin) || n.is(op::cos)) && kind_of(n.type) == kind::real &&
           n.allows(technique::strength_reduction) && n.allows(technique::vertical_fusion);
  }

  /// A graph of scalars alone has no loop to leave, and may be the inside of a user's.
  constexpr bool is_hoisted(const node& n) const { return n.uniform && has_loops_; }

  /// A product that something else also reads must be rounded alike for both: x * s - max(x * s) is 0.
  constexpr bool is_private_product(id old, const node& sum) const {
    const node& n = source.nodes[old];
    return n.is(op::multiply) && uses_[old] == 1 && !is_hoisted(n) && n.name == none &&
           n.allowed == sum.allowed && n.allows(technique::vertical_fusion) &&
           tuples[n.shape].size == tuples[sum.shape].size;
  }

  constexpr id as_fma(node sum, int side) {
    const node product = nodes[sum.arguments[side]];
    id factor = product.arguments[1], addend = sum.arguments[1 - side];
    if (sum.operation == op::subtract) {
      id& negated = side == 0 ? addend : factor;
      negated = map(op::negative, negated);
    }
    sum.operation = op::fma;
    sum.arity = 3;
    sum.arguments[0] = product.arguments[0];
    sum.arguments[1] = factor;
    sum.arguments[2] = addend;
    return nodes.push(sum);
  }

  list<int> uses_, waves_;
  list<id> circle_;
  bool has_loops_ = false;
};

constexpr graph combine(const graph& g) {
  combiner c(g);
  for (id n = 0; n < g.nodes.size(); ++n) c.replace(n, c.combined(n));
  return c.finish();
}

}  // namespace einloom::detail
