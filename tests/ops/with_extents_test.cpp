// Fused functions for known sizes.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using Catch::Matchers::Equals;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

constexpr auto product = el::fuse([](auto a, auto b, auto scale) {
  return el::compute({a.extent(0), b.extent(1)}, [&](auto i, auto j) {
    return scale * el::sum_over(a.extent(1), [&](auto k) { return a(i, k) * b(k, j); });
  });
});
constexpr auto of_points = el::with_extents(product, el::extents<el::dynamic, 3>, el::extents<3, 20>);

template <class Expression>
constexpr const el::detail::plan& plan_of = el::detail::plan_for<Expression, el::cpu, el::detail::native>();

TEST_CASE("known extents are constants of the graph, and strides stay free") {
  const matrix a = sample(1, 3, 41), b = sample(2, 3, 20);
  const auto e = of_points(el::transpose(a), b, 2.0F);
  CHECK(contents(e) == grid_of(41, 20, [&](auto i, auto j) {
                         return 2 * (a(0, i) * b(0, j) + a(1, i) * b(1, j) + a(2, i) * b(2, j));
                       }).within(1e-9));
  const el::detail::plan& p = plan_of<decltype(e)>;
  REQUIRE(p.stages[0].kind == el::detail::body::contract);
  CHECK(p.terms[p.tuples[p.stages[0].domain][2]].value == 3);
  CHECK(p.terms[p.tuples[p.stages[0].domain][1]].value == 20);
  static_assert(el::kernel_count<decltype(of_points.with<el::unfused>()(a, b, 2.0F))> > 1);
}

TEST_CASE("other extents are a shape error that names the argument") {
  matrix y{{7}};
  const matrix a = sample(1, 3, 41);
  CHECK_THROWS_AS(y = of_points(el::transpose(a), sample(2, 3, 1), 2.0F), el::shape_error);
  CHECK_THROWS_WITH(y = of_points(el::transpose(a), sample(2, 3, 1), 2.0F),
                    Equals("with_extents: argument 1 (counting from 0) has shape (3, 1), and not (3, 20)"));
  CHECK_THROWS_WITH(y = of_points(a, a, 2.0F),
                    Equals("with_extents: argument 0 (counting from 0) has shape (3, 41), and not (3, 3)"));
  CHECK(contents(y) == grid(1, 1, {7}));
}

constexpr auto blend = el::fuse([](auto x, auto parts) {
  const auto [a, b, share] = parts;
  return x + share * a + b;
});
constexpr auto blend_pairs = el::with_extents(blend, el::_, el::extents<2>);
constexpr auto caller = el::fuse([](auto x) { return blend_pairs(x, el::tuple(x * 2, x, 3)); });

TEST_CASE("a spec applies to each tensor of a group, and to computed values") {
  const vector one{1}, two{1, 2};
  const el::fixed<float, 2> pair{10, 20};
  CHECK(contents(blend_pairs(one, el::tuple(two, pair, 3))) == line({14, 27}));
  CHECK_THROWS_AS(el::eval(blend_pairs(two, el::tuple(one, pair, 3))), el::shape_error);
  CHECK(contents(caller(two)) == line({8, 16}));
  CHECK_THROWS_AS(el::eval(caller(one)), el::shape_error);
}

}  // namespace
