// Looking at a plan without running it.
#pragma once

#include <type_traits>

#include <einloom/ops/evaluate.hpp>

namespace einloom {
namespace detail {

template <class Source>
using natural_trace_for = natural_trace_step<typename expression_for<Source>::signature>;

template <class Source, class Target>
constexpr const plan& plan_for() {
  static_assert(std::is_same_v<Target, cpu>, "einloom: the target must be el::cpu");
  static_assert(traced_cleanly<natural_trace_for<Source>>());
  return program<natural_trace_for<Source>>::value;
}

}  // namespace detail

/// How many loop nests evaluate an `Expression`. A later release may lower it.
template <class Expression, class Target = cpu>
inline constexpr int kernel_count = detail::plan_for<Expression, Target>().nests.size();

/// How many buffers, beyond its results, grow with the operands. A later release may lower it.
template <class Expression, class Target = cpu>
inline constexpr int temporary_count = detail::plan_for<Expression, Target>().temporary_count();

}  // namespace einloom
