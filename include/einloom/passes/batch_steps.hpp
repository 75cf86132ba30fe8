// A product of a step's input with fixed weights, such as the input projection of a recurrent layer, becomes
// one product for all steps, before the scan. That reads the weights once. It is done only where the product
// goes into the state, whose size then bounds what is stored for each step.
#pragma once

#include <einloom/passes/dead_code.hpp>
#include <einloom/passes/lifter.hpp>

namespace einloom::detail {

constexpr bool has_scan(const graph& g) { return !g.scans.empty(); }

class step_batcher : public lifter {
 public:
  constexpr explicit step_batcher(const graph& from)
      : lifter(from), varies_(variations(from)), meets_state_(from.nodes.size()) {
    for (id n = from.nodes.size(); n-- > 0;) {
      const node& own = from.nodes[n];
      const bool passes = own.kind == node_kind::map || own.kind == node_kind::reindex;
      for (int k = 0; k < own.arity && passes && (varies_[n].recurrent || meets_state_[n]); ++k)
        meets_state_[own.arguments[k]] = true;
      // What a reduction takes in may be far larger than the state.
      if (own.kind == node_kind::reduce) varies_[own.arguments[0]].recurrent = false;
    }
  }

  constexpr graph run() {
    for (id old = 0; old < source.nodes.size(); ++old) {
      id n = nodes.push(carried(old));
      if (is_worth_batching(old))
        n = credit(technique::hoisting, slice_node(*this, lifted(n), 0, varies_[old].scope));
      replace(old, n);
    }
    return remove_dead_code(finish());
  }

 private:
  constexpr bool is_worth_batching(id old) const {
    const node& sum = source.nodes[old];
    if (!sum.contracts || !sum.allows(technique::hoisting) || !varies_[old].stepwise || !meets_state_[old])
      return false;
    const node& product = source.nodes[sum.arguments[0]];
    return varies_[product.arguments[0]].scope != varies_[product.arguments[1]].scope;
  }

  list<variation> varies_;
  list<bool> meets_state_;
};

constexpr graph batch_steps(const graph& g) { return step_batcher(g).run(); }

}  // namespace einloom::detail
