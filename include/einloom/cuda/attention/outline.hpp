// Recognises a nest that takes a softmax a chunk at a time between two contractions. The kernel runs those,
// and the stages between and just after them. Any others run by themselves, before it or after it.
#pragma once

#include <cstdint>

#include <einloom/cuda/attention/factor.hpp>
#include <einloom/cuda/stage.hpp>
#include <einloom/graph/frozen.hpp>

namespace einloom::detail::gpu::attention {

/// What an axis of a stage counts. The others are batch axes, and have the number of their loop in the nest.
enum role : int { row_axis = -1, key_axis = -2, column_axis = -3, depth_axis = -4, unit_axis = -5 };

/// What a stage sweeps, or a value has, for each row.
enum class breadth : std::uint8_t { row, keys, columns };

/// A stage of the kernel.
struct step {
  id stage = 0;
  dims roles;
  breadth swept = breadth::row;

  constexpr int axis_of(int wanted) const {
    int found = none;
    for (int k = 0; k < roles.size; ++k) found = roles[k] != wanted ? found : found == none ? k : max_rank;
    return found == max_rank ? none : found;
  }
};

/// A value that threads hold in registers.
struct home {
  id buffer = 0, writer = 0;  ///< among the steps
  breadth kept = breadth::row;
  bool published = false;  ///< it is written to global memory too
};

enum : int { queries, keys, weights, values };

struct nest_outline {
  list<phase> places;  ///< of the nest's stages, relative to the kernel; empty if there is none
  list<step> steps;
  list<home> homes;
  list<factor> factors;  ///< queries, keys, weights and values
  list<id> products;     ///< the steps that give the scores, and the totals
  list<ix> knowns;

  using lists = members<&nest_outline::places, &nest_outline::steps, &nest_outline::homes,
                        &nest_outline::factors, &nest_outline::products, &nest_outline::knowns>;

  constexpr id home_of(id buffer) const {
    for (id k = 0; k < homes.size(); ++k) {
      if (homes[k].buffer == buffer) return k;
    }
    return none;
  }
};

class recogniser {
 public:
  constexpr recogniser(const plan& p, const nest& n) : p_(p), n_(n) {}

  constexpr nest_outline run() {
    if (n_.chunk_extent == none || n_.bound_to_blocks || !find_totals()) return {};
    for (id s = n_.stages.first; s < n_.stages.end(); ++s) {
      if (!place(s)) return {};
    }
    if (scores_ == none || made_.places[totals_ - n_.stages.first] != phase::during) return {};
    for (const id product : {scores_, totals_}) {
      for (id k = 0; k < made_.steps.size(); ++k) {
        if (made_.steps[k].stage == product) made_.products.push(k);
      }
    }
    if (n_.masked_stage != none) collect_knowns(p_, n_.unmasked.begin, made_.knowns);
    if (n_.masked_stage != none && n_.unmasked.end != none) collect_knowns(p_, n_.unmasked.end, made_.knowns);
    return static_cast<nest_outline&&>(made_);
  }

 private:
  constexpr const access& last_write(const stage& s) const { return p_.accesses[s.accesses.end() - 1]; }

  /// Finds the contraction that is rescaled, and the last loop that its values do not move with.
  constexpr bool find_totals() {
    for (id s = n_.stages.first; s < n_.stages.end(); ++s) {
      if (p_.stages[s].kind == body::contract && last_write(p_.stages[s]).shift != none) totals_ = s;
    }
    if (totals_ == none) return false;
    const stage& own = p_.stages[totals_];
    const dtype type = last_write(own).type;
    if (!own.carries() || own.read_count > 64 || (type != dtype::f32 && type != dtype::f64)) return false;
    made_.factors = list<factor>(4);
    const int column = step_for(totals_).axis_of(column_axis);
    if (column == none || !split(own, column, weights)) return false;
    for (int k = 0; k < p_.rank_of(own); ++k) {
      if (own.follows[k] != none && has(made_.factors[weights].axes & ~made_.factors[values].axes, k))
        rows_ = own.follows[k];
    }
    return rows_ != none;
  }

  /// Factor `first` is the one that lacks `axis`.
  constexpr bool split(const stage& s, int axis, int first) {
    const int side = has(factor_of(p_, s, 0).axes, axis) ? 1 : 0;
    made_.factors[first] = factor_of(p_, s, side);
    made_.factors[first + 1] = factor_of(p_, s, 1 - side);
    return !has(made_.factors[first].axes, axis);
  }

  constexpr step step_for(id s) const {
    const stage& own = p_.stages[s];
    step made{s, {}};
    for (int k = 0; k < p_.rank_of(own); ++k) {
      const id loop = own.follows[k];
      made.roles.push(k == own.chunked ? id{key_axis}
                      : loop != none   ? (loop == rows_ ? id{row_axis} : loop - n_.loops.first)
                      : p_.tuples[own.domain][k] == one ? id{unit_axis}
                      : has(own.reduced, k)             ? id{depth_axis}
                                                        : id{column_axis});
      if (made.roles[k] == key_axis) made.swept = breadth::keys;
      if (made.roles[k] == column_axis && own.chunked == none) made.swept = breadth::columns;
    }
    return made;
  }

  static constexpr int count_of(const step& s, int wanted) {
    int count = 0;
    for (int k = 0; k < s.roles.size; ++k) count += s.roles[k] == wanted ? 1 : 0;
    return count;
  }

  /// Whether a thread reads only what it has itself computed.
  constexpr bool is_pointwise(const step& reader, const access& read, const home& source) const {
    const dims &written = p_.tuples[p_.accesses[p_.buffers[read.buffer].write].index],
               &index = p_.tuples[read.index];
    for (int d = 0; d < index.size; ++d) {
      const id theirs = p_.plain_axis(written[d]), own = p_.plain_axis(index[d]);
      if (theirs != none && (own == none || reader.roles[own] != made_.steps[source.writer].roles[theirs]))
        return false;
    }
    return read.guard == one && read.looked_up == 0;
  }

  constexpr bool may_give_scores(const stage& own, const step& made) {
    return scores_ == none && own.kind == body::contract && made.swept == breadth::keys && !own.carries() &&
           own.read_count <= 64 && last_write(own).type == last_write(p_.stages[totals_]).type &&
           count_of(made, depth_axis) == 1 && count_of(made, column_axis) == 0 &&
           count_of(made, row_axis) == 1 && split(own, own.chunked, queries) &&
           !has(made_.factors[keys].axes, made.axis_of(row_axis));
  }

  constexpr bool may_fuse(const stage& own, const step& made) const {
    bool reads_columns = false;
    for (id slot = 0; slot < own.accesses.count; ++slot) {
      const access& used = p_.accesses[own.accesses.first + slot];
      if (slot >= own.read_count) {
        const bool folds = p_.writer_of(own, own.accesses.first + slot).kind == code_kind::fold;
        if (folds && (!own.carries() || (used.type != dtype::f32 && used.type != dtype::f64))) return false;
        // The blocks that share a row's columns could read what one of them has overwritten.
        if (made.swept == breadth::row && !p_.is_scratch(used)) return false;
      } else if (const id found = made_.home_of(used.buffer); found != none) {
        if (!is_pointwise(made, used, made_.homes[found])) return false;
        if (made.stage == totals_ && (made_.factors[values].reads >> slot & 1) != 0) return false;
        reads_columns = reads_columns || made_.homes[found].kept == breadth::columns;
      }
    }
    return !own.scatters && own.running == reducer::nothing && count_of(made, depth_axis) == 0 &&
           count_of(made, row_axis) == 1 &&
           count_of(made, column_axis) == (reads_columns || made.stage == totals_ ? 1 : 0);
  }

  constexpr bool place(id s) {
    const stage& own = p_.stages[s];
    const step made = step_for(s);
    bool waits = false;
    for (id a = own.accesses.first; a < own.accesses.first + own.read_count; ++a) {
      const id writer = p_.accesses[a].buffer == none ? none : p_.buffers[p_.accesses[a].buffer].stage;
      waits = waits || (writer >= n_.stages.first && made_.places[writer - n_.stages.first] != phase::before);
    }
    const bool scores = !waits && may_give_scores(own, made);
    const bool fuses = scores || (!closed_ && (waits || (made.swept == breadth::keys && !own.folds())) &&
                                  may_fuse(own, made));
    const bool late = own.when == phase::after;
    if (scores) scores_ = s;
    if (!fuses && !late && (waits || s == n_.masked_stage)) return false;
    made_.places.push(fuses ? phase::during : late ? phase::after : phase::before);
    if (!fuses) {
      // A later stage of the kernel might overwrite what this one reads.
      closed_ = closed_ || late;
      for (id a = own.accesses.first; a < own.accesses.end(); ++a) {
        if (const id found = made_.home_of(p_.accesses[a].buffer); found != none)
          made_.homes[found].published = true;
      }
      return true;
    }
    for (id a = own.accesses.first + own.read_count; a < own.accesses.end(); ++a) {
      const bool carried = own.carries() && p_.writer_of(own, a).kind == code_kind::fold;
      made_.homes.push({p_.accesses[a].buffer, made_.steps.size(),
                        s == totals_ ? breadth::columns
                        : carried    ? breadth::row
                                     : made.swept,
                        !p_.is_scratch(p_.accesses[a])});
    }
    made_.steps.push(made);
    return true;
  }

  const plan& p_;
  const nest& n_;
  id scores_ = none, totals_ = none, rows_ = none;
  bool closed_ = false;
  nest_outline made_;
};

/// The 16-bit type in which tensor cores may take both products, if there is one, or else that of the sums.
/// They round the weights to it. Unless the code does so too, those must be at most 1, and the results as
/// coarse.
constexpr dtype panel_type(const plan& p, const nest& n, const nest_outline& outline) {
  const stage &first = p.stages[outline.steps[outline.products[0]].stage],
              &second = p.stages[outline.steps[outline.products[1]].stage];
  const dtype sums = p.accesses[second.accesses.end() - 1].type;
  const factor* const all = outline.factors.begin();
  if (sums != dtype::f32 || all[queries].half == none || all[keys].half == none || all[values].half == none ||
      all[values].scale != none)
    return sums;
  const dtype half = p.code[second.code.first + all[values].half].type;
  const instruction& weight = p.code[second.code.first + all[weights].value];
  if (p.code[first.code.first + all[queries].half].type != half ||
      p.code[first.code.first + all[keys].half].type != half)
    return sums;
  const auto is_rounded = [&](const stage& s, const instruction& i) {
    return i.kind == code_kind::apply && i.operation == op::cast &&
           p.code[s.code.first + i.arguments[0]].type == half;
  };
  if (weight.kind != code_kind::load) return is_rounded(second, weight) ? half : sums;
  const plan_buffer& stored = p.buffers[p.accesses[second.accesses.first + weight.slot].buffer];
  if (stored.stage == none) return sums;
  const stage& writer = p.stages[stored.stage];
  const instruction& source = p.code[writer.code.first + p.writer_of(writer, stored.write).arguments[0]];
  if (is_rounded(writer, source)) return half;
  for (id s = n.stages.first; s < n.stages.end(); ++s) {
    for (id a = p.stages[s].accesses.first + p.stages[s].read_count; a < p.stages[s].accesses.end(); ++a) {
      if (p.stages[s].when == phase::before || p.is_scratch(p.accesses[a])) continue;
      if (p.accesses[a].type != half) return sums;
    }
  }
  return source.kind == code_kind::apply && source.operation == op::exp ? half : sums;
}

}  // namespace einloom::detail::gpu::attention
