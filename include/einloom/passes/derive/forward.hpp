// Forward mode: from the arguments to the results, each node gets a tangent of its own shape. A tangent of
// 16-bit floats is `float`.
#pragma once

#include <einloom/passes/derive/backward.hpp>

namespace einloom::detail {

class forward_sweep : slopes {
 public:
  constexpr forward_sweep(builder& b, const traced_function& f)
      : slopes(b, f, false), tangents_(end_ - first_, none) {}

  constexpr list<id> run(const traced_function& f, const list<id>& tangents) {
    for (id k = 0; k < f.arguments.size(); ++k) set(f.arguments[k], tangents[k]);
    sweep(none);
    list<id> found;
    for (const id n : f.results) found.push(is_wanted(n) ? tangent_of(n) : none);
    return found;
  }

 private:
  constexpr dtype tangent_type(id n) const { return working_dtype(b_.nodes[n].type); }

  constexpr id tangent_of(id n) {
    const bool known = is_wanted(n) && tangents_[n - first_] != none;
    return known ? tangents_[n - first_] : zeros_of(b_, tangent_type(n), b_.shape_of(n));
  }

  constexpr void set(id n, id t) {
    tangents_[n - first_] = b_.expand(b_.cast(t, tangent_type(n)), b_.shape_of(n));
  }

  constexpr void sweep(id scope) {
    for (id n = first_; n < end_; ++n) {
      if (home_of(n) != scope || enters_scan(b_.nodes[n])) continue;
      if (ends_scan(b_.nodes[n])) {
        if (is_first_end(n)) through_scan(n);
      } else if (is_wanted(n) && tangents_[n - first_] == none) {
        follow(n);
        note_of(n).call != none ? through_rule(b_.ruled_calls[note_of(n).call]) : set(n, through_node(n));
      }
    }
  }

  constexpr id through_node(id n) {
    node own = b_.nodes[n];
    const id x = own.arguments[0];
    if (note_of(n).kind == note_kind::slope) return scaled(note_of(n), tangent_of(note_of(n).operand));
    if (own.kind == node_kind::outcome) {
      b_.faults.push(fault::underived_call);
      return zero_of(b_, tangent_type(n));
    }
    if (own.kind == node_kind::map) return through_map(n);
    if (own.kind == node_kind::reduce) return through_reduction(n);
    if (own.kind == node_kind::prefix && own.how == reducer::prod) {
      const int along = __builtin_ctz(own.axes);
      const appender fresh = appender(b_, tangent_of(x)) * product_before(primal(n), along);
      return linear_recurrence(b_, fresh.node(), primal(x), along, false);
    }
    // The rest are linear.
    for (int k = 0; k < own.arity; ++k) {
      const id argument = own.arguments[k];
      own.arguments[k] = b_.nodes[argument].type == own.type ? tangent_of(argument) : primal(argument);
    }
    own.type = tangent_type(n);
    own.name = none;
    return b_.append(own);
  }

  constexpr id through_map(id n) {
    const node own = b_.nodes[n];
    if (own.is(op::where)) {
      const id condition = primal(own.arguments[0]), chosen = tangent_of(own.arguments[1]);
      return b_.map(op::where, condition, chosen, tangent_of(own.arguments[2]));
    }
    id total = none;
    for (int k = 0; k < own.arity; ++k) {
      if (!is_wanted(own.arguments[k]) || !has_slope(own.operation, k)) continue;
      const id part = scaled(n, k, tangent_of(own.arguments[k]));
      total = total == none ? part : b_.map(op::add, total, part);
    }
    return total;
  }

  constexpr id through_reduction(id n) {
    const node own = b_.nodes[n];
    const id t = weighted(n, tangent_of(own.arguments[0]));
    const dims domain = b_.shape_of(own.arguments[0]);
    // Two sums of products can each be a contraction, where one sum of both cannot.
    const placed_node at = behind_repeats(b_, t, domain);
    const node inner = b_.nodes[at.node];
    const auto sum_of = [&](id part) {
      const dims index = b_.broadcast_index(at.index, b_.tuples[inner.shape], b_.shape_of(part));
      return b_.reduce(reducer::sum, b_.reindex(part, domain, index), own.axes, own.keepdims);
    };
    if (own.how != reducer::sum || !inner.is(op::add) || !b_.nodes[inner.arguments[0]].is(op::multiply) ||
        !b_.nodes[inner.arguments[1]].is(op::multiply) || at.node < end_)
      return b_.reduce(reducer::sum, b_.expand(t, domain), own.axes, own.keepdims);
    const id first = sum_of(inner.arguments[0]);
    return b_.map(op::add, first, sum_of(inner.arguments[1]));
  }

  /// A backward rule is linear in its cotangents, so its own transpose goes forward.
  constexpr void through_rule(const ruled_call call) {
    rule_frame frame = frame_of(call);
    list<id> found;
    if (call.kind == rule_kind::forward) {
      for (id k = 0; k < call.operand_count; ++k) frame.given.push(tangent_of(operand_of(call, k)));
      found = call.rule(b_, frame);
    } else {
      traced_function inner = begin_function(b_);
      add_idle_arguments(b_, inner, frame.results);
      frame.given = inner.arguments;
      const list<id> made = call.rule(b_, frame);
      list<id> tangents;
      for (id k = 0; k < call.operand_count; ++k) {
        const id operand = operand_of(call, k);
        if (made[k] == none || !is_wanted(operand)) continue;
        const dims both = b_.tuples[b_.meet(b_.nodes[made[k]].shape, b_.nodes[operand].shape, "custom_vjp")];
        inner.results.push(b_.expand(made[k], both));
        tangents.push(b_.expand(tangent_of(operand), both));
      }
      found = pull_back(b_, inner, tangents);
    }
    for (id k = 0; k < call.result_count; ++k) {
      const id n = call.first_result + k;
      if (is_wanted(n)) set(n, found[k] == none ? zero_of(b_, tangent_type(n)) : found[k]);
    }
  }

  /// The twin runs beside the scan, and carries the tangents with those values that they need.
  constexpr void through_scan(id end) {
    const id scan = b_.nodes[end].slot;
    list<id> ends;
    for (const node_kind wanted : {node_kind::last, node_kind::stacked}) {
      for (const id n : parts_of(scan, wanted)) {
        if (is_wanted(n)) ends.push(n);
      }
    }
    if (ends.empty()) return;
    follow(end);
    const list<id> carries = parts_of(scan, node_kind::carry);
    const id twin = open_twin(scan);
    for (const id n : carries) {
      if (is_wanted(n)) set(n, carry_node(b_, tangent_of(b_.nodes[n].arguments[0]), twin));
    }
    for (const id n : parts_of(scan, node_kind::slice)) {
      if (is_wanted(n))
        set(n, slice_node(b_, tangent_of(b_.nodes[n].arguments[0]), __builtin_ctz(b_.nodes[n].axes), twin));
    }
    sweep(scan);
    follow(end);
    id feedbacks = none;
    for (const id n : carries) {
      if (is_wanted(n)) feedbacks = feedback_node(b_, tangent_of(n), tangent_of(next_of(n)), feedbacks);
    }
    list<id> inside;
    for (const id n : ends) inside.push(tangent_of(b_.nodes[n].arguments[0]));
    feedbacks = close_twin(scan, feedbacks);
    for (id k = 0; k < ends.size(); ++k) {
      set(ends[k], b_.nodes[ends[k]].kind == node_kind::last ? last_node(b_, inside[k], feedbacks)
                                                             : stacked_node(b_, inside[k], twin, feedbacks));
    }
  }

  list<id> tangents_;
};

/// The tangent of each result of `f`, or `none` for zero. Each argument has one of its shape.
constexpr list<id> push_forward(builder& b, const traced_function& f, const list<id>& tangents) {
  return forward_sweep(b, f).run(f, tangents);
}

}  // namespace einloom::detail
