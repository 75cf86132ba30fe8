// `pack`: a constant operand, copied once into the layout that a product reads fastest.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include <einloom/graph/panels.hpp>
#include <einloom/ops/assign.hpp>
#include <einloom/ops/axes.hpp>

namespace einloom {
namespace detail {

/// The axis that becomes a product's columns: a matrix's last, and the output channels of `conv2d`'s weights.
constexpr int default_panel_axis(std::size_t rank) { return rank == 4 ? 0 : static_cast<int>(rank) - 1; }

/// Stands for the axis of panels where there are none.
inline constexpr int no_panels = -1;

/// A GPU's kernels and its library read a row-major matrix fastest.
template <class Space>
constexpr int panel_axis_in(int axis) {
  return std::is_same_v<Space, device> ? no_panels : axis;
}

constexpr std::size_t packed_rank(dtype type, std::size_t rank, int axis) {
  return rank + (axis == no_panels ? 0 : packs_in_quads(type, static_cast<int>(rank)) ? 2 : 1);
}

template <int Axis>
struct pack_function {
  template <class X>
  constexpr auto operator()(const X& x) const {
    builder& b = *x.owner;
    constexpr dtype type = type_for<X>.type;
    return traced_like<X, packed_rank(type, X::rank, Axis)>(
        &b, packs_in_quads(type, X::rank) ? to_quads(b, x.node, Axis)
                                          : to_panels(b, x.node, Axis, b.number(panel_width(type))));
  }
};

/// It takes the extents that packing rounds up: that of the panels, and that of their quads.
template <std::size_t Rank, int Axis>
struct unpack_function {
  template <class Panels, class Extent>
  constexpr auto operator()(const Panels& panels, const Extent& extent, const Extent& summed) const {
    builder& b = *panels.owner;
    constexpr dtype type = type_for<Panels>.type;
    const ix count = b.maximum(extent.value, zero);
    return traced_like<Panels, Rank>(
        &b, packs_in_quads(type, Rank)
                ? from_quads(b, panels.node, Axis, count, b.maximum(summed.value, zero))
                : from_panels(b, panels.node, Axis, count, b.number(panel_width(type))));
  }
};

template <>
struct pack_function<no_panels> {
  template <class X>
  constexpr X operator()(const X& x) const {
    return x;
  }
};

template <std::size_t Rank>
struct unpack_function<Rank, no_panels> {
  template <class Elements, class Extent>
  constexpr Elements operator()(const Elements& elements, const Extent&, const Extent&) const {
    return elements;
  }
};

template <class T, std::size_t Rank, class Space>
using packed_panels = view<const T, packed_rank(dtype_of<T>, Rank, panel_axis_in<Space>(0)), Space>;

template <class T, std::size_t Rank, int Axis, class Space>
using unpacked = expression<unpack_function<Rank, panel_axis_in<Space>(Axis)>, packed_panels<T, Rank, Space>,
                            index_t, index_t>;

}  // namespace detail

/// What `pack` returns: a read-only operand, on the host in panels along `Axis`. Copies share the elements,
/// and assigning one to another copies none. The default one has extents of 0.
template <class T, std::size_t Rank, int Axis = detail::default_panel_axis(Rank), class Space = host>
class packed : public detail::unpacked<T, Rank, Axis, Space> {
  static_assert(Axis >= 0 && Axis < int{Rank}, "einloom: the axis of el::packed is from 0 to rank - 1");
  using panels = detail::packed_panels<T, Rank, Space>;

 public:
  packed() : packed(detail::internals{}, panels(), 0, 0) {}
  // It has no move, which would leave an extent without its panels.
  packed(const packed&) = default;
  ~packed() = default;
  packed& operator=(const packed& other) & {
    other.operands.pass_to([this](const panels& elements, index_t extent, index_t summed) {
      static_cast<detail::cell<0, panels>&>(this->operands).item.rebind(elements);
      static_cast<detail::cell<1, index_t>&>(this->operands).item = extent;
      static_cast<detail::cell<2, index_t>&>(this->operands).item = summed;
    });
    return *this;
  }

 private:
  friend detail::internals;

  packed(detail::internals key, const panels& elements, index_t extent, index_t summed)
      : detail::unpacked<T, Rank, Axis, Space>(key, elements, extent, summed) {}
};

/// A copy of `x` in the layout that products read fastest, if that axis becomes the result's columns.
template <class Target = detail::native, detail::tensor_operand X, int Axis>
auto pack(X&& x, detail::axis_list<Axis>) {
  using plain = std::remove_cvref_t<X>;
  constexpr std::size_t rank = plain::rank;
  static_assert(!detail::handle<X>,
                "einloom: pack a tensor once, outside the fused function, and pass it in");
  static_assert(rank != 0 && rank < std::size_t{max_rank},
                "einloom: pack needs from 1 to el::max_rank - 1 axes");
  if constexpr (!detail::handle<X> && rank != 0 && rank < std::size_t{max_rank}) {
    constexpr int along = detail::axis_in<rank, Axis>;
    using T = typename plain::value_type;
    const index_t extent = x.extent(along), summed = x.extent(detail::quad_axis(along, rank));
    using space = detail::home_space<X>;
    constexpr int panel_axis = detail::panel_axis_in<space>(along);
    tensor<T, detail::packed_rank(detail::dtype_of<T>, rank, panel_axis), space> panels;
    detail::assign_into(Target{}, panels,
                        detail::defer<detail::pack_function<panel_axis>>(static_cast<X&&>(x)));
    return detail::internals::make<packed<T, rank, along, space>>(
        detail::packed_panels<T, rank, space>(panels), extent, summed);
  } else {
    return x;
  }
}

/// Along the last axis, or at rank 4 the first.
template <class Target = detail::native, detail::tensor_operand X>
auto pack(X&& x) {
  return pack<Target>(static_cast<X&&>(x), axis<detail::default_panel_axis(detail::operand_rank<X>)>);
}

}  // namespace einloom
