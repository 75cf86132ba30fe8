// What each reduction does with handles. All are made of the few reducers and element-wise work.
#pragma once

#include <cstddef>

#include <einloom/graph/ruled_call.hpp>
#include <einloom/ops/axes.hpp>
#include <einloom/ops/operators.hpp>

namespace einloom::detail {

enum class statistic { sum, prod, mean, var, stddev, min, max, argmin, argmax, any, all, logsumexp };

/// The type in which a reducer takes elements of `type`.
constexpr dtype reducer_dtype(reducer how, dtype type) {
  if (finds_position(how) && size_of(type) < 4 && !is_half(type)) return dtype::i32;
  return type == dtype::boolean ? dtype::u8 : working_dtype(type);
}

/// The greatest of nothing is the least value of the type, and so on.
template <reducer How, axis_set Axes, bool Keep, class X>
constexpr auto reduce_as(const X& x) {
  builder& b = builder_of(x);
  constexpr dtype type = reducer_dtype(How, type_for<X>.type);
  const id n = b.reduce(How, b.cast(tensor_node(b, x), type), Axes, Keep);
  return traced < type_of<result_dtype(How, type)>, Keep ? X::rank : X::rank - count_axes(Axes) > (&b, n);
}

template <axis_set Axes, class X>
constexpr symbol<false> count_along(const X& x) {
  builder& b = builder_of(x);
  return {&b, b.product(b.shape_of(tensor_node(b, x)), Axes)};
}

template <axis_set Axes, class X>
constexpr void require_elements(const X& x, const char* operation) {
  builder& b = builder_of(x);
  b.require(b.less(zero, count_along<Axes>(x).value), operation,
            "there is nothing to choose from along an empty axis of shape %1", b.shape_of(tensor_node(b, x)));
}

template <axis_set Axes, bool Keep, class X>
constexpr auto squared_deviation(const X& x) {
  if constexpr (operand_kind<X> == kind::complex) {
    return squared_deviation<Axes, Keep>(einloom::real(x)) + squared_deviation<Axes, Keep>(einloom::imag(x));
  } else {
    return reduce_as<reducer::deviation, Axes, Keep>(x);
  }
}

/// Several axes count as one, in row-major order.
template <reducer How, axis_set Axes, bool Keep, class X>
constexpr auto find_position(const X& x) {
  static_assert(count_axes(Axes) == 1 || Axes == all_axes(X::rank),
                "einloom: argmin and argmax take one axis, or none for all");
  if constexpr (count_axes(Axes) == 1) {
    return reduce_as<How, Axes, Keep>(x);
  } else {
    builder& b = builder_of(x);
    const id line = reshape_node(b, tensor_node(b, x), {1, {count_along<Axes>(x).value}});
    const id found = reduce_as<How, 1, false>(traced_like<X, 1>(&b, line)).node;
    return traced < std::int64_t,
           Keep ? X::rank : 0 > (&b, Keep ? insert_axes(b, found, X::rank, Axes) : found);
  }
}

template <axis_set Axes, bool Keep, class X>
constexpr auto log_sum_exp(const X& x) {
  const auto peak = noted(reduce_as<reducer::max, Axes, true>(einloom::real(x)), note_kind::constant);
  const auto shift = einloom::where(einloom::isfinite(peak), peak, 0);
  const auto total = einloom::log(reduce_as<reducer::sum, Axes, true>(einloom::exp(x - shift))) + shift;
  builder& b = builder_of(x);
  return traced_like < X,
         Keep ? X::rank
              : X::rank - count_axes(Axes) > (&b, Keep ? total.node : remove_axes(b, total.node, Axes));
}

template <statistic What, axis_set Axes, bool Keep, int Ddof>
struct reduce_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    constexpr dtype type = type_for<X>.type, quotient = quotient_dtype(type);
    using working = type_of<working_dtype(quotient)>;
    if constexpr (What == statistic::sum || What == statistic::prod) {
      using total = type_of<total_dtype(type)>;
      return cast<total>(reduce_as < What == statistic::sum ? reducer::sum : reducer::prod, Axes,
                         Keep > (cast<total>(x)));
    } else if constexpr (What == statistic::mean) {
      return cast<type_of<quotient>>(reduce_as<reducer::sum, Axes, Keep>(cast<working>(x)) /
                                     count_along<Axes>(x));
    } else if constexpr (What == statistic::var || What == statistic::stddev) {
      const auto variance =
          squared_deviation<Axes, Keep>(cast<working>(x)) / einloom::maximum(count_along<Axes>(x) - Ddof, 0);
      if constexpr (What == statistic::var) {
        return cast<type_of<real_dtype(quotient)>>(variance);
      } else {
        return cast<type_of<real_dtype(quotient)>>(einloom::sqrt(variance));
      }
    } else if constexpr (What == statistic::min || What == statistic::max) {
      require_elements<Axes>(x, What == statistic::min ? "min" : "max");
      return cast<type_of<type>>(reduce_as < What == statistic::min ? reducer::min : reducer::max, Axes,
                                 Keep > (x));
    } else if constexpr (What == statistic::argmin || What == statistic::argmax) {
      require_elements<Axes>(x, What == statistic::argmin ? "argmin" : "argmax");
      return find_position < What == statistic::argmin ? reducer::argmin : reducer::argmax, Axes, Keep > (x);
    } else if constexpr (What == statistic::logsumexp) {
      return cast<type_of<quotient>>(log_sum_exp<Axes, Keep>(cast<working>(x)));
    } else {
      return cast<bool>(reduce_as < What == statistic::any ? reducer::max : reducer::min, Axes,
                        Keep > (cast<bool>(x)));
    }
  }
};

/// With `Initial`, the total of nothing comes first.
template <reducer How, int Axis, bool Initial = false>
struct prefix_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    builder& b = builder_of(x);
    constexpr dtype total = total_dtype(type_for<X>.type);
    id totals = b.cast(b.prefix(How, b.cast(tensor_node(b, x), working_dtype(total)), Axis), total);
    if constexpr (Initial) {
      dims shape = b.shape_of(totals);
      shape[Axis] = one;
      const id parts[] = {b.expand(b.cast(node_of(b, How == reducer::prod).node, total), shape), totals};
      totals = concatenate_node(b, parts, 2, Axis, "");
    }
    return traced<type_of<total>, X::rank>(&b, totals);
  }
};

}  // namespace einloom::detail
