// A plan computes cheap terms, such as masked scores, once for their maximum and again for their
// exponentials. In registers they cost nothing to keep, so the first step *relays* them to the others.
#pragma once

#include <einloom/cuda/attention/outline.hpp>

namespace einloom::detail::gpu::attention {

/// Slots that no stage has: of the relayed terms, and of a read that they make needless.
inline constexpr id relayed_slot = max_code_size - 1, needless_slot = max_code_size - 2;

/// The instruction whose values step `s` relays, or `none`.
constexpr id relayed_by(const plan& p, const nest_outline& outline, id s) {
  const dtype sums = p.code[p.stages[outline.steps[outline.products[1]].stage].code.end() - 1].type;
  for (id k = 0; k <= s; ++k) {
    const stage& own = p.stages[outline.steps[k].stage];
    const instruction& last = p.code[own.code.end() - 1];
    if (last.kind != code_kind::fold || last.how != reducer::max || last.type != sums) continue;
    return k == s && p.code[own.code.first + last.arguments[0]].kind == code_kind::apply ? last.arguments[0]
                                                                                         : none;
  }
  return none;
}

/// The instruction of the prelude that gives a stage's uniform.
constexpr id uniform_source(const plan& p, const stage& s, id slot) {
  for (const instruction& i : p.prelude) {
    if (i.kind == code_kind::store && i.slot == s.uniforms.first + slot) return i.arguments[0];
  }
  return none;
}

/// For each instruction of `later`, one of `earlier` that has its values, or `none`. Their axes are the same.
constexpr list<id> equal_instructions(const plan& p, const stage& later, const stage& earlier) {
  list<id> found(later.code.count, none);
  for (id k = 0; k < later.code.count; ++k) {
    const instruction& own = p.code[later.code.first + k];
    for (id j = 0; j < earlier.code.count && found[k] == none; ++j) {
      const instruction& other = p.code[earlier.code.first + j];
      bool same = own.kind == other.kind && own.type == other.type;
      if (same && own.kind == code_kind::load) {
        const access &a = p.accesses[later.accesses.first + own.slot],
                     &b = p.accesses[earlier.accesses.first + other.slot];
        same = a.buffer == b.buffer && a.index == b.index && a.guard == b.guard &&
               (a.looked_up | b.looked_up) == 0;
      } else if (same && own.kind == code_kind::uniform) {
        same = uniform_source(p, later, own.slot) == uniform_source(p, earlier, other.slot);
      } else {
        same = same && own.kind == code_kind::apply && own.operation == other.operation &&
               own.slot == other.slot;
        for (int a = 0; a < own.arity; ++a) same = same && found[own.arguments[a]] == other.arguments[a];
      }
      if (same) found[k] = j;
    }
  }
  return found;
}

/// Puts the relayed terms into `words`, which are the code of step `s`.
constexpr void take_relay(const plan& p, const nest_outline& outline, id s, word* words) {
  id from = 0;
  while (from < s && relayed_by(p, outline, from) == none) ++from;
  if (from == s || !(outline.steps[from].roles == outline.steps[s].roles)) return;
  const stage& own = p.stages[outline.steps[s].stage];
  const list<id> equal = equal_instructions(p, own, p.stages[outline.steps[from].stage]);
  list<bool> needed(own.code.count);
  for (id k = own.code.count; k-- > 0;) {
    const instruction& i = p.code[own.code.first + k];
    const bool relayed = equal[k] == relayed_by(p, outline, from);
    needed[k] = needed[k] || i.kind == code_kind::store || i.kind == code_kind::fold;
    if (relayed || !needed[k]) {
      words[k] = encode({code_kind::load, i.type, relayed ? relayed_slot : needless_slot}, sameness::unknown);
    } else {
      for (int a = 0; a < i.arity; ++a) needed[i.arguments[a]] = true;
    }
  }
}

}  // namespace einloom::detail::gpu::attention
