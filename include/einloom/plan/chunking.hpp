// Decides whether a nest with a contraction takes a long reduced axis in chunks. Then no scratch spans that
// axis: the stages that move along it run once a chunk, and the reductions along it carry their totals.
#pragma once

#include <limits>

#include <einloom/graph/contraction_facts.hpp>
#include <einloom/plan/placing.hpp>

namespace einloom::detail {

class chunking : public placing {
 protected:
  using placing::placing;

  constexpr void choose_chunks() {
    for (id nest = 0; nest < nests_.size(); ++nest) {
      if (!nests_[nest].contracts) continue;
      collect(nest);
      bool found = false;
      // An online softmax has most to gain.
      for (int pass = 0; pass < 2 && !is_directed(); ++pass) {
        for (id k = 0; k < members_.size() && !found; ++k) {
          const node& sum = graph_.nodes[members_[k]];
          found = sum.kind == node_kind::reduce && is_shifted(sum) == (pass == 0) && try_chunks(members_[k]);
        }
      }
      if (!found) forget();
      if (found) nests_[nest].mask = skippable_mask();
      if (nests_[nest].loops != 0) continue;
      for (const id n : members_) {
        if (is_unbounded(n) && !is_directed()) nodes_[n].whole = stages_[nodes_[n].stage].any_whole = true;
      }
    }
  }

 private:
  /// A read of a value that is stored in the nest, by another of its stages.
  struct link {
    id value = 0, writer = 0, reader = 0;
    dims index;
  };

  /// Lists the nest's stored values, the last first, and their reads.
  constexpr void collect(id nest) {
    members_ = {};
    links_ = {};
    for (id n = graph_.nodes.size(); n-- > 0;) {
      const id writer = nodes_[n].stage;
      if (writer == none || stages_[writer].nest != nest) continue;
      members_.push(n);
      for (id u = table_.first[n]; u != none; u = table_.uses[u].next) {
        const use& at = table_.uses[u];
        if (at.stage != writer && stages_[at.stage].nest == nest)
          links_.push({n, writer, at.stage, pool_.tuples[at.index]});
      }
    }
  }

  constexpr bool is_directed() const {
    for (const id n : members_) {
      if (graph_.nodes[n].request != none || stages_[nodes_[n].stage].level != innermost) return true;
    }
    return false;
  }

  constexpr void forget() {
    for (const id n : members_) {
      stages_[nodes_[n].stage].chunked = none;
      stages_[nodes_[n].stage].when = phase::before;
    }
  }

  /// In a nest with no loops, only chunks bound scratch.
  constexpr bool is_unbounded(id n) const {
    return stages_[nodes_[n].stage].when == phase::before && long_axes(graph_.shape_of(n)) != 0;
  }

  /// The axis of a value that moves with the chunks, or `none`.
  constexpr int moving_axis(id n) const {
    const node& value = graph_.nodes[n];
    const int k = stages_[nodes_[n].stage].chunked;
    return value.kind == node_kind::reduce ? after_reduction(value, k) : k;
  }

  constexpr bool is_carried(id n) const {
    return stages_[nodes_[n].stage].chunked != none && moving_axis(n) == none;
  }

  /// The only component of `index` that depends on `axis`, if it is that axis itself, or else `none`.
  constexpr int component_along(const dims& index, int axis) const {
    int found = none;
    for (int d = 0; d < index.size && axis != none; ++d) {
      if (!has(pool_.terms[index[d]].axes, axis)) continue;
      if (found != none || pool_.plain_axis(index[d]) != axis) return none;
      found = d;
    }
    return found;
  }

  /// Whether stage `s` stores something whole, other than a maximum along `axis`, which chunks can carry.
  constexpr bool stays_whole(id s, int axis) const {
    for (const id n : members_) {
      const node& own = graph_.nodes[n];
      const bool peaks = own.kind == node_kind::reduce && own.how == reducer::max && has(own.axes, axis);
      if (nodes_[n].stage == s && nodes_[n].whole && !(peaks && shifted_)) return true;
    }
    return false;
  }

  /// Spreads the chunked axis over one link, and returns whether that changed anything.
  constexpr bool spread(const link& read) {
    open_stage &writer = stages_[read.writer], &reader = stages_[read.reader];
    if (const int moving = moving_axis(read.value); moving != none && reader.chunked == none)
      return (reader.chunked = pool_.plain_axis(read.index[moving])) != none;
    int axis = component_along(read.index, reader.chunked);
    if (axis == none || writer.chunked != none) return false;
    const node& value = graph_.nodes[read.value];
    for (int k = 0; k <= axis && value.kind == node_kind::reduce && !value.keepdims; ++k)
      axis += has(value.axes, k) ? 1 : 0;
    if ((reduces(value) && has(value.axes, axis)) || stays_whole(read.writer, axis)) return false;
    writer.chunked = axis;
    return true;
  }

  /// Cuts the first long axis that `sum` reduces.
  constexpr bool try_chunks(id sum) {
    forget();
    const axis_set axes = graph_.nodes[sum].axes & long_axes(pool_.tuples[domain_of(graph_, sum)]);
    if (axes == 0) return false;
    shifted_ = is_shifted(graph_.nodes[sum]);
    stages_[nodes_[sum].stage].chunked = __builtin_ctz(axes);
    for (bool changed = true; changed;) {
      changed = false;
      for (const link& read : links_) changed = spread(read) || changed;
    }
    bool gains = false;
    for (const link& read : links_) {
      const int moving = moving_axis(read.value);
      const open_stage& reader = stages_[read.reader];
      if (moving == none) continue;
      if (component_along(read.index, reader.chunked) != moving ||
          window_components(pool_, read.index, reader.reduced) != 0)
        return false;
      gains = true;
    }
    for (const id n : members_) {
      const node& value = graph_.nodes[n];
      const int axis = stages_[nodes_[n].stage].chunked;
      if (axis == none) continue;
      if (is_carried(n) ? value.how > reducer::max : nodes_[n].whole) return false;
      if (value.kind == node_kind::prefix && has(value.axes, axis)) return false;
    }
    return gains && set_phases();
  }

  constexpr bool is_shift(id n) const {
    for (const id sum : members_) {
      const node& own = graph_.nodes[sum];
      if (is_shifted(own) && graph_.nodes[own.arguments[1]].arguments[0] == n) return true;
    }
    return false;
  }

  /// What needs a total comes after the last chunk. Only the shift of an online softmax may be read earlier.
  constexpr bool set_phases() {
    for (const id n : members_) {
      if (stages_[nodes_[n].stage].chunked != none) stages_[nodes_[n].stage].when = phase::during;
    }
    const auto waits = [&](const link& read) {
      return is_carried(read.value) ||
             (stages_[read.writer].chunked == none && stages_[read.writer].when != phase::before);
    };
    for (bool changed = true; changed;) {
      changed = false;
      for (const link& read : links_) {
        open_stage &writer = stages_[read.writer], &reader = stages_[read.reader];
        if (!waits(read)) continue;
        if (reader.chunked != none && !is_shift(read.value)) return false;
        const bool delays = reader.when == phase::before;
        const bool hastens = reader.when == phase::during && writer.when == phase::after;
        if (hastens && (writer.any_whole || writer.folds)) return false;
        if (delays) reader.when = phase::after;
        if (hastens) writer.when = phase::during;
        changed = changed || delays || hastens;
      }
    }
    return true;
  }

  /// The scores of an online softmax, if they are minus infinity wherever a condition on indices fails, and
  /// nothing else is carried. Skipping those terms loses a NaN that they are multiplied by, so it is relaxed.
  constexpr id skippable_mask() const {
    id scores = none;
    bool shifted = false;
    for (const id n : members_) {
      const node& own = graph_.nodes[n];
      if (!is_carried(n)) continue;
      if (is_shifted(own)) {
        const id shift = nodes_[graph_.nodes[own.arguments[1]].arguments[0]].stage;
        if (stages_[shift].nest != stages_[nodes_[n].stage].nest || stages_[shift].when != phase::during)
          return none;
        shifted = true;
      } else if (own.how == reducer::max && scores == none) {
        scores = own.arguments[0];
      } else {
        return none;
      }
    }
    if (!shifted || !graph_.nodes[scores].is(op::where) ||
        !graph_.nodes[scores].allows(technique::relaxed_arithmetic))
      return none;
    const node& fill = graph_.nodes[graph_.nodes[scores].arguments[2]];
    return fill.kind == node_kind::constant &&
                   graph_.constants[fill.slot].real == -std::numeric_limits<double>::infinity()
               ? scores
               : none;
  }

  list<id> members_;
  list<link> links_;
  bool shifted_ = false;  ///< the sum that is being tried is that of an online softmax
};

}  // namespace einloom::detail
