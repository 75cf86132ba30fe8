// Fold stages, in every layout of threads.
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include "cuda/cases.hpp"

using namespace einloom::cases;
using el::_;
using el::axis;
using el::index_t;

namespace {

using matrix = el::view<float, 2, el::device>;

constexpr auto statistics = el::fuse([](auto x) {
  return std::tuple(el::mean(x, axis<1>), el::var(x, axis<1>), el::argmax(x, axis<1>), el::min(x, axis<1>));
});

/// The results that need no further work are folded apart from the others.
constexpr std::size_t sweeps = 2;

matrix transposed(const matrix& x) { return el::transpose(x); }

/// Rows of one length: dense, down the columns, misaligned, and backwards with gaps.
template <class Visit>
void for_each_layout(index_t rows, index_t terms, Visit visit) {
  const note shape("%d rows of %d", static_cast<int>(rows), static_cast<int>(terms));
  visit(matrix(random_tensor<float>(1, {rows, terms}, 99, 101)));
  visit(transposed(random_tensor<float>(2, {terms, rows})));
  if (rows * terms > 6000) return;
  auto wider = random_tensor<float>(3, {rows, 2 * terms + 4});
  visit(wider.slice(_, el::range(1, terms + 1)));
  visit(wider.slice(_, el::range(0, terms)));
  visit(wider.slice(el::range(_, _, -1), el::range(2 * terms - 1, _, -2)));
}

el::cuda::tensor<float, 2> on_device(const el::tensor<float, 2>& x) { return el::to<el::device>(x); }

}  // namespace

CASE("several folds of rows, in each layout") {
  const fewer_multiprocessors small(1);
  const index_t shapes[][2] = {{1, 1},   {70, 1},  {1, 70},   {133, 3},  {67, 4},
                               {65, 8},  {40, 10}, {37, 24},  {33, 31},  {5, 64},
                               {9, 130}, {3, 516}, {132, 40}, {2, 2051}, {8, 1100}};
  for (const auto& shape : shapes)
    for_each_layout(shape[0], shape[1], [](const matrix& x) { CHECK(matches(statistics(x))); });
}

CASE("a fold and the work on its result are one launch, or two if blocks share a row") {
  const fewer_multiprocessors small(2);
  const auto check = [](const matrix& x, std::size_t launches) {
    auto results = el::eval(statistics(x));
    auto& [mean, variance, first, least] = results;
    const auto destinations = el::tie(mean, variance, first, least);
    el::assign(destinations, statistics(x));
    CHECK(matches(results, statistics(x)));
    const without_subprograms apart;
    CHECK(launches_of([&] { el::assign(destinations, statistics(x)); }).are(launches * sweeps));
    CHECK(matches(results, statistics(x)));
  };
  check(random_tensor<float>(1, {4, 500}), 1);
  check(random_tensor<float>(2, {2, 33001}), 2);
  check(transposed(random_tensor<float>(3, {4100, 12}, 99, 101)), 2);
  check(transposed(random_tensor<float>(4, {9000, 3})), 2);
}

CASE("the first of equal extremes is found, and NaN beats them") {
  const fewer_multiprocessors small(2);
  constexpr index_t length = 33000;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  auto x = el::full<float>({3, length}, -infinity);
  for (index_t at = 8191; at < length; at += 1021) x(1, at) = x(2, at) = 5;
  x(2, 20003) = x(2, 20004) = x(2, 31000) = std::nanf("");
  const auto [mean, variance, first, least] = el::eval(statistics(on_device(x)));
  CHECK(doubles_of(first) == std::vector<double>{0, 8191, 20003});
  CHECK(std::isnan(doubles_of(least)[2]));
}

CASE("a variance survives a large mean, and a first term far from it") {
  const fewer_multiprocessors small(1);
  auto x = el::to<el::host>(random_tensor<float>(1, {2, 20000}, 1e4, 1e4 + 2));
  x(1, 0) = 0;
  std::vector<double> wanted;
  for (index_t row = 0; row < 2; ++row) {
    double mean = 0, squares = 0;
    for (index_t k = 0; k < 20000; ++k) mean += x(row, k) / 20000.0;
    for (index_t k = 0; k < 20000; ++k) squares += (x(row, k) - mean) * (x(row, k) - mean);
    wanted.push_back(squares / 20000);
  }
  const auto [mean, variance, first, least] = el::eval(statistics(on_device(x)));
  CHECK(close(variance, wanted, {2e-6, 0}));
}

CASE("any two axes of four, with operands that broadcast") {
  const fewer_multiprocessors small(1);
  using block = el::view<float, 4, el::device>;
  const auto check = [](const block& a, const block& b) {
    CHECK(matches(el::sum(el::abs(a - b), el::axes<1, 3>)));
  };
  const index_t shapes[][4] = {{3, 5, 7, 8}, {1, 40, 1, 20}, {2, 1, 33, 3},
                               {5, 6, 1, 1}, {2, 0, 3, 4},   {0, 2, 3, 4}};
  for (const auto& n : shapes) {
    const note shape("%d x %d x %d x %d", int(n[0]), int(n[1]), int(n[2]), int(n[3]));
    auto a = random_tensor<float>(1, {n[0], n[1], n[2], n[3]});
    check(a, random_tensor<float>(2, {n[0], n[1], n[2], n[3]}));
    check(a, random_tensor<float>(3, {1, n[1], n[2], 1}));
    check(el::transpose(random_tensor<float>(4, {n[3], n[2], n[1], n[0]})),
          random_tensor<float>(5, {1, 1, 1, 1}));
  }
}

CASE("a long sum does not drift, and repeats bit for bit") {
  const fewer_multiprocessors small(1);
  const auto tenth = el::full<float, el::device>({1, 1, 1, 1}, 0.1F),
             zeros = el::zeros<float, el::device>({1, 500, 1, 1});
  auto total = el::eval(el::sum(el::abs(el::broadcast_to(tenth, {1, 1, 1, 1000}) - zeros), el::axes<1, 3>));
  CHECK(close(total, {double{0.1F} * 5e5}, {1e-6, 0}));
  const auto a = random_tensor<float>(1, {1, 3, 2, 12001}), b = random_tensor<float>(2, {1, 1, 1, 1});
  const auto distance = el::sum(el::abs(a - b), el::axes<1, 3>);
  CHECK(doubles_of(el::eval(distance)) == doubles_of(el::eval(distance)));
}

CASE("narrow elements") {
  for (const index_t terms : {5, 64, 301}) {
    const auto bytes = random_tensor<std::int8_t>(1, {35, terms}, -128, 127);
    CHECK(matches(el::max(bytes, axis<0>)));
    CHECK(matches(el::max(el::transpose(bytes), axis<0>)));
  }
}

CASE("complex numbers") {
  const auto z = random_tensor<std::complex<float>>(1, {3, 150}, 0.6, 0.8);
  constexpr auto both =
      el::fuse([](auto x) { return std::tuple(el::prod(x, axis<1>), el::argmin(x, axis<1>)); });
  CHECK(matches(both(z), 1e-4));
}

CASE("guards, lookups and ranges of terms") {
  constexpr auto below = el::fuse([](auto x, auto order) {
    const auto padded = el::pad(el::take(x, order, axis<1>), 1);
    return el::compute(padded.extent(0), [&](auto i) {
      return el::sum_over(el::minimum(i + 1, padded.extent(1)), [&](auto j) { return padded(i, j); });
    });
  });
  const auto x = random_tensor<double>(1, {45, 20});
  CHECK(matches(below(x, random_tensor<std::int32_t>(2, {37}, -20, 19))));
  CHECK(throws<el::index_error>("20", [&] {
    el::eval(below(x, el::full<std::int32_t, el::device>({3}, 20)));
    el::sync();
  }));
}

CASE("a fold beside a store, whose shapes may turn out to differ") {
  constexpr auto update = el::fuse([](auto x, auto y) { return std::tuple(x * 2, el::prod(y)); });
  for (const index_t length : {0, 1, 77, 300})
    CHECK(matches(update(random_tensor<double>(1, {300}), random_tensor<double>(2, {length}, 0.9, 1.1))));
}

CASE("positions that need 64 bits") {
  // Only the pages that are touched are ever mapped.
  constexpr index_t far = index_t{1} << 31;
  auto bytes = el::empty<std::int8_t, el::device>({2, far + 64});
  auto ends = bytes.slice(_, el::range(far - 6, _));
  el::assign(ends, random_tensor<std::int8_t>(1, {2, 70}, -128, 127));
  const auto near = el::eval(ends);
  CHECK(matches(el::eval(el::max(ends, axis<0>)), el::max(near, axis<0>)));
  CHECK(matches(el::eval(el::max(el::transpose(ends), axis<0>)), el::max(el::transpose(near), axis<0>)));
}
