// What one write of a stage needs, for a ragged nest, which computes each alone.
#pragma once

#include <einloom/plan/plan.hpp>

namespace einloom::detail {

/// Returns, for each access of `s`, whether write `a` needs it. `marks` has room for the plan's code and
/// accesses.
[[gnu::cold]] inline const bool* mark_single_write(const plan& p, const stage& s, id a, bool* marks) {
  bool *const needed = marks, *const live = marks + p.code.size();
  for (id k = 0; k < s.code.count; ++k) needed[k] = k == s.code.count - (s.accesses.end() - a);
  for (id k = 0; k < s.accesses.count; ++k) live[k] = false;
  for (id k = s.code.count; k-- > 0;) {
    const instruction& i = p.code[s.code.first + k];
    for (int argument = 0; needed[k] && argument < i.arity; ++argument) needed[i.arguments[argument]] = true;
    if (!needed[k] || i.kind == code_kind::apply || i.kind == code_kind::uniform) continue;
    live[i.slot] = true;
    const access& used = p.accesses[s.accesses.first + i.slot];
    for (int lookup = 0; lookup < __builtin_popcount(used.looked_up); ++lookup)
      live[used.lookups[lookup]] = true;
  }
  return live;
}

}  // namespace einloom::detail
