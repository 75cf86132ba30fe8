// Sweeps a map stage over its box, block by block.
#pragma once

#include <einloom/cpu/job.hpp>

namespace einloom::detail {

/// Runs a block in up to three parts, so that the middle one streams whole lines, or has no ragged vector.
inline void run_trimmed_block(job& j, index_t* position, index_t rows, index_t columns) {
  const index_t start = position[column_dimension], size = j.walk->routes[j.own->read_count].size;
  const index_t unit =
      j.walk->streams ? larger<index_t>(cache_line / size, j.kernels->lanes) : j.kernels->lanes;
  const auto address = reinterpret_cast<std::uintptr_t>(address_at(j, j.own->read_count, position));
  const index_t head =
      j.walk->streams ? smaller(static_cast<index_t>(-address % cache_line) / size, columns) : 0;
  const index_t middle = (columns - head) & -unit;
  for (const index_t part : {head, middle, columns - head - middle}) {
    if (part != 0) run_block(j, position, rows, part, j.kernels->along);
    position[column_dimension] += part;
  }
  position[column_dimension] = start;
}

inline void map_blocks(job& j, index_t first, index_t last) {
  index_t position[max_dimensions];
  block_counter blocks(j, all_axes(j.walk->dimensions), first, position);
  for (; first < last; ++first, blocks.advance()) {
    const index_t rows = block_extent(j, position, row_dimension),
                  columns = block_extent(j, position, column_dimension);
    if (j.walk->splits || (j.walk->streams && rows == 1 && !j.walk->flat)) {
      run_trimmed_block(j, position, rows, columns);
    } else {
      run_block(j, position, rows, columns, j.kernels->along);
    }
  }
}

inline void drive_map(job& j, team* helpers) {
  if (helpers == nullptr || j.kept_blocks == 1) return map_blocks(j, 0, j.kept_blocks);
  helpers->run(j, [](job& own, int thread, int threads) {
    map_blocks(own, share_start(own.kept_blocks, thread, threads),
               share_start(own.kept_blocks, thread + 1, threads));
  });
}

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
