// The usual kernel of an element-wise stage: a grid-stride loop over its strands.
#pragma once

#include <utility>

#include <einloom/cuda/launch.hpp>
#include <einloom/cuda/walk.hpp>

namespace einloom::detail::gpu {

inline constexpr int map_threads = 256;

/// Enough blocks that the last ones to finish hardly matter; threads loop over any more work.
inline index_t most_blocks(const device_limits& limits) { return index_t{limits.multiprocessors} * 512; }

struct map_shape {
  arrangement axes;
  int crossed = none;  ///< the place of an axis along which some read is contiguous, if it is not the first
};

inline map_shape shape_map(const execution& run, const stage_task& task) {
  map_shape shape{arrange(run, task, ~0U, ordering::by_writes)};
  for_each_trail(run, task, [&](const trail& each) {
    for (int k = 1; k < shape.axes.count && !each.writes && each.plain; ++k) {
      if (magnitude(each.form->steps[shape.axes.axes[k]]) == 1 &&
          magnitude(each.form->steps[shape.axes.axes[0]]) > 1)
        shape.crossed = k;
    }
  });
  return shape;
}

inline lane_choice choose_lanes(const execution& run, const stage_task& task, const map_shape& shape,
                                int lanes) {
  const arrangement& axes = shape.axes;
  if (axes.count == 0) return {lanes};
  // One thread then reads the neighbours that share a sector.
  if (shape.crossed != none && axes.extents[shape.crossed] < warp_size) return {lanes, shape.crossed, false};
  // Adjacent lanes of a stepped or reversed operand would each ask for the sectors of all of them.
  bool stepped = false;
  for_each_trail(run, task, [&](const trail& each) {
    const index_t step = each.form->steps[axes.axes[0]];
    stepped = stepped || (step != 0 && step != 1 && magnitude(step) * each.size < 32);
  });
  if (axes.extents[0] >= lanes && !(stepped && axes.extents[0] >= index_t{warp_size} * lanes) &&
      takes_vectors(run, task, axes.axes[0], lanes))
    return {lanes};
  int longest = 0;
  for (int k = 1; k < axes.count && axes.extents[longest] < index_t{warp_size} * lanes; ++k)
    longest = axes.extents[k] > axes.extents[longest] ? k : longest;
  return {lanes, longest, false};
}

/// How many of the first strands are full, and have one aligned vector, or one element, of every operand.
inline index_t count_whole_strands(const execution& run, const stage_task& task, const arrangement& axes,
                                   const lane_choice& choice) {
  if (!choice.adjacent || axes.count == 0 || (axes.count > 1 && axes.extents[0] % choice.lanes != 0))
    return 0;
  bool whole = task.live == nullptr && takes_vectors(run, task, axes.axes[0], choice.lanes);
  for_each_trail(run, task, [&](const trail& each) {
    const index_t step = each.form->steps[axes.axes[0]];
    whole = whole && (step == 1 || (step == 0 && !each.writes));
    const index_t unit = smaller<index_t>(each.size * choice.lanes, 16) / each.size;
    for (int k = 1; k < axes.count; ++k) whole = whole && step * each.form->steps[axes.axes[k]] % unit == 0;
  });
  return whole ? axes.points() / choice.lanes : 0;
}

#ifdef EINLOOM_KERNELS

/// The operands of a whole strand. They are fetched ahead, so that a thread has several strands' in flight.
template <class Stage, class Slots = std::make_index_sequence<std::size_t{Stage::reads}>>
struct whole_strand;

template <class Stage, std::size_t... Read>
struct whole_strand<Stage, std::index_sequence<Read...>>
    : cell<Read, lanes<typename Stage::template access<Read>::type, Stage::lanes>>... {
  template <class, std::size_t Slot, class Access = typename Stage::template access<Slot>>
  static constexpr bool holds = (Access::stored && Access::stepped && Access::looked_up == 0);

  template <class Machine>
  EINLOOM_DEVICE void fetch([[maybe_unused]] const Machine& self) {
    (fetch_one<Read>(self), ...);
  }
  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE auto read(const Machine&) {
    return register_at<Slot>(*this);
  }
  template <std::size_t Slot, class Machine, class Value>
  EINLOOM_DEVICE void write(const Machine& self, const Value& value) const {
    store_lanes(self.template data<Slot>() + self.template position<Slot>(), value);
  }

 private:
  template <std::size_t Slot, class Machine>
  EINLOOM_DEVICE void fetch_one([[maybe_unused]] const Machine& self) {
    if constexpr (holds<Stage, Slot>) {
      using T = typename Stage::template access<Slot>::type;
      const auto* const from = self.template data<Slot>() + self.template position<Slot>();
      register_at<Slot>(*this) = self.template lane_step<Slot>() == 0 ? splat<Stage::lanes, T>(load(from))
                                                                      : load_lanes<T, Stage::lanes>(from);
    }
  }
};

/// How many strands a thread takes in a step. Long code has work enough to hide its loads, and is compiled
/// once.
template <class Stage, class Index>
inline constexpr int strands_at_once =
    std::is_same_v<Index, narrow>&& Stage::reads <= 6 && Stage::code::size <= 32 ? 2 : 1;

template <class Stage, class Index>
struct map_arguments {
  stage_arguments<Stage, Index> stage;
  walk<Index, Stage::width> strands;
  Index whole;
};

template <class Stage>
EINLOOM_DEVICE void run_whole_pair(const map_arguments<Stage, narrow>& given, narrow at) {
  machine<Stage, narrow, Stage::lanes, whole_strand<Stage>> pair[] = {{given.stage, {}, {}},
                                                                      {given.stage, {}, {}}};
  typename machine<Stage, narrow, Stage::lanes>::file file;
  file.start(pair[0]);
  EINLOOM_DEVICE_UNROLL
  for (int k = 0; k < 2; ++k) {
    given.strands.place(at + k * map_threads, pair[k].at);
    pair[k].at.count = Stage::lanes;
    pair[k].at.gap = 1;
    pair[k].local.fetch(pair[k]);
  }
  file.run(pair[0]);
  file.run(pair[1]);
}

/// The block's `Threads` take the strands from `first` up to `end`.
template <int N, int Threads, class Stage, class Index, class Count>
EINLOOM_DEVICE void run_strands(const map_arguments<Stage, Index>& given, Count first, Count end) {
  machine<Stage, Index, N> self{given.stage, {}, {}};
  typename machine<Stage, Index, N>::file file;
  file.start(self);
  EINLOOM_DEVICE_LOOP
  for (Count at = first + threadIdx.x; at < end; at += Threads) {
    given.strands.place(static_cast<Index>(at), self.at);
    file.run(self);
  }
}

template <class Stage, class Index, int N>
__global__ void __launch_bounds__(map_threads)
    map_kernel(const __grid_constant__ map_arguments<Stage, Index> given) {
  using count = std::make_unsigned_t<Index>;
  constexpr count share = count{strands_at_once<Stage, Index>} * map_threads;
  const auto total = static_cast<count>(given.strands.total);
  for (count first = blockIdx.x * share; first < total; first += gridDim.x * share) {
    if constexpr (strands_at_once<Stage, Index> == 2) {
      if (first + share <= static_cast<count>(given.whole)) {
        run_whole_pair(given, static_cast<narrow>(first + threadIdx.x));
        continue;
      }
    }
    run_strands<N, map_threads>(given, first, smaller(first + share, total));
  }
}

template <class Stage, class Index, int N>
void launch_strands(const execution& run, const stage_task& task, const map_shape& shape) {
  const lane_choice choice = choose_lanes(run, task, shape, N);
  const map_arguments<Stage, Index> given{
      {run, task},
      {shape.axes, choice},
      static_cast<Index>(count_whole_strands(run, task, shape.axes, choice))};
  const index_t blocks = divide_up(given.strands.total, strands_at_once<Stage, Index> * map_threads);
  launch(map_kernel<typename unaliased<Stage>::type, Index, N>,
         {smaller(blocks, most_blocks(run.limits)), map_threads}, run.stream, given);
}

#endif

}  // namespace einloom::detail::gpu
