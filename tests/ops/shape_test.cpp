// Lazy slices, and the operations that rearrange, join and gather.
#include <array>
#include <tuple>
#include <type_traits>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using el::_;
using el::axis;
using el::range;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

TEST_CASE("slices of an expression follow NumPy") {
  const vector x = +el::arange<float>(6);
  const auto e = +x;
  CHECK(e.slice(-1).item() == 5);
  CHECK(contents(e.slice(range(4, 1, -2))) == line({4, 2}));
  CHECK(contents(e.slice(range(-99, 99, 4))) == line({0, 4}));
  CHECK(contents(e.slice(range(99, _, -2))) == line({5, 3, 1}));
  CHECK(contents(e.slice(range(_, _, -1)).slice(range(1, _, 2))) == line({4, 2, 0}));
  CHECK(contents(e.slice(range(3, -1, -1))) == line({}));
  CHECK(contents(e.slice(range(4, 2, 1))) == line({}));
  CHECK(contents(e.slice(el::newaxis, range(2))) == grid(1, 2, {0, 1}));
  CHECK(contents(el::reshape(el::transpose(el::reshape(x, 2, 3)), -1)) == line({0, 3, 1, 4, 2, 5}));
  CHECK_THROWS_AS(e.slice(6).item(), el::index_error);
  CHECK_THROWS_AS(contents(e.slice(range(0, 6, 0))), el::error);

  const index_t bounds[] = {INT64_MIN, -200, -131, -7, -1, 0, 1, 64, 130, 131, INT64_MAX};
  const vector longer = sample(1, 131);
  for (const index_t start : bounds) {
    for (const index_t stop : bounds) {
      for (const index_t step : bounds) {
        if (step == 0) continue;
        CAPTURE(start, stop, step);
        CHECK(contents((+longer).slice(range(start, stop, step))) ==
              contents(longer.slice(range(start, stop, step))));
      }
    }
  }
}

template <class X, std::size_t Rank, class T = float>
constexpr bool is_view = std::is_same_v<X, el::view<T, Rank>>;

TEST_CASE("stored operands give views") {
  matrix x{{1, 2, 3}, {4, 5, 6}};
  static_assert(is_view<decltype(el::transpose(x, el::axes<1, 0>)), 2> &&
                is_view<decltype(el::matrix_transpose(x)), 2> &&
                is_view<decltype(el::reshape(x, {3, 1, -1})), 3> &&
                is_view<decltype(el::squeeze(x, axis<0>)), 1> &&
                is_view<decltype(el::broadcast_to(x, x.shape())), 2, const float>);
  el::flip(x, axis<1>).slice(0) = vector{7, 8, 9};
  el::expand_dims(x, axis<-1>)(1, 1, 0) = 0;
  CHECK(contents(x) == grid(2, 3, {9, 8, 7, 4, 0, 6}));
}

TEST_CASE("expressions are rearranged lazily") {
  for (const auto& [rows, columns] : matrix_shapes) {
    const matrix x = sample(2, rows, columns);
    const auto e = +x;
    CHECK(contents(el::flip(el::transpose(e), axis<0>)) ==
          grid_of(columns, rows, [&](auto i, auto j) { return x(j, x.extent(1) - 1 - i); }));
    CHECK(contents(el::reshape(e, columns, -1)) == grid(columns, rows, contents(x).values));
    CHECK(contents(el::squeeze(el::expand_dims(e, axis<1>), axis<-2>)) == contents(x));
    CHECK(contents(el::broadcast_to(e.slice(0), 3, columns)) ==
          grid_of(3, columns, [&](auto, auto j) { return x(0, j); }));
    CHECK(contents(el::roll(x, -5, axis<1>)) ==
          grid_of(rows, columns, [&](auto i, auto j) { return x(i, (j + 5) % x.extent(1)); }));
    CHECK(contents(el::pad(x, {{1, 0}, {2, 3}}, 9)) == grid_of(rows + 1, columns + 5, [&](auto i, auto j) {
            return i >= 1 && j >= 2 && j - 2 < x.extent(1) ? x(i - 1, j - 2) : 9;
          }));
  }
  const matrix x = sample(2, 2, 3), nothing = el::zeros<float>(1, 0);
  CHECK_THROWS_AS(contents(el::reshape(+x, index_t{4}, -1)), el::shape_error);
  CHECK_THROWS_AS(el::squeeze(+x, axis<0>).shape(), el::shape_error);
  CHECK_THROWS_AS(contents(el::pad(x, {{-1, 0}, {0, 0}}, 9)), el::shape_error);
  CHECK(contents(el::roll(nothing, 1, axis<1>)) == grid(1, 0, {}));
  CHECK(contents(el::pad(nothing, {{0, 0}, {1, 1}}, 9)) == grid(1, 2, {9, 9}));
}

TEST_CASE("parts are joined") {
  for (const auto& [rows, columns] : matrix_shapes) {
    const matrix a = sample(3, rows, columns), b = sample(4, rows, 5), nothing = el::zeros<float>(rows, 0);
    const array joined = grid_of(
        rows, columns + 5, [&](auto i, auto j) { return j < a.extent(1) ? a(i, j) : b(i, j - a.extent(1)); });
    CHECK(contents(el::concatenate(std::tie(a, nothing, b), axis<1>)) == joined);
    CHECK(contents(el::concatenate(std::vector{a, nothing, b}, axis<-1>)) == joined);
    const array pairs =
        grid_of(columns, 2, [&](auto i, auto j) { return a(j == 0 ? 0 : a.extent(0) - 1, i); });
    CHECK(contents(el::stack(el::tuple(a.slice(0), +a.slice(-1)), axis<1>)) == pairs);
    CHECK(contents(el::stack(std::vector{a.slice(0), a.slice(-1)}, axis<1>)) == pairs);
  }
  const matrix a = sample(3, 2, 3), b = sample(4, 1, 3);
  CHECK_THROWS_AS(contents(el::concatenate(std::tie(a, a, b), axis<1>)), el::shape_error);
  CHECK_THROWS_AS(el::concatenate(std::vector{a, b}, axis<-1>), el::shape_error);
  CHECK_THROWS_AS(el::concatenate(std::vector<matrix>{}, axis<-1>), el::error);
  CHECK(contents<double>(el::concatenate(el::tuple(el::arange<int>(2), el::ones(1)))) == line({0, 1, 1}));
}

TEST_CASE("take wraps and checks its indices") {
  for (const auto& [rows, columns] : matrix_shapes) {
    const matrix x = sample(5, rows, columns);
    auto indices = cycle<index_t>(37, {-1, 0, columns / 2, -columns});
    CHECK(contents(el::take(x, indices, axis<1>)) ==
          grid_of(rows, 37, [&](auto i, auto j) { return x.at(i, indices(j)); }));
    CHECK(contents(el::take(el::transpose(x), indices, axis<0>)) ==
          grid_of(37, rows, [&](auto i, auto j) { return x.at(j, indices(i)); }));
    for (const index_t bad : {columns, -columns - 1, INT64_MAX, INT64_MIN}) {
      indices(35) = bad;
      CHECK_THROWS_AS(contents(el::take(x, indices, axis<1>)), el::index_error);
    }
  }
  CHECK_THROWS_AS(contents(el::take(el::zeros<float>(2, 0), el::zeros<index_t>(1), axis<1>)),
                  el::index_error);
  CHECK_THROWS_AS(contents(el::take(vector{1, 2}, el::full<std::uint64_t>(1, UINT64_MAX))), el::index_error);
  CHECK(contents(el::take(matrix{{1, 2}, {3, 4}}, {3, 0, -2})) == line({4, 1, 3}));
}

TEST_CASE("fixed operands are taken by value, and mix with tensors") {
  el::fixed<float, 2, 3> a{{1, 2, 3}, {4, 5, 6}};
  const auto e = el::transpose(a) * 2 - el::sum(a, axis<1>);
  a = 0;
  const el::fixed<float, 3, 2> result = e;
  CHECK(contents(result) == grid(3, 2, {-4, -7, -2, -5, 0, -3}));
  a = a + vector{1, 2, 3};
  CHECK(contents(a) == grid(2, 3, {1, 2, 3, 1, 2, 3}));
  CHECK_THROWS_AS((a = a + vector{1, 2}), el::shape_error);
}

}  // namespace
