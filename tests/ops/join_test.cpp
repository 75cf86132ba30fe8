// A result that is a concatenation is written part by part, each straight to its window of the destination.
#include <string>

#include <catch2/catch_test_macros.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using el::axis;
using matrix = el::tensor<float, 2>;

template <class Expression>
constexpr const auto& plan_of = el::detail::plan_for<Expression, el::cpu, el::detail::native>();

/// Three planes, each moved towards their mean.
constexpr auto relax = el::fuse([](auto f) {
  auto mean = el::named<"mean">((f.slice(0) + f.slice(1) + f.slice(2)) / 4);
  return el::named<"next">(el::stack(el::tuple(f.slice(0) - mean, f.slice(1) - mean, f.slice(2) * mean)));
});

array relaxed_by_loops(const el::tensor<float, 3>& f) {
  array expected{{3, f.extent(1), f.extent(2)}, {}};
  const index_t plane = f.size() / 3;
  for (index_t k = 0; k < f.size(); ++k) {
    const float* const at = f.data() + k % plane;
    const double mean = (at[0] + at[plane] + at[2 * plane]) / 4;
    expected.values.push_back(k < 2 * plane ? f.data()[k] - mean : f.data()[k] * mean);
  }
  return expected.within(1e-7);
}

struct in_strips;

}  // namespace

template <>
struct einloom::schedule_traits<in_strips, einloom::cpu> {
  static constexpr schedule value =
      schedule().split("next", 1, 4).vectorize("next", 2).unroll("next", 2, 2).compute_at("mean", "next", 1);
};

TEST_CASE("the planes of a stack are one sweep, with no guard and no repeated work") {
  constexpr const auto& p = plan_of<decltype(relax(sample(1, 3, 2, 2)))>;
  STATIC_REQUIRE((p.stages.size() == 1 && p.windows.size() == 3 && p.stages[0].read_count == 3));
  for (const auto& own : p.accesses) CHECK(p.is_regular(own));
  for (const auto& [rows, columns] : matrix_shapes) {
    auto f = sample(1, 3, rows, columns);
    const array expected = relaxed_by_loops(f);
    CHECK(contents(el::eval(relax(f))) == expected);

    el::tensor<float, 3> g;
    const auto prepared = el::prepare(g, relax(f));
    prepared.run();
    CHECK(contents(g) == expected);

    CHECK(el::workspace_bytes(f, relax(f)) <= el::workspace_bytes(g, relax(f)) + 4096);
    f = relax(f);
    CHECK(contents(f) == expected);
  }
  const std::string text = el::explain(relax(sample(1, 3, 4, 5)));
  CHECK(text.find("float32(1, 4, 5) at (2, 0, 0) in y0") != std::string::npos);
}

TEST_CASE("a schedule for a stack shapes the one sweep of its planes", "[cpu]") {
  constexpr auto scheduled = relax.with<in_strips>();
  constexpr const auto& p = plan_of<decltype(scheduled(sample(1, 3, 2, 2)))>;
  STATIC_REQUIRE((p.nests.size() == 1 && p.stages.size() == 2 && p.windows.size() == 3));
  STATIC_REQUIRE((p.loops[0].step == 4 && p.stages[1].sweep.vectors == 2));
  for (const auto& [rows, columns] : matrix_shapes) {
    const auto f = sample(1, 3, rows, columns);
    CHECK(contents(scheduled(f)) == relaxed_by_loops(f));
  }
}

TEST_CASE("parts may be empty, overlap their operands, and broadcast into the destination") {
  const auto join = [](el::span<const float, 2> a, el::span<const float, 2> b) {
    return el::concatenate(el::tuple(a, b), axis<0>);
  };
  matrix x = el::reshape(el::arange<float>(6), 3, 2);
  const auto rows = [&](index_t first, index_t last) { return x.slice(el::range(first, last)); };
  x = join(rows(2, 3), rows(0, 2));
  CHECK(contents(x) == grid(3, 2, {4, 5, 0, 1, 2, 3}));
  x = join(rows(0, 0), rows(0, 3));
  CHECK(contents(x) == grid(3, 2, {4, 5, 0, 1, 2, 3}));

  auto y = el::zeros<float>(3, 2);
  el::span<float, 2> all = y;
  all = join(rows(1, 2), rows(0, 0));
  CHECK(contents(y) == grid(3, 2, {0, 1, 0, 1, 0, 1}));
  all = join(x.slice(el::range(0, 2), el::range(1, 2)), x.slice(el::range(2, 3), el::range(0, 1)));
  CHECK(contents(y) == grid(3, 2, {5, 5, 1, 1, 2, 2}));
  CHECK_THROWS_AS(all = join(rows(0, 1), rows(0, 1)), el::shape_error);
  CHECK(contents(y) == grid(3, 2, {5, 5, 1, 1, 2, 2}));

  auto twice = el::zeros<double>(2, 3, 2);
  twice = join(rows(0, 1), rows(1, 3));
  CHECK(contents<double>(twice).values == repeating(12, {4, 5, 0, 1, 2, 3}).values);
}

TEST_CASE("nested joins and more parts than a stage writes are split too") {
  constexpr auto blocks = el::fuse([](auto a) {
    const auto five = [&](int n) {
      return el::stack(el::tuple(a + n, a + n + 1, a + n + 2, a + n + 3, a + n + 4));
    };
    return el::tuple(el::sum(a), el::stack(el::tuple(five(0), five(5), five(10), five(15)), axis<2>));
  });
  const auto a = sample(1, 37);
  STATIC_REQUIRE(plan_of<decltype(blocks(a))>.windows.size() == 21);
  const auto [total, joined] = el::eval(blocks(a));
  array expected = line_of(5 * 37 * 4, [&](index_t k) {
    const index_t added = k / 148 + k % 4 * 5;
    return a(k / 4 % 37) + static_cast<float>(added);
  });
  expected.shape = {5, 37, 4};
  CHECK(contents(joined) == expected.within(1e-7));
  double sum = 0;
  for (index_t k = 0; k < 37; ++k) sum += a(k);
  CHECK(contents(total) == scalar(sum));
}

TEST_CASE("a small join of fixed operands stays whole, and is unrolled") {
  const el::fixed<float, 2> a{1, 2}, b{3, 4};
  STATIC_REQUIRE(el::detail::can_unroll(plan_of<decltype(el::stack(el::tuple(a, b)))>));
  const el::fixed<float, 2, 2> both = el::stack(el::tuple(a, b));
  CHECK(contents(both) == grid(2, 2, {1, 2, 3, 4}));
}
