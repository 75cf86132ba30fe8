// Iterators, `flat` and `rows`, and the standard containers: `adopt` and `as_std_span`.
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <numeric>
#include <random>
#include <ranges>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <einloom/core/adopt.hpp>
#include <einloom/core/lend.hpp>
#include <einloom/core/print.hpp>
#include <einloom/core/ranges.hpp>

#include "elements.hpp"

namespace el = einloom;
namespace ranges = std::ranges;
using el::_;
using el::index_t;
using el::testing::elements;
using el::testing::numbers;
using ints = std::vector<int>;
using matrix = el::tensor<int, 2>;

namespace {

static_assert(ranges::contiguous_range<matrix> && ranges::contiguous_range<const el::fixed<int, 2, 3>>);
static_assert(ranges::random_access_range<el::view<int, 3>> && !ranges::contiguous_range<el::view<int, 1>>);
static_assert(ranges::sized_range<el::span<int, 0>> && ranges::common_range<el::span<int, 0>>);
static_assert(ranges::borrowed_range<el::span<int, 2>> && !ranges::borrowed_range<el::view<int, 2>>);
static_assert(std::is_same_v<ranges::range_reference_t<const matrix>, const int&>);
static_assert(std::is_same_v<ranges::range_reference_t<const el::view<int, 2>>, int&>);
static_assert(std::is_same_v<ranges::range_reference_t<el::span<const int, 2>>, const int&>);
static_assert(!std::is_convertible_v<el::span<int, 2>::const_iterator, el::span<int, 2>::iterator>);

static_assert(std::is_convertible_v<matrix&, std::span<int>>);
static_assert(!std::is_constructible_v<std::span<int>, const matrix&>);
static_assert(!std::is_constructible_v<std::span<int>, el::view<int, 1>&>);
static_assert(!ranges::range<el::tensor<int, 1, el::device>> && !ranges::range<el::span<int, 1, el::device>>);

// An algorithm that permutes rows would write through the copies that it keeps of them.
using row_range = decltype(el::rows_of(matrix()));
static_assert(ranges::random_access_range<row_range> && ranges::view<row_range>);
static_assert(!std::permutable<ranges::iterator_t<row_range>>);

static_assert([] {
  el::fixed<int, 2, 2> x{{1, 2}, {3, 4}};
  const auto column = x.slice(_, 1);
  return std::accumulate(x.begin(), x.end(), 0) == 10 && column.end()[-1] == 4;
}());

using matrix_iterator = el::span<int, 2>::iterator;
static_assert(matrix_iterator() + 0 == matrix_iterator());

/// Against `elements`, which divides for each one. `memory` counts up, so a value names its place.
template <std::size_t Rank>
void check_random_layouts(std::mt19937& random, ints& memory) {
  const auto pick = [&](index_t low, index_t high) {
    return std::uniform_int_distribution<index_t>(low, high)(random);
  };
  for (int round = 0; round < 300; ++round) {
    std::array<index_t, Rank> shape{}, strides{};
    for (std::size_t axis = Rank; axis-- != 0;) {
      shape[axis] = pick(0, 19) == 0 ? 0 : pick(1, 4);
      const bool follows = axis + 1 < Rank && pick(0, 1) == 0;
      strides[axis] = follows ? strides[axis + 1] * shape[axis + 1] : pick(-5, 5);
    }
    const auto x = el::borrow(memory.data() + memory.size() / 2, shape, strides);
    const ints wanted = elements(x);
    CAPTURE(shape, strides);
    REQUIRE(ints(x.begin(), x.end()) == wanted);
    REQUIRE(std::equal(wanted.rbegin(), wanted.rend(), std::make_reverse_iterator(x.cend())));

    auto at = x.begin();
    index_t position = 0;
    bool right = true;
    for (int move = 0; move < 40; ++move) {
      const index_t to = pick(0, x.size());
      at += to - position;
      position = to;
      if (position < x.size() && pick(0, 1) == 0) at++, ++position;
      if (position > 0 && pick(0, 1) == 0) at--, --position;
      right = right && at - x.begin() == position && (at < x.end()) == (position < x.size()) &&
              (at == x.cend() || *at == wanted[static_cast<std::size_t>(position)]);
    }
    REQUIRE(right);
  }
}

}  // namespace

TEST_CASE("iterators step and jump in row-major order, for any strides") {
  std::mt19937 random(1);
  ints memory(4000);
  std::iota(memory.begin(), memory.end(), 0);
  check_random_layouts<0>(random, memory);
  check_random_layouts<1>(random, memory);
  check_random_layouts<2>(random, memory);
  check_random_layouts<4>(random, memory);
}

TEST_CASE("positions have 64 bits") {
  int values[] = {1, 2};
  const auto x = el::borrow(values, {65536, 32769, 2}, {0, 0, 1});
  CHECK(x.end() - x.begin() == 4295098368);
  CHECK(x.begin()[4295098367] == 2);
}

TEST_CASE("standard algorithms read and write") {
  matrix x{{9, 8, 7}, {3, 5, 4}, {6, 1, 2}};
  CHECK(std::accumulate(x.cbegin(), x.cend(), 0) == 45);
  const auto corners = x.slice(el::range(_, _, -2), el::range(_, _, 2));
  std::sort(corners.begin(), corners.end());
  CHECK(elements(x) == ints{7, 8, 9, 3, 5, 4, 2, 1, 6});
  CHECK(*ranges::max_element(el::borrow(x).slice(_, 1)) == 8);
  for (int& value : x.slice(1)) value = 0;
  CHECK(ranges::count(x, 0) == 3);

  el::tensor<int, 0> scalar = 3;
  const auto taken = std::move(scalar);
  CHECK(ints(taken.begin(), taken.end()) == ints{3});
  CHECK(ints(scalar.cbegin(), scalar.cend()) == ints{0});
  CHECK(ranges::empty(el::view<int, 2>()));
  CHECK(Catch::Detail::stringify(x.slice(0)) == "[7 8 9]");
}

TEST_CASE("flat and rows keep a temporary alive, and assigning them writes nothing") {
  ints seen;
  for (const int value : el::flat(matrix{{1, 2}, {3, 4}}.slice(_, 1))) seen.push_back(value);
  for (const auto row : el::rows_of(el::fixed<int, 2, 2>{{5, 6}, {7, 8}})) seen.push_back(row(0));
  CHECK(seen == ints{2, 4, 5, 7});

  matrix x{{1, 2}, {3, 4}};
  auto part = el::flat(x.slice(0));
  part = el::flat(x.slice(1));
  auto row = el::rows_of(x).begin();
  row = el::rows_of(x).end() - 1;
  CHECK(*part.begin() == 3);
  CHECK((*row).data() == &x(1, 0));
  CHECK(elements(x) == ints{1, 2, 3, 4});
  CHECK(el::rows_of(el::zeros<int>(3, 0)).size() == 3);

#if !defined(__clang__) || __clang_major__ >= 16
  CHECK(ranges::equal(x | std::views::drop(1) | std::views::reverse, ints{4, 3, 2}));
  CHECK(ranges::equal(el::flat(x.slice(_, 0)) | std::views::reverse, ints{3, 1}));
  CHECK(ranges::equal(el::rows_of(x) | std::views::reverse | std::views::join, ints{3, 4, 1, 2}));
#endif
}

TEST_CASE("adopting a container") {
  ints list{0, 1, 2, 3, 4, 5};
  const int* const first = list.data();
  CHECK_THROWS_AS(el::adopt(std::move(list), 4, -1), el::shape_error);
  const el::view<int, 1> column = el::adopt(std::move(list), -1, 3).slice(_, 1);
  CHECK(column.data() == first + 1);
  CHECK(elements(column) == ints{1, 4});
  CHECK(elements(el::adopt(std::array{7, 8})) == ints{7, 8});
  CHECK(el::adopt(ints()).size() == 0);
  CHECK(el::borrow(std::string_view("ab"))(1) == 'b');
}

TEST_CASE("an adopted owner dies with the last view") {
  auto owner = std::make_shared<ints>(ints{1, 2, 3, 4});
  const std::weak_ptr<ints> watched = owner;
  const auto all = el::borrow(owner->data(), 2, 2);
  el::view<const int, 1> row = el::adopt(std::move(owner), all).slice(1);
  CHECK(elements(row) == ints{3, 4});
  CHECK(!watched.expired());
  row.rebind({});
  CHECK(watched.expired());

  std::array inside{1, 2};
  CHECK_THROWS_AS(el::adopt(std::move(inside), el::borrow(inside)), el::error);
}

TEST_CASE("as_std_span takes what is contiguous") {
  matrix x{{1, 2}, {3, 4}};
  const auto all = el::borrow(x);
  CHECK(el::as_std_span(std::as_const(x)).size() == 4);
  CHECK(el::as_std_span(all.slice(el::range(1, 2))).data() == &x(1, 0));
  CHECK(el::as_std_span(all.slice(el::range(0, 0), 1)).empty());
  CHECK_THROWS_AS(el::as_std_span(all.slice(_, 1)), el::shape_error);
  CHECK(el::adopt(std::move(x)).shape() == numbers(2, 2));
}
