// Shares a frame among threads: where the lanes lie, how large a team is, and how many blocks take a row.
#pragma once

#include <cstdint>

#include <einloom/cuda/fold/frame.hpp>
#include <einloom/cuda/fold/team.hpp>
#include <einloom/cuda/launch.hpp>

namespace einloom::detail::gpu {

/// A thread adds no more subtotals than this one after another, which bounds the error of a sum.
inline constexpr index_t most_batches = 64;

struct row_layout {
  course_shape rows, terms;
  bool across = false;   ///< a strand's lanes are different rows, and not terms of one
  bool striped = false;  ///< they are terms, and not adjacent
  team_shape team{};
  int threads = warp_size;

  index_t batches = 1;       ///< that one block takes of a row
  index_t parts = 1;         ///< the blocks that take a row
  std::uint64_t staged = 0;  ///< the holdings that a warp moves as one run of memory, through shared memory
  int staging_bytes = 0;     ///< for each warp

  index_t groups() const { return divide_up(rows.shares(), threads / team.size); }
  index_t all_batches() const { return larger<index_t>(divide_up(terms.shares(), team.size), 1); }
  int lane_axis() const {
    const arrangement& axes = (across ? rows : terms).axes;
    return axes.count == 0 ? none : axes.axes[0];
  }

  /// Of one row.
  index_t strand_count() const { return terms.lines() * divide_up(terms.length(), terms.lanes); }
  /// The fewest neighbours that read whole sectors.
  int least_band() const { return across ? 1 : striped ? 8 : strand_count() >= 16 ? 4 : 2; }

  /// A team that is too large for one line takes several.
  void resize_team(int size) {
    const index_t in_line = divide_up(terms.length(), terms.lanes);
    const int enough = larger(power_above(divide_up(in_line, terms.strands), size),
                              power_above(in_line, smaller(size, least_band())));
    team.size = size;
    terms.band = terms.lines() > 1 && terms.lines() * enough >= size ? enough : size;
    terms.stripe = striped ? power_above(in_line, smaller(terms.band, int{warp_size})) : 1;
  }
  template <class Condition>
  void grow_team_while(int most, Condition condition) {
    while (team.size < most && condition()) resize_team(2 * team.size);
  }
  void grow_team_for_all(int most) {
    grow_team_while(most, [this] { return all_batches() > 1; });
  }
  bool has_fewer_threads(index_t than) const { return rows.shares() < divide_up(than, team.size); }

  void cut_into(index_t wanted) {
    batches = divide_up(all_batches(), wanted);
    parts = divide_up(all_batches(), batches);
  }
};

inline int block_limit(const device_limits& limits, int most) {
  return larger(power_above(most, limits.threads_per_block), int{warp_size});
}

class row_planner {
 public:
  row_planner(const frame& f, int lanes, int strands)
      : frame_(f),
        chain_(f.links()),
        survey_(f),
        lanes_(lanes),
        processors_(f.run().limits.multiprocessors),
        most_(block_limit(f.run().limits, chain_.splits ? most_row_threads / 2 : most_row_threads)) {
    made_.rows.axes = survey_.arrange(chain_.rows);
    made_.terms.axes = survey_.arrange(chain_.terms);
    made_.terms.strands = strands;
  }

  row_layout plan_all() {
    const arrangement &rows = made_.rows.axes, &terms = made_.terms.axes;
    const index_t to_row = rows.count == 0 ? index_max : survey_.distance(rows.axes[0]);
    const index_t to_term = terms.count == 0 ? index_max : survey_.distance(terms.axes[0]);
    const bool many = made_.rows.length() >= warp_size;
    if (rows.count != 0 && (to_row < to_term || (many && to_row == to_term))) {
      lay_out_columns();
    } else if (const bool vectors = survey_.takes_vectors(terms, rows, lanes_);
               many && (vectors ? terms.points() < 4 * lanes_ && terms.points() < 16
                                : terms.points() <= warp_size || to_row / 4 <= to_term)) {
      lay_out_short_rows();
    } else {
      lay_out_rows(vectors);
    }
    made_.threads = larger(made_.team.span(), smaller(most_, 128));
    made_.cut_into(chain_.splits ? wanted_parts() : 1);
    return made_;
  }

 private:
  bool holds_rows() const { return chain_.passes > 1; }
  bool is_short_of(index_t threads_each) const { return made_.has_fewer_threads(processors_ * threads_each); }

  /// A team reads neighbouring terms. One pass needs no barrier while a warp takes a row in a few batches.
  void lay_out_rows(bool vectors) {
    constexpr index_t few_batches = 8;
    made_.terms.lanes = lanes_;
    made_.striped = !vectors;
    const index_t strands = made_.strand_count();
    made_.resize_team(power_above(strands, made_.least_band()));
    made_.grow_team_for_all(holds_rows() ? most_ : warp_size);
    made_.grow_team_while(most_, [&] {
      return made_.all_batches() > few_batches || (2 * made_.team.size <= strands && is_short_of(512));
    });
  }

  /// Neighbouring threads read neighbouring rows, and the members of a team are far apart.
  void lay_out_columns() {
    course_shape& rows = made_.rows;
    team_shape& team = made_.team;
    made_.across = true;
    rows.lanes = lanes_;
    const bool vectors = survey_.takes_vectors(rows.axes, made_.terms.axes, lanes_);
    const int widest = power_above(divide_up(rows.length(), lanes_), warp_size);
    const int narrowest = smaller(widest, (vectors ? 8 : 16) / (holds_rows() ? 2 : 1));
    made_.resize_team(1);
    if (holds_rows()) made_.grow_team_for_all(most_ / narrowest);
    made_.grow_team_while(most_ / narrowest, [&] {
      return made_.all_batches() > 2 && (is_short_of(4096) || made_.all_batches() > most_batches);
    });
    team.pitch = larger(smaller(widest, smaller(most_, 256) / team.size), narrowest);
    if (!vectors) rows.stripe = team.pitch;
  }

  /// A row would not fill a team's lanes, so each thread takes several rows.
  void lay_out_short_rows() {
    const index_t length = made_.strand_count();
    made_.across = true;
    made_.rows.lanes = lanes_;
    // Rows of an even length start in few of the banks, which a larger team spreads over more.
    made_.resize_team(power_above((length & -length) / 2, warp_size));
    made_.grow_team_for_all(warp_size);
    made_.rows.stripe = warp_size / made_.team.size;
    if (lanes_ > 1 && made_.rows.axes.count == 1 && made_.terms.axes.count == 1 && made_.all_batches() == 1)
      choose_staged();
    if (made_.staged != 0 || holds_rows() ||
        survey_.distance(made_.rows.axes.axes[0]) / 4 > survey_.distance(made_.terms.axes.axes[0]))
      return;
    made_.resize_team(1);
    made_.rows.stripe = warp_size;
  }

  void choose_staged() {
    const index_t length = made_.terms.length();
    for (id h = 0; h < chain_.holding_count; ++h) {
      const holding& own = chain_.holdings[h];
      const frame_access each = frame_.access_at(own.step, own.slot);
      const index_t bytes = made_.rows.stripe * lanes_ * length * each.size();
      if (own.each != grain::term || each.how != way::plain || !each.starts_aligned(16) ||
          !frame_.run().keeps_alignment(each.own->buffer) || bytes % 16 != 0 ||
          each.form.steps[made_.terms.axes.axes[0]] != 1 ||
          each.form.steps[made_.rows.axes.axes[0]] != length)
        continue;
      made_.staged |= std::uint64_t{1} << h;
      made_.staging_bytes = larger(made_.staging_bytes, static_cast<int>(bytes));
    }
  }

  /// Few rows are cut into enough parts that the last to finish hardly matter. A part of columns leaves many
  /// states to merge, so those are only cut to fill the device a whole number of times.
  index_t wanted_parts() const {
    const index_t groups = larger<index_t>(made_.groups(), 1), batches = made_.all_batches();
    const index_t needed = divide_up(batches, most_batches);
    if (groups >= 4 * processors_ || batches < 8) return needed;
    const index_t least_batches = groups * batches < 8 * processors_ ? 2 : made_.across ? 8 : 4;
    const index_t at_once = processors_ * larger(chain_.residents / made_.threads, 1);
    const index_t filling =
        made_.across ? round_up(needed * groups, at_once) / groups : divide_up(8 * processors_, groups);
    return larger(needed, smaller(filling, batches / least_batches));
  }

  const frame& frame_;
  const chain& chain_;
  frame_survey survey_;
  int lanes_;
  index_t processors_;
  int most_;
  row_layout made_;
};

EINLOOM_NOINLINE inline row_layout lay_out_frame(const frame& f, int lanes, int strands) {
  return row_planner(f, lanes, strands).plan_all();
}

/// The layout of the launch that merges the parts of each row.
inline row_layout merging_layout(const row_layout& cut, const device_limits& limits) {
  row_layout merging{
      cut.rows, {{1, {cut.terms.axes.axes[0]}, {0}}, cut.terms.lanes}, cut.across, false, cut.team};
  const int most = block_limit(limits, most_row_threads);
  merging.team.size = power_above(divide_up(cut.parts, 2), most / cut.team.pitch);
  merging.threads = larger(merging.team.span(), smaller(most, 128));
  return merging;
}

/// Whether one kernel is likely to be right, and to beat a launch for each stage.
inline bool suits_one_kernel(const frame& f, const row_layout& layout) {
  const chain& c = f.links();
  for (id step = 0; step < c.stages.count; ++step) {
    const bool differs =
        layout.across || (layout.lane_axis() != none && has(c.steps[step].in_frame(), layout.lane_axis()));
    if (c.steps[step].each == grain::line && differs) return false;
  }
  if (c.splits || layout.batches == 1) return true;
  // Columns that are read again must still be in the cache, as their accesses are too narrow for memory.
  const bool fills = 2 * layout.groups() >= f.run().limits.multiprocessors;
  return c.streams && layout.batches <= (!fills ? 4 : layout.across ? 8 : most_batches);
}

}  // namespace einloom::detail::gpu
