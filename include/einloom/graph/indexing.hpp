// `x.slice(...)` and `x(i, j)` on expressions and handles.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/core/slice.hpp>
#include <einloom/graph/expression.hpp>

namespace einloom::detail {

/// A `range` as a group, so that its parts become run-time arguments.
template <class Start, class Stop, class Step>
struct range_parts {
  Start start;
  Stop stop;
  Step step;
};

/// Unsigned values saturate here, as they do in a slice of stored data.
template <class Spec>
constexpr auto slice_operand(const Spec& spec) {
  if constexpr (is_range<Spec>) {
    return make_group<range_parts>{}(slice_operand(spec.start), slice_operand(spec.stop),
                                     slice_operand(spec.step));
  } else if constexpr (index_like<Spec>) {
    return to_index(spec);
  } else {
    return spec;
  }
}

template <class Spec>
inline constexpr bool is_slice_spec =
    index_operand<Spec> || std::is_same_v<Spec, omitted> || std::is_same_v<Spec, new_axis>;
template <class... Parts>
inline constexpr bool is_slice_spec<range<Parts...>> = ((index_operand<Parts> ||
                                                         std::is_same_v<Parts, omitted>)&&...);

template <std::size_t Rank>
struct slice_function {
  template <class Part>
  static constexpr ix bound([[maybe_unused]] builder& b, [[maybe_unused]] const Part& part) {
    if constexpr (index_operand<Part>) {
      if (b.terms[index_of(b, part)].axes != 0) b.faults.push(fault::tensor_in_index_scope);
      return index_of(b, part);
    } else {
      return none;
    }
  }

  template <class Spec>
  static constexpr void add([[maybe_unused]] builder& b, slice_builder& slice,
                            [[maybe_unused]] const Spec& spec) {
    if constexpr (std::is_same_v<Spec, new_axis>) {
      slice.new_axis();
    } else if constexpr (std::is_same_v<Spec, omitted>) {
      slice.take_range(none, none, none);
    } else if constexpr (index_operand<Spec>) {
      slice.pick(bound(b, spec));
    } else {
      const ix start = bound(b, spec.start), stop = bound(b, spec.stop);
      slice.take_range(start, stop, bound(b, spec.step));
    }
  }

  template <class X, class... Specs>
  constexpr auto operator()(const X& x, const Specs&... specs) const {
    builder& b = builder_of(x, specs...);
    slice_builder slice(b, tensor_node(b, x));
    (add(b, slice, specs), ...);
    return traced_like<X, Rank>(&b, slice.finish());
  }
};

template <class X, class... Specs>
constexpr auto slice_of(const X& x, [[maybe_unused]] const Specs&... specs) {
  constexpr std::size_t added = (std::size_t{std::is_same_v<Specs, new_axis>} + ... + 0);
  constexpr std::size_t dropped = (std::size_t{index_operand<Specs>} + ... + 0);
  constexpr bool known = (is_slice_spec<Specs> && ...), fit = sizeof...(Specs) <= X::rank + added;
  static_assert(
      known,
      "einloom: slice takes integers, el::range of integers, el::_ and el::newaxis; use el::take for a "
      "tensor of indices");
  static_assert(fit, "einloom: too many arguments to slice; give at most one for each axis");
  if constexpr (known && fit) {
    return call<slice_function<X::rank + added - dropped>>(x, slice_operand(specs)...);
  } else {
    return x;
  }
}

template <class... Indices>
constexpr element_index element_index_of([[maybe_unused]] builder& b, const Indices&... indices) {
  element_index at;
  [[maybe_unused]] const auto add = [&]<class Index>(const Index& coordinate) {
    if constexpr (index_operand<Index>) {
      at.index.push(b.dependent_axes == 0 ? index_of(b, coordinate) : cancelled(b, index_of(b, coordinate)));
    } else {
      at.looked_up |= only(at.index.size);
      at.index.push(zero);
      at.lookups.push(node_of(b, coordinate).node);
    }
  };
  (add(indices), ...);
  return at;
}

struct element_function {
  template <class X, class... Indices>
  constexpr auto operator()(const X& x, const Indices&... indices) const {
    builder& b = builder_of(x, indices...);
    const element_index at = element_index_of(b, indices...);
    return traced_like<X, 0>(&b, read_element(b, tensor_node(b, x), at));
  }
};

template <std::size_t Rank, class... Indices>
constexpr bool check_element_indices() {
  constexpr bool complete = sizeof...(Indices) == Rank;
  constexpr bool integers =
      ((operand_rank<Indices> == 0 && kind_of(operand_type_of<Indices>.type) == kind::integer) && ...);
  constexpr bool few = (int{handle<Indices> && !is_symbol<Indices>} + ... + 0) < max_arguments;
  static_assert(complete,
                "einloom: give one index for each axis; use x.slice(...) to select a row or a block");
  static_assert(integers,
                "einloom: an index must be one integer; use el::cast, or el::take for a tensor of indices");
  static_assert(few, "einloom: at most three indices of one element may be read from tensors");
  return complete && integers && few;
}

template <class X, class... Indices>
constexpr auto element_of(const X& x, [[maybe_unused]] const Indices&... indices) {
  if constexpr (check_element_indices<X::rank, Indices...>()) {
    return call<element_function>(x, indices...);
  } else {
    return typename X::value_type{};
  }
}

}  // namespace einloom::detail
