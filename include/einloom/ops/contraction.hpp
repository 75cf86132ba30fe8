// The products of two tensors: matmul, vecdot, dot, outer and tensordot.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/graph/contraction.hpp>
#include <einloom/ops/composite_math.hpp>
#include <einloom/ops/shape.hpp>

namespace einloom {
namespace detail {

/// The node of `x` as a factor of a contraction whose result is a `type`.
template <class X>
constexpr id factor_node(builder& b, const X& x, dtype type, const char* operation) {
  const typed_node given{tensor_node(b, x), type_for<X>};
  return b.cast(convert_operand(b, given, type, operation), contraction_dtype(type));
}

struct matmul_function {
  template <class X, class Y>
  constexpr auto operator()(const X& x, const Y& y) const {
    builder& b = builder_of(x, y);
    constexpr dtype type = common_type_of<X, Y>().type;
    constexpr std::size_t rank = larger(X::rank, Y::rank) - (smaller(X::rank, Y::rank) == 1 ? 1 : 0);
    const id left = factor_node(b, x, type, "matmul"), right = factor_node(b, y, type, "matmul");
    return traced<type_of<type>, rank>(&b, b.cast(matmul_node(b, left, right), type));
  }
};

template <int XAxis, int YAxis>
struct vecdot_function {
  template <class X, class Y>
  constexpr auto operator()(const X& x, const Y& y) const {
    builder& b = builder_of(x, y);
    constexpr dtype type = common_type_of<X, Y>().type;
    constexpr int kept = int{larger(X::rank, Y::rank)} - 1;
    const auto placed = [&](id n, int summed) {
      placed_factor factor{n, {}};
      for (int k = 0, next = kept + 1 - b.rank_of(n); k < b.rank_of(n); ++k)
        factor.places.push(k == summed ? kept : next++);
      return factor;
    };
    const id left = factor_node(b, einloom::conj(x), type, "vecdot"),
             right = factor_node(b, y, type, "vecdot");
    const id total = checked_contract(
        b, placed(left, XAxis), placed(right, YAxis), open_domain(kept + 1, kept, all_axes(kept)), "vecdot",
        "shapes %1 and %2 differ along the summed axis, or their other axes do not broadcast");
    return traced<type_of<type>, kept>(&b, b.cast(total, type));
  }
};

enum class product_name { dot, outer, tensordot };

/// The axes are counted from 0.
template <product_name Name, class XAxes, class YAxes>
struct tensordot_function;

template <product_name Name, int... XAxes, int... YAxes>
struct tensordot_function<Name, axis_list<XAxes...>, axis_list<YAxes...>> {
  template <class X, class Y>
  constexpr auto operator()(const X& x, const Y& y) const {
    builder& b = builder_of(x, y);
    constexpr dtype type = common_type_of<X, Y>().type;
    constexpr int count = sizeof...(XAxes);
    const char* const name = Name == product_name::dot     ? "dot"
                             : Name == product_name::outer ? "outer"
                                                           : "tensordot";
    const id left = factor_node(b, x, type, name), right = factor_node(b, y, type, name);
    const id product = tensordot_node(b, left, right, {count, {XAxes...}}, {count, {YAxes...}}, name);
    return traced<type_of<type>, rank_for<X> + rank_for<Y> - 2 * sizeof...(XAxes)>(&b, b.cast(product, type));
  }
};

template <std::size_t Axes>
constexpr bool fits_domain() {
  static_assert(Axes <= std::size_t{max_rank},
                "einloom: this product has more than el::max_rank axes, with the summed ones; merge some");
  return Axes <= std::size_t{max_rank};
}

template <product_name Name, class X, class Y, int... XAxes, int... YAxes>
constexpr auto sum_axes(X&& x, Y&& y, axis_list<XAxes...>, axis_list<YAxes...>) {
  if constexpr (fits_domain<operand_rank<X> + operand_rank<Y> - sizeof...(XAxes)>()) {
    return call<tensordot_function<Name, axis_list<XAxes...>, axis_list<YAxes...>>>(static_cast<X&&>(x),
                                                                                    static_cast<Y&&>(y));
  } else {
    return x;
  }
}

template <int First, int... K>
constexpr axis_list<(First + K)...> axes_from(std::integer_sequence<int, K...>) {
  return {};
}

}  // namespace detail

/// The product of the matrices in the last two axes; the axes before them broadcast. A vector is a row on the
/// left and a column on the right, and the result does not have that axis.
template <detail::operand X, detail::operand Y>
constexpr auto matmul(X&& x, Y&& y) {
  constexpr std::size_t least = detail::smaller(detail::operand_rank<X>, detail::operand_rank<Y>);
  constexpr std::size_t most = detail::larger(detail::operand_rank<X>, detail::operand_rank<Y>);
  static_assert(least != 0, "einloom: matmul needs an axis or more on each side; scale with *");
  if constexpr (least != 0 && detail::fits_domain < least == 1 ? most : most + 1 > ()) {
    return detail::call<detail::matmul_function>(static_cast<X&&>(x), static_cast<Y&&>(y));
  } else if constexpr (detail::operand_rank<X> == most) {
    return x;
  } else {
    return y;
  }
}

/// The sum of `conj(x) * y` along an axis, by default the last. The other axes broadcast.
template <detail::tensor_operand X, detail::tensor_operand Y, int Axis = -1>
constexpr auto vecdot(X&& x, Y&& y, detail::axis_list<Axis> = {}) {
  constexpr std::size_t x_rank = detail::operand_rank<X>, y_rank = detail::operand_rank<Y>;
  static_assert(x_rank != 0 && y_rank != 0, "einloom: vecdot needs an axis or more on each side");
  if constexpr (x_rank != 0 && y_rank != 0) {
    return detail::call<
        detail::vecdot_function<detail::axis_in<x_rank, Axis>, detail::axis_in<y_rank, Axis>>>(
        static_cast<X&&>(x), static_cast<Y&&>(y));
  } else {
    return x;
  }
}

/// Sums the last axis of `x` with the last but one of `y`, or its only one. With a scalar it multiplies.
/// Neither side is conjugated.
template <detail::operand X, detail::operand Y>
requires detail::tensor_operand<X> || detail::tensor_operand<Y>
constexpr auto dot(X&& x, Y&& y) {
  constexpr int x_rank = detail::operand_rank<X>, y_rank = detail::operand_rank<Y>;
  if constexpr (x_rank == 0 || y_rank == 0) {
    return detail::sum_axes<detail::product_name::dot>(static_cast<X&&>(x), static_cast<Y&&>(y), axes<>,
                                                       axes<>);
  } else {
    return detail::sum_axes<detail::product_name::dot>(static_cast<X&&>(x), static_cast<Y&&>(y),
                                                       axis<x_rank - 1>, axis<detail::larger(y_rank - 2, 0)>);
  }
}

/// The matrix of every element of `x` times every element of `y`, each in row-major order.
template <detail::tensor_operand X, detail::tensor_operand Y>
constexpr auto outer(X&& x, Y&& y) {
  return detail::sum_axes<detail::product_name::outer>(
      detail::as_vector(static_cast<X&&>(x)), detail::as_vector(static_cast<Y&&>(y)), axes<>, axes<>);
}

/// Sums each of the first axes, of `x`, with one of the second, of `y`. The result has the other axes of `x`,
/// and then those of `y`.
template <detail::tensor_operand X, detail::tensor_operand Y, int... XAxes, int... YAxes>
constexpr auto tensordot(X&& x, Y&& y, detail::axis_list<XAxes...>, detail::axis_list<YAxes...>) {
  constexpr std::size_t x_rank = detail::operand_rank<X>, y_rank = detail::operand_rank<Y>;
  constexpr std::size_t count = sizeof...(XAxes);
  static_assert(count == sizeof...(YAxes),
                "einloom: tensordot sums axes in pairs; give as many for each side");
  if constexpr (count == sizeof...(YAxes) &&
                detail::count_axes(detail::axes_in<x_rank, detail::axis_list<XAxes...>>) == count &&
                detail::count_axes(detail::axes_in<y_rank, detail::axis_list<YAxes...>>) == count) {
    return detail::sum_axes<detail::product_name::tensordot>(static_cast<X&&>(x), static_cast<Y&&>(y),
                                                             axes<detail::wrapped_axis(XAxes, x_rank)...>,
                                                             axes<detail::wrapped_axis(YAxes, y_rank)...>);
  } else {
    return x;
  }
}

/// Sums the last `Count` axes of `x` with the first `Count` of `y`.
template <int Count = 2, detail::tensor_operand X, detail::tensor_operand Y>
constexpr auto tensordot(X&& x, Y&& y) {
  constexpr int x_rank = detail::operand_rank<X>, y_rank = detail::operand_rank<Y>;
  constexpr bool possible = Count >= 0 && Count <= x_rank && Count <= y_rank;
  static_assert(possible,
                "einloom: tensordot<n> sums n axes of each operand; n is from 0 to the lesser rank");
  constexpr std::make_integer_sequence<int, possible ? Count : 0> each;
  return tensordot(static_cast<X&&>(x), static_cast<Y&&>(y), detail::axes_from<x_rank - Count>(each),
                   detail::axes_from<0>(each));
}

}  // namespace einloom
