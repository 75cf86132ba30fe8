// One thread's work on one box of one stage, and the staging of a block around the call of a body.
#pragma once

#include <cstddef>
#include <cstring>

#include <einloom/cpu/sweep.hpp>

namespace einloom::detail {

/// Element `e` of a buffer, as its accesses count, is at `data + (e - origin) * size`.
struct buffer_base {
  std::byte* data;
  index_t origin;
};

struct operand_cursor {
  std::byte* start;              ///< at the first point of the box
  index_t advance;               ///< to the same in the next tile
  const std::byte* staged_from;  ///< what the staging area holds
  index_t staged_shape;
};

struct job {
  const binding* bound;
  const kernel_table* table;
  const stage* own;
  const stage_kernels* kernels;
  const sweep* walk;
  const buffer_base* bases;
  operand_cursor* cursors;
  std::byte* areas;
  block work;
  box region;
  index_t extents[max_dimensions];
  index_t counts[max_dimensions];  ///< blocks along each dimension
  index_t kept_blocks, reduced_blocks;
  bool moves;  ///< whether the next tile has another box
};

/// A block of an access that has no strides to copy by.
struct irregular_block {
  const job& at;
  id slot;
  const index_t* position;
  index_t rows, columns;
  std::byte* to;
};

inline std::byte* address_at(const job& j, id slot, const index_t* position) {
  const operand_route& route = j.walk->routes[slot];
  index_t offset = position[0] * route.steps[0] + position[1] * route.steps[1];
  for (int d = 2; d < j.walk->dimensions; ++d) offset += position[d] * route.steps[d];
  return j.cursors[slot].start + offset;
}

/// Points the job's operands at the first point of its region.
EINLOOM_NOINLINE inline void locate(job& j) {
  const plan& p = *j.bound->program;
  const sweep& walk = *j.walk;
  const int rank = p.rank_of(*j.own);
  j.kept_blocks = j.reduced_blocks = 1;
  for (int d = 0; d < walk.dimensions; ++d) {
    j.extents[d] = 1;
    for (int k = 0; k < rank; ++k) j.extents[d] *= has(walk.members[d], k) ? j.region[k].size() : 1;
    j.counts[d] = d < 2 ? divide_up(j.extents[d], walk.block_size[d]) : j.extents[d];
    (has(walk.reduces, d) ? j.reduced_blocks : j.kept_blocks) *= j.counts[d];
  }
  for (int k = 0; k < rank; ++k) {
    if (j.region[k].size() == 0 && (j.own->kind == body::map || !has(j.own->reduced, k))) j.kept_blocks = 0;
  }
  for (id a = 0; a < j.own->accesses.count; ++a) {
    const operand_route& route = walk.routes[a];
    const bool touched = j.kept_blocks != 0 && (j.reduced_blocks != 0 || route.way == passage::folded);
    j.cursors[a].start = nullptr;
    if (!touched || route.way == passage::irregular || route.way == passage::unused) continue;
    const buffer_base& base = j.bases[p.accesses[j.own->accesses.first + a].buffer];
    j.cursors[a].start =
        base.data +
        (j.bound->accesses[j.own->accesses.first + a].form.at(j.region, rank) - base.origin) * route.size;
  }
}

/// Counts through the blocks along some of a job's dimensions, the first fastest.
class block_counter {
 public:
  block_counter(const job& j, axis_set dimensions, index_t first, index_t* position)
      : job_(j), dimensions_(dimensions), position_(position) {
    for (int d = 0; d < j.walk->dimensions; ++d) {
      if (!has(dimensions, d)) continue;
      position[d] = first == 0 ? 0 : first % j.counts[d] * size(d);
      if (first != 0) first /= j.counts[d];
    }
  }

  void advance() {
    for (int d = 0; d < job_.walk->dimensions; ++d) {
      if (!has(dimensions_, d)) continue;
      if ((position_[d] += size(d)) < job_.extents[d]) return;
      position_[d] = 0;
    }
  }

 private:
  index_t size(int d) const { return d < 2 ? job_.walk->block_size[d] : 1; }

  const job& job_;
  axis_set dimensions_;
  index_t* position_;
};

inline index_t block_extent(const job& j, const index_t* position, int d) {
  return smaller(j.walk->block_size[d], j.extents[d] - position[d]);
}

/// Brings a read into its staging area, padded to a vector with copies of its last column.
EINLOOM_NOINLINE inline void stage_read(job& j, id a, const index_t* position, index_t rows, index_t columns,
                                        index_t pitch) {
  const operand_route& route = j.walk->routes[a];
  const movers& move = j.table->movers_for(route.size);
  std::byte* const area = j.areas + route.area;
  const index_t row_bytes = pitch * route.size;
  if (route.way == passage::unused) {
    std::memset(area, 0, static_cast<std::size_t>(rows * row_bytes));
  } else if (route.way == passage::irregular) {
    j.table->stage_irregular({j, a, position, rows, columns, area});
  } else {
    const std::byte* const from = address_at(j, a, position);
    operand_cursor& cursor = j.cursors[a - route.twin];
    if (route.constant && cursor.staged_from == from && cursor.staged_shape == (rows << 32 | columns)) return;
    cursor.staged_from = from;
    cursor.staged_shape = rows << 32 | columns;
    move.copy({area, row_bytes, route.size, from, route.steps[row_dimension], route.steps[column_dimension],
               rows, columns, true});
  }
  const index_t length = j.work.columns, lanes = j.kernels->lanes;
  if (length >= lanes) return;
  std::byte* const last = area + (length - 1) * route.size;
  move.copy({last + route.size, row_bytes, route.size, last, row_bytes, 0, j.work.rows, lanes - length});
}

EINLOOM_NOINLINE inline void unstage_write(job& j, id a, const index_t* position, index_t rows,
                                           index_t columns, index_t pitch) {
  const operand_route& route = j.walk->routes[a];
  j.table->movers_for(route.size)
      .copy({address_at(j, a, position), route.steps[row_dimension], route.steps[column_dimension],
             j.areas + route.area, pitch * route.size, route.size, rows, columns, false, true});
}

/// Whether the block's stores fill whole cache lines. Streaming a part of one is slower than not streaming.
inline bool fills_lines(const job& j) {
  auto bits = static_cast<std::uintptr_t>(j.work.columns & (j.kernels->lanes - 1));
  for (id a = j.own->read_count; a < j.own->accesses.count; ++a) {
    const lane_operand& to = j.work.operands[a];
    bits |=
        reinterpret_cast<std::uintptr_t>(to.data) |
        static_cast<std::uintptr_t>((j.work.rows > 1 ? to.row : 0) | j.work.columns * j.walk->routes[a].size);
  }
  return bits % cache_line == 0;
}

/// Calls `body` on the block of `rows` x `columns` at `position`.
EINLOOM_NOINLINE inline void run_block(job& j, const index_t* position, index_t rows, index_t columns,
                                       void (*body)(block&)) {
  const sweep& walk = *j.walk;
  const index_t lanes = j.kernels->lanes;
  const id reads = j.own->read_count, count = j.own->accesses.count;
  block& work = j.work;
  work.rows = walk.flat ? 1 : rows;
  work.columns = walk.flat ? rows * columns : columns;
  const bool narrow = work.columns < lanes;
  const index_t pitch = narrow && !walk.flat ? lanes : walk.staging_pitch;
  unsigned staged_writes = 0;
  for (id a = 0; a < count; ++a) {
    const operand_route& route = walk.routes[a];
    lane_operand& operand = work.operands[a];
    if (route.way == passage::direct && (!narrow || route.roomy)) {
      operand = {address_at(j, a, position), route.steps[row_dimension], -1};
    } else if (route.way == passage::repeated) {
      const index_t step = route.steps[row_dimension];
      operand = {j.areas + route.area, step == 0 ? 0 : lanes * route.size, 0};
      j.table->movers_for(route.size)
          .spread(operand.data, address_at(j, a, position), step, step == 0 ? 1 : rows,
                  static_cast<int>(lanes));
    } else {
      operand = {j.areas + route.area, pitch * route.size, -1};
      if (a < reads) stage_read(j, a, position, rows, columns, pitch);
      if (a >= reads && route.way <= passage::staged) staged_writes |= only(a - reads);
    }
  }
  work.streams = walk.streams && !narrow && fills_lines(j);
  for (int k = 0; k < walk.followed_count; ++k) {
    const followed_access& walked = walk.followed[k];
    work.ahead[k] = {reinterpret_cast<std::uintptr_t>(address_at(j, walked.slot, position)) +
                         static_cast<std::uintptr_t>(walked.distance),
                     walked.step};
  }
  body(work);
  for (id a = reads; staged_writes != 0; ++a, staged_writes >>= 1) {
    if ((staged_writes & 1) != 0) unstage_write(j, a, position, rows, columns, pitch);
  }
}

/// The threads that share one box of one stage.
class team {
 public:
  int threads;

  /// Calls `share(job, thread, threads)` on each thread, with a job of its own for the same box as `lead`.
  template <class Share>
  void run(job& lead, Share share) {
    const auto call = [](void* erased, job& own, int thread, int count) {
      (*static_cast<Share*>(erased))(own, thread, count);
    };
    launch(*this, lead, call, &share);
  }

  void (*launch)(team&, job&, void (*)(void*, job&, int, int), void*);
  execution* context;
  index_t thread_bytes;  ///< from one thread's staging areas to the next's
};

/// The start of share `k` of `count` things, among `shares`.
constexpr index_t share_start(index_t count, int k, int shares) {
  return count / shares * k + smaller<index_t>(k, count % shares);
}

}  // namespace einloom::detail
