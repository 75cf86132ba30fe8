// `el::random`, against published answers, JAX's values and the laws of the distributions.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using Catch::Matchers::ContainsSubstring;
using word = std::uint64_t;
constexpr word key = 0x123456789;

word hash(word of, word counter) { return el::detail::apply<el::detail::op::threefry>(of, counter); }

float uniform_at(word of, index_t position) {
  const word bits = hash(of, static_cast<word>(position));
  return static_cast<float>(static_cast<std::uint32_t>(bits ^ bits >> 32) >> 9) * 0x1p-23F;
}

/// Kolmogorov and Smirnov's statistic, which is above 1.95 with a chance of 0.001.
double distance(std::vector<double> values, double (*cumulative)(double)) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double worst = 0, before = 0;
  for (const double x : values) worst = std::max(worst, std::abs(cumulative(x) - (before++ + 0.5) / count));
  return worst * std::sqrt(count);
}

/// Pearson's statistic for equally likely outcomes, in standard deviations above its mean.
template <class Outcome>
double unevenness(const std::map<Outcome, int>& counts, double outcomes) {
  double total = 0, squares = 0;
  for (const auto& [outcome, count] : counts) total += count, squares += 1.0 * count * count;
  return (squares * outcomes / total - total - (outcomes - 1)) / std::sqrt(2 * (outcomes - 1));
}

TEST_CASE("Threefry gives the known answers of Random123") {
  CHECK(hash(0, 0) == 0x6b20015999ba4efe);
  CHECK(hash(~word{0}, ~word{0}) == 0x1cb996fcbb002be7);
  CHECK(hash(0x13198a2e03707344, 0x243f6a8885a308d3) == 0xc4923a9c483df7a0);
}

TEST_CASE("keys and uniform numbers are JAX's") {
  const el::tensor<word, 1> keys = el::random::split(key);
  CHECK((keys.size() == 2 && keys(0) == 0xed9e74c4915cfdd6 && keys(1) == 0xaaef210eb74689b9));
  CHECK(el::random::fold_in(key, 77).item() == 0x9e1928846120db29);
  CHECK(contents(el::random::uniform<float>(key, 2, 3)) ==
        grid(2, 3, {0x1.f30a2p-2, 0x1.da9a8p-4, 0x1.1cb41p-3, 0x1.1000ecp-1, 0x1.2ff59p-2, 0x1.479254p-1}));
  CHECK(contents<double>(el::random::uniform(key, {3})) ==
        line({0x1.db3ce98922b9ep-1, 0x1.55de421d6e8dp-1, 0x1.dcec21c99bc12p-1}));
  CHECK(contents<bool>(el::random::bernoulli(key, {12}, 0.4)) == line({0, 1, 1, 0, 1, 0, 1, 0, 1, 0, 1, 1}));
}

TEST_CASE("empty braces draw one number") {
  CHECK(el::random::uniform<float>(key, {}, 0, 2).item() == 2 * uniform_at(key, 0));
  CHECK(el::random::integers(key, {}, 0, 16).item() == static_cast<index_t>(hash(key, 0) >> 60));
  static_assert(decltype(el::random::normal(key, {}, 0, 1))::rank == 0);
  static_assert(decltype(el::random::bernoulli(key, {}, 0.5))::rank == 0);
}

TEST_CASE("an element depends only on the key and its position") {
  constexpr auto turned = el::fuse([](auto x, auto own) {
    return x + el::transpose(el::random::uniform<float>(own, {x.extent(1), x.extent(0)}));
  });
  auto stored_key = el::full<word>({}, key);
  for (const auto& [rows, columns] : matrix_shapes) {
    const auto at = [&, width = columns](index_t i, index_t j) {
      return uniform_at(stored_key(), i * width + j);
    };
    for (const int threads : {1, 3}) {
      const el::scope options{el::cpu{.threads = threads}};
      CHECK(contents(el::random::uniform<float>(stored_key(), rows, columns)) == grid_of(rows, columns, at));
    }
    const auto x = el::zeros<float>(columns, rows);
    el::tensor<float, 2> y;
    const auto again = el::prepare(y, turned(x, stored_key));
    ++stored_key();
    again.run();
    CHECK(contents(el::transpose(y)) == grid_of(rows, columns, at));
    static_assert(el::kernel_count<decltype(turned(x, stored_key))> == 1);
  }
  CHECK(contents(el::random::uniform<float>(key, 0, 3)) == grid(0, 3, {}));
  CHECK_THROWS_AS(contents(el::random::uniform<float>(key, -1, 3)), el::shape_error);
  // Positions have 64 bits.
  CHECK(el::random::uniform<float>(key, 1 << 20, 1 << 20).at(-1, -1) == uniform_at(key, (1LL << 40) - 1));
}

TEST_CASE("uniform numbers are even, and stay below their upper bound") {
  const auto between = [](float low, float high) {
    return contents(el::random::uniform<float>(key, {50000}, low, high)).values;
  };
  CHECK(distance(between(-1, 3), [](double x) { return (x + 1) / 4; }) < 1.95);
  CHECK(distance(between(-3e38F, 3e38F), [](double x) { return x / 6e38 + 0.5; }) < 1.95);
  // Half of these would round up to the bound.
  CHECK(std::ranges::max(between(1, std::nextafter(1.0F, 2.0F))) == 1);
  CHECK(std::ranges::max(contents<el::bfloat16>(el::random::uniform<el::bfloat16>(key, 5000)).values) ==
        1 - 0x1p-7);
}

TEST_CASE("normal numbers are normal, and neighbours and neighbouring keys are unrelated") {
  const auto bell = [](double x) { return std::erfc(-x / std::sqrt(2.0)) / 2; };
  const auto x = contents(el::random::normal<float>(1, 200000)).values,
             y = contents(el::random::normal<float>(2, 200000)).values;
  CHECK(distance(x, bell) < 1.95);
  // 540 are expected, give or take 23.
  CHECK(std::abs(std::ranges::count_if(x, [](double v) { return std::abs(v) > 3; }) - 540) < 80);
  const double limit = 3.3 * std::sqrt(200000.0);
  CHECK(std::abs(std::inner_product(x.begin() + 1, x.end(), x.begin(), 0.0)) < limit);
  CHECK(std::abs(std::inner_product(x.begin(), x.end(), y.begin(), 0.0)) < limit);

  const el::tensor<double, 1> means{5, -1};
  const el::tensor<double, 2> shifted = el::random::normal(3, {25000, 2}, means, 2);
  std::vector<double> standard;
  for (index_t k = 0; k < shifted.size(); ++k) standard.push_back((shifted.data()[k] - means(k % 2)) / 2);
  CHECK(distance(standard, bell) < 1.95);
  CHECK_THROWS_AS(el::eval(el::random::normal(3, {4, 1}, means, 2)), el::shape_error);
}

TEST_CASE("integers are even over any range") {
  const auto outcomes = [](index_t low, index_t high, auto classify) {
    const el::tensor<index_t, 1> x = el::random::integers(key, {30000}, low, high);
    std::map<index_t, int> counts;
    for (index_t k = 0; k < x.size(); ++k) ++counts[x(k) >= low && x(k) < high ? classify(x(k)) : -99];
    REQUIRE(!counts.contains(-99));
    return counts;
  };
  CHECK(unevenness(outcomes(-3, 34, [](index_t x) { return x; }), 37) < 4);
  CHECK(outcomes(7, 8, [](index_t x) { return x; }).size() == 1);
  // From 64 random bits, a remainder would fail the first of these, and a product the second.
  constexpr index_t third = index_t{1} << 62;
  CHECK(unevenness(outcomes(INT64_MIN, third, [](index_t x) { return x >> 62; }), 3) < 5);
  CHECK(unevenness(outcomes(INT64_MIN, third, [](index_t x) { return (x % 3 + 3) % 3; }), 3) < 5);

  const auto bytes = [](int low, int high) {
    return contents<std::uint8_t>(el::random::integers<std::uint8_t>(key, {4000}, low, high)).values;
  };
  CHECK(std::ranges::max(bytes(0, 256)) == 255);
  CHECK_THROWS_WITH(bytes(0, 257), ContainsSubstring("does not fit"));
  CHECK_THROWS_WITH(bytes(-1, 3), ContainsSubstring("does not fit"));
  CHECK_THROWS_WITH(bytes(3, 3), ContainsSubstring("(3, 3) is empty"));
}

TEST_CASE("a permutation has each integer once") {
  const auto shuffled = [](word own, index_t count) {
    return contents<index_t>(el::random::permutation(own, count)).values;
  };
  for (const index_t count : {0, 1, 2, 37, 1029}) {
    auto values = shuffled(key, count);
    CHECK(std::ranges::is_sorted(values) == (count < 2 || (count == 2 && values[0] == 0)));
    std::ranges::sort(values);
    CHECK(values == line_of(count, [](index_t k) { return k; }).values);
  }
  CHECK_THROWS_AS(shuffled(key, -1), el::shape_error);

  const auto x = sample(1, 5, 3);
  const auto order = shuffled(key, 5);
  CHECK(contents(el::random::permutation(key, x)) == grid_of(5, 3, [&](index_t i, index_t j) {
          return x(static_cast<index_t>(order[static_cast<std::size_t>(i)]), j);
        }));
}

TEST_CASE("all orders are equally likely", "[huge]") {
  std::map<std::vector<double>, int> orders;
  for (word own = 0; own < 2400; ++own) ++orders[contents<index_t>(el::random::permutation(own, 5)).values];
  CHECK(unevenness(orders, 120) < 4);
}

}  // namespace
