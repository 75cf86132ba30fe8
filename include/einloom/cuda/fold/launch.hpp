// The launchers of a fold stage, and of a nest whose stages form a chain.
#pragma once

#include <einloom/cuda/fold/kernel.hpp>

namespace einloom::detail::gpu {

inline bool fits_narrow(const frame& f) {
  const chain& c = f.links();
  bool fits = f.points(c.rows) <= most_narrow / 2 && f.points(c.terms) <= most_narrow / 2;
  for (id step = 0; step < c.stages.count; ++step) fits = fits && fits_narrow(f.run(), f.task_of(step));
  return fits;
}

/// A kernel that counts in 64 bits is rare, and so is kept small.
constexpr int wide_share(int narrow_share) { return smaller(narrow_share, 2); }

struct fold_launch {
  bool is_narrow;
  row_layout layout;
  index_t largest_state = 0, all_states = 0;  ///< in bytes, for a share of the rows

  EINLOOM_NOINLINE explicit fold_launch(const frame& f) : is_narrow(fits_narrow(f)) {
    const chain& c = f.links();
    const plan& p = f.run().program();
    layout = is_narrow ? lay_out_frame(f, c.lanes, c.strands)
                       : lay_out_frame(f, wide_share(c.lanes), wide_share(c.strands));
    for (id h = 0; h < c.holding_count; ++h) {
      const stage& own = c.stage_at(p, c.holdings[h].step);
      const index_t bytes = layout.rows.lanes * state_bytes(p, own, c.holdings[h].slot, is_narrow ? 4 : 8);
      largest_state = larger(largest_state, bytes);
      all_states += bytes;
    }
  }

  index_t workspace_bytes() const {
    return layout.parts == 1 ? 0 : layout.rows.shares() * layout.parts * all_states;
  }

  launch_shape shape_of(const row_layout& own) const {
    const index_t each_warp =
        own.team.span() > warp_size ? own.team.pitch * largest_state : own.staging_bytes;
    return {own.groups() * own.parts, own.threads, own.threads / warp_size * each_warp};
  }
};

EINLOOM_NOINLINE inline index_t bind_chain(const execution& run, const chain& c) {
  const frame f(run, c, run.whole_stage(c.stages.first + c.lead));
  if (f.points(c.rows | c.terms) == 0 || !f.agrees()) return none;
  const fold_launch made(f);
  const bool suits = made.is_narrow && suits_one_kernel(f, made.layout) &&
                     made.shape_of(made.layout).shared_bytes <= run.limits.shared_per_block;
  return suits ? made.workspace_bytes() : none;
}

#ifdef EINLOOM_KERNELS

template <class Chain, class Index, int N, int Strands>
void launch_rows(const frame& f, const fold_launch& made) {
  if (made.layout.rows.shares() == 0) return;
  chain_arguments<Chain, Index> given(f, made.layout);
  launch(row_kernel<typename unaliased<Chain>::type, Index, N, Strands>, made.shape_of(made.layout),
         f.run().stream, given);
  if (made.layout.parts == 1) return;
  const row_layout merging = merging_layout(made.layout, f.run().limits);
  given.work = {merging, f.run().workspace()};
  given.work.parts = static_cast<Index>(made.layout.parts);
  given.work.merges = true;
  launch(row_kernel<typename unaliased<Chain>::type, Index, N, Strands>, made.shape_of(merging),
         f.run().stream, given);
}

template <class Source>
struct chain_launcher {
  static constexpr const auto& c = Source::value;
  static constexpr int lanes = c.lanes, strands = c.strands;

  static index_t bind_stage(const execution& run, const stage_task& task) {
    return fold_launch({run, c, task}).workspace_bytes();
  }
  static void launch_stage(const execution& run, const stage_task& task) {
    const frame f(run, c, task);
    const fold_launch made(f);
    if (made.is_narrow) return launch_rows<flat_chain_of<Source>, narrow, lanes, strands>(f, made);
    launch_rows<flat_chain_of<Source>, index_t, wide_share(lanes), wide_share(strands)>(f, made);
  }

  static index_t bind_nest(execution& run, id) { return bind_chain(run, c); }
  static void launch_nest(const execution& run, id) {
    const frame f(run, c, run.whole_stage(c.stages.first + c.lead));
    launch_rows<flat_chain_of<Source>, narrow, lanes, strands>(f, fold_launch(f));
  }
};

/// For any stage that folds.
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
