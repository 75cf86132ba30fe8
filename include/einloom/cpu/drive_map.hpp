// Sweeps a map stage over its box, block by block.
#pragma once

#include <einloom/cpu/job.hpp>

namespace einloom::detail {

/// In place, a ragged last vector is a block of its own.
inline void run_map_block(job& j, index_t* position, index_t rows, index_t columns) {
  const index_t ragged = j.walk->splits ? columns & (j.kernels->lanes - 1) : 0;
  if (ragged != columns) run_block(j, position, rows, columns - ragged, j.kernels->along);
  if (ragged == 0) return;
  position[column_dimension] += columns - ragged;
  run_block(j, position, rows, ragged, j.kernels->along);
  position[column_dimension] -= columns - ragged;
}

using block_runner = void (*)(job&, index_t* position, index_t rows, index_t columns);

inline void map_blocks(job& j, index_t first, index_t last, block_runner run) {
  index_t position[max_dimensions];
  block_counter blocks(j, all_axes(j.walk->dimensions), first, position);
  for (; first < last; ++first, blocks.advance())
    run(j, position, block_extent(j, position, row_dimension), block_extent(j, position, column_dimension));
}

inline void share_blocks(job& j, team* helpers, block_runner run) {
  if (helpers == nullptr || j.kept_blocks == 1) return map_blocks(j, 0, j.kept_blocks, run);
  helpers->run(j, [run](job& own, int thread, int threads) {
    map_blocks(own, share_start(own.kept_blocks, thread, threads),
               share_start(own.kept_blocks, thread + 1, threads), run);
  });
}

inline void drive_map(job& j, team* helpers) { share_blocks(j, helpers, run_map_block); }

/// A map, and then running totals of what it wrote.
inline void drive_scan(job& j, team* helpers) {
  drive_map(j, helpers);
  const sweep& walk = *j.walk;
  const id result = j.own->read_count;
  const index_t* const steps = walk.routes[result].steps;
  int along = none, beside = none;
  for (int d = 0; d < walk.dimensions; ++d) {
    if ((walk.members[d] & j.own->reduced) != 0) {
      along = d;
    } else if (j.extents[d] > 1 && (beside == none || magnitude(steps[d]) < magnitude(steps[beside]))) {
      beside = d;
    }
  }
  if (along == none) return;
  index_t position[max_dimensions]{};
  for (int d = 0; d < walk.dimensions;) {
    j.kernels->scan(address_at(j, result, position), j.extents[along], steps[along],
                    beside == none ? 1 : j.extents[beside], beside == none ? 0 : steps[beside]);
    for (d = 0; d < walk.dimensions && (d == along || d == beside || ++position[d] == j.extents[d]); ++d)
      position[d] = 0;
  }
}

}  // namespace einloom::detail
