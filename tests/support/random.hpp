// Seeded choices, and the seeds that a test runs. A seed repeats its case under one compiler, as the order
// in which arguments are evaluated is left open.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <initializer_list>

#include <einloom/graph/list.hpp>
#include <einloom/tune/dice.hpp>

namespace einloom::detail::testing {

class random_source {
 public:
  explicit random_source(std::uint64_t seed) : dice_(tuning::dice(seed).bits()) {}

  /// From `low` to `high`, both included.
  template <class T>
  T between(T low, T high) {
    return low + static_cast<T>(dice_.bits() % static_cast<std::uint64_t>(high - low + 1));
  }
  template <class T>
  T below(T count) {
    return between<T>(0, count - 1);
  }
  bool one_in(int count) { return below(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }

  dims permutation(int size) {
    dims order;
    for (int k = 0; k < size; ++k) {
      const int other = below(k + 1);
      order.push(k);
      order[k] = order[other];
      order[other] = k;
    }
    return order;
  }

 private:
  tuning::dice dice_;
};

inline std::uint64_t from_environment(const char* name, std::uint64_t otherwise) {
  const char* const text = std::getenv(name);
  return text == nullptr ? otherwise : std::strtoull(text, nullptr, 10);
}

/// Calls `run(seed)` for `count` seeds times EINLOOM_TEST_SCALE, from EINLOOM_TEST_SEED on.
template <class Run>
void for_each_seed(std::uint64_t count, Run run) {
  const std::uint64_t first = from_environment("EINLOOM_TEST_SEED", 0);
  const std::uint64_t last = first + count * from_environment("EINLOOM_TEST_SCALE", 1);
  for (std::uint64_t seed = first; seed < last; ++seed) run(seed);
}

}  // namespace einloom::detail::testing
