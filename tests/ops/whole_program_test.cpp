// That each whole-program technique fires, shows in `explain`, and has a trait. The random tests check
// values.
#include <string>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <einloom/einloom.hpp>

namespace el = einloom;
using Catch::Matchers::ContainsSubstring;

struct apart {};
struct unplanned {};
struct as_written {};
struct in_strips {};

template <>
struct el::fusion_traits<apart> : el::default_fusion_traits {
  static constexpr bool sibling_fusion = false, schedule_propagation = false, subprograms = false;
};
template <>
struct el::fusion_traits<unplanned> : el::fusion_traits<el::unfused> {
  static constexpr bool memory_planning = false;
};
template <>
struct el::fusion_traits<as_written> : el::default_fusion_traits {
  static constexpr bool hoisting = false, weight_folding = false;
};
template <>
struct el::schedule_traits<in_strips, el::cpu> {
  static constexpr el::schedule value = el::schedule().tile("out", {4, 16}).compute_at("grown", "out", 0);
};

namespace {

constexpr auto branches = el::fuse([](auto x, auto u, auto v) {
  return el::tuple(el::matmul(x, u) + x, el::named<"right">(el::matmul(x, v)));
});

TEST_CASE("the analysis gives reuse, dependence and character") {
  const auto square = el::empty<float>(64, 64), row = el::empty<float>(1, 64);
  const std::string text = el::explain(branches(square, square, square));
  CHECK_THAT(text, ContainsSubstring("one-on-many, compute-bound: %6 contract, %10 right\n"));
  CHECK_THAT(text, ContainsSubstring("one-on-one, memory-bound: %7 add\n"));
  CHECK_THAT(text, ContainsSubstring("reuse in space and time: x0, by %6, %7, %10\n"));
  CHECK_THAT(el::explain(branches(row, square, square)),
             ContainsSubstring("one-on-many, memory-bound: %6 contract, %10 right\n"));
  CHECK_THAT(
      el::to_dot(branches(square, square, square)),
      ContainsSubstring("%6: one-on-many, compute-bound") && ContainsSubstring("reuse in space and time"));
}

TEST_CASE("products of one operand share a nest, which their neighbours join") {
  const auto x = el::empty<float>(500, 64), w = el::empty<float>(64, 64);
  const auto merged = el::detail::measure(branches(x, w, w)),
             separate = el::detail::measure(branches.with<apart>()(x, w, w));
  CHECK(merged.kernels == 1);
  CHECK(merged.cost.read == 4 * (x.size() + 2 * w.size()));
  CHECK(separate.kernels == 3);
  CHECK(separate.subprograms == 3);
}

constexpr auto untouched = el::opaque<"untouched">([](el::span<float, 2>, el::span<const float, 2>) {},
                                                   [](auto x) { return x.shape(); });

constexpr auto centre(auto x) { return x - el::sum(x); }

TEST_CASE("an opaque function ends a subprogram") {
  constexpr auto f = el::fuse([](auto x) { return centre(untouched(centre(x))); });
  CHECK_THAT(el::explain(f(el::empty<float>(9, 9))),
             ContainsSubstring(": kernels 0 to 1, kernel 2, kernels 3 to 4\n"));
}

constexpr auto chain = el::fuse([](auto x, auto w) {
  for (int k = 0; k < 3; ++k) x = el::exp(el::matmul(x, w));
  return x;
});

TEST_CASE("temporaries share the arena, in place where they can") {
  const auto x = el::empty<float>(32, 16), w = el::empty<float>(16, 16);
  const auto planned = el::detail::measure(chain.with<el::unfused>()(x, w));
  CHECK(planned.temporaries == 5);
  CHECK(planned.arena_bytes == 2 * 4 * x.size());
  CHECK(planned.live_bytes == planned.arena_bytes);
  CHECK_THAT(el::explain(chain.with<el::unfused>()(x, w)), ContainsSubstring(", in place"));
  CHECK(el::detail::measure(chain.with<unplanned>()(x, w)).arena_bytes == 5 * 4 * x.size());
}

constexpr auto decay = el::fuse([](auto start, auto xs, auto w) {
  const auto step = [&](auto state, auto x) { return el::tuple(state * el::exp(w) + x, el::_); };
  return el::scan(step, start, xs);
});

TEST_CASE("what no step changes is computed before the scan") {
  const auto row = el::empty<float>(16);
  const auto xs = el::empty<float>(100, 16);
  CHECK(el::detail::measure(decay(row, xs, row)).cost.flops == 16 + 100 * 32);
  CHECK(el::detail::measure(decay(row, xs, el::freeze(row))).cost.flops == 100 * 32);
  CHECK(el::detail::measure(decay.with<as_written>()(row, xs, el::freeze(row))).cost.flops == 100 * 48);
  CHECK_THAT(el::explain(decay(row, xs, el::freeze(row))),
             ContainsSubstring(
                 "set-up, which prepare runs once: kernel 0, keeping 64 B\nscan 0: 100 steps of kernel 2\n"));
}

TEST_CASE("a result that a step also computes is there after no steps") {
  constexpr auto f = el::fuse<as_written>([](auto start, auto xs, auto w) {
    const auto last = decay(start, xs, w);
    return el::tuple(last, el::exp(w));
  });
  const auto row = el::empty<float>(16);
  CHECK(el::detail::measure(f(row, el::empty<float>(0, 16), row)).cost.flops == 16);
}

constexpr auto series = el::fuse([](auto start, auto a, auto steps) {
  const auto step = [&](auto term, auto index) {
    const auto k = el::cast<float>(index);
    return el::tuple(el::matmul(el::matmul(term, a) / (k + 1), a * k), el::_);
  };
  return el::scan(step, start, steps);
});

TEST_CASE("weights that a step's index scales are not kept for every step") {
  const auto a = el::empty<float>(16, 16);
  // The indices, and one copy of the weights.
  CHECK_THAT(el::explain(series(a, el::freeze(a), 1000)), ContainsSubstring("keeping 9024 B"));
}

constexpr auto grow = el::fuse<in_strips>(
    [](auto w, auto x) { return el::named<"out">(el::tanh(el::named<"grown">(el::exp(w))) + x); });

TEST_CASE("what a schedule puts in a loop is not hoisted out of it") {
  const auto x = el::empty<float>(8, 32);
  CHECK_THAT(el::explain(grow(el::freeze(x), x)), ContainsSubstring("grown is float32(4, 32) of scratch"));
}

TEST_CASE("a total that only y needs comes before the scan") {
  constexpr auto f = el::fuse([](auto start, auto w) {
    const auto wave = el::exp(el::sin(w));
    const auto total = el::sum(el::roll(wave, 1, el::axis<0>) - el::roll(wave, -1, el::axis<0>));
    return el::scan([&](auto state, auto) { return el::tuple(state * 2, state / total); }, start, 5);
  });
  const auto x = el::empty<float>(40, 40);
  CHECK_THAT(el::explain(f(x, x)), ContainsSubstring("scan 0: 5 steps of kernel 3\n"));
}

}  // namespace
