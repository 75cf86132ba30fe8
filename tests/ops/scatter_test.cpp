// `scatter_add` against plain loops in double.
#include <complex>
#include <cstdint>
#include <string>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using Catch::Matchers::ContainsSubstring;
using el::_;
using el::axis;
using matrix = el::view<const float, 2>;
using labels = el::tensor<std::int32_t, 1>;

/// From `-extent` up to `extent`, in no order.
labels positions(index_t count, index_t extent) {
  auto at = el::empty<std::int32_t>(count);
  for (index_t k = 0; k < count; ++k)
    at(k) = static_cast<std::int32_t>(k * k * 7919 / 13 % (2 * extent) - extent);
  return at;
}

array rows_by_loops(matrix init, const labels& at, matrix values) {
  array expected = contents(init);
  for (index_t i = 0; i < at.size(); ++i) {
    const index_t row = at(i) < 0 ? at(i) + init.extent(0) : at(i);
    for (index_t j = 0; j < init.extent(1); ++j)
      expected.values[static_cast<std::size_t>(row * init.extent(1) + j)] +=
          values(i % values.extent(0), j % values.extent(1));
  }
  return expected.within(1e-7);
}

void add_rows(el::view<float, 2> to, matrix init, const labels& at, matrix values, int threads = 0) {
  el::assign(to, el::scatter_add(init, at, values, axis<0>), el::cpu{.threads = threads});
}

TEST_CASE("scatter_add adds rows, for any shapes and strides") {
  for (const auto& [count, width] : matrix_shapes) {
    for (const index_t places : {1, 5, 400}) {
      CAPTURE(count, width, places);
      const labels at = positions(count, places);
      const auto init = sample(1, places, width), x = sample(2, count, width),
                 turned = sample(3, width, count);
      auto y = el::empty<float>(places, width), by_columns = el::empty<float>(width, places);
      for (const matrix& values : {matrix(x), el::transpose(turned), el::flip(x), x.slice(el::range(0, 1)),
                                   x.slice(_, el::range(0, 1))}) {
        for (const el::view<float, 2>& to : {el::view<float, 2>(y), el::transpose(by_columns)}) {
          add_rows(to, init, at, values);
          CHECK(contents(to) == rows_by_loops(init, at, values));
        }
      }
    }
  }
}

TEST_CASE("scatter_add gives the result of a copy when its operands overlap the destination") {
  auto y = sample(1, 40, 19);
  const labels at = positions(40, 40);
  for (const matrix& values : {matrix(y), matrix(el::flip(y))}) {
    const array expected = rows_by_loops(y, at, values);
    add_rows(y, y, at, values);
    CHECK(contents(y) == expected);
  }
  auto table = sample(1, 20000, 19);
  const auto x = sample(2, 40, 19);
  const array expected = rows_by_loops(table, at, x);
  const auto update = el::scatter_add(matrix(table), at, matrix(x), axis<0>);
  el::view<float, 2> to = table;
  CHECK(el::workspace_bytes(to, update, el::cpu{.threads = 1}) < 100000);
  add_rows(table, table, at, x);
  CHECK(contents(table) == expected);
}

TEST_CASE("scatter_add does not depend on the number of threads") {
  for (const auto& [count, width] : {std::pair<index_t, index_t>{40000, 32}, {50, 30000}}) {
    const labels at = positions(count, 16);
    const auto init = sample(1, 16, width);
    auto x = sample(2, count, width), y = init, other = init;
    for (index_t k = 0; k < x.size(); ++k) x.data()[k] *= 1.1F * static_cast<float>(k % 1001);
    add_rows(y, init, at, x, 1);
    for (const int threads : {2, 3}) {
      add_rows(other, init, at, x, threads);
      CHECK(contents(other) == contents(y));
    }
  }
}

TEST_CASE("scatter_add keeps long sums of floats accurate", "[huge]") {
  const index_t count = 20'000'000;
  const auto zero = el::zeros<std::uint8_t>(1);
  const auto sums = el::scatter_add(el::full<float>({2}, -0.0F), el::broadcast_to(zero, count), 0.1);
  CHECK(contents(sums) == line({static_cast<float>(count * double{0.1F}), -0.0}));
}

TEST_CASE("scatter_add takes indices of any rank along any axis, and fuses the work around it") {
  const auto init = sample<el::float16>(1, 3, 6, 2), x = sample<el::float16>(2, 5, 4, 2);
  const labels flat = positions(20, 6);
  const auto halves = el::scatter_add(init * 2, el::reshape(flat, 5, 4), x / 2, axis<-2>);
  array expected = contents<el::float16>(init);
  for (double& value : expected.values) value *= 2;
  for (index_t k = 0; k < 3 * 20 * 2; ++k) {
    const index_t place = (k / 40 * 6 + (flat(k / 2 % 20) + 6) % 6) * 2 + k % 2;
    expected.values[static_cast<std::size_t>(place)] += static_cast<double>(x.data()[k % 40]) / 2;
  }
  CHECK(contents<el::float16>(halves) == expected.within(1e-3));

  const auto w = sample(3, 20, 1), rows = sample(4, 20, 8), start = sample(5, 6, 8);
  const std::string text = el::explain(el::scatter_add(start * 2, flat, rows * w, axis<0>));
  CHECK_THAT(text, ContainsSubstring("2 kernels, 0 temporaries"));
  CHECK_THAT(text, ContainsSubstring("y0[x1[i], j] += x2[i, j] * x3[i, 0]"));
}

TEST_CASE("scatter_add promotes as a sum does") {
  const el::tensor<std::uint64_t, 1> at{2, 0, 2, 2};
  const auto counts = el::zeros<std::int8_t>(3);
  CHECK(contents<std::int8_t>(el::scatter_add(counts, at, 100)) == line({100, 0, 44}));
  CHECK_THROWS_AS(contents<std::int8_t>(el::scatter_add(counts, at, 300)), el::error);
  const el::tensor<std::complex<float>, 1> turns =
      el::scatter_add(el::zeros<float>(3), at, std::complex(1.0, 2.0));
  CHECK(turns(2) == std::complex(3.0F, 6.0F));
}

TEST_CASE("scatter_add refuses indices out of range, and values of another shape") {
  auto y = el::zeros<float>(3, 2);
  const auto init = y;
  CHECK_THROWS_AS(add_rows(y, init, {0, 3}, sample(1, 2, 2)), el::index_error);
  CHECK_THROWS_AS(add_rows(y, init, {-4}, sample(1, 1, 2)), el::index_error);
  CHECK_THROWS_AS(add_rows(y, init, positions(100, 4), sample(1, 100, 2)), el::index_error);
  auto nowhere = el::zeros<float>(0, 2);
  CHECK_THROWS_AS(add_rows(nowhere, nowhere, {0}, sample(1, 1, 2)), el::index_error);
  CHECK_THROWS_WITH(add_rows(y, init, {0, 1}, sample(1, 3, 2)),
                    ContainsSubstring("scatter_add: values of shape (3, 2) do not broadcast to (2, 2)"));
  add_rows(y, sample(1, 3, 2), el::zeros<std::int32_t>(0), sample(1, 0, 2));
  CHECK(contents(y) == contents(sample(1, 3, 2)));
}

}  // namespace
