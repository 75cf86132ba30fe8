// `to`: a copy of any operand in another memory space.
#pragma once

#include <cstddef>
#include <type_traits>

#include <einloom/core/create.hpp>
#include <einloom/core/transfer.hpp>
#include <einloom/ops/assign.hpp>

namespace einloom {

/// A new row-major tensor in `Space`. An expression is evaluated where its operands are. A copy from the host
/// has read `x` when it returns, and a copy to the host waits for the device.
template <class Space, class Target = detail::native, detail::stored_or_lazy X>
auto to(const X& x) {
  static_assert(std::is_same_v<Space, host> || std::is_same_v<Space, device>,
                "einloom: say el::to<el::host> or el::to<el::device>; el::cast<T> changes the element type");
  using from = detail::home_space<X>;
  if constexpr (detail::stored<X>) {
    return detail::transferred<Space>(x);
  } else if constexpr (std::is_same_v<from, Space>) {
    return eval<const X&, Target>(x);
  } else {
    return detail::transferred<Space>(eval<const X&, Target>(x));
  }
}

}  // namespace einloom
