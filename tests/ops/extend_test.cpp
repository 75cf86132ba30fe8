// `extend` and `pad` under each boundary rule, against a walk that bounces between the ends.
#include <string>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

enum class rule { edge, wrap, reflect, symmetric };

index_t inside(rule how, index_t i, index_t n) {
  if (how == rule::edge || n == 1) return std::clamp<index_t>(i, 0, n - 1);
  while (i < 0 || i >= n) {
    if (how == rule::wrap) i += i < 0 ? n : -n;
    if (how == rule::reflect) i = i < 0 ? -i : 2 * (n - 1) - i;
    if (how == rule::symmetric) i = i < 0 ? -i - 1 : 2 * n - 1 - i;
  }
  return i;
}

float or_else(const matrix& a, index_t i, index_t j, float fill) {
  return i >= 0 && i < a.extent(0) && j >= 0 && j < a.extent(1) ? a(i, j) : fill;
}

constexpr auto far_and_near = el::fuse([](auto e) {
  return el::compute(e.shape(),
                     [&](auto i, auto j) { return e(i - 1, j + 7) + 2 * e(i, j) - e(i + 40, j - 2); });
});

template <class Read>
array far_and_near_of(const matrix& a, Read e) {
  return grid_of(a.extent(0), a.extent(1),
                 [&](auto i, auto j) { return e(i - 1, j + 7) + 2 * e(i, j) - e(i + 40, j - 2); });
}

TEST_CASE("an extended tensor may be read at any distance") {
  for (const auto& [rows, columns] : matrix_shapes) {
    CAPTURE(rows, columns);
    const matrix a = sample(1, rows, columns);
    const auto by = [&](rule down, rule across) {
      return far_and_near_of(
          a, [&](auto i, auto j) { return a(inside(down, i, a.extent(0)), inside(across, j, a.extent(1))); });
    };
    CHECK(contents(far_and_near(el::extend(a, el::edge))) == by(rule::edge, rule::edge));
    CHECK(contents(far_and_near(el::extend(a, el::reflect, el::wrap))) == by(rule::reflect, rule::wrap));
    CHECK(contents(far_and_near(el::extend(a, el::wrap, el::symmetric))) == by(rule::wrap, rule::symmetric));
    CHECK(contents(far_and_near(el::extend(a, el::constant(3)))) ==
          far_and_near_of(a, [&](auto i, auto j) { return or_else(a, i, j, 3); }));
  }
}

constexpr auto twice_shifted = el::fuse([](auto a) {
  const auto e = el::extend(a * a + 1, el::constant(0));
  const auto once =
      el::compute({e.extent(0), e.extent(1)}, [&](auto i, auto j) { return e(i - 1, j) + e(i, j + 1); });
  const auto round = el::extend(once, el::wrap);
  return el::compute(a.shape(), [&](auto i, auto j) { return round(i + 1, j - 3); });
});

TEST_CASE("a computed value is extended, and not its operands") {
  for (const auto& [rows, columns] : matrix_shapes) {
    const matrix a = sample(1, rows, columns), squares = a * a + 1;
    CHECK(contents(twice_shifted(a)) == grid_of(rows, columns, [&](auto i, auto j) {
            i = inside(rule::wrap, i + 1, a.extent(0));
            j = inside(rule::wrap, j - 3, a.extent(1));
            return or_else(squares, i - 1, j, 0) + or_else(squares, i, j + 1, 0);
          }));
  }
}

TEST_CASE("pad takes the same rules, and NumPy's results") {
  const vector x{1, 2, 3};
  CHECK(contents(el::pad(x, {4, 2}, el::reflect)) == line({1, 2, 3, 2, 1, 2, 3, 2, 1}));
  CHECK(contents(el::pad(x, {4, 2}, el::symmetric)) == line({3, 3, 2, 1, 1, 2, 3, 3, 2}));
  const matrix a{{1, 2}};
  CHECK(contents(el::pad(a, 1, el::constant(8), el::constant(9))) ==
        grid(3, 4, {9, 8, 8, 9, 9, 1, 2, 9, 9, 8, 8, 9}));
  CHECK(contents(el::pad(a, {{0, 1}, {1, 0}}, el::constant(8), el::edge)) == grid(2, 3, {1, 1, 2, 8, 8, 8}));
}

TEST_CASE("outside a fused function, a read is an expression") {
  const auto e = el::extend(vector{1, 2, 3} * 2, el::wrap);
  CHECK(e.extent(0) == 3);
  CHECK(e(-7).item() == 6);
  CHECK(contents(el::compute({4}, [&](auto i) { return e(i - 1); })) == line({6, 2, 4, 6}));
}

constexpr auto looked_up = el::fuse([](auto x, auto at) {
  const auto by = [&](auto how) {
    return el::compute(at.shape(), [&](auto i) { return el::extend(x, how)(at(i)); });
  };
  return by(el::edge) + 10 * by(el::wrap) + 100 * by(el::reflect) + 1000 * by(el::symmetric);
});
constexpr auto looked_up_or_nine = el::fuse([](auto x, auto at) {
  return el::compute(at.shape(), [&](auto i) { return el::extend(x, el::constant(9))(at(i)); });
});

TEST_CASE("indices may be read from a tensor") {
  const auto at = el::arange<std::int32_t>(-20, 21);
  for (const index_t n : {0, 1, 2, 5}) {
    const auto x = el::arange<float>(n);
    CHECK(contents(looked_up_or_nine(x, at)) ==
          line_of(41, [&](auto i) { return at(i) >= 0 && at(i) < n ? at(i) : 9; }));
    if (n == 0) continue;
    CHECK(contents(looked_up(x, at)) == line_of(41, [&](auto i) {
            return inside(rule::edge, at(i), n) + 10 * inside(rule::wrap, at(i), n) +
                   100 * inside(rule::reflect, at(i), n) + 1000 * inside(rule::symmetric, at(i), n);
          }));
  }
}

TEST_CASE("an empty axis has nothing to repeat") {
  const vector empty = el::zeros<float>(0);
  vector y{7};
  CHECK_THROWS_AS(y = el::pad(empty, {4, 2}, el::reflect), el::index_error);
  CHECK_THROWS_WITH(y = looked_up(empty, el::arange<std::int32_t>(3)),
                    Catch::Matchers::ContainsSubstring("extend: an empty axis of shape (0"));
  CHECK(contents(y) == line({7}));
  CHECK(contents(far_and_near(el::extend(el::zeros<float>(0, 3), el::edge))) == grid(0, 3, {}));
}

}  // namespace
