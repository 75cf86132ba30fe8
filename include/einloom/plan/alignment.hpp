// How the uses of a value line up with the loops of a nest, which says whether it can be computed
// there a tile at a time.
#pragma once

#include <einloom/plan/uses.hpp>

namespace einloom::detail {

/// Sets are of the nest's axes.
struct alignment {
  dims loop_of;          ///< for each axis of the value's domain, the loop that moves it, or `none`
  axis_set tracked = 0;  ///< a tile needs only a part of the value, along one axis
  axis_set exact = 0;    ///< and that part is the tile itself
  axis_set tangled = 0;  ///< the uses disagree, or the index jumps

  /// Every axis follows the loop of its own number.
  static constexpr alignment of_lead(int rank, axis_set loops) {
    alignment own{{}, loops, loops};
    for (int k = 0; k < rank; ++k) own.loop_of.push(has(loops, k) ? k : none);
    return own;
  }

  /// The loops that move any of `axes`.
  constexpr axis_set loops_moving(axis_set axes) const {
    axis_set loops = 0;
    for (int k = 0; k < loop_of.size; ++k) loops |= has(axes, k) && loop_of[k] != none ? only(loop_of[k]) : 0;
    return loops;
  }
};

/// Whether points that are near each other have values of `e` that are, as under a clamp or a division. A
/// remainder jumps back, unless its divisor is a constant and so bounds the jump.
constexpr bool is_gradual(const index_pool& pool, ix e) {
  const ix_node& term = pool.terms[e];
  if (term.affine || term.kind == ix_kind::less || term.kind == ix_kind::equal) return true;
  if (term.kind == ix_kind::modulo) return pool.is_constant(term.b) && pool.terms[term.b].value <= 16;
  const bool joins = term.kind == ix_kind::add || term.kind == ix_kind::subtract ||
                     term.kind == ix_kind::minimum || term.kind == ix_kind::maximum;
  const bool scales =
      pool.terms[term.b].axes == 0 || (term.kind == ix_kind::multiply && pool.terms[term.a].axes == 0);
  return (joins || scales) && is_gradual(pool, term.a) && is_gradual(pool, term.b);
}

/// The alignment of one use, at `index` in a stage that is aligned as `consumer`.
constexpr alignment align_use(const index_pool& pool, const dims& index, const alignment& consumer,
                              axis_set loops) {
  alignment found;
  for (int k = 0; k < index.size; ++k) {
    const axis_set moving = consumer.loops_moving(pool.terms[index[k]].axes) & loops;
    found.loop_of.push(none);
    if (moving == 0) continue;
    if (!is_gradual(pool, index[k]) || (moving & (moving - 1)) != 0 || (moving & found.tracked) != 0) {
      found.tangled |= moving;
      continue;
    }
    found.loop_of[k] = 0;
    while (!has(moving, found.loop_of[k])) ++found.loop_of[k];
    found.tracked |= moving;
    if (pool.plain_axis(index[k]) != none) found.exact |= moving & consumer.exact;
  }
  return found;
}

/// Folds one more use into `all`.
constexpr void merge_alignment(alignment& all, const alignment& next) {
  all.tangled |= next.tangled;
  all.exact &= next.exact;
  for (int k = 0; k < all.loop_of.size; ++k) {
    if (all.loop_of[k] != next.loop_of[k])
      all.tangled |= all.loops_moving(only(k)) | next.loops_moving(only(k));
  }
}

/// Drops the tangled loops, and goes from the axes of `n` to those of its domain.
constexpr alignment on_domain(const alignment& found, const node& n, int domain_rank) {
  alignment result{{}, found.tracked & ~found.tangled, found.exact, found.tangled};
  const bool drops = n.kind == node_kind::reduce && !n.keepdims;
  for (int k = 0, own = 0; k < domain_rank; ++k) {
    const bool swept = reduces(n) && has(n.axes, k);
    const id loop = swept && drops ? none : found.loop_of[own++];
    if (swept && loop != none) result.tracked &= ~only(loop);
    result.loop_of.push(loop != none && has(result.tracked, loop) ? loop : none);
  }
  result.exact &= result.tracked;
  return result;
}

}  // namespace einloom::detail
