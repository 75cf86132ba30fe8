// What a row kernel is told about its chain.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <einloom/cuda/fold/flat_chain.hpp>
#include <einloom/cuda/fold/layout.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

template <class Stage, class Index, int Width>
struct step_arguments {
  stage_arguments<Stage, Index> stage;
  Index speeds[std::size_t{Width}]{};           ///< at which its axes move with each of the frame's
  Index advances[std::size_t{Stage::width}]{};  ///< between strands, along its axes
  Index gap = 0;                                ///< between lanes, along its `axis`
  int axis = 0;

  step_arguments(const frame& f, id step, const row_layout& layout) : stage(f.run(), f.task_of(step)) {
    for (int k = 0; k < Width; ++k) {
      const slope moving = f.motion(step, k);
      speeds[k] = static_cast<Index>(moving.step);
      if (moving.value == none) continue;
      if (layout.terms.axes.count != 0 && k == layout.terms.axes.axes[0])
        advances[moving.value] = static_cast<Index>(moving.step * layout.terms.advance());
      if (k != layout.lane_axis()) continue;
      axis = static_cast<int>(moving.value);
      gap = static_cast<Index>(moving.step * (layout.across ? layout.rows : layout.terms).stripe);
    }
  }
};

template <class Index, int Width>
struct team_arguments {
  course<Index, Width> rows, terms;
  team_shape team;
  int teams;              ///< in a block
  divisor<Index> groups;  ///< of rows: the blocks that take one part
  Index batches, all_batches, parts;
  std::byte* partials;  ///< the states of the parts
  std::uint64_t staged;
  int staging_bytes;
  bool across;
  bool merges = false;  ///< it counts the states of the parts, and no terms

  team_arguments(const row_layout& layout, std::byte* workspace)
      : rows(layout.rows),
        terms(layout.terms),
        team(layout.team),
        teams(layout.threads / layout.team.size),
        groups(layout.groups()),
        batches(static_cast<Index>(layout.batches)),
        all_batches(static_cast<Index>(layout.all_batches())),
        parts(static_cast<Index>(layout.parts)),
        partials(workspace),
        staged(layout.staged),
        staging_bytes(layout.staging_bytes),
        across(layout.across) {}
};

template <class Chain, class Index, class Steps = std::make_index_sequence<Chain::size>>
struct chain_arguments;

template <class Chain, class Index, std::size_t... K>
struct chain_arguments<Chain, Index, std::index_sequence<K...>>
    : cell<K, step_arguments<typename Chain::template step<K>::stage, Index, Chain::width>>... {
  template <std::size_t Step>
  using of_step = step_arguments<typename Chain::template step<Step>::stage, Index, Chain::width>;

  team_arguments<Index, Chain::width> work;

  chain_arguments(const frame& f, const row_layout& layout)
      : cell<K, of_step<K>>{{f, id{K}, layout}}..., work(layout, f.run().workspace()) {}

  template <std::size_t Step>
  EINLOOM_DEVICE const of_step<Step>& step() const {
    return static_cast<const cell<Step, of_step<Step>>&>(*this).item;
  }
};

}  // namespace einloom::detail::gpu

#endif
