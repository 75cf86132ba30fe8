// Chooses a contraction's strategy from its real extents and strides: the group of each axis, the group that
// the lanes take by a rough count of cycles, and the blocks that fit the caches.
#pragma once

#include <einloom/cpu/caches.hpp>
#include <einloom/cpu/contract/product.hpp>

namespace einloom::detail::contracting {

class planner {
 public:
  planner(const binding& b, id s, const product_kernels& kernels)
      : stage_(b.program->stages[s]),
        bound_(b.stages[s]),
        kernels_(kernels),
        element_(*kernels.element),
        rank_(b.program->rank_of(stage_)),
        lanes_(element_.lanes) {
    for (int f = 0; f < 2; ++f) {
      index_t most = 0;
      for (int r = 0; r < kernels.factors[f].read_count; ++r) {
        const access_walk read(b, s, stage_.accesses.first + kernels.factors[f].reads[r]);
        used_[f] |= read.used;
        for (int k = 0; k < rank_; ++k)
          moving_[f] |=
              read.steps[k] != 0 || read.runs[k] < smaller<index_t>(bound_.extents[k], 2) ? only(k) : 0;
        if (points(read.used) > most) walks_[f] = read;
        most = larger(most, points(read.used));
      }
    }
    walks_[result] = {b, s, stage_.accesses.end() - 1};
  }

  [[gnu::cold]] void choose(strategy& how) {
    how.lane_group = none;
    if (points(all_axes(rank_)) == 0) return;
    form_groups(how);
    if (counts_[rows] == 1 && counts_[columns] == 1) return;
    option best{none, 0, 1e30F, {}};
    for (int turned = 0; turned < 2; ++turned, turn(how)) {
      for (int lanes : {columns, terms, items}) {
        if (const option own = weigh(how, lanes); own.cycles < best.cycles) (best = own).turned = turned;
      }
    }
    if (best.turned != 0) turn(how);
    // With one row nothing of the right is used twice, and a fold does its work without a copy.
    if (smaller(counts_[rows], counts_[columns]) == 1 && counts_[terms] >= 4 * lanes_) {
      const int large = counts_[rows] == 1 ? right : left;
      if (has_work(how, large) && kernels_.factors[how.factors[1 - large]].cost <= 4) return;
    }
    how.lane_group = best.lanes;
    for (int side : {left, right}) how.in_place[side] = best.in_place[side];
    choose_blocks(how);
    size_memory(how);
  }

 private:
  struct option {
    int lanes, turned;
    float cycles;
    bool in_place[2];
  };

  index_t points(axis_set axes) const {
    index_t count = 1;
    for (int k = 0; k < rank_; ++k) count *= has(axes, k) ? bound_.largest[k] : 1;
    return count;
  }

  bool has_work(const strategy& how, int side) const {
    return kernels_.factors[how.factors[side]].work != nullptr;
  }

  /// An axis along which one factor only changes now and then is cut there, if the runs are worth a product
  /// each.
  bool comes_in_runs(int f, int axis) const {
    constexpr index_t least_work = 1 << 14;
    const index_t run = walks_[f].runs[axis];
    return !has(moving_[f], axis) && has(walks_[f].bent, axis) && run > 1 &&
           points(all_axes(rank_) & ~only(axis)) * run >= least_work;
  }

  /// The result orders the axes of a group that it is contiguous along, and the larger factor those of any
  /// other.
  void form_groups(strategy& how) {
    axis_set members[group_count]{};
    for (int f = 0; f < 2; ++f) how.factors[f] = f, how.in_runs[f] = 0;
    for (index_t& count : counts_) count = 1;
    for (int k = 0; k < rank_; ++k) {
      index_t extent = bound_.largest[k];
      if (extent == 1) continue;
      int g = has(stage_.reduced, k)  ? terms
              : !has(used_[right], k) ? rows
              : !has(used_[left], k)  ? columns
                                      : items;
      for (int f = 0; f < 2 && g == items; ++f) {
        if (!comes_in_runs(f, k)) continue;
        how.in_runs[f] |= only(k);
        g = group_absent_from(f);
        extent = smaller(extent, walks_[f].runs[k]);
      }
      members[g] |= only(k);
      counts_[g] *= extent;
    }
    for (int g = 0; g < group_count; ++g) {
      int guide = g == rows || (g != columns && counts_[rows] > counts_[columns]) ? left : right;
      for (int k = 0; k < rank_; ++k)
        guide = has(members[g], k) && walks_[result].steps[k] == 1 ? result : guide;
      const auto weight = [&](int k) {
        return walks_[guide].steps[k] == 0 ? index_max : magnitude(walks_[guide].steps[k]);
      };
      axis_group& group = how.groups[g];
      group.count = 0;
      for (int k = rank_; k-- > 0;) {
        if (!has(members[g], k)) continue;
        int at = group.count++;
        for (; at > 0 && weight(group.axes[at - 1]) > weight(k); --at) group.axes[at] = group.axes[at - 1];
        group.axes[at] = static_cast<std::int8_t>(k);
      }
    }
  }

  /// Exchanges left and right.
  void turn(strategy& how) {
    std::swap(how.factors[left], how.factors[right]);
    std::swap(how.in_runs[left], how.in_runs[right]);
    std::swap(how.groups[rows], how.groups[columns]);
    std::swap(counts_[rows], counts_[columns]);
  }

  const access_walk& walk_of(const strategy& how, int side) const {
    return walks_[side == result ? result : how.factors[side]];
  }

  /// How many of a group's first positions are contiguous in a side.
  index_t dense_run(const strategy& how, int side, int g) const {
    const access_walk& walk = walk_of(how, side);
    index_t run = 1;
    for (int k = 0; k < how.groups[g].count && walk.steps[how.groups[g].axes[k]] == run; ++k) {
      const int axis = how.groups[g].axes[k];
      run *= smaller(walk.runs[axis], bound_.largest[axis]);
      if (walk.runs[axis] < bound_.largest[axis]) break;
    }
    return smaller(run, counts_[g]);
  }

  /// If a side is contiguous along an outer axis of the terms, as channels are under a window: the few terms
  /// inside it. Otherwise 0.
  index_t period_of(const strategy& how, int side) const {
    const axis_group& group = how.groups[terms];
    if (group.count < 2 || walk_of(how, side).steps[group.axes[group.count - 1]] != 1) return 0;
    const index_t period = counts_[terms] / bound_.largest[group.axes[group.count - 1]];
    return period <= longest_period && period * lanes_ <= counts_[terms] ? period : 0;
  }

  index_t step_bytes(const strategy& how, int side, int g) const {
    return how.groups[g].count == 0
               ? 0
               : magnitude(walk_of(how, side).steps[how.groups[g].axes[0]]) * element_.size;
  }

  /// How many tiles use the same part of a side, one after another.
  index_t visits(const strategy& how, int side) const {
    index_t count = 1;
    for (int k = 0; k < rank_; ++k)
      count *= has(used_[how.factors[side]], k) || has(stage_.reduced, k)
                   ? 1
                   : divide_up(bound_.extents[k], bound_.largest[k]);
    return count;
  }

  index_t elements_of(int side) const {
    return counts_[items] * (side == left ? counts_[rows] : counts_[columns]) *
           (side == result ? counts_[rows] : counts_[terms]);
  }

  /// The cycles to copy an element of a side to, or from, a place that is contiguous along `inner`.
  float copy_cycles(const strategy& how, int side, int inner) const {
    const float vector = 1 / static_cast<float>(lanes_);
    if (dense_run(how, side, inner) >= lanes_) return 2 * vector;
    for (int g = 0; g < group_count && counts_[inner] >= lanes_; ++g) {
      if (g == inner || g == group_absent_from(side)) continue;
      const index_t run = dense_run(how, side, g);
      if (run >= lanes_ || (inner == items && run > 1)) return 4 * vector;
      if (g == terms && inner == columns && period_of(how, side) != 0) return 5 * vector;
    }
    return 1.5F;
  }

  /// A side that is used often is worth packing if its terms lie so far apart that caches and pages run out.
  bool stays_in_place(const strategy& how, int side, int lanes) const {
    if (has_work(how, side)) return false;
    const bool has_lanes = lanes != group_absent_from(side);
    if (has_lanes) {
      const index_t run = dense_run(how, side, lanes);
      if (run < lanes_ || (lanes == terms && run != counts_[terms] && run % lanes_ != 0)) return false;
    }
    if (lanes != columns) return true;

    const index_t step = step_bytes(how, side, terms), uses = counts_[side == left ? columns : rows];
    if (step <= (side == left ? element_.size : 2 * cache_line) || step * counts_[terms] <= 32 << 10)
      return true;
    if (side == left) return step <= 4 * cache_line && uses <= 2 * element_.panel();
    return uses * visits(how, side) <= (step * counts_[terms] <= cpu_caches().far ? 4 * few_rows : few_rows);
  }

  option weigh(const strategy& how, int lanes) const {
    option own{lanes, 0, 1e30F, {}};
    if (counts_[lanes] == 1 || (lanes != columns && counts_[rows] > counts_[columns])) return own;
    const tile_kernels& shapes = element_.along(lanes);
    index_t steps[group_count] = {counts_[0], counts_[1], counts_[2], counts_[3]};
    steps[lanes] = divide_up(counts_[lanes], lanes_);
    const index_t tile_rows = divide_up(steps[rows], shapes.rows), height = divide_up(steps[rows], tile_rows);
    index_t width = index_t{1} << shapes.widest(height);
    if (lanes == columns) width = smaller(width, steps[columns]);
    // Two multiplications and two loads start in a cycle, and a multiplication takes four.
    const auto sums = static_cast<float>(height * width);
    const float term = larger(larger(sums, static_cast<float>(height + width + 1)) / 2, 4.0F);
    own.cycles = static_cast<float>(steps[items] * tile_rows * divide_up(steps[columns], width)) *
                 (static_cast<float>(steps[terms]) * term + 12 + sums * (lanes == terms ? 4 : 1));
    // Both sides then stream through the first-level cache.
    if (lanes == terms && counts_[rows] > 3) own.cycles *= 1.3F;
    for (int side : {left, right}) {
      own.in_place[side] = stays_in_place(how, side, lanes);
      if (own.in_place[side] && lanes == columns && side == left &&
          step_bytes(how, left, terms) > element_.size)
        own.cycles *= 1.25F;
      if (own.in_place[side]) continue;
      const float each = copy_cycles(how, side, lanes == group_absent_from(side) ? terms : lanes);
      own.cycles += 300 + each * static_cast<float>(elements_of(side)) /
                              static_cast<float>(smaller<index_t>(visits(how, side), 8));
    }
    if (lanes != terms && dense_run(how, result, lanes) < lanes_)
      own.cycles += 300 + copy_cycles(how, result, lanes) * static_cast<float>(elements_of(result));
    return own;
  }

  void choose_blocks(strategy& how) const {
    const index_t size = element_.size, panel = element_.panel(), cache = cpu_caches().far / size,
                  first_level = (24 << 10) / size;
    index_t* const block = how.block;
    const auto limit = [&](int g, index_t most, index_t unit) {
      block[g] = smaller(larger(most / unit, index_t{2}) * unit, round_up(counts_[g], unit));
    };
    how.columns_outside = how.sweeps = false;

    how.term_run = how.ahead = 0;
    how.term_unit = 16;
    if (how.lane_group == columns) {
      const index_t step = step_bytes(how, right, terms);
      // A large right that few rows use is what takes the time.
      const bool few =
          counts_[rows] <= 48 && how.in_place[right] && counts_[terms] * counts_[columns] > cache;
      how.sweeps = few && step > 4 * cache_line && counts_[rows] <= few_rows;
      limit(terms,
            how.sweeps ? 256
            : few && counts_[terms] <= 1024
                ? 1024
                : tune("KC",
                       (counts_[rows] <= 256 && !how.in_place[right] && step > 1024 ? 1024 : 2048) / size),
            2);
      how.ahead = few && counts_[rows] > 1 ? 1024 : 0;
      limit(columns,
            how.sweeps ? 4096
                       : smaller<index_t>(cache * 3 / 4 / block[terms], counts_[rows] == 1 ? 4096 : 1024),
            panel);
      how.columns_outside = few && tune("O", 1);
      if (const index_t run = dense_run(how, left, terms);
          how.in_place[left] && run >= 96 && run < counts_[terms])
        how.term_run = run;
      if (const index_t period = period_of(how, right);
          period != 0 && !how.in_place[right] && !how.sweeps && 8 * period <= block[terms]) {
        how.term_unit = 8 * period;
        block[terms] =
            counts_[terms] <= block[terms] ? block[terms] : block[terms] / how.term_unit * how.term_unit;
      }
      const bool right_stays =
          how.in_place[right] || counts_[terms] * counts_[columns] * size <= most_stored / 2;
      limit(rows,
            counts_[columns] <= block[columns] && right_stays && !how.in_place[left]
                ? cache / 4 / block[terms]
                : 1536,
            most_tile_rows);
    } else if (how.lane_group == terms) {
      limit(terms, (counts_[rows] == 1 ? 512 : 128) * lanes_, 16);
      limit(rows, cache / 2 / block[terms], most_tile_rows);
      limit(
          columns,
          smaller<index_t>(counts_[rows] <= 3 && how.in_place[right] ? 1024 : cache / 2 / block[terms], 1024),
          8);
    } else {
      limit(terms, 64, 8);
      limit(rows, 18, most_tile_rows);
      limit(columns, how.in_place[right] ? 256 : 16, 8);
    }
    const index_t item =
        (block[rows] + block[columns]) * smaller(block[terms], counts_[terms]) + block[rows] * block[columns];
    if (how.lane_group == items) {
      limit(items, how.in_place[right] ? 512 : smaller<index_t>(first_level / item, 512), panel);
    } else {
      block[items] = smaller(smaller<index_t>(larger<index_t>(first_level / item, 1), 256), counts_[items]);
    }
    how.fetches_items = how.lane_group != items && counts_[items] * item > cache;
    for (int side : {left, right, result})
      how.fetches_items = how.fetches_items && step_bytes(how, side, items) <= 2 * item * size;
    how.items_inside = counts_[rows] <= 3 && counts_[terms] <= 64 && counts_[columns] > block[columns];

    // A lane adds up a few hundred terms in a row, and the result a few hundred blocks of them at most.
    const bool small =
        elements_of(result) <= small_result && counts_[terms] > 64 * larger(counts_[rows], counts_[columns]);
    how.part = small || how.sweeps
                   ? 8 * block[terms]
                   : smaller(256 * block[terms], larger<index_t>(32 << 10, 64 * block[terms]));
  }

  void size_memory(strategy& how) const {
    const index_t size = element_.size;
    const auto extent = [&](int g) { return g == how.lane_group ? how.block[g] + lanes_ : how.block[g]; };
    const index_t row = extent(items) * extent(columns);
    how.staged_rows = smaller(
        how.block[rows], larger<index_t>(cpu_caches().far / size / row / most_tile_rows, 1) * most_tile_rows);
    how.buffer_bytes = round_up((how.staged_rows * row + lanes_) * size, cache_line);
    how.buffers = 1;
    for (index_t length = how.part; length < counts_[terms]; length *= 2) ++how.buffers;
    if (counts_[terms] > how.part) how.buffers += sums_per_thread;
    how.slab = 4096;
    for (int side : {left, right}) {
      const int lines = side == left ? rows : columns;
      const auto packed = [&](int g) {
        return g == how.lane_group ? 2 * extent(g) + element_.panel() : extent(g);
      };
      const index_t block_bytes = (packed(items) * packed(lines) * packed(terms) + 128) * size;
      // Room for more than one block would only spread the work over more memory, unless they are used again.
      const int others = group_absent_from(side);
      const bool again =
          visits(how, side) > 1 || counts_[others] > (others == rows ? how.staged_rows : how.block[others]);
      how.store_bytes[side] =
          round_up(larger(block_bytes, again && !how.in_place[side] ? most_stored : 0), cache_line);
      how.keeps[side] = again;
      const index_t unit = how.lane_group == items   ? lanes_ * how.block[lines] * how.block[terms]
                           : how.lane_group == lines ? element_.panel() * how.block[terms]
                                                     : packed(terms);
      how.slab = larger(how.slab, unit);
    }
  }

  static index_t tune(const char* name, index_t otherwise) {
#ifdef TUNE
    if (const char* text = getenv(name)) return atol(text);
#endif
    (void)name;
    return otherwise;
  }

  static constexpr index_t few_rows = 3, most_stored = 2 << 20;

  const stage& stage_;
  const bound_stage& bound_;
  const product_kernels& kernels_;
  const element_kernels& element_;
  int rank_;
  index_t lanes_;
  access_walk walks_[3];  ///< of each factor's largest read, and of the result
  axis_set used_[2]{}, moving_[2]{};
  index_t counts_[group_count];
};

/// Adds the product's memory to the areas of its sweep.
[[gnu::cold]] inline void plan_product(const binding& b, id s, const product_kernels& kernels, sweep& walk,
                                       carver& memory) {
  strategy& how = *memory.take<strategy>(1);
  walk.product = &how;
  planner(b, s, kernels).choose(how);
  if (how.lane_group == none) return;
  how.offset = round_up(walk.bytes, cache_line);
  walk.bytes = how.offset + product::bytes_for(how, kernels);
}

}  // namespace einloom::detail::contracting
