// Settles the scope in which each node runs, which is the outermost that it can unless its traits say
// otherwise. It then sorts the nodes so that each scope is one run of them, and gives whatever crosses the
// border of a scan a copy that nothing else reads, for the planner to store.
#pragma once

#include <einloom/graph/scopes.hpp>
#include <einloom/passes/rewriter.hpp>

namespace einloom::detail {

class scope_placer : public rewriter {
 public:
  constexpr explicit scope_placer(const graph& from)
      : rewriter(from),
        scope_(from.nodes.size()),
        next_(from.nodes.size(), none),
        first_(from.scans.size() - set_up, none),
        copies_(from.nodes.size(), none) {
    choose_scopes();
    for (id n = from.nodes.size(); n-- > 0;) {
      next_[n] = first_[scope_[n] - set_up];
      first_[scope_[n] - set_up] = n;
    }
  }

  constexpr graph run() {
    emit(set_up);
    emit(none);
    return finish();
  }

 private:
  /// The values that a schedule addresses, and the work between them, which its loops may hold together.
  constexpr list<bool> scheduled_nodes() const {
    list<bool> after(source.nodes.size()), between(source.nodes.size());
    for (id n = 0; n < source.nodes.size(); ++n) {
      const node& own = source.nodes[n];
      after[n] = between[n] = own.request != none;
      for (int k = 0; k < own.arity && !own.is_barrier(); ++k) after[n] = after[n] || after[own.arguments[k]];
    }
    for (id n = source.nodes.size(); n-- > 0;) {
      const node& own = source.nodes[n];
      for (int k = 0; k < own.arity && between[n]; ++k) between[own.arguments[k]] = after[own.arguments[k]];
    }
    return between;
  }

  constexpr void choose_scopes() {
    const list<bool> directed = scheduled_nodes();
    const list<variation> varies = variations(source);
    constexpr id unused = set_up - 1;
    list<id> needed(source.nodes.size(), unused), tied(source.nodes.size(), unused);
    for (const id n : source.results) needed[n] = none;
    for (id n = source.nodes.size(); n-- > 0;) {
      const node& own = source.nodes[n];
      id& home = scope_[n] = varies[n].scope;
      const bool stays = !own.allows(technique::hoisting) || directed[n];
      if (stays && !own.is_barrier() && !own.uniform && own.kind != node_kind::input)
        home = larger(home,
                      common_scope(source, larger(own.within, none), needed[n] == unused ? none : needed[n]));
      if (tied[n] != unused) home = tied[n];
      if (home < own.within && own.arity != 0 && !own.uniform && own.kind != node_kind::reindex &&
          !own.is_barrier())
        fired.push(technique::hoisting);
      // Each is one operation with its reader.
      if (own.contracts) tied[own.arguments[0]] = home;
      if (own.kind == node_kind::scatter) tied[own.arguments[scatter_start]] = home;
      const id reader = enters_scan(own) ? scope_around(source, own.slot) : ends_scan(own) ? own.slot : home;
      for (int k = 0; k < own.arity; ++k) {
        id& where = needed[own.arguments[k]];
        where = where == unused ? reader : common_scope(source, where, reader);
      }
    }
  }

  constexpr id copy_in(id home, id old, id reader) {
    allowed = source.nodes[reader].allowed;
    within = home;
    return copy_of(moved[old]);
  }

  constexpr void emit(id home) {
    for (id old = first_[home - set_up]; old != none; old = next_[old]) {
      if (ends_scan(source.nodes[old])) emit_scan(source.nodes[old].slot);
      node n = carried(old);
      if (n.kind == node_kind::carry || n.kind == node_kind::stacked) n.arguments[0] = copies_[old];
      if (n.kind == node_kind::feedback) n.arguments[0] = copy_in(home, source.nodes[old].arguments[0], old);
      n.within = home;
      moved[old] = nodes.push(n);
    }
    first_[home - set_up] = none;
    // Only dead code that is kept has a scan with no end.
    for (id scan = 0; scan < scans.size() && home != set_up; ++scan) {
      if (scans[scan].parent == home) emit_scan(scan);
    }
  }

  constexpr void emit_scan(id scan) {
    if (scan < done_.size() && done_[scan]) return;
    while (done_.size() <= scan) done_.push(false);
    done_[scan] = true;
    const id outside = scans[scan].parent;
    for (id old = first_[scan - set_up]; old != none; old = next_[old]) {
      const node& own = source.nodes[old];
      if (own.kind == node_kind::carry) copies_[old] = copy_in(outside, own.arguments[0], old);
    }
    emit(scan);
    for (id old = first_[outside - set_up]; old != none; old = next_[old]) {
      const node& own = source.nodes[old];
      if (own.kind == node_kind::stacked && own.slot == scan)
        copies_[old] = copy_in(scan, own.arguments[0], old);
    }
  }

  list<id> scope_;
  list<id> next_, first_;  ///< the nodes of each scope, as linked lists
  list<id> copies_;        ///< for a carry or a stack, the copy that it takes
  list<bool> done_;
};

constexpr graph place_in_scopes(const graph& g) { return scope_placer(g).run(); }

}  // namespace einloom::detail
