// Reverse mode: a sweep from the results to the arguments, through nodes, rules and scans. The new nodes join
// the graph before any other pass runs, so there is no tape.
#pragma once

#include <einloom/passes/derive/across_steps.hpp>
#include <einloom/passes/derive/cotangents.hpp>

namespace einloom::detail {

/// Gives `f` an argument like each of `models`. It is a linear rule, so their values do not matter.
constexpr void add_idle_arguments(builder& b, traced_function& f, const list<id>& models) {
  for (const id n : models) f.arguments.push(b.alias_of(zeros_of(b, b.nodes[n].type, b.shape_of(n))));
}

class backward_sweep : node_cotangents {
 public:
  constexpr backward_sweep(builder& b, const traced_function& f) : node_cotangents(b, f) {}

  constexpr list<id> run(const traced_function& f, const list<id>& cotangents) {
    for (id k = 0; k < f.results.size(); ++k) {
      if (cotangents[k] != none) hand_to(f.results[k], cotangents[k]);
    }
    sweep(none);
    list<id> found;
    for (const id n : f.arguments) {
      follow(n);
      found.push(sum_of(n) == none ? none : exact_cotangent(n));
    }
    return found;
  }

 private:
  constexpr void sweep(id scope) {
    for (id n = end_; n-- > first_;) {
      if (home_of(n) != scope) continue;
      if (ends_scan(b_.nodes[n])) {
        if (is_first_end(n)) through_scan(n);
      } else if (note_of(n).call != none) {
        const ruled_call call = b_.ruled_calls[note_of(n).call];
        if (n == call.first_result) through_rule(call);
      } else if (sum_of(n) != none && !is_argument(n)) {
        follow(n);
        through_node(n);
      }
    }
  }

  constexpr void through_rule(const ruled_call& call) {
    bool reached = false;
    for (id k = 0; k < call.result_count; ++k) reached = reached || sum_of(call.first_result + k) != none;
    if (!reached) return;
    follow(call.first_result);
    rule_frame frame = frame_of(call);
    list<id> cotangents;
    for (id n = call.first_result; n < call.first_result + call.result_count; ++n) {
      const bool is_needed = sum_of(n) != none || call.kind == rule_kind::backward;
      cotangents.push(call.kind == rule_kind::again ? sum_of(n) : is_needed ? exact_cotangent(n) : none);
    }
    if (call.kind == rule_kind::backward) {
      frame.given = cotangents;
      const list<id> found = call.rule(b_, frame);
      for (id k = 0; k < call.operand_count; ++k) {
        const id operand = operand_of(call, k);
        if (found[k] == none || !is_wanted(operand)) continue;
        const dims both = b_.tuples[b_.meet(b_.nodes[found[k]].shape, b_.nodes[operand].shape, "custom_vjp")];
        hand_to_broadcast(operand, found[k], both);
      }
      return;
    }
    traced_function inner = begin_function(b_);
    if (call.kind == rule_kind::forward) add_idle_arguments(b_, inner, frame.operands);
    if (call.kind == rule_kind::again) {
      for (id& n : frame.operands) inner.arguments.push(n = b_.alias_of(n));
      // It differs from the first call in its techniques, so the two are not merged.
      b_.allowed ^= only(technique::recomputation);
    }
    frame.given = inner.arguments;
    inner.results = call.rule(b_, frame);
    list<id> operands, wanted;
    for (id k = 0; k < call.operand_count; ++k) {
      if (!is_wanted(operand_of(call, k))) continue;
      operands.push(operand_of(call, k));
      wanted.push(inner.arguments[k]);
    }
    inner.arguments = wanted;
    const list<id> found = backward_sweep(b_, inner).wide_cotangents_of(inner, cotangents);
    follow(call.first_result);
    for (id k = 0; k < operands.size(); ++k) {
      if (found[k] != none) hand_to(operands[k], found[k]);
    }
  }

  constexpr list<id> wide_cotangents_of(const traced_function& f, const list<id>& cotangents) {
    run({f.first, f.first_scan, {}, f.results}, cotangents);
    list<id> found;
    for (const id n : f.arguments) found.push(sum_of(n));
    return found;
  }

  /// What a step of the twin gives to a node outside it: the last value of a carry, or a stack.
  struct outflow {
    id target = 0, value = 0;
    int along = none;  ///< of the slices that are stacked
  };

  /// The twin runs the other way. It carries the cotangents of the carries, and the totals for what a step
  /// reads from outside.
  constexpr void through_scan(id end) {
    const id scan = b_.nodes[end].slot;
    const list<id> carries = parts_of(scan, node_kind::carry), stacks = parts_of(scan, node_kind::stacked);
    follow(end);
    bool reached = false;
    for (const id n : parts_of(scan, node_kind::last)) {
      if (sum_of(n) != none) hand_to(b_.nodes[n].arguments[0], sum_of(n));
      reached = reached || sum_of(n) != none;
    }
    for (const id n : stacks) {
      if (sum_of(n) != none) sum_of(n) = wide_.settled(sum_of(n), b_.shape_of(n), only(0));
      reached = reached || sum_of(n) != none;
    }
    if (!reached) return;
    for (const id n : carries) sum_of(n) = is_wanted(n) ? exact_cotangent(n) : none;
    list<id> outer = std::exchange(sums_, list<id>(end_ - first_, none));
    const id twin = open_twin(scan);
    for (const id n : carries) {
      if (!is_wanted(n)) continue;
      outer[n - first_] = carry_node(b_, outer[n - first_], twin);
      hand_to(next_of(n), relabelled(b_, outer[n - first_], b_.shape_of(next_of(n))));
    }
    for (const id n : stacks) {
      if (outer[n - first_] != none) hand_to(b_.nodes[n].arguments[0], step_of(outer[n - first_], twin));
    }
    sweep(scan);
    follow(end);
    list<outflow> outflows, products;
    id feedbacks = none;
    for (id n = first_; n < end_; ++n) {
      const node own = b_.nodes[n];
      if (own.kind == node_kind::carry && own.slot == scan && is_wanted(n)) {
        feedbacks = feedback_node(b_, outer[n - first_], exact_cotangent(n), feedbacks);
        outflows.push({own.arguments[0], outer[n - first_]});
      } else if (sum_of(n) != none && own.kind == node_kind::slice && own.slot == scan) {
        outflows.push({own.arguments[0], exact_cotangent(n), __builtin_ctz(own.axes)});
      } else if (sum_of(n) != none && home_of(n) < scan && is_outer_product(b_, sum_of(n))) {
        products.push({n, sum_of(n)});
      } else if (sum_of(n) != none && home_of(n) < scan) {
        const id total = carry_node(b_, zeros_of(b_, cotangent_type(n), b_.shape_of(sum_of(n))), twin);
        feedbacks = feedback_node(b_, total, b_.map(op::add, total, sum_of(n)), feedbacks);
        outflows.push({n, total});
      }
    }
    feedbacks = close_twin(scan, feedbacks);
    sums_ = outer;
    for (const outflow& out : products)
      hand_to(out.target, summed_across_steps(b_, out.value, twin, feedbacks));
    for (const outflow& out : outflows) {
      if (!is_wanted(out.target)) continue;
      if (out.along == none) {
        hand_to(out.target, last_node(b_, out.value, feedbacks));
        continue;
      }
      // What is sliced may have more parts than the scan has steps.
      const id all = first_axis_moved(b_, stacked_node(b_, out.value, twin, feedbacks), out.along);
      const dims shape = b_.shape_of(all);
      hand_to(out.target, wide_.of_operand(all, none, {shape, b_.identity(shape), b_.shape_of(out.target)}));
    }
  }

  /// One step's part of a stack's cotangent, which is often the same for all.
  constexpr id step_of(id t, id twin) {
    const dims shape = b_.shape_of(t);
    if (has(b_.axes_of(behind_repeats(b_, t, shape).index), 0)) return slice_node(b_, t, 0, twin);
    placed_node at = behind_repeats(b_, t, shape);
    const dims rest = without_axis(shape, 0);
    return b_.reindex(at.node, rest, b_.substitute(at.index, with_first(zero, b_.identity(rest))));
  }
};

/// The cotangent of each argument of `f`, or `none` for zero. Each result has one of its shape, or `none`.
constexpr list<id> pull_back(builder& b, const traced_function& f, const list<id>& cotangents) {
  return backward_sweep(b, f).run(f, cotangents);
}

}  // namespace einloom::detail
