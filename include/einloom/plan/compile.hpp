// The whole compiler, from a traced graph to a plan, as steps of the constant evaluator.
#pragma once

#include <einloom/graph/signature.hpp>
#include <einloom/passes/pipeline.hpp>
#include <einloom/plan/default_schedule.hpp>
#include <einloom/plan/lower.hpp>

namespace einloom::detail {

template <class Optimised>
struct schedule_step {
  static constexpr id room = frozen<Optimised>.nodes.size();
  static constexpr resolved_schedule make() { return default_schedule(frozen<Optimised>); }
};

template <class Trace>
struct plan_step {
  using optimised = optimised_step<Trace>;
  static constexpr id room = frozen<optimised>.room();
  static constexpr plan make() {
    return lower(frozen<optimised>, frozen<schedule_step<optimised>>, Trace::inputs);
  }
};

/// Whether a graph does only element-wise work, on tensors that all have its results' rank. If those
/// tensors turn out to have one shape, every check of shapes holds and every access is to the same place.
constexpr bool is_pointwise(const graph& g) {
  const int rank = g.rank_of(g.results[0]);
  for (const node& n : g.nodes) {
    if (n.kind > node_kind::map || n.kind == node_kind::iota) return false;
    if (!n.uniform && g.tuples[n.shape].size != rank) return false;
  }
  for (const id n : g.results) {
    if (g.rank_of(n) != rank) return false;
  }
  for (const check& c : g.checks) {
    if (c.kind != check_kind::broadcast && c.kind != check_kind::fit) return false;
  }
  return true;
}

/// What a back end is given: the plan of a traced graph, as a constant.
template <class Trace>
struct program {
  static constexpr const auto& value = compact<plan_step<Trace>>;
  static constexpr bool pointwise =
      is_pointwise(frozen<Trace>) && value.stages.size() == 1 && value.count_of(buffer_kind::temporary) == 0;
};

}  // namespace einloom::detail
