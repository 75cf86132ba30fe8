// The compiled bodies of folds in register tiles, against float64 loops. driver_test.cpp fuzzes their driver.
#include <catch2/catch_test_macros.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using namespace einloom::detail;

struct tile {
  id vector_axis, vectors, jam_axis, jam;
  index_t reduced_block = 0;
};

/// A trace whose sums are left to a schedule.
template <class Trace>
struct without_contractions {
  static constexpr id room = frozen<Trace>.room(), inputs = Trace::inputs;
  static constexpr graph make() {
    graph g = frozen<Trace>;
    g.nodes.reserve(g.nodes.size() + 1);
    for (node& n : g.nodes) n.allowed &= ~only(technique::contraction);
    return g;
  }
};

/// The default plan of a trace, with `Tile` for its one stage.
template <class Given, tile Tile, class Trace = without_contractions<Given>>
struct tiled_program {
  struct step {
    static constexpr id room = frozen<optimised_step<Trace>>.room();
    static constexpr plan make() {
      auto chosen = default_schedule(frozen<optimised_step<Trace>>);
      chosen.stages[0].sweep = {{},       Tile.vector_axis,  Tile.vectors, Tile.jam_axis,
                                Tile.jam, Tile.reduced_block};
      return lower(frozen<optimised_step<Trace>>, chosen, Trace::inputs);
    }
  };
  static constexpr const auto& value = compact<step>;
  static constexpr bool pointwise = false;
};

template <tile Tile, class Expression>
array in_tiles(const Expression& e, int threads = 1) {
  using T = typename Expression::value_type;
  using own = tiled_program<natural_trace_for<Expression>, Tile>;
  static_assert(register_shape_of(own::value, own::value.stages[0]).rows == Tile.jam);
  auto result = el::empty<T>(e.shape());
  const erased<Expression> operands(e);
  index_t storage[own::value.terms.size()];
  destination to{{}, int{Expression::rank}};
  describe(result, to);
  backend<el::host, native>::bound<own>(checked_values(own::value, operands.all(), storage), operands.all(),
                                        &to, {.threads = threads})
      .run_once();
  return support::contents<T>(result);
}

constexpr auto multiply = [](auto a, auto b) {
  return el::compute({a.extent(0), b.extent(1)}, [&](auto i, auto j) {
    return el::sum_over(a.extent(1), [&](auto k) { return a(i, k) * b(k, j); });
  });
};
constexpr auto product = el::fuse(multiply);

template <class A, class B>
array product_by_loops(const A& a, const B& b) {
  return grid_of(a.extent(0), b.extent(1), [&](index_t i, index_t j) {
    double total = 0;
    for (index_t k = 0; k < a.extent(1); ++k) total += double{a(i, k)} * double{b(k, j)};
    return total;
  });
}

/// Rows, depth and columns: below a vector, below a tile, ragged, empty, and beyond a block.
constexpr index_t sizes[][3] = {{1, 1, 1},   {2, 3, 5},       {6, 16, 16},  {7, 9, 17},
                                {5, 0, 9},   {0, 4, 9},       {13, 70, 9},  {4, 33, 67},
                                {203, 5, 3}, {101, 301, 131}, {3, 4200, 20}};

struct strict;
struct cached;

}  // namespace

template <>
struct einloom::fusion_traits<strict> : einloom::default_fusion_traits {
  static constexpr bool form_fma = false;
};

template <>
struct einloom::schedule_traits<cached, einloom::cpu> {
  static constexpr schedule choose(const schedule_context& on) {
    return schedule()
        .split("c", 1, index_t{2} * on.lanes("c"))
        .cache_read("b", "c", 1)
        .vectorize("c", 1)
        .unroll("c", 1, 2)
        .unroll("c", 0, 6)
        .parallel("c", 1);
  }
};

TEST_CASE("directives give a product register tiles, under tile loops and on a cached read") {
  constexpr auto scheduled =
      el::fuse<cached>([](auto a, auto b) { return el::named<"c">(multiply(a, el::named<"b">(b))); });
  for (const auto& [m, k, n] : sizes) {
    CAPTURE(m, k, n);
    const auto a = sample(1, m, k), b = sample(2, k, n);
    constexpr const plan& p = plan_for<decltype(scheduled(a, b)), el::cpu, native>();
    STATIC_REQUIRE(register_shape_of(p, p.stages[1]).rows == 6);
    CHECK(support::contents(scheduled(a, b)) == product_by_loops(a, b).within(1e-7));
  }
}

TEST_CASE("a product in register tiles is right for any extents and strides") {
  for (const auto& [m, k, n] : sizes) {
    CAPTURE(m, k, n);
    const auto a = sample(1, m, k), b = sample(2, k, n), turned = sample(3, n, k), wide = sample(4, m, 2 * k);
    const auto check = [](el::span<const float, 2> x, el::span<const float, 2> y) {
      const array expected = product_by_loops(x, y).within(1e-7);
      CHECK(in_tiles<tile{1, 2, 0, 6}>(product(x, y)) == expected);
      CHECK(in_tiles<tile{0, 1, 1, 3, 7}>(product(x, y)) == expected);
      CHECK(in_tiles<tile{2, 3, 0, 2}>(product(x, y)) == expected);
    };
    check(a, b);
    check(a, el::transpose(turned));
    check(wide.slice(el::_, el::range(el::_, el::_, 2)), el::flip(b, el::axis<1>));
  }
}

TEST_CASE("register tiles take any code and any reducer") {
  constexpr auto shortest = el::fuse([](auto a, auto b) { return el::min(a + b, el::axis<1>); });
  constexpr auto nearest = el::fuse([](auto a, auto b) { return el::argmin(el::abs(a - b), el::axis<1>); });
  for (const auto& [m, k, n] : sizes) {
    if (k == 0) continue;
    CAPTURE(m, k, n);
    const auto a = sample(1, m, k, 1), b = sample(2, 1, k, n);
    const auto over_depth = [&, depth = k](auto term, auto finish) {
      return grid_of(a.extent(0), b.extent(2), [&](index_t i, index_t j) {
        std::vector<double> terms;
        for (index_t d = 0; d < depth; ++d) terms.push_back(term(a(i, d, 0), b(0, d, j)));
        return finish(terms);
      });
    };
    const auto least = [](const auto& terms) { return std::ranges::min(terms); };
    const auto first_least = [](const auto& terms) {
      return std::ranges::min_element(terms) - terms.begin();
    };
    const array positions = over_depth([](double x, double y) { return std::abs(x - y); }, first_least);
    CHECK(in_tiles<tile{2, 2, 0, 3}>(shortest(a, b)) == over_depth(std::plus<double>{}, least));
    CHECK(in_tiles<tile{2, 2, 0, 2}>(nearest(a, b)) == positions);
    CHECK(in_tiles<tile{1, 2, 0, 2}>(nearest(a, b)) == positions);
  }
}

TEST_CASE("register tiles read under guards, and fold several axes") {
  constexpr auto correlate = el::fuse([](auto x, auto w) {
    auto padded = el::extend(x, el::constant(0));
    auto terms =
        el::compute({w.extent(0), x.extent(1), x.extent(0), w.extent(2)},
                    [&](auto o, auto i, auto c, auto t) { return w(o, c, t) * padded(c, i + t - 1); });
    return el::sum(terms, el::axes<2, 3>);
  });
  for (const auto& [m, k, n] : sizes) {
    CAPTURE(m, k, n);
    const auto x = sample<double>(1, k, n);
    const auto w = sample<double>(2, m, k, 3);
    const array expected = grid_of(m, n, [&](index_t o, index_t i) {
      double total = 0;
      for (index_t t = i == 0 ? 1 : 0; t < 3 && i + t <= x.extent(1); ++t) {
        for (index_t c = 0; c < x.extent(0); ++c) total += w(o, c, t) * x(c, i + t - 1);
      }
      return total;
    });
    CHECK(in_tiles<tile{1, 2, 0, 4}>(correlate(x, w)) == expected.within(1e-15));
  }
}

TEST_CASE("register tiles take a triangular sum, whatever lies above the diagonal") {
  constexpr auto lower = el::fuse([](auto a, auto b) {
    return el::compute({a.extent(0), b.extent(1)}, [&](auto i, auto j) {
      return el::sum_over(i + 1, [&](auto k) { return a(i, k) * b(k, j); });
    });
  });
  for (const index_t m : {1, 7, 330}) {
    auto a = sample(1, m, m), zeroed = a;
    const auto b = sample(2, m, 77);
    for (index_t i = 0; i < m; ++i) {
      for (index_t k = i + 1; k < m; ++k) {
        a(i, k) = not_a_number;
        zeroed(i, k) = 0;
      }
    }
    CHECK(in_tiles<tile{1, 2, 0, 4, 32}>(lower(a, b)) == product_by_loops(zeroed, b).within(1e-7));
  }
}

TEST_CASE("long folds in register tiles are accurate, and equal for any number of threads") {
  constexpr index_t length = 400000;
  auto a = sample(1, 3, length), b = sample(2, length, 10);
  for (index_t k = 0; k < a.size(); ++k) a.data()[k] = a.data()[k] * 0.01F + 1000.1F;
  for (index_t k = 0; k < b.size(); ++k) b.data()[k] = b.data()[k] * 0.01F + 1000.1F;
  const array across = in_tiles<tile{1, 2, 0, 6}>(product(a, b)),
              along = in_tiles<tile{2, 3, 0, 2}>(product(a, b));
  CHECK(across == product_by_loops(a, b).within(2e-6));
  CHECK(along == product_by_loops(a, b).within(2e-6));
  for (const int threads : {2, 3}) {
    CHECK(in_tiles<tile{1, 2, 0, 6}>(product(a, b), threads) == across);
    CHECK(in_tiles<tile{2, 3, 0, 2}>(product(a, b), threads) == along);
  }
}

TEST_CASE("a deviation in register tiles is accurate far from zero") {
  constexpr auto deviation = el::fuse([](auto x) { return reduce_as<reducer::deviation, 2, false>(x); });
  auto x = sample(1, 5, 3001, 19);
  for (index_t k = 0; k < x.size(); ++k) x.data()[k] += 5000;
  const array expected = grid_of(5, 19, [&](index_t i, index_t j) {
    double mean = 0, total = 0;
    for (index_t k = 0; k < 3001; ++k) mean += x(i, k, j) / 3001.0;
    for (index_t k = 0; k < 3001; ++k) total += (x(i, k, j) - mean) * (x(i, k, j) - mean);
    return total;
  });
  CHECK(in_tiles<tile{2, 1, 0, 2}>(deviation(x)) == expected.within(2e-6));
  CHECK(in_tiles<tile{1, 2, 0, 2}>(deviation(x)) == expected.within(2e-6));
}

TEST_CASE("a register tile rounds its products if the traits forbid an FMA") {
  using fused =
      tiled_program<natural_trace_for<decltype(product(sample(1, 1, 1), sample(1, 1, 1)))>, tile{1, 2, 0, 6}>;
  using apart =
      tiled_program<natural_trace_for<decltype(el::fuse<strict>(multiply)(sample(1, 1, 1), sample(1, 1, 1)))>,
                    tile{1, 2, 0, 6}>;
  CHECK(register_shape_of(fused::value, fused::value.stages[0]).fuses_products);
  CHECK(!register_shape_of(apart::value, apart::value.stages[0]).fuses_products);
}
