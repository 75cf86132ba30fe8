// Random networks of products, convolutions and softmaxes. After each step the values are NaN or small whole
// numbers again, so tests need no tolerance.
#pragma once

#include <limits>

#include <einloom/graph/contraction.hpp>

#include "support/random_graph.hpp"

namespace einloom::detail::testing {

/// Values are doubles of shape (batch, rows, columns).
class network_generator {
 public:
  network_generator(random_source& random, index_t longest) : random_(random), longest_(longest) {}

  random_case generate() {
    id x = input({random_.pick({1, 1, 2, 3}), extent(), extent()});
    freezes_ = random_.one_in(3);
    for (int steps = random_.between(1, 4); steps > 0; --steps) {
      values_.push_back(x);
      x = step(random_.one_in(3) ? disturbed(x) : x);
    }
    b_.results.push(random_.one_in(2) ? x : reduced(x));
    if (random_.one_in(5)) b_.results.push(reduced(x));
    if (random_.one_in(6)) b_.results.push(values_[random_.below(values_.count())]);
    return {b_.finish(), given_};
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  index_t extent() { return random_.one_in(40) ? 0 : random_.between<index_t>(1, longest_); }
  index_t extent(id x, int axis) const { return given_.uniform_values(b_)[b_.shape_of(x)[axis]]; }
  id number(double value) { return b_.constant(dtype::f64, {.real = value}); }
  id map(op operation, id x, id y = 0, id z = 0) { return b_.map(operation, x, y, z, "map"); }
  id tamed(id x) { return map(op::fmod, x, number(7)); }
  /// The factor keeps averages of whole numbers away from ties.
  id rounded(id x) { return tamed(map(op::rint, map(op::multiply, x, number(2.718281828)))); }
  id transposed(id x) { return permute(b_, x, {3, {0, 2, 1}}); }

  id input(std::initializer_list<index_t> shape) {
    const index_t unknown[] = {-1, -1, -1};
    box region{};
    int rank = 0;
    for (const index_t n : shape) region[rank++] = {0, n - 1};
    dense_values data(dtype::f64, rank, region);
    for (any_scalar& x : data.items) x.real = random_.between(-3, 3);
    given_.inputs.push_back(data);
    const id n = b_.input(dtype::f64, rank, unknown);
    b_.nodes[n].within = freezes_ && !random_.one_in(5) ? set_up : none;
    return n;
  }

  /// Work that packing takes, or that it must leave to a stage before.
  id disturbed(id x) {
    const int axis = random_.between(1, 2);
    switch (random_.below(8)) {
      case 0: return roll_node(b_, x, b_.number(2), axis);
      case 1: return reverse_axes(b_, x, only(axis));
      case 2: return transposed(x);
      case 3: {
        const id parts[] = {x, map(op::negative, x)};
        return concatenate_node(b_, parts, 2, axis, "concatenate");
      }
      case 4: return map(op::subtract, x, tamed(b_.reduce(reducer::sum, x, only(axis), true)));
      case 5: return map(op::add, x, input({random_.one_in(4) ? 1 : extent(x, 2)}));
      case 6: return masked(b_, x, b_.less(b_.axis(1), b_.add(b_.axis(2), one)), number(0));
      default: return rounded(map(op::sin, x));
    }
  }

  /// A right-hand side for `x`: new, or made from it.
  id weights(id x) {
    const index_t terms = extent(x, 2);
    if (random_.one_in(2)) return input({terms, extent()});
    const id w = input({random_.one_in(3) ? 1 : extent(x, 0), terms, extent()});
    return random_.one_in(3) ? tamed(matmul_node(b_, w, input({extent(w, 2), extent()}))) : w;
  }

  /// Along the columns, with the rows as channels.
  id convolved(id x) {
    const index_t taps = random_.between(1, 3), stride = random_.pick({1, 1, 2});
    const id w = input({extent(), extent(x, 1), taps});
    dims wide = b_.shape_of(x);
    const ix columns = b_.divide(b_.add(wide[2], b_.number(stride - 1)), b_.number(stride));
    wide[2] = b_.add(wide[2], b_.number(taps - 1));
    const id padded = place(b_, x, wide, {3, {zero, zero, b_.number(taps / 2)}}, number(0));
    const dims filters = b_.shape_of(w);
    const ix at = b_.add(b_.multiply(b_.axis(2), b_.number(stride)), b_.axis(4));
    const id windows = b_.reindex(padded, {5, {wide[0], one, columns, filters[1], filters[2]}},
                                  {3, {b_.axis(0), b_.axis(3), at}});
    const id taken = b_.reindex(w, {5, {one, filters[0], one, filters[1], filters[2]}},
                                {3, {b_.axis(1), b_.axis(3), b_.axis(4)}});
    const id products = map(op::multiply, windows, taken);
    return b_.reduce(reducer::sum, b_.reduce(reducer::sum, products, only(4), false), only(3), false);
  }

  /// Scores of which some, or whole rows, may be minus infinity.
  id scores(id x) {
    const id s = matmul_node(b_, x, random_.one_in(3) ? transposed(x) : weights(x));
    const auto within = [&](ix condition) {
      const id n = masked(b_, s, condition, number(-infinity));
      if (random_.one_in(2)) b_.nodes[n].allowed |= only(technique::relaxed_arithmetic);
      return n;
    };
    switch (random_.below(5)) {
      case 0: return within(b_.less(b_.axis(2), b_.add(b_.axis(1), b_.number(random_.below(3)))));
      case 1: return within(b_.less(b_.axis(1), b_.axis(2)));
      case 2:
        return map(op::where, map(op::less, input({extent(s, 1), extent(s, 2)}), number(0)), s,
                   number(-infinity));
      case 3: {
        // Folded into weights, a tenth would round, and break ties.
        const id tenth = map(op::multiply, s, number(0.1));
        b_.nodes[tenth].allowed &= ~only(technique::weight_folding);
        return map(op::multiply, map(op::tanh, tenth), number(10));
      }
      default: return s;
    }
  }

  id attended(id x) {
    const id s = scores(x), peak = b_.reduce(reducer::max, s, only(2), true);
    const id shift = random_.one_in(2)   ? peak
                     : random_.one_in(2) ? map(op::maximum, peak, number(-1e300))
                                         : map(op::where, map(op::isfinite, peak), peak, number(0));
    const id e = map(op::exp, map(op::subtract, s, shift));
    const auto total = [&] { return b_.reduce(reducer::sum, e, only(2), true); };
    const auto times_values = [&](id p) { return matmul_node(b_, p, weights(p)); };
    switch (random_.below(8)) {
      case 0: return times_values(map(op::divide, e, total()));
      case 1: return times_values(map(op::multiply, e, map(op::divide, number(1), total())));
      case 2: {
        const id unscaled = times_values(e);
        return map(op::divide, unscaled, total());
      }
      case 3: return map(op::add, map(op::log, total()), shift);
      case 4: {
        const id p = map(op::divide, e, total());
        return b_.reduce(reducer::sum, map(op::multiply, p, input({extent(p, 2)})), only(2), true);
      }
      case 5: return times_values(map(op::multiply, e, peak));
      case 6: {
        const id at_peak = map(op::where, map(op::equal, s, shift), number(1), number(0));
        return map(op::multiply, total(), b_.reduce(reducer::sum, at_peak, only(2), true));
      }
      default: return map(op::divide, e, total());
    }
  }

  /// Scales and shifts along one axis, as a batch norm has.
  id rescaled(id x, int axis) {
    for (int k = random_.below(4); k > 0; --k) {
      const index_t n = random_.one_in(6) ? 1 : extent(x, axis);
      const id each = random_.one_in(6) ? number(2) : axis == 2 ? input({n}) : input({n, 1});
      const op operation = random_.pick({op::add, op::subtract, op::multiply});
      x = random_.one_in(4) ? map(operation, each, x) : map(operation, x, each);
    }
    return x;
  }

  /// A recurrent layer along the rows, or a stack of layers.
  id recurrent(id x) {
    const index_t width = extent(x, 2);
    const bool layers = random_.one_in(2);
    const id xs = layers ? input({random_.between(0, 3), width, width}) : x;
    const id start = layers ? x : input({extent(x, 0), width});
    const id scan = open_scan(b_, b_.shape_of(xs)[layers ? 0 : 1]);
    const id part = slice_node(b_, xs, layers ? 0 : 1, scan), state = carry_node(b_, start, scan);
    id next = matmul_node(b_, state, layers ? part : input({width, width}));
    next = layers ? rescaled(next, 2) : map(op::add, next, matmul_node(b_, part, input({width, width})));
    next = tamed(next);
    if (layers && b_.scans.size() < 2 && random_.one_in(2)) next = recurrent(next);
    const id feedback = feedback_node(b_, state, next, none);
    close_scan(b_, scan);
    return layers ? last_node(b_, state, feedback)
                  : permute(b_, stacked_node(b_, next, scan, feedback), {3, {1, 0, 2}});
  }

  /// Products that share their left side.
  id branched(id x) {
    const index_t columns = extent();
    const auto branch = [&] {
      return tamed(rescaled(matmul_node(b_, x, input({extent(x, 2), columns})), 2));
    };
    const id first = branch(), second = branch();
    return tamed(matmul_node(
        b_, random_.one_in(2) ? transposed(first) : reverse_axes(b_, transposed(first), only(2)), second));
  }

  id step(id x) {
    switch (random_.below(8)) {
      case 0: return tamed(rescaled(convolved(x), 1));
      case 6: return recurrent(x);
      case 7: return branched(x);
      case 1:
      case 2: return rounded(attended(x));
      case 3: return tamed(matmul_node(b_, transposed(x), x));
      default: {
        const id product = matmul_node(b_, x, weights(x));
        return random_.one_in(2) ? product : tamed(rescaled(product, 2));
      }
    }
  }

  id reduced(id x) {
    auto how = random_.pick({reducer::sum, reducer::sum, reducer::max, reducer::min, reducer::argmin});
    for (int k = 0; k < 3; ++k) how = extent(x, k) == 0 ? reducer::sum : how;
    const axis_set axes = finds_position(how) ? only(random_.below(3)) : random_.between(1U, 7U);
    return b_.reduce(how, x, axes, random_.one_in(2));
  }

  random_source& random_;
  index_t longest_;
  bool freezes_ = false;
  builder b_;
  dense_arguments given_;
  checked_vector<id> values_;
};

inline random_case random_network(random_source& random, index_t longest) {
  return network_generator(random, longest).generate();
}

}  // namespace einloom::detail::testing
