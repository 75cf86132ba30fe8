// What the real extents and strides say about a contraction: the group of each axis, and how each side lies
// along each group.
#pragma once

#include <utility>

#include <einloom/cpu/contract/arrange.hpp>
#include <einloom/cpu/contract/offsets.hpp>

namespace einloom::detail::contracting {

class survey {
 protected:
  survey(const binding& b, id s, const product_kernels& kernels)
      : binding_(b),
        stage_(b.program->stages[s]),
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

  EINLOOM_NOINLINE index_t points(axis_set axes) const {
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
    for (int f : {left, right}) {
      how.factors[f] = f;
      how.in_runs[f] = 0;
    }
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

  /// The length of the runs, if they can be the items, or else 0.
  index_t length_of_even_runs(const strategy& how) const {
    if (__builtin_popcount(how.in_runs[left] | how.in_runs[right]) != 1 || counts_[items] != 1) return 0;
    const int axis = how.run_axis();
    const index_t run = walk_of(how, how.in_runs[left] != 0 ? left : right).runs[axis];
    for (id a = stage_.accesses.first; a < stage_.accesses.end(); ++a) {
      index_t point[max_rank]{}, step = 0;
      for (; point[axis] + run <= bound_.extents[axis]; point[axis] += run) {
        index_t length = run;
        const index_t own =
            follow_position(binding_, binding_.program->accesses[a], point, axis, length).step;
        if (length < run || (std::exchange(step, own) != own && point[axis] != 0)) return 0;
      }
    }
    return run;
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
  EINLOOM_NOINLINE index_t dense_run(const strategy& how, int side, int g) const {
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
  EINLOOM_NOINLINE index_t period_of(const strategy& how, int side) const {
    const axis_group& group = how.groups[terms];
    if (group.count < 2 || walk_of(how, side).steps[group.axes[group.count - 1]] != 1) return 0;
    const index_t period = counts_[terms] / bound_.largest[group.axes[group.count - 1]];
    return period <= longest_period && period * lanes_ <= counts_[terms] ? period : 0;
  }

  /// The form of the right's columns, or one of no width.
  panel_form panels_of(const strategy& how) const {
    const int axis = how.groups[columns].axes[0];
    const index_t width = walk_of(how, right).runs[axis], extent = bound_.extents[axis];
    if (how.groups[columns].count != 1 || width >= extent || (width & (width - 1)) != 0) return {};
    const access& read =
        binding_.program->accesses[stage_.accesses.first + kernels_.factors[how.factors[right]].reads[0]];
    index_t point[max_rank]{}, start = 0, pitch = 0;
    for (index_t k = 0; (point[axis] = k * width) < extent; ++k) {
      const index_t wanted = smaller(width, extent - k * width);
      index_t length = wanted;
      const slope found = follow_position(binding_, read, point, axis, length);
      if (k == 0) start = found.value;
      if (k == 1) pitch = found.value - start;
      if (length < wanted || (wanted > 1 && found.step != 1) || found.value != start + k * pitch) return {};
    }
    return {width, pitch};
  }

  index_t step_bytes(const strategy& how, int side, int g) const {
    return how.groups[g].count == 0
               ? 0
               : magnitude(walk_of(how, side).steps[how.groups[g].axes[0]]) * element_.size;
  }

  /// How many tiles use the same part of a side, one after another.
  EINLOOM_NOINLINE index_t visits(const strategy& how, int side) const {
    index_t count = 1;
    for (int k = 0; k < rank_; ++k)
      count *= has(used_[how.factors[side]], k) || has(stage_.reduced, k)
                   ? 1
                   : divide_up(bound_.extents[k], bound_.largest[k]);
    return count;
  }

  /// The elements of a factor that all the tiles use.
  index_t whole_size(const strategy& how, int side) const {
    index_t count = 1;
    for (int k = 0; k < rank_; ++k) count *= has(used_[how.factors[side]], k) ? bound_.extents[k] : 1;
    return count;
  }

  index_t elements_of(int side) const {
    return counts_[items] * (side == left ? counts_[rows] : counts_[columns]) *
           (side == result ? counts_[rows] : counts_[terms]);
  }

  const binding& binding_;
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

}  // namespace einloom::detail::contracting
