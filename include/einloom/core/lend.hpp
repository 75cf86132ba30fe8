// Stored data for another library's non-owning type: what all such conversions check, and `as_std_span`.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/fixed.hpp>
#include <einloom/core/shape.hpp>
#include <einloom/core/transfer.hpp>

namespace einloom {
namespace detail {

/// A temporary view is refused too, as it may have the last share in its buffer.
template <class X>
constexpr bool check_lendable() {
  static_assert(stored<X>, "einloom: an expression has no memory to share; evaluate it into a tensor first");
  constexpr bool outlives = std::is_lvalue_reference_v<X> || is_span<X>;
  static_assert(!stored<X> || outlives,
                "einloom: the result would dangle, as this temporary may own its data; give it a name first, "
                "or take the slice of el::borrow(x)");
  return stored<X> && outlives;
}

/// Throws "`function`: the shape (2, 3) with the strides (1, 2) `fault`".
template <std::size_t Rank>
[[noreturn]] void fail_layout(const char* function, const layout<Rank>& places, const char* fault) {
  throw shape_error((message() << function << ": the shape "
                               << shape_of_rank{places.extents.values, int{Rank}} << " with the strides "
                               << shape_of_rank{places.strides.values, int{Rank}} << ' ' << fault)
                        .text());
}

}  // namespace detail

/// All the elements, which must be row-major and without gaps.
template <detail::stored_or_lazy X>
auto as_std_span(X&& x) {
  if constexpr (detail::check_lendable<X>()) {
    detail::check_host_access<detail::home_space<X>>();
    const auto places = detail::internals::layout_of(x);
    if (x.size() != 0 && !detail::is_row_major(places))
      detail::fail_layout("as_std_span", places, "is not contiguous and row-major; copy it into a tensor");
    return std::span<detail::reachable_element<X>>(x.data(), static_cast<std::size_t>(x.size()));
  }
}

}  // namespace einloom
