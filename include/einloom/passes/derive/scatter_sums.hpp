// The transpose of a gather, or of any read whose index has no inverse: a scatter.
#pragma once

#include <einloom/passes/derive/inverse_index.hpp>
#include <einloom/passes/derive/placed_nodes.hpp>

namespace einloom::detail {

class scatter_sums {
 public:
  constexpr scatter_sums(builder& b, extent_facts& facts) : b_(b), facts_(facts) {}

  /// The terms are `x`. The coordinates along `looked_up` are the nodes `lookups`.
  constexpr id scattered(id x, const reading& read, axis_set looked_up = 0, const dims& lookups = {}) {
    x = b_.expand(x, read.domain);
    if (lookups.size == 1 && read.guard == one) {
      const id lines = scattered_lines(x, read, __builtin_ctz(looked_up), lookups[0]);
      if (lines != none) return lines;
    }
    // One more element takes what the guard leaves out, even if there is no other.
    const ix size = b_.product(read.from, all_axes(read.from.size));
    id place = flat_position(read, looked_up, lookups);
    if (read.guard != one) place = masked(b_, b_.expand(place, read.domain), read.guard, b_.iota(size, {}));
    const id start = zeros_of(b_, b_.nodes[x].type, {1, {read.guard == one ? size : b_.add(size, one)}});
    const id flat = scatter_node(b_, start, b_.expand(place, read.domain), x, 0);
    return b_.reindex(flat, read.from, {1, {flat_index(b_, b_.identity(read.from), read.from)}});
  }

 protected:
  builder& b_;
  extent_facts& facts_;

 private:
  /// If the read is a `take`, but for the order of its axes, whole lines are added. Otherwise it gives
  /// `none`.
  constexpr id scattered_lines(id x, const reading& read, int along, id lookup) {
    placed_node places = behind_repeats(b_, lookup, read.domain);
    axis_set lines = 0;
    for (int d = 0; d < read.index.size; ++d) {
      const ix_node term = b_.terms[read.index[d]];
      if (d == along || (read.index[d] == zero && read.from[d] == one)) continue;
      if (term.kind != ix_kind::axis || has(lines, term.a) || !facts_.same(read.domain[term.a], read.from[d]))
        return none;
      lines |= term.axes;
    }
    const axis_set taken = long_axes(read.domain) & ~lines;
    if ((b_.axes_of(places.index) & lines) != 0 || read.from.size - 1 + __builtin_popcount(taken) > max_rank)
      return none;
    dims shape, point{read.domain.size}, inner, inner_point{read.domain.size};
    for (int d = 0; d < read.from.size; ++d) {
      if (d != along && read.index[d] != zero) point[b_.plain_axis(read.index[d])] = b_.axis(shape.size);
      if (d != along) shape.push(read.from[d]);
      for (int a = 0; d == along && a < read.domain.size; ++a) {
        if (!has(taken, a)) continue;
        point[a] = b_.axis(shape.size);
        inner_point[a] = b_.axis(inner.size);
        shape.push(read.domain[a]);
        inner.push(read.domain[a]);
      }
    }
    const id positions = b_.reindex(places.node, inner, b_.substitute(places.index, inner_point));
    const id start = zeros_of(b_, b_.nodes[x].type, read.from);
    return scatter_node(b_, start, positions, b_.reindex(x, shape, point), along);
  }

  /// A lookup that is outside its axis gives a position that is outside the whole.
  constexpr id flat_position(const reading& read, axis_set looked_up, const dims& lookups) {
    dims index = read.index;
    for (int d = 0; d < index.size; ++d) index[d] = has(looked_up, d) ? zero : index[d];
    const ix fixed_part = flat_index(b_, index, read.from);
    id flat = b_.iota(fixed_part, shape_along(read.domain, b_.terms[fixed_part].axes)), inside = none;
    for (int d = 0, next = 0; d < index.size; ++d) {
      if (!has(looked_up, d)) continue;
      const bool is_signed_lookup = is_signed(b_.nodes[lookups[next]].type);
      const id first = zero_of(b_, dtype::i64), extent = b_.iota(read.from[d], {});
      id at = b_.cast(lookups[next++], dtype::i64);
      if (is_signed_lookup) {
        const id wraps = b_.map(op::less, at, first);
        at = b_.map(op::where, wraps, b_.map(op::add, at, extent), at);
      }
      const id above = b_.map(op::less_equal, first, at);
      const id fits = b_.map(op::bitwise_and, above, b_.map(op::less, at, extent));
      inside = inside == none ? fits : b_.map(op::bitwise_and, inside, fits);
      const id stride = b_.iota(b_.product(read.from, ~all_axes(d + 1)), {});
      flat = b_.map(op::add, flat, b_.map(op::multiply, at, stride));
    }
    return inside == none ? flat : b_.map(op::where, inside, flat, b_.iota(b_.number(index_max), {}));
  }
};

}  // namespace einloom::detail
