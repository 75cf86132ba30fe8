// Where the elements of an array lie: extents and strides, in a form that device code can use.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/shape.hpp>

namespace einloom::detail {

template <std::size_t Rank>
using shape_array = std::array<index_t, Rank>;

/// One integer for each axis. It stands in for `std::array`, whose members are not device functions.
template <std::size_t Rank>
struct per_axis {
  index_t values[Rank == 0 ? 1 : Rank];

  EINLOOM_HD EINLOOM_INLINE constexpr index_t& operator[](std::size_t axis) { return values[axis]; }
  EINLOOM_HD EINLOOM_INLINE constexpr index_t operator[](std::size_t axis) const { return values[axis]; }

  EINLOOM_HD EINLOOM_INLINE constexpr shape_array<Rank> array() const {
    return array(std::make_index_sequence<Rank>{});
  }
  template <std::size_t... Axes>
  EINLOOM_HD EINLOOM_INLINE constexpr shape_array<Rank> array(std::index_sequence<Axes...>) const {
    return {values[Axes]...};
  }

  EINLOOM_HD EINLOOM_INLINE constexpr index_t product() const {
    index_t result = 1;
    for (std::size_t axis = 0; axis != Rank; ++axis) result *= values[axis];
    return result;
  }

  constexpr bool operator==(const per_axis&) const = default;
};

template <index_like Integer, std::size_t Rank>
EINLOOM_INLINE constexpr per_axis<Rank> to_per_axis(const std::array<Integer, Rank>& given) {
  per_axis<Rank> result{};
  for (std::size_t axis = 0; axis != Rank; ++axis) result[axis] = to_index(given[axis]);
  return result;
}

template <std::size_t Rank>
EINLOOM_INLINE constexpr per_axis<Rank> to_per_axis(const any_index (&given)[Rank]) {
  per_axis<Rank> result{};
  for (std::size_t axis = 0; axis != Rank; ++axis) result[axis] = given[axis].value;
  return result;
}

template <std::size_t Rank, class... Indices>
EINLOOM_HD constexpr void check_indices() {
  constexpr bool integers = (index_like<Indices> && ...);
  static_assert(integers,
                "einloom: an index must be an integer; use x.slice(...) for ranges and el::take "
                "for a tensor of indices");
  static_assert(!integers || sizeof...(Indices) == Rank,
                "einloom: give one index for each axis; use x.slice(...) to select a row or a block");
}

template <std::size_t Rank>
EINLOOM_HD constexpr void check_item() {
  static_assert(Rank == 0, "einloom: item() needs rank 0; index with x(i, ...) or reduce first");
}

template <class Space>
EINLOOM_HD constexpr void check_host_access() {
  static_assert(std::is_same_v<Space, host>,
                "einloom: the host cannot touch elements in device memory; "
                "copy them with el::to<el::host>(x)");
}

template <std::size_t Rank>
struct layout {
  per_axis<Rank> extents;
  per_axis<Rank> strides;

  EINLOOM_HD EINLOOM_INLINE static constexpr layout row_major(const per_axis<Rank>& extents) {
    layout result{extents, {}};
    index_t stride = 1;
    EINLOOM_UNROLL
    for (std::size_t axis = Rank; axis != 0; --axis) {
      result.strides[axis - 1] = stride;
      stride *= extents[axis - 1];
    }
    return result;
  }

  template <class... Indices>
  EINLOOM_HD EINLOOM_INLINE constexpr index_t offset([[maybe_unused]] Indices... indices) const {
    index_t sum = 0;
    if constexpr (sizeof...(Indices) > 0 && sizeof...(Indices) == Rank && (index_like<Indices> && ...)) {
      std::size_t axis = 0;
      ((sum += static_cast<index_t>(indices) * strides[axis++]), ...);
    }
    return sum;
  }

  /// Like `offset`, but wraps negative indices and checks them all.
  template <class... Indices>
  EINLOOM_HD constexpr index_t checked_offset([[maybe_unused]] Indices... indices) const {
    index_t sum = 0;
    if constexpr (sizeof...(Indices) > 0 && sizeof...(Indices) == Rank && (index_like<Indices> && ...)) {
      std::size_t axis = 0;
      ((sum += wrap_index(to_index(indices), static_cast<int>(axis), extents[axis]) * strides[axis], ++axis),
       ...);
    }
    return sum;
  }
};

/// Part of an array, or all of it in another order: a layout, and how far its first element lies from the
/// array's.
template <std::size_t Rank>
struct window {
  detail::layout<Rank> layout;
  index_t offset;
};

/// The library's way into the private parts of the four stored classes.
struct internals {
  template <class X>
  EINLOOM_INLINE static constexpr auto layout_of(const X& x) {
    return x.layout();
  }

  /// A share in the buffer of a tensor or view. An rvalue gives up its own, and is left empty.
  template <class X>
  EINLOOM_INLINE static auto owner_of(X&& x) noexcept {
    if constexpr (std::is_reference_v<X> || std::is_const_v<X>) {
      return x.owner_;
    } else {
      return x.release();
    }
  }

  template <class X, class... Parts>
  EINLOOM_INLINE static constexpr X make(Parts&&... parts) {
    return X(internals{}, static_cast<Parts&&>(parts)...);
  }
};

}  // namespace einloom::detail
