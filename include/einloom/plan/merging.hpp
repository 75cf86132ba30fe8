// Horizontal merging of nests. Contractions that read one operand, and do not depend on each other, share
// their loops over its rows, and so fetch each tile of it once.
#pragma once

#include <einloom/graph/narrow_factors.hpp>
#include <einloom/plan/lone_products.hpp>

namespace einloom::detail {

class merging : public lone_products {
 protected:
  using lone_products::lone_products;

  /// A later nest moves up to an earlier one, if it needs nothing from there on.
  constexpr void merge_nests() {
    int count = 0;
    for (const open_nest& nest : nests_) count += nest.contracts ? 1 : 0;
    if (count < 2) return;
    survey();
    list<id> target(nests_.size());
    for (id late = nests_.size(); late-- > 0;) {
      target[late] = late;
      for (id early = late + 1; early < facts_[late].source && target[late] == late; ++early) {
        if (target[early] == early && takes_in(early, late)) target[late] = early;
      }
    }
    renumber(target);
  }

 private:
  struct nest_facts {
    id source = 0;      ///< the latest nest that it reads from, or one past the first
    id product = none;  ///< the stage of its only contraction
    bool plain = true;
  };

  constexpr void survey() {
    facts_ = list<nest_facts>(nests_.size(), {nests_.size()});
    for (const use& at : table_.uses) {
      const id writer = nodes_[at.node].stage, reader = stages_[at.stage].nest;
      if (writer != none && stages_[writer].nest != reader)
        facts_[reader].source = smaller(facts_[reader].source, stages_[writer].nest);
    }
    for (id s = 0; s < stages_.size(); ++s) {
      const open_stage& stage = stages_[s];
      nest_facts& own = facts_[stage.nest];
      own.plain = own.plain && stage.request == none && stage.chunked == none &&
                  graph_.nodes[stage.lead].allows(technique::sibling_fusion) &&
                  !(stage.contracts && own.product != none);
      if (stage.contracts) own.product = s;
    }
  }

  constexpr id factor_of(id s, int side) const {
    return operand_of_factor(graph_,
                             graph_.nodes[graph_.nodes[stages_[s].lead].arguments[0]].arguments[side]);
  }

  /// The loops that move one factor of a nest's contraction.
  constexpr axis_set loops_over(id nest, int side) const {
    const id s = facts_[nest].product;
    return stages_[s].aligned.loops_moving(long_axes(graph_.shape_of(factor_of(s, side)))) &
           nests_[nest].loops;
  }

  constexpr bool has_scratch(id nest) const {
    for (const open_stage& stage : stages_) {
      if (stage.nest == nest && !stage.all_whole) return true;
    }
    return false;
  }

  /// If the two can be one nest, `early` keeps only the loops over the operand that they share.
  constexpr bool takes_in(id early, id late) {
    const nest_facts &a = facts_[early], &b = facts_[late];
    if (!a.plain || !b.plain || a.product == none || b.product == none ||
        nests_[early].fence != nests_[late].fence)
      return false;
    const dims &first = pool_.tuples[stages_[nests_[early].lead].domain],
               &second = pool_.tuples[stages_[nests_[late].lead].domain];
    for (int sides = 0; sides < 4; ++sides) {
      const id shared = behind_views(graph_, factor_of(a.product, sides / 2));
      const axis_set rows = loops_over(early, sides / 2);
      bool fits = shared == behind_views(graph_, factor_of(b.product, sides % 2)) &&
                  !graph_.nodes[shared].uniform && rows == loops_over(late, sides % 2) &&
                  (rows != 0 || !(has_scratch(early) || has_scratch(late)));
      for (int k = 0; k < max_rank && fits; ++k) fits = !has(rows, k) || first[k] == second[k];
      if (!fits) continue;
      nests_[early].loops = rows;
      return true;
    }
    return false;
  }

  constexpr void renumber(const list<id>& target) {
    list<open_nest> kept;
    list<id> number(target.size());
    for (id k = 0; k < target.size(); ++k) number[k] = target[k] == k ? kept.push(nests_[k]) : none;
    for (open_stage& stage : stages_) stage.nest = number[target[stage.nest]];
    nests_ = kept;
  }

  list<nest_facts> facts_;
};

}  // namespace einloom::detail
