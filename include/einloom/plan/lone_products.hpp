// The heuristics for a back end whose products are kernels of their own. Such a kernel reads its factors from
// memory, through any padding, and ends with one stage. Only attention keeps two products in one nest.
#pragma once

#include <cstdint>

#include <einloom/plan/chunking.hpp>

namespace einloom::detail {

enum class factor_role : std::uint8_t {
  other,
  fetched,   ///< a widening cast, or zeros around a window: it costs a kernel nothing, and is never stored
  finished,  ///< work on a reduction's result: the kernel that made that does it once
};

class lone_products : public chunking {
 protected:
  constexpr lone_products(const graph& g, const list<request>& requests, bool wanted)
      : chunking(g, requests), wanted_(wanted && has_contraction(g)) {
    if (!wanted_) return;
    in_padding_ = after_product_ = needs_product_ = list<bool>(g.nodes.size());
    for (id n = 0; n < g.nodes.size(); ++n) {
      const node& value = g.nodes[n];
      after_product_[n] = needs_product_[n] = value.contracts;
      for (int k = 0; k < value.arity; ++k)
        needs_product_[n] = needs_product_[n] || needs_product_[value.arguments[k]];
      for (int k = 0; k < value.arity && !reduces(value); ++k)
        after_product_[n] = after_product_[n] || after_product_[value.arguments[k]];
    }
  }

  /// It is asked once for each node that nothing else needs in memory, from the last to the first.
  constexpr factor_role role_of(id n) {
    if (!wanted_ || !is_free(n) || !is_factor(n)) return factor_role::other;
    const node& value = graph_.nodes[n];
    if (value.is(op::where) && pads_windows(n)) {
      in_padding_[value.arguments[0]] = in_padding_[value.arguments[1]] = true;
      return factor_role::fetched;
    }
    if (in_padding_[n] || widens(value) || scales_widened(value)) return factor_role::fetched;
    return value.kind == node_kind::map && work_[n].heavy != 0 ? factor_role::finished : factor_role::other;
  }

  constexpr void store_around_products(id n, const need& needed, demand asked) {
    if (!wanted_ || !is_free(n)) return store(n, needed, asked, is_confined(n));
    asked.apart = asked.apart || (needed.count != 0 && (is_factor(n) || !may_join(n, needed.nest)));
    // A map that shared a sweep with its siblings could end only one of their products.
    if (after_product_[n] && (asked.apart || needed.count == 0))
      return join(n, open_own_nest(n), true, asked.why);
    store(n, needed, asked, false);
  }

 private:
  constexpr bool is_free(id n) const {
    return graph_.nodes[n].request == none && !is_confined(n) && !must_inline(n);
  }

  constexpr bool widens(const node& n) const {
    const dtype from = n.is(op::cast) ? graph_.nodes[n.arguments[0]].type : n.type;
    return n.type == dtype::f32 && (from == dtype::f16 || from == dtype::bf16);
  }

  /// As attention does to its queries. Stored, they would no longer suit the tensor cores.
  constexpr bool scales_widened(const node& n) const {
    if (!n.is(op::multiply) && !n.is(op::divide)) return false;
    const node &first = graph_.nodes[n.arguments[0]], &second = graph_.nodes[n.arguments[1]];
    return (widens(first) && second.uniform) || (widens(second) && first.uniform);
  }

  constexpr bool depends_on(id n, id source) const {
    if (n <= source) return n == source;
    list<bool> reached(n - source + 1);
    reached[0] = true;
    for (id at = source + 1; at <= n; ++at) {
      for (int k = 0; k < graph_.nodes[at].arity; ++k) {
        const id from = graph_.nodes[at].arguments[k];
        reached[at - source] = reached[at - source] || (from >= source && reached[from - source]);
      }
    }
    return reached[n - source];
  }

  /// Whether a contraction reads `n`, and not as the weights of an online softmax or what they come from.
  constexpr bool is_factor(id n) const {
    bool plain = false, attended = false, folded = false;
    for (id u = table_.first[n]; u != none; u = table_.uses[u].next) {
      const open_stage& reader = stages_[table_.uses[u].stage];
      const node& sum = graph_.nodes[reader.lead];
      folded = folded || (reader.folds && !reader.contracts);
      if (!reader.contracts || sum.arguments[0] == n) continue;
      plain = plain || !is_shifted(sum);
      attended = attended || (is_shifted(sum) && !depends_on(n, behind_views(graph_, sum.arguments[1])));
    }
    return plain || (attended && !folded);
  }

  /// Whether `n` is zeros around a guarded read, and contractions only slide windows over that.
  constexpr bool pads_windows(id n) {
    const node& value = graph_.nodes[n];
    const node &mask = graph_.nodes[value.arguments[0]], &read = graph_.nodes[value.arguments[1]],
               &fill = graph_.nodes[value.arguments[2]];
    if (mask.kind != node_kind::iota || read.kind != node_kind::reindex || read.shape != value.shape ||
        graph_.tuples[mask.index][0] != read.guard || fill.kind != node_kind::constant ||
        graph_.constants[fill.slot] != any_scalar{})
      return false;
    for (id u = table_.first[n]; u != none; u = table_.uses[u].next) {
      const open_stage& reader = stages_[table_.uses[u].stage];
      const dims at = pool_.tuples[table_.uses[u].index],
                 index = pool_.substitute(graph_.tuples[read.index], at);
      if (!reader.contracts || !is_separable(pool_, index) ||
          window_components(pool_, index, reader.reduced) == 0)
        return false;
    }
    return true;
  }

  constexpr bool may_join(id n, id nest) const {
    int count = 0;
    bool attends = false;
    for (id s = nests_[nest].lead; s < stages_.size(); ++s) {
      if (stages_[s].nest != nest) continue;
      ++count;
      attends = attends || (stages_[s].contracts && is_shifted(graph_.nodes[stages_[s].lead]));
    }
    if (attends) return true;
    const node& value = graph_.nodes[n];
    // Work on a bias or a scale is a small kernel of its own, and leaves the nest to the product.
    const id lead = stages_[nests_[nest].lead].lead;
    const bool ends = after_product_[reduces(graph_.nodes[lead]) ? graph_.nodes[lead].arguments[0] : lead];
    if (count == 1 && ends && !needs_product_[n]) return false;
    return !nests_[nest].contracts && (!value.contracts || is_shifted(value) || count == 1);
  }

  bool wanted_;
  list<bool> in_padding_;
  list<bool> needs_product_, after_product_;  ///< the second with no reduction in between
};

}  // namespace einloom::detail
