// Seeded trees that no compiler made, and times for them that follow a rule.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include <einloom/tune/dice.hpp>
#include <einloom/tune/features.hpp>

namespace einloom::detail::tuning::testing {

/// From 1 to 2^octaves, evenly in the logarithm.
inline double magnitude(dice& random, double octaves) { return std::exp2(octaves * random.fraction()); }

inline computation made_up_computation(dice& random) {
  computation c;
  c.body = static_cast<body_kind>(random.below(8));
  c.cost = magnitude(random, 4);
  c[operation_kind::add] = c.cost;
  c.least_points = 1e5;
  c.points = c.least_points * magnitude(random, 2);
  c.lanes = 8;
  c.steps = c.points / 8;
  c.rows = c.points / 16 / magnitude(random, 5);
  c.runs = c.rows / magnitude(random, 6);
  c.slides = random.chance(0.5);
  for (std::size_t k = 0, count = 2 + random.below(2); k < count; ++k) {
    tree_access& a = c.accesses.emplace_back();
    a.writes = k == 0;
    a.storage = static_cast<storage_kind>(random.below(3));
    a.route = random.chance(0.1) ? access_route::strided : access_route::direct;
    a.buffer_bytes = 4 * c.points;
    a.footprint = a.contiguous_bytes = a.buffer_bytes / c.runs;
  }
  return c;
}

/// It may have any number of loops and computations at each level, also none.
inline tree_loop made_up_loop(dice& random, int depth, double footprint) {
  tree_loop loop;
  loop.extent = magnitude(random, 3);
  loop.whole_footprint = footprint;
  loop.footprint = footprint / loop.extent;
  for (std::size_t k = random.below(depth == 0 ? 4 : 2); k > 0; --k)
    loop.computations.push_back(made_up_computation(random));
  for (std::size_t k = depth == 0 ? 0 : random.below(4); k > 0; --k)
    loop.loops.push_back(made_up_loop(random, depth - 1, loop.footprint));
  return loop;
}

inline loop_tree made_up_tree(dice& random, int depth = 3) {
  loop_tree tree{{}, made_up_loop(random, depth, 1e6)};
  tree.root.computations.push_back(made_up_computation(random));
  return tree;
}

/// A machine on which a computation that slides takes `penalty` times as long as its features suggest.
inline double made_up_seconds(const tree_loop& loop, double penalty) {
  double seconds = 0;
  for (const computation& c : loop.computations)
    seconds += (c.steps * c.cost + 30 * c.rows) * (c.slides ? penalty : 1) / 3e9;
  for (const tree_loop& inner : loop.loops) seconds += made_up_seconds(inner, penalty);
  return seconds;
}

inline loop_program made_up_program(std::uint64_t seed, double penalty = 6) {
  dice random(seed);
  const auto next = [&] {
    const loop_tree tree = made_up_tree(random, 1);
    return scheduled_tree{"", "", tree, made_up_seconds(tree.root, penalty), {}};
  };
  loop_program program{"made_up_" + std::to_string(seed), "made up", next(), {}};
  while (program.schedules.size() < 8) program.schedules.push_back(next());
  return program;
}

}  // namespace einloom::detail::tuning::testing
