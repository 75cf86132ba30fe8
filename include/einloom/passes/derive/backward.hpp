// Reverse mode: from the results to the arguments, each node hands its cotangent to its operands. The new
// nodes join the graph before any other pass runs, so there is no tape. A cotangent of 16-bit floats is
// `float`.
#pragma once

#include <einloom/graph/contraction_facts.hpp>
#include <einloom/passes/derive/recurrences.hpp>
#include <einloom/passes/derive/slopes.hpp>
#include <einloom/passes/derive/stretched.hpp>

namespace einloom::detail {

/// Gives `f` an argument like each of `models`. It is a linear rule, so their values do not matter.
constexpr void add_idle_arguments(builder& b, traced_function& f, const list<id>& models) {
  for (const id n : models) f.arguments.push(b.alias_of(zeros_of(b, b.nodes[n].type, b.shape_of(n))));
}

class backward_sweep : slopes {
 public:
  constexpr backward_sweep(builder& b, const traced_function& f)
      : slopes(b, f, true), wide_(b), sums_(end_ - first_, none), settling_(end_ - first_) {
    for (id n = first_; n < end_; ++n) {
      const auto of = [&](int k) {
        const id argument = b_.nodes[n].arguments[k];
        return is_wanted(argument) ? settling_[argument - first_] : 0;
      };
      if (is_wanted(n) && !is_argument(n)) settling_[n - first_] = wide_.settling_axes(n, of);
    }
  }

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
  constexpr id& sum_of(id n) { return sums_[n - first_]; }
  constexpr dtype cotangent_type(id n) const { return working_dtype(b_.nodes[n].type); }

  /// It is not wide, and is zero if nothing has reached `n`.
  constexpr id exact_cotangent(id n) {
    const dims shape = b_.shape_of(n);
    return sum_of(n) == none ? zeros_of(b_, cotangent_type(n), shape) : wide_.settled(sum_of(n), shape);
  }

  constexpr void hand_to(id n, id t) {
    if (!is_wanted(n)) return;
    t = wide_.settled(b_.cast(t, cotangent_type(n)), b_.shape_of(n), settling_[n - first_]);
    const id total = sum_of(n) == none ? t : wide_.added(sum_of(n), t, b_.shape_of(n));
    sum_of(n) = total;
  }

  /// `t` belongs to `n` as it is broadcast to `shape`, and broadcasts to that itself.
  constexpr void hand_to_broadcast(id n, id t, const dims& shape) {
    const dims from = b_.shape_of(n);
    t = b_.expand(t, shape);
    if (from != shape)
      t = wide_.of_operand(t, none, {shape, b_.broadcast_index(b_.identity(shape), shape, from), from});
    hand_to(n, t);
  }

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

  constexpr void through_node(id n) {
    const node own = b_.nodes[n];
    const id t = sum_of(n), x = own.arguments[0];
    const dims wide = b_.shape_of(t);
    if (note_of(n).kind == note_kind::slope)
      return hand_to_broadcast(note_of(n).operand, scaled(note_of(n), narrowest(b_, t)), wide);
    switch (own.kind) {
      case node_kind::map:
        if (own.is(op::multiply) && x == own.arguments[1])
          return hand_to_broadcast(x, scaled(n, 0, (appender(b_, narrowest(b_, t)) * 2).node()), wide);
        for (int k = own.arity; k-- > 0;) {
          if (!is_wanted(own.arguments[k]) || !has_slope(own.operation, k)) continue;
          if (k == 1 && repeats_guard(own)) {
            hand_to(own.arguments[k], t);
          } else if (!own.is(op::multiply) || !through_contraction(n, k)) {
            hand_to_broadcast(own.arguments[k], scaled(n, k, narrowest(b_, t)), wide);
          }
        }
        return;
      case node_kind::reindex: return hand_to(x, through_view(t, reading_of(own)));
      case node_kind::reduce: return through_reduction(n);
      case node_kind::gather: return through_gather(n);
      case node_kind::prefix: return hand_to(x, through_prefix(n));
      case node_kind::scatter: return through_scatter(n);
      case node_kind::outcome: b_.faults.push(fault::underived_call); return;
      default: return;
    }
  }

  /// Whether `choice` takes a read wherever its guard holds. The transposed read then has that guard.
  constexpr bool repeats_guard(const node& choice) const {
    if (!choice.is(op::where)) return false;
    const node &mask = b_.nodes[choice.arguments[0]], &read = b_.nodes[choice.arguments[1]];
    return mask.kind == node_kind::iota && read.kind == node_kind::reindex && read.shape == choice.shape &&
           b_.tuples[mask.shape] == shape_along(b_.tuples[read.shape], b_.axes_of(b_.tuples[mask.index])) &&
           implies(b_, read.guard, b_.tuples[mask.index][0]);
  }

  /// A scalar factor waits until after the read, so that all the taps of a stencil read one stored value.
  constexpr id through_view(id t, const reading& read, int depth = 4) {
    const node own = b_.nodes[t];
    const bool scales = own.is(op::negative) || (own.is(op::multiply) && b_.nodes[own.arguments[1]].uniform);
    if (!scales || t < end_ || own.uniform || depth == 0 || is_plain(read))
      return wide_.of_operand(t, none, read);
    return b_.map(own.operation, through_view(own.arguments[0], read, depth - 1), own.arguments[1]);
  }

  constexpr reading reading_of(const node& view) {
    reading read{b_.tuples[view.shape], b_.tuples[view.index], b_.shape_of(view.arguments[0]), view.guard};
    if (read.guard == one && !is_plain(read))
      read.as_many = wide_.facts.same(b_.product(read.domain, all_axes(read.domain.size)),
                                      b_.product(read.from, all_axes(read.from.size)));
    return read;
  }

  /// Whether a read only repeats or reorders its operand.
  constexpr bool is_plain(const reading& read) {
    for (int d = 0; d < read.index.size; ++d) {
      if (read.from[d] != one && !wide_.passes_through(read, d)) return false;
    }
    return read.guard == one;
  }

  /// If the cotangent of factor `k` of the product `n` is a contraction, it goes straight to the tensor that
  /// the factor is a view of. It then has the axes of that tensor, and a window is never written out.
  constexpr bool through_contraction(id n, int k) {
    const dims domain = b_.shape_of(n);
    id x = b_.nodes[n].arguments[k];
    dims index = b_.broadcast_index(b_.identity(domain), domain, b_.shape_of(x));
    bool slides = false;
    while (!slides && b_.nodes[x].kind == node_kind::reindex && b_.nodes[x].guard == one) {
      const reading view{b_.shape_of(x), b_.tuples[b_.nodes[x].index], b_.shape_of(b_.nodes[x].arguments[0])};
      for (int d = 0; d < view.index.size; ++d) slides = slides || wide_.sums.sliding_axis(view, d) != none;
      if (!slides && !is_plain(view)) break;
      index = b_.substitute(view.index, index);
      x = b_.nodes[x].arguments[0];
    }
    const axis_set read = b_.axes_of(index);
    if ((long_axes(domain) & ~read) == 0) return false;
    const id t = sum_of(n), other = primal(b_.nodes[n].arguments[1 - k]);
    const axis_set first = b_.axes_of(behind_repeats(b_, t, b_.shape_of(t)).index),
                   second = b_.axes_of(behind_repeats(b_, other, domain).index);
    if ((first & ~second & read) == 0 || (second & ~first & read) == 0) return false;
    hand_to(x, wide_.of_operand(t, other, {domain, index, b_.shape_of(x)}));
    return true;
  }

  constexpr void through_reduction(id n) {
    const node own = b_.nodes[n];
    const id t = with_reduced_axes(own, sum_of(n));
    dims wide = b_.shape_of(t);
    for (int k = 0; k < wide.size; ++k)
      wide[k] = has(own.axes, k) ? b_.shape_of(own.arguments[0])[k] : wide[k];
    hand_to(own.arguments[0], b_.expand(weighted(n, narrowest(b_, t)), wide));
  }

  constexpr void through_gather(id n) {
    const node own = b_.nodes[n];
    dims lookups;
    for (int k = 1; k < own.arity; ++k) lookups.push(primal(own.arguments[k]));
    const reading read{b_.tuples[own.shape], b_.tuples[own.index], b_.shape_of(own.arguments[0]), own.guard};
    hand_to(own.arguments[0], wide_.sums.scattered(exact_cotangent(n), read, own.axes, lookups));
  }

  constexpr void through_scatter(id n) {
    const node own = b_.nodes[n];
    hand_to(own.arguments[scatter_start], sum_of(n));
    if (!is_wanted(own.arguments[scatter_terms])) return;
    const dims shape = b_.shape_of(own.arguments[scatter_terms]);
    const dims index = scattered_index(b_.identity(shape), __builtin_ctz(own.axes), b_.rank_of(n));
    const id lookup = primal(own.arguments[scatter_lookup]);
    hand_to(own.arguments[scatter_terms],
            b_.gather(exact_cotangent(n), shape, index, own.axes, {1, {lookup}}));
  }

  constexpr id through_prefix(id n) {
    const node own = b_.nodes[n];
    const int along = __builtin_ctz(own.axes);
    const id t = exact_cotangent(n);
    if (own.how == reducer::sum)
      return reverse_axes(b_, b_.prefix(reducer::sum, reverse_axes(b_, t, own.axes), along), own.axes);
    const appender later(b_, linear_recurrence(b_, t, primal(own.arguments[0]), along, true));
    return (later * product_before(primal(n), along)).node();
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
    list<outflow> outflows;
    id feedbacks = none;
    for (id n = first_; n < end_; ++n) {
      const node own = b_.nodes[n];
      if (own.kind == node_kind::carry && own.slot == scan && is_wanted(n)) {
        feedbacks = feedback_node(b_, outer[n - first_], exact_cotangent(n), feedbacks);
        outflows.push({own.arguments[0], outer[n - first_]});
      } else if (sum_of(n) != none && own.kind == node_kind::slice && own.slot == scan) {
        outflows.push({own.arguments[0], exact_cotangent(n), __builtin_ctz(own.axes)});
      } else if (sum_of(n) != none && home_of(n) < scan) {
        const id total = carry_node(b_, zeros_of(b_, cotangent_type(n), b_.shape_of(sum_of(n))), twin);
        feedbacks = feedback_node(b_, total, b_.map(op::add, total, sum_of(n)), feedbacks);
        outflows.push({n, total});
      }
    }
    feedbacks = close_twin(scan, feedbacks);
    sums_ = outer;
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

  wide_cotangents wide_;
  list<id> sums_;  ///< the cotangent of each node so far; in a scan, what one step gives
  list<axis_set> settling_;
};

/// The cotangent of each argument of `f`, or `none` for zero. Each result has one of its shape, or `none`.
constexpr list<id> pull_back(builder& b, const traced_function& f, const list<id>& cotangents) {
  return backward_sweep(b, f).run(f, cotangents);
}

}  // namespace einloom::detail
