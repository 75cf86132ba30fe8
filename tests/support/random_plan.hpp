// Random schedules that are legal for a graph, and their plans.
#pragma once

#include <einloom/graph/interpret.hpp>
#include <einloom/plan/default_schedule.hpp>
#include <einloom/plan/lower.hpp>

#include "support/random.hpp"

namespace einloom::detail::testing {

/// Moves some stages out of inner loops: those that write only scratch, as their producers in the nest do.
inline void hoist_stages(random_source& random, const plan& p, schedule& s) {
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
    if (stays[k] == 0 && random.one_in(2)) depth = smaller(depth, random.below(3));
    for_each_writer(k, [&](id writer, const access&) {
      choices[writer]->depth = smaller(choices[writer]->depth, depth);
    });
  }
}

/// `g` has been through the passes. One plan in four has the default schedule.
inline plan random_plan(random_source& random, const graph& g, const dense_arguments& given) {
  const auto inputs = static_cast<id>(given.inputs.size());
  if (random.one_in(4)) return lower(g, default_schedule(g), inputs);
  const auto limit = [&] { return random.pick({0, 0, 3, 10, 40, 200}); };
  schedule s = default_schedule(g, {limit(), limit(), limit()});
  for (nest_choice& nest : s.nests) {
    const bool cut = !random.one_in(3);
    for (index_t& step : nest.steps) step = cut ? random.pick({0, 0, 1, 2, 3, 5, 8, 19, 64}) : 0;
  }
  if (random.one_in(3)) hoist_stages(random, lower(g, s, inputs), s);
  return lower(g, s, inputs);
}

}  // namespace einloom::detail::testing
