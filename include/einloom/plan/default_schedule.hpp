// The default heuristics. Going from the results to the inputs, each node is inlined into its
// consumers, or stored a tile at a time in their nest, or stored whole.
#pragma once

#include <einloom/plan/recompute.hpp>
#include <einloom/plan/schedule.hpp>

namespace einloom::detail {

/// Stages and nests are made last to first, so here a higher number runs earlier.
class scheduler {
 public:
  constexpr scheduler(const graph& g, recompute_limits limits)
      : graph_(g),
        pool_(g),
        limits_(limits),
        table_(g, pool_),
        work_(workloads(g)),
        demands_(g.nodes.size()) {
    result_.nodes = list<placement>(g.nodes.size());
    for (const id n : g.kept) demands_[n] = {true, true, false, reason::unused};
    for (const id n : g.results) demands_[n] = {true, true, false, reason::result};
  }

  constexpr resolved_schedule run() {
    for (id n = graph_.nodes.size(); n-- > 0;) visit(n);
    for (placement& p : result_.nodes) p.stage = p.stage == none ? none : stages_.size() - 1 - p.stage;
    for (id s = stages_.size(); s-- > 0;) {
      const open_stage& stage = stages_[s];
      nest_choice& nest = nests_[stage.nest];
      const axis_set exact = stage.aligned.exact & nest.loops;
      stage_choice choice{nests_.size() - 1 - stage.nest, stage.lead, stage.aligned.loop_of};
      for (int k = 0; k < choice.follows.size; ++k) {
        if (choice.follows[k] != none && !has(exact, choice.follows[k])) choice.follows[k] = none;
      }
      if (((stage.aligned.tracked | stage.aligned.tangled) & nest.loops) != 0)
        nest.overlapping |= nest.loops & ~exact;
      result_.stages.push(choice);
    }
    for (id s = 0; s < stages_.size(); ++s) {
      const open_stage& stage = stages_[stages_.size() - 1 - s];
      result_.stages[s].slides = !stage.any_whole && nests_[stage.nest].overlapping != 0;
    }
    for (id k = nests_.size(); k-- > 0;) {
      nests_[k].lead = stages_.size() - 1 - nests_[k].lead;
      result_.nests.push(nests_[k]);
    }
    return static_cast<resolved_schedule&&>(result_);
  }

 private:
  /// How far back a stage to share is looked for, which keeps scheduling linear.
  static constexpr id search_window = 16;

  /// What a node's consumers ask of it.
  struct demand {
    bool load = false;   ///< it must be in memory
    bool whole = false;  ///< all of it
    bool apart = false;  ///< from an earlier nest
    reason why = reason::result;
    bool indexes = false;  ///< a gather reads it, so not even the stage that stores it may use a register
  };

  struct open_stage {
    id nest = 0, lead = 0, domain = no_dims;
    alignment aligned;
    axis_set reduced = 0, heavy = 0;
    bool folds = false, closed = false, all_whole = true, any_whole = false;
    int writes = 0;
  };

  constexpr void visit(id n) {
    const node& value = graph_.nodes[n];
    demand asked = demands_[n];
    if (value.kind == node_kind::input || (value.uniform && !asked.indexes)) return;
    const bool is_view = value.kind == node_kind::reindex || value.kind == node_kind::iota;
    const bool fusable = is_view || value.allows(technique::vertical_fusion);
    if (!fusable) asked = {true, true, true, asked.whole ? asked.why : reason::unfused, asked.indexes};
    if (reduces(value) && !asked.whole) asked.why = reason::reduction;

    const need needed = summarise(n);
    const bool must_store = value.uniform || (is_view ? asked.whole : asked.load || reduces(value));
    if (must_store || (!is_view && prefers_storing(n, needed, asked.why))) {
      store(n, needed, asked);
    } else {
      for (id u = table_.first[n]; u != none; u = table_.uses[u].next) table_.expand(u);
      if (value.kind == node_kind::reindex && asked.load) ask(value.arguments[0], asked);
    }
    for (int k = 0; k < value.arity && !value.uniform; ++k) {
      if (value.kind == node_kind::gather)
        ask(value.arguments[k], {true, k == 0, k == 0, reason::indexed, true});
      if (!fusable) ask(value.arguments[k], {true, false, true, reason::unfused});
    }
  }

  constexpr void ask(id n, const demand& more) {
    demand& all = demands_[n];
    all = {true, all.whole || more.whole, all.apart || more.apart, all.load ? all.why : more.why,
           all.indexes || more.indexes};
  }

  constexpr need summarise(id n) const {
    need needed;
    for (id u = table_.first[n]; u != none; u = table_.uses[u].next) {
      const use& at = table_.uses[u];
      const open_stage& stage = stages_[at.stage];
      if (needed.count++ != 0 && needed.nest != stage.nest) needed.one_nest = false;
      if (stage.nest > needed.nest || (stage.nest == needed.nest && at.stage > needed.stage)) {
        needed.nest = stage.nest;
        needed.stage = at.stage;
      }
      if (graph_.nodes[n].shape == stage.domain) continue;
      const dims& index = pool_.tuples[at.index];
      needed.repeated =
          needed.repeated || (long_axes(pool_.tuples[stage.domain]) & ~pool_.axes_of(index)) != 0;
    }
    return needed;
  }

  constexpr bool prefers_storing(id n, const need& needed, reason& why) const {
    if (needed.count < 2 && !needed.repeated) return false;
    why = needed.repeated ? reason::repeated : reason::shared;
    return worth_storing(work_[n], needed, align(n, needed.nest), long_axes(graph_.shape_of(n)), limits_);
  }

  constexpr alignment align(id n, id nest) const {
    alignment all;
    bool any = false;
    for (id u = table_.first[n]; u != none; u = table_.uses[u].next) {
      const use& at = table_.uses[u];
      if (stages_[at.stage].nest != nest) continue;
      alignment next =
          align_use(pool_, pool_.tuples[at.index], stages_[at.stage].aligned, nests_[nest].loops);
      next.tangled |= stages_[at.stage].aligned.tangled & nests_[nest].loops;
      if (any) merge_alignment(all, next);
      if (!any) all = next;
      any = true;
    }
    return on_domain(all, graph_.nodes[n], pool_.tuples[domain_of(graph_, n)].size);
  }

  constexpr void store(id n, const need& needed, const demand& asked) {
    const node& value = graph_.nodes[n];
    bool whole = asked.whole || asked.apart || !needed.one_nest;
    id s = needed.count == 0 || asked.apart ? none : beside_consumers(n, needed, asked.indexes, whole);
    if (s == none) {
      whole = true;
      s = beside_sibling(n, needed);
    }
    if (s == none) {
      const dims domain = pool_.tuples[domain_of(graph_, n)];
      const axis_set loops = long_axes(domain) & ~(reduces(value) ? value.axes : 0);
      s = open(n, nests_.push({stages_.size(), loops}), alignment::of_lead(domain.size, loops));
    }
    open_stage& stage = stages_[s];
    if (reduces(value)) {
      stage.folds = true;
      stage.reduced = value.axes;
    }
    stage.heavy |= work_[reduces(value) ? value.arguments[0] : n].heavy;
    stage.all_whole = stage.all_whole && whole;
    stage.any_whole = stage.any_whole || whole;
    stage.closed = stage.closed || ++stage.writes == max_writes;
    result_.nodes[n] = {s, whole, asked.why};
    if (!value.uniform)
      table_.expand(table_.add(n, s, table_.member_index(domain_of(graph_, n), stage.domain)));
  }

  constexpr id open(id n, id nest, const alignment& aligned) {
    return stages_.push({.nest = nest,
                         .lead = n,
                         .domain = domain_of(graph_, n),
                         .aligned = aligned,
                         .closed = graph_.nodes[n].kind == node_kind::prefix});
  }

  /// A stage in the nest of the earliest consumers, or `none`. That nest may have to give up loops.
  constexpr id beside_consumers(id n, const need& needed, bool from_memory, bool whole) {
    const alignment aligned = align(n, needed.nest);
    nest_choice& nest = nests_[needed.nest];
    const bool light = needed.repeated && work_[n].heavy == 0 && !reduces(graph_.nodes[n]);
    // Light work of a lower rank is worth doing again for each tile, to keep the loops.
    axis_set loops = nest.loops & (light && !whole ? ~aligned.tangled
                                   : whole         ? aligned.exact
                                                   : aligned.tracked);
    const dims domain = pool_.tuples[domain_of(graph_, n)];
    for (int k = 0; k < domain.size && whole; ++k) {
      const id loop = aligned.loop_of[k];
      if (loop != none && !pool_.related(domain[k], pool_.tuples[stages_[nest.lead].domain][loop]))
        loops &= ~only(loop);
    }
    if (loops != nest.loops && (loops == 0 || (light && whole))) return none;

    const id earliest = from_memory || !is_in_register(n, needed.stage) ? needed.stage + 1 : needed.stage;
    id s = none;
    for (id k = earliest; k < stages_.size() && k < earliest + search_window && s == none; ++k) {
      const open_stage& other = stages_[k];
      if (other.nest != needed.nest ||
          (k != needed.stage && !graph_.nodes[n].allows(technique::sibling_fusion)))
        continue;
      if (other.folds || !reduces(graph_.nodes[n]))
        s = can_share(n, other, whole) && moves_alike(aligned, other.aligned, loops) ? k : none;
    }
    if (s == none && nest.loops == 0 && !(light && !whole) && !finishes_scalar(n, needed)) return none;
    nest.loops = loops;
    return s != none ? s : open(n, needed.nest, aligned);
  }

  /// Whether stage `s` reads `n` only at the point that it is computing.
  constexpr bool is_in_register(id n, id s) {
    if (reduces(graph_.nodes[n]) || graph_.rank_of(n) != pool_.tuples[stages_[s].domain].size) return false;
    const id own = table_.member_index(graph_.nodes[n].shape, stages_[s].domain);
    for (id u = table_.first[n]; u != none; u = table_.uses[u].next) {
      const use& at = table_.uses[u];
      if (at.stage == s && (at.index != own || at.guard != one)) return false;
    }
    return true;
  }

  /// Whether `n` is one number that only work on single numbers needs, in a nest with no other sweep.
  constexpr bool finishes_scalar(id n, const need& needed) const {
    for (id s = nests_[needed.nest].lead; s < stages_.size(); ++s) {
      if (stages_[s].nest == needed.nest && long_axes(pool_.tuples[stages_[s].domain]) != 0) return false;
    }
    return long_axes(graph_.shape_of(n)) == 0;
  }

  static constexpr bool moves_alike(const alignment& a, const alignment& b, axis_set loops) {
    for (int k = 0; k < a.loop_of.size; ++k) {
      if (((a.loops_moving(only(k)) ^ b.loops_moving(only(k))) & loops) != 0) return false;
    }
    return ((a.exact ^ b.exact) & loops) == 0 && ((a.tangled | b.tangled) & loops) == 0;
  }

  /// Whole values may share a sweep if their shapes are likely equal; `bind` copes when they are not.
  constexpr bool can_share(id n, const open_stage& stage, bool whole) const {
    const node& value = graph_.nodes[n];
    if (stage.closed || value.kind == node_kind::prefix) return false;
    if (reduces(value) && stage.folds && stage.reduced != value.axes) return false;
    if (domain_of(graph_, n) == stage.domain) return true;
    const dims &own = pool_.tuples[domain_of(graph_, n)], &swept = pool_.tuples[stage.domain];
    for (int k = 0; k < own.size && own.size == swept.size; ++k) {
      if (!pool_.related(own[k], swept[k])) return false;
    }
    return own.size == swept.size && whole && stage.all_whole;
  }

  /// A stage that sweeps the same operands before any consumer's nest, or `none`.
  constexpr id beside_sibling(id n, const need& needed) {
    const node& value = graph_.nodes[n];
    const axis_set heavy = work_[reduces(value) ? value.arguments[0] : n].heavy;
    for (id s = stages_.size(); s-- > larger(stages_.size() - search_window, 0);) {
      const open_stage& stage = stages_[s];
      nest_choice& nest = nests_[stage.nest];
      if (!value.allows(technique::sibling_fusion) ||
          !graph_.nodes[stage.lead].allows(technique::sibling_fusion))
        continue;
      if (stage.nest <= needed.nest || (nest.loops & ~stage.aligned.exact) != 0 || !can_share(n, stage, true))
        continue;
      // Neither side may lose the loop that its own reductions would have been fused under.
      const axis_set loops = nest.loops & ~stage.aligned.loops_moving(reduces(value) ? value.axes : 0);
      if (heavy != 0 && (stage.aligned.loops_moving(heavy) & loops) == 0) continue;
      if (loops != nest.loops && stage.heavy != 0 && (stage.aligned.loops_moving(stage.heavy) & loops) == 0)
        continue;
      if (loops == 0 && nest.loops != 0 && (nest.lead != s || s + 1 != stages_.size())) continue;
      nest.loops = loops;
      return s;
    }
    return none;
  }

  const graph& graph_;
  index_pool pool_;
  recompute_limits limits_;
  use_table table_;
  list<workload> work_;
  list<demand> demands_;
  list<open_stage> stages_;
  list<nest_choice> nests_;
  resolved_schedule result_;
};

/// `g` must have been through the passes.
constexpr resolved_schedule default_schedule(const graph& g, recompute_limits limits = {}) {
  return scheduler(g, limits).run();
}

}  // namespace einloom::detail
