// What the real extents and strides say about a contraction: which axes are its items, rows, columns and
// terms, in what order, and how each factor is best fetched.
#pragma once

#include <einloom/cuda/contract/facts.hpp>
#include <einloom/cuda/walk.hpp>

namespace einloom::detail::gpu {

/// One place of a mixed-radix number. Each of its steps moves `scale` along an axis.
struct digit {
  int axis;
  index_t extent, scale = 1;
};

/// Points that are numbered by digits, the fastest first.
struct digits {
  int count = 0;
  digit at[max_rank];
  index_t points = 1;

  void push(const digit& more) {
    if (more.extent == 1) return;
    at[count++] = more;
    points = saturating_multiply(points, more.extent);
  }
  const digit* begin() const { return at; }
  const digit* end() const { return at + count; }

  /// Joins each digit to the one before it if `continues(digit, the one before)`.
  template <class Continues>
  digits merged(Continues continues) const {
    digits joined;
    for (const digit& next : *this) {
      if (joined.count == 0 || !continues(next, joined.at[joined.count - 1])) {
        joined.push(next);
      } else {
        joined.at[joined.count - 1].extent *= next.extent;
      }
    }
    joined.points = points;
    return joined;
  }

  digits sorted_by(const index_t* steps) const {
    index_t weights[max_rank];
    int order[max_rank];
    for (int k = 0; k < count; ++k) {
      const index_t step = steps[at[k].axis];
      weights[k] = step == 0 ? index_max : saturating_multiply(magnitude(step), at[k].scale);
    }
    order_by_weight(order, weights, count);
    digits sorted;
    for (int k = count; k-- > 0;) sorted.push(at[order[k]]);
    return sorted;
  }
};

/// A *chunk* is what a thread fetches at once: a few neighbouring terms of one row, or rows at one term.
struct fetch_choice {
  bool along_side = false;   ///< a chunk has several rows, or columns
  bool across = false;       ///< neighbouring threads take chunks that lie side by side, and not end to end
  unsigned vectors = 0;      ///< the reads for which every whole chunk is an aligned vector
  bool tests_guard = false;  ///< the guard changes with more terms than a mask has bits
};

class product_survey {
 public:
  const execution& run;
  const product_facts& facts;
  const stage_task task;
  digits items, sides[2], terms;
  digits taps[2];  ///< the terms with which each side's guard changes

  /// `stores` are the steps of the result along the stage's axes.
  product_survey(const execution& given, const product_facts& known, const index_t* stores)
      : run(given),
        facts(known),
        task(run.whole_stage(facts.stage)),
        own_(run.program().stages[facts.stage]) {
    const axis_set used[] = {study(row_side), study(column_side)};
    const product_choice& asked = own_.sweep.product;
    for (int k = 0; k < run.program().rank_of(own_); ++k) {
      const digit whole{k, task.extents[k]};
      if (has(own_.reduced, k)) {
        terms.push(whole);
        for (const int side : {row_side, column_side})
          taps[side].push(has(guard_axes(side), k) ? whole : digit{k, 1});
      } else if (asked.is_given() && asked.row_axis != none) {
        (k == asked.row_axis      ? sides[row_side]
         : k == asked.column_axis ? sides[column_side]
                                  : items)
            .push(whole);
      } else if (has(used[row_side], k) && has(used[column_side], k)) {
        place_shared(whole);
      } else {
        sides[has(used[row_side], k) || (!has(used[column_side], k) && !has(facts.sides[column_side].axes, k))
                  ? row_side
                  : column_side]
            .push(whole);
      }
    }
    items = items.sorted_by(stores);
    sides[row_side] = sides[row_side].sorted_by(slopes_[row_side]);
    sides[column_side] = sides[column_side].sorted_by(stores);
    terms =
        terms.sorted_by(slopes_[dense_terms(column_side) > dense_terms(row_side) ? column_side : row_side]);
  }

  index_t results() const {
    return saturating_multiply(items.points,
                               saturating_multiply(sides[row_side].points, sides[column_side].points));
  }

  id read_of(int side, int read) const { return own_.accesses.first + facts.sides[side].reads[read]; }

  /// For chunks of `lanes` elements.
  fetch_choice choose_fetch(int side, int lanes) const {
    constexpr index_t mask_bits = 32, least_dense_terms = 8;
    const auto step_along = [&](const digits& group) {
      const index_t step = group.count == 0 ? 0 : magnitude(slopes_[side][group.at[0].axis]);
      return step == 0 ? index_max : step;
    };
    const int guarded = facts.sides[side].guarded;
    const bool masked = guarded != none && way_of(run, task, facts.sides[side].reads[guarded]) != way::plain;
    const bool by_terms =
        step_along(terms) < step_along(sides[side]) && (!masked || terms.at[0].extent >= least_dense_terms);
    fetch_choice choice{.along_side = !by_terms, .tests_guard = masked && taps[side].points > mask_bits};
    for (int read = 0; read < facts.sides[side].read_count && !masked; ++read)
      choice.vectors |= comes_in_vectors(side, read, by_terms ? terms : sides[side], lanes) ? only(read) : 0;
    if (has(choice.vectors, main_reads_[side])) return choice;
    // Without vectors it is neighbouring threads that must have neighbouring elements.
    return {
        .along_side = by_terms && !masked, .across = !by_terms || !masked, .tests_guard = choice.tests_guard};
  }

 private:
  axis_set guard_axes(int side) const {
    const int guarded = facts.sides[side].guarded;
    if (guarded == none || way_of(run, task, facts.sides[side].reads[guarded]) == way::plain) return 0;
    return run.program().terms[run.program().accesses[read_of(side, guarded)].guard].axes;
  }

  /// The position of a read from `start` along `axis`, which holds for `length` steps.
  slope follow_from(id read, int axis, index_t start, index_t& length) const {
    index_t point[max_rank]{};
    point[axis] = start;
    length = task.extents[axis] - start;
    return follow_position(run.bound, run.program().accesses[read], point, axis, length);
  }

  /// Finds the steps of a side's largest read, and returns the axes along which the side changes.
  axis_set study(int side) {
    axis_set used = guard_axes(side);
    index_t most = -1;
    for (int read = 0; read < facts.sides[side].read_count; ++read) {
      const bound_access& bound = run.bound.accesses[read_of(side, read)];
      index_t steps[max_rank]{}, points = 1;
      for (int k = 0; k < run.program().rank_of(own_); ++k) {
        index_t length = task.extents[k];
        if (length > 1)
          steps[k] = bound.affine ? bound.form.steps[k] : follow_from(read_of(side, read), k, 0, length).step;
        if (steps[k] == 0 && length == task.extents[k]) continue;
        used |= only(k);
        points = saturating_multiply(points, task.extents[k]);
      }
      if (points <= most) continue;
      most = points;
      main_reads_[side] = read;
      for (int k = 0; k < max_rank; ++k) slopes_[side][k] = steps[k];
    }
    return used;
  }

  index_t dense_terms(int side) const {
    for (const digit& each : terms) {
      if (magnitude(slopes_[side][each.axis]) == 1) return each.extent;
    }
    return 0;
  }

  /// The length of the equal runs along `axis` in which a side does not change, or 1.
  index_t steady_run(int side, int axis) const {
    if (facts.sides[side].read_count != 1 || has(guard_axes(side), axis)) return 1;
    index_t first = 1, length = 1;
    for (index_t start = 0; start < task.extents[axis]; start += first) {
      const bool steady = follow_from(read_of(side, 0), axis, start, length).step == 0;
      first = start == 0 ? length : first;
      if (!steady || length != first || first == 1) return 1;
    }
    return first;
  }

  /// An axis of both factors counts items, unless one has it only in runs, as a grouped convolution's image.
  void place_shared(const digit& whole) {
    for (const int side : {row_side, column_side}) {
      const index_t length = steady_run(side, whole.axis);
      if (length == 1) continue;
      sides[1 - side].push({whole.axis, length});
      return items.push({whole.axis, whole.extent / length, length});
    }
    items.push(whole);
  }

  bool comes_in_vectors(int side, int read, const digits& along, int lanes) const {
    constexpr int most_runs = 1 << 12;
    const id a = read_of(side, read);
    const access& used = run.program().accesses[a];
    const bound_access& bound = run.bound.accesses[a];
    const index_t size = size_of(used.type), unit = smaller<index_t>(lanes, 16 / size);
    index_t length = 0, dense = 1;
    const index_t origin = bound.affine ? bound.form.offset : follow_from(a, 0, 0, length).value;
    const auto address =
        static_cast<index_t>(reinterpret_cast<std::uintptr_t>(run.address_of(used.buffer)) % 16);
    if ((address + origin % 16 * size) % (unit * size) != 0 || !run.keeps_alignment(used.buffer))
      return false;
    for (const digits* group : {&items, &sides[side], &terms}) {
      bool leads = group == &along;  // the digits so far are one dense run
      for (const digit& each : *group) {
        if (bound.affine) {
          const index_t step = bound.form.steps[each.axis] * each.scale;
          leads = leads && step == dense;
          if (!leads && step % unit != 0) return false;
          dense *= leads ? each.extent : 1;
          continue;
        }
        int runs = 0;
        for (index_t start = 0; start < task.extents[each.axis]; start += length) {
          const slope part = follow_from(a, each.axis, start, length);
          const bool fits = leads ? start % lanes == 0 && (part.step == 1 || length == 1)
                                  : length == 1 || part.step % unit == 0;
          if (!fits || (part.value - origin) % unit != 0 || ++runs > most_runs) return false;
        }
        dense *= leads ? each.extent : 1;
        leads = false;
      }
    }
    return dense % lanes == 0 || dense == along.points;
  }

  const stage& own_;
  index_t slopes_[2][max_rank]{};
  int main_reads_[2]{};
};

}  // namespace einloom::detail::gpu
