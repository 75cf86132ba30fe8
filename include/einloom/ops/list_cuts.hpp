// `list_cuts`: where a fused function can be cut, and what each cut costs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <einloom/ops/cut.hpp>
#include <einloom/plan/cost.hpp>

namespace einloom {

struct possible_cut {
  std::vector<std::string> names;
  index_t bytes = 0;         ///< of the values that cross
  index_t shared_bytes = 0;  ///< of the tensors among the arguments that both halves read
  index_t flops_before = 0, flops_after = 0;
};

struct cut_list {
  std::vector<possible_cut> cuts;  ///< by rising `flops_before`
  bool exhaustive = true;          ///< false if the function has too many ways to try them all

  /// A line for each cut. It is for people, and may change in any release.
  std::string text() const {
    using detail::amount_text;
    std::string all;
    for (const possible_cut& each : cuts) {
      for (const std::string& name : each.names)
        detail::append(all, {&name == each.names.data() ? "" : ", ", name});
      detail::append(all,
                     {": ", amount_text(each.bytes, "B"), " cross, ", amount_text(each.flops_before, "flop"),
                      " before, ", amount_text(each.flops_after, "flop"), " after"});
      if (each.shared_bytes != 0)
        detail::append(all, {"; both halves read ", amount_text(each.shared_bytes, "B"), " of arguments"});
      all += '\n';
    }
    if (!exhaustive) return all + "there may be more cuts, across more branches\n";
    return cuts.empty() ? "no cut is possible; name values with el::named\n" : all;
  }
};

namespace detail::cutting {

struct named_graph : graph {
  list<naming> namings;

  using lists = members<&graph::terms, &graph::tuples, &graph::scans, &graph::checks, &graph::names,
                        &graph::nodes, &graph::results, &graph::faults, &named_graph::namings>;
};

template <class F, class... Arguments>
struct named_graph_step {
  static constexpr id room = 256;
  static constexpr named_graph make() {
    whole_trace t;
    const auto own = blank_tree<std::tuple<Arguments...>>(t);
    for (const argument& each : arguments_in(own)) t.add_argument(each);
    trace_whole<F>(t, own);
    return {t.finish(), t.namings};
  }
};

/// A front is all that some named values are computed from, of which none is computed from another. So each
/// such set is tried once, the smallest first.
class cut_finder {
 public:
  static constexpr std::size_t most_tries = 10000;

  cut_finder(const named_graph& g, const index_values& values) : graph_(g), values_(values) {
    const list<bool> from_tensors = nodes_from_tensors(g), used = sides(g, g.namings, {}).back;
    for (id name = 0; name < g.names.size(); ++name) {
      list<fault> faults;
      find_crossing(g, g.namings, g.names[name], faults);
      if (const id n = g.namings[name].node; faults.empty() && from_tensors[n] && used[n])
        candidates_.push_back({name, sides(g, g.namings, list<id>(1, name)).front});
    }
  }

  cut_list all() const {
    cut_list found;
    std::vector<std::vector<std::size_t>> sets(1);
    for (std::size_t at = 0; at < sets.size() && found.exhaustive; ++at) {
      for (std::size_t next = at == 0 ? 0 : sets[at].back() + 1; next < candidates_.size(); ++next) {
        const auto related = [&](std::size_t k) { return is_before(k, next) || is_before(next, k); };
        if (std::any_of(sets[at].begin(), sets[at].end(), related)) continue;
        found.exhaustive = sets.size() <= most_tries;
        if (!found.exhaustive) break;
        std::vector<std::size_t> wider = sets[at];
        wider.push_back(next);
        try_front(wider, found.cuts);
        sets.push_back(std::move(wider));
      }
    }
    return found;
  }

 private:
  struct candidate {
    id name;
    list<bool> front;
  };

  id node_of(std::size_t k) const { return graph_.namings[candidates_[k].name].node; }
  bool is_before(std::size_t early, std::size_t late) const {
    return candidates_[late].front[node_of(early)];
  }

  void try_front(const std::vector<std::size_t>& last, std::vector<possible_cut>& cuts) const {
    list<id> inside, cut;
    for (std::size_t k = 0; k < candidates_.size(); ++k) {
      if (std::any_of(last.begin(), last.end(), [&](std::size_t end) { return is_before(k, end); }))
        inside.push(candidates_[k].name);
    }
    const list<bool> read = sides(graph_, graph_.namings, inside).back;
    for (const id name : inside) {
      if (read[graph_.namings[name].node]) cut.push(name);
    }
    const sides split(graph_, graph_.namings, cut);
    if (!is_complete(graph_, split)) return;
    possible_cut made = costs_of(cut, split);
    const auto place = std::partition_point(cuts.begin(), cuts.end(), [&](const possible_cut& other) {
      return other.flops_before <= made.flops_before;
    });
    cuts.insert(place, std::move(made));
  }

  possible_cut costs_of(const list<id>& cut, const sides& split) const {
    possible_cut made;
    for (const id name : cut) {
      const id n = graph_.namings[name].node;
      made.names.emplace_back(graph_.names[name]);
      kernel_cost::add(made.bytes, elements_of(n), size_of(graph_.nodes[n].type));
    }
    for (id n = 0; n < graph_.nodes.size(); ++n) {
      const node& own = graph_.nodes[n];
      if (own.kind == node_kind::input && split.on_both(n))
        kernel_cost::add(made.shared_bytes, elements_of(n), size_of(own.type));
      if (split.front[n]) kernel_cost::add(made.flops_before, flops_of(n), runs_of(n));
      if (split.back[n] && split.received[n] == none)
        kernel_cost::add(made.flops_after, flops_of(n), runs_of(n));
    }
    return made;
  }

  index_t elements_of(id n) const {
    const dims shape = graph_.shape_of(n);
    index_t count = 1;
    for (int k = 0; k < shape.size; ++k) count = saturating_multiply(count, values_[shape[k]]);
    return count;
  }

  /// By the rules of `explain`, but of the function as it is written.
  index_t flops_of(id n) const {
    const node& own = graph_.nodes[n];
    if (reduces(own) || own.kind == node_kind::scatter) return elements_of(own.arguments[0]);
    if (own.kind != node_kind::map || own.uniform) return 0;
    instruction applied;
    applied.kind = code_kind::apply;
    applied.operation = own.operation;
    return saturating_multiply(elements_of(n), detail::flops_of(applied));
  }

  index_t runs_of(id n) const {
    index_t count = 1;
    for (id scan = varies_[n].scope; scan >= 0; scan = graph_.scans[scan].parent)
      count = saturating_multiply(count, values_[graph_.scans[scan].count]);
    return count;
  }

  const named_graph& graph_;
  index_values values_;
  list<variation> varies_ = variations(graph_);
  std::vector<candidate> candidates_;
};

/// The shapes and scalars of some arguments. Each has the same position in both.
struct argument_sizes {
  std::vector<tensor_data> tensors;
  std::vector<any_scalar> scalars;

  template <class Leaf>
  void operator()([[maybe_unused]] const Leaf& leaf) {
    if constexpr (element<Leaf>) {
      tensors.emplace_back();
      scalars.push_back(to_scalar(leaf));
    } else if constexpr (stored_or_lazy<Leaf>) {
      const auto shape = leaf.shape();
      std::copy(shape.begin(), shape.end(), tensors.emplace_back().shape);
      scalars.emplace_back();
    }
  }

  cut_list cuts_of(const named_graph& g) const {
    std::vector<index_t> storage(static_cast<std::size_t>(g.terms.size()));
    return cut_finder(g, checked_values(g, {tensors.data(), scalars.data()}, storage.data())).all();
  }
};

}  // namespace detail::cutting

/// The complete cuts of `f`, with their costs on these arguments. It checks their shapes, and reads no
/// element.
template <detail::cutting::fused_function F, class... Arguments>
cut_list list_cuts(F f, const Arguments&... arguments) {
  if constexpr (!std::is_same_v<decltype(f(arguments...)), int>) {
    using step =
        detail::cutting::named_graph_step<F,
                                          typename detail::parameter_for<false, const Arguments&>::type...>;
    if constexpr (detail::traced_cleanly<step>()) {
      detail::cutting::argument_sizes sizes;
      (detail::for_each_leaf(arguments, sizes), ...);
      return sizes.cuts_of(detail::compact<step>);
    }
  }
  return {};
}

}  // namespace einloom
