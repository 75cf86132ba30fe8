// Evaluating changes no shared state, and the number of threads changes no bit of a result.
#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using el::axis;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

/// Its sums round, so their order shows.
matrix inexact(index_t rows, index_t columns) {
  matrix x = sample(1, rows, columns);
  for (index_t k = 0; k < x.size(); ++k) x.data()[k] *= 0.1F + static_cast<float>(k % 97);
  return x;
}

auto centred(const matrix& x) { return x - el::mean(x, axis<0>); }

TEST_CASE("several threads evaluate one const expression") {
  const auto e = centred(inexact(301, 259));
  const array expected = contents(e);
  std::vector<matrix> results(4);
  std::vector<std::thread> threads;
  for (matrix& result : results) {
    threads.emplace_back([&e, &result] {
      const el::scope serial{el::cpu{.threads = 1}};
      for (int repeat = 0; repeat < 10; ++repeat) result = +e;
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const matrix& result : results) CHECK(contents(result) == expected);
}

TEST_CASE("the number of threads changes no bit") {
  for (const auto& [rows, columns] : {std::pair{700, 901}, {200003, 3}, {2, 300007}}) {
    const matrix x = inexact(rows, columns);
    const auto results_with = [&](int threads) {
      const el::scope options{el::cpu{.threads = threads}};
      return std::vector{
          contents(el::sum(x)), contents(el::var(x, axis<0>)),    contents(el::sum(x, axis<1>)),
          contents(centred(x)), contents(el::cumsum(x, axis<1>)), contents<index_t>(el::argmax(x))};
    };
    const auto serial = results_with(1);
    CHECK(results_with(2) == serial);
    CHECK(results_with(3) == serial);
  }
}

TEST_CASE("the threads of a subprogram serve every step, and pass on what one of them throws") {
  constexpr auto shuffled = el::fuse([](auto x, auto rows) {
    return el::scan([](auto now, auto order) { return el::tuple(el::take(now, order, axis<0>) + 1, el::_); },
                    x, rows);
  });
  constexpr index_t count = 2000;
  const matrix x = sample(1, count, 300);
  auto rows = el::empty<index_t>(3, count);
  for (index_t k = 0; k < rows.size(); ++k) rows.data()[k] = (k + 7) % count;
  matrix y;
  const auto steps = el::prepare(y, shuffled(x, rows), el::cpu{.threads = 3});
  for (const index_t faulty : {index_t{0}, count - 1}) {
    const index_t before = std::exchange(rows(1, faulty), count);
    CHECK_THROWS_AS(steps.run(), el::index_error);
    rows(1, faulty) = before;
    steps.run();
    CHECK(contents(y) ==
          grid_of(count, 300, [&](index_t i, index_t j) { return x((i + 21) % count, j) + 3; }));
  }
}

std::atomic<bool> ran_elsewhere;
thread_local bool is_caller = false;
constexpr auto watched = el::elementwise<"watched">([](float x) {
  if (!is_caller) ran_elsewhere = true;
  return x;
});

bool uses_other_threads(const el::cpu& options = {}) {
  vector y;
  is_caller = true;
  ran_elsewhere = false;
  el::assign(y, watched(el::zeros<float>(4000000)), options);
  return ran_elsewhere;
}

TEST_CASE("a scope sets the options until it ends, and a call overrides them") {
#ifdef _OPENMP
  constexpr bool threaded = true;
#else
  constexpr bool threaded = false;
#endif
  const el::scope outer{el::cpu{.threads = 2}};
  {
    const el::scope inner{el::cpu{.threads = 1}};
    CHECK(!uses_other_threads());
    CHECK(uses_other_threads({.threads = 2}) == threaded);
  }
  CHECK(uses_other_threads() == threaded);
}

#ifdef _OPENMP
TEST_CASE("evaluation works inside a parallel region") {
  const matrix x = inexact(700, 901);
  std::vector<matrix> results(3);
#pragma omp parallel for num_threads(3)
  for (std::size_t k = 0; k < 3; ++k) el::assign(results[k], centred(x), el::cpu{.threads = 2});
  for (const matrix& result : results) CHECK(contents(result) == contents(centred(x)));
}
#endif

}  // namespace
