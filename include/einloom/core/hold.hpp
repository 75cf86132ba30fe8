// What an expression keeps of a stored operand: enough to read it later, and no more.
#pragma once

#include <type_traits>

#include <einloom/core/concepts.hpp>
#include <einloom/core/config.hpp>
#include <einloom/core/fixed.hpp>
#include <einloom/core/span.hpp>
#include <einloom/core/tensor.hpp>
#include <einloom/core/view.hpp>

namespace einloom::detail {

/// A read-only view of a tensor or view (an rvalue gives up its share, so nothing is counted), a read-only
/// span of a span, and a copy of a `fixed`.
template <stored X, class Plain = std::remove_cvref_t<X>>
using held = std::conditional_t<
    is_fixed<X>, Plain,
    std::conditional_t<is_span<X>, span<const typename Plain::value_type, Plain::rank, home_space<X>>,
                       view<const typename Plain::value_type, Plain::rank, home_space<X>>>>;

template <stored X>
EINLOOM_INLINE constexpr held<X> hold(X&& x) {
  return held<X>(static_cast<X&&>(x));
}

}  // namespace einloom::detail
