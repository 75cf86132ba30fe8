// Runs through the nests of a bound plan in order, with those of a scan once for each step. From step to step
// only addresses change: slices advance, and each carried buffer trades places with its twin.
#pragma once

#include <einloom/plan/binding.hpp>

namespace einloom::detail {

/// The repeat directly inside `within` that holds nest `n`, or `none`.
constexpr id repeat_at(const plan& p, id n, id within) {
  id r = p.nests[n].within;
  if (r == within || r == set_up) return none;
  while (p.repeats[r].parent != within) r = p.repeats[r].parent;
  return r;
}

/// How many times an evaluation runs nest `n`.
inline index_t runs_of(const binding& b, id n) {
  index_t runs = 1;
  for (id r = b.program->nests[n].within; r >= 0; r = b.program->repeats[r].parent)
    runs = saturating_multiply(runs, b.values[b.program->repeats[r].count]);
  return runs;
}

inline void enter_step(const binding& b, id r, index_t step) {
  const repeat& loop = b.program->repeats[r];
  const index_t position = loop.position(step, b.values[loop.count]);
  for (id k = 0; k < b.program->buffers.size(); ++k) {
    const plan_buffer& own = b.program->buffers[k];
    if (own.kind == buffer_kind::slice && own.repeat == r)
      b.buffers[k].offset = position * b.buffers[k].advance;
  }
}

inline void leave_step(const binding& b, id r) {
  for (id k = 0; k < b.program->buffers.size(); ++k) {
    const plan_buffer& own = b.program->buffers[k];
    if (own.twin < k || own.repeat != r) continue;
    const index_t place = b.buffers[k].offset;
    b.buffers[k].offset = b.buffers[own.twin].offset;
    b.buffers[own.twin].offset = place;
  }
}

/// Calls `visit(n)` each time that a nest is due. `nests` are all inside `within`, and cut no repeat in it.
template <class Visit>
void for_each_due_nest(const binding& b, list_range nests, id within, Visit& visit) {
  const plan& p = *b.program;
  for (id n = nests.first; n < nests.end();) {
    const id r = repeat_at(p, n, within);
    if (r == none) {
      visit(n++);
      continue;
    }
    for (index_t step = 0; step < b.values[p.repeats[r].count]; ++step) {
      enter_step(b, r, step);
      for_each_due_nest(b, p.repeats[r].nests, r, visit);
      leave_step(b, r);
    }
    n = p.repeats[r].nests.end();
  }
}

}  // namespace einloom::detail
