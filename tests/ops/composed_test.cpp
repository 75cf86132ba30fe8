// What a comparison with NumPy cannot show about the functions that are composed of other nodes: their
// derivatives, their fusion, their views and the text of their errors. tests/differential has their values.
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/differences.hpp"

namespace {

using namespace support;
using el::axis;
using matrix = el::tensor<float, 2>;
using vector = el::tensor<float, 1>;

constexpr auto waves = [](auto x) { return el::sum(el::sin(x)); };

}  // namespace

TEST_CASE("gradients flow through copies, diagonals and parts") {
  constexpr auto loss = el::fuse([](auto x, auto places, auto count) {
    const auto [left, right] = el::split<2>(x, axis<1>);
    const auto [across, down] = el::meshgrid(x.slice(0), el::diagonal(x, 1));
    return waves(el::cumulative_sum(el::tile(x, 2, count), axis<0>, el::include_initial)) +
           waves(el::diff(el::repeat(x, count, axis<1>), el::prepend(1))) + waves(el::tril(x, -1)) +
           waves(el::take_along_axis(x, places)) + waves(el::vecdot(left, right)) + waves(across * down) +
           waves(el::diag(x.slice(1), 1));
  });
  auto x = smooth_sample(1, 3, 4);
  const el::tensor<int, 2> places{{0, 0}, {3, -1}, {2, 1}};
  CHECK(contents<double>(el::grad(loss)(x, places, 3)) ==
        differences(x, [&] { return loss(x, places, 3).item(); }));
}

TEST_CASE("a NaN that is skipped has a gradient of 0, and spoils no other") {
  constexpr auto loss = el::fuse([](auto x) {
    return el::nansum(el::nanmean(x, axis<1>)) + el::nansum(el::nanvar(x, axis<1>)) +
           el::nansum(el::nanmax(x, axis<1>)) + el::nanprod(x) + waves(el::nan_to_num(x));
  });
  auto x = smooth_sample(2, 3, 4);
  x(0, 1) = x(2, 0) = x(2, 1) = x(2, 2) = x(2, 3) = el::nan;
  CHECK(contents<double>(el::grad(loss)(x)) == differences(x, [&] { return loss(x).item(); }));
}

TEST_CASE("logaddexp neither overflows nor bends at a tie") {
  constexpr auto at = el::fuse([](auto x) {
    constexpr auto soft = [](auto v) { return el::logaddexp(v, 1000); };
    constexpr auto first = [](auto v) { return slope([](auto w) { return el::logaddexp(w, 1000); }, v); };
    return el::tuple(soft(x), first(x), slope(first, x),
                     slope([](auto v) { return el::nextafter(v, el::inf); }, x));
  });
  const auto [values, slopes, bends, steps] = el::eval(at(vector{1000, -infinity, 3000}));
  CHECK(contents(values) == line({1000.693147, 1000, 3000}).within(1e-7));
  CHECK(contents(slopes) == line({0.5, 0, 1}).within(1e-6));
  CHECK(contents(bends) == line({0.25, 0, 0}).within(1e-6));
  CHECK(contents(steps) == line({1, 1, 1}));
}

TEST_CASE("they fuse with their neighbours") {
  const matrix x;
  const vector v;
  STATIC_REQUIRE(el::kernel_count<decltype(el::sum(el::tril(el::diff(x) * 2) + el::repeat(v, 2)))> == 1);
  STATIC_REQUIRE(el::temporary_count<decltype(el::tile(x + 1, 2, 3) * 2)> == 0);
  STATIC_REQUIRE(el::kernel_count<decltype(el::nanstd(x * 2, axis<1>))> == 1);
}

TEST_CASE("diagonals and parts of stored data are views, which keep it alive") {
  auto x = el::zeros<float>(2, 4);
  auto [left, right] = el::split<2>(x, axis<1>);
  CHECK(&right(1, 0) == &x(1, 2));
  CHECK(&el::diagonal(x, 1)(1) == &x(1, 2));
  CHECK(&el::unstack(x)[-1](2) == &x(1, 2));
  CHECK(el::asarray(x).data() == left.data());
  CHECK_THROWS_AS(el::unstack(x)[2], el::index_error);

  const auto [across, down] = el::meshgrid(el::arange<float>(3), el::linspace<float>(5, 6, 2));
  CHECK(contents(across) == grid(2, 3, {0, 1, 2, 0, 1, 2}));
  CHECK(contents(down) == grid(2, 3, {5, 5, 5, 6, 6, 6}));
  const auto parts = el::split(el::arange<float>(6), 3);
  const std::vector<el::view<float, 1>> kept(parts.begin(), parts.end());
  REQUIRE(kept.size() == 3);
  CHECK(contents(kept[2]) == line({4, 5}));
  CHECK(contents(el::asarray(std::vector<float>{1, 2})) == line({1, 2}));
}

TEST_CASE("allclose and array_equal give a bool, or in a fused function a value") {
  const vector a{1, 2, infinity}, b{1, 2.000001F, infinity};
  const bool close = el::allclose(a, b), closer = el::allclose(a, b, 1e-9, 0.0);
  CHECK((close && !closer));
  CHECK((el::array_equal(a, a) && !el::array_equal(a, b) && !el::array_equal(a, vector{1, 2})));
  constexpr auto choose =
      el::fuse([](auto x, auto y) { return el::where(el::allclose(x, y) && !el::array_equal(x, y), 0, x); });
  CHECK(contents(choose(a, b)) == line({0, 0, 0}));
  CHECK(contents(choose(a, a)) == contents(a));
}

TEST_CASE("an error names the function and the shapes") {
  const matrix x = el::zeros<float>(2, 3), y = el::zeros<float>(4, 2);
  CHECK_THROWS_WITH(el::tile(x, -1).shape(), "tile: a count is negative, for an operand of shape (2, 3)");
  CHECK_THROWS_WITH(el::isclose(x, y).shape(), "isclose: shapes (2, 3) and (4, 2) do not broadcast");
  CHECK_THROWS_WITH(el::split(x, 2, axis<1>), "split: the axis of shape (2, 3) does not make 2 equal parts");
  CHECK_THROWS_WITH(el::unstack<3>(+x).get<0>().shape(),
                    "unstack: the axis of shape (2, 3) does not make 3 equal parts");
  CHECK_THROWS_WITH(el::broadcast_shapes({2, 1}, {3}, {4, 1}),
                    "broadcast_shapes: shape (2, 3) does not broadcast with (4, 1)");
  CHECK_THROWS_WITH(el::isdtype<float>("real"), "isdtype: 'real' is no kind of element type");
}
