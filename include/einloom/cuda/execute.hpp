// Binds a plan for a device, and queues its kernels. A nest is one fused kernel where that suits. Otherwise
// its scratch is spilled to the arena whole, and each stage is launched by itself.
#pragma once

#include <einloom/cuda/copy.hpp>
#include <einloom/cuda/subprogram/steps.hpp>
#include <einloom/plan/bind.hpp>
#include <einloom/plan/interior.hpp>
#include <einloom/plan/repeat.hpp>
#include <einloom/plan/single_write.hpp>

namespace einloom::detail::gpu {

constexpr index_t execution_bytes(const plan& p) {
  return binding::bytes_for(p) + carver::bytes_for<bool>(p.code.size() + p.accesses.size());
}

/// When stage `s` runs, relative to the fused kernel of its nest. Without one, all run before.
inline phase place_of(const execution& run, id s) {
  const id n = run.program().stages[s].nest;
  const phase* const places = run.table->nests[n].places;
  if (!run.bound.nests[n].interleaved) return phase::before;
  return places == nullptr ? phase::during : places[s - run.program().nests[n].stages.first];
}

template <class Visit>
void for_each_task(const execution& run, id n, phase when, Visit visit) {
  const plan& p = run.program();
  for (id s = p.nests[n].stages.first; s < p.nests[n].stages.end(); ++s) {
    const stage& own = p.stages[s];
    if (place_of(run, s) != when) continue;
    stage_task task = run.whole_stage(s);
    if (!run.bound.nests[n].ragged) {
      if (!copies_onto_itself(run.bound, s)) visit(task);
      continue;
    }
    for (id a = own.accesses.first + own.read_count; a < own.accesses.end(); ++a) {
      task.live = mark_single_write(p, own, a, run.marks);
      run.bound.values.extents(p.accesses[a].domain, task.extents);
      visit(task);
    }
  }
}

/// That of the stages which run by themselves.
inline void spill_scratch(execution& run, id n) {
  const plan& p = run.program();
  for (id s = p.nests[n].stages.first; s < p.nests[n].stages.end(); ++s) {
    for (id a = p.stages[s].accesses.first; a < p.stages[s].accesses.end(); ++a) {
      const id k = p.accesses[a].buffer;
      if (!p.is_scratch(p.accesses[a]) || run.bound.buffers[k].spilled || place_of(run, s) == phase::during)
        continue;
      run.bound.buffers[k].spilled = true;
      make_dense(run.bound, k);
      rebind_accesses_of(run.bound, k);
    }
  }
}

inline void find_interiors(binding& b, id n) {
  const list_range stages = b.program->nests[n].stages;
  for (id s = stages.first; s < stages.end(); ++s) {
    b.stages[s].interior = b.domain_of(s);
    if (!b.nests[n].ragged) find_interior(b, s);
  }
}

/// Until its nest is bound, scratch is nowhere: no step is taken in it, so none stands in the way of a merge.
inline void clear_scratch(binding& b) {
  const plan& p = *b.program;
  for (id a = 0; a < p.accesses.size(); ++a) {
    if (!p.is_scratch(p.accesses[a])) continue;
    b.accesses[a].form = {};
    b.accesses[a].affine = true;
    for (index_t& stride : b.buffers[p.accesses[a].buffer].place.strides) stride = 0;
  }
}

/// Returns the bytes of workspace that its fused kernel needs, if it has one.
inline index_t bind_nest(execution& run, id n) {
  binding& b = run.bound;
  const nest_launcher& fused = run.table->nests[n];
  if (fused.bind != nullptr && !b.nests[n].ragged) {
    b.nests[n].interleaved = true;
    spill_scratch(run, n);
    find_interiors(b, n);
    const index_t bytes = fused.bind(run, n);
    b.nests[n].interleaved = bytes != none;
    if (bytes != none) return bytes;
  }
  const list_range stages = run.program().nests[n].stages;
  b.nests[n].tile_count = b.nests[n].chunk_extent = b.nests[n].chunk = 1;
  b.nests[n].skips_masked = false;
  for (id s = stages.first; s < stages.end(); ++s) bind_stage(b, s);
  spill_scratch(run, n);
  find_interiors(b, n);
  return 0;
}

/// Diverting a result changes its strides, so it comes before any later nest finds an interior with them.
inline void place_results(execution& run, id n) {
  binding& b = run.bound;
  const plan& p = run.program();
  bool moved = false;
  for (id r = 0; r < p.buffers.size(); ++r) {
    if (p.buffers[r].stage == none || p.stages[p.buffers[r].stage].nest != n || b.buffers[r].diverted)
      continue;
    bind_result(b, r);
    moved = moved || b.buffers[r].diverted;
  }
  for (id s = p.nests[n].stages.first; s < p.nests[n].stages.end() && moved && !b.nests[n].ragged; ++s) {
    if (place_of(run, s) != phase::during) find_interior(b, s);
  }
}

constexpr bool looks_up(const plan& p) {
  for (const access& a : p.accesses) {
    if (a.looked_up != 0) return true;
  }
  return false;
}

inline index_t bytes_of(const binding& b, id buffer) {
  return element_count(b.buffers[buffer].place.shape, b.rank_of(buffer)) *
         size_of(b.program->buffers[buffer].type);
}

/// Everything but the arena. `storage` has `execution_bytes(p)` bytes, and lives as long as the result, as do
/// the other arguments.
[[gnu::cold]] inline execution bind_execution(const plan& p, const launcher_table& table,
                                              const index_values& values, const tensor_data* inputs,
                                              const destination* destinations, const any_scalar* uniforms,
                                              std::byte* storage) {
  carver memory{storage};
  execution run{bind_operands(p, values, inputs, destinations, memory),
                &table,
                destinations,
                uniforms,
                current_limits(),
                looks_up(p) ? fault_slot() : nullptr,
                memory.take<bool>(p.code.size() + p.accesses.size()),
                0,
                0,
                nullptr,
                nullptr};
  clear_scratch(run.bound);
  index_t workspace = 0;
  for (id n = 0; n < p.nests.size(); ++n) {
    workspace = larger(workspace, bind_nest(run, n));
    place_results(run, n);
  }
  plan_memory<false>(run.bound);
  for (id n = 0; n < p.nests.size(); ++n) {
    for (const phase when : {phase::before, phase::after}) {
      for_each_task(run, n, when, [&](const stage_task& task) {
        if (const auto bind = table.stages[task.stage].bind) workspace = larger(workspace, bind(run, task));
      });
    }
    workspace = larger(workspace, joined_workspace_bytes(run, n));
  }
  run.bytes = run.bound.shared_bytes;
  for (id k = 0; k < p.count_of(buffer_kind::input); ++k) {
    if (!run.is_in_arena(k)) continue;
    run.bound.buffers[k].offset = run.bytes;
    run.bytes += round_up(bytes_of(run.bound, k), cache_line);
  }
  run.workspace_offset = round_up(run.bytes, arena_alignment);
  if (workspace != 0) run.bytes = run.workspace_offset + workspace;
  return run;
}

inline void launch_nest(const execution& run, id n) {
  const auto launch_stage = [&](const stage_task& task) { run.table->stages[task.stage].launch(run, task); };
  for_each_task(run, n, phase::before, launch_stage);
  if (run.bound.nests[n].interleaved) run.table->nests[n].launch(run, n);
  for_each_task(run, n, phase::after, launch_stage);
}

/// `nests` are in no scan but those around them all.
EINLOOM_NOINLINE inline void launch_in_subprograms(const execution& run, list_range nests) {
  subprogram together(run);
  for (id n = nests.first, end = n; n < nests.end(); n = end) {
    together.clear();
    while (end < nests.end() && (end == n || run.program().nests[end].joined) && together.add(end)) ++end;
    if (end - n > 1 && together.launch()) continue;
    for (end = larger(end, n + 1); n < end; ++n) launch_nest(run, n);
  }
}

/// `nests` are all inside `within`, and cut no repeat in it.
inline void launch_nests(const execution& run, list_range nests, id within) {
  const plan& p = run.program();
  for (id n = nests.first, end = n; n < nests.end(); n = end) {
    while (end < nests.end() && repeat_at(p, end, within) == none) ++end;
    launch_in_subprograms(run, {n, end - n});
    if (end == nests.end()) return;
    const id r = repeat_at(p, end, within);
    end = p.repeats[r].nests.end();
    if (launch_all_steps(run, r)) continue;
    for (index_t step = 0; step < run.bound.values[p.repeats[r].count]; ++step) {
      enter_step(run.bound, r, step);
      launch_nests(run, p.repeats[r].nests, r);
      leave_step(run.bound, r);
    }
  }
}

#ifdef EINLOOM_KERNELS

/// `run` has its `memory` and `stream`. It is a template so that only a file that evaluates has the kernels.
template <bool Sends, int Threads = map_threads>
void execute(const execution& run, list_range nests) {
  const plan& p = run.program();
  const binding& b = run.bound;
  if constexpr (Sends) {
    for (id k = 0; k < p.count_of(buffer_kind::input); ++k) {
      if (run.is_in_arena(k) && b.buffers[k].place.data != nullptr)
        launch_parcels<Threads>(run, run.address_of(k), b.buffers[k].place.data, bytes_of(b, k));
    }
  }
  launch_nests(run, nests, none);
  if (nests.end() != p.nests.size()) return;
  for (id k = 0; k < p.buffers.size(); ++k) {
    if (!b.buffers[k].diverted) continue;
    tensor_data from = b.buffers[k].place;
    from.data = run.address_of(k);
    launch_copy<Threads>(run, window_of(b, k, run.destinations), from, b.rank_of(k),
                         size_of(p.buffers[k].type));
  }
}

#endif

}  // namespace einloom::detail::gpu
