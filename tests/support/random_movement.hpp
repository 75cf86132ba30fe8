// The steps of a random graph that move elements: views, padding, joins, gathers and scatters.
#pragma once

#include <algorithm>
#include <utility>

#include <einloom/graph/boundary.hpp>

#include "support/random_values.hpp"

namespace einloom::detail::testing {

class movement_generator : public value_generator {
 public:
  using value_generator::value_generator;

 protected:
  id slice(value x) {
    slice_builder sliced(b_, x.node);
    int axes = rank(x);
    for (const index_t n : shape(x)) {
      if (axes < 5 && random_.one_in(12)) {
        sliced.new_axis();
        ++axes;
      }
      if (n > 0 && random_.one_in(6)) {
        sliced.pick(number(random_.between(-n, n - 1)));
        continue;
      }
      const bool wild = random_.one_in(8);
      const index_t step = random_.pick({1, 1, 1, 1, 2, 3, -1, -2});
      const index_t near = wild ? random_.between(-n - 2, n + 2) : random_.between(0, 1);
      const index_t far = wild ? random_.between(-n - 2, n + 2) : -random_.between(1, 2);
      const ix start = random_.one_in(3) ? number(step > 0 ? near : far) : none;
      const ix stop = random_.one_in(4) ? number(step > 0 ? far : near) : none;
      sliced.take_range(start, stop, step == 1 ? none : number(step));
    }
    return sliced.finish();
  }

  id reshape(value x) {
    const extents own = shape(x);
    const dims from = b_.shape_of(x.node);
    const int at = random_.below(rank(x));
    const dims order = random_.one_in(4) ? random_.permutation(rank(x)) : dims{};
    index_t factor = random_.between(2, 4);
    while (own[at] % factor != 0) --factor;
    const bool merges = at + 1 < rank(x) && (rank(x) > 3 || random_.one_in(2));
    const bool open = std::count(own.begin(), own.end(), 0) == 0 && random_.one_in(2);
    dims wanted;
    for (int k = 0; k < rank(x); ++k) {
      if (order.size != 0 || k != at || (!merges && rank(x) > 4)) {
        wanted.push(from[order.size != 0 ? order[k] : k]);
      } else if (merges) {
        wanted.push(open ? number(-1) : b_.multiply(from[k], from[k + 1]));
        ++k;
      } else {
        wanted.push(number(open ? -1 : own[k] / factor));
        wanted.push(number(factor));
      }
    }
    return reshape_node(b_, x.node, wanted);
  }

  /// Only a constant can extend an empty axis. The constants are 0 and 3.
  boundaries random_boundaries(value x) {
    const id fills[] = {constant(type(x), 0).node, constant(type(x), 3).node};
    const bool alike = random_.one_in(2);
    boundaries outside;
    for (int k = 0; k < rank(x); ++k) {
      const auto rule = periodic_ && !random_.one_in(5) ? boundary::wrap
                                                        : static_cast<boundary>(smaller(random_.below(7), 4));
      outside.rules[k] = shape(x)[k] == 0 ? boundary::constant : alike && k > 0 ? outside.rules[0] : rule;
      outside.fills[k] = alike && k > 0 ? outside.fills[0] : fills[random_.below(2)];
    }
    return outside;
  }

  value pad(value x) {
    dims before, after;
    for (int k = 0; k < rank(x); ++k) {
      const bool padded = random_.one_in(rank(x));
      before.push(padded ? number(random_.below(4)) : zero);
      after.push(padded ? number(random_.below(3)) : zero);
    }
    return {pad_node(b_, x.node, before, after, random_boundaries(x)), larger(x.bound, 3.0)};
  }

  value concatenate(value x) {
    const int along = random_.below(rank(x)), count = random_.between(1, 3);
    id parts[3] = {x.node};
    double bound = x.bound;
    for (int k = 1; k < count; ++k) {
      extents other = shape(x);
      other[along] = random_.below(4);
      const value part = random_.one_in(2) ? input(other, type(x)) : cast(unary(x), type(x));
      parts[k] = part.node;
      bound = larger(bound, part.bound);
    }
    return {concatenate_node(b_, parts, count, along, "concatenate"), bound};
  }

  /// A result that is a concatenation or a stack, which may be nested, cast or transposed.
  value joined(value x) {
    const auto add_axis = [&] {
      x.node = insert_axes(b_, x.node, rank(x) + 1, only(random_.below(rank(x) + 1)));
    };
    if (rank(x) == 0) add_axis();
    for (int level = random_.between(1, 2); level > 0 && size(shape(x)) <= 2 * most_; --level) {
      if (rank(x) < 4 && random_.one_in(3)) add_axis();
      const int along = random_.below(rank(x));
      extents other = shape(x);
      other[along] = random_.below(3);
      id parts[] = {input(other, type(x)).node, x.node};
      if (random_.one_in(2)) std::swap(parts[0], parts[1]);
      x = random_.one_in(2)
              ? concatenate(x)
              : value{concatenate_node(b_, parts, 2, along, "concatenate"), larger(x.bound, input_bound)};
      if (random_.one_in(4)) x.node = permute(b_, x.node, random_.permutation(rank(x)));
      if (random_.one_in(4)) x = cast(x, random_type());
    }
    return x;
  }

  /// `from` as positions along an axis of `n` elements, some of them counted from its end.
  value positions(value from, index_t n) {
    const dtype own = random_.pick({dtype::i32, dtype::i64});
    if (n > 6 && kind_of(type(from)) == kind::integer && b_.nodes[from.node].kind == node_kind::input &&
        from.bound == input_bound) {
      return from;
    }
    from = cast(from, own);
    return apply(op::fmod, from, constant(own, n), static_cast<double>(n));
  }

  value take(value x) {
    const int along = random_.below(rank(x));
    const extents own = shape(x);
    if (own[along] == 0) return x;
    const index_t rest = size(own) / own[along];
    value from = random_.one_in(2) ? recent() : scalar(x);
    if (size(shape(from)) * rest > most_ || rank(from) + rank(x) > 5 || random_.one_in(3))
      from = input({random_extent(rest)}, random_.pick({dtype::i8, dtype::u16, dtype::i32, dtype::u64}));
    return {take_node(b_, x.node, positions(from, own[along]).node, along), x.bound};
  }

  /// Adds to `x` a scalar, an input, or work on what the same positions take from it.
  value scatter(value x) {
    const int along = random_.below(rank(x));
    const extents own = shape(x);
    if (own[along] == 0) return x;
    const index_t rest = size(own) / own[along];
    value from = random_.one_in(2) ? recent() : scalar(x);
    if (size(shape(from)) * rest > 4 * most_ || rank(from) + rank(x) > 5 || random_.one_in(2)) {
      const index_t count = random_.one_in(2) ? random_extent(rest) : 4 * most_ / rest;
      from = input({count}, random_.pick({dtype::i8, dtype::u16, dtype::i32, dtype::u64}));
    }
    const value at = positions(from, own[along]), taken{take_node(b_, x.node, at.node, along), x.bound};
    extents part = shape(taken);
    for (index_t& n : part) n = random_.one_in(6) ? 1 : n;
    value terms = random_.one_in(5) ? scalar(x) : random_.one_in(3) ? taken : input(part, type(x));
    if (random_.one_in(2)) terms = unary(terms);
    const index_t count = size(shape(at)) + 1;
    x = reducible(x, reducer::sum, count);
    terms = cast(reducible(terms, reducer::sum, count), type(x));
    return bounded(scatter_node(b_, x.node, at.node, terms.node, along),
                   x.bound + static_cast<double>(count) * terms.bound);
  }

  value broadcast(value x) {
    const extents own = shape(x);
    index_t count = size(own);
    dims wanted;
    for (int k = rank(x) < 4 && random_.one_in(2) ? -1 : 0; k < rank(x); ++k) {
      const index_t n = k < 0 || own[k] == 1 ? random_extent(count) : 1;
      count *= larger<index_t>(n, 1);
      wanted.push(k < 0 || own[k] == 1 ? number(n) : b_.shape_of(x.node)[k]);
    }
    return {broadcast_node(b_, x.node, wanted), x.bound};
  }

  value rearranged(value x) {
    const int along = random_.below(rank(x));
    switch (random_.below(10)) {
      case 0:
      case 1: return {permute(b_, x.node, random_.permutation(rank(x))), x.bound};
      case 2: return {reverse_axes(b_, x.node, random_.below(only(rank(x)))), x.bound};
      case 3: return {roll_node(b_, x.node, number(random_.between(-4, 4)), along), x.bound};
      case 4:
      case 5: return {reshape(x), x.bound};
      case 6:
        if (shape(x)[along] == 1) return {remove_axes(b_, x.node, only(along)), x.bound};
        return {rank(x) < 4 ? insert_axes(b_, x.node, rank(x) + 1, only(along)) : x.node, x.bound};
      default: return {slice(x), x.bound};
    }
  }
};

}  // namespace einloom::detail::testing
