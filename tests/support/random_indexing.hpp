// The steps of a random graph that are in index notation: stencils, sums between bounds, and contractions.
#pragma once

#include <algorithm>

#include <einloom/graph/domain.hpp>

#include "support/random_movement.hpp"

namespace einloom::detail::testing {

class indexing_generator : public movement_generator {
 public:
  using movement_generator::movement_generator;

 protected:
  /// One of the ways to read an axis of extent `n` from coordinate `i`, which stops `halo` short of it.
  ix neighbour(ix i, ix n, index_t halo) {
    if (halo > 0) return b_.add(i, number(random_.between<index_t>(0, halo)));
    switch (random_.below(12)) {
      case 0: return b_.maximum(b_.subtract(i, one), zero);
      case 1: return b_.minimum(b_.add(i, one), b_.subtract(n, one));
      case 2: return b_.subtract(b_.subtract(n, one), i);
      case 3: return b_.divide(i, number(2));
      case 4: return b_.modulo(b_.multiply(i, number(3)), n);
      default: return i;
    }
  }

  /// Reads of `x` at shifted places, some in a `sum_over` of a window.
  value stencil(value x) {
    const extents own = shape(x);
    const dims from = b_.shape_of(x.node);
    extents halos;
    dims places, sizes;
    for (int k = 0; k < rank(x); ++k) {
      halos.push_back(random_.one_in(2) ? 0 : smaller<index_t>(own[k], random_.between(1, 2)));
      sizes.push(b_.subtract(from[k], number(halos[k])));
      places.push(open_axis(b_, keys_ + k, sizes[k]));
    }
    value body = x;
    for (int reads = random_.between(1, 3), r = 0; r < reads; ++r) {
      dims index;
      for (int k = 0; k < rank(x); ++k) index.push(neighbour(b_.axis(k), from[k], halos[k]));
      const int along = random_.below(rank(x));
      value term = x;
      if (random_.one_in(4)) {
        const int window = open_axis(b_, keys_ + rank(x), number(halos[along] + 1));
        index[along] = b_.add(b_.axis(along), b_.axis(window));
        const reducer how = random_.pick({reducer::sum, reducer::max});
        term = reducible({read_element(b_, x.node, {index}), x.bound}, how, 3);
        term = reduced(close_reduction(b_, how, window, term.node), term, how, 3);
      } else if (own[along] > 0 && random_.one_in(8)) {
        const value lookup = positions({read_element(b_, x.node, {index}), x.bound}, own[along]);
        index[along] = zero;
        term.node = read_element(b_, x.node, {index, only(along), {1, {lookup.node}}});
      } else if (random_.one_in(8)) {
        term = {b_.iota(index[along], element_shape(b_, b_.terms[index[along]].axes)),
                static_cast<double>(own[along])};
      } else {
        term.node = read_element(b_, x.node, {index});
      }
      body = r == 0 ? term : arithmetic(body, term);
    }
    return {close_compute(b_, places, sizes, body.node), body.bound};
  }

  /// Reads of `x`, extended, at any distance. Some are in a window, and some are looked up.
  value extended_stencil(value x) {
    const boundaries outside = random_boundaries(x);
    const dims sizes = b_.shape_of(x.node);
    dims places;
    for (int k = 0; k < rank(x); ++k) places.push(open_axis(b_, keys_ + k, sizes[k]));
    const auto read = [&](const element_index& at) {
      return value{read_extended_element(b_, x.node, at, outside), larger(x.bound, 3.0)};
    };
    value body = x;
    for (int reads = random_.between(1, 3), r = 0; r < reads; ++r) {
      dims index;
      for (int k = 0; k < rank(x); ++k)
        index.push(b_.add(b_.axis(k), number(random_.pick({0, 0, 0, -1, 1, -2, 2, -9, 14}))));
      const int along = random_.below(rank(x));
      value term = x;
      if (random_.one_in(4)) {
        const int window = open_axis(b_, keys_ + rank(x), number(random_.between(1, 3)));
        index[along] = b_.add(index[along], b_.axis(window));
        const reducer how = random_.pick({reducer::sum, reducer::min});
        term = reducible(read({index}), how, 3);
        term = reduced(close_reduction(b_, how, window, term.node), term, how, 3);
      } else if (random_.one_in(8)) {
        const value lookup = positions(read({index}), 20);
        index[along] = zero;
        term = read({index, only(along), {1, {lookup.node}}});
      } else {
        term = read({index});
      }
      body = r == 0 ? term : arithmetic(body, term);
    }
    return {close_compute(b_, places, sizes, body.node), body.bound};
  }

  /// A few stencils in a row, with other work between them, that wrap along most axes.
  value periodic_pipeline(value x) {
    for (int steps = random_.between(2, 3); steps > 0; --steps) {
      x = random_.one_in(3) ? arithmetic(x, partner(x)) : unary(x);
      if (random_.one_in(2)) values_.push_back(x);
      if (random_.one_in(4)) {
        const ix shift = b_.number(random_.between(-4, 4));
        x = arithmetic(x, {roll_node(b_, x.node, shift, random_.below(rank(x))), x.bound});
      } else {
        periodic_ = true;
        x = random_.one_in(4) ? stencil(pad(x)) : extended_stencil(x);
        periodic_ = false;
      }
    }
    return random_.one_in(3) ? reduction(x, true) : x;
  }

  /// A bound that depends on the index `i`, within 0 and `n`.
  ix random_bound(ix i, ix n, bool is_end) {
    if (random_.one_in(4)) return is_end ? n : zero;
    const ix moving =
        random_.one_in(3)
            ? random_.pick({b_.subtract(n, i), b_.divide(i, number(2)), b_.multiply(i, number(2))})
            : i;
    const ix shifted = b_.add(moving, number(random_.between(-3, 2) + (is_end ? 3 : 0)));
    return is_end ? b_.minimum(shifted, n) : b_.maximum(shifted, zero);
  }

  /// A sum of reads of `x`, along an axis, between bounds that depend on `outer`. `index` has the rest.
  value bounded_sum(value x, dims index, ix outer, int depth) {
    const int along = random_.below(rank(x));
    const ix n = b_.shape_of(x.node)[along], begin = random_bound(outer, n, false);
    const ix end = random_bound(outer, n, true);
    const int place = open_range(b_, keys_ + rank(x) + depth, begin, end);
    const ix k = index_at(b_, place);
    index[along] =
        cancelled(b_, random_.one_in(4) ? b_.subtract(b_.subtract(end, one), b_.subtract(k, begin)) : k);
    value term{read_element(b_, x.node, {index}), x.bound};
    const index_t length = shape(x)[along];
    if (random_.one_in(6)) term.node = read_extended_element(b_, x.node, {index}, random_boundaries(x));
    term.bound = larger(term.bound, 3.0);
    if (length > 0 && random_.one_in(8)) {
      dims rest = index;
      rest[along] = zero;
      term.node = read_element(b_, x.node, {rest, only(along), {1, {positions(term, length).node}}});
    }
    if (depth == 0 && size(shape(x)) <= 40 && random_.one_in(3))
      term = arithmetic(term, bounded_sum(x, index, k, 1));
    if (random_.one_in(2)) term = unary(term);
    term = reducible(term, reducer::sum, length);
    return reduced(close_range(b_, place, term.node), term, reducer::sum, length);
  }

  /// Triangular and banded sums.
  value affine_domain(value x) {
    const extents own = shape(x);
    if (size(own) * *std::max_element(own.begin(), own.end()) > 8 * most_) return x;
    const dims sizes = b_.shape_of(x.node);
    dims places, index;
    for (int k = 0; k < rank(x); ++k) {
      places.push(open_axis(b_, keys_ + k, sizes[k]));
      index.push(b_.axis(k));
    }
    const value body = bounded_sum(x, index, index[random_.below(rank(x))], 0);
    return {close_compute(b_, places, sizes, body.node), body.bound};
  }

  /// The last axis of `x` against the first of a matrix, which may be `x` itself, transposed.
  value contraction(value x) {
    const extents own = shape(x);
    const int last = rank(x) - 1;
    const bool with_itself = rank(x) == 2 && size(own) * own[0] <= 4 * most_ && own[0] * own[0] <= most_;
    const value y = with_itself && random_.one_in(2)
                        ? value{permute(b_, x.node, {2, {1, 0}}), x.bound}
                        : input({own[last], random_extent(size(own) / 4 + 1)}, type(x));
    if (size(own) / larger<index_t>(own[last], 1) * shape(y)[1] > most_) return x;
    dims places, sizes = b_.shape_of(x.node), index;
    const ix inner = sizes[last];
    sizes[last] = b_.shape_of(y.node)[1];
    for (int k = 0; k <= last; ++k) {
      places.push(open_axis(b_, keys_ + k, sizes[k]));
      index.push(b_.axis(k < last ? k : last + 1));
    }
    const int summed = open_axis(b_, keys_ + last + 1, inner);
    const value left{read_element(b_, x.node, {index}), x.bound};
    const value right{read_element(b_, y.node, {{2, {index[last], b_.axis(last)}}}), y.bound};
    const value term = reducible(arithmetic(left, right), reducer::sum, own[last]);
    const value body =
        reduced(close_reduction(b_, reducer::sum, summed, term.node), term, reducer::sum, own[last]);
    return {close_compute(b_, places, sizes, body.node), body.bound};
  }

 private:
  char keys_[max_rank]{};
};

}  // namespace einloom::detail::testing
