// What the CPU's tests of the models share. Each includes an example program, so that a model is compiled
// once.
#pragma once

#include <filesystem>
#include <iostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <einloom/io/safetensors.hpp>

#include "models/allocations.hpp"
#include "models/cases.hpp"

namespace model_checks {

/// Evaluates through `prepare`, and checks the use of memory.
struct prepared_on {
  int threads;

  void operator()(auto&& destination, const auto& e) const {
    const auto unprepared = allocations();
    const auto prepared = el::prepare(destination, e, el::cpu{.threads = threads});
    // OpenMP allocates when it starts its threads.
    if (threads > 1) prepared.run();
    const auto before = allocations();
    prepared.run();
    prepared.run();
    const auto after = allocations();
    CHECK((!before || before > unprepared));
    CHECK(after == before);
    const auto figures = el::detail::measure(e);
    CHECK(4 * figures.arena_bytes <= 5 * figures.live_bytes);
  }
};

struct outcome {
  int status;
  std::string text;  ///< both output and errors

  bool failed_with(const std::string& part) const { return status == 1 && text.find(part) != text.npos; }
};

inline outcome run_example(int (*example)(int, char**), std::vector<std::string> arguments = {}) {
  arguments.insert(arguments.begin(), "example");
  std::vector<char*> words;
  for (std::string& argument : arguments) words.push_back(argument.data());
  const std::ostringstream text;
  auto *const output = std::cout.rdbuf(text.rdbuf()), *const errors = std::cerr.rdbuf(text.rdbuf());
  const int status = example(static_cast<int>(words.size()), words.data());
  std::cout.rdbuf(output);
  std::cerr.rdbuf(errors);
  UNSCOPED_INFO(text.str());
  return {status, text.str()};
}

/// A source of made-up weights that also keeps them, under the names that `spell` gives. It leaves out those
/// whose name becomes empty, and makes the one called `shortened` too short.
struct recorder {
  std::vector<el::named_tensor>& kept;
  std::string (*spell)(std::string);
  std::string shortened = {};

  template <std::size_t Rank>
  el::tensor<float, Rank> operator()(const std::string& name, std::array<index_t, Rank> shape) const {
    auto values = models::made_up{}(name, shape);
    shape[0] -= name == shortened ? 1 : 0;
    if (!spell(name).empty()) kept.emplace_back(spell(name), models::made_up{}(name, shape));
    return values;
  }
};

inline std::string as_it_is(std::string name) { return name; }

}  // namespace model_checks
