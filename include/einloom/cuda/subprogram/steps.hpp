// All the steps of a scan as one cooperative launch.
#pragma once

#include <einloom/cuda/subprogram/subprogram.hpp>
#include <einloom/plan/repeat.hpp>

namespace einloom::detail::gpu {

/// Whether the plan lets repeat `r` be one subprogram. It then has no other inside it.
constexpr bool may_join_steps(const plan& p, id r) {
  const list_range nests = p.repeats[r].nests;
  for (id n = nests.first; n < nests.end(); ++n) {
    if (p.nests[n].within != r || (!p.nests[n].joined && (n != nests.first || nests.count == 1)))
      return false;
  }
  return true;
}

/// Gathers one step, and goes on to the next.
inline bool gather_step(const execution& run, id r, index_t step, subprogram& to) {
  const list_range nests = run.program().repeats[r].nests;
  enter_step(run.bound, r, step);
  id n = nests.first;
  while (n < nests.end() && to.add(n)) ++n;
  leave_step(run.bound, r);
  return n == nests.end();
}

/// Returns false, and has done nothing, if a step does not fit.
EINLOOM_NOINLINE inline bool launch_all_steps(const execution& run, id r) {
  const index_t steps = run.bound.values[run.program().repeats[r].count];
  const subprogram_table* const table = run.table->subprograms;
  if (table == nullptr || !table->repeats || steps < 2 || !may_join_steps(run.program(), r)) return false;
  // The third step is only looked at, so it need not exist.
  subprogram first(run, r), second(run, r), third(run, r);
  const bool gathered[] = {gather_step(run, r, 0, first), gather_step(run, r, 1, second),
                           gather_step(run, r, 2, third)};
  leave_step(run.bound, r);
  if (!gathered[0] || !gathered[1] || !gathered[2] || !first.repeat_like(second, third, steps) ||
      !first.launch())
    return false;
  if (steps % 2 != 0) leave_step(run.bound, r);
  return true;
}

}  // namespace einloom::detail::gpu
