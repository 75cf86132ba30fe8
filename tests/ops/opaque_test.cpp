// `opaque`: the forms of its function and its shape rule, its place in a plan, overlap and errors.
#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/arrays.hpp"

namespace {

using namespace support;
using Catch::Matchers::ContainsSubstring;
using el::_;
using vector = el::tensor<float, 1>;
using matrix = el::tensor<float, 2>;

constexpr auto like_first = [](auto x) { return x; };

void reverse_into(el::span<float, 1> out, el::span<const float, 1> in) {
  for (index_t i = 0; i < in.size(); ++i) out(i) = in(in.size() - 1 - i);
}

constexpr auto reversed =
    el::opaque<"reversed">([](auto out, auto in) { reverse_into(out, in); }, like_first);
constexpr auto reversed_by_pointer = el::opaque(reverse_into, [](auto x) { return x.shape(); });

constexpr auto top = el::opaque<"top">(
    [](el::span<float, 1> values, el::span<std::int32_t, 1> places, el::span<const float, 1> x, index_t) {
      std::vector<std::int32_t> order(static_cast<std::size_t>(x.size()));
      std::iota(order.begin(), order.end(), 0);
      std::ranges::sort(order, [&](auto a, auto b) { return x(a) > x(b); });
      for (index_t i = 0; i < values.size(); ++i)
        values(i) = x(places(i) = order[static_cast<std::size_t>(i)]);
    },
    [](auto, auto count) { return el::tuple(std::array{count}, std::array{count}); });

void outer_product(el::span<const float, 1> a, el::span<const float, 1> b, el::span<double, 2> out) {
  out = el::expand_dims(a, el::axis<1>) * b;
}

TEST_CASE("an opaque function runs alone, and between fused work") {
  const vector x{1, 2, 3};
  CHECK(contents(reversed(x)) == line({3, 2, 1}));
  CHECK(contents(reversed_by_pointer(x * 2) + x) == line({7, 6, 5}));
  static_assert(el::kernel_count<decltype(reversed(x))> == 1 &&
                el::temporary_count<decltype(reversed(x))> == 0);

  constexpr auto f = el::fuse([](auto a) { return reversed_by_pointer(a * a + 1) - el::sum(reversed(a)); });
  CHECK(contents(f(x)) == line({4, -1, -4}));
  CHECK_THAT(el::explain(f(x)), ContainsSubstring("= reversed(x0)") &&
                                    ContainsSubstring("an opaque function needs it in memory"));
  CHECK_THAT(el::to_dot(f(x)), ContainsSubstring("reversed"));
  CHECK(contents(f(el::fixed<float, 3>{1, 2, 3})) == line({4, -1, -4}));
  CHECK(contents(el::concatenate(el::tuple(reversed(x), x), el::axis<0>)) == line({3, 2, 1, 1, 2, 3}));
}

TEST_CASE("a shape rule may take operands or shapes, and return a value or extents") {
  const vector a{1, 2}, b{1, 10, 100};
  const array product = grid(2, 3, {1, 10, 100, 2, 20, 200});
  const auto by = [&](auto rule) { return contents<double>(el::opaque(outer_product, rule)(a, b)); };
  using shape = std::array<index_t, 1>;
  CHECK(by([](auto x, auto y) { return std::array<index_t, 2>{x.extent(0), y.size()}; }) == product);
  CHECK(by([](shape x, const shape& y) { return std::array{x[0], y[0]}; }) == product);
  CHECK(by([](el::span<const float, 1> x) { return el::tuple(x.extent(0), 3); }) == product);
  CHECK(by([](auto x, auto y) { return el::cast<double>(el::expand_dims(x, el::axis<1>) * y); }) == product);

  static constexpr auto outer =
      el::opaque([](auto out, auto x, auto y) { outer_product(x, y, out); },
                 [](auto x, auto y) { return el::tuple(std::type_identity<double>{}, x[0], y[-1]); });
  CHECK(contents<double>(outer(a, b)) == product);
  CHECK(contents<double>(el::fuse([](auto x, auto y) { return outer(x, y); })(a, b)) == product);
}

TEST_CASE("several results, scalars and many operands") {
  const vector x{3, 9, 1, 7};
  vector values;
  el::tensor<std::int32_t, 1> places;
  el::tie(values, places) = top(x, 2);
  CHECK(contents(values) == line({9, 7}));
  CHECK(contents<std::int32_t>(places) == line({1, 3}));
  constexpr auto least = el::fuse([](auto a) {
    const auto [unused, where] = top(-a, a.extent(0) - 1);
    return el::take(a, where, el::axis<0>);
  });
  CHECK(contents(least(x)) == line({1, 3, 7}));

  constexpr auto total =
      el::opaque([](auto out, float scale, auto... each) { out() = scale * (each(0) + ...); },
                 [] { return std::tuple<>(); });
  CHECK(total(0.5F, x, el::tuple(x + 1, x), x, x * 2, x, x, x).item() == 14);
}

TEST_CASE("a stored operand is passed where it lies, unless it must be row-major") {
  const matrix x{{1, 2, 3}, {4, 5, 6}};
  el::span<const float, 2> seen;
  const auto copy = [&](el::span<float, 2> out, el::span<const float, 2> in) {
    seen.rebind(in);
    CHECK(out.strides() == std::array<index_t, 2>{out.extent(1), 1});
    el::assign(out, in);
  };
  const auto strided = el::opaque(copy, like_first);
  const auto dense = el::opaque(copy, like_first, el::row_major_operands);
  const array turned = grid(3, 2, {1, 4, 2, 5, 3, 6});
  CHECK(contents(strided(el::transpose(x))) == turned);
  CHECK((seen.data() == x.data() && seen.strides() == std::array<index_t, 2>{1, 3}));
  CHECK(contents(dense(el::transpose(x))) == turned);
  CHECK(seen.strides() == std::array<index_t, 2>{2, 1});
  CHECK(contents(dense(x.slice(el::range(1, 2)))) == grid(1, 3, {4, 5, 6}));
  CHECK((seen.data() == x.data() + 3 && seen.strides() == std::array<index_t, 2>{3, 1}));

  matrix y = el::zeros<float>(3, 2);
  el::transpose(y) = strided(x);
  CHECK(contents(y) == turned);
}

TEST_CASE("a destination may overlap an operand of an opaque function") {
  vector x{1, 2, 3, 4};
  x = reversed(x);
  CHECK(contents(x) == line({4, 3, 2, 1}));
  x.slice(el::range(1, _)) = reversed(x.slice(el::range(_, -1)));
  CHECK(contents(x) == line({4, 2, 3, 4}));
  vector y = x;
  el::tie(x, y) =
      el::fuse([](auto a, auto b) { return el::tuple(b + 1, reversed(a + b) + reversed(a)); })(x, y);
  CHECK(contents(x) == line({5, 3, 4, 5}));
  CHECK(contents(y) == line({12, 9, 6, 12}));
}

int calls = 0;
constexpr auto counted = el::opaque(
    [](auto out, auto in) {
      ++calls;
      out = in + el::sum(in * in, el::axis<0>);
    },
    like_first);

TEST_CASE("equal calls are merged, and unused or empty ones are dropped") {
  constexpr auto f = el::fuse([](auto a) {
    [[maybe_unused]] const auto unused = counted(a + 1);
    return counted(a) + counted(a);
  });
  calls = 0;
  CHECK(contents(f(vector{1, 2})) == line({12, 14}));
  CHECK(contents(f(el::empty<float>(0))) == line({}));
  CHECK(calls == 1);
}

TEST_CASE("a prepared evaluation keeps its function, which may evaluate too") {
  vector x{1, 2}, y;
  std::vector<std::byte> workspace(1 << 16);
  const el::scope with_workspace{el::cpu{.workspace = workspace}};
  const auto prepared = [&] {
    const auto add = [terms = vector{10, 20}](auto out, auto in) { out = reversed(terms + 1) + in; };
    return el::prepare(y, el::opaque(add, like_first)(x * 2) + 1);
  }();
  prepared.run();
  CHECK(contents(y) == line({24, 16}));
  x(0) = 5;
  prepared.run();
  CHECK(contents(y) == line({32, 16}));
}

TEST_CASE("errors of an opaque operation leave a tensor that changes shape whole") {
  const vector x{1, 2, 3};
  vector y{7};
  const auto failing = el::opaque([](auto, auto) { throw std::domain_error("no"); }, like_first);
  CHECK_THROWS_AS(y = failing(x + 1), std::domain_error);
  el::tensor<std::int32_t, 1> places;
  CHECK_THROWS_WITH(el::tie(y, places) = top(x, -1), "top: the shape rule gives a negative extent in (-1,)");
  CHECK(contents(y) == line({7}));
  CHECK(contents(reversed(x + 1)) == line({4, 3, 2}));
}

}  // namespace
