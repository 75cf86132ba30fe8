// Puts values where requests say, and refuses those that the uses of a value do not allow.
#pragma once

#include <einloom/plan/sharing.hpp>

namespace einloom::detail {

class placing : public sharing {
 protected:
  constexpr placing(const graph& g, const list<request>& requests) : sharing(g, requests) {
    if (directed_) survey();
  }

  constexpr bool is_confined(id n) const { return directed_ && confined_until_[n] > n; }

  /// Whether a request inlines `n`. That takes in the unnamed work that only an inlined value needs.
  constexpr bool must_inline(id n) const { return directed_ && inlined_[n]; }

  /// Does what the request of `n` asks, and returns whether that has stored it.
  constexpr bool obey(id n, const need& needed, const demand& asked) {
    const request& own = requests_[graph_.nodes[n].request];
    const bool is_root = asked.whole && (asked.why == reason::result || asked.why == reason::unused);
    if (graph_.nodes[n].uniform) return refuse(objection::scalar, own);
    const product_choice& product = own.sweep.product;
    if (product.buffers != 0 && !is_scheduled_product(n)) return refuse(objection::not_a_product, own);
    if (is_scheduled_product(n) && !fits_registers(product, size_of(graph_.nodes[n].type)))
      return refuse(objection::too_many_registers, own);
    for (id s = 0; s < stages_.size(); ++s) {
      if (stages_[s].request != graph_.nodes[n].request) continue;
      join(n, s, true, asked.why);  // It is another part of one concatenation.
      return true;
    }
    if (own.where == site::open) return false;
    if (own.where == site::root) return lead_nest(n, is_root ? asked.why : reason::scheduled);
    if (asked.whole || asked.apart || (own.where == site::inlined && asked.load)) {
      if (asked.why == reason::opaque) return refuse(objection::opaque_operand, own);
      const bool gathered = asked.indexes && (asked.whole || own.where == site::inlined);
      return refuse(is_root ? objection::result : gathered ? objection::gathered : objection::unfused, own);
    }
    if (own.where == site::inside) return put_inside(n, needed, own);
    if (own.where == site::beside) put_at(n, needed.nest, stages_[needed.stage].level);
    return own.where == site::beside;
  }

  list<refusal> refusals_;

 private:
  constexpr void survey() {
    const id count = graph_.nodes.size();
    node_of_ = list<id>(requests_.size(), none);
    confined_until_ = list<id>(count, none);
    inlined_ = list<bool>(count);
    const list<int> uses = graph_.use_counts();
    list<int> inlined_uses(count);
    for (id n = count; n-- > 0;) {
      const node& value = graph_.nodes[n];
      if (value.request != none) node_of_[value.request] = n;
      inlined_[n] = value.request != none ? requests_[value.request].where == site::inlined
                                          : value.name == none && !reduces(value) && !value.is_barrier() &&
                                                inlined_uses[n] == uses[n];
      // What is read at several places is a stage of the pipeline, and not a part of one.
      for (int k = 0; inlined_[n] && k < value.arity; ++k) {
        if (value.kind == node_kind::map || uses[value.arguments[k]] == 1) ++inlined_uses[value.arguments[k]];
      }
    }
    for (id n = 0; n < count; ++n) {
      const node& value = graph_.nodes[n];
      id& until = confined_until_[n];
      if (value.request != none && requests_[value.request].where == site::root) continue;
      for (int k = 0; k < value.arity; ++k) until = larger(until, confined_until_[value.arguments[k]]);
      if (value.request != none && requests_[value.request].where == site::inside)
        until = larger(until, node_of_[requests_[value.request].compute_at.consumer]);
    }
  }

  constexpr bool refuse(objection why, const request& own) {
    refusals_.push({why, own.name});
    return true;
  }

  constexpr bool lead_nest(id n, reason why) {
    const id wanted = graph_.nodes[n].request;
    const loop_request& asked = requests_[wanted].loops;
    axis_set axes = 0;
    for (int at = 0; at < asked.ranking.size; ++at) axes |= only(asked.ranking[at]);
    const id s = open_own_nest(n, axes);
    open_nest& nest = nests_[stages_[s].nest];
    nest = {nest.lead,     nest.loops,     wanted, asked.required & nest.loops,
            asked.ordered, nest.contracts, none,   fence_};
    join(n, s, true, why);
    return true;
  }

  constexpr id put_at(id n, id nest, int level) {
    const id s = open(n, nest, align(n, nest, level), level);
    join(n, s, false, reason::scheduled);
    return s;
  }

  /// The stage of the consumer in `loop`, or `none` if that is not in `nest`.
  constexpr id host_of(const loop_name& loop, id nest) const {
    const id n = node_of_[loop.consumer], s = n == none ? none : nodes_[n].stage;
    return s != none && stages_[s].nest == nest ? s : none;
  }

  /// The level just inside the loop that moves `axis` of a stage, which the nest then keeps. It is `none` if
  /// no loop does.
  constexpr int level_inside(const open_stage& host, int axis) {
    open_nest& nest = nests_[host.nest];
    const loop_request& asked = requests_[nest.request].loops;
    const bool leads = host.request == nest.request;
    if (!leads && pool_.tuples[host.domain][axis] == one) return host.level;
    const id loop = leads ? axis : host.aligned.loop_of[axis];
    if (!leads && (loop == none || !has(nest.loops, loop))) return none;
    nest.required |= only(loop) & nest.loops;
    int level = asked.position_of(loop) + 1;
    while (level < asked.ranking.size && has(asked.fused, asked.ranking[level])) ++level;
    return level == asked.ranking.size ? innermost : level;
  }

  constexpr bool put_inside(id n, const need& needed, const request& own) {
    const id nest = needed.nest;
    const bool stored_apart = own.store_at.consumer != none;
    const id host = host_of(own.compute_at, nest);
    const id keeper = stored_apart ? host_of(own.store_at, nest) : host;
    if (host == none || keeper == none || !needed.one_nest) return refuse(objection::reader_outside, own);
    const int level = level_inside(stages_[host], own.compute_at.axis);
    const int store_level = own.store_root ? 0
                            : stored_apart ? level_inside(stages_[keeper], own.store_at.axis)
                                           : level;
    if (level == none || store_level == none) return refuse(objection::no_such_loop, own);
    if (readers_level(n, nest) < level) return refuse(objection::reader_outside, own);
    if (store_level > level) return refuse(objection::store_inside_compute, own);

    // An outer loop that nobody asked for, and that does not move the value, would only repeat its work.
    nests_[nest].loops &= nests_[nest].required | ~loops_around(nest, level) | align(n, nest, level).tracked;
    open_stage& stage = stages_[put_at(n, nest, level)];
    const axis_set crossed = loops_around(nest, level) & ~loops_around(nest, store_level);
    if (crossed == 0) return true;
    const dims& ranking = requests_[nests_[nest].request].loops.ranking;
    int at = ranking.size - 1;
    while (!has(crossed, ranking[at])) --at;
    stage.slides = true;
    if (!has(stage.aligned.tracked & ~stage.retreating, ranking[at]))
      return refuse(objection::window_does_not_advance, own);
    return true;
  }

  list<id> node_of_;         ///< for each request; `none` if no result needs it
  list<id> confined_until_;  ///< for each node, the last consumer under whose loops something before it is
  list<bool> inlined_;
};

}  // namespace einloom::detail
