// What the element-wise operations do with handles: find the result's type, and add the nodes.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/graph/indexing.hpp>

namespace einloom::detail {

template <class... Xs>
constexpr operand_type common_type_of() {
  operand_type common;
  ((common = promote(common, type_for<Xs>)), ...);
  return common;
}

template <class... Xs>
constexpr std::size_t greatest_rank() {
  std::size_t rank = 0;
  ((rank = larger(rank, rank_for<Xs>)), ...);
  return rank;
}

constexpr bool keeps_indices(op operation, bool floors) {
  return operation == op::add || operation == op::subtract || operation == op::multiply ||
         operation == op::negative || operation == op::abs || operation == op::floor_divide ||
         operation == op::remainder || operation == op::maximum || operation == op::minimum ||
         (operation == op::divide && floors) || is_comparison(operation);
}

constexpr bool is_logic(op operation) {
  return operation == op::bitwise_and || operation == op::bitwise_or || operation == op::bitwise_xor ||
         operation == op::invert;
}

constexpr ix index_operation(builder& b, op operation, ix x, ix y) {
  switch (operation) {
    case op::add: return b.add(x, y);
    case op::subtract: return b.subtract(x, y);
    case op::multiply: return b.multiply(x, y);
    case op::negative: return b.subtract(zero, x);
    case op::abs: return b.maximum(x, b.subtract(zero, x));
    case op::remainder: return b.modulo(x, y);
    case op::maximum: return b.maximum(x, y);
    case op::minimum: return b.minimum(x, y);
    case op::equal: return b.equal(x, y);
    case op::not_equal: return b.negation(b.equal(x, y));
    case op::less: return b.less(x, y);
    case op::less_equal: return b.negation(b.less(y, x));
    default: return b.divide(x, y);
  }
}

/// With `Mirrored`, a comparison that was written the other way round.
template <op Op, bool Mirrored = false>
struct elementwise_function {
  template <class... Xs>
  constexpr auto operator()(const Xs&... xs) const {
    builder& b = builder_of(xs...);
    constexpr bool floors = (std::is_same_v<Xs, symbol<true>> || ...);
    if constexpr ((index_operand<Xs> && ...) && keeps_indices(Op, floors)) {
      const ix operands[2] = {index_of(b, xs)...};
      const ix result = index_operation(b, Op, operands[Mirrored ? 1 : 0], operands[Mirrored ? 0 : 1]);
      if constexpr (is_comparison(Op)) {
        return traced<bool, 0, true>(&b,
                                     b.iota(result, element_shape(b, b.terms[result].axes), dtype::boolean));
      } else {
        return symbol<floors>(&b, result);
      }
    } else {
      constexpr operand_type common = common_type_of<Xs...>();
      constexpr dtype type = operand_dtype(Op, common.type);
      const typed_node given[2] = {node_of(b, xs)...};
      typed_node operands[2] = {given[Mirrored ? 1 : 0], given[Mirrored ? 0 : 1]};
      if constexpr (type == dtype::boolean && is_logic(Op) && greatest_rank<Xs...>() == 0) {
        if (const id joined = joined_conditions(b, Op, operands); joined != none)
          return traced<bool, 0, common.weak>(&b, joined);
      }
      const char* const name = !Mirrored ? row_of(Op).name : Op == op::less ? "greater" : "greater_equal";
      return traced<type_of<result_dtype(Op, type)>, greatest_rank<Xs...>(), common.weak>(
          &b, elementwise_node(b, Op, name, type, operands));
    }
  }
};

template <class... Xs>
constexpr dtype promoted_dtype() {
  operand_type all;
  ((all = promote(all, operand_type_of<Xs>)), ...);
  return all.type;
}

EINLOOM_HD_TEMPLATE
template <op Op, bool Mirrored = false, class... Xs>
EINLOOM_HD EINLOOM_INLINE constexpr auto apply_to(Xs&&... xs) {
  constexpr dtype common = promoted_dtype<Xs...>();
  if constexpr (!accepts(Op, operand_dtype(Op, common))) {
    static_assert(
        common != dtype::boolean,
        "einloom: bools cannot be subtracted or negated; use ^ or !, or convert with el::cast<T>(x)");
    static_assert(kind_of(common) != kind::real,
                  "einloom: bitwise operations take bools and integers; convert with el::cast<T>(x)");
    static_assert(
        kind_of(common) != kind::complex,
        "einloom: this operation takes no complex numbers; use el::real, el::imag or el::abs first");
    static_assert(kind_of(common) != kind::integer,
                  "einloom: this operation takes no integers; convert with el::cast<T>(x)");
  }
  return call<elementwise_function<Op, Mirrored>>(static_cast<Xs&&>(xs)...);
}

/// Checks that two handles broadcast, so that the error names a function that is made of others.
template <class X, class Y>
constexpr void check_broadcast(const char* operation, const X& x, const Y& y) {
  builder& b = builder_of(x, y);
  typed_node both[] = {node_of(b, x), node_of(b, y)};
  align_elements(b, both, 2);
  b.meet(b.nodes[both[0].node].shape, b.nodes[both[1].node].shape, operation);
}

template <dtype Type>
struct cast_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    builder& b = builder_of(x);
    return traced<type_of<Type>, X::rank>(&b, b.cast(node_of(b, x).node, Type));
  }
};

struct where_function {
  template <class Condition, class A, class B>
  constexpr auto operator()(const Condition& condition, const A& chosen, const B& other) const {
    builder& b = builder_of(condition, chosen, other);
    constexpr operand_type common = common_type_of<A, B>();
    typed_node operands[] = {node_of(b, condition), node_of(b, chosen), node_of(b, other)};
    return traced < type_of<common.type>, greatest_rank<Condition, A, B>(),
           common.weak && type_for<Condition>.weak > (&b, where_node(b, common.type, operands));
  }
};

template <static_text Name, class Body>
struct custom_function {
  using type = Body;
  static constexpr const char* name = Name.text;

  template <class... Xs>
  constexpr auto operator()(const Xs&... xs) const {
    constexpr dtype common = common_type_of<Xs...>().type;
    using T = type_of<working_dtype(common)>;
    using returned = decltype(Body{}((static_cast<void>(sizeof(Xs)), T{})...));
    using result = type_of<dtype_of<returned>>;
    const custom_row* const row =
        &custom_forms<custom_function, result, std::conditional_t<true, T, Xs>...>::row;

    builder& b = builder_of(xs...);
    typed_node operands[] = {node_of(b, xs)...};
    align_elements(b, operands, sizeof...(Xs));
    node n{.type = dtype_of<result>, .operation = op::custom};
    for (const typed_node& x : operands)
      n.arguments[n.arity++] = b.cast(convert_operand(b, x, common, name), dtype_of<T>);
    n.slot = b.custom_slot(row);
    constexpr dtype final_type = std::is_same_v<result, T> ? common : dtype_of<result>;
    return traced<type_of<final_type>, greatest_rank<Xs...>()>(&b, b.cast(b.map(n, name), final_type));
  }
};

template <class Function>
struct custom_operation {
  EINLOOM_HD_TEMPLATE
  template <operand... Xs>
  EINLOOM_HD constexpr auto operator()(Xs&&... xs) const {
    static_assert(sizeof...(Xs) >= 1 && sizeof...(Xs) <= 3,
                  "einloom: a function made by el::elementwise takes one to three operands");
    return call<Function>(static_cast<Xs&&>(xs)...);
  }
};

}  // namespace einloom::detail
