// Slices and the other operations that only change strides.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstdint>
#include <utility>
#include <vector>

#include <einloom/core/restride.hpp>
#include <einloom/core/sequence.hpp>

#include "elements.hpp"

namespace el = einloom;
using el::_;
using el::range;
using el::testing::elements;
using el::testing::numbers;
using ints = std::vector<int>;

TEST_CASE("bounds wrap once and then clamp") {
  const auto x = el::arange<int>(6);
  CHECK(x.slice(-1).item() == 5);
  CHECK(elements(x.slice(range(2))) == ints{0, 1});
  CHECK(elements(x.slice(range(1, -1))) == ints{1, 2, 3, 4});
  CHECK(elements(x.slice(range(4, 1, -2))) == ints{4, 2});
  CHECK(elements(x.slice(range(-99, 99, 4))) == ints{0, 4});
  CHECK(elements(x.slice(range(99, _, -2))) == ints{5, 3, 1});
  CHECK(elements(x.slice(range(_, _, -1)).slice(range(1, _, 2))) == ints{4, 2, 0});
  CHECK(x.slice(range(3, -1, -1)).size() == 0);
  CHECK(x.slice(range(4, 2)).size() == 0);
  CHECK_THROWS_AS(x.slice(6), el::index_error);
  CHECK_THROWS_AS(x.slice(-7), el::index_error);
  CHECK_THROWS_AS(x.slice(range(_, _, 0)), el::error);
}

TEST_CASE("every small range selects what a walk along the axis does") {
  int mismatches = 0;
  for (int extent = 0; extent < 5; ++extent) {
    const auto x = el::arange<int>(extent);
    for (int start = -7; start <= 7; ++start) {
      for (int stop = -7; stop <= 7; ++stop) {
        for (int step : {-5, -2, -1, 1, 2, 5}) {
          int i = start < 0 ? start + extent : start;
          const int end = stop < 0 ? stop + extent : stop;
          if (step > 0 && i < 0) i = 0;
          if (step < 0 && i >= extent) i = extent - 1;
          ints expected;
          for (; i >= 0 && i < extent && (step > 0 ? i < end : i > end); i += step) expected.push_back(i);
          mismatches += elements(x.slice(range(start, stop, step))) != expected;
        }
      }
    }
  }
  CHECK(mismatches == 0);
}

TEST_CASE("extreme bounds and steps do not overflow") {
  const el::tensor<int, 2> x{{1, 2}, {3, 4}, {5, 6}};
  CHECK(elements(x.slice(range(INT64_MIN, INT64_MAX, INT64_MAX))) == ints{1, 2});
  CHECK(elements(x.slice(range(INT64_MAX, INT64_MIN, INT64_MIN))) == ints{5, 6});
  CHECK(elements(x.slice(range(2, UINT64_MAX))) == ints{5, 6});
  CHECK_THROWS_AS(x.slice(INT64_MIN), el::index_error);
}

TEST_CASE("specs drop, keep and add axes") {
  auto x = el::detail::reshaped(el::arange<int>(24), numbers(2, 3, 4));
  const auto part = x.slice(1, el::newaxis, range(1, _), range(_, _, -2), el::newaxis);
  CHECK(part.shape() == numbers(1, 2, 2, 1));
  CHECK(elements(part) == ints{19, 17, 23, 21});
  CHECK(x.slice(0).shape() == numbers(3, 4));
  CHECK(el::tensor<int, 0>(7).slice(el::newaxis)(0) == 7);
  CHECK(el::zeros<int>(0, 3).slice(_, 2).data() == nullptr);

  el::tensor<int, 1> y{1};
  STATIC_CHECK(std::is_same_v<decltype(y.slice(_)), el::view<int, 1>>);
  STATIC_CHECK(std::is_same_v<decltype(std::as_const(y).slice(_)), el::view<const int, 1>>);
  STATIC_CHECK(std::is_same_v<decltype(el::span(y).slice(0)), el::span<int, 0>>);
}

TEST_CASE("a slice that throws leaves an rvalue whole") {
  el::tensor<int, 1> x{1, 2};
  CHECK_THROWS_AS(std::move(x).slice(2), el::index_error);
  CHECK(elements(x) == ints{1, 2});
}

TEST_CASE("permuting, flipping, adding and removing axes") {
  using namespace el::detail;
  el::tensor<int, 2> x{{1, 2, 3}, {4, 5, 6}};
  CHECK(elements(permuted(x, std::array{1, 0})) == ints{1, 4, 2, 5, 3, 6});
  CHECK(permuted(el::zeros<int>(2, 3, 4), std::array{2, 0, 1}).shape() == numbers(4, 2, 3));
  CHECK(elements(flipped(x, 0b10)) == ints{3, 2, 1, 6, 5, 4});
  CHECK(elements(flipped(el::span(x), 0b11)) == ints{6, 5, 4, 3, 2, 1});
  CHECK(flipped(el::zeros<int>(0, 3), 0b11).data() == nullptr);

  const auto wide = with_new_axes<4>(x, 0b1001);
  CHECK(wide.shape() == numbers(1, 2, 3, 1));
  CHECK(without_axes<3>(wide, 0b0001).shape() == numbers(2, 3, 1));
  CHECK(elements(without_axes<2>(wide, 0b1001)) == elements(x));
  CHECK(without_axes<0>(el::tensor<int, 1>{7}, 1).item() == 7);
  CHECK_THROWS_AS(without_axes<3>(wide, 0b0010), el::shape_error);

  STATIC_CHECK(std::is_same_v<decltype(flipped(std::as_const(x), 1)), el::view<const int, 2>>);
  STATIC_CHECK(std::is_same_v<decltype(flipped(el::span(x), 1)), el::span<int, 2>>);
}

TEST_CASE("broadcast views") {
  using el::detail::broadcast_view;
  el::tensor<int, 2> x{{1}, {2}};
  CHECK(elements(broadcast_view(x, numbers(2, 2, 2))) == ints{1, 1, 2, 2, 1, 1, 2, 2});
  CHECK(broadcast_view(x, numbers(2, 0)).size() == 0);
  CHECK(broadcast_view(el::tensor<std::uint8_t, 0>(1), numbers(65536, 32769)).size() == 2147549184);
  STATIC_CHECK(std::is_same_v<decltype(broadcast_view(x, x.shape())), el::view<const int, 2>>);
  CHECK_THROWS_WITH(broadcast_view(x, numbers(4, 3)),
                    "broadcast_to: cannot stretch the shape (2, 1) to (4, 3)");
  CHECK_THROWS_AS(broadcast_view(x, numbers(2, -1)), el::shape_error);
  CHECK_THROWS_AS(broadcast_view(x, numbers(2, INT64_MAX)), el::shape_error);
}

TEST_CASE("reshaped views") {
  using el::detail::reshaped;
  const auto x = el::arange<int>(6);
  CHECK(reshaped(x, numbers(-1, 2)).shape() == numbers(3, 2));
  CHECK(reshaped(x, numbers(2, 3))(1, 0) == 3);
  CHECK(reshaped(el::tensor<int, 1>{7}, numbers()).item() == 7);
  CHECK(reshaped(el::zeros<int>(0, 3), numbers(-1, 5)).shape() == numbers(0, 5));
  CHECK_THROWS_WITH(reshaped(x, numbers(4, -1)), "reshape: cannot turn the shape (6,) into (4, -1)");
  CHECK_THROWS_AS(reshaped(x, numbers(-1, -1)), el::shape_error);
  CHECK_THROWS_AS(reshaped(x, numbers(-2, -3)), el::shape_error);
  CHECK_THROWS_AS(reshaped(el::zeros<int>(0, 3), numbers(0, -1)), el::shape_error);
  CHECK_THROWS_AS(reshaped(el::zeros<int>(0), numbers(1LL << 32, 1LL << 32)), el::shape_error);
}
