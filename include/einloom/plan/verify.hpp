// The invariants of a plan, on which `bind` and the back ends rely.
#pragma once

#include <einloom/plan/verify_stage.hpp>

namespace einloom::detail {

constexpr const char* verify_threads(const plan& p, const nest& n) {
  axis_set shared = 0;
  for (id k = 0; k < n.loops.count; ++k) {
    const loop& own = p.loops[n.loops.first + k];
    shared |= own.parallel ? only(k) : 0;
    if (own.fused && (k == 0 || !n.ordered || own.parallel != has(shared, k - 1)))
      return "a loop is wrongly fused";
  }
  if (n.bound_to_blocks && shared != all_axes(n.loops.count)) return "a loop of a grid is not parallel";
  if (shared != 0 && n.serial) return "a serial nest has a parallel loop";
  return is_one_run(shared) ? nullptr : "parallel loops are not neighbours";
}

constexpr const char* verify_scope(const plan& p, id n) {
  const nest& own = p.nests[n];
  if (own.within < set_up || own.within >= p.repeats.size()) return "there is no such scope";
  if (own.within == set_up && (n + 1 == p.nests.size() || (n != 0 && p.nests[n - 1].within != set_up)))
    return "the set-up does not come first";
  for (id r = own.within; r >= 0; r = p.repeats[r].parent) {
    if (!is_within(n, p.repeats[r].nests)) return "the nests of a repeat are not together";
  }
  const auto calls = [&](id k) { return p.stages[p.nests[k].stages.first].kind == body::opaque; };
  return own.joined && (n == 0 || calls(n) || calls(n - 1)) ? "a subprogram holds an opaque function"
                                                            : nullptr;
}

constexpr const char* verify_steps(const plan& p, id k) {
  const plan_buffer& own = p.buffers[k];
  if (own.kind != buffer_kind::slice && own.twin == none) return nullptr;
  if (!is_within(own.repeat, p.repeats.size())) return "there is no such repeat";
  const bool slices = own.kind == buffer_kind::slice;
  if (!is_within(slices ? own.whole : own.twin, slices ? k : p.buffers.size()))
    return "there is no such buffer";
  const plan_buffer& other = p.buffers[slices ? own.whole : own.twin];
  const int rank = p.tuples[own.shape].size + (slices ? 1 : 0);
  const bool fits = slices ? other.kind != buffer_kind::scratch && is_within(own.along, rank)
                           : own.kind == buffer_kind::temporary && other.twin == k && own.innermost == none;
  return fits && other.type == own.type && p.tuples[other.shape].size == rank
             ? nullptr
             : "a slice or a carry does not match its other buffer";
}

constexpr complaint verify(const plan& p) {
  if (const complaint found = verify_tables(p)) return found;
  if (p.stages.empty()) return {"a plan has no stage"};
  for (id k = 0; k < p.prelude.size(); ++k) {
    const instruction& i = p.prelude[k];
    if (const char* const text = verify_instruction(p, p.prelude.begin(), k)) return {text, k};
    if (i.kind < code_kind::apply || i.kind == code_kind::fold ||
        (i.kind == code_kind::index && !is_expression(p, i.slot, 0)) ||
        (i.kind == code_kind::store && !is_within(i.slot, p.uniform_count()))) {
      return {"the prelude is not uniform", k};
    }
  }
  for (id n = 0; n < p.nests.size(); ++n) {
    const list_range& loops = p.nests[n].loops;
    if (p.nests[n].stages.first != (n == 0 ? 0 : p.nests[n - 1].stages.end()) || p.nests[n].stages.count < 1)
      return {"a nest's stages do not follow the last one's", n};
    for (id k = loops.first; k < loops.end(); ++k) {
      if (!is_within(k, p.loops.size()) || p.loops[k].parent != (k == loops.first ? none : k - 1) ||
          p.loops[k].step < 0 || !is_expression(p, p.loops[k].extent, 0)) {
        return {"a loop is malformed", k};
      }
    }
    if (p.nests[n].chunk_step < 0 ||
        (p.nests[n].chunk_extent != none && !is_expression(p, p.nests[n].chunk_extent, 0)))
      return {"a chunk is malformed", n};
    if (const id s = p.nests[n].masked_stage;
        s != none && (!is_within(s, p.nests[n].stages) || p.stages[s].chunked == none))
      return {"a mask is not of a chunked stage", n};
    if (const char* const text = verify_threads(p, p.nests[n])) return {text, n};
    if (const char* const text = verify_scope(p, n)) return {text, n};
  }
  for (id k = 0; k < p.buffers.size(); ++k) {
    const plan_buffer& own = p.buffers[k];
    if (!is_tuple(p, own.shape, 0)) return {"a shape is malformed", k};
    if (own.innermost != none && !is_within(own.innermost, p.tuples[own.shape].size))
      return {"there is no such innermost axis", k};
    if (const char* const text = verify_steps(p, k)) return {text, k};
    if (own.kind == buffer_kind::slice && own.stage == none) continue;
    if (own.kind == buffer_kind::input ? own.stage != none : !is_within(own.stage, p.stages.size()))
      return {"an input is written, or another buffer is not", k};
  }
  for (id s = 0; s < p.stages.size(); ++s) {
    if (const char* const text = verify_stage(p, s)) return {text, s};
  }
  const plan_buffer* const results = p.buffers.begin() + p.count_of(buffer_kind::input);
  return verify_windows(p, p.count_of(buffer_kind::result),
                        [&](id r) { return p.tuples[results[r].shape].size; });
}

}  // namespace einloom::detail
