// `scatter_add`, the adjoint of `take`.
#pragma once

#include <einloom/ops/elementwise.hpp>
#include <einloom/ops/shape.hpp>

namespace einloom {
namespace detail {

template <int Axis>
struct scatter_add_function {
  template <class Init, class Indices, class Values>
  constexpr auto operator()(const Init& init, const Indices& indices, const Values& values) const {
    builder& b = builder_of(init, indices, values);
    constexpr dtype type = common_type_of<Init, Values>().type;
    const auto operand_node = [&]<class X>(const X& x) {
      return b.cast(convert_operand(b, {tensor_node(b, x), type_for<X>}, type, "scatter_add"),
                    working_dtype(type));
    };
    const id start = operand_node(init), positions = tensor_node(b, indices), terms = operand_node(values);
    return traced<type_of<type>, rank_for<Init>>(
        &b, b.cast(scatter_node(b, start, positions, terms, Axis), type));
  }
};

}  // namespace detail

/// A copy of `init`, with `values` added at `indices` along an axis. The values broadcast to the shape of
/// `take(init, indices, axis)`. Repeated indices add up, and a negative one counts from the end.
template <detail::tensor_operand Init, detail::operand Indices, detail::operand Values, int Axis>
constexpr auto scatter_add(Init&& init, Indices&& indices, Values&& values, detail::axis_list<Axis>) {
  constexpr bool integers = detail::kind_of(detail::operand_type_of<Indices>.type) == detail::kind::integer;
  constexpr bool fits =
      detail::operand_rank<Values> < detail::operand_rank<Init> + detail::operand_rank<Indices>;
  static_assert(integers,
                "einloom: scatter_add needs integer indices; convert them with el::cast<std::int64_t>");
  static_assert(fits, "einloom: the values of scatter_add have more axes than take(init, indices, axis)");
  if constexpr (integers && fits) {
    return detail::call<detail::scatter_add_function<detail::axis_in<detail::operand_rank<Init>, Axis>>>(
        static_cast<Init&&>(init), static_cast<Indices&&>(indices), static_cast<Values&&>(values));
  } else {
    return init;
  }
}
/// A vector needs no axis.
template <detail::tensor_operand Init, detail::operand Indices, detail::operand Values>
constexpr auto scatter_add(Init&& init, Indices&& indices, Values&& values) {
  if constexpr (detail::operand_rank<Init> == 1) {
    return scatter_add(static_cast<Init&&>(init), static_cast<Indices&&>(indices),
                       static_cast<Values&&>(values), axis<0>);
  } else {
    static_assert(detail::never<Init>,
                  "einloom: give scatter_add an el::axis<k>, unless it adds to a vector");
    return init;
  }
}

template <detail::tensor_operand Init, class Indices, class Values, detail::index_like Axis>
constexpr auto scatter_add(Init&& init, Indices&&, Values&&, Axis) {
  return detail::refuse_bare_axis(init);
}

}  // namespace einloom
