// Runs a compiled graph on many extents and layouts, against the graph interpreter.
#pragma once

#include <algorithm>
#include <cstdio>
#include <optional>
#include <string>

#include <einloom/graph/print.hpp>

#include "compiled/cases.hpp"
#include "compiled/extents.hpp"
#include "support/random_memory.hpp"

namespace einloom::detail::testing {

/// The graph's results, unless it reads out of range, or its floats round. Then the order would matter.
inline std::optional<checked_vector<dense_values>> exact_results(graph g, dense_arguments given) try {
  const checked_vector<dense_values> results = interpret(g, given);
  bool has_floats = false;
  const auto widen = [&](dtype& type) {
    if (type != dtype::f32 && type != dtype::c64) return;
    type = type == dtype::f32 ? dtype::f64 : dtype::c128;
    has_floats = true;
  };
  g.nodes.reserve(g.nodes.size());
  for (node& n : g.nodes) widen(n.type);
  for (dense_values& input : given.inputs) widen(input.type);
  if (!has_floats) return results;
  checked_vector<dense_values> wide = interpret(g, given);
  for (index_t r = 0; r < wide.count(); ++r) wide[r].type = results[r].type;
  return difference(wide, results).empty() ? std::optional(results) : std::nullopt;
} catch (const error&) {
  return {};
}

/// Its quotients become results too, as thirds may add up to a whole in one order and not in another.
inline graph with_quotients(graph g) {
  const list<variation> varies = variations(g);
  for (id k = 0; k < g.nodes.size(); ++k) {
    if (g.nodes[k].kind == node_kind::map && g.nodes[k].operation == op::divide && varies[k].scope < 0)
      g.results.push(k);
  }
  return g;
}

inline void separate_results(operand_memory& operands) {
  for (tensor_site& own : operands.results) {
    own.offset = -own.reach().low;
    own.allocation = operands.allocations.count();
    operands.allocations.push_back(bytes::filled(own.reach().size(), filler));
  }
}

/// Changes the alignment of some allocations, by a few of their widest elements.
inline void move_allocations(random_source& random, operand_memory& operands) {
  for (index_t k = 0; k < operands.allocations.count(); ++k) {
    std::vector<tensor_site*> held;
    index_t widest = 0;
    for (auto* sites : {&operands.inputs, &operands.results}) {
      for (tensor_site& own : *sites) {
        if (own.allocation != k) continue;
        held.push_back(&own);
        widest = larger<index_t>(widest, size_of(own.type));
      }
    }
    const index_t shift = widest * random.pick({0, 0, 1, 2, 5});
    bytes& memory = operands.allocations[k];
    memory.insert(memory.begin(), static_cast<std::size_t>(shift), filler);
    for (tensor_site* own : held) own->offset += shift;
  }
}

class graph_check {
 public:
  int calls = 0, refusals = 0, failures = 0;

  explicit graph_check(const compiled_graph& code) : code_(code), own_(case_of(code.seed)) {}

  /// No turn need be smaller than the graph's own operands, which scans within scans can make dear.
  std::uint64_t turns() const {
    random_source unused(0);
    const index_t size = larger<index_t>(extent_walk(unused, own_).original_size(), 1);
    return static_cast<std::uint64_t>(std::clamp<index_t>(20'000'000 / size, 6, 128));
  }

  void run_turn(std::uint64_t turn) {
    random_source random(code_.seed << 24 ^ turn);
    extent_walk walk(random, own_);
    const auto within = [&](index_t most, index_t low, index_t high) {
      return walk.valid(most, [&] { return random.between(low, high); });
    };
    const auto near_vectors = [&] { return (index_t{4} << random.below(5)) + random.between(-1, 1); };
    turn_ = turn;
    switch (turn % 32) {
      case 0:
      case 1:
      case 2: return compare(random, own_.given);
      case 3: return compare(random, within(40'000, 1, 700));
      case 4: return compare(random, within(400'000, 30, random.pick({300, 3000, 100'000})));
      case 5: return expect_refusal(random, walk.invalid());
      default: break;
    }
    switch (random.below(5)) {
      case 0: return compare(random, within(4'000, 0, 3));
      case 1: return compare(random, within(4'000, 1, 4));
      case 2: return compare(random, within(4'000, 1, 9));
      case 3: return compare(random, within(8'000, 1, 40));
      default: return compare(random, walk.valid(12'000, near_vectors));
    }
  }

 private:
  /// Blank values in the shapes of the results.
  checked_vector<dense_values> models_for(const dense_arguments& given) const {
    const graph& g = own_.traced;
    const checked_vector<index_t> uniform = given.uniform_values(g);
    checked_vector<dense_values> models;
    for (const id n : g.results)
      models.emplace_back(g.nodes[n].type, g.rank_of(n),
                          index_values{&g, uniform.data()}.whole(g.nodes[n].shape));
    return models;
  }

  /// What one call leaves.
  struct outcome {
    checked_vector<bytes> memory;
    checked_vector<dense_values> made;  ///< by `eval`
    index_t received = 0;
    std::string thrown{};

    static void receive(void* self, const tensor_data& result) {
      auto& own = *static_cast<outcome*>(self);
      dense_values& to = own.made[own.received++];
      box region{};
      for (int k = 0; k < to.rank; ++k) region[k] = {0, result.shape[k] - 1};
      to = dense_values(to.type, to.rank, region);
      const std::byte* next = result.data;
      for (any_scalar& x : to.items) x = load_element(to.type, std::exchange(next, next + size_of(to.type)));
    }
  };

  outcome call(const operand_memory& operands, const dense_arguments& given, outcome found, route way,
               int threads, int runs) {
    const auto view_of = [&](const tensor_site& own) {
      destination view = own.view;
      view.data = found.memory[own.allocation].data() + own.offset;
      return view;
    };
    std::vector<tensor_data> inputs;
    std::vector<destination> destinations;
    for (const tensor_site& own : operands.inputs) inputs.push_back(view_of(own));
    for (const tensor_site& own : operands.results) destinations.push_back(view_of(own));
    try {
      code_.evaluate({{inputs.data(), given.params.data()},
                      destinations.data(),
                      way,
                      threads,
                      runs,
                      &outcome::receive,
                      &found});
    } catch (const error& e) {
      found.thrown = e.what();
    }
    return found;
  }

  /// A binding is kept, and its later runs take other ways. So the same strides come several times, with
  /// other elements, addresses and overlap.
  void compare(random_source& random, const dense_arguments& first) {
    const layouts allowed =
        random.pick({layouts::contiguous_and_apart, layouts::contiguous, layouts::any, layouts::any});
    const checked_vector<dense_values> models = models_for(first);
    const std::uint64_t layout = random.below<std::uint64_t>(1 << 30);
    for (int round = 0; round < 3; ++round) {
      dense_arguments given = round == 0 ? first : extent_walk(random, own_).refilled(first);
      random_source same(layout);
      operand_memory operands(same, allowed, given, models, own_.widens);
      const bool separates = random.one_in(3);
      if (separates) separate_results(operands);
      move_allocations(random, operands);
      const auto wanted = exact_results(own_.traced, given);
      if (!wanted || (own_.divides && !are_quarters(interpret(with_quotients(own_.traced), given)))) continue;
      const int runs = separates || allowed == layouts::contiguous_and_apart ? random.between(1, 3) : 1;
      for (const int threads : {round == 2 ? 2 : 1, round == 0 ? 1 : 2}) {
        const route way = random.one_in(4) ? own_.other_route : route::assign;
        const outcome found = call(operands, given, {operands.allocations, models}, way, threads, runs);
        ++calls;
        std::string fault = found.thrown;
        if (fault.empty() && way == route::eval) fault = difference(found.made, *wanted);
        if (fault.empty() && !(way == route::eval ? found.memory == operands.allocations
                                                  : operands.holds(found.memory, *wanted)))
          fault = "the memory differs";
        if (!fault.empty())
          return report(operands, way, threads, fault + " in round " + std::to_string(round));
      }
    }
  }

  void expect_refusal(random_source& random, std::optional<dense_arguments> given) {
    if (!given) return;
    const checked_vector<dense_values> models = models_for(own_.given);
    const operand_memory operands(random, layouts::contiguous, *given, models, own_.widens);
    std::string wanted;
    try {
      interpret(own_.traced, *given);
    } catch (const error& e) {
      wanted = e.what();
    }
    const outcome found = call(operands, *given, {operands.allocations, models}, route::assign, 1, 1);
    ++refusals;
    if (found.thrown != wanted || found.memory != operands.allocations)
      report(operands, route::assign, 1,
             "it threw '" + found.thrown + "', and should only throw '" + wanted + "'");
  }

  void report(const operand_memory& operands, route way, int threads, const std::string& fault) {
    if (++failures > 3) return;
    std::string text = "FAILED: seed " + std::to_string(code_.seed) + ", turn " + std::to_string(turn_) +
                       ", by " +
                       (way == route::assign ? "assign"
                        : way == route::eval ? "eval"
                                             : "prepare") +
                       " on " + std::to_string(threads) + " threads: " + fault + "\n";
    for (const auto* sites : {&operands.inputs, &operands.results}) {
      for (const tensor_site& own : *sites) {
        text += (sites == &operands.inputs ? "  input " : "  result ") + std::string(name_of(own.type));
        for (int k = 0; k < own.view.rank; ++k)
          text += " " + std::to_string(own.view.shape[k]) + ":" + std::to_string(own.view.strides[k]);
        text +=
            ", at " + std::to_string(own.offset) + " in allocation " + std::to_string(own.allocation) + "\n";
      }
    }
    if (failures == 1) text += graph_text(own_.traced);
    std::fputs(text.c_str(), stdout);
  }

  compiled_graph code_;
  compiled_case own_;
  std::uint64_t turn_ = 0;
};

}  // namespace einloom::detail::testing
