// Rounds the factors of a `float` contraction to the 16-bit type that its traits ask for. The casts go behind
// views and padding, so the result is the graph that 16-bit operands would have given.
#pragma once

#include <einloom/graph/contraction_facts.hpp>
#include <einloom/graph/narrow_factors.hpp>
#include <einloom/passes/dead_code.hpp>

namespace einloom::detail {

constexpr bool has_factors_to_round(const graph& g) {
  for (const node& n : g.nodes) {
    if (n.contracts && factor_dtype(n) != n.type) return true;
  }
  return false;
}

class factor_rounder : public rewriter {
 public:
  constexpr explicit factor_rounder(const graph& from)
      : rewriter(from), reader_(from.nodes.size(), none), rounded_(from.nodes.size(), none) {
    for (id n = 0; n < from.nodes.size(); ++n) {
      const node& sum = from.nodes[n];
      if (sum.contracts && factor_dtype(sum) != sum.type) reader_[sum.arguments[0]] = n;
    }
  }

  constexpr graph run() {
    for (id old = 0; old < source.nodes.size(); ++old) {
      node n = carried(old);
      for (int side = 0; side < 2 && reader_[old] != none; ++side) {
        const node& sum = source.nodes[reader_[old]];
        allowed = sum.allowed;
        n.arguments[side] = rounded(source.nodes[old].arguments[side], factor_dtype(sum));
      }
      replace(old, nodes.push(n));
    }
    return remove_dead_code(finish());
  }

 private:
  /// Whether `n` chooses between a guarded read and 0.
  constexpr bool pads_with_zeros(const node& n) const {
    if (!n.is(op::where)) return false;
    const node &read = source.nodes[n.arguments[1]], &fill = source.nodes[n.arguments[2]];
    return read.guard != one && fill.kind == node_kind::constant && constants[fill.slot] == any_scalar{};
  }

  /// Node `old` of the source, with only values of `type`. Contractions that share a factor share this too.
  constexpr id rounded(id old, dtype type) {
    const node& own = source.nodes[old];
    if (is_widened(source, old) && source.nodes[own.arguments[0]].type == type) return moved[old];
    // Both types hold any difference of two bytes.
    if (narrow_factor_of(source, old).values != none) return moved[old];
    if (own.request == none && (own.kind == node_kind::reindex || pads_with_zeros(own))) {
      const int inner = own.kind == node_kind::reindex ? 0 : 1;
      node n = nodes[moved[old]];
      n.arguments[inner] = rounded(own.arguments[inner], type);
      return n.arguments[inner] == moved[own.arguments[inner]] ? moved[old] : nodes.push(n);
    }
    if (rounded_[old] == none || nodes[rounded_[old]].arity == 0 ||
        nodes[nodes[rounded_[old]].arguments[0]].type != type) {
      fired.push(type == dtype::f16 ? technique::float16_factors : technique::bfloat16_factors);
      rounded_[old] = cast(cast(moved[old], type), dtype::f32);
    }
    return rounded_[old];
  }

  list<id> reader_;  ///< for a product, its contraction
  list<id> rounded_;
};

constexpr graph round_factors(const graph& g) { return factor_rounder(g).run(); }

}  // namespace einloom::detail
