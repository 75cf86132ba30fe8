// Directives for a GPU, at run time: the plans that they give, and what is refused.
#include <string>

#include <catch2/catch_test_macros.hpp>

#include <einloom/plan/interpret.hpp>
#include <einloom/plan/verify.hpp>

#include "support/random_graph.hpp"
#include "support/random_schedule.hpp"

namespace einloom::detail::testing {
namespace {

std::string complaint_about(const plan& p) { return verify(p) ? verify(p).text : ""; }

TEST_CASE("no legal GPU schedule changes a result, and a block has one loop around all its stages") {
  int bound = 0, threaded = 0, shared = 0;
  for_each_seed(800, [&](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    const auto [traced, given] = random_graph(random);
    const auto inputs = static_cast<id>(given.inputs.size());
    const schedule_generator made(random, traced, inputs, true);
    const plan p = compiled_schedule(made.named, made.legal, inputs, true).lowered;
    REQUIRE(complaint_about(p) == "");
    CHECK(difference(interpret(p, given, random.between(1, 3)), interpret(traced, given)) == "");
    for (const nest& n : p.nests) {
      for (id k = 1; n.bound_to_blocks && k < n.loops.count; ++k) CHECK(p.loops[n.loops.first + k].fused);
      bound += n.bound_to_blocks ? 1 : 0;
      shared += n.bound_to_blocks && n.stages.count > 1 ? 1 : 0;
    }
    for (const stage& s : p.stages) threaded += s.sweep.threads[0] != 0 ? 1 : 0;
  });
  CHECK(bound > 200);
  CHECK(threaded > 30);
  CHECK(shared > 50);
}

/// Pairs each row of a 10 x 6 matrix with each other.
struct product_fixture {
  builder b;
  dense_arguments given;
  id left = 0, right = 0;

  product_fixture() {
    const index_t extents[] = {-1, -1};
    const id x = b.input(dtype::f64, 2, extents);
    given.inputs.push_back(dense_values(dtype::f64, 2, {{{0, 9}, {0, 5}}}));
    for (index_t k = 0; k < 60; ++k) given.inputs[0].items[k].real = static_cast<double>(k * k % 61);
    const ix rows = b.shape_of(x)[0], terms = b.shape_of(x)[1];
    left = b.reindex(x, {3, {rows, one, terms}}, {2, {b.axis(0), b.axis(2)}});
    right = b.reindex(x, {3, {one, rows, terms}}, {2, {b.axis(1), b.axis(2)}});
  }

  /// The sum over the last axis of `combine` of the two sides, named "c".
  graph summing(op combine) {
    const id c = b.reduce(reducer::sum, b.map(combine, left, right), only(2), false);
    b.nodes[c].name = b.names.push("c");
    graph g = b;
    g.results.push(c);
    return g;
  }

  plan accepted(const graph& g, const schedule& s) {
    const compiled_schedule made(g, s, 1, true);
    REQUIRE(made.refusals.empty());
    REQUIRE(complaint_about(made.lowered) == "");
    CHECK(difference(interpret(made.lowered, given), interpret(g, given)) == "");
    return made.lowered;
  }

  static bool refuses(const graph& g, const schedule& s, objection why, bool on_gpu = true) {
    const compiled_schedule made(g, s, 1, on_gpu);
    return !made.refusals.empty() && made.refusals[0].why == why && std::string(made.refusals[0].name) == "c";
  }
};

constexpr schedule nothing;

TEST_CASE_METHOD(product_fixture,
                 "a product that is tiled along both sides is a contraction with that layout") {
  const graph g = summing(op::multiply);
  const plan p = accepted(
      g,
      nothing.tile("c", {64, 32, 16}).threads("c", {8, 4}).virtual_threads("c", {2}).cache_factors("c", 2));
  REQUIRE(p.stages.size() == 1);
  CHECK(p.stages[0].kind == body::contract);
  CHECK(!p.nests[0].bound_to_blocks);
  const product_choice& c = p.stages[0].sweep.product;
  CHECK((c.rows == 64 && c.columns == 32 && c.terms == 16 && c.thread_rows == 8 && c.thread_columns == 4));
  CHECK((c.virtual_rows == 2 && c.virtual_columns == 1 && c.buffers == 2 && c.row_axis == 0 &&
         c.column_axis == 1));

  const product_choice open = accepted(g, nothing.tile("c", {24, 64})).stages[0].sweep.product;
  CHECK((open.thread_rows == 12 && open.thread_columns == 16 && open.buffers == 0));
  const product_choice by_threads = accepted(g, nothing.threads("c", {4, 32})).stages[0].sweep.product;
  CHECK((by_threads.rows == 4 && by_threads.columns == 32));
}

TEST_CASE_METHOD(product_fixture, "any other sum is a fold in a block") {
  const graph g = summing(op::subtract);
  const plan p = accepted(g, nothing.tile("c", {4, 8}).threads("c", {2, 8}));
  CHECK(p.stages[0].kind == body::fold);
  CHECK(p.nests[0].bound_to_blocks);
  CHECK(!p.stages[0].sweep.product.is_given());
  CHECK((p.stages[0].sweep.threads[0] == 2 && p.stages[0].sweep.threads[1] == 8));
  CHECK(refuses(g, nothing.tile("c", {4, 8}).cache_factors("c"), objection::not_a_product));
}

TEST_CASE_METHOD(product_fixture, "a schedule past CUDA's limits, or for the other target, is refused") {
  const graph g = summing(op::multiply);
  accepted(g, nothing.threads("c", {32, 32}));
  CHECK(refuses(g, nothing.threads("c", {32, 33}), objection::too_many_threads));
  CHECK(refuses(g, nothing.threads("c", {index_t{1} << 40}), objection::too_many_threads));
  CHECK(refuses(g, nothing.tile("c", {64, 64}).threads("c", {4, 4}), objection::too_many_registers));
  CHECK(refuses(g, nothing.tile("c", {256, 128}).threads("c", {32, 32}), objection::too_many_registers));
  CHECK(refuses(g, nothing.tile("c", {20, 32}).threads("c", {8, 8}), objection::uneven_threads));
  CHECK(refuses(g, nothing.tile("c", {8, 8}).threads("c", {8, 8}).virtual_threads("c", {2}),
                objection::uneven_threads));
  CHECK(refuses(g, nothing.threads("c", {1, 1, 32}), objection::reduced_axis));
  CHECK(refuses(g, nothing.threads("c", {0}), objection::bad_factor));
  CHECK(refuses(g, nothing.tile("c", {8, 8}).cache_factors("c", 3), objection::bad_factor));
  CHECK(refuses(g, nothing.split("c", 0, 8).cache_factors("c"), objection::not_a_product));
  CHECK(refuses(g, nothing.vectorize("c", 1), objection::only_on_cpu));
  CHECK(refuses(g, nothing.unroll("c", 1, 2), objection::only_on_cpu));
  CHECK(refuses(g, nothing.threads("c", {8}), objection::only_on_gpu, false));
}

}  // namespace
}  // namespace einloom::detail::testing
