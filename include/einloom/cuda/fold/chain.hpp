// A *chain* is the stages that one row or scan kernel runs: one stage by itself, or all of a nest. Its *lead*
// is the first that folds or runs, whose domain is the *frame*. The axes that the lead reduces number the
// *terms*, and the others the *rows*.
#pragma once

#include <cstdint>

#include <einloom/cuda/stage.hpp>
#include <einloom/graph/workload.hpp>
#include <einloom/plan/unrolling.hpp>

namespace einloom::detail::gpu {

inline constexpr int most_row_threads = 512;

/// What a stage, or a value, has one of for each. A line is the terms along the frame's last axis.
enum class grain : std::uint8_t { row, line, term };

/// A value in registers. It is made by access `slot` of `step`, a read or a write, and used until `last`.
struct holding {
  dtype type = dtype::boolean;
  grain each = grain::row;
  id step = 0, slot = 0, last = 0;
};

struct chain_step {
  axis_set axes[max_rank]{};  ///< for each of its axes, those of the frame that it is, in row-major order
  grain each = grain::row;
  bool passes = false;  ///< it folds terms or writes them to memory, and so visits all of a row
  /// What it brings up to date for each batch after its first: these holdings, by running these steps again.
  std::uint64_t renewed = 0, repeated = 0;

  constexpr axis_set in_frame(axis_set own = ~0U) const {
    axis_set all = 0;
    for (int k = 0; k < max_rank; ++k) all |= has(own, k) ? axes[k] : 0;
    return all;
  }
};

struct chain {
  static constexpr int most_steps = 16, most_holdings = 64;

  list_range stages;
  id lead = 0;  ///< the step that has the frame
  axis_set rows = 0, terms = 0;
  int lanes = 1;
  int strands = 1;  ///< in a *batch*, which is what a thread holds of a row at once
  int passes = 0;
  int residents = most_row_threads;    ///< the threads that a multiprocessor is to have registers for
  reducer running = reducer::nothing;  ///< of its lead, if that does not fold
  bool splits = false;                 ///< several blocks may share a row
  bool streams = true;                 ///< a row may have several batches
  chain_step steps[most_steps]{};
  holding holdings[most_holdings]{};
  id holding_count = 0;

  constexpr const stage& stage_at(const plan& p, id step) const { return p.stages[stages.first + step]; }
  constexpr const access& access_at(const plan& p, id step, id slot) const {
    return p.accesses[stage_at(p, step).accesses.first + slot];
  }
  /// The step that writes the buffer of `a` and hands it on in registers, or `none`.
  constexpr id writer_of(const plan& p, const access& a) const {
    const id s = a.buffer == none || stages.count == 1 ? none : p.buffers[a.buffer].stage;
    return s >= stages.first && s < stages.end() ? s - stages.first : none;
  }
  constexpr bool is_in_memory(const plan& p, const access& a) const {
    return stages.count == 1 || !p.is_scratch(a);
  }
};

/// The axis that a coordinate is, or that it divides by a uniform `divisor`, as channels do into groups.
struct axis_use {
  id axis = none;
  ix divisor = none;
};

constexpr axis_use axis_use_of(const plan& p, ix e) {
  const ix_node& term = p.terms[e];
  if (term.kind == ix_kind::divide && p.terms[term.b].axes == 0) return {p.plain_axis(term.a), term.b};
  return {p.plain_axis(e)};
}

/// Calls `visit(reader, coordinate, writer, axis)` for each coordinate at which a step reads what another
/// wrote along its `axis`.
template <class Visit>
constexpr void for_each_handover(const plan& p, const chain& c, Visit visit) {
  for (id step = 0; step < c.stages.count; ++step) {
    for (id slot = 0; slot < c.stage_at(p, step).read_count; ++slot) {
      const access& read = c.access_at(p, step, slot);
      const id writer = c.writer_of(p, read);
      if (writer == none) continue;
      const dims& written = p.tuples[p.accesses[p.buffers[read.buffer].write].index];
      for (int d = 0; d < written.size; ++d) {
        const id axis = p.plain_axis(written[d]);
        if (axis != none) visit(step, p.tuples[read.index][d], writer, axis);
      }
    }
  }
}

/// Finds which axes of the frame the axes of each step are.
class frame_fitter {
 public:
  constexpr frame_fitter(const plan& p, chain& c) : p_(p), c_(c) {}

  /// Returns whether each thread then reads only what it has written itself, or the results of its row.
  constexpr bool fit() {
    const stage& lead = c_.stage_at(p_, c_.lead);
    const axis_set all = long_axes_of(c_.lead);
    const dims& written = p_.tuples[p_.accesses[lead.accesses.end() - 1].index];
    c_.rows = all & (lead.scatters ? p_.axes_of(written) : ~lead.reduced);
    c_.terms = all & ~c_.rows;
    give(c_.lead, all, all);
    if (c_.stages.count == 1) {
      c_.steps[0].each = grain::term;
      return true;
    }
    for (id step = c_.stages.count; step-- > 0;) {
      while (unplaced(step) != 0 && follow_handovers()) continue;
      const axis_set left = all & ~c_.steps[step].in_frame();
      if (!give(step, unplaced(step), left) && !give(step, unplaced(step), left & c_.rows))
        give(step, unplaced(step), left & c_.terms);
    }
    bool fits = c_.terms != 0;
    for (id step = 0; step < c_.stages.count; ++step) fits = fits && classify(step);
    for_each_handover(p_, c_, [&](id reader, ix coordinate, id writer, id axis) {
      const axis_use use = axis_use_of(p_, coordinate);
      fits = fits && use.axis != none &&
             c_.steps[reader].axes[use.axis] == as_read(c_.steps[writer].axes[axis], use);
    });
    return fits;
  }

 private:
  constexpr axis_set long_axes_of(id step) const {
    return long_axes(p_.tuples[c_.stage_at(p_, step).domain]);
  }

  constexpr axis_set unplaced(id step) const {
    axis_set axes = long_axes_of(step);
    for (int k = 0; k < max_rank; ++k) axes &= c_.steps[step].axes[k] != 0 ? ~only(k) : ~0U;
    return axes;
  }

  /// Pairs the axes `own` with those of the frame, in order, if there are as many.
  constexpr bool give(id step, axis_set own, axis_set framed) {
    if (__builtin_popcount(own) != __builtin_popcount(framed)) return false;
    for (; own != 0; own &= own - 1, framed &= framed - 1)
      c_.steps[step].axes[__builtin_ctz(own)] = only(__builtin_ctz(framed));
    return true;
  }

  /// An axis that is divided into groups is that of the groups and the next one.
  static constexpr axis_set as_read(axis_set written, const axis_use& use) {
    return use.divisor == none ? written : written | written << 1;
  }

  constexpr bool follow_handovers() {
    bool changed = false;
    for_each_handover(p_, c_, [&](id reader, ix coordinate, id writer, id axis) {
      const axis_use use = axis_use_of(p_, coordinate);
      if (use.axis == none) return;
      axis_set &read = c_.steps[reader].axes[use.axis], &written = c_.steps[writer].axes[axis];
      if ((read == 0) == (written == 0) || (written == 0 && use.divisor != none)) return;
      changed = true;
      if (read == 0) read = as_read(written, use);
      if (written == 0) written = read;
    });
    return changed;
  }

  constexpr bool classify(id step) {
    chain_step& own = c_.steps[step];
    const stage& s = c_.stage_at(p_, step);
    const axis_set all = c_.rows | c_.terms, covered = own.in_frame();
    const axis_set last_term = only(last_axis(c_.terms));
    own.each = (covered & c_.terms) == 0    ? grain::row
               : (covered & last_term) == 0 ? grain::line
                                            : grain::term;
    int count = 0;
    for (const axis_set axes : own.axes) count += __builtin_popcount(axes);
    if (unplaced(step) != 0 || count != __builtin_popcount(covered) || (covered & ~all) != 0) return false;
    if (c_.running != reducer::nothing && own.each != grain::term) return false;
    const bool whole = covered == (own.each == grain::row ? c_.rows : all);
    if (s.folds() && (covered != all || own.in_frame(s.reduced) != c_.terms)) return false;
    for (id slot = 0; slot < s.accesses.count; ++slot) {
      const access& used = c_.access_at(p_, step, slot);
      if (c_.writer_of(p_, used) != none && (used.guard != one || used.looked_up != 0)) return false;
      if (slot >= s.read_count && !whole && !p_.is_scratch(used)) return false;
    }
    return true;
  }

  const plan& p_;
  chain& c_;
};

}  // namespace einloom::detail::gpu
