// Random schedules that are legal for a graph, and their plans.
#pragma once

#include <einloom/graph/interpret.hpp>
#include <einloom/plan/default_schedule.hpp>
#include <einloom/plan/lower.hpp>

#include "support/random.hpp"

namespace einloom::detail::testing {

inline bool is_chunked(const resolved_schedule& s, id nest) {
  for (const stage_choice& own : s.stages) {
    if (own.nest == nest && own.chunked != none) return true;
  }
  return false;
}

/// Moves some stages out of inner loops: those that write only scratch, as their producers in the nest do.
inline void hoist_stages(random_source& random, const plan& p, resolved_schedule& s) {
  checked_vector<stage_choice*> choices;  // in the plan's order
  for (id n = 0; n < s.nests.size(); ++n) {
    for (stage_choice& choice : s.stages) {
      if (choice.nest == n) choices.push_back(&choice);
    }
  }
  const auto for_each_writer = [&](id k, auto visit) {
    for (id a = p.stages[k].accesses.first; a < p.stages[k].accesses.end(); ++a) {
      const id writer = p.accesses[a].buffer == none ? none : p.buffers[p.accesses[a].buffer].stage;
      if (writer != none && p.stages[writer].nest == p.stages[k].nest) visit(writer, p.accesses[a]);
    }
  };
  auto stays = checked_vector<char>::filled(p.stages.size());
  for (id k = 0; k < p.stages.size(); ++k) {
    for_each_writer(k, [&](id writer, const access& a) {
      if (stays[writer] != 0 || !p.is_scratch(a)) stays[k] = 1;
    });
  }
  for (id k = p.stages.size(); k-- > 0;) {
    int& depth = choices[k]->depth;
    if (stays[k] == 0 && !is_chunked(s, p.stages[k].nest) && random.one_in(2))
      depth = smaller(depth, random.below(3));
    for_each_writer(k, [&](id writer, const access&) {
      choices[writer]->depth = smaller(choices[writer]->depth, depth);
    });
  }
}

/// Some of `axes`, in any order.
inline dims random_order(random_source& random, axis_set axes, bool all) {
  const dims shuffled = random.permutation(max_rank);
  dims order;
  for (int k = 0; k < shuffled.size; ++k) {
    if (has(axes, shuffled[k]) && (all || !random.one_in(3))) order.push(shuffled[k]);
  }
  return order;
}

inline void order_loops(random_source& random, nest_choice& nest) {
  nest.order = random_order(random, nest.loops, true);
  nest.serial = random.one_in(6);
  if (nest.serial || nest.order.size == 0 || random.one_in(2)) return;
  const int first = random.below(nest.order.size), last = random.between(first, nest.order.size - 1);
  for (int k = first; k <= last; ++k) nest.parallel |= only(nest.order[k]);
}

inline sweep_choice random_sweep(random_source& random, int rank, axis_set reduced) {
  sweep_choice sweep;
  if (rank == 0) return sweep;
  if (random.one_in(2)) sweep.order = random_order(random, all_axes(rank), false);
  if (sweep.order.size != 0 || random.one_in(2))
    sweep.vector_axis = sweep.order.size != 0 ? sweep.order[sweep.order.size - 1] : random.below(rank);
  if (sweep.vector_axis != none) sweep.vectors = random.pick({0, 0, 1, 2, 3, 4});
  if (const int axis = random.below(rank);
      axis != sweep.vector_axis && !has(reduced, axis) && random.one_in(2)) {
    sweep.jam_axis = axis;
    sweep.jam = random.pick({1, 2, 3, 4, 6});
  }
  if (reduced != 0) sweep.reduced_block = random.pick({0, 0, 1, 3, 8, 50});
  return sweep;
}

/// Gives some stages inner loops, and lets some of those that write only scratch slide.
inline void vary_stages(random_source& random, const graph& g, resolved_schedule& s) {
  for (id k = 0; k < s.stages.size(); ++k) {
    axis_set reduced = 0;
    bool whole = false, running = false;
    for (id n = 0; n < g.nodes.size(); ++n) {
      if (s.nodes[n].stage != k) continue;
      whole = whole || s.nodes[n].whole;
      running = running || g.nodes[n].kind == node_kind::prefix;
      if (reduces(g.nodes[n])) reduced = g.nodes[n].axes;
    }
    s.stages[k].slides = !whole && !is_chunked(s, s.stages[k].nest) && !random.one_in(3);
    if (random.one_in(2)) s.stages[k].sweep = random_sweep(random, s.stages[k].follows.size, reduced);
    if (running) s.stages[k].sweep.reduced_block = 0;
  }
}

/// `g` has been through the passes. One plan in four has the default schedule.
inline plan random_plan(random_source& random, const graph& g, const dense_arguments& given) {
  const auto inputs = static_cast<id>(given.inputs.size());
  if (random.one_in(4)) return lower(g, default_schedule(g), inputs);
  const auto limit = [&] { return random.pick({0, 0, 3, 10, 40, 200}); };
  resolved_schedule s = default_schedule(g, {{limit(), limit(), limit()}});
  for (nest_choice& nest : s.nests) {
    const bool cut = !random.one_in(3);
    for (index_t& step : nest.steps) step = cut ? random.pick({0, 0, 1, 2, 3, 5, 8, 19, 64}) : 0;
    if (random.one_in(2)) order_loops(random, nest);
    nest.chunk = random.pick({0, 1, 2, 3, 7, 20});
  }
  if (random.one_in(2)) vary_stages(random, g, s);
  if (random.one_in(3)) hoist_stages(random, lower(g, s, inputs), s);
  return lower(g, s, inputs);
}

}  // namespace einloom::detail::testing
