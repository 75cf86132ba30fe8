// `as_mdspan`: an mdspan of stored data, for any implementation of the standard's interface. `borrow` goes
// the other way, and needs no header.
#pragma once

#include <cstddef>
#include <limits>
#include <type_traits>
#include <utility>
#include <version>

#ifdef __cpp_lib_mdspan
#include <mdspan>
#endif

#include <einloom/core/borrow.hpp>
#include <einloom/core/lend.hpp>

namespace einloom {
namespace detail {

/// A mapping that `layout_stride` converts from. That one's constructor from strides demands more than that
/// no two elements coincide, and would refuse every second column of five.
template <class Extents>
struct unique_mapping {
  using extents_type = Extents;
  using index_type = typename Extents::index_type;
  using size_type = typename Extents::size_type;
  using rank_type = typename Extents::rank_type;
  struct layout_type {
    template <class Other>
    using mapping = unique_mapping<Other>;
  };

  static constexpr bool is_always_unique() { return true; }
  static constexpr bool is_always_strided() { return true; }
  static constexpr bool is_always_exhaustive() { return false; }
  EINLOOM_HD constexpr const Extents& extents() const { return shape; }
  EINLOOM_HD constexpr index_type stride(std::size_t axis) const {
    return static_cast<index_type>(places.strides[axis]);
  }
  EINLOOM_HD constexpr index_type required_span_size() const { return static_cast<index_type>(length); }
  template <class... Indices>
  EINLOOM_HD constexpr index_type operator()(Indices... indices) const {
    return static_cast<index_type>(places.offset(indices...));
  }

  Extents shape;
  layout<Extents::rank()> places;
  index_t length;
};

/// The distance from the first element to just past the last, or -1 unless each axis that counts steps
/// forward, over all that the axes of smaller strides cover.
template <std::size_t Rank>
index_t length_if_unique(const layout<Rank>& places) {
  if (places.extents.product() == 0) return 0;
  index_t length = 1;
  for (std::size_t axis = 0; axis != Rank; ++axis) {
    if (places.extents[axis] == 1) continue;
    index_t covered = 0;
    for (std::size_t other = 0; other != Rank; ++other) {
      if (other != axis && places.strides[other] <= places.strides[axis])
        covered += (places.extents[other] - 1) * places.strides[other];
    }
    if (places.strides[axis] <= 0 || places.strides[axis] <= covered) return -1;
    length += (places.extents[axis] - 1) * places.strides[axis];
  }
  return length;
}

template <class Mdspan, std::size_t... Axes>
typename Mdspan::mapping_type mapping_of(const layout<sizeof...(Axes)>& given, std::index_sequence<Axes...>) {
  using mapping = typename Mdspan::mapping_type;
  using extents = typename Mdspan::extents_type;
  using index = typename Mdspan::index_type;
  constexpr index_t largest = to_index(std::numeric_limits<index>::max());

  const index_t length = length_if_unique(given);
  if (length < 0)
    fail_layout("as_mdspan", given,
                "is reversed or overlaps itself, which no mdspan may; copy it into a tensor");
  if (length > largest || ((given.extents[Axes] > largest) || ...))
    fail_layout("as_mdspan", given, "is too large for the mdspan's index type");
  if (((extents::static_extent(Axes) != std::dynamic_extent &&
        to_index(extents::static_extent(Axes)) != given.extents[Axes]) ||
       ...))
    fail_layout("as_mdspan", given, "does not have the mdspan's static extents");

  [[maybe_unused]] const auto counts = [&](std::size_t axis) {
    return length > 0 && given.extents[axis] > 1;
  };
  const extents shape{static_cast<index>(given.extents[Axes])...};
  if constexpr (std::is_constructible_v<mapping, unique_mapping<extents>>) {
    layout<sizeof...(Axes)> places = given;
    ((places.strides[Axes] = counts(Axes) ? given.strides[Axes] : 1), ...);
    return mapping(unique_mapping<extents>{shape, places, length});
  } else {
    const mapping dense(shape);
    if (((counts(Axes) && to_index(dense.stride(Axes)) != given.strides[Axes]) || ...))
      fail_layout("as_mdspan", given, "does not have the mdspan's layout; use layout_stride");
    return dense;
  }
}

}  // namespace detail

/// `Mdspan` is a whole type, such as `std::mdspan<float, std::dextents<int, 2>, std::layout_stride>`. A shape
/// or strides that it cannot describe throw `shape_error`. The memory may be in any space.
template <detail::mdspan_like Mdspan, detail::stored_or_lazy X>
Mdspan as_mdspan(X&& x) {
  detail::check_lendable<X>();
  constexpr std::size_t rank = std::remove_cvref_t<X>::rank;
  static_assert(Mdspan::rank() == rank, "einloom: the mdspan must have the same rank");
  static_assert(std::is_convertible_v<detail::reachable_element<X>*, typename Mdspan::element_type*>,
                "einloom: the mdspan must have the same element type, and const elements if these are const");
  return Mdspan(x.data(), detail::mapping_of<Mdspan>(detail::internals::layout_of(x),
                                                     std::make_index_sequence<rank>{}));
}

#ifdef __cpp_lib_mdspan
/// A `std::mdspan` with `layout_right` of a tensor or `fixed`, and with `layout_stride` of a view or span.
template <detail::stored X>
auto as_mdspan(X&& x) {
  using order =
      std::conditional_t<detail::is_tensor<X> || detail::is_fixed<X>, std::layout_right, std::layout_stride>;
  using extents = std::dextents<index_t, std::remove_cvref_t<X>::rank>;
  return einloom::as_mdspan<std::mdspan<detail::reachable_element<X>, extents, order>>(static_cast<X&&>(x));
}
#endif

}  // namespace einloom
