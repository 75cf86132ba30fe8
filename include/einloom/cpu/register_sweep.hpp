// How a fold in register tiles walks its box: the order of its loops, the size of a block, and which reads
// are staged. Nothing here depends on the number of threads.
#pragma once

#include <einloom/cpu/block.hpp>
#include <einloom/cpu/register_tile.hpp>
#include <einloom/plan/binding.hpp>

namespace einloom::detail {

class register_sweep {
 public:
  /// An axis of extent 1, which stands for a side of the block that the stage lacks.
  static constexpr int no_axis = max_rank;
  /// When threads share the reduced range, it is cut into at most this many parts.
  static constexpr index_t most_parts = 32;

  int rank, row = no_axis, column, depth = no_axis;
  int order[max_rank];  ///< innermost first
  bool rows_outside = false;
  bool in_parts;  ///< there are too few blocks of results to share among threads
  index_t block[max_rank + 1];
  index_t pitch, state_bytes;
  index_t results, states, parts, staging;  ///< the offsets of its areas, after the operands
  index_t bytes;

  register_sweep(const binding& b, id s, const stage_kernels& kernels)
      : p_(*b.program),
        stage_(p_.stages[s]),
        shape_(kernels.tile->shape),
        bound_(b.accesses + stage_.accesses.first),
        lanes_(kernels.lanes) {
    rank = p_.rank_of(stage_);
    for (int k = 0; k <= max_rank; ++k) {
      extents_[k] = k < rank ? larger<index_t>(b.stages[s].largest[k], 1) : 1;
      block[k] = 1;
    }
    choose_axes();
    size_blocks(*kernels.tile);
    lay_out_areas();
  }

  const access& access_at(id a) const { return p_.accesses[stage_.accesses.first + a]; }
  index_t size(id a) const { return size_of(access_at(a).type); }
  /// In bytes, for an access that is not irregular.
  index_t step(id a, int axis) const {
    return axis == no_axis ? 0 : wrapping_multiply(bound_[a].form.steps[axis], size(a));
  }

  bool is_irregular(id a) const {
    return !bound_[a].affine || access_at(a).buffer == none || access_at(a).guard != one;
  }
  bool varies(id a, int axis) const {
    if (axis == column) return shape_.varies_along_columns(static_cast<std::size_t>(a));
    if (!is_irregular(a)) return step(a, axis) != 0;
    return has(p_.axes_of(p_.tuples[access_at(a).index]) | p_.terms[access_at(a).guard].axes, axis);
  }
  /// In a block of so many columns.
  bool is_staged(id a, index_t columns) const {
    return is_irregular(a) || (varies(a, column) && (step(a, column) != size(a) || columns < lanes_));
  }
  /// Any read may be staged in a last block that is narrower than a vector.
  index_t staging_bytes(id a) const {
    if (!is_staged(a, 1)) return 0;
    const index_t columns = !varies(a, column)     ? 1
                            : is_staged(a, lanes_) ? round_up(block[column], lanes_)
                                                   : lanes_;
    return round_up(
        (varies(a, row) ? block[row] : 1) * (varies(a, depth) ? block[depth] : 1) * columns * size(a),
        cache_line);
  }

 private:
  bool is_reduced(int axis) const { return has(stage_.reduced, axis); }

  void choose_axes() {
    const dims& asked = stage_.sweep.order;
    int count = 0;
    axis_set ordered = 0;
    for (int k = asked.size; k-- > 0; ordered |= only(asked[k])) order[count++] = asked[k];
    for (int k = rank; k-- > 0;) {
      if (!has(ordered, k)) order[count++] = k;
    }
    column = shape_.column_axis;
    if (shape_.row_axis != none) row = shape_.row_axis;
    bool column_seen = false;
    for (int k = 0; k < rank; ++k) {
      const int axis = order[k];
      column_seen = column_seen || (axis == column && has(ordered, axis));
      if (axis == column || extents_[axis] == 1) continue;
      if (!is_reduced(axis) && row == no_axis) row = axis;
      if (axis == row) rows_outside = column_seen && has(ordered, axis);
      // Unless the order says otherwise, the longest reduced loop is the innermost.
      if (is_reduced(axis) && !shape_.folds_columns &&
          (depth == no_axis || (!has(ordered, depth) && extents_[axis] > extents_[depth])))
        depth = axis;
    }
  }

  /// Equal blocks of whole units, which leave no sliver at the end.
  void cut(int axis, index_t most, index_t unit) {
    const index_t units = divide_up(extents_[axis], unit);
    block[axis] = divide_up(units, divide_up(units, larger<index_t>(most / unit, 1))) * unit;
  }

  index_t all_staging_bytes() const {
    index_t total = 0;
    for (id a = 0; a < stage_.read_count; ++a) total += staging_bytes(a);
    return total;
  }

  void size_blocks(const register_kernel& kernel) {
    constexpr index_t most_states = 4096, usual_rows = 96, most_staged = 256 << 10;
    const index_t width = lanes_ * shape_.vectors, asked = stage_.sweep.reduced_block;
    if (shape_.folds_columns) {
      cut(column, smaller(asked != 0 ? asked : kernel.usual_steps * width, kernel.most_steps * lanes_),
          width);
      if (row != no_axis) cut(row, usual_rows, shape_.rows);
    } else {
      cut(depth, asked != 0 ? smaller(asked, kernel.most_steps) : kernel.usual_steps, 1);
      cut(column, most_states / smaller(extents_[row], usual_rows), width);
      if (row != no_axis) cut(row, most_states / block[column], shape_.rows);
    }
    const int axes[] = {row, column, depth};
    const index_t units[] = {shape_.rows, width, 1};
    for (int k = 0; k < 3;) {
      const index_t before = all_staging_bytes(), kept = block[axes[k]];
      if (before <= most_staged) break;
      cut(axes[k], kept / 2, units[k]);
      if (all_staging_bytes() < before) continue;
      block[axes[k++]] = kept;
    }
  }

  void lay_out_areas() {
    index_t blocks[2] = {1, 1};
    for (int k = 0; k < rank; ++k) blocks[is_reduced(k) ? 1 : 0] *= divide_up(extents_[k], block[k]);
    in_parts = blocks[0] < 8 && blocks[1] >= 4 * blocks[0];
    index_t widest = 8;
    for (id a = stage_.accesses.first + stage_.read_count; a < stage_.accesses.end(); ++a)
      widest = larger<index_t>(widest, size_of(p_.writer_of(stage_, a).type));
    const index_t row_states = shape_.folds_columns ? 1 : block[column];
    pitch = round_up((block[row] * row_states + lanes_) * widest, cache_line) | cache_line;
    state_bytes = (stage_.accesses.count - stage_.read_count) * max_state_size * pitch;
    results = round_up(carver::bytes_for<register_operand>(stage_.read_count), cache_line);
    states = results + pitch;
    parts = states + (65 - __builtin_clzll(static_cast<std::uint64_t>(blocks[1]))) * state_bytes;
    // A range of terms is cut in three, which may make two more blocks.
    staging = parts + (in_parts ? smaller(blocks[1] + 2, most_parts) : 0) * state_bytes;
    bytes = staging + all_staging_bytes();
  }

  const plan& p_;
  const stage& stage_;
  const register_shape& shape_;
  const bound_access* bound_;
  index_t lanes_;
  index_t extents_[max_rank + 1];
};

}  // namespace einloom::detail
