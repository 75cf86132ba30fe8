// xtensor's containers and strided views for `borrow` and `adopt`, and `as_xtensor`, which goes the other
// way.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <xtensor/containers/xadapt.hpp>
#include <xtensor/views/xstrided_view.hpp>
#include <xtensor/views/xview.hpp>

#include <einloom/core/adopt.hpp>
#include <einloom/core/lend.hpp>

namespace einloom {
namespace detail {

template <class Object>
concept xtensor_container = std::is_base_of_v<xt::xcontainer<Object>, Object>;

/// `Held` is how a view or an adaptor holds what is under it: by reference or by value.
template <class Held>
constexpr ownership xtensor_ownership() {
  if constexpr (std::is_reference_v<Held>) {
    return ownership::nothing;
  } else {
    return ownership_of<std::remove_const_t<Held>>();
  }
}

/// Lists the types whose elements may lie in `data()` by their `strides()`. Others have those members too,
/// and mean something else by them.
template <class Object>
struct xtensor_kind {};
template <xtensor_container Object>
struct xtensor_kind<Object> {
  static constexpr ownership owned = ownership::all;
};
template <class Held, std::size_t Rank, xt::layout_type Order, class Tag>
struct xtensor_kind<xt::xtensor_adaptor<Held, Rank, Order, Tag>> {
  static constexpr ownership owned = xtensor_ownership<Held>();
};
template <class Held, xt::layout_type Order, class Shape, class Tag>
struct xtensor_kind<xt::xarray_adaptor<Held, Order, Shape, Tag>> {
  static constexpr ownership owned = xtensor_ownership<Held>();
};
template <class Held, class Shape, xt::layout_type Order, bool Shared, class Tag>
struct xtensor_kind<xt::xfixed_adaptor<Held, Shape, Order, Shared, Tag>> {
  static constexpr ownership owned = xtensor_ownership<Held>();
};
template <class Held, class... Slices>
requires is_described<std::remove_cvref_t<Held>>
struct xtensor_kind<xt::xview<Held, Slices...>> {
  static constexpr ownership owned = xtensor_ownership<Held>();
};
template <class Held, class Shape, xt::layout_type Order, class Storage>
requires is_described<std::remove_cvref_t<Held>>
struct xtensor_kind<xt::xstrided_view<Held, Shape, Order, Storage>> {
  static constexpr ownership owned = xtensor_ownership<Held>();
};

template <class Object>
concept xtensor_in_memory = requires(Object& object) {
  xtensor_kind<Object>::owned;
  requires element_pointer<decltype(object.data())>;
  object.strides();
};

template <std::size_t Rank, class Object>
auto borrow_xtensor(Object& object) {
  if (object.dimension() != Rank) {
    throw shape_error((message() << "borrow: the xtensor object has rank " << to_index(object.dimension())
                                 << ", not " << index_t{Rank})
                          .text());
  }
  per_axis<Rank> extents{}, strides{};
  for (std::size_t axis = 0; axis != Rank; ++axis) {
    extents[axis] = to_index(object.shape()[axis]);
    strides[axis] = static_cast<index_t>(object.strides()[axis]);
  }
  if (extents.product() == 0) return borrowed(object.data(), extents, strides);
  // Not `data() + data_offset()`, which xtensor 0.27 gets wrong for some views with a new axis.
  const std::array<std::size_t, Rank + 1> zeros{};
  decltype(object.data()) const first = &object.element(zeros.begin(), zeros.begin() + Rank);
  return borrowed(first, extents, strides);
}

template <class Pointer, class Ownership, class Allocator>
struct described<xt::xbuffer_adaptor<Pointer, Ownership, Allocator>> {
  static constexpr ownership owned =
      std::is_same_v<Ownership, xt::no_ownership> ? ownership::nothing : ownership::all;

  static auto elements(auto& object) { return einloom::borrow(object.data(), object.size()); }
};

template <xtensor_in_memory Object>
struct described<Object> {
  static constexpr ownership owned = xtensor_kind<Object>::owned;

  static auto elements(auto& object) {
    constexpr std::ptrdiff_t rank = xt::static_dimension<typename Object::shape_type>::value;
    static_assert(rank >= 0, "einloom: this object's rank is not in its type; say el::borrow<Rank>(object)");
    return borrow_xtensor<(rank >= 0 ? rank : 0)>(object);
  }
};

}  // namespace detail

/// For an `xarray`, or a view whose rank is known only at run time. Another rank throws `shape_error`.
template <std::size_t Rank, class Object>
requires detail::xtensor_in_memory<std::remove_cvref_t<Object>>
auto borrow(Object&& object) {
  static_assert(std::is_lvalue_reference_v<Object> || detail::owns_nothing<std::remove_cvref_t<Object>>(),
                "einloom: cannot borrow from a temporary that owns its data; give it a name first");
  return detail::borrow_xtensor<Rank>(object);
}

/// An `xt::xstrided_view`, which is row-major for a tensor or `fixed`. It is not an adaptor, because
/// assigning to one of those replaces its strides.
template <detail::stored_or_lazy X>
auto as_xtensor(X&& x) {
  if constexpr (detail::check_lendable<X>()) {
    detail::check_host_access<detail::home_space<X>>();
    constexpr std::size_t rank = std::remove_cvref_t<X>::rank;
    constexpr xt::layout_type order =
        detail::is_tensor<X> || detail::is_fixed<X> ? xt::layout_type::row_major : xt::layout_type::dynamic;
    const auto places = detail::internals::layout_of(x);
    std::array<std::size_t, rank> shape{};
    std::array<std::ptrdiff_t, rank> strides{};
    index_t before = 0, length = x.size() == 0 ? 0 : 1;
    for (std::size_t axis = 0; axis != rank; ++axis) {
      shape[axis] = static_cast<std::size_t>(places.extents[axis]);
      // xtensor broadcasts an axis only if its stride is 0.
      strides[axis] = places.extents[axis] == 1 ? 0 : places.strides[axis];
      const index_t reach = x.size() == 0 ? 0 : (places.extents[axis] - 1) * places.strides[axis];
      before += reach < 0 ? -reach : 0;
      length += reach < 0 ? -reach : reach;
    }
    const std::array<std::size_t, 1> covered{static_cast<std::size_t>(length)};
    return xt::strided_view<order>(xt::adapt(x.data() - before, covered[0], xt::no_ownership(), covered),
                                   std::move(shape), std::move(strides), static_cast<std::size_t>(before),
                                   order);
  }
}

}  // namespace einloom
