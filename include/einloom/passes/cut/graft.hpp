// Copies one half of a traced function into its caller's graph, with the checks that this half can make, its
// names and schedules, and its notes for a derivative.
#pragma once

#include <einloom/graph/contraction.hpp>
#include <einloom/graph/scopes.hpp>
#include <einloom/graph/workload.hpp>
#include <einloom/passes/cut/needs.hpp>

namespace einloom::detail::cutting {

/// A node that lets tracing go on after a fault.
constexpr id placeholder(builder& b, const argument& given) {
  return b.expand(b.constant(given.type, {}), shape_along(dims{given.rank}, 0));
}

class graft {
 public:
  /// `given` are the caller's arguments, and `crossing` its nodes for the values that the half receives.
  constexpr graft(builder& to, const whole_trace& from, const half_needs& needs, const list<argument>& given,
                  const list<id>& crossing)
      : b_(to),
        t_(from),
        needs_(needs),
        crossing_(crossing),
        slots_(from.input_count),
        nodes_(from.nodes.size(), none),
        terms_(from.terms.size(), none),
        tuples_(from.tuples.size(), none),
        scans_(from.scans.size(), none) {
    for (const fault each : from.faults) to.faults.push(each);
    if (needs.splits_rule) to.faults.push(fault::cut_in_rule);
    for (id k = 0; k < given.size(); ++k) take_argument(k, given[k]);
    for (id k = 0; k < crossing.size(); ++k) slots_[from.namings[needs.cut[k]].slot].node = crossing[k];
    copy_scans();
    for (id n = 0; n <= from.nodes.size(); ++n) {
      while (names_.size() < from.namings.size() && from.namings[names_.size()].position <= n)
        copy_next_name();
      if (n < from.nodes.size() && needs.live[n] && nodes_[n] == none) nodes_[n] = copy_node(n);
    }
    names_.push(to.names.size());
    for (const check& c : from.checks) copy_check(c);
    copy_schedules();
    if (to.open_derivatives != 0) copy_notes();
  }

  /// Where a node of the half is now.
  constexpr id node_for(id n) const { return n == none ? none : nodes_[n]; }

  /// An expression that the half knows, in the caller's terms.
  constexpr ix term_for(ix e) {
    if (terms_[e] == none) {
      const ix made = copy_term(e);
      terms_[e] = made;
    }
    return terms_[e];
  }

 private:
  constexpr void take_argument(id k, argument given) {
    if (!needs_.needs_slot[k]) return;
    if (given.node == no_argument) {
      b_.faults.push(fault::absent_argument);
      given.node = placeholder(b_, given);
    }
    slots_[k] = given;
  }

  constexpr ix copy_term(ix e) {
    const ix_node& term = t_.terms[e];
    if (needs_.equal_to[e] != none) {
      const ix equal = term_for(needs_.equal_to[e]);
      return term.natural ? b_.maximum(equal, zero) : equal;
    }
    switch (term.kind) {
      case ix_kind::constant: return b_.number(term.value);
      case ix_kind::axis: return b_.axis(term.a);
      case ix_kind::extent: return b_.shape_of(slots_[term.a].node)[term.b];
      case ix_kind::param: return slots_[term.a].value;
      default: break;
    }
    const ix left = term_for(term.a), right = term_for(term.b);
    return term.kind == ix_kind::broadcast ? b_.broadcast(left, right) : b_.binary(term.kind, left, right);
  }

  constexpr id tuple_for(id tuple) {
    if (tuples_[tuple] == none) {
      dims items = t_.tuples[tuple];
      for (int k = 0; k < items.size; ++k) items[k] = term_for(items[k]);
      tuples_[tuple] = b_.intern(items);
    }
    return tuples_[tuple];
  }

  constexpr bool knows_tuple(id tuple) const {
    const dims& items = t_.tuples[tuple];
    for (int k = 0; k < items.size; ++k) {
      if (!needs_.known[items[k]]) return false;
    }
    return true;
  }

  /// The nearest scan around `within` that the half has, or else the caller's scope.
  constexpr id scope_for(id within) const {
    while (within >= 0 && scans_[within] == none) within = t_.scans[within].parent;
    return within >= 0 ? scans_[within] : b_.within;
  }

  /// Each gets its count with its nodes, as that may be the extent of a stand-in.
  constexpr void copy_scans() {
    list<bool> used(t_.scans.size());
    for (id n = 0; n < t_.nodes.size() && !used.empty(); ++n) {
      if (t_.nodes[n].is_of_scan() && needs_.computes(n)) used[t_.nodes[n].slot] = true;
    }
    for (id k = 0; k < used.size(); ++k) {
      if (used[k]) scans_[k] = b_.scans.push({zero, scope_for(t_.scans[k].parent), t_.scans[k].reversed});
    }
  }

  constexpr id copy_node(id old) {
    node n = t_.nodes[old];
    n.shape = tuple_for(n.shape);
    if (needs_.received[old] != none) {
      const dims shape = b_.tuples[n.shape];
      return relabelled(b_, crossing_[needs_.received[old]], shape);
    }
    if (n.kind == node_kind::input || n.kind == node_kind::param) {
      if (n.within == set_up) freeze_inputs(b_, list<id>(1, slots_[n.slot].node));
      return b_.cast(slots_[n.slot].node, n.type);
    }
    for (int k = 0; k < n.arity; ++k) {
      n.arguments[k] = nodes_[n.arguments[k]];
      n.uniform = n.uniform && b_.nodes[n.arguments[k]].uniform;
    }
    if (n.index != no_dims || n.guard != one) copy_index(n);
    copy_slot(n);
    n.within = scope_for(n.within);
    n.name = none;
    return b_.nodes.push(n);
  }

  constexpr void copy_index(node& n) {
    n.index = tuple_for(n.index);
    n.guard = term_for(n.guard);
    // No index uses an axis whose extent is known to be 1, and the caller may know more.
    const dims shape = b_.tuples[n.shape];
    const axis_set used = b_.axes_of(b_.tuples[n.index]) | b_.terms[n.guard].axes;
    if ((used & ~long_axes(shape)) == 0) return;
    const dims point = b_.identity(shape);
    n.index = b_.intern(b_.substitute(b_.tuples[n.index], point));
    n.guard = b_.substitute(n.guard, point);
  }

  constexpr void copy_slot(node& n) {
    if (n.kind == node_kind::constant) {
      n.slot = b_.constant_index.intern(b_.constants, t_.constants[n.slot]);
    } else if (n.is(op::custom)) {
      n.slot = b_.custom_slot(t_.customs[n.slot]);
    } else if (n.kind == node_kind::opaque) {
      opaque_call made = t_.opaques[n.slot];
      for (int k = 0; k < made.shapes.size; ++k) made.shapes[k] = tuple_for(made.shapes[k]);
      n.slot = b_.opaque_slot(made);
    } else if (n.is_of_scan()) {
      b_.scans[scans_[n.slot]].count = term_for(t_.scans[n.slot].count);
      n.slot = scans_[n.slot];
      if (n.kind == node_kind::carry) n.axes = static_cast<axis_set>(b_.nodes.size());
    }
  }

  /// The caller may itself be traced for a cut at this name. Its stand-in then takes the place of ours.
  constexpr void copy_next_name() {
    const id name = names_.push(b_.names.size());
    const naming& old = t_.namings[name];
    if (!needs_.computes(old.node)) return;
    const id returned = b_.give_name(nodes_[old.node], t_.names[name], old.can_cross);
    if (old.stand_in == none) {
      nodes_[old.node] = returned;
    } else if (needs_.received[old.stand_in] == none) {
      nodes_[old.stand_in] = nodes_[t_.nodes[old.stand_in].arguments[0]] = returned;
      const dims own = t_.shape_of(old.stand_in);
      for (int k = 0; k < own.size; ++k) terms_[own[k]] = b_.shape_of(returned)[k];
    }
  }

  /// Of a check that the half cannot make, it makes the parts that it can, as its reads may rely on those.
  constexpr void copy_check(check c) {
    const list<bool>& known = needs_.known;
    if (knows_tuple(c.first) && knows_tuple(c.second) && known[c.value] && known[c.low] && known[c.high] &&
        known[c.guard]) {
      c.value = term_for(c.value);
      if (c.kind == check_kind::shape && c.value == one) return;
      c.first = tuple_for(c.first), c.second = tuple_for(c.second);
      c.low = term_for(c.low), c.high = term_for(c.high), c.guard = term_for(c.guard);
      b_.checks.push(c);
    } else if (c.kind == check_kind::shape) {
      require_known_factors(c.value, c.operation);
    } else if (c.kind == check_kind::broadcast) {
      const dims &first = t_.tuples[c.first], &second = t_.tuples[c.second];
      for (int k = 1; k <= first.size && k <= second.size; ++k) {
        const ix m = first[first.size - k], n = second[second.size - k];
        if (known[m] && known[n]) require(extents_broadcast(b_, term_for(m), term_for(n)), c.operation);
      }
    }
  }

  constexpr void require_known_factors(ix truth, const char* operation) {
    if (needs_.known[truth]) return require(term_for(truth), operation);
    if (t_.terms[truth].kind != ix_kind::multiply) return;
    require_known_factors(t_.terms[truth].a, operation);
    require_known_factors(t_.terms[truth].b, operation);
  }

  constexpr void require(ix truth, const char* operation) {
    b_.require(truth, operation, "the arguments of this half of a cut do not fit each other", {});
  }

  /// A schedule is for all the values of its function, so one that the cut divides is dropped.
  constexpr void copy_schedules() {
    for (const scheduled_call& each : t_.calls) {
      const id first = names_[each.first_name], last = names_[each.last_name];
      if (last - first == each.last_name - each.first_name &&
          !needs_.cuts_among(each.first_name, each.last_name))
        b_.calls.push({each.source, first, last});
    }
  }

  constexpr void copy_notes() {
    list<id> rules(t_.ruled_calls.size(), none);
    for (id at = 0; at < rules.size(); ++at) {
      if (!needs_.keeps_rule[at]) continue;
      ruled_call made = t_.ruled_calls[at];
      const id* const operands = t_.ruled_operands.begin() + made.first_operand;
      made.first_operand = b_.ruled_operands.size();
      for (id k = 0; k < made.operand_count + made.index_count; ++k)
        b_.ruled_operands.push(k < made.operand_count ? nodes_[operands[k]] : term_for(operands[k]));
      made.first_result = nodes_[made.first_result];
      made.first_name = names_[made.first_name], made.last_name = names_[made.last_name];
      rules[at] = b_.ruled_calls.push(made);
    }
    for (const derivative_note& note : t_.notes) {
      const id rule = note.call == none ? none : rules[note.call];
      if (needs_.computes(note.node) && (note.call == none || rule != none))
        b_.notes.push({nodes_[note.node], note.kind, node_for(note.operand), node_for(note.slope), rule});
    }
  }

  builder& b_;
  const whole_trace& t_;
  const half_needs& needs_;
  const list<id> crossing_;
  list<argument> slots_;
  list<id> nodes_, terms_, tuples_, scans_;  ///< where each is now
  list<id> names_;                           ///< how many the caller has before each
};

}  // namespace einloom::detail::cutting
