// Sweeps a fold stage in register tiles over its box. As in drive_fold.hpp, blocks are combined as a binary
// counter carries, and threads take subtrees of that tree.
#pragma once

#include <cstddef>
#include <cstring>

#include <einloom/cpu/drive_fold.hpp>
#include <einloom/cpu/register_sweep.hpp>

namespace einloom::detail {

/// Copies `length` elements of a read that is no gather, from `point` on along `axis`, `step` bytes apart.
inline void read_line(const job& j, const access& read, index_t* point, int axis, index_t length,
                      std::byte* to, index_t step) {
  static constexpr std::byte nothing[sizeof(any_scalar)]{};
  const binding& b = *j.bound;
  const dims& index = b.program->tuples[read.index];
  const index_t size = size_of(read.type);
  const auto copy = j.table->movers_for(static_cast<int>(size)).copy;
  for (index_t run = 0; length > 0; length -= run, point[axis] += run, to += run * step) {
    run = length;
    if (follow(b.values, read.guard, point, axis, run).value == 0) {
      copy({to, 0, step, nothing, 0, 0, 1, run});
      continue;
    }
    slope place{0, 0};
    for (int d = 0; d < index.size; ++d) {
      const index_t stride = read.buffer == none ? 1 : b.buffers[read.buffer].place.strides[d];
      const slope part = follow(b.values, index[d], point, axis, run);
      place = {wrapping_add(place.value, wrapping_multiply(part.value, stride)),
               wrapping_add(place.step, wrapping_multiply(part.step, stride))};
    }
    if (read.buffer != none) {
      const buffer_base& base = j.bases[read.buffer];
      copy({to, 0, step, base.data + (place.value - base.origin) * size, 0,
            wrapping_multiply(place.step, size), 1, run});
      continue;
    }
    for (index_t k = 0; k < run; ++k, place.value = wrapping_add(place.value, place.step)) {
      if (read.type == dtype::boolean) {
        to[k * step] = static_cast<std::byte>(place.value != 0);
      } else {
        std::memcpy(to + k * step, &place.value, sizeof place.value);
      }
    }
  }
}

/// One thread's work on one box. Its areas are the last of the stage's.
class register_fold {
 public:
  index_t kept_blocks = 1, reduced_blocks = 1;

  register_fold(job& j, const register_sweep& walk)
      : job_(j), own_(*j.own), walk_(walk), areas_(j.areas + j.walk->bytes - walk.bytes) {
    for (int k = 0; k < walk.rank; ++k) {
      ends_[k] = j.region[k].size();
      counts_[k] = divide_up(ends_[k], walk.block[k]);
      (has(own_.reduced, k) ? reduced_blocks : kept_blocks) *= counts_[k];
    }
    operands_ = carver{areas_}.take<register_operand>(own_.read_count);
  }

  /// Turns to block `kept` of the results, with nothing counted.
  void start(index_t kept) {
    move_to(kept, ~own_.reduced);
    if (own_.has_range()) find_terms();
    row_states_ = folds_columns() ? 1
                                  : round_up(extent(walk_.column),
                                             job_.kernels->lanes * job_.kernels->tile->shape.vectors);
    top_ = areas_ + walk_.states;
    pushed_ = 0;
  }

  /// Counts the reduced blocks from `first` up to `last`.
  void add_blocks(index_t first, index_t last) {
    for (; first < last; ++first) {
      move_to_terms(first);
      std::byte* area = areas_ + walk_.staging;
      for (id a = 0; a < own_.read_count; ++a) {
        if (walk_.is_staged(a, extent(walk_.column))) {
          operands_[a] = stage_read(a, area);
          area += walk_.staging_bytes(a);
        } else {
          operands_[a] = {address_of(a), walk_.step(a, walk_.row), walk_.step(a, walk_.depth)};
        }
      }
      job_.kernels->tile->body({extent(walk_.row), extent(walk_.column), extent(walk_.depth), operands_,
                                job_.work.uniforms, top_, walk_.pitch, row_states_,
                                position_[folds_columns() ? walk_.column : walk_.depth], walk_.rows_outside});
      push();
    }
  }

  void add_states(const std::byte* states) {
    std::memcpy(top_, states, static_cast<std::size_t>(walk_.state_bytes));
    push();
  }

  /// The states of all that was added, or null if nothing was.
  const std::byte* total() {
    std::byte* const bottom = areas_ + walk_.states;
    while (top_ > bottom + walk_.state_bytes) merge_top();
    return pushed_ == 0 ? nullptr : bottom;
  }

  std::byte* part(index_t k) const { return areas_ + walk_.parts + k * walk_.state_bytes; }

  /// Finishes all the states at once, and then moves their rows to their places.
  void write_results() {
    const std::byte* const states = total();
    const index_t rows = extent(walk_.row), columns = folds_columns() ? 1 : extent(walk_.column);
    // The last vector of a row has its states at a multiple of the lanes, even if it overlaps.
    const index_t lanes = job_.kernels->lanes, ragged = columns > lanes ? columns % lanes : 0;
    std::byte* const area = areas_ + walk_.results;
    for (id a = own_.read_count, fold = 0; a < own_.accesses.count; ++a, ++fold) {
      job_.kernels->reductions[fold].finish(
          states == nullptr ? nullptr : states + fold * max_state_size * walk_.pitch, walk_.pitch,
          state_count(), true, area);
      const index_t size = walk_.size(a), step = walk_.step(a, walk_.column), whole = columns - ragged;
      const auto copy = job_.table->movers_for(static_cast<int>(size)).copy;
      transfer t{address_of(a), walk_.step(a, walk_.row), step, area, row_states_ * size, size, rows, whole};
      copy(t);
      if (ragged == 0) continue;
      t.to += whole * step;
      t.from += (whole + lanes - ragged) * size;
      t.columns = ragged;
      copy(t);
    }
  }

 private:
  bool folds_columns() const { return has(own_.reduced, walk_.column); }
  index_t extent(int axis) const {
    return axis == register_sweep::no_axis ? 1 : smaller(walk_.block[axis], ends_[axis] - position_[axis]);
  }
  index_t state_count() const { return round_up(extent(walk_.row) * row_states_, job_.kernels->lanes); }

  void move_to(index_t number, axis_set axes) {
    for (int k = 0; k < walk_.rank; ++k) {
      const int axis = walk_.order[k];
      if (!has(axes, axis)) continue;
      position_[axis] = number % counts_[axis] * walk_.block[axis];
      number /= counts_[axis];
    }
  }

  /// Narrows the reduced axis to what the results at hand need.
  void find_terms() {
    box kept = job_.region;
    for (int k = 0; k < walk_.rank; ++k) {
      const index_t low = kept[k].low + position_[k];
      if (!has(own_.reduced, k)) kept[k] = {low, low + extent(k) - 1};
    }
    terms_ = {job_.bound->values, own_, kept, walk_.block[__builtin_ctz(own_.reduced)], 0};
    reduced_blocks = terms_.count();
  }

  void move_to_terms(index_t number) {
    if (!own_.has_range()) return move_to(number, own_.reduced);
    const int axis = __builtin_ctz(own_.reduced);
    position_[axis] = terms_[number].low;
    ends_[axis] = terms_[number].high + 1;
  }

  std::byte* address_of(id a) const {
    index_t offset = 0;
    for (int k = 0; k < walk_.rank; ++k) offset += position_[k] * walk_.step(a, k);
    return job_.cursors[a].start + offset;
  }

  /// Copies what the block needs of a read, padded to a vector with copies of its last column.
  register_operand stage_read(id a, std::byte* area) const {
    const auto count = [&](int axis) { return walk_.varies(a, axis) ? extent(axis) : 1; };
    const index_t size = walk_.size(a), lanes = job_.kernels->lanes, rows = count(walk_.row),
                  depth = count(walk_.depth), columns = count(walk_.column);
    const index_t padded = walk_.varies(a, walk_.column) ? round_up(columns, lanes) : 1, line = padded * size;
    const auto copy = job_.table->movers_for(static_cast<int>(size)).copy;
    const index_t row_step = walk_.step(a, walk_.row), column_step = walk_.step(a, walk_.column);
    if (walk_.is_irregular(a)) {
      stage_irregular_read(a, area, rows, depth, columns, line);
    } else if (depth == 1) {
      copy({area, line, size, address_of(a), row_step, column_step, rows, columns});
    } else {
      for (index_t r = 0; r < rows; ++r) {
        copy({area + r * depth * line, line, size, address_of(a) + r * row_step, walk_.step(a, walk_.depth),
              column_step, depth, columns});
      }
    }
    if (columns < lanes && padded != 1) {
      std::byte* const last = area + (columns - 1) * size;
      copy({last + size, line, size, last, line, 0, rows * depth, lanes - columns});
    }
    return {area, rows == 1 ? 0 : depth * line, depth == 1 ? 0 : line};
  }

  /// Follows the index expressions along the columns, or else along the depth.
  void stage_irregular_read(id a, std::byte* area, index_t rows, index_t depth, index_t columns,
                            index_t line) const {
    const bool down = columns == 1;
    for (index_t r = 0; r < rows; ++r) {
      for (index_t d = 0; d < (down ? 1 : depth); ++d) {
        index_t point[max_rank + 1]{};
        for (int k = 0; k < walk_.rank; ++k) point[k] = job_.region[k].low + position_[k];
        point[walk_.row] += r;
        point[walk_.depth] += d;
        read_line(job_, walk_.access_at(a), point, down ? walk_.depth : walk_.column, down ? depth : columns,
                  area + (r * depth + d) * line, down ? line : walk_.size(a));
      }
    }
  }

  void push() {
    top_ += walk_.state_bytes;
    for (index_t carries = pushed_++; (carries & 1) != 0; carries >>= 1) merge_top();
  }

  void merge_top() {
    top_ -= walk_.state_bytes;
    for (id fold = 0; fold < own_.accesses.count - own_.read_count; ++fold) {
      std::byte* const later = top_ + fold * max_state_size * walk_.pitch;
      job_.kernels->reductions[fold].merge(later - walk_.state_bytes, later, walk_.pitch, state_count());
    }
  }

  job& job_;
  const stage& own_;
  const register_sweep& walk_;
  std::byte *areas_, *top_ = nullptr;
  register_operand* operands_;
  term_blocks terms_;
  index_t counts_[max_rank]{}, ends_[max_rank]{}, position_[max_rank + 1]{}, row_states_ = 0, pushed_ = 0;
};

/// Threads share the reduced range, in parts of a power of two of blocks.
inline void fold_registers_in_parts(job& j, const register_sweep& walk, register_fold& lead, team& helpers) {
  for (index_t kept = 0; kept < lead.kept_blocks; ++kept) {
    lead.start(kept);
    index_t part = 1;
    while (divide_up(lead.reduced_blocks, part) > register_sweep::most_parts) part *= 2;
    const index_t parts = divide_up(lead.reduced_blocks, part);
    helpers.run(j, [&](job& own, int thread, int threads) {
      register_fold fold(own, walk);
      for (index_t k = share_start(parts, thread, threads); k < share_start(parts, thread + 1, threads);
           ++k) {
        fold.start(kept);
        fold.add_blocks(k * part, smaller((k + 1) * part, fold.reduced_blocks));
        std::memcpy(lead.part(k), fold.total(), static_cast<std::size_t>(walk.state_bytes));
      }
    });
    for (index_t k = 0; k < parts; ++k) lead.add_states(lead.part(k));
    lead.write_results();
  }
}

inline index_t register_fold_bytes(const binding& b, int s, const stage_kernels& kernels) {
  return register_sweep(b, s, kernels).bytes;
}

/// The writes of a ragged nest are computed one by one, by the ordinary sweep.
inline void drive_registers(job& j, team* helpers) {
  if (j.bound->nests[j.own->nest].ragged) return drive_fold(j, helpers);
  const register_sweep walk(*j.bound, static_cast<id>(j.own - j.bound->program->stages.begin()), *j.kernels);
  const auto share = [&](job& own, int thread, int threads) {
    register_fold fold(own, walk);
    const index_t last = share_start(fold.kept_blocks, thread + 1, threads);
    for (index_t kept = share_start(fold.kept_blocks, thread, threads); kept < last; ++kept) {
      fold.start(kept);
      fold.add_blocks(0, fold.reduced_blocks);
      fold.write_results();
    }
  };
  if (helpers == nullptr) return share(j, 0, 1);
  register_fold lead(j, walk);
  if (walk.in_parts && lead.reduced_blocks > 1) return fold_registers_in_parts(j, walk, lead, *helpers);
  helpers->run(j, share);
}

}  // namespace einloom::detail
