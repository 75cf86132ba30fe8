// Looking at a plan without running it.
#pragma once

#include <string>
#include <type_traits>

#include <einloom/graph/dot.hpp>
#include <einloom/ops/evaluate.hpp>
#include <einloom/plan/explain.hpp>

namespace einloom {
namespace detail {

template <class Source>
using natural_trace_for = natural_trace_step<typename expression_for<Source>::signature>;

/// The trace to plan from. After an error it is one that gives no more.
template <class Source, class Build>
constexpr auto checked_trace() {
  using trace = natural_trace_for<Source>;
  if constexpr (traced_cleanly<trace>()) {
    if constexpr (accept_schedule(judge_schedule<trace, cpu_processor<Build>>())) {
      return std::type_identity<directed_step<trace, cpu_processor<Build>>>{};
    } else {
      return std::type_identity<trace>{};
    }
  } else {
    return std::type_identity<trace>{};
  }
}

template <class Source, class Build>
using checked_trace_for = typename decltype(checked_trace<Source, Build>())::type;

template <class Source, class Target, class Build>
constexpr const plan& plan_for() {
  static_assert(std::is_same_v<Target, cpu>, "einloom: the target must be el::cpu");
  return program<checked_trace_for<Source, Build>>::value;
}

/// Checks the shapes of `source` as evaluation does, and returns `show(values, arguments)`.
template <class Build, class Source, class Show>
std::string inspected(Source&& source, Show show) {
  constexpr const plan& p = plan_for<Source, cpu, Build>();
  const expression_for<Source>& e = as_expression(static_cast<Source&&>(source));
  const erased<expression_for<Source>> operands(e);
  index_t storage[p.terms.size()];
  return show(checked_values(p, operands.all(), storage), operands.all());
}

}  // namespace detail

/// How many loop nests evaluate an `Expression`. A later release may lower it.
template <class Expression, class Target = cpu, class Build = detail::native>
inline constexpr int kernel_count = detail::plan_for<Expression, Target, Build>().nests.size();

/// How many buffers, beyond its results, grow with the operands. A later release may lower it.
template <class Expression, class Target = cpu, class Build = detail::native>
inline constexpr int temporary_count = detail::plan_for<Expression, Target, Build>().temporary_count();

/// How `source` would be evaluated: its kernels, loops and code, what is stored and why, and what it costs.
/// It reads no element. The text is for people, and may change in any release.
template <detail::stored_or_lazy Source, class Build = detail::native>
std::string explain(Source&& source) {
  using trace = detail::checked_trace_for<Source, Build>;
  return detail::inspected<Build>(static_cast<Source&&>(source), [](const auto& values, const auto& given) {
    return detail::explain_plan(detail::compact<detail::optimised_step<trace>>, detail::program<trace>::value,
                                values, given, detail::cpu_caches());
  });
}

/// The graph of `source` after the passes, in Graphviz's DOT language.
template <detail::stored_or_lazy Source, class Build = detail::native>
std::string to_dot(Source&& source) {
  using trace = detail::checked_trace_for<Source, Build>;
  return detail::inspected<Build>(static_cast<Source&&>(source), [](const auto& values, const auto&) {
    return detail::graph_dot(detail::compact<detail::optimised_step<trace>>, values.uniform,
                             detail::storing_kernels(detail::compact<detail::schedule_step<trace>>));
  });
}

}  // namespace einloom
