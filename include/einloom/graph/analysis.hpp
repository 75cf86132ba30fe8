// The analysis of a whole program, for people: how each operation depends on its operands, what bounds its
// speed, and which values are read more than once. The scheduler acts on the same facts, as far as it knows
// them without extents.
#pragma once

#include <einloom/graph/arguments.hpp>
#include <einloom/graph/contraction_facts.hpp>
#include <einloom/graph/narrow_factors.hpp>

namespace einloom::detail {

struct node_analysis {
  bool is_operation = false;  ///< it is no operand, view or scalar, and no part of another operation
  bool one_on_many = false;   ///< an element of its result needs many of an operand
  bool compute_bound =
      false;  ///< it does `least_intensity` operations or more for each element that it moves
  bool reused_in_space = false;  ///< two of its readers do not depend on each other
  bool reused_in_time = false;   ///< one reads it after another has, or in every step of a scan

  constexpr const char* dependence() const { return one_on_many ? "one-on-many" : "one-on-one"; }
  constexpr const char* character() const { return compute_bound ? "compute-bound" : "memory-bound"; }
  constexpr const char* reuse() const {
    if (reused_in_space) return reused_in_time ? "reuse in space and time" : "reuse in space";
    return reused_in_time ? "reuse in time" : nullptr;
  }
};

class analyser {
 public:
  static constexpr double least_intensity = 3;

  /// `g` has been through the passes.
  constexpr analyser(const graph& g, const index_t* values)
      : graph_(g), values_(values), found_(g.nodes.size()), part_(g.nodes.size()) {
    for (const node& n : g.nodes) {
      if (!n.contracts) continue;
      part_[n.arguments[0]] = true;
      for (int side = 0; side < 2; ++side) {
        const id factor = g.nodes[n.arguments[0]].arguments[side];
        for (id k = factor; k != operand_of_factor(g, factor); k = g.nodes[k].arguments[0]) part_[k] = true;
      }
    }
    for (id n = 0; n < g.nodes.size(); ++n) classify(n);
    for (id n = 0; n < g.nodes.size(); ++n) find_reuse(n);
  }

  constexpr const node_analysis& operator[](id n) const { return found_[n]; }

  /// The operations that read `n`, directly or through views.
  constexpr list<id> readers_of(id n) const {
    list<id> readers;
    for (id k = n + 1; k < graph_.nodes.size(); ++k) {
      bool reads = false;
      for (int a = 0; a < work_of(k).arity && found_[k].is_operation; ++a)
        reads = reads || behind_views(graph_, operand_of(k, a)) == n;
      if (reads) readers.push(k);
    }
    return readers;
  }

 private:
  /// A contraction's operands are those of its product.
  constexpr const node& work_of(id n) const {
    const node& own = graph_.nodes[n];
    return own.contracts ? graph_.nodes[own.arguments[0]] : own;
  }

  constexpr id operand_of(id n, int k) const {
    const id operand = work_of(n).arguments[k];
    return graph_.nodes[n].contracts ? operand_of_factor(graph_, operand) : operand;
  }

  constexpr double elements_of(id n) const {
    double count = 1;
    for (int k = 0; k < graph_.rank_of(n); ++k) count *= static_cast<double>(values_[graph_.shape_of(n)[k]]);
    return count;
  }

  constexpr void classify(id n) {
    const node& own = graph_.nodes[n];
    node_analysis& found = found_[n];
    found.is_operation =
        own.kind == node_kind::opaque ||
        (own.arity != 0 && !own.uniform && !part_[n] && own.kind != node_kind::reindex && !own.is_barrier());
    // The planner's own copies are not the program's work.
    if (own.is(op::cast) && own.name == none && graph_.nodes[own.arguments[0]].type == own.type)
      found.is_operation = false;
    if (!found.is_operation) return;
    found.one_on_many = own.kind != node_kind::map && own.kind != node_kind::gather;
    double moved = elements_of(n);
    for (int a = 0; a < work_of(n).arity; ++a) {
      const id operand = operand_of(n, a);
      moved += smaller(elements_of(operand), elements_of(behind_views(graph_, operand)));
    }
    const double each = own.contracts ? 2 : own.kind == node_kind::map ? row_of(own.operation).cost : 1;
    const double operations = each * elements_of(reduces(own) ? own.arguments[0] : n);
    found.compute_bound = own.has_value() && operations > 0 && operations >= least_intensity * moved;
  }

  constexpr void find_reuse(id n) {
    if (graph_.nodes[n].uniform || graph_.nodes[n].kind == node_kind::reindex) return;
    const list<id> readers = readers_of(n);
    for (const id reader : readers) {
      if (graph_.nodes[reader].within > larger(graph_.nodes[n].within, none)) found_[n].reused_in_time = true;
    }
    for (id first = 0; first + 1 < readers.size(); ++first) {
      list<bool> after(graph_.nodes.size());
      after[readers[first]] = true;
      for (id k = readers[first] + 1; k <= readers[readers.size() - 1]; ++k) {
        for (int a = 0; a < graph_.nodes[k].arity; ++a)
          after[k] = after[k] || after[graph_.nodes[k].arguments[a]];
      }
      for (id second = first + 1; second < readers.size(); ++second)
        (after[readers[second]] ? found_[n].reused_in_time : found_[n].reused_in_space) = true;
    }
  }

  const graph& graph_;
  const index_t* values_;
  list<node_analysis> found_;
  list<bool> part_;  ///< the products of contractions, and what widens their bytes
};

}  // namespace einloom::detail
