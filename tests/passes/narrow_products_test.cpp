// Which contractions read bytes as they are, and that they keep their values, on the interpreters. Scales are
// powers of two, so nothing rounds.
#include <algorithm>
#include <cstdint>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <einloom/graph/verify.hpp>
#include <einloom/nn.hpp>
#include <einloom/plan/interpret.hpp>
#include <einloom/plan/verify.hpp>

#include "support/difference.hpp"
#include "support/random_quantised.hpp"

namespace einloom::detail::testing {
namespace {

using shapes = std::vector<std::vector<index_t>>;

/// Random bytes, and for each float a power of two.
dense_arguments arguments_for(const graph& g, const shapes& extents) {
  random_source random(1);
  dense_arguments given;
  for (const node& n : g.nodes) {
    if (n.kind != node_kind::input) continue;
    box region{};
    int rank = 0;
    for (const index_t extent : extents.at(given.inputs.size())) region[rank++] = {0, extent - 1};
    for (any_scalar& x : given.inputs.emplace_back(n.type, rank, region).items) {
      x = is_byte(n.type) ? any_scalar{.whole = random.between(least_of(n.type), greatest_of(n.type))}
                          : any_scalar{.real = random.pick({0.5, 1.0, 2.0})};
    }
  }
  return given;
}

struct findings {
  int integer_sums = 0, narrow_factors = 0, zero_points = 0;
  bool stores_wide_operand = false;  ///< in the set-up
  id running_nests = 0;
};

/// Checks the values of `body` on operands of the types of `Operands`, with `flipped` in each node's set.
template <class... Operands, class Body>
findings run(Body body, const shapes& extents, technique_set flipped = 0) {
  graph traced = compact<natural_trace_for<decltype(fuse(body)(std::declval<Operands>()...))>>;
  traced.nodes.reserve(traced.nodes.size() + 1);
  for (node& n : traced.nodes) n.allowed ^= flipped;
  const dense_arguments given = arguments_for(traced, extents);
  const graph g = optimise(traced);
  REQUIRE(!verify(g));
  const plan p = lower(g, default_schedule(g, {{}, flipped == plain_bytes}), sizeof...(Operands));
  REQUIRE(!verify(p));
  CHECK(difference(interpret(p, given), interpret(traced, given)) == "");

  findings found{.running_nests = p.running_nests().count};
  for (const stage& s : p.stages) {
    const instruction* const code = &p.code[s.code.first];
    if (p.nests[s.nest].within == set_up && p.rank_of(s) > 1 && !s.folds())
      found.stores_wide_operand = found.stores_wide_operand || !is_byte(code[s.code.count - 1].type);
    if (s.kind != body::contract) continue;
    found.integer_sums += code[s.code.count - 1].type == dtype::i32 ? 1 : 0;
    std::vector<word> words;
    for (id k = 0; k < s.code.count; ++k) words.push_back(encode(code[k], sameness::unknown));
    const contracting::narrow_form form(words.data(), s.code.count);
    for (const contracting::factor_form& side : form.factors) {
      found.narrow_factors += form.holds() && is_byte(side.type) ? 1 : 0;
      found.zero_points += side.zero_read != none || side.zero_uniform != none ? 1 : 0;
    }
  }
  return found;
}

template <std::size_t Rank>
using bytes = span<std::int8_t, Rank>;
template <std::size_t Rank>
using unsigned_bytes = span<std::uint8_t, Rank>;
template <std::size_t Rank>
using floats = span<float, Rank>;

TEST_CASE("random products of dequantised operands keep their values, on either back end") {
  int narrowed = 0;
  for_each_seed(2000, [&](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    const bool on_gpu = seed % 2 == 0;
    random_quantised made(random, default_techniques | (on_gpu ? plain_bytes : 0));
    const graph traced = made.finish(), g = optimise(traced);
    REQUIRE(!verify(g));
    const plan p = lower(g, default_schedule(g, {{}, on_gpu}), made.input_count);
    REQUIRE(!verify(p));
    REQUIRE(difference(interpret(p, made.given), interpret(traced, made.given)) == "");
    narrowed += static_cast<int>(std::count(g.fired.begin(), g.fired.end(), technique::integer_products));
  });
  CHECK(narrowed > 500);
}

TEST_CASE("a quantised layer is one kernel, in int32, unless the trait is off") {
  const auto layer = [](technique_set flipped) {
    return run<unsigned_bytes<3>, bytes<2>, floats<1>, bytes<1>>(
        [](auto x, auto w, auto scale, auto zero_point) {
          const auto weights = freeze(dequantize(w, scale, zero_point, axis<0>));
          return quantize<std::int8_t>(nn::relu(nn::linear(dequantize(x, 0.5, 7), weights, scale)), 512, -9);
        },
        {{2, 3, 7}, {18, 7}, {18}, {18}}, flipped);
  };
  const findings usual = layer(0), plain = layer(plain_bytes);
  CHECK((usual.integer_sums == 1 && usual.narrow_factors == 2 && usual.zero_points == 2));
  CHECK((usual.running_nests == 1 && !usual.stores_wide_operand));
  CHECK((plain.integer_sums == 1 && plain.narrow_factors == 2 && plain.zero_points == 0));
  CHECK(layer(only(technique::integer_products)).integer_sums == 0);
}

TEST_CASE("a convolution pads with each sample's zero point") {
  for (const technique_set flipped : {0U, plain_bytes}) {
    const findings found = run<unsigned_bytes<4>, floats<1>, unsigned_bytes<1>, bytes<4>>(
        [](auto x, auto scale, auto zero_point, auto w) {
          return nn::conv2d(dequantize(x, scale, zero_point, axis<0>), dequantize(w, 2, -3),
                            {.stride = 2, .padding = 1, .groups = 2});
        },
        {{2, 4, 5, 4}, {2}, {2}, {6, 2, 3, 3}}, flipped);
    CHECK((found.integer_sums == 1 && found.narrow_factors == 2));
  }
}

TEST_CASE("a factor whose scale varies along the sum stays real") {
  const findings found = run<bytes<3>, floats<1>, bytes<3>, floats<2>>(
      [](auto a, auto along_sum, auto b, auto scale) {
        return einsum<"bik,bjk->bij">(dequantize(a, along_sum, axis<2>) * 2,
                                      dequantize(b, scale, axes<0, 1>) / 4);
      },
      {{1, 3, 5}, {5}, {2, 4, 5}, {2, 4}});
  CHECK((found.integer_sums == 0 && found.narrow_factors == 1));
}

TEST_CASE("frozen weights stay bytes, for a vector and in a scan") {
  const findings found = run<floats<1>, bytes<3>, floats<2>>(
      [](auto x, auto w, auto scale) {
        const auto step = [](auto y, auto layer) {
          return tuple(
              minimum(einloom::abs(matmul(y, dequantize(std::get<0>(layer), std::get<1>(layer), axis<1>))),
                      99),
              _);
        };
        return std::get<0>(scan(step, x, freeze(tuple(w, scale))));
      },
      {{6}, {2, 6, 6}, {2, 6}});
  CHECK((found.narrow_factors == 1 && !found.stores_wide_operand));
}

TEST_CASE("one product's requantised result is stored as bytes for the next") {
  const findings found = run<bytes<2>, bytes<2>>(
      [](auto x, auto w) {
        const auto times = [&](auto y) { return matmul(dequantize(y, 1), dequantize(w, 0.5)); };
        return times(quantize(times(x), 64));
      },
      {{3, 5}, {5, 5}});
  CHECK((found.integer_sums == 2 && found.narrow_factors == 4 && found.running_nests == 1));
}

TEST_CASE("bytes that are only cast to float are summed in float, which takes any length") {
  CHECK(run<unsigned_bytes<2>>([](auto x) { return matmul(cast<float>(x) / 2, transpose(cast<float>(x))); },
                               {{3, 5}})
            .integer_sums == 0);
}

}  // namespace
}  // namespace einloom::detail::testing
