// `concatenate` and `stack`: lazy for a tuple of operands, and evaluated at once for a run-time range.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/ops/assign.hpp>
#include <einloom/ops/elementwise.hpp>
#include <einloom/ops/shape.hpp>

namespace einloom {
namespace detail {

/// With `Stacks`, along a new axis.
template <int Axis, bool Stacks>
struct join_function {
  template <class... Parts>
  constexpr auto operator()(const Parts&... parts) const {
    builder& b = builder_of(parts...);
    constexpr dtype type = common_type_of<Parts...>().type;
    const char* const name = Stacks ? "stack" : "concatenate";
    id nodes[] = {b.cast(tensor_node(b, parts), type)...};
    const dims first = b.shape_of(nodes[0]);
    for (id& n : nodes) {
      const dims own = b.shape_of(n);
      for (int k = 0; Stacks && k < own.size; ++k)
        b.require(b.equal(first[k], own[k]), name, "shapes %1 and %2 do not match", first, own);
      if (Stacks) n = add_axes(b, n, only(Axis));
    }
    return traced<type_of<type>, greatest_rank<Parts...>() + (Stacks ? 1 : 0)>(
        &b, concatenate_node(b, nodes, sizeof...(Parts), Axis, name));
  }
};

template <class Parts>
concept stored_range = requires(const Parts& parts) {
  { *parts.begin() } -> stored;
  parts.end();
};

template <int Axis, bool Stacks, class Target, stored_range Parts>
auto join_range(const Parts& parts) {
  using part = std::remove_cvref_t<decltype(*parts.begin())>;
  constexpr std::size_t rank = part::rank + (Stacks ? 1 : 0);
  constexpr auto along = static_cast<std::size_t>(axis_in<rank, Axis>);
  const auto piece_of = [](const part& x) { return with_new_axes<rank>(x, Stacks ? only(along) : 0); };
  if (parts.begin() == parts.end())
    throw shape_error(Stacks ? "stack: there is nothing to stack"
                             : "concatenate: there is nothing to concatenate");
  auto shape = piece_of(*parts.begin()).shape();
  shape[along] = 0;
  for (const part& x : parts) {
    auto own = piece_of(x).shape();
    own[along] = shape[along] = index_arithmetic(ix_kind::add, shape[along], own[along]);
    if (own != shape) {
      fail_shapes(Stacks ? "stack: shape " : "concatenate: shape ", (*parts.begin()).shape().data(),
                  int{part::rank}, " does not match ", x.shape().data(), int{part::rank});
    }
  }
  auto result = empty<typename part::value_type, home_space<part>>(shape);
  window<rank> place{internals::layout_of(result), 0};
  for (const part& x : parts) {
    place.layout.extents[along] = piece_of(x).extent(along);
    auto to = alias<typename part::value_type>(result, place);
    assign_into(Target{}, to, piece_of(x));
    if (result.size() != 0) place.offset += place.layout.extents[along] * place.layout.strides[along];
  }
  return result;
}

template <int Axis, bool Stacks, class Target, class Parts>
constexpr auto join(Parts&& parts) {
  if constexpr (group<Parts>) {
    static_assert(!copied_tensors<Parts>,
                  "einloom: this std::tuple has copied its tensors; group them with el::tuple(a, b)");
    return unpack(parts, []<class First, class... Rest>(First& first, Rest&... rest) {
      constexpr bool alike = ((operand_rank<Rest> == operand_rank<First>)&&...);
      static_assert(alike, "einloom: the parts must have one rank; add axes with el::expand_dims");
      return call<join_function<axis_in<operand_rank<First> + (Stacks ? 1 : 0), Axis>, Stacks>>(first,
                                                                                                rest...);
    });
  } else {
    static_assert(stored_range<Parts>,
                  "einloom: give the parts as el::tuple(a, b), or as a range of tensors");
    return join_range<Axis, Stacks, Target>(parts);
  }
}

}  // namespace detail

template <class Parts, int Axis = 0, class Target = detail::native>
constexpr auto concatenate(Parts&& parts, detail::axis_list<Axis> = {}) {
  return detail::join<Axis, false, Target>(static_cast<Parts&&>(parts));
}

template <class Parts, int Axis = 0, class Target = detail::native>
requires detail::group<Parts> || detail::stored_range<Parts>
constexpr auto concat(Parts&& parts, detail::axis_list<Axis> = {}) {
  return detail::join<Axis, false, Target>(static_cast<Parts&&>(parts));
}

template <class Parts, int Axis = 0, class Target = detail::native>
constexpr auto stack(Parts&& parts, detail::axis_list<Axis> = {}) {
  return detail::join<Axis, true, Target>(static_cast<Parts&&>(parts));
}

template <class Parts, detail::index_like Axis>
constexpr auto concatenate(Parts&& parts, Axis) {
  return concatenate(detail::refuse_bare_axis(parts));
}
template <class Parts, detail::index_like Axis>
constexpr auto stack(Parts&& parts, Axis) {
  return stack(detail::refuse_bare_axis(parts));
}

}  // namespace einloom
