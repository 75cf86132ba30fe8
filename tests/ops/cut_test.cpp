// Fused functions that are cut in two. Most cases interpret the traced graphs, which costs no kernels.
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <einloom/cut.hpp>
#include <einloom/graph/verify.hpp>

#include "support/arrays.hpp"
#include "support/difference.hpp"

namespace {

using namespace support;
namespace detail = el::detail;
using Catch::Matchers::Equals;
using Catch::Matchers::StartsWith;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;
using words = std::vector<std::string>;

template <class E>
constexpr const detail::graph& trace_of = detail::compact<detail::natural_trace_for<E>>;

struct operand_values : detail::dense_arguments {
  template <class X>
  void operator()(const X& x) {
    if constexpr (detail::element<X>) {
      params.push_back(detail::to_scalar(x));
    } else {
      const array all = contents(x);
      detail::box region{};
      for (std::size_t k = 0; k != X::rank; ++k) region.along[k] = {0, all.shape[k] - 1};
      auto& items = inputs.emplace_back(detail::dtype::f32, int{X::rank}, region).items;
      for (std::size_t k = 0; k != all.values.size(); ++k) items.at(k).real = all.values[k];
    }
  }
};

template <class E>
auto interpreted(const E& e) {
  static_assert(detail::traced_cleanly<detail::natural_trace_for<E>>());
  REQUIRE(!detail::verify(trace_of<E>));
  operand_values given;
  detail::for_each_operand(e, given);
  return detail::interpret(trace_of<E>, given);
}

template <class A, class B>
std::string difference(const A& found, const B& wanted) {
  return detail::testing::difference(interpreted(found), interpreted(wanted));
}

template <class First, class Bias, class Second>
struct weights {
  First first;
  Bias bias;
  Second second;
};
template <class First, class Bias, class Second>
weights(First, Bias, Second) -> weights<First, Bias, Second>;

constexpr auto network = el::fuse([](auto x, auto w) {
  const auto hidden = el::named<"hidden">(el::maximum(el::matmul(x, w.first) + w.bias, 0));
  return el::matmul(hidden, w.second);
});
constexpr auto halves = el::cut<"hidden">(network);

TEST_CASE("each half runs without what only the other reads") {
  for (const index_t rows : {0, 1, 19}) {
    const matrix x = sample(1, rows, 5), nothing;
    const weights all{sample(2, 5, 7), sample(3, 7), sample(4, 7, 3)};
    const weights early{all.first, all.bias, nothing}, late{nothing, vector(), all.second};
    const auto unit = [&](index_t i, index_t j) {
      double total = all.bias(j);
      for (index_t k = 0; k < 5; ++k) total += static_cast<double>(x(i, k)) * all.first(k, j);
      return std::max(total, 0.0);
    };
    const array wanted = grid_of(rows, 3, [&](index_t i, index_t j) {
                           double total = 0;
                           for (index_t k = 0; k < 7; ++k) total += unit(i, k) * all.second(k, j);
                           return total;
                         }).within(1e-6);
    const matrix hidden = halves.front(x, early);
    CHECK(contents(hidden) == grid_of(rows, 7, unit).within(1e-6));
    CHECK(contents(halves.back(hidden, x, all)) == wanted);
    matrix y = el::empty<float>(rows, 3);
    el::prepare(y, halves.back(hidden, nothing, late)).run();
    CHECK(contents(y) == wanted);
    CHECK(difference(halves.back(hidden, el::absent<matrix>,
                                 weights{el::absent<matrix>, el::absent<vector>, all.second}),
                     network(x, all)) == "");
  }
}

TEST_CASE("each half checks the shapes that it has") {
  const matrix x = sample(1, 4, 5), hidden = sample(5, 4, 7);
  const weights bad_first{sample(2, 6, 7), sample(3, 7), sample(4, 7, 3)},
      bad_second{sample(2, 5, 7), sample(3, 7), sample(4, 8, 3)};
  CHECK_THROWS_WITH(el::eval(halves.front(x, bad_first)), StartsWith("matmul: shapes (4, 5) and (6, 7)"));
  CHECK_NOTHROW(el::eval(halves.back(hidden, x, bad_first)));
  CHECK_NOTHROW(el::eval(halves.front(x, bad_second)));
  CHECK_THROWS_WITH(el::eval(halves.back(hidden, x, bad_second)),
                    StartsWith("matmul: shapes (4, 7) and (8, 3)"));
}

constexpr auto linked = el::fuse([](auto x, auto u, auto v) {
  return el::named<"dots">(el::sum(el::matmul(x, u) + el::matmul(x, v))) + el::sum(u) + el::sum(v);
});

TEST_CASE("the back checks what only an absent argument linked") {
  constexpr auto parts = el::cut<"dots">(linked);
  const auto back = [&](const vector& v) {
    return parts.back(sample(1), el::absent<matrix>, vector{1, 2}, v);
  };
  CHECK_NOTHROW(back(vector{3, 4}).shape());
  CHECK_THROWS_WITH(back(vector{3, 4, 5}).shape(),
                    Equals("matmul: the arguments of this half of a cut do not fit each other"));
}

constexpr auto skipping = el::fuse([](auto x, auto gain, auto shift, auto table) {
  const auto a = el::named<"a">(x * gain);
  const auto b = el::named<"b">(el::sum(a * a, el::axis<1>));
  const auto rows = el::reshape(a, x.extent(0), 1, -1);
  return el::tuple(el::roll(rows, shift, el::axis<2>) * gain, el::cumsum(b) / x.extent(1) + table,
                   x.extent(0));
});

TEST_CASE("several values cross, and bring the extents of absent arguments") {
  constexpr auto parts = el::cut<"a", "b">(skipping);
  const matrix x = sample(1, 4, 6);
  const vector table = sample(2, 4);
  CHECK(difference(parts.back(parts.front(x, 1.5, el::absent<int>, el::absent<vector>), el::absent<matrix>,
                              1.5, 2, table),
                   skipping(x, 1.5, 2, table)) == "");
  CHECK_THROWS_WITH(interpreted(parts.back(el::tuple(x, sample(3, 1)), el::absent<matrix>, 1.5, 2, table)),
                    Equals("b: it crosses a cut with shape (1,), which does not fit the other arguments"));
}

constexpr auto by_count = el::fuse([](auto x) {
  const auto total = el::sum(x, el::axis<0>);
  el::named<"total">(total);
  return total / el::named<"count">(el::cast<float>(x.extent(0)));
});

TEST_CASE("an extent that no value has is read from its argument, unless it crosses too") {
  const matrix x = sample(1, 4, 3);
  constexpr auto plain = el::cut<"total">(by_count);
  constexpr auto counted = el::cut<"total", "count">(by_count);
  CHECK(difference(plain.back(plain.front(x), x), by_count(x)) == "");
  CHECK(difference(counted.back(counted.front(x), el::absent<matrix>), by_count(x)) == "");
}

constexpr auto running = [](auto xs, auto decay) {
  const auto step = [&](auto state, auto x) {
    const auto next = el::named<"state">(state * decay + x);
    return el::tuple(next, next);
  };
  return std::get<1>(el::scan(step, el::zeros_like(xs.slice(0)), xs));
};
constexpr auto stages = el::fuse([](auto x, auto u, auto v, auto w) {
  const auto first = el::named<"first">(running(x, el::freeze(u)));
  return running(el::named<"second">(first * v), el::freeze(w));
});

TEST_CASE("a half with a scan can be cut again") {
  const matrix x = sample(1, 3, 2);
  const vector u = sample(2, 2), v = sample(3, 2), w = sample(4, 2);
  constexpr auto outer = el::cut<"first">(stages);
  constexpr auto inner = el::cut<"second">(outer.back);
  constexpr auto no_x = el::absent<matrix>;
  constexpr auto no = el::absent<vector>;
  const auto second = inner.front(outer.front(x, u, no, no), no_x, no, v, no);
  const auto last = inner.back(second, no_x, no_x, no, no, w);
  CHECK(difference(last, stages(x, u, v, w)) == "");
  int frozen = 0;
  for (const detail::node& n : trace_of<decltype(last)>.nodes) frozen += n.within == detail::set_up ? 1 : 0;
  CHECK(frozen == 2);
}

constexpr auto limited = el::custom_vjp(
    [](auto x, auto) { return x; },
    [](auto, auto limit, auto, auto cotangent) { return el::tuple(el::minimum(cotangent, limit), el::_); });
constexpr auto tripled_square =
    el::fuse<el::recomputed>([](auto x) { return el::named<"square">(x * x) * 3; });
constexpr auto loss = el::fuse([](auto x, auto w, auto limit) {
  const auto y = tripled_square(el::logaddexp(x, 0) * el::stop_gradient(x));
  return el::sum(limited(y, limit) * w);
});
constexpr auto loss_parts = el::cut<"square">(loss);
constexpr auto joined = el::fuse([](auto x, auto w, auto limit) {
  return loss_parts.back(loss_parts.front(x, w, 0.0), el::absent<decltype(x)>, w, limit);
});

TEST_CASE("derivatives go through the halves, by the function's own rules") {
  const vector x{-2, 0.5F, 1, 3}, w{4, -1, 2, 0.25F};
  CHECK(difference(el::grad<0, 1>(joined)(x, w, 1.0), el::grad<0, 1>(loss)(x, w, 1.0)) == "");
  CHECK(contents(el::grad(loss_parts.back)(x, el::absent<vector>, w, 1.0)) == line({3, -3, 3, 0.75}));
}

struct tiled {};

}  // namespace

template <>
struct el::schedule_traits<tiled, el::cpu> {
  static constexpr el::schedule value = el::schedule().split("twice", 0, 4);
};

namespace {

constexpr auto doubled = el::fuse<tiled>([](auto x) { return el::named<"twice">(x * 2) + 1; });
constexpr auto around = el::fuse([](auto x, auto y) { return el::named<"inner">(doubled(x)) * y; });
constexpr auto outside = el::fuse([](auto x, auto y) { return el::named<"outer">(around(x, y) - 1) * y; });

TEST_CASE("a half keeps fixed extents, and the schedules that are wholly in it") {
  const el::fixed<float, 3> x{1, 2, 3};
  constexpr auto whole = el::cut<"outer">(outside);
  using front = decltype(whole.front(x, x));
  static_assert(trace_of<front>.calls.size() == 1 && el::kernel_count<front> >= 1);
  static_assert(trace_of<decltype(whole.back(x, x, x))>.calls.empty());
  constexpr auto through = el::cut<"twice">(outside);
  static_assert(trace_of<decltype(through.front(x, x))>.calls.empty());
  static_assert(el::kernel_count<decltype(through.back.with<el::unfused>()(x, x, x))> == 4);
  const auto back = whole.back(x, el::absent<decltype(x)>, x);
  constexpr const detail::graph& g = trace_of<decltype(back)>;
  static_assert(g.is_static(g.shape_of(g.results[0])));
  CHECK(contents(back) == line({1, 4, 9}));
}

TEST_CASE("the list has the complete cuts, with their costs") {
  const matrix x = sample(1, 4, 5);
  const el::cut_list chain =
      el::list_cuts(network, x, weights{sample(2, 5, 7), sample(3, 7), sample(4, 7, 3)});
  CHECK(chain.exhaustive);
  CHECK(chain.text() == "hidden: 112 B cross, 336 flop before, 168 flop after\n");
  CHECK_THROWS_AS(el::list_cuts(network, x, weights{sample(2, 6, 7), sample(3, 7), sample(4, 7, 3)}),
                  el::shape_error);

  // "b" alone would leave "a" on both sides.
  const el::cut_list skips = el::list_cuts(skipping, x, 1.5, 2, sample(2, 4));
  REQUIRE(skips.cuts.size() == 2);
  CHECK(skips.cuts[0].names == words{"a"});
  CHECK(skips.cuts[1].names == words{"a", "b"});
  CHECK(skips.cuts[1].bytes == 4 * (20 + 4));
  CHECK(skips.cuts[1].flops_before == 20 + 40);

  // A step counts once for each of its runs, and nothing in it can cross.
  const vector u = sample(2, 5);
  CHECK(el::list_cuts(stages, x, u, u, u).text() ==
        "first: 80 B cross, 40 flop before, 60 flop after\nsecond: 80 B cross, 60 flop before, 40 flop "
        "after\n");
  CHECK(el::list_cuts(outside, u, u).cuts.back().shared_bytes == 20);
}

constexpr auto three =
    el::fuse([](auto x) { return el::named<"a">(x + 1) * el::named<"b">(x + 2) * el::named<"c">(x + 3); });
constexpr auto many = el::fuse([](auto x) {
  auto product = x;
  for (const char* name : {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n"}) {
    auto factor = x + 1;
    factor.node = x.owner->give_name(factor.node, name, true);
    product = product * factor;
  }
  return product;
});

TEST_CASE("branches are cut in every combination, as far as the search goes") {
  const vector x{1};
  CHECK(el::list_cuts(three, x).cuts.size() == 7);
  const el::cut_list some = el::list_cuts(many, x);
  CHECK(!some.exhaustive);
  CHECK(some.cuts.size() == 10000);
  CHECK(some.cuts[13].names.size() == 1);
}

}  // namespace
