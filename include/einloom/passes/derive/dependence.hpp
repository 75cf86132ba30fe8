// Which nodes lie between the arguments of a derivative and its results, and in which scan each of them
// varies.
#pragma once

#include <einloom/graph/builder.hpp>
#include <einloom/graph/scopes.hpp>

namespace einloom::detail {

/// The nodes of a builder from `first` on, as a function of some of them.
struct traced_function {
  id first = 0, first_scan = 0;
  list<id> arguments, results;
};

/// Begins a function whose arguments are yet to be added.
constexpr traced_function begin_function(const builder& b) {
  return {b.nodes.size(), b.scans.size(), {}, {}};
}

/// Whether the result of an operation changes smoothly with its operand `k`, and not in steps.
constexpr bool has_slope(op operation, int k) {
  return operation != op::floor_divide && operation != op::sign &&
         (operation < op::floor || operation > op::rint) && (operation != op::copysign || k == 0);
}

class derivative_dependence {
 protected:
  constexpr derivative_dependence(builder& b, const traced_function& f, bool backward)
      : b_(b), first_(f.first), end_(b.nodes.size()), backward_(backward), facts_(end_ - first_) {
    for (id k = 0; k < b.notes.size(); ++k) {
      const derivative_note& note = b.notes[k];
      // A forward derivative keeps nothing, so it has nothing to compute again.
      const bool idle = !backward && note.call != none && b.ruled_calls[note.call].kind == rule_kind::again;
      if (note.node >= first_ && !idle) facts_[note.node - first_].note = k;
    }
    for (id n = first_; n < end_; ++n) survey(n, f.first_scan);
    for (const id n : f.arguments) facts_[n - first_].varies = facts_[n - first_].is_argument = true;
    for (const id n : f.results) {
      if (n >= first_) facts_[n - first_].counts = true;
    }
    // A carry depends on a later node, so a scan may take several rounds.
    while (spread_forward() && b.scans.size() != f.first_scan) {
    }
    while (spread_backward() && b.scans.size() != f.first_scan) {
    }
  }

  constexpr bool is_backward() const { return backward_; }
  constexpr bool is_wanted(id n) const {
    return n >= first_ && facts_[n - first_].varies && facts_[n - first_].counts;
  }
  constexpr bool is_argument(id n) const { return facts_[n - first_].is_argument; }
  /// The scan of the function in whose steps `n` varies, or `none`.
  constexpr id home_of(id n) const { return n < first_ || n >= end_ ? none : facts_[n - first_].home; }
  /// What a step hands to a carry.
  constexpr id next_of(id carry) const { return facts_[carry - first_].next; }
  constexpr bool is_noted(id n) const { return n >= first_ && facts_[n - first_].note != none; }
  constexpr derivative_note note_of(id n) const {
    return is_noted(n) ? b_.notes[facts_[n - first_].note] : derivative_note{};
  }
  constexpr id operand_of(const ruled_call& call, id k) const {
    return b_.ruled_operands[call.first_operand + k];
  }

  /// The nodes of one kind that belong to a scan.
  constexpr list<id> parts_of(id scan, node_kind wanted) const {
    list<id> found;
    for (id n = first_; n < end_; ++n) {
      if (b_.nodes[n].kind == wanted && b_.nodes[n].slot == scan) found.push(n);
    }
    return found;
  }

  /// Whether no other end of its scan comes before the end `n`.
  constexpr bool is_first_end(id n) const {
    for (id k = first_; k < n; ++k) {
      if (ends_scan(b_.nodes[k]) && b_.nodes[k].slot == b_.nodes[n].slot) return false;
    }
    return true;
  }

  builder& b_;
  const id first_, end_;

 private:
  struct node_facts {
    id note = none, home = none, next = none;
    id first_source = 0, last_source = 0;  ///< in `sources_`
    bool is_argument = false, varies = false, counts = false;
  };

  constexpr void survey(id n, id first_scan) {
    const node& own = b_.nodes[n];
    node_facts& facts = facts_[n - first_];
    facts.first_source = sources_.size();
    if (kind_of(own.type) >= kind::real) add_sources(n);
    facts.last_source = sources_.size();
    if (b_.scans.size() == first_scan) return;
    if (own.kind == node_kind::feedback) facts_[own.arguments[1] - first_].next = own.arguments[0];
    id home = own.kind == node_kind::opaque ? own.within : none;
    for (int k = 0; k < own.arity; ++k) home = larger(home, home_of(own.arguments[k]));
    if (const id made = note_of(n).call; made != none) {
      const ruled_call& call = b_.ruled_calls[made];
      for (id k = 0; k < call.operand_count; ++k) home = larger(home, home_of(operand_of(call, k)));
      for (id k = 0; k < call.result_count; ++k)
        home = larger(home, home_of(b_.nodes[call.first_result + k].arguments[0]));
    }
    if (own.is_of_scan()) home = ends_scan(own) ? b_.scans[own.slot].parent : own.slot;
    facts.home = home < first_scan ? none : home;
  }

  constexpr void add_sources(id n) {
    const node& own = b_.nodes[n];
    const derivative_note note = note_of(n);
    if (is_noted(n) && note.kind != note_kind::first_extreme) {
      if (note.kind == note_kind::slope) add_source(note.operand);
      for (id k = 0; note.call != none && k < b_.ruled_calls[note.call].operand_count; ++k)
        add_source(operand_of(b_.ruled_calls[note.call], k));
    } else if (own.kind == node_kind::outcome) {
      for (const id operand : b_.operands_of(own.arguments[0])) add_source(operand);
    } else {
      for (int k = 0; k < own.arity; ++k) {
        if (own.kind != node_kind::map || has_slope(own.operation, k)) add_source(own.arguments[k]);
      }
    }
  }

  constexpr void add_source(id n) {
    if (n >= first_) sources_.push(n - first_);
  }

  /// Both return whether they found more.
  constexpr bool spread_forward() {
    bool grew = false;
    for (node_facts& own : facts_) {
      if (own.varies) continue;
      own.varies = own.next >= first_ && facts_[own.next - first_].varies;
      for (id k = own.first_source; k < own.last_source; ++k)
        own.varies = own.varies || facts_[sources_[k]].varies;
      grew = grew || own.varies;
    }
    return grew;
  }

  constexpr bool spread_backward() {
    bool grew = false;
    const auto reach = [&](node_facts& source) {
      grew = grew || !source.counts;
      source.counts = true;
    };
    for (id n = facts_.size(); n-- > 0;) {
      const node_facts& own = facts_[n];
      if (!own.counts || own.is_argument) continue;
      if (own.next >= first_) reach(facts_[own.next - first_]);
      for (id k = own.first_source; k < own.last_source; ++k) reach(facts_[sources_[k]]);
    }
    return grew;
  }

  bool backward_;
  list<node_facts> facts_;
  list<id> sources_;
};

}  // namespace einloom::detail
