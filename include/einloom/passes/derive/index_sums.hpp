// The transpose of a read: for each element of the operand, the sum of what belongs to the points that read
// it. Where the index map has an inverse, that is one more read and a sum, and fuses like any other. Where it
// has none, it is a scatter.
#pragma once

#include <einloom/passes/derive/scatter_sums.hpp>

namespace einloom::detail {

class index_sums : public scatter_sums {
 public:
  using scatter_sums::scatter_sums;

  /// The terms are `x`, times `y` unless that is `none`; both broadcast to the domain. Points that read
  /// outside the operand are left out.
  constexpr id sum(id x, id y, reading read) {
    read.guard = beyond_range(read, read.guard);
    for (int d = 0; d < read.index.size; ++d) {
      if (const ix inner = unfolded(read, d); inner != read.index[d]) {
        const index_bounds reach = facts_.bounds_of(inner, read.domain);
        if (reach.known) return sum_across_edge(x, y, read, d, reach);
      }
    }
    if (y == none) x = sum_unread_axes(x, read);
    for (int d = 0; d < read.index.size; ++d) {
      if (has_phases(read, d)) return sum_by_phase(x, y, read, d);
    }
    spread_windows(x, y, read);
    // Equal sizes prove nothing if they are 0, and a read that lacks the empty axis would still be made.
    const axis_set varying = b_.axes_of(behind_repeats(b_, x, read.domain).index);
    read.as_many = read.as_many && (varying == 0 || varying == long_axes(read.domain));
    const inverse_reading inverse = index_inverter(b_, facts_, read).run();
    if (!inverse.found) {
      for (int d = 0; d < read.index.size; ++d)
        read.guard = b_.multiply(
            read.guard, tightened(b_, is_between(b_, read.index[d], zero, read.from[d]), read.domain));
      return scattered(y == none ? x : b_.map(op::multiply, x, y), read);
    }
    id total = factor_at(x, read, inverse, true);
    if (y != none) total = b_.map(op::multiply, total, factor_at(y, read, inverse, false));
    const axis_set summed = all_axes(inverse.shape.size) & ~all_axes(read.from.size);
    if (summed != 0)
      total = b_.reduce(reducer::sum, repeated_along(total, inverse.shape, summed), summed, false);
    return b_.expand(total, read.from);
  }

  /// The axis along which component `d` slides a window, if nothing else uses it, or `none`.
  constexpr int sliding_axis(const reading& read, int d) {
    ix e = read.index[d];
    while (b_.terms[e].kind == ix_kind::add && b_.terms[b_.terms[e].b].axes == 0) e = b_.terms[e].a;
    const axis_set axes = b_.terms[e].axes;
    if ((axes & (axes - 1)) == 0 || as_division(b_, facts_, e, read.domain).divisor != none) return none;
    return has(axes_beside(b_, read, d), __builtin_ctz(axes)) ? none : __builtin_ctz(axes);
  }

 private:
  /// A boundary rule that folds more points than this at either end takes a scatter.
  static constexpr index_t most_folded = 4;

  /// `guard`, less the factors that only keep the read inside its operand.
  constexpr ix beyond_range(const reading& read, ix guard) {
    const ix_node term = b_.terms[guard];
    if (term.kind == ix_kind::multiply) {
      const ix first = beyond_range(read, term.a);
      return b_.multiply(first, beyond_range(read, term.b));
    }
    const bool negated = term.kind == ix_kind::subtract && term.a == one;
    const ix_node test = negated ? b_.terms[term.b] : term;
    for (int d = 0; d < read.index.size && test.kind == ix_kind::less; ++d) {
      if (test.a == read.index[d] && test.b == (negated ? zero : read.from[d])) return one;
    }
    return guard;
  }

  /// `x` with the extents of `shape` along `axes` too.
  constexpr id repeated_along(id x, const dims& shape, axis_set axes) {
    const dims own = b_.shape_of(x);
    return b_.expand(x, shape_along(shape, axes | long_axes(own) << (shape.size - own.size)));
  }

  /// A plain sum keeps the order of its axes, and so can share loops with the work before it.
  constexpr id sum_unread_axes(id x, reading& read) {
    const axis_set unread = long_axes(read.domain) & ~b_.axes_of(read.index) & ~b_.terms[read.guard].axes;
    if (unread == 0) return x;
    const bool keeps = read.from.size == read.domain.size;
    x = b_.reduce(reducer::sum, repeated_along(narrowest(b_, x), read.domain, unread), unread, keeps);
    dims rest, renamed;
    for (int a = 0; a < read.domain.size; ++a) {
      renamed.push(has(unread, a) ? zero : b_.axis(rest.size));
      if (keeps || !has(unread, a)) rest.push(has(unread, a) ? one : read.domain[a]);
    }
    read = {rest, b_.substitute(read.index, renamed), read.from, b_.substitute(read.guard, renamed)};
    return x;
  }

  constexpr id factor_at(id x, const reading& read, const inverse_reading& inverse, bool is_first) {
    placed_node at = behind_repeats(b_, x, read.domain);
    const bool guarded = is_first || (b_.axes_of(at.index) & inverse.guarded) != 0;
    at.index = b_.substitute(at.index, inverse.point);
    return read_of(b_, at, inverse.shape, guarded ? inverse.guard : one);
  }

  /// Whether component `d` is `place * stride + tap`, for a constant stride, and nothing else uses those
  /// axes.
  constexpr bool has_phases(const reading& read, int d) {
    const ix_node sum = b_.terms[read.index[d]];
    const int along = sliding_axis(read, d);
    if (along == none || sum.kind != ix_kind::add || read.domain.size + 2 > max_rank) return false;
    const ix_node scaled = b_.terms[sum.a], tap = b_.terms[sum.b];
    return tap.kind == ix_kind::axis && !has(axes_beside(b_, read, d), tap.a) &&
           scaled.kind == ix_kind::multiply && scaled.a == b_.axis(along) && b_.is_small(scaled.b) &&
           b_.terms[scaled.b].value > 1 && read.from.size < max_rank;
  }

  /// An element is reached only by the taps that have its remainder by the stride, its *phase*. With an axis
  /// for the phase, the window has a stride of 1. Taps of zero round the window up to whole strides.
  constexpr id sum_by_phase(id x, id y, const reading& read, int d) {
    const ix_node both = b_.terms[read.index[d]];
    const ix place = b_.terms[both.a].a, stride = b_.terms[both.a].b;
    const int tap = b_.terms[both.b].a;
    const auto strides_in = [&](ix n) { return b_.divide(b_.add(n, b_.subtract(stride, one)), stride); };
    reading phased{read.domain, {}, {}, read.guard};
    phased.domain[tap] = strides_in(read.domain[tap]);
    phased.domain.push(stride);
    dims point = b_.identity(phased.domain), merged;
    const ix phase = point[read.domain.size];
    for (int k = 0; k < read.index.size; ++k) {
      const ix own = b_.identity(read.from)[k];
      phased.index.push(k == d ? b_.add(place, point[tap]) : read.index[k]);
      phased.from.push(k == d ? strides_in(read.from[k]) : read.from[k]);
      merged.push(k == d ? b_.divide(own, stride) : own);
      if (k != d) continue;
      phased.index.push(phase);
      phased.from.push(stride);
      merged.push(b_.modulo(own, stride));
    }
    point[tap] = b_.add(b_.multiply(point[tap], stride), phase);
    const bool is_whole = facts_.same(b_.multiply(phased.domain[tap], stride), read.domain[tap]);
    const ix exists = is_whole ? one : b_.less(point[tap], read.domain[tap]);
    const auto has_taps = [&](id n) {
      return has(b_.axes_of(behind_repeats(b_, n, read.domain).index), tap);
    };
    const auto split = [&](id n, bool masks) {
      const placed_node at = behind_repeats(b_, n, read.domain);
      return read_of(b_, {at.node, b_.substitute(at.index, point)}, phased.domain, masks ? exists : one);
    };
    const bool second_masks = y != none && has_taps(y);
    const id first = split(x, has_taps(x) || !second_masks);
    return b_.reindex(sum(first, y == none ? none : split(y, second_masks), phased), read.from, merged);
  }

  /// Pads the terms of a sliding window, with zeros for its stride, so that the sum needs no guard. The
  /// transpose of a convolution is then a convolution.
  constexpr void spread_windows(id& x, id& y, reading& read) {
    const dims before = read.domain;
    dims places = b_.identity(before);
    axis_set spread = 0;
    for (int d = 0; d < read.index.size; ++d) {
      const int along = sliding_axis(read, d);
      if (along == none || !facts_.bounds_of(read.index[d], before).known) continue;
      // A plain sum of two taps is unrolled, and each then has its own guard at no cost.
      if (y == none && b_.product(before, b_.terms[read.index[d]].axes & ~only(along)) == b_.number(2))
        continue;
      dims alone{before.size}, others = b_.identity(before);
      alone[along] = others[along];
      others[along] = zero;
      const ix tap = b_.substitute(read.index[d], others), origin = b_.substitute(tap, dims{before.size});
      const index_bounds taps = facts_.bounds_of(tap, before);
      places[along] = b_.add(b_.substitute(read.index[d], alone), b_.subtract(taps.high, origin));
      read.domain[along] = b_.maximum(b_.add(read.from[d], b_.subtract(taps.high, taps.low)), zero);
      read.index[d] = b_.add(b_.subtract(b_.axis(along), taps.high), tap);
      spread |= only(along);
    }
    if (spread == 0) return;
    read.as_many = false;
    for (id* const factor : {&x, &y}) {
      if (*factor == none) continue;
      const placed_node at = behind_repeats(b_, *factor, before);
      if (factor == &y && (b_.axes_of(at.index) & spread) == 0) continue;
      const axis_set axes = b_.axes_of(at.index) | spread;
      *factor = sum(read_of(b_, at, before), none,
                    {shape_along(before, axes), b_.substitute(places, b_.identity(shape_along(before, axes))),
                     shape_along(read.domain, axes)});
    }
  }

  /// Component `d`, without the boundary rules that leave every index inside the operand as it is.
  constexpr ix unfolded(const reading& read, int d) {
    const ix n = read.from[d];
    for (ix e = read.index[d];;) {
      const ix_node term = b_.terms[e];
      if (term.affine || b_.terms[term.b].axes != 0) return term.affine ? e : read.index[d];
      bool is_digit = false;
      for (int k = 0; k < read.index.size; ++k) {
        for (ix_node other = b_.terms[read.index[k]]; !other.affine; other = b_.terms[other.a])
          is_digit = is_digit || (other.kind == ix_kind::divide && other.a == term.a && other.b == term.b);
      }
      const bool folds = term.kind == ix_kind::maximum   ? term.b == zero
                         : term.kind == ix_kind::minimum ? facts_.same(b_.add(term.b, one), n)
                         : term.kind == ix_kind::mirror
                             ? facts_.same(mirrored_extent(b_, term.b), n)
                             : term.kind == ix_kind::modulo && facts_.same(term.b, n) && !is_digit &&
                                   turned_axis(b_, facts_, term, read.domain) == none;
      if (!folds) return read.index[d];
      e = term.a;
    }
  }

  /// What the boundary rules of `e` make of `position`.
  constexpr ix folded(ix e, ix position) {
    const ix_node term = b_.terms[e];
    return term.affine ? position : b_.binary(term.kind, folded(term.a, position), term.b);
  }

  /// First sums onto an operand that is as long as the reads `reach`, and then folds its ends in.
  constexpr id sum_across_edge(id x, id y, reading read, int d, const index_bounds& reach) {
    const ix rule = read.index[d], n = read.from[d];
    const dims shape = read.from;
    index_t before = 0, after = 0, longer = 0;
    const bool is_short = facts_.differ_by(zero, reach.low, before) && before <= most_folded &&
                          facts_.differ_by(b_.add(reach.high, one), n, after) && after <= most_folded;
    ix length = b_.add(b_.subtract(reach.high, reach.low), one);
    length = b_.maximum(facts_.differ_by(length, n, longer) ? b_.add(n, b_.number(longer)) : length, zero);
    read.index[d] = b_.subtract(unfolded(read, d), reach.low);
    read.from[d] = length = is_short ? length : b_.multiply(length, b_.less(zero, n));
    read.as_many = false;
    const id longest = sum(x, y, read);
    const dtype type = b_.nodes[longest].type;
    if (!is_short) {
      const dims line{1, {length}};
      const id places = b_.iota(folded(rule, b_.add(b_.identity(line)[0], reach.low)), line);
      return scatter_node(b_, zeros_of(b_, type, shape), places, longest, d);
    }
    dims index = b_.identity(read.from);
    index[d] = b_.add(index[d], reach.low);
    id total = sum(longest, none, {read.from, index, shape});
    for (index_t k = 0; k < larger<index_t>(before, 0) + larger<index_t>(after, 0); ++k) {
      const ix outside =
          k < before ? b_.number(k - before) : b_.add(n, b_.number(k - larger<index_t>(before, 0)));
      const ix target = folded(rule, outside), source = b_.subtract(outside, reach.low);
      // The read moves with the axis, though only one point takes it, so that it stays within a tile.
      index = b_.identity(shape);
      const ix hits = b_.multiply(b_.equal(index[d], target), is_between(b_, source, zero, length));
      index[d] = b_.add(index[d], b_.subtract(source, target));
      const id read_there = b_.reindex(longest, shape, index, is_between(b_, index[d], zero, length));
      total = b_.map(op::add, total, masked(b_, read_there, hits, zero_of(b_, type)));
    }
    return total;
  }
};

}  // namespace einloom::detail
