// The directives for one value's loops, which can only be judged together, and the loops that they come to.
#pragma once

#include <einloom/passes/unroll.hpp>
#include <einloom/plan/requests.hpp>

namespace einloom::detail {

struct wish {
  dims order{};
  id vector_axis = none;
  int unrolled[max_rank]{};
  axis_set partners[max_rank]{};  ///< the axes that each is fused with
  bool tiled = false;             ///< some directive is about its tile loops
  bool cached = false;
  bool consumes = false;  ///< another value is computed or stored at one of its loops
  index_t threads[max_rank]{}, virtual_threads[max_rank]{};
  bool threaded = false;  ///< some directive is about a GPU's threads
  int buffers = 0;        ///< for its factors

  constexpr axis_set listed() const {
    axis_set axes = 0;
    for (int k = 0; k < order.size; ++k) axes |= only(order[k]);
    return axes;
  }
};

/// Whether a reduction over the last axis is to be written out as element-wise work: if `unroll` takes that
/// whole axis, or if no directive addresses it and the passes would do so without a schedule.
constexpr bool is_written_out(const graph& g, const named_value& value, const wish& wanted,
                              const request& own) {
  const int last = value.domain.size - 1;
  if (last != g.rank_of(value.node) || value.reduced != only(last) || own.sweep.reduced_block != 0 ||
      wanted.vector_axis == last)
    return false;
  const node& reduction = g.nodes[value.reduction];
  if (wanted.unrolled[last] == 0) return !has(wanted.listed(), last) && short_terms(g, reduction) != 0;
  return is_unrollable(g, reduction, reduction.axes) &&
         g.terms[value.domain[last]].value == wanted.unrolled[last];
}

/// Leaves a value that `is_written_out` with the axes that it keeps.
constexpr void forget_reduction(named_value& value, wish& wanted) {
  const int last = --value.domain.size;
  value = {.node = value.node, .domain = value.domain};
  const dims order = wanted.order;
  wanted.order = {};
  for (int k = 0; k < order.size; ++k) {
    if (order[k] != last) wanted.order.push(order[k]);
  }
}

constexpr void settle_sweep(const named_value& value, const wish& wanted, request& own,
                            list<refusal>& refusals) {
  sweep_choice& sweep = own.sweep;
  const int last = value.domain.size - 1;
  sweep.vector_axis = wanted.vector_axis != none                ? wanted.vector_axis
                      : wanted.order.size != 0                  ? wanted.order[wanted.order.size - 1]
                      : last >= 0 && wanted.unrolled[last] != 0 ? last
                                                                : none;
  for (int k = 0; k < wanted.order.size; ++k) {
    if (wanted.order[k] != sweep.vector_axis) sweep.order.push(wanted.order[k]);
  }
  if (wanted.order.size != 0) sweep.order.push(sweep.vector_axis);
  for (int k = 0; k <= last; ++k) {
    if (k == sweep.vector_axis) sweep.vectors = wanted.unrolled[k];
    if (k == sweep.vector_axis || wanted.unrolled[k] == 0) continue;
    if (has(value.reduced, k)) refusals.push({objection::unrolled_reduction, own.name});
    if (sweep.jam_axis != none) refusals.push({objection::two_jammed_axes, own.name});
    sweep.jam_axis = k;
    sweep.jam = wanted.unrolled[k];
  }
  own.swept = sweep.vector_axis != none || sweep.jam_axis != none || sweep.reduced_block != 0;
}

constexpr void settle_order(const named_value& value, const wish& wanted, request& own,
                            list<refusal>& refusals) {
  loop_request& loops = own.loops;
  for (int k = 0; k < value.domain.size; ++k) {
    if (!has(wanted.listed() | value.reduced, k)) loops.ranking.push(k);
  }
  if (wanted.order.size == 0) return;
  const bool outermost = loops.ranking.size == 0 && has(value.reduced, wanted.order[0]);
  if (outermost && own.sweep.reduced_block != 0 && loops.required != 0)
    refusals.push({objection::reduction_outermost, own.name});
  for (int k = 0; k < wanted.order.size; ++k) {
    if (!has(value.reduced, wanted.order[k])) loops.ranking.push(wanted.order[k]);
  }
  loops.ordered = true;
}

/// Threads share all of a fused loop, if they share any part of it.
constexpr void settle_threads(const wish& wanted, request& own, list<refusal>& refusals) {
  loop_request& loops = own.loops;
  const dims& ranking = loops.ranking;
  for (int at = 0; at < ranking.size; ++at) {
    for (int other = 0; other < ranking.size; ++other) {
      if (!has(wanted.partners[ranking[at]], ranking[other])) continue;
      if (other != at - 1 && other != at + 1) refusals.push({objection::not_neighbours, own.name});
      loops.fused |= only(ranking[larger(at, other)]);
    }
  }
  axis_set shared = 0;  // by position
  for (int at = 0, first = 0; at < ranking.size; ++at) {
    if (!has(loops.fused, ranking[at])) first = at;
    if (has(loops.parallel, ranking[at]) || has(shared, first)) shared |= all_axes(at + 1) & ~all_axes(first);
  }
  for (int at = 0; at < ranking.size; ++at) loops.parallel |= has(shared, at) ? only(ranking[at]) : 0;
  if (!is_one_run(shared)) refusals.push({objection::not_neighbours, own.name});
  if (loops.serial && shared != 0) refusals.push({objection::contradiction, own.name});
}

/// The number of `axis` once `dropped` are gone.
constexpr int axis_without(int axis, axis_set dropped) {
  return __builtin_popcount(~dropped & all_axes(axis));
}

constexpr loop_request loops_without(const loop_request& old, axis_set dropped) {
  loop_request loops{.ordered = old.ordered, .serial = old.serial, .bound_to_blocks = old.bound_to_blocks};
  for (int at = 0; at < old.ranking.size; ++at) {
    const int from = old.ranking[at], to = axis_without(from, dropped);
    loops.ranking.push(to);
    loops.steps[to] = old.steps[from];
    loops.required |= has(old.required, from) ? only(to) : 0;
    loops.parallel |= has(old.parallel, from) ? only(to) : 0;
    loops.fused |= has(old.fused, from) ? only(to) : 0;
  }
  return loops;
}

}  // namespace einloom::detail
