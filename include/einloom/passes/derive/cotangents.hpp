// The cotangent of each node so far, and what one node hands to its operands. A cotangent of 16-bit floats is
// `float`.
#pragma once

#include <einloom/passes/derive/recurrences.hpp>
#include <einloom/passes/derive/slopes.hpp>
#include <einloom/passes/derive/stretched.hpp>

namespace einloom::detail {

class node_cotangents : public slopes {
 protected:
  constexpr node_cotangents(builder& b, const traced_function& f)
      : slopes(b, f, true), wide_(b), sums_(end_ - first_, none), settling_(end_ - first_) {
    for (id n = first_; n < end_; ++n) {
      const auto of = [&](int k) {
        const id argument = b_.nodes[n].arguments[k];
        return is_wanted(argument) ? settling_[argument - first_] : 0;
      };
      if (is_wanted(n) && !is_argument(n)) settling_[n - first_] = wide_.settling_axes(n, of);
    }
  }

  constexpr id& sum_of(id n) { return sums_[n - first_]; }
  constexpr dtype cotangent_type(id n) const { return working_dtype(b_.nodes[n].type); }

  /// It is not wide, and is zero if nothing has reached `n`.
  constexpr id exact_cotangent(id n) {
    const dims shape = b_.shape_of(n);
    return sum_of(n) == none ? zeros_of(b_, cotangent_type(n), shape) : wide_.settled(sum_of(n), shape);
  }

  constexpr void hand_to(id n, id t) {
    if (!is_wanted(n)) return;
    t = wide_.settled(b_.cast(t, cotangent_type(n)), b_.shape_of(n), settling_[n - first_]);
    // An argument's is settled in the end anyway, and nothing then has to be shared out among copies.
    if (is_argument(n) && sum_of(n) != none && b_.nodes[sum_of(n)].shape != b_.nodes[t].shape) {
      sum_of(n) = exact_cotangent(n);
      t = wide_.settled(t, b_.shape_of(n));
    }
    const id total = sum_of(n) == none ? t : wide_.added(sum_of(n), t, b_.shape_of(n));
    sum_of(n) = total;
  }

  /// `t` belongs to `n` as it is broadcast to `shape`, and broadcasts to that itself.
  constexpr void hand_to_broadcast(id n, id t, const dims& shape) {
    const dims from = b_.shape_of(n);
    t = b_.expand(t, shape);
    if (from != shape)
      t = wide_.of_operand(t, none, {shape, b_.broadcast_index(b_.identity(shape), shape, from), from});
    hand_to(n, t);
  }

  constexpr void through_node(id n) {
    const node own = b_.nodes[n];
    const id t = sum_of(n), x = own.arguments[0];
    const dims wide = b_.shape_of(t);
    if (note_of(n).kind == note_kind::slope)
      return hand_to_broadcast(note_of(n).operand, scaled(note_of(n), narrowest(b_, t)), wide);
    switch (own.kind) {
      case node_kind::map:
        if (own.is(op::multiply) && x == own.arguments[1])
          return hand_to_broadcast(x, scaled(n, 0, (appender(b_, narrowest(b_, t)) * 2).node()), wide);
        for (int k = own.arity; k-- > 0;) {
          if (!is_wanted(own.arguments[k]) || !has_slope(own.operation, k)) continue;
          if (k == 1 && repeats_guard(own)) {
            hand_to(own.arguments[k], t);
          } else if (!own.is(op::multiply) || !through_contraction(n, k)) {
            hand_to_broadcast(own.arguments[k], scaled(n, k, narrowest(b_, t)), wide);
          }
        }
        return;
      case node_kind::reindex: return hand_to(x, through_view(t, reading_of(own)));
      case node_kind::reduce: return through_reduction(n);
      case node_kind::gather: return through_gather(n);
      case node_kind::prefix: return hand_to(x, through_prefix(n));
      case node_kind::scatter: return through_scatter(n);
      case node_kind::outcome: b_.faults.push(fault::underived_call); return;
      default: return;
    }
  }

  wide_cotangents wide_;
  list<id> sums_;  ///< the cotangent of each node so far; in a scan, what one step gives

 private:
  /// Whether `choice` takes a read wherever its guard holds. The transposed read then has that guard.
  constexpr bool repeats_guard(const node& choice) const {
    if (!choice.is(op::where)) return false;
    const node &mask = b_.nodes[choice.arguments[0]], &read = b_.nodes[choice.arguments[1]];
    return mask.kind == node_kind::iota && read.kind == node_kind::reindex && read.shape == choice.shape &&
           b_.tuples[mask.shape] == shape_along(b_.tuples[read.shape], b_.axes_of(b_.tuples[mask.index])) &&
           implies(b_, read.guard, b_.tuples[mask.index][0]);
  }

  /// A scalar factor waits until after the read, so that all the taps of a stencil read one stored value.
  constexpr id through_view(id t, const reading& read, int depth = 4) {
    const node own = b_.nodes[t];
    const bool scales = own.is(op::negative) || (own.is(op::multiply) && b_.nodes[own.arguments[1]].uniform);
    if (!scales || t < end_ || own.uniform || depth == 0 || is_plain(read))
      return wide_.of_operand(t, none, read);
    return b_.map(own.operation, through_view(own.arguments[0], read, depth - 1), own.arguments[1]);
  }

  constexpr reading reading_of(const node& view) {
    reading read{b_.tuples[view.shape], b_.tuples[view.index], b_.shape_of(view.arguments[0]), view.guard};
    if (read.guard == one && !is_plain(read))
      read.as_many = wide_.facts.same(b_.product(read.domain, all_axes(read.domain.size)),
                                      b_.product(read.from, all_axes(read.from.size)));
    return read;
  }

  /// Whether a read only repeats or reorders its operand.
  constexpr bool is_plain(const reading& read) {
    for (int d = 0; d < read.index.size; ++d) {
      if (read.from[d] != one && !wide_.passes_through(read, d)) return false;
    }
    return read.guard == one;
  }

  /// If the cotangent of factor `k` of the product `n` is a contraction, it goes straight to the tensor that
  /// the factor is a view of. It then has the axes of that tensor, and a window is never written out.
  constexpr bool through_contraction(id n, int k) {
    const dims domain = b_.shape_of(n);
    id x = b_.nodes[n].arguments[k];
    dims index = b_.broadcast_index(b_.identity(domain), domain, b_.shape_of(x));
    bool slides = false;
    while (!slides && b_.nodes[x].kind == node_kind::reindex && b_.nodes[x].guard == one) {
      const reading view{b_.shape_of(x), b_.tuples[b_.nodes[x].index], b_.shape_of(b_.nodes[x].arguments[0])};
      for (int d = 0; d < view.index.size; ++d) slides = slides || wide_.sums.sliding_axis(view, d) != none;
      if (!slides && !is_plain(view)) break;
      index = b_.substitute(view.index, index);
      x = b_.nodes[x].arguments[0];
    }
    const axis_set read = b_.axes_of(index);
    if ((long_axes(domain) & ~read) == 0) return false;
    const id t = sum_of(n), other = primal(b_.nodes[n].arguments[1 - k]);
    const axis_set first = b_.axes_of(behind_repeats(b_, t, b_.shape_of(t)).index),
                   second = b_.axes_of(behind_repeats(b_, other, domain).index);
    if ((first & ~second & read) == 0 || (second & ~first & read) == 0) return false;
    hand_to(x, wide_.of_operand(t, other, {domain, index, b_.shape_of(x)}));
    return true;
  }

  constexpr void through_reduction(id n) {
    const node own = b_.nodes[n];
    const id t = with_reduced_axes(own, sum_of(n));
    dims wide = b_.shape_of(t);
    for (int k = 0; k < wide.size; ++k)
      wide[k] = has(own.axes, k) ? b_.shape_of(own.arguments[0])[k] : wide[k];
    hand_to(own.arguments[0], b_.expand(weighted(n, narrowest(b_, t)), wide));
  }

  constexpr void through_gather(id n) {
    const node own = b_.nodes[n];
    dims lookups;
    for (int k = 1; k < own.arity; ++k) lookups.push(primal(own.arguments[k]));
    const reading read{b_.tuples[own.shape], b_.tuples[own.index], b_.shape_of(own.arguments[0]), own.guard};
    hand_to(own.arguments[0], wide_.sums.scattered(exact_cotangent(n), read, own.axes, lookups));
  }

  constexpr void through_scatter(id n) {
    const node own = b_.nodes[n];
    hand_to(own.arguments[scatter_start], sum_of(n));
    if (!is_wanted(own.arguments[scatter_terms])) return;
    const dims shape = b_.shape_of(own.arguments[scatter_terms]);
    const dims index = scattered_index(b_.identity(shape), __builtin_ctz(own.axes), b_.rank_of(n));
    const id lookup = primal(own.arguments[scatter_lookup]);
    hand_to(own.arguments[scatter_terms],
            b_.gather(exact_cotangent(n), shape, index, own.axes, {1, {lookup}}));
  }

  constexpr id through_prefix(id n) {
    const node own = b_.nodes[n];
    const int along = __builtin_ctz(own.axes);
    const id t = exact_cotangent(n);
    if (own.how == reducer::sum)
      return reverse_axes(b_, b_.prefix(reducer::sum, reverse_axes(b_, t, own.axes), along), own.axes);
    const appender later(b_, linear_recurrence(b_, t, primal(own.arguments[0]), along, true));
    return (later * product_before(primal(n), along)).node();
  }

  list<axis_set> settling_;  ///< for each node, the axes along which its cotangent is never wide
};

}  // namespace einloom::detail
