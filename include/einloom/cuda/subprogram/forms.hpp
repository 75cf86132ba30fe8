// How maps, folds, pipelines and attention join a subprogram. A *form* has its `bodies`, and a `join` that is
// a joiner.
//
// Few threads are resident in a subprogram, too few to fill the way to memory. So each form takes only work
// that is brief beside the launches that it saves.
#pragma once

#include <einloom/cuda/fold/launch.hpp>
#include <einloom/cuda/subprogram/bodies.hpp>
#include <einloom/cuda/subprogram/subprogram.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// Whether a multiprocessor's share of some `work` is at most two to this `power`.
inline bool is_brief(const execution& run, index_t work, int power) {
  return work <= index_t{run.limits.multiprocessors} << power;
}

inline constexpr int brief_points = 14;

template <class Stage>
struct map_form {
  using bodies = flat_list<map_body<Stage>>;

  static index_t join(const execution& run, const stage_task& task, subprogram* to) {
    const index_t points = element_count(task.extents, Stage::rank);
    if (!is_brief(run, points, brief_points) || !fits_narrow(run, task)) return none;
    if (to == nullptr || points == 0) return 0;
    const map_shape shape = shape_map(run, task);
    const map_arguments<Stage, narrow> given{
        {run, task}, {shape.axes, choose_lanes(run, task, shape, Stage::lanes)}, 0};
    to->start<map_body<Stage>>({divide_up(given.strands.total, subprogram_threads), subprogram_threads},
                               given);
    return 0;
  }
};

/// For a fold by itself, or a nest that is a chain.
template <class Source>
struct row_form {
  using body = row_body<flat_chain_of<Source>, Source::value.lanes, Source::value.strands>;
  using bodies = flat_list<body>;

  static index_t join(const execution& run, const stage_task&, subprogram* to) {
    const chain& c = Source::value;
    const bool is_nest = c.stages.count > 1;
    if (is_nest && !run.bound.nests[run.program().stages[c.stages.first].nest].interleaved) return none;
    execution narrowed = run;
    narrowed.limits.threads_per_block = subprogram_threads;
    const frame f(narrowed, c, run.whole_stage(c.stages.first + c.lead));
    if (!is_brief(run, larger(f.points(c.rows), f.points(c.rows | c.terms)), brief_points)) return none;
    const chain_launch made(f);
    if (!made.is_narrow || (is_nest && !suits_one_kernel(f, made.layout))) return none;
    if (to != nullptr) {
      start_chain<flat_chain_of<Source>, narrow>(
          f, made, [&](const launch_shape& shape, const typename body::arguments& given) {
            to->start<body>(shape, given);
          });
    }
    return made.workspace_bytes();
  }
};

/// For a nest of several stages in tiles.
template <class Program, id Nest>
struct pipeline_form {
  using own = tiled::tile_launcher<Program, Nest>;
  using body = pipeline_body<typename own::flat>;
  using bodies = flat_list<body>;

  static index_t join(const execution& run, const stage_task&, subprogram* to) {
    const plan& p = run.program();
    for (id s = p.nests[Nest].stages.first; s < p.nests[Nest].stages.end(); ++s) {
      if (!is_brief(run, element_count(run.bound.stages[s].extents, p.rank_of(p.stages[s])), brief_points))
        return none;
    }
    if (to == nullptr) return 0;
    typename own::room kept;
    tiled::tile_geometry shape = kept.geometry(run);
    shape.find_interiors();
    const index_t bytes = settle(shape, run.bound.nests[Nest]);
    typename body::arguments given{};
    given.describe(shape);
    to->start<body>({run.bound.nests[Nest].tile_count, subprogram_threads, bytes}, given);
    return 0;
  }
};

template <class Program, id Nest>
struct attention_form {
  using own = attention::attention_launcher<Program, Nest>;
  using body = attention_body<typename own::flat, typename own::small>;
  using bodies = flat_list<body>;

  static index_t join(const execution& run, const stage_task&, subprogram* to) {
    constexpr attention::layout_sizes layout = attention::sizes_of<typename own::small>();
    constexpr int warps = subprogram_threads / warp_size, brief_products = 22;
    if (!run.bound.nests[Nest].interleaved || layout.shared_bytes(warps) > run.limits.shared_per_block)
      return none;
    const attention::nest_sizes sizes(run, Nest, own::outline);
    const index_t blocks = sizes.blocks(layout, warps),
                  each =
                      saturating_multiply(warps * layout.warp_rows * sizes.keys, sizes.depth + layout.side);
    if (!is_brief(run, saturating_multiply(blocks, each), brief_products)) return none;
    if (to != nullptr) {
      to->start<body>(
          {blocks, subprogram_threads, layout.shared_bytes(warps)},
          attention::arguments_for<typename own::flat>(run, Nest, own::outline, sizes, layout, warps));
    }
    return 0;
  }
};

}  // namespace einloom::detail::gpu

#endif
