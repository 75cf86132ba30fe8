// `to`: a copy of any operand in another memory space.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/core/create.hpp>
#include <einloom/core/transfer.hpp>
#include <einloom/ops/assign.hpp>

namespace einloom {
namespace detail {

/// Device elements that may be strided, in a file that can have a kernel to put them in order.
template <class X, class Target>
concept gathered_by_kernel = (is_view<X> || is_span<X>)&&X::rank != 0 &&
                             has_device<home_space<X>>&& backend<home_space<X>, Target>::has_kernels;

template <class Space, class Target, class X>
tensor<typename X::value_type, X::rank, Space> gathered(const X& x) {
  using own = memory<home_space<X>>;
  auto dense = [&] {
    const typename own::visit entered(x.data());
    return eval<const X&, Target>(x);
  }();
  if constexpr (std::is_same_v<Space, device>) {
    if (own::is_here(dense.data())) return dense;
  }
  return transferred<Space>(dense);
}

}  // namespace detail

/// A new row-major tensor in `Space`. An expression is evaluated where its operands are. A copy from the host
/// has read `x` when it returns, and a copy to the host waits for the device.
template <class Space, class Target = detail::native, detail::stored_or_lazy X>
auto to(const X& x) {
  static_assert(std::is_same_v<Space, host> || std::is_same_v<Space, device>,
                "einloom: say el::to<el::host> or el::to<el::device>; el::cast<T> changes the element type");
  using from = detail::home_space<X>;
  if constexpr (detail::stored<X>) {
    if constexpr (detail::gathered_by_kernel<X, Target>) {
      if (x.size() != 0 && !detail::is_row_major(detail::internals::layout_of(x)))
        return detail::gathered<Space, Target>(x);
    }
    return detail::transferred<Space>(x);
  } else if constexpr (std::is_same_v<from, Space>) {
    return eval<const X&, Target>(x);
  } else {
    return detail::transferred<Space>(eval<const X&, Target>(x));
  }
}

}  // namespace einloom
