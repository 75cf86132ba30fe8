// Gives every request a node that the passes keep. That is a reduction, with the axes that directives count,
// or else a copy: it costs nothing once lowered, and leaves the passes free on either side of it.
#pragma once

#include <einloom/passes/unroll.hpp>
#include <einloom/plan/requests.hpp>

namespace einloom::detail {

class pinner : public rewriter {
 public:
  constexpr pinner(const graph& from, const request_list& asked, bool on_gpu)
      : rewriter(from),
        asked_(asked),
        on_gpu_(on_gpu),
        absorbed_(from.nodes.size()),
        copies_(asked.requests.size(), none) {
    for (const subject& each : asked.subjects) {
      if (each.outer == none || each.value.reduction == none) continue;
      for (id n = each.value.node; n != each.value.reduction; absorbed_[n] = true)
        n = from.nodes[n].arguments[0];
    }
  }

  constexpr graph run() {
    for (id old = 0; old < source.nodes.size(); ++old) {
      if (absorbed_[old]) continue;
      const id name = source.nodes[old].name;
      const bool addressed = name != none && asked_.subjects[name].outer != none;
      moved[old] = addressed ? pin_subject(name) : nodes.push(redirected(old));
    }
    list<axis_set> chosen;
    for (const subject& each : asked_.subjects) {
      if (each.unrolled == none) continue;
      if (chosen.empty()) chosen = list<axis_set>(nodes.size());
      const id n = each.unrolled == each.value.node ? work_behind(each) : moved[each.unrolled];
      chosen[n] = nodes[n].axes;
    }
    if (chosen.empty()) return finish();
    return unroll_reductions(mark_dead_code(finish()), chosen);
  }

 private:
  /// A sum may be a contraction unless its request shapes the loops that such a kernel has for itself.
  constexpr bool may_be_contraction(const request& asked) const {
    return on_gpu_ ? asked.sweep.product.is_given() : !asked.swept;
  }

  constexpr id pin(id n, id wanted, id name) {
    node& own = nodes[n];
    const bool multiplies = own.kind == node_kind::reduce && may_be_contraction(asked_.requests[wanted]);
    own.allowed &= (multiplies ? only(technique::contraction) : 0) | only(technique::dead_code) |
                   only(technique::form_fma) | only(technique::vertical_fusion) |
                   only(technique::sibling_fusion);
    own.request = wanted;
    own.name = name;
    return n;
  }

  constexpr id work_behind(const subject& own) const {
    const id copied = nodes[moved[own.value.node]].arguments[0];
    return own.inner == none ? copied : nodes[copied].arguments[0];
  }

  constexpr id copy_of(id n, dtype type) {
    return map({.type = type, .arity = 1, .arguments = {n}, .operation = op::cast}, "");
  }

  /// As `carried`, reading the copies that `cache_read` asks for.
  constexpr node redirected(id old) {
    node n = carried(old);
    for (const redirection& each : asked_.redirections) {
      if (each.reader != old) continue;
      const node& original = source.nodes[each.source];
      if (copies_[each.copy] == none)
        copies_[each.copy] = pin(copy_of(moved[each.source], original.type), each.copy, each.name);
      for (int k = 0; k < n.arity; ++k) {
        if (source.nodes[old].arguments[k] == each.source) n.arguments[k] = copies_[each.copy];
      }
    }
    return n;
  }

  constexpr id pin_subject(id name) {
    const subject& own = asked_.subjects[name];
    const node& named = source.nodes[own.value.node];
    id made = none;
    if (own.value.reduction != none) {
      made = reduction_of(own.value);
    } else {
      node work = redirected(own.value.node);
      if (work.kind != node_kind::input) work.name = none;
      made = copy_of(nodes.push(work), named.type);
    }
    allowed = named.allowed;
    if (own.inner != none) made = copy_of(pin(made, own.inner, name), named.type);
    return pin(made, own.outer, name);
  }

  /// The views after the reduction go before it.
  constexpr id reduction_of(const named_value& value) {
    node n = redirected(value.reduction);
    if (!value.viewed) return nodes.push(n);
    const dims point = identity(value.domain), summed = shape_of(n.arguments[0]);
    dims index;
    for (int k = 0, kept_axis = 0, next = source.rank_of(value.node); k < summed.size; ++k) {
      const id axis = has(n.axes, k) ? next++ : value.source[kept_axis];
      kept_axis += !has(n.axes, k) || n.keepdims ? 1 : 0;
      index.push(axis == none ? zero : point[axis]);
    }
    if (summed != value.domain || index != point)
      n.arguments[0] = reindex(n.arguments[0], value.domain, index);
    n.shape = source.nodes[value.node].shape;
    n.axes = value.reduced;
    n.keepdims = false;
    return nodes.push(n);
  }

  const request_list& asked_;
  bool on_gpu_;
  list<bool> absorbed_;  ///< the nodes behind a name, up to its reduction
  list<id> copies_;      ///< for each request of `cache_read`
};

/// `asked` has no refusal. `pass_memo` lists what this reads of it.
constexpr graph pin_requests(const graph& traced, const request_list& asked, bool on_gpu = false) {
  return pinner(traced, asked, on_gpu).run();
}

}  // namespace einloom::detail
