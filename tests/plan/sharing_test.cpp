// Which values the default schedule computes in one sweep.
#include <algorithm>
#include <cstddef>
#include <tuple>

#include <catch2/catch_test_macros.hpp>

#include <einloom/einloom.hpp>

namespace el = einloom;

namespace {

using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

/// How many stages sweep more than one element.
template <class Expression>
int sweeps(const Expression&) {
  static_assert(el::kernel_count<Expression> == 1);
  const el::detail::plan& p = el::detail::plan_for<Expression, el::cpu, el::detail::native>();
  return static_cast<int>(
      std::count_if(p.stages.begin(), p.stages.end(), [&](const auto& s) { return p.rank_of(s) != 0; }));
}

constexpr auto update = el::fuse([](auto x, auto r, auto p, auto q, auto alpha) {
  const auto next = r - alpha * q;
  const auto moved = x + alpha * p;
  return el::tuple(moved, next, el::sum(next * next));
});

constexpr auto total_first = el::fuse([](auto x, auto r) {
  const auto total = el::sum(r * r);
  return el::tuple(total, x + 1);
});

constexpr auto difference =
    el::fuse([](auto x) { return x.slice(el::range(1, el::_)) - x.slice(el::range(0, -1)); });

constexpr auto apply_operator = el::fuse([](auto p) {
  const auto e = el::extend(p, el::constant(0));
  const auto q =
      el::compute(p.shape(), [&](auto i, auto j) { return 2 * e(i, j) - e(i - 1, j) - e(i, j + 1); });
  return el::tuple(q, el::sum(p * q));
});

constexpr auto collide = el::fuse([](auto a, auto b, auto c, auto d, auto e, auto f, auto g, auto h, auto i) {
  const auto density = a + b + c + d + e + f + g + h + i;
  const auto u = (b + f + i - d - g - h) / density, v = (c + f + g - e - h - i) / density;
  const auto relax = [&](auto x, auto w) { return x + density * w * w; };
  return el::tuple(a + density, relax(b, u), relax(c, v), relax(d, -u), relax(e, -v), relax(f, u + v),
                   relax(g, v - u), relax(h, -u - v), relax(i, u - v));
});

template <int Taps>
constexpr auto smooth_and_mix = el::fuse([](auto x, auto mixing) {
  const auto smooth = el::compute({x.extent(0) - (Taps - 1), x.extent(1)}, [&](auto i, auto j) {
    auto total = x(i, j);
    for (int k = 1; k < Taps; ++k) total = total + x(i + k, j);
    return total;
  });
  return el::matmul(smooth, mixing);
});

template <int Stride>
constexpr auto pool_exponentials = el::fuse([](auto x) {
  const auto e = el::exp(x);
  return el::compute({x.extent(0) / Stride - 12, x.extent(1)}, [&](auto i, auto j) {
    return el::sum_over(12, [&](auto k) { return e(i * Stride + k, j); });
  });
});

}  // namespace

TEST_CASE("the updates and totals of a solver's step are one sweep") {
  const vector v;
  const matrix m;
  CHECK(sweeps(update(v, v, v, v, 0.5F)) == 1);
  CHECK(sweeps(update(m, m, m, m, el::tensor<float, 0>{} / el::tensor<float, 0>{})) == 1);
  CHECK(sweeps(total_first(v, v)) == 1);
  CHECK(sweeps(apply_operator(m)) == 1);
  CHECK(sweeps(collide(m, m, m, m, m, m, m, m, m)) == 1);
}

TEST_CASE("an update and a total are right when their extents turn out to differ") {
  for (const el::index_t length : {0, 1, 70, 100, 300}) {
    const vector x = el::arange<float>(length), r = el::arange<float>(100);
    const auto [moved, next, total] = el::eval(update(x, r, x, r, 2.0F));
    REQUIRE((moved.size() == length && next.size() == 100));
    for (el::index_t k = 0; k < length; ++k) CHECK(moved(k) == 3 * x(k));
    for (el::index_t k = 0; k < 100; ++k) CHECK(next(k) == -r(k));
    CHECK(total.item() == 99 * 100 * 199 / 6.0);
  }
}

TEST_CASE("a pipeline does not bet its tiles on the extents of an unrelated total") {
  const vector v;
  STATIC_CHECK(el::kernel_count<decltype(total_first(difference(el::exp(v)), v))> == 2);
  STATIC_CHECK(el::temporary_count<decltype(total_first(difference(el::exp(v)), v))> == 0);
}

TEST_CASE("a factor is stored only if it has more reads than a contraction packs") {
  const matrix m;
  CHECK(sweeps(smooth_and_mix<8>(m, m)) == 1);
  CHECK(sweeps(smooth_and_mix<9>(m, m)) == 2);
}

TEST_CASE("work under a fold's windows is stored only if they overlap") {
  const matrix m;
  CHECK(sweeps(pool_exponentials<6>(m)) == 2);
  CHECK(sweeps(pool_exponentials<12>(m)) == 1);
}
