// Divides a graph into *segments*, within which no process needs another. What a segment leaves behind are
// its *roots*. Segments of one *level* do not wait for each other's reductions, so those are combined
// together.
#pragma once

#include <initializer_list>

#include <einloom/mpi/hazards.hpp>
#include <einloom/mpi/place.hpp>

namespace einloom::detail::sharding {

struct segment_place {
  int level = 0;
  axis_set grid_axes = 0;  ///< the work of all its roots is split along just these
};

struct node_role {
  id segment = none;      ///< of which it is a root
  bool repeated = false;  ///< each segment that needs it computes it
};

struct divided_graph : graph {
  list<node_split> splits;
  list<node_role> roles;
  list<segment_place> segments;
  list<id> partials, shaping_params;

  using lists = members<&graph::terms, &graph::tuples, &graph::constants, &graph::customs, &graph::opaques,
                        &graph::scans, &graph::checks, &graph::names, &graph::nodes, &graph::results,
                        &graph::calls, &divided_graph::splits, &divided_graph::roles,
                        &divided_graph::segments, &divided_graph::partials, &divided_graph::shaping_params>;

  /// Whether segment `reader` finds the value of `n` in memory.
  constexpr bool is_stored_for(id n, id reader) const {
    return nodes[n].kind == node_kind::input ||
           (roles[n].segment != none && roles[n].segment != reader && !roles[n].repeated);
  }
};

class divider {
 public:
  constexpr explicit divider(divided_graph& made)
      : graph_(made), facts_(made.nodes.size()), uses_(made.use_counts()), varies_(variations(made)) {}

  constexpr void run() {
    graph_.roles = list<node_role>(graph_.nodes.size());
    for (id n = 0; n < graph_.nodes.size(); ++n) {
      classify(n);
      find_level(n);
    }
    for (const id n : graph_.results) {
      facts_[n].is_result = true;
      last_level_ = larger(last_level_, facts_[n].level);
    }
    for (id n = graph_.nodes.size(); n-- > 0;) find_segment(n);
    number_segments();
  }

 private:
  /// A segment's place in the order. One whose work is split along fewer axes comes first.
  static constexpr id keys_per_level = 1 << max_grid_rank;

  struct node_facts {
    id base = none;          ///< what it is a view of, or itself
    bool generated = false;  ///< it reads no tensor
    bool is_result = false, is_sent = false;
    int level = 0;  ///< the first at which it can be computed
    int ready = 0;  ///< and read
    id first_reader = none, last_reader = none, key = none;
  };

  /// Views may be far larger than what they show, so they are never stored. Padding and casts count as views.
  constexpr void classify(id at) {
    const node& n = graph_.nodes[at];
    node_facts& own = facts_[at];
    int read = 0;
    id shown = none;
    for (int k = 0; k < n.arity; ++k) {
      if (facts_[n.arguments[k]].generated) continue;
      ++read;
      shown = n.arguments[k];
    }
    own.generated = read == 0 && n.kind != node_kind::input && n.kind <= node_kind::reindex;
    const bool passes_on = read == 1 && (n.is(op::cast) || n.is(op::where) || n.is(op::conj)) &&
                           (facts_[shown].base != shown || graph_.nodes[shown].kind == node_kind::input);
    own.base = read == 1 && (passes_on || n.kind == node_kind::reindex) ? facts_[shown].base : at;
    graph_.roles[at].repeated = own.generated || own.base != at || varies_[at].scope >= 0 || !n.has_value();
  }

  /// Reads of a shared value from afar would each compute it again, and more so along a pipeline.
  constexpr bool needs_message(id at, int k) const {
    const node& n = graph_.nodes[at];
    const id from = n.arguments[k];
    if (graph_.splits[from].value.grid_axes() == 0 || varies_[from].scope >= 0) return false;
    if (!is_aligned(graph_, graph_.splits, at, k)) return true;
    for (const int d : graph_.splits[from].value.at) {
      if (d == none || !is_indexed(n, k, d) || (uses_[from] == 1 && uses_[facts_[from].base] == 1)) continue;
      if (graph_.terms[index_core(graph_, graph_.tuples[n.index][d])].kind != ix_kind::axis) return true;
    }
    return false;
  }

  constexpr void find_level(id at) {
    const node& n = graph_.nodes[at];
    node_facts& own = facts_[at];
    for (int k = 0; k < edge_count(n); ++k) {
      const node_facts& from = facts_[n.arguments[k]];
      own.level = larger(own.level, from.ready);
      if (from.generated || graph_.nodes[from.base].kind == node_kind::input || !needs_message(at, k))
        continue;
      facts_[from.base].is_sent = true;
      own.level = larger(own.level, facts_[from.base].level + 1);
    }
    // A split scan makes just its own block, so that not even a halo can be computed with it.
    const node_split& split = graph_.splits[at];
    own.is_sent = split.across != 0 || (ends_scan(n) && varies_[at].scope < 0 && split.grid_axes() != 0);
    own.ready = own.level + (own.is_sent ? 1 : 0);
  }

  /// What others wait for is computed as early as it can be, and the rest with its first reader.
  constexpr void find_segment(id at) {
    const node& n = graph_.nodes[at];
    if (n.kind == node_kind::input) return;
    node_facts& own = facts_[at];
    const bool repeated = graph_.roles[at].repeated;
    const auto grid_axes = static_cast<id>(graph_.splits[at].grid_axes());
    if (own.is_sent || (own.is_result && grid_axes != 0)) {
      own.key = own.level * keys_per_level + grid_axes;
    } else if (own.is_result || (!repeated && own.first_reader != own.last_reader)) {
      const int level = own.first_reader == none ? last_level_ : own.first_reader / keys_per_level;
      own.key = level * keys_per_level + grid_axes;
    }
    const bool with_readers = repeated || own.key == none;
    for (const id key :
         {own.key, with_readers ? own.first_reader : none, with_readers ? own.last_reader : none}) {
      for (int k = 0; key != none && k < edge_count(n); ++k) {
        node_facts& from = facts_[n.arguments[k]];
        from.first_reader = from.first_reader == none ? key : smaller(from.first_reader, key);
        from.last_reader = larger(from.last_reader, key);
      }
    }
  }

  constexpr void number_segments() {
    list<id> numbers((last_level_ + 1) * keys_per_level, none);
    for (const node_facts& own : facts_) {
      if (own.key != none) numbers[own.key] = 0;
    }
    for (id key = 0; key < numbers.size(); ++key) {
      if (numbers[key] != none)
        numbers[key] =
            graph_.segments.push({key / keys_per_level, static_cast<axis_set>(key % keys_per_level)});
    }
    for (id n = 0; n < facts_.size(); ++n)
      graph_.roles[n].segment = facts_[n].key == none ? none : numbers[facts_[n].key];
  }

  divided_graph& graph_;
  list<node_facts> facts_;
  list<int> uses_;
  list<variation> varies_;
  int last_level_ = 0;
};

/// `g` has been through `normalise`.
constexpr divided_graph divide(const graph& g, const list<declared_split>& operands,
                               const list<declared_split>& destinations) {
  divided_graph made{g, place_nodes(g, operands, destinations), {}, {}, {}, find_shaping_params(g)};
  divider(made).run();
  for (id n = 0; n < g.nodes.size(); ++n) {
    if (made.splits[n].across != 0) made.partials.push(n);
  }
  return made;
}

}  // namespace einloom::detail::sharding
