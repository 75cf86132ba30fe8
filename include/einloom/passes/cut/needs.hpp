// What one half of a cut needs: nodes, rules for its derivative, arguments and extents. An extent of an
// argument that it does not read is taken from whatever the checks prove equal, such as a value that crosses.
#pragma once

#include <cstdint>

#include <einloom/passes/cut/sides.hpp>

namespace einloom::detail::cutting {

enum class side : std::uint8_t { front, back };

class half_needs {
 public:
  list<id> cut;
  list<id> received;         ///< as in `sides`; the front receives nothing
  list<bool> live;           ///< the nodes that it computes or receives
  list<bool> keeps_rule;     ///< for each ruled call
  list<bool> needs_slot;     ///< the arguments, and then the stand-ins that it receives
  list<bool> known;          ///< the expressions that it can evaluate
  list<ix> equal_to;         ///< for an extent or a parameter that it is not given, what it takes instead
  bool splits_rule = false;  ///< a custom derivative lies across the cut

  constexpr half_needs(const whole_trace& t, const list<id>& names, side which)
      : cut(names), keeps_rule(t.ruled_calls.size()), needs_slot(t.input_count), t_(t) {
    const sides split(t, t.namings, cut);
    received = list<id>(t.nodes.size(), none);
    live = split.front;
    if (which == side::back) {
      received = split.received;
      live = split.back;
      for (const id name : cut) needs_slot[t.namings[name].slot] = true;
    }
    if (t.open_derivatives != 0) follow_notes();
    for (id k = 0; k < t.arguments.size(); ++k) needs_slot[k] = computes(t.arguments[k]);
    find_equalities();
    find_known();
    if (ask_for_extents(which)) find_known();
  }

  constexpr bool computes(id n) const { return live[n] && received[n] == none; }

  /// Whether the cut is at one of the names from `first` up to `last`.
  constexpr bool cuts_among(id first, id last) const {
    for (const id name : cut) {
      if (name >= first && name < last) return true;
    }
    return false;
  }

 private:
  static constexpr bool is_given(const ix_node& term) {
    return term.kind == ix_kind::extent || term.kind == ix_kind::param;
  }

  constexpr id computed_results(const ruled_call& call) const {
    id count = 0;
    for (id k = 0; k < call.result_count; ++k) count += computes(call.first_result + k) ? 1 : 0;
    return count;
  }

  /// A derivative also reads slopes, and all the operands and results of a rule.
  constexpr void follow_notes() {
    for (bool grew = true; grew;) {
      grew = false;
      const auto add = [&](id n) {
        grew = grew || !live[n];
        live[n] = true;
      };
      for (const derivative_note& note : t_.notes) {
        if (note.kind == note_kind::slope && computes(note.node)) add(note.operand), add(note.slope);
      }
      for (const ruled_call& call : t_.ruled_calls) {
        if (call.kind == rule_kind::again || computed_results(call) == 0) continue;
        for (id k = 0; k < call.operand_count; ++k) add(t_.ruled_operands[call.first_operand + k]);
        for (id k = 0; k < call.result_count; ++k) add(call.first_result + k);
      }
      if (grew) reach_back(t_, live, received);
    }
    for (id at = 0; at < t_.ruled_calls.size(); ++at) {
      const ruled_call& call = t_.ruled_calls[at];
      const id count = computed_results(call);
      const bool split =
          cuts_among(call.first_name, call.last_name) || (count != 0 && count != call.result_count);
      // Recomputation changes no value, so a half can do without it.
      splits_rule = splits_rule || (split && call.kind != rule_kind::again);
      keeps_rule[at] = count != 0 && !split;
      for (id k = 0; k < call.operand_count; ++k)
        keeps_rule[at] = keeps_rule[at] && live[t_.ruled_operands[call.first_operand + k]];
    }
  }

  constexpr void find_equalities() {
    holds_ = list<bool>(t_.terms.size());
    for (const check& c : t_.checks) holds_[c.value] = holds_[c.value] || c.kind == check_kind::shape;
    for (ix e = t_.terms.size(); e-- > 0;) {
      const ix_node& term = t_.terms[e];
      if (holds_[e] && term.kind == ix_kind::multiply) holds_[term.a] = holds_[term.b] = true;
    }
  }

  /// Only single extents and parameters are replaced. Tracing may have dropped a check because of the form of
  /// a longer expression, and another value in its place could then read outside a tensor.
  constexpr void find_known() {
    known = list<bool>(t_.terms.size());
    equal_to = list<ix>(t_.terms.size(), none);
    for (bool grew = true; grew;) {
      grew = false;
      for (ix e = 0; e < t_.terms.size(); ++e) {
        if (known[e]) continue;
        const ix_node& term = t_.terms[e];
        if (term.kind < ix_kind::add) {
          known[e] = !is_given(term) || needs_slot[term.a];
          continue;
        }
        if (term.kind == ix_kind::equal && holds_[e] && known[term.a] != known[term.b]) {
          const ix open = known[term.a] ? term.b : term.a;
          if (is_given(t_.terms[open])) {
            equal_to[open] = term.a + term.b - open;
            grew = known[open] = true;
          }
        }
        known[e] = known[term.a] && known[term.b];
      }
    }
  }

  constexpr list<bool> wanted_terms(side which) const {
    list<bool> wanted(t_.terms.size()), tuples(t_.tuples.size());
    for (id n = 0; n < t_.nodes.size(); ++n) {
      if (!live[n]) continue;
      const node& own = t_.nodes[n];
      tuples[own.shape] = true;
      if (received[n] != none) continue;
      wanted[own.guard] = tuples[own.index] = true;
      if (own.is_of_scan()) wanted[t_.scans[own.slot].count] = true;
      for (int k = 0; own.kind == node_kind::opaque && k < t_.opaques[own.slot].shapes.size; ++k)
        tuples[t_.opaques[own.slot].shapes[k]] = true;
    }
    for (id at = 0; at < tuples.size(); ++at) {
      for (int k = 0; tuples[at] && k < t_.tuples[at].size; ++k) wanted[t_.tuples[at][k]] = true;
    }
    for (id at = 0; at < t_.ruled_calls.size(); ++at) {
      const ruled_call& call = t_.ruled_calls[at];
      for (id k = 0; keeps_rule[at] && k < call.index_count; ++k)
        wanted[t_.ruled_operands[call.first_operand + call.operand_count + k]] = true;
    }
    for (const ix e : t_.integer_results) wanted[e] = wanted[e] || which == side::back;
    return wanted;
  }

  /// Adds the arguments that are needed for their shapes alone, and returns whether there were any.
  constexpr bool ask_for_extents(side which) {
    list<bool> wanted = wanted_terms(which);
    bool asked = false;
    for (ix e = t_.terms.size(); e-- > 0;) {
      if (!wanted[e] || known[e]) continue;
      const ix_node& term = t_.terms[e];
      if (!is_given(term)) {
        wanted[term.a] = wanted[term.b] = true;
      } else if (term.a < t_.arguments.size()) {
        asked = needs_slot[term.a] = true;
      } else {
        for (const naming& each : t_.namings) {
          if (each.slot == term.a) wanted[t_.shape_of(each.node)[term.b]] = true;
        }
      }
    }
    return asked;
  }

  const whole_trace& t_;
  list<bool> holds_;  ///< the expressions that the checks prove not to be 0
};

}  // namespace einloom::detail::cutting
