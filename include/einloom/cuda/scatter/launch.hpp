// The launcher of a scatter stage. Both of its ways add in a fixed order, and use no atomic operation.
#pragma once

#include <einloom/cuda/fold/flat_chain.hpp>
#include <einloom/cuda/scatter/bins.hpp>
#include <einloom/cuda/scatter/runs.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

template <class Program, id Stage>
struct scatter_launcher {
  static constexpr const auto& c = chain_source<Program, Stage, 1>::value;
  using table = scatter_table<stage_of<Program, Stage>, c.rows, c.terms>;
  static constexpr int lanes = c.rows == 0 ? 1 : smaller(c.lanes, 4);
  static constexpr index_t total_bytes = sizeof(typename table::total);

  static index_t bind(const execution& run, const stage_task& task) {
    const frame f(run, c, task);
    if (f.points(c.rows | c.terms) == 0) return 0;
    const scatter_shape shape(f, lanes);
    const bin_layout few = bin_layout::choose(shape, total_bytes, run.limits);
    if (few.bins != 0) return index_t{few.bins} * few.blocks * round_up(total_bytes, 4);
    return run_launcher<table, lanes>(f, shape).workspace_bytes();
  }

  static void launch_any(const execution& run, const stage_task& task) {
    const frame f(run, c, task);
    if (f.points(c.rows | c.terms) == 0) return;
    const scatter_shape shape(f, lanes);
    const bin_layout few = bin_layout::choose(shape, total_bytes, run.limits);
    if (few.bins != 0) return launch_bins<table>(f, shape, few);
    run_launcher<table, lanes>(f, shape).launch_all();
  }
};

}  // namespace einloom::detail::gpu

#endif
