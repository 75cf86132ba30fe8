// Checks a random plan's kernels against the graph interpreter, for several layouts and devices.
#pragma once

#include <cstdint>

#include <einloom/plan/window.hpp>

namespace einloom::cases {

using plan_runner = void (*)(const detail::index_values&, const detail::arguments&,
                             const detail::destination*);

void check_plan(std::uint64_t seed, const detail::plan& p, plan_runner run);

}  // namespace einloom::cases
