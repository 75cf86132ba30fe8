// Chooses the kernel of an element-wise stage, from its extents and strides.
#pragma once

#include <utility>

#include <einloom/cuda/crossing.hpp>

namespace einloom::detail::gpu {

#ifdef EINLOOM_KERNELS

template <class Stage>
void launch_map(const execution& run, const stage_task& task) {
  const map_shape shape = shape_map(run, task);
  const index_t points = shape.axes.points();
  if (points == 0) return;
  if (points > most_narrow / 2 || !fits_narrow(run, task))
    return launch_strands<Stage, index_t, smaller(Stage::lanes, 2)>(run, task, shape);
  using reads = std::make_index_sequence<std::size_t{Stage::reads}>;
  if constexpr (is_worth_crossing<Stage>(reads{})) {
    if (shape.crossed != none && launch_crossing<Stage>(run, task, shape, reads{})) return;
  }
  launch_strands<Stage, narrow, Stage::lanes>(run, task, shape);
}

#endif

}  // namespace einloom::detail::gpu
