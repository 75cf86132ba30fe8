// Whether the innermost axis that a plan wants for a buffer turns out to fill vectors.
#pragma once

#include <einloom/plan/binding.hpp>

namespace einloom::detail {

inline constexpr index_t least_innermost = 8;

/// The axis of a buffer that is to be innermost, or `none`.
inline int innermost_axis(const binding& b, id buffer) {
  const plan_buffer& own = b.program->buffers[buffer];
  if (own.innermost == none || own.kind == buffer_kind::result ||
      (own.kind == buffer_kind::scratch && b.nests[own.last_nest].small_groups))
    return none;
  return b.values[b.program->tuples[own.shape][own.innermost]] >= least_innermost ? own.innermost : none;
}

/// The axis of a stage that is innermost in the last buffer that it walks and that has such a wish, or else
/// the last of its result. It may be `none`.
inline id lane_axis(const binding& b, const stage& s) {
  const plan& p = *b.program;
  for (id a = s.accesses.end(); a-- > (s.folds() ? s.accesses.end() - 1 : s.accesses.first);) {
    const access& own = p.accesses[a];
    if (const int d = own.buffer == none ? none : innermost_axis(b, own.buffer); d != none)
      return p.plain_axis(p.tuples[own.index][d]);
  }
  const dims& written = p.tuples[p.accesses[s.accesses.end() - 1].index];
  return written.size == 0 ? none : p.plain_axis(written[written.size - 1]);
}

/// Whether a contraction of a nest has groups of a few filters, which are neither one vector nor one lane
/// each.
inline bool has_small_groups(const binding& b, id n) {
  const plan& p = *b.program;
  for (id s = p.nests[n].stages.first; s < p.nests[n].stages.end(); ++s) {
    const stage& own = p.stages[s];
    const id axis = own.kind == body::contract ? lane_axis(b, own) : none;
    for (id a = own.accesses.first; a < own.accesses.first + own.read_count && axis != none; ++a) {
      const dims& index = p.tuples[p.accesses[a].index];
      constexpr index_t origin[max_rank]{};
      for (int d = 0; d < index.size; ++d) {
        index_t run = least_innermost;
        if (follow(b.values, index[d], origin, axis, run).step == 0 && run < least_innermost) return true;
      }
    }
  }
  return false;
}

}  // namespace einloom::detail
