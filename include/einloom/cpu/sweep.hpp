// How a stage walks its box: which axes merge, which one the vectors run along, how large a block is,
// and which operands are staged. It is chosen from the real strides, by a rough count of cycles.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cpu/block.hpp>
#include <einloom/plan/bind.hpp>

namespace einloom::detail {

/// The dimensions of a sweep are merged axes. The first two are a block's, and may have no axes at all.
inline constexpr int column_dimension = 0, row_dimension = 1, max_dimensions = max_rank + 2;

enum class passage : std::uint8_t {
  direct,     ///< the body uses the operand's own memory
  repeated,   ///< one value for each row, spread over a vector
  staged,     ///< copied to or from a staging area
  irregular,  ///< staged by following its index expressions
  folded,     ///< the result of a reduction
  unused,     ///< not part of the one write that is being computed alone
};

struct operand_route {
  passage way;
  int size;
  bool constant;  ///< a read of memory that the nest leaves alone, so a staged copy stays good
  bool roomy;     ///< scratch with a vector's slack after the one row that the stage touches
  id twin;        ///< how far back the access is whose staging area this one shares, or 0
  index_t area;   ///< the offset of its staging area
  index_t steps[max_dimensions];  ///< in bytes
};

/// An access that walks straight through memory, and is fetched `distance` bytes ahead.
struct followed_access {
  id slot;
  index_t distance, step;
};

struct sweep {
  int dimensions;
  axis_set members[max_dimensions];
  int lead[max_dimensions];  ///< the innermost member, or `none`
  axis_set reduces;          ///< a set of dimensions
  bool flat;                 ///< a block's short rows are laid end to end, as one row
  bool splits;               ///< it works in place, so a ragged last vector is a block of its own
  bool streams;              ///< stores bypass the cache, in blocks where they fill whole lines
  followed_access followed[lookahead_count];
  int followed_count;
  index_t block_size[2];
  index_t staging_pitch;  ///< in elements
  index_t states, parts;  ///< the offsets of the stack of states, and of this thread's finished parts
  index_t state_pitch, state_bytes;
  int fold_count;
  index_t work;   ///< the cost of the largest box
  index_t bytes;  ///< of all its areas
  operand_route* routes;

  bool folds_across() const { return reduces != 0 && !has(reduces, column_dimension); }
};

/// What a sweep is planned for.
struct sweep_request {
  id stage;
  const index_t* extents;  ///< of the largest box
  axis_set pinned;
  const bool* live;  ///< for each access, or null if all are
  bool far;  ///< the operands are larger than the caches, and it is not in tiles, which fetch for themselves
  int threads;
  bool tiled = false;  ///< the box already fits the cache
};

/// When the reduced range is split among threads, each has at most this many parts of it.
inline constexpr int parts_per_thread = 8;

class sweep_planner {
 public:
  sweep_planner(const binding& b, const kernel_table& table, const sweep_request& request, sweep& result)
      : b_(b),
        p_(*b.program),
        stage_(p_.stages[request.stage]),
        kernels_(table.stages[request.stage]),
        request_(request),
        sweep_(result),
        accesses_(&p_.accesses[stage_.accesses.first]),
        bound_(b.accesses + stage_.accesses.first) {}

  [[gnu::cold]] void plan_sweep() {
    merge_axes();
    choice best{none, none, false};
    float least = 1e30F;
    for (int column = count_ == 0 ? none : 0; column < count_ && least > 0; ++column) {
      for (int option = 0; option < 2 * (count_ + 1) && least > 0; ++option) {
        const choice candidate{column, option / 2 == count_ ? none : option / 2, option % 2 == 1};
        if (!is_valid(candidate)) continue;
        const float cycles = count_ <= 1 || is_plain(candidate) ? 0 : cost(candidate);
        if (cycles < least) best = candidate;
        least = smaller(least, cycles);
      }
    }
    adopt(best);
    size_blocks(best);
    choose_followed();
    lay_out_areas();
  }

 private:
  struct dimension {
    axis_set members;
    int lead;
    index_t extent;
  };
  struct choice {
    int column, row;
    bool flat;
  };

  bool is_live(id a) const { return request_.live == nullptr || request_.live[a]; }
  bool is_write(id a) const { return a >= stage_.read_count; }
  EINLOOM_NOINLINE bool is_folded(id a) const {
    return is_write(a) && p_.writer_of(stage_, stage_.accesses.first + a).kind == code_kind::fold;
  }
  EINLOOM_NOINLINE bool is_irregular(id a) const {
    return !bound_[a].affine || accesses_[a].buffer == none || accesses_[a].guard != one ||
           accesses_[a].looked_up != 0;
  }
  EINLOOM_NOINLINE bool is_reduced(int d) const {
    return d != none && stage_.kind == body::fold && has(stage_.reduced, found_[d].lead);
  }
  index_t extent(int d) const { return d == none ? 1 : found_[d].extent; }
  EINLOOM_NOINLINE index_t step(id a, int d) const {
    return d == none || !bound_[a].affine ? 0 : bound_[a].form.steps[found_[d].lead];
  }

  /// Finds the dimensions, innermost first.
  void merge_axes() {
    const int rank = p_.rank_of(stage_);
    index_t weights[max_rank]{};
    axis_set frozen_axes = 0;
    for (id a = 0; a < stage_.accesses.count; ++a) {
      if (is_irregular(a))
        frozen_axes |= p_.axes_of(p_.tuples[accesses_[a].index]) | p_.terms[accesses_[a].guard].axes;
      for (int k = 0; k < rank && bound_[a].affine && is_live(a); ++k)
        weights[k] += magnitude(bound_[a].form.steps[k]) % (index_max / 1024);
    }
    int order[max_rank];
    order_by_weight(order, weights, rank);
    for (int k = rank; k-- > 0;) {
      const int axis = order[k];
      if (request_.extents[axis] == 1) continue;
      int d = 0;
      while (d < count_ && (((found_[d].members | only(axis)) & frozen_axes) != 0 || !continues(d, axis)))
        ++d;
      if (d == count_) found_[count_++] = {0, axis, 1};
      found_[d].members |= only(axis);
      found_[d].extent *= request_.extents[axis];
    }
  }

  /// Whether `axis` carries on where dimension `d` ends, in every operand.
  bool continues(int d, int axis) const {
    if ((found_[d].members & ~request_.pinned) != 0 ||
        has(stage_.reduced, axis) != has(stage_.reduced, found_[d].lead))
      return false;
    for (id a = 0; a < stage_.accesses.count; ++a) {
      if (is_live(a) && !is_irregular(a) &&
          bound_[a].form.steps[axis] != wrapping_multiply(step(a, d), extent(d)))
        return false;
    }
    return true;
  }

  EINLOOM_NOINLINE bool is_valid(const choice& c) const {
    if (c.row != none && c.row == c.column) return false;
    if (c.flat) {
      return c.column != none && c.row != none && extent(c.column) <= 256 &&
             (found_[c.column].members & ~request_.pinned) == 0 &&
             is_reduced(c.column) == is_reduced(c.row) && is_reduced(c.column) == (stage_.kind == body::fold);
    }
    if (stage_.kind == body::map || is_reduced(c.column)) return !is_reduced(c.row);
    bool any_reduced = false;
    for (int d = 0; d < count_; ++d) any_reduced = any_reduced || is_reduced(d);
    return any_reduced ? is_reduced(c.row) : c.row == none;
  }

  EINLOOM_NOINLINE passage way_of(id a, const choice& c) const {
    if (!is_live(a)) return passage::unused;
    if (is_folded(a)) return passage::folded;
    if (is_irregular(a)) return passage::irregular;
    const index_t column = step(a, c.column), row = step(a, c.row);
    if (column == 0 && accesses_[a].repeats && (!c.flat || row == 0)) return passage::repeated;
    if (bound_[a].aliased && (c.flat || stage_.kind == body::fold)) return passage::staged;
    return (column == 1 || c.column == none) && (!c.flat || row == extent(c.column)) ? passage::direct
                                                                                     : passage::staged;
  }

  /// Whether long rows need no staging, which nothing could beat.
  bool is_plain(const choice& c) const {
    bool plain = !c.flat && count_ == 2 && c.row != none && extent(c.column) >= 8 * kernels_.lanes;
    for (id a = 0; a < stage_.accesses.count && plain; ++a)
      plain = way_of(a, c) != passage::staged && !is_irregular(a);
    return plain && c.column == 0;
  }

  /// Cycles for each element, roughly.
  float cost(const choice& c) const {
    const auto real = [](index_t n) { return static_cast<float>(larger<index_t>(n, 1)); };
    const index_t length = c.flat ? extent(c.column) * extent(c.row) : extent(c.column);
    const float n = real(length), columns = real(extent(c.column)), lanes = real(kernels_.lanes);
    const bool narrow = length < kernels_.lanes;
    float cycles = 0.4F * real(stage_.cost) / lanes * real(round_up(length, kernels_.lanes)) / n;
    cycles += (is_reduced(c.column) ? 14.0F : 3.0F) / n;
    cycles += 80 / (smaller(n, 2048.0F) * (c.flat ? 1 : smaller(real(extent(c.row)), 128.0F)));
    for (id a = 0; a < stage_.accesses.count; ++a) {
      const passage way = way_of(a, c);
      const index_t size = size_of(accesses_[a].type), column = magnitude(step(a, c.column)),
                    row = magnitude(step(a, c.row));
      if (way == passage::repeated) cycles += 2 / n;
      if (way == passage::irregular && !bound_[a].affine)
        cycles += c.column == 0 || extent(0) < 16 ? 0.0F : 1.0F;
      if (way == passage::repeated || way == passage::folded || way == passage::unused || !bound_[a].affine)
        continue;
      // A block that uses little of each cache line pays for the rest.
      const index_t nearest = column == 0 || (row != 0 && row < column) ? row : column;
      const bool short_walk = column == 1 && extent(c.column) * size < cache_line && row * size > cache_line;
      cycles += (nearest * size >= cache_line || short_walk ? 3.0F : 0.0F) + 1e-12F * real(row);
      if (way == passage::direct && !narrow) continue;
      if (row == 0 && c.row != none && c.flat) continue;
      cycles += column == 0 && c.flat         ? 1.5F / smaller(columns, lanes)
                : column <= 1 && columns >= 4 ? 0.1F + 8 / columns
                : row == 1                    ? 0.7F
                                              : 1.0F;
    }
    return cycles;
  }

  void adopt(const choice& c) {
    int chosen[max_dimensions] = {c.column, c.row};
    sweep_.dimensions = 2;
    for (int d = 0; d < count_; ++d) {
      if (d != c.column && d != c.row) chosen[sweep_.dimensions++] = d;
    }
    sweep_.reduces = stage_.kind == body::fold && !is_reduced(c.column) ? only(row_dimension) : 0;
    sweep_.work = stage_.cost;
    for (int d = 0; d < sweep_.dimensions; ++d) {
      sweep_.members[d] = chosen[d] == none ? 0 : found_[chosen[d]].members;
      sweep_.lead[d] = chosen[d] == none ? none : found_[chosen[d]].lead;
      sweep_.reduces |= is_reduced(chosen[d]) ? only(d) : 0;
      sweep_.work = saturating_multiply(sweep_.work, extent(chosen[d]));
      extents_[d] = larger<index_t>(extent(chosen[d]), 1);
    }
    sweep_.flat = c.flat;
    sweep_.splits = false;
    sweep_.streams = stage_.kind == body::map && stage_.running == reducer::nothing;
    sweep_.fold_count = 0;
    for (id a = 0; a < stage_.accesses.count; ++a) {
      operand_route& route = sweep_.routes[a];
      route.way = way_of(a, c);
      route.size = size_of(accesses_[a].type);
      for (int d = 0; d < sweep_.dimensions; ++d)
        route.steps[d] = wrapping_multiply(step(a, chosen[d]), route.size);
      if (c.column == none && route.way == passage::direct) route.steps[column_dimension] = route.size;
      route.constant = !p_.is_scratch(accesses_[a]) && !bound_[a].aliased && !is_write(a) &&
                       (accesses_[a].buffer == none || p_.buffers[accesses_[a].buffer].stage == none);
      route.roomy =
          p_.is_scratch(accesses_[a]) && p_.customs.empty() &&
          (route.way == passage::folded ? kept_dimensions() <= 1 : stage_.kind == body::map && count_ <= 1);
      if (is_write(a)) sweep_.streams = sweep_.streams && should_stream(a, route);
      sweep_.splits = sweep_.splits || (bound_[a].aliased && route.way == passage::direct);
      sweep_.fold_count += is_folded(a) ? 1 : 0;
    }
  }

  int kept_dimensions() const {
    int kept = 0;
    for (int d = 0; d < count_; ++d) kept += is_reduced(d) ? 0 : 1;
    return kept;
  }

  bool should_stream(id a, const operand_route& route) const {
    constexpr index_t least_bytes = index_t{4} << 20;
    const id target = accesses_[a].buffer;
    // Under heavy code, fetching the lines ahead hides their cost better.
    constexpr int most_cost = 16;
    return request_.far && stage_.cost <= most_cost && route.way == passage::direct &&
           !b_.buffers[target].in_place &&
           element_count(b_.buffers[target].place.shape, b_.rank_of(target)) >= least_bytes / route.size;
  }

  /// The hardware does not fetch far enough ahead of heavy code, of staging, or of rows that are read a
  /// few at a time.
  void choose_followed() {
    sweep_.followed_count = 0;
    const id candidates = sweep_.streams ? stage_.read_count : stage_.accesses.count;
    for (id a = 0; a < candidates && request_.far && sweep_.followed_count < lookahead_count; ++a) {
      const operand_route& route = sweep_.routes[a];
      const index_t column = route.steps[column_dimension], row = route.steps[row_dimension];
      const index_t rows = sweep_.block_size[row_dimension], columns = sweep_.block_size[column_dimension];
      const bool by_rows = column > 0 && column <= 16 &&
                           (rows == 1 ? row != 0 || extents_[row_dimension] == 1 : row == column * columns);
      const bool by_columns = row > 0 && row <= 16 && column == row * rows;
      if (route.way > passage::staged || !(route.way == passage::direct ? by_rows : by_columns)) continue;
      if (is_write(a) && b_.buffers[accesses_[a].buffer].in_place) continue;
      const index_t step = by_rows ? column : row;
      const index_t rows_ahead = route.way == passage::staged ? rows
                                 : sweep_.folds_across()      ? rows_at_once
                                                              : 0;
      sweep_.followed[sweep_.followed_count++] = {a, larger<index_t>(rows_ahead * columns * step, 4096),
                                                  step * kernels_.lanes};
    }
    // Light code on several streams keeps the memory busy by itself.
    if (stage_.cost <= 4 && sweep_.followed_count > 1 && !sweep_.folds_across()) sweep_.followed_count = 0;
  }

  void size_blocks(const choice& c) {
    constexpr index_t staging_bytes = 16 << 10, transposing_bytes = 128 << 10, most_rows = 128,
                      most_elements = 16384;
    index_t staged = 0;
    bool transposes = false, interleaved = false;
    for (id a = 0; a < stage_.accesses.count; ++a) {
      const operand_route& route = sweep_.routes[a];
      if (route.way != passage::staged && route.way != passage::irregular && route.way != passage::unused)
        continue;
      staged += route.size;
      interleaved = interleaved || (magnitude(route.steps[row_dimension]) == route.size &&
                                    route.steps[column_dimension] != 0);
      transposes = transposes || (magnitude(route.steps[column_dimension]) >= cache_line &&
                                  route.steps[row_dimension] != 0);
    }
    const index_t lanes = kernels_.lanes, width = extents_[column_dimension],
                  height = extents_[row_dimension];
    index_t room = staged == 0
                       ? most_elements
                       : larger<index_t>((transposes || (interleaved && request_.tiled) ? transposing_bytes
                                                                                        : staging_bytes) /
                                             staged,
                                         256);
    // Short turns of staging and computing let the reads and the writes of a large map overlap.
    if (staged != 0 && request_.far && stage_.kind == body::map && !c.flat && !transposes && !interleaved)
      room /= 4;
    if (c.flat) {
      if (stage_.kind == body::fold) room = smaller<index_t>(room, kernels_.longest_along);
      sweep_.block_size[column_dimension] = width;
      sweep_.block_size[row_dimension] = smaller(height, round_up(divide_up(room, width), lanes));
      sweep_.staging_pitch = width;
      return;
    }
    index_t rows = transposes || interleaved ? smaller(height, most_rows) : 1, columns = room / rows;
    if (sweep_.folds_across()) {
      rows = smaller<index_t>(height, staged == 0 ? kernels_.longest_across : 32);
      columns = staged == 0 ? 4096 : room / rows;
    } else if (stage_.kind == body::fold) {
      columns = smaller<index_t>(columns, kernels_.longest_along);
    }
    // Equal blocks leave no sliver at the end.
    columns = round_up(divide_up(width, divide_up(width, larger(columns, cache_line))), cache_line);
    sweep_.block_size[column_dimension] = columns = smaller(columns, width);
    sweep_.block_size[row_dimension] =
        sweep_.folds_across() ? rows : smaller(smaller(height, most_rows), larger(room / columns, rows));
    // An odd number of cache lines keeps the rows of an area out of each other's cache sets.
    sweep_.staging_pitch = round_up(columns, lanes) + (columns % 64 == 0 ? larger<index_t>(lanes, 16) : 0);
  }

  void lay_out_areas() {
    const index_t lanes = kernels_.lanes, rows = sweep_.block_size[row_dimension],
                  columns = sweep_.block_size[column_dimension];
    const index_t kept = sweep_.folds_across() ? columns : sweep_.flat ? 1 : rows;
    index_t used = 0;
    for (id a = 0; a < stage_.accesses.count; ++a) {
      operand_route& route = sweep_.routes[a];
      const bool copied = route.way != passage::direct && route.way != passage::repeated;
      const index_t elements = is_folded(a) ? kept
                                            : round_up(rows, spare_rows) * (copied ? sweep_.staging_pitch
                                                                            : sweep_.flat ? 1
                                                                                          : lanes);
      route.twin = 0;
      route.area = used;
      used += round_up((elements + lanes) * route.size, cache_line) + cache_line;
    }
    index_t blocks = 1;
    for (int d = 0; d < sweep_.dimensions; ++d)
      blocks *= has(sweep_.reduces, d) ? divide_up(extents_[d], d < 2 ? sweep_.block_size[d] : 1) : 1;
    int widest = 8;
    for (id k = stage_.code.first; k < stage_.code.end(); ++k)
      widest = larger(widest, p_.code[k].kind == code_kind::fold ? size_of(p_.code[k].type) : 0);
    sweep_.state_pitch = round_up((kept + lanes) * widest, cache_line) | cache_line;
    sweep_.state_bytes = sweep_.fold_count * max_state_size * sweep_.state_pitch;
    sweep_.states = used;
    sweep_.parts = used + (65 - __builtin_clzll(static_cast<std::uint64_t>(blocks))) * sweep_.state_bytes;
    sweep_.bytes =
        sweep_.parts + (request_.threads > 1 && blocks > 1 ? parts_per_thread : 0) * sweep_.state_bytes;
  }

  const binding& b_;
  const plan& p_;
  const stage& stage_;
  const stage_kernels& kernels_;
  const sweep_request& request_;
  sweep& sweep_;
  const access* accesses_;
  const bound_access* bound_;
  dimension found_[max_rank];
  int count_ = 0;
  index_t extents_[max_dimensions];
};

}  // namespace einloom::detail
