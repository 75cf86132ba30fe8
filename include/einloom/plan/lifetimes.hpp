// The last step of lowering: which nests repeat, and from which nest to which each buffer is needed.
#pragma once

#include <einloom/plan/plan.hpp>

namespace einloom::detail {

constexpr void find_lifetimes(plan& p) {
  for (const scan_loop& scan : p.scans) p.repeats.push({scan, {}});
  for (id n = 0; n < p.nests.size(); ++n) {
    for (id r = p.nests[n].within; r >= 0; r = p.repeats[r].parent) {
      if (p.repeats[r].nests.count++ == 0) p.repeats[r].nests.first = n;
    }
  }
  for (const plan_buffer& own : p.buffers) {
    if (own.whole == none || own.stage == none) continue;
    p.buffers[own.whole].stage = own.stage;
    p.buffers[own.whole].write = own.write;
  }
  for (plan_buffer& own : p.buffers) {
    if (own.stage != none) own.first_nest = own.last_nest = p.stages[own.stage].nest;
  }
  // What the steps fill a slice at a time is needed from the first of them.
  for (const plan_buffer& own : p.buffers) {
    if (own.whole == none || own.stage == none) continue;
    p.buffers[own.whole].first_nest = p.repeats[own.repeat].nests.first;
    p.buffers[own.whole].last_nest = p.repeats[own.repeat].nests.end() - 1;
  }
  for (const stage& s : p.stages) {
    for (id a = s.accesses.first; a < s.accesses.end(); ++a) {
      if (p.accesses[a].buffer == none) continue;
      plan_buffer &part = p.buffers[p.accesses[a].buffer], &own = p.buffers[p.root_of(p.accesses[a].buffer)];
      part.last_nest = larger(part.last_nest, s.nest);
      const id writer = own.stage == none ? none : p.stages[own.stage].nest;
      const bool kept =
          writer != none && p.nests[writer].within == set_up && p.nests[s.nest].within != set_up;
      own.last_nest = larger(own.last_nest, kept ? p.nests.size() : p.span_of(s.nest, writer).end() - 1);
    }
  }
  for (plan_buffer& own : p.buffers) {
    if (own.twin == none) continue;
    own.first_nest = smaller(own.first_nest, p.buffers[own.twin].first_nest);
    own.last_nest =
        larger(larger(own.last_nest, p.buffers[own.twin].last_nest), p.repeats[own.repeat].nests.end() - 1);
  }
}

}  // namespace einloom::detail
