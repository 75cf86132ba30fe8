// Cotangents under broadcasting. Any extent may turn out to be 1 at run time, and a sum over its copies after
// each operation would stop all fusion. So a cotangent may be *wide*: along an axis it has the extent in
// which its value's has met others, and the sum is put off. Other sums take it in for nothing, and what is
// left is *settled* once, at an argument.
#pragma once

#include <einloom/passes/derive/index_sums.hpp>

namespace einloom::detail {

class wide_cotangents {
 public:
  constexpr explicit wide_cotangents(builder& b) : facts(b), sums(b, facts), b_(b) {}

  extent_facts facts;
  index_sums sums;

  /// `t` with the extents of `shape` along `axes`.
  constexpr id settled(id t, const dims& shape, axis_set axes = ~0U) {
    const dims wide = b_.shape_of(t);
    dims wanted = wide;
    for (int k = 0; k < wide.size; ++k) wanted[k] = has(axes, k) ? shape[k] : wide[k];
    if (wanted == wide) return t;
    // Each sum takes an axis more, so those along which nothing varies are set aside.
    const placed_node at = behind_repeats(b_, t, wide);
    const axis_set varying = b_.axes_of(at.index);
    reading read;
    dims inward{wide.size}, outward;
    for (int k = 0; k < wide.size; ++k) {
      if (wanted[k] == wide[k] && !has(varying, k)) continue;
      inward[k] = wide[k] == one ? zero : b_.axis(read.domain.size);
      outward.push(wanted[k] == one ? zero : b_.axis(k));
      read.index.push(facts.same(wanted[k], wide[k]) ? inward[k] : b_.stretch(inward[k], wanted[k]));
      read.domain.push(wide[k]);
      read.from.push(wanted[k]);
    }
    if (read.domain.size == wide.size) return sums.sum(t, none, read);
    const id narrow = b_.reindex(at.node, read.domain, b_.substitute(at.index, inward));
    return b_.reindex(sums.sum(narrow, none, read), wanted, outward);
  }

  /// The sum of two cotangents of a value of shape `own`.
  constexpr id added(id first, id second, const dims& own) {
    const dims a = b_.shape_of(first), c = b_.shape_of(second);
    if (a == c) return b_.expand(b_.map(op::add, narrowest(b_, first), narrowest(b_, second)), a);
    dims both = a;
    axis_set unrelated = 0;
    for (int k = 0; k < own.size; ++k) {
      if (facts.same(a[k], c[k]) || c[k] == own[k] || facts.includes(a[k], c[k])) continue;
      const bool second_is_wider = a[k] == own[k] || facts.includes(c[k], a[k]);
      both[k] = second_is_wider ? c[k] : own[k];
      unrelated |= second_is_wider ? 0 : only(k);
    }
    first = shared_out(settled(first, own, unrelated), both);
    return b_.expand(b_.map(op::add, first, shared_out(settled(second, own, unrelated), both)), both);
  }

  /// The cotangent of an operand, from that of `read` of it. That is `t`, times `factor` unless that is
  /// `none`.
  constexpr id of_operand(id t, id factor, reading read) {
    t = settled(t, read.domain, ~free_axes(read));
    const dims wide = b_.shape_of(t);
    for (int d = 0; d < read.index.size; ++d) {
      if (!passes_through(read, d)) continue;
      const int along = b_.plain_axis(read.index[d]);
      if (!facts.same(wide[along], read.from[d])) read.from[d] = b_.broadcast(read.from[d], wide[along]);
      read.index[d] = b_.axis(along);
    }
    read.domain = wide;
    if (factor == none && wide == read.from && read.guard == one && read.index == b_.identity(wide)) return t;
    return sums.sum(t, factor, read);
  }

  /// Whether component `d` takes the whole of its axis along an axis that nothing else uses.
  constexpr bool passes_through(const reading& read, int d) {
    const ix_node term = b_.terms[read.index[d]];
    const int along = b_.plain_axis(read.index[d]);
    return along != none && !has(axes_beside(b_, read, d), along) && read.domain[along] != one &&
           facts.same(term.kind == ix_kind::stretch ? term.b : read.domain[along], read.from[d]);
  }

  /// The axes along which a cotangent of `read` may be wide.
  constexpr axis_set free_axes(const reading& read) {
    axis_set bound = b_.terms[read.guard].axes;
    for (int d = 0; d < read.index.size; ++d) {
      if (!passes_through(read, d) || b_.is_constant(read.from[d])) bound |= b_.terms[read.index[d]].axes;
    }
    return ~bound;
  }

  /// The axes of node `n` along which a wide cotangent would be settled anyway before it reached an argument.
  /// `of(k)` gives them for its argument k. It is cheaper to do that first, and once.
  template <class Of>
  constexpr axis_set settling_axes(id n, Of of) {
    const node own = b_.nodes[n];
    axis_set axes = 0;
    if (own.kind == node_kind::map) {
      for (int k = 0; k < own.arity; ++k) axes |= of(k) << (b_.rank_of(n) - b_.rank_of(own.arguments[k]));
    } else if (own.kind == node_kind::reindex) {
      const reading read{b_.tuples[own.shape], b_.tuples[own.index], b_.shape_of(own.arguments[0]),
                         own.guard};
      axes = ~free_axes(read);
      for (int d = 0; d < read.index.size; ++d) axes |= has(of(0), d) ? b_.terms[read.index[d]].axes : 0;
    } else if (own.kind == node_kind::reduce) {
      for (int k = 0; k < b_.rank_of(own.arguments[0]); ++k)
        axes |= has(of(0) & ~own.axes, k) ? only(after_reduction(own, k)) : 0;
    } else if (own.kind != node_kind::stacked) {
      axes = ~0U;
    }
    return axes & long_axes(b_.shape_of(n));
  }

 private:
  /// `t`, ready to be broadcast to `wide`: if that makes copies, they add up to it.
  constexpr id shared_out(id t, const dims& wide) {
    dims own = b_.shape_of(t);
    ix copies = one;
    for (int k = 0; k < own.size; ++k) {
      if (facts.same(own[k], wide[k])) own[k] = wide[k];
      if (own[k] != wide[k]) copies = b_.multiply(copies, b_.select(b_.equal(own[k], one), wide[k], one));
    }
    t = relabelled(b_, t, own);
    if (copies == one) return t;
    b_.require(b_.less(zero, copies), "grad", "a derivative cannot follow shape %1 into the empty shape %2",
               own, wide);
    const dtype type = b_.nodes[t].type;
    const id whole = b_.constant(type, {.real = 1});
    const id share = b_.map(op::divide, whole, b_.cast(b_.iota(copies, {}), type));
    return b_.map(op::multiply, narrowest(b_, t), share);
  }

  builder& b_;
};

}  // namespace einloom::detail
