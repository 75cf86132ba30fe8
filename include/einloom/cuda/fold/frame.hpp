// A chain with its extents and strides, seen along the axes of its frame.
#pragma once

#include <cstdint>

#include <einloom/cuda/fold/course.hpp>
#include <einloom/cuda/fold/holdings.hpp>

namespace einloom::detail::gpu {

/// An access of a chain that does not stay in registers.
struct frame_access {
  const access* own;
  affine_form form;
  way how;
  std::byte* data;

  index_t size() const { return size_of(own->type); }
  /// Whether it starts at a multiple of `bytes`.
  bool starts_aligned(index_t bytes) const {
    return (static_cast<index_t>(reinterpret_cast<std::uintptr_t>(data) % 16) + form.offset % 16 * size()) %
               bytes ==
           0;
  }
};

class frame {
 public:
  /// `lead` is the task of the chain's lead.
  frame(const execution& run, const chain& c, const stage_task& lead) : run_(run), chain_(c), lead_(lead) {}

  const execution& run() const { return run_; }
  const chain& links() const { return chain_; }
  index_t extent(int axis) const { return lead_.extents[axis]; }
  stage_task task_of(id step) const {
    return step == chain_.lead ? lead_ : run_.whole_stage(chain_.stages.first + step);
  }

  index_t points(axis_set axes) const {
    index_t count = 1;
    for (; axes != 0; axes &= axes - 1) count = saturating_multiply(count, extent(__builtin_ctz(axes)));
    return count;
  }

  /// The axis of a step that moves with an axis of the frame, or `none`, and how fast.
  slope motion(id step, int axis) const {
    for (int k = 0; k < max_rank; ++k) {
      const axis_set axes = chain_.steps[step].axes[k];
      if (has(axes, axis)) return {k, points(axes & ~all_axes(axis + 1))};
    }
    return {none, 0};
  }

  frame_access access_at(id step, id slot) const {
    const plan& p = run_.program();
    const id a = chain_.stage_at(p, step).accesses.first + slot;
    const affine_form& form = run_.bound.accesses[a].form;
    const access& own = p.accesses[a];
    frame_access found{&own,
                       {form.offset},
                       way_of(run_, task_of(step), slot),
                       own.buffer == none ? nullptr : run_.address_of(own.buffer)};
    for (int k = 0; k < p.rank_of(chain_.stage_at(p, step)); ++k) {
      index_t speed = form.steps[k];
      for (axis_set axes = chain_.steps[step].axes[k]; axes != 0; axes &= ~only(last_axis(axes))) {
        found.form.steps[last_axis(axes)] = extent(last_axis(axes)) == 1 ? 0 : speed;
        speed = wrapping_multiply(speed, extent(last_axis(axes)));
      }
    }
    return found;
  }

  template <class Visit>
  void for_each_access(Visit visit) const {
    const plan& p = run_.program();
    for (id step = 0; step < chain_.stages.count; ++step) {
      for (id slot = 0; slot < chain_.stage_at(p, step).accesses.count; ++slot) {
        if (!chain_.is_in_memory(p, chain_.access_at(p, step, slot))) continue;
        const frame_access found = access_at(step, slot);
        if (found.how != way::unused) visit(found);
      }
    }
  }

  /// Whether every step has the frame's extents, and what it takes from registers is what it would have read.
  bool agrees() const {
    const plan& p = run_.program();
    bool all = true;
    for (id step = 0; step < chain_.stages.count; ++step) {
      const stage& own = chain_.stage_at(p, step);
      for (int k = 0; k < p.rank_of(own); ++k) {
        const bool stretches = extent_of(step, k) == 1 && !has(own.reduced, k) && may_repeat(step);
        all = all && (stretches || extent_of(step, k) == points(chain_.steps[step].axes[k]));
      }
      for (id slot = 0; slot < own.read_count; ++slot) all = all && is_shared_rightly(step, slot);
    }
    for_each_handover(p, chain_, [&](id reader, ix coordinate, id writer, id axis) {
      const axis_use use = axis_use_of(p, coordinate);
      const axis_set written = chain_.steps[writer].axes[axis], read = chain_.steps[reader].axes[use.axis];
      index_t corner[max_rank]{};
      corner[use.axis] = extent_of(reader, use.axis) - 1;
      all = all && run_.bound.values.at(coordinate, corner) == extent_of(writer, axis) - 1 &&
            (use.divisor == none || run_.bound.values[use.divisor] == points(read & ~written));
    });
    return all;
  }

 private:
  index_t extent_of(id step, int axis) const {
    return run_.bound.stages[chain_.stages.first + step].extents[axis];
  }

  /// Whether a step can run all along an axis that it turns out to broadcast: no access then takes a step
  /// there.
  bool may_repeat(id step) const {
    const plan& p = run_.program();
    const stage& own = chain_.stage_at(p, step);
    bool all = true;
    for (id slot = 0; slot < own.accesses.count; ++slot) {
      all = all && (p.is_scratch(chain_.access_at(p, step, slot)) ||
                    (slot < own.read_count && way_of(run_, task_of(step), slot) == way::plain));
    }
    return all;
  }

  bool is_shared_rightly(id step, id slot) const {
    const plan& p = run_.program();
    const id h = holding_of(p, chain_, step, slot);
    if (h == none || chain_.writer_of(p, chain_.access_at(p, step, slot)) != none) return true;
    const affine_form own = access_at(step, slot).form;
    const affine_form first = access_at(chain_.holdings[h].step, chain_.holdings[h].slot).form;
    bool same = own.offset == first.offset;
    for (int k = 0; k < max_rank; ++k) same = same && own.steps[k] == first.steps[k];
    return same;
  }

  const execution& run_;
  const chain& chain_;
  stage_task lead_;
};

/// What the accesses of a frame say of its axes.
class frame_survey {
 public:
  explicit frame_survey(const frame& f) : frame_(f) {
    const axis_set all = f.links().rows | f.links().terms;
    for (axis_set& each : continuing_) each = all;
    f.for_each_access([&](const frame_access& each) { count(each, all); });
  }

  /// How far apart in memory neighbours along an axis are, in a sum over the large operands.
  index_t distance(int axis) const { return distances_[axis]; }

  /// The axes `among` that are not 1 long, nearest first, and merged.
  arrangement arrange(axis_set among) const {
    int order[max_rank];
    order_by_weight(order, distances_, max_rank);
    arrangement found;
    for (int k = max_rank, previous = none; k-- > 0;) {
      const int axis = order[k];
      if (!has(among, axis) || frame_.extent(axis) == 1) continue;
      if (previous != none && has(continuing_[previous], axis)) {
        found.extents[found.count - 1] *= frame_.extent(axis);
      } else {
        found.axes[found.count] = axis;
        found.extents[found.count++] = frame_.extent(axis);
      }
      previous = axis;
    }
    return found;
  }

  /// Whether adjacent lanes along the first of `axes` are aligned vectors, in most of what is contiguous
  /// there. The answer is the same in every step of a scan, as binding has sized the workspace by it.
  bool takes_vectors(const arrangement& axes, const arrangement& others, int lanes) const {
    index_t votes = 0;
    frame_.for_each_access([&](const frame_access& each) {
      if (axes.count == 0 || !is_large(each) || each.form.steps[axes.axes[0]] != 1) return;
      const index_t unit = smaller<index_t>(lanes, 16 / each.size());
      bool aligned = axes.extents[0] >= lanes && each.starts_aligned(unit * each.size()) &&
                     frame_.run().keeps_alignment(each.own->buffer);
      for (int k = 1; k < axes.count; ++k) aligned = aligned && each.form.steps[axes.axes[k]] % unit == 0;
      for (int k = 0; k < others.count; ++k) aligned = aligned && each.form.steps[others.axes[k]] % unit == 0;
      votes += (aligned ? 1 : -2) * each.size() * (moves_along(each, frame_.links().rows) ? 16 : 1);
    });
    return votes > 0;
  }

 private:
  static bool moves_along(const frame_access& each, axis_set axes) {
    for (; axes != 0; axes &= axes - 1) {
      if (each.form.steps[__builtin_ctz(axes)] != 0) return true;
    }
    return false;
  }

  bool is_large(const frame_access& each) const {
    const axis_set terms = frame_.links().terms;
    return each.own->buffer != none && each.how <= way::interior &&
           (moves_along(each, terms) || frame_.points(terms) <= 1);
  }

  void count(const frame_access& each, axis_set all) {
    constexpr index_t far = index_t{1} << 40;
    const bool large = is_large(each);
    for (axis_set axes = all; axes != 0; axes &= axes - 1) {
      const int inner = __builtin_ctz(axes);
      const index_t step = each.form.steps[inner];
      if (large) distances_[inner] += each.size() * (step == 0 ? 1 : 2 * smaller(magnitude(step), far));
      for (axis_set outer = continuing_[inner]; outer != 0; outer &= outer - 1) {
        const int axis = __builtin_ctz(outer);
        if (each.how != way::plain || each.form.steps[axis] != wrapping_multiply(step, frame_.extent(inner)))
          continuing_[inner] &= ~only(axis);
      }
    }
  }

  const frame& frame_;
  index_t distances_[max_rank]{};
  axis_set continuing_[max_rank];  ///< for each axis, those that every access takes as its continuation
};

}  // namespace einloom::detail::gpu
