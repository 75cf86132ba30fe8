// Sorting, selecting and searching, against `std::stable_sort` and plain loops.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"
#include "support/sorting.hpp"

namespace {

using namespace support;
using Catch::Matchers::ContainsSubstring;
using el::_;
using el::axis;
using matrix = el::view<const float, 2>;
using vector = el::tensor<float, 1>;
using indices = el::tensor<index_t, 1>;

/// Matrices of many shapes and strides, with ties, and in every other one NaNs.
template <class Check>
void for_each_matrix(Check check) {
  const std::pair<index_t, index_t> shapes[] = {{0, 3},  {3, 0},   {1, 1},   {2, 3},
                                                {37, 1}, {19, 18}, {5, 300}, {700, 35}};
  std::uint32_t seed = 0;
  for (const auto& shape : shapes) {
    const index_t rows = shape.first, columns = shape.second;
    for (int layout = 0; layout < 4; ++layout) {
      CAPTURE(rows, columns, layout);
      auto x =
          layout == 1 ? sample(++seed, columns, rows) : sample(++seed, rows, columns * (layout == 2 ? 2 : 1));
      for (index_t k = 2; k < x.size() && layout % 2 == 1; k += 23) x.data()[k] = not_a_number;
      check(layout == 1   ? matrix(el::transpose(x))
            : layout == 2 ? matrix(x.slice(_, el::range(_, _, -2)))
                          : matrix(x));
    }
  }
}

/// The first `count` indices that sort each row, and the elements there.
std::pair<array, array> sorted_rows(const matrix& x, index_t count, bool descending) {
  array order{{x.extent(0), count}, {}}, values = order;
  for (index_t i = 0; i < x.extent(0) && count != 0; ++i) {
    const auto own = stable_indices(&x(i, 0), x.extent(1), descending, x.strides()[1]);
    for (index_t j = 0; j < count; ++j) {
      order.values.push_back(static_cast<double>(own.data()[j]));
      values.values.push_back(x(i, own.data()[j]));
    }
  }
  return {order, values};
}

TEST_CASE("sort, argsort and top_k take any axis and strides") {
  for_each_matrix([](const matrix& x) {
    const index_t n = x.extent(1), k = (n + 2) / 3;
    const matrix turned = el::transpose(x);
    CHECK(contents(el::sort(x)) == sorted_rows(x, n, false).second);
    CHECK(contents<index_t>(el::transpose(el::eval(el::argsort(turned, axis<0>, el::descending)))) ==
          sorted_rows(x, n, true).first);
    const auto [values, places] = el::eval(el::top_k(x, k));
    CHECK(contents(values) == sorted_rows(x, k, true).second);
    CHECK(contents<index_t>(places) == sorted_rows(x, k, true).first);
    CHECK(contents(el::transpose(el::sort(turned, el::runtime_axis(-2)))) == sorted_rows(x, n, false).second);
  });
  const el::tensor<float, 2> x{{3, 1, 2}, {0, 5, 4}};
  CHECK_THROWS_WITH(el::eval(el::top_k(matrix(x), index_t{4})), ContainsSubstring("top_k: k must be from 0"));
  CHECK_THROWS_AS(el::eval(el::top_k(matrix(x), index_t{-1})), el::shape_error);
  CHECK_THROWS_AS(el::sort(matrix(x), el::runtime_axis(2)), el::index_error);
}

TEST_CASE("a sort may write over its operand, with any number of threads, in a workspace", "[cpu]") {
  auto x = sample(1, 600, 70);
  const array wanted = sorted_rows(el::transpose(x), 600, false).second;
  const el::cpu threads{.threads = 3};
  std::vector<std::byte> workspace(el::workspace_bytes(x, el::sort(x, axis<0>), threads));
  el::assign(x, el::sort(x, axis<0>), el::cpu{.threads = 3, .workspace = workspace});
  CHECK(contents(el::transpose(x)) == wanted);
}

TEST_CASE("partition and argpartition put one element in its place") {
  const vector x = sample(3, 999);
  const array sorted = sorted_rows(el::reshape(x, 1, -1), 999, false).second;
  for (const index_t given : {0, 400, -1}) {
    const index_t place = (given + 999) % 999;
    const auto [values, order] = el::eval(el::tuple(el::partition(x, given), el::argpartition(x, given)));
    const double pivot = sorted.values.data()[place];
    std::vector<int> seen(999);
    for (index_t k = 0; k < 999; ++k) {
      for (const double own : {values(k), x(order(k))})
        REQUIRE((k < place ? own <= pivot : k > place ? own >= pivot : own == pivot));
      REQUIRE(++seen.data()[order(k)] == 1);
    }
  }
  CHECK_THROWS_AS(el::partition(x, 999).shape(), el::index_error);
}

/// Of each row of `x`, by NumPy's linear rule.
double quantile_of_row(const array& sorted, index_t row, double q, bool skips) {
  const double* const line = sorted.values.data() + row * sorted.shape[1];
  const index_t count = std::count_if(line, line + sorted.shape[1], [](double x) { return x == x; });
  if (count == 0 || (!skips && count != sorted.shape[1])) return not_a_number;
  const double place = q * static_cast<double>(count - 1);
  const auto lower = static_cast<index_t>(place);
  return std::lerp(line[lower], line[std::min(lower + 1, count - 1)], place - std::floor(place));
}

TEST_CASE("medians and quantiles interpolate, and keep or skip NaN") {
  const double shares[] = {30, 100, 0, 99};
  for_each_matrix([&](const matrix& x) {
    const array sorted = sorted_rows(x, x.extent(1), false).second;
    CHECK(contents(el::median(x, axis<1>)) ==
          line_of(x.extent(0), [&](index_t i) { return quantile_of_row(sorted, i, 0.5, false); }));
    array wanted = grid_of(4, x.extent(0), [&](index_t k, index_t i) {
      return quantile_of_row(sorted, i, shares[k] / 100, true);
    });
    wanted.shape = {4, 1, x.extent(0)};
    CHECK(contents<double>(el::nanpercentile(el::transpose(x), shares, axis<0>, el::keepdims)) ==
          wanted.within(1e-12, 1e-12));
  });
  const auto x = sample(1, 2, 3);
  CHECK(el::median(x.slice(1, 2)).item() == x(1, 2));
  CHECK_THROWS_WITH(el::quantile(x, 1.5), ContainsSubstring("q must be from 0 to 1"));
  CHECK_THROWS_AS(el::eval(el::nanpercentile(matrix(x), {1, 2, 3, -4}, axis<0>, el::keepdims)), el::error);
}

TEST_CASE("searchsorted and isin place NaN last, and compare in a type that holds both sides") {
  for (const index_t length : {0, 1, 2, 7, 100}) {
    vector sorted = sample(5, length), values = sample(6, 45);
    values(0) = not_a_number;
    if (length > 2) sorted(1) = not_a_number;
    std::sort(sorted.data(), sorted.data() + length, sorts_before<float>);
    const float *first = sorted.data(), *last = first + length;
    const auto [left, right, found] = el::eval(el::tuple(el::searchsorted(sorted, values),
                                                         el::searchsorted(sorted, values, el::side::right),
                                                         el::isin(values, el::flip(sorted))));
    for (index_t k = 0; k < 45; ++k) {
      REQUIRE(left(k) == std::lower_bound(first, last, values(k), sorts_before<float>) - first);
      REQUIRE(right(k) == std::upper_bound(first, last, values(k), sorts_before<float>) - first);
      REQUIRE(found(k) == (std::find(first, last, values(k)) != last));
    }
  }
  const indices large{(1 << 24) + 1, 0, 1 << 24};
  CHECK(el::searchsorted(large, 0x1p24F, el::side::right, indices{1, 2, 0}).item() == 2);
  const el::tensor<std::uint64_t, 1> hashes{UINT64_MAX, 1ULL << 62, (1ULL << 62) + 1};
  CHECK(contents<bool>(el::isin(hashes, index_t{1} << 62)) == line({0, 1, 0}));
  CHECK(contents<bool>(el::isin(hashes, index_t{-1})) == line({0, 0, 0}));
  CHECK_THROWS_AS(el::searchsorted(large, 1, indices{1, 2}).shape(), el::shape_error);
}

TEST_CASE("sorts fuse with their neighbours, and have derivatives") {
  constexpr auto score = el::fuse([](auto x) {
    const auto least = el::top_k(x * 2, x.extent(0) / 2, el::smallest);
    return el::sum(std::get<0>(least)) + 10 * el::sort(x)(3) + 100 * el::median(x);
  });
  const auto [value, slope] = el::eval(el::value_and_grad(score)(vector{4, 1, 3, 1}));
  CHECK(value.item() == 4 + 40 + 200);
  CHECK(contents(slope) == line({10, 2, 50, 52}));
}

TEST_CASE("masks select and place elements") {
  for_each_matrix([](const matrix& x) {
    const el::tensor<bool, 2> mask = x > 1;
    std::vector<double> places, chosen, columns, replaced;
    for (index_t i = 0; i < x.extent(0); ++i) {
      for (index_t j = 0; j < x.extent(1); ++j) {
        replaced.push_back(mask(i, j) ? static_cast<double>(chosen.size() % 3) : x(i, j));
        if (!mask(i, j)) continue;
        places.insert(places.end(), {static_cast<double>(i), static_cast<double>(j)});
        columns.push_back(static_cast<double>(j));
        chosen.push_back(x(i, j));
      }
    }
    CHECK(contents<index_t>(el::argwhere(mask)) == grid(std::ssize(chosen), 2, places));
    CHECK(contents<index_t>(el::where(mask)[1]) == line(columns));
    CHECK(contents(x[mask]) == line(chosen));
    el::tensor<float, 2> y = x;
    el::place(y, mask, vector{0, 1, 2});
    CHECK(contents(y) == grid(x.extent(0), x.extent(1), replaced));
  });
  const el::tensor<float, 2> x{{1, 2, 3}, {4, 5, 6}};
  CHECK_THROWS_WITH(matrix(x)[el::ones<bool>(3, 2)],
                    ContainsSubstring("a mask of shape (3, 2) does not match"));
  CHECK(contents(el::compress(el::tensor{false, true}, x, axis<1>)) == grid(2, 1, {2, 5}));
  const el::fixed<float, 2> pair{7, 8};
  CHECK(contents(pair[el::tensor{false, true}]) == line({8}));
  CHECK_THROWS_AS(el::compress(el::ones<bool>(4), x, axis<1>), el::index_error);
  CHECK(contents(el::repeat(x, indices{2, 0, 1}, axis<1>)) == grid(2, 3, {1, 1, 3, 4, 4, 6}));
  CHECK_THROWS_WITH(el::repeat(x, indices{2, -1, 1}, axis<1>), ContainsSubstring("negative"));
  CHECK_THROWS_WITH(el::repeat(x, indices{2, 1}, axis<1>), ContainsSubstring("do not match"));
  CHECK_THROWS_WITH(el::repeat(x, indices{INT64_MAX, INT64_MAX, 2}, axis<1>), ContainsSubstring("add up"));
}

TEST_CASE("unique finds runs, and only it joins NaNs") {
  const el::tensor<float, 2> x{{2, not_a_number, 0}, {2, -1, not_a_number}};
  CHECK(contents(el::unique(x)) == line({-1, 0, 2, not_a_number}));
  const auto all = el::unique_all(x);
  CHECK(contents(all.values) == line({-1, 0, 2, not_a_number, not_a_number}));
  CHECK(contents<index_t>(all.indices) == line({4, 2, 0, 1, 5}));
  CHECK(contents<index_t>(all.inverse_indices) == grid(2, 3, {2, 3, 1, 2, 0, 4}));
  CHECK(contents<index_t>(all.counts) == line({1, 1, 2, 1, 1}));
  CHECK(el::unique_all(el::zeros<float>(0, 2)).inverse_indices.extent(1) == 2);
}

TEST_CASE("bins count what lies between their edges") {
  const vector x = sample(8, 5000);
  const auto [counts, edges] = el::histogram(x, 6, {-3, 4.5});
  CHECK(contents(edges) == line({-3, -1.75, -0.5, 0.75, 2, 3.25, 4.5}));
  const float* const ends = edges.data();
  CHECK(contents<index_t>(counts) == line_of(6, [&](index_t k) {
          return std::count_if(x.data(), x.data() + 5000, [&](float own) {
            return own >= ends[k] && (own < ends[k + 1] || (k == 5 && own == 4.5F));
          });
        }));
  CHECK(contents(el::histogram(vector{1, 1}, 2).edges) == line({0.5, 1, 1.5}));
  CHECK_THROWS_WITH(el::histogram(vector{1, not_a_number}), ContainsSubstring("not finite"));
  CHECK_THROWS_WITH(el::histogram(x, 100, {1, 1.000001}), ContainsSubstring("so many bins"));
  const vector weighed = el::histogram(vector{1, 1, 1}, 1, vector{0x1p24F, 1, 1}).counts;
  CHECK(weighed(0) == 0x1p24F + 2);
  CHECK_THROWS_AS(el::histogram(x, 0), el::shape_error);

  CHECK(contents<index_t>(el::bincount(indices{3, 1, 1}, 5)) == line({0, 2, 0, 1, 0}));
  CHECK(el::bincount(indices{}).size() == 0);
  CHECK_THROWS_WITH(el::bincount(indices{1, -7}), ContainsSubstring("one is -7"));
  CHECK_THROWS_WITH(el::bincount(indices{INT64_MAX}), ContainsSubstring("below 2^40"));
}

}  // namespace
