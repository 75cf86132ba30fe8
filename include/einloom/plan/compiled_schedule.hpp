// The steps of `compile.hpp` in one call, for a schedule that is only known at run time.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include <einloom/plan/compile.hpp>

namespace einloom::detail {

/// What the passes made of one traced graph, for one target. Most schedules pin it as an earlier one did.
class pass_memo {
 public:
  /// `asked` has no refusal. The result lasts until the next call.
  const graph& optimised(const graph& traced, const request_list& asked, bool on_gpu) {
    constexpr std::size_t most_kept = 256;
    const std::vector<id> key = pins_of(asked);
    if (const auto known = graphs_.find(key); known != graphs_.end()) return known->second;
    if (graphs_.size() == most_kept) graphs_.clear();
    return graphs_[key] = optimise(pin_requests(
               on_gpu && is_packed_on_cpu(traced) ? without_packing(traced) : traced, asked, on_gpu));
  }

 private:
  /// All that `pin_requests` reads of them.
  static std::vector<id> pins_of(const request_list& asked) {
    std::vector<id> key{asked.requests.size()};
    for (const request& each : asked.requests)
      key.insert(key.end(), {each.swept ? 1 : 0, each.sweep.product.is_given() ? 1 : 0});
    for (const subject& each : asked.subjects)
      key.insert(key.end(), {each.outer, each.inner, each.unrolled, each.value.reduction});
    for (const redirection& each : asked.redirections)
      key.insert(key.end(), {each.reader, each.source, each.copy, each.name});
    return key;
  }

  std::map<std::vector<id>, graph> graphs_;
};

/// There is no plan if there is a refusal.
struct compiled_schedule {
  list<refusal> refusals;
  plan lowered;

  compiled_schedule(const graph& traced, const request_list& asked, id inputs, bool on_gpu,
                    const habits& usual, pass_memo* memo = nullptr)
      : refusals(asked.refusals) {
    if (!refusals.empty()) return;
    pass_memo own;
    const graph& optimised = (memo == nullptr ? own : *memo).optimised(traced, asked, on_gpu);
    const checked_schedule resolved = requested_schedule(optimised, asked, usual);
    refusals = resolved.refusals;
    if (refusals.empty()) lowered = lower(optimised, resolved, inputs);
  }

  /// `given` may address all the graph's names.
  compiled_schedule(const graph& traced, const schedule& given, id inputs, bool on_gpu = false)
      : compiled_schedule(traced, read_directives(traced, given, on_gpu), inputs, on_gpu, {}) {}
};

}  // namespace einloom::detail
