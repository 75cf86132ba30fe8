// The launchers of a stage that folds or runs, and of a nest whose stages form a chain.
#pragma once

#include <einloom/cuda/fold/kernel.hpp>
#include <einloom/cuda/fold/scan.hpp>
#include <einloom/plan/bind.hpp>

namespace einloom::detail::gpu {

inline bool fits_narrow(const frame& f) {
  const chain& c = f.links();
  bool fits = f.points(c.rows) <= most_narrow / 2 && f.points(c.terms) <= most_narrow / 2;
  for (id step = 0; step < c.stages.count; ++step) fits = fits && fits_narrow(f.run(), f.task_of(step));
  return fits;
}

/// A kernel that counts in 64 bits is rarely run, and so is kept small: it has one lane, and few strands.
constexpr int wide_strands(const chain& c) { return smaller(c.strands, 4); }

struct chain_launch {
  bool is_narrow;
  row_layout layout;
  index_t shared_state = 0, kept_state = 0;  ///< bytes of an entry in shared memory, and of a share's part

  EINLOOM_NOINLINE explicit chain_launch(const frame& f) : is_narrow(fits_narrow(f)) {
    const chain& c = f.links();
    const plan& p = f.run().program();
    const int lanes = is_narrow ? c.lanes : 1, strands = is_narrow ? c.strands : wide_strands(c);
    if (c.running != reducer::nothing) {
      layout = lay_out_scan(f, lanes, strands);
      const dtype type = p.accesses[c.stage_at(p, c.lead).accesses.end() - 1].type;
      kept_state =
          kind_of(type) == kind::complex ? sizeof(carry_of<type_of<dtype::c64>>) : sizeof(carry_of<float>);
      shared_state = strands * kept_state;
      return;
    }
    layout = lay_out_frame(f, lanes, strands);
    for (id h = 0; h < c.holding_count; ++h) {
      const stage& own = c.stage_at(p, c.holdings[h].step);
      const index_t bytes = layout.rows.lanes * state_bytes(p, own, c.holdings[h].slot, is_narrow ? 4 : 8);
      shared_state = larger(shared_state, bytes);
      kept_state += bytes;
    }
  }

  index_t workspace_bytes() const {
    return layout.parts == 1 ? 0 : layout.rows.shares() * layout.parts * kept_state;
  }

  launch_shape shape_of(const row_layout& own) const {
    const index_t each_warp = own.team.span() > warp_size ? own.team.pitch * shared_state : own.staging_bytes;
    return {own.groups() * own.parts, own.threads, own.threads / warp_size * each_warp};
  }
};

EINLOOM_NOINLINE inline index_t bind_chain(execution& run, const chain& c, id nest) {
  const plan& p = run.program();
  const frame f(run, c, run.whole_stage(c.stages.first + c.lead));
  if (f.points(c.rows | c.terms) == 0 || !f.agrees()) return none;
  // The layout follows the strides of the results, which change if one is diverted.
  run.bound.nests[nest].interleaved = true;
  for (id k = 0; k < p.buffers.size(); ++k) {
    if (p.buffers[k].stage != none && p.stages[p.buffers[k].stage].nest == nest) bind_result(run.bound, k);
  }
  const chain_launch made(f);
  const bool suits = made.is_narrow && suits_one_kernel(f, made.layout) &&
                     made.shape_of(made.layout).shared_bytes <= run.limits.shared_per_block;
  return suits ? made.workspace_bytes() : none;
}

#ifdef EINLOOM_KERNELS

/// Calls `start(shape, arguments)` for the chain's pass, and again if its parts are to be merged.
template <class Chain, class Index, class Start>
void start_chain(const frame& f, const chain_launch& made, Start start) {
  if (made.layout.rows.shares() == 0) return;
  chain_arguments<Chain, Index> given(f, made.layout);
  start(made.shape_of(made.layout), given);
  if (made.layout.parts == 1) return;
  const row_layout second =
      f.links().running == reducer::nothing ? merging_layout(made.layout, f.run().limits) : made.layout;
  given.work = {second, f.run().workspace()};
  given.work.parts = static_cast<Index>(made.layout.parts);
  given.work.merges = true;
  start(made.shape_of(second), given);
}

template <class Chain, reducer Running, class Index, int N, int Strands>
void launch_chain(const frame& f, const chain_launch& made) {
  void (*kernel)(chain_arguments<Chain, Index>) = nullptr;
  if constexpr (Running == reducer::nothing) {
    kernel = row_kernel<typename unaliased<Chain>::type, Index, N, Strands>;
  } else {
    kernel = scan_kernel<typename unaliased<Chain>::type, Running, Index, N, Strands>;
  }
  start_chain<Chain, Index>(f, made,
                            [&](const launch_shape& shape, const chain_arguments<Chain, Index>& given) {
                              launch(kernel, shape, f.run().stream, given);
                            });
}

template <class Source>
struct chain_launcher {
  static constexpr const auto& c = Source::value;
  static constexpr reducer running = c.running;
  static constexpr int lanes = c.lanes, strands = c.strands, few_strands = wide_strands(c);

  static index_t bind_stage(const execution& run, const stage_task& task) {
    return chain_launch({run, c, task}).workspace_bytes();
  }
  static void launch_stage(const execution& run, const stage_task& task) {
    const frame f(run, c, task);
    const chain_launch made(f);
    if (made.is_narrow) return launch_chain<flat_chain_of<Source>, running, narrow, lanes, strands>(f, made);
    launch_chain<flat_chain_of<Source>, running, index_t, 1, few_strands>(f, made);
  }

  static index_t bind_nest(execution& run, id nest) { return bind_chain(run, c, nest); }
  static void launch_nest(const execution& run, id) {
    const frame f(run, c, run.whole_stage(c.stages.first + c.lead));
    launch_chain<flat_chain_of<Source>, running, narrow, lanes, strands>(f, chain_launch(f));
  }
};

/// For any stage that folds or runs.
template <class Program, id Stage>
constexpr stage_launcher fold_launcher() {
  using own = chain_launcher<chain_source<Program, Stage, 1>>;
  return {&own::bind_stage, &own::launch_stage};
}

template <class Program, id Nest>
using nest_chain =
    chain_source<Program, Program::value.nests[Nest].stages.first, Program::value.nests[Nest].stages.count>;

template <class Program, id Nest>
constexpr bool is_row_nest() {
  if constexpr (Program::value.nests[Nest].stages.count > 1) {
    return nest_chain<Program, Nest>::value.stages.count != 0;
  } else {
    return false;
  }
}

template <class Program, id Nest>
constexpr nest_launcher row_launcher() {
  using own = chain_launcher<nest_chain<Program, Nest>>;
  return {&own::bind_nest, &own::launch_nest};
}

#endif

}  // namespace einloom::detail::gpu
