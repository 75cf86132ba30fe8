// The generator of random pipelines, and its two writers.
#include "generate/generate.hpp"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>

#include <einloom/graph/interpret.hpp>
#include <einloom/graph/print.hpp>
#include <einloom/ops/compute.hpp>
#include <einloom/ops/extend.hpp>
#include <einloom/ops/fuse.hpp>
#include <einloom/ops/math.hpp>
#include <einloom/ops/reduce.hpp>

#include "generate/sampling.hpp"
#include "plans/workload.hpp"
#include "support/random.hpp"
#include "system/digest.hpp"

namespace einloom::detail::tuning {
namespace {

using numbers = std::vector<double>;

box box_of(const std::vector<index_t>& extents) {
  box whole{};
  for (std::size_t k = 0; k < extents.size(); ++k) whole[static_cast<int>(k)] = {0, extents[k] - 1};
  return whole;
}

dense_arguments random_arguments(const workload& work, std::uint64_t seed) {
  detail::testing::random_source random(seed);
  dense_arguments given;
  for (const workload_tensor& input : work.inputs) {
    given.inputs.emplace_back(input.type, static_cast<int>(input.shape.size()), box_of(input.shape));
    for (any_scalar& x : given.inputs.back().items) x.real = random.between(-512, 512) / 256.0;
  }
  return given;
}

numbers numbers_in(const dense_values& values) {
  numbers all;
  for (const any_scalar& x : values.items) all.push_back(x.real);
  return all;
}

/// The description's own meaning, by loops in float64.
class described_values {
 public:
  described_values(const pipeline_description& described, const dense_arguments& given)
      : described_(described) {
    index_t next_input = 0;
    for (const pipeline_value& value : described.values)
      all_.push_back(value.is_input() ? numbers_in(given.inputs[next_input++]) : stage(value));
  }

  const numbers& result() const { return all_.back(); }

 private:
  numbers stage(const pipeline_value& value) const {
    std::vector<index_t> extents;
    for (const pipeline_loop& loop : value.loops) extents.push_back(loop.size);
    numbers made;
    for_each_point(box_of(extents), static_cast<int>(extents.size()), [&](const index_t* point) {
      numbers steps;
      for (const pipeline_step& step : value.formula) steps.push_back(value_of(step, steps, point));
      if (std::all_of(point + value.rank, point + extents.size(), [](index_t k) { return k == 0; })) {
        made.push_back(steps.back());
      } else {
        made.back() = value.reducer == pipeline_reducer::sum ? made.back() + steps.back()
                                                             : std::max(made.back(), steps.back());
      }
    });
    return made;
  }

  double value_of(const pipeline_step& step, const numbers& steps, const index_t* point) const {
    if (step.operation == pipeline_op::constant) return step.constant;
    if (step.operation == pipeline_op::read) return read(step, point);
    const double x = steps.at(step.first), y = steps.at(step.second);
    switch (step.operation) {
      case pipeline_op::add: return x + y;
      case pipeline_op::subtract: return x - y;
      case pipeline_op::multiply: return x * y;
      case pipeline_op::divide: return x / y;
      case pipeline_op::maximum: return std::max(x, y);
      case pipeline_op::minimum: return std::min(x, y);
      case pipeline_op::abs: return std::abs(x);
      case pipeline_op::sqrt: return std::sqrt(x);
      case pipeline_op::exp: return std::exp(x);
      case pipeline_op::log: return std::log(x);
      default: return std::tanh(x);
    }
  }

  double read(const pipeline_step& step, const index_t* point) const {
    const auto source = static_cast<std::size_t>(step.value);
    index_t flat = 0;
    auto loop = described_.values[source].loops.begin();
    for (const pipeline_index& index : step.at) {
      const index_t extent = loop++->size;
      const index_t at =
          index.stride * point[index.loop] + (index.window < 0 ? 0 : point[index.window]) + index.offset;
      flat = flat * extent + (step.clamped ? std::clamp<index_t>(at, 0, extent - 1) : at);
    }
    return all_.at(source).at(static_cast<std::size_t>(flat));
  }

  const pipeline_description& described_;
  std::vector<numbers> all_;
};

TEST_CASE("a pipeline's graph computes what its description says, and stays well scaled") {
  detail::testing::for_each_seed(60, [](std::uint64_t seed) {
    CAPTURE(seed);
    const pipeline_description described = generate_pipeline(seed, pipeline_size::tiny);
    const workload work = workload_of(described);
    const dense_arguments given = random_arguments(work, seed);
    const numbers found = numbers_in(interpret(work.traced, given)[0]);
    const numbers expected = described_values(described, given).result();
    REQUIRE(found.size() == expected.size());
    double largest = 0, error = 0;
    for (std::size_t k = 0; k < found.size(); ++k) {
      largest = std::max(largest, std::abs(expected[k]));
      error += std::abs(found[k] - expected[k]) / static_cast<double>(found.size());
    }
    CHECK(largest > 1e-8);
    CHECK(largest < 1e8);
    CHECK(error <= largest * (described.element_bytes == 4 ? 1e-5 : 1e-13));
  });
}

TEST_CASE("pipelines of full size pass their checks, and vary") {
  std::set<int> stage_counts, ranks, threads, element_bytes;
  std::set<pipeline_op> operations;
  std::set<pipeline_reducer> reducers;
  std::set<std::string> programs;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const pipeline_description described = generate_pipeline(seed);
    const workload work = workload_of(described);
    CHECK(work.traced.faults.empty());
    CHECK(work.traced.names.size() == std::ssize(described.values));
    CHECK(results_of(work).at(0).shape == described.values.back().shape());
    stage_counts.insert(static_cast<int>(described.values.size() - work.inputs.size()));
    threads.insert(work.threads);
    element_bytes.insert(described.element_bytes);
    programs.insert(graph_text(work.traced));
    for (const pipeline_value& value : described.values) {
      ranks.insert(value.rank);
      reducers.insert(value.reducer);
      for (const pipeline_step& step : value.formula) operations.insert(step.operation);
    }
  }
  CHECK(stage_counts == std::set{1, 2, 3, 4, 5, 6});
  CHECK(ranks == std::set{1, 2, 3, 4});
  CHECK(threads == std::set{1, 2});
  CHECK(element_bytes == std::set{4, 8});
  CHECK(reducers.size() == 3);
  CHECK(operations.size() == 13);
  CHECK(programs.size() == 200);
}

// The shipped model's split into training and test programs, and its figures, rest on these pipelines.
TEST_CASE("a seed gives the same pipeline with every compiler") {
  digest all;
  for (std::uint64_t seed = 0; seed < 100; ++seed) all.add(halide_program_of(generate_pipeline(seed)));
  CHECK(all.value() == 0x9a3c711d80f27e7e);
  CHECK(generate_pipeline(123).name() == "pipeline_000123");
  CHECK(generate_pipeline(12345678).name() == "pipeline_12345678");
}

constexpr auto written_out = fuse([](auto first, auto second) {
  auto x0 = named<"x0">(first);
  auto s0 = named<"s0">(compute({(x0.extent(0) - 2) / 2, x0.extent(1)}, [&](auto i, auto j) {
    auto inside = x0(i * 2 + 1, j);
    auto clamped = extend(x0, edge)(i, j - 1);
    return maximum(inside, clamped);
  }));
  auto x1 = named<"x1">(second);
  auto s1 = named<"s1">(compute({s0.extent(0), x1.extent(0)}, [&](auto i, auto j) {
    return sum_over(s0.extent(1), [&](auto k) {
      auto left = s0(i, k);
      return left * x1(j, k);
    });
  }));
  auto terms = compute({s1.extent(1), s1.extent(0)}, [&](auto j, auto i) { return exp(s1(i, j) * 0.5); });
  return named<"s2">(max(terms, axis<1>));
});

TEST_CASE("the graph has the nodes that tracing a user's code gives") {
  using enum pipeline_op;
  const pipeline_description described{.values = {{"x0", {{10}, {6}}, 2},
                                                  {"s0",
                                                   {{4, 0, 0, 2, 2}, {6, 0, 1}},
                                                   2,
                                                   pipeline_reducer::nothing,
                                                   {{read, 0, 0, {{0, 1, 2}, {1}}},
                                                    {read, 0, 0, {{0}, {1, -1}}, true},
                                                    {.operation = maximum, .first = 0, .second = 1}}},
                                                  {"x1", {{5}, {6}}, 2},
                                                  {"s1",
                                                   {{4, 1, 0}, {5, 2, 0}, {6, 1, 1}},
                                                   2,
                                                   pipeline_reducer::sum,
                                                   {{read, 0, 1, {{0}, {2}}},
                                                    {read, 0, 2, {{1}, {2}}},
                                                    {.operation = multiply, .first = 0, .second = 1}}},
                                                  {"s2",
                                                   {{5, 3, 1}, {4, 3, 0}},
                                                   1,
                                                   pipeline_reducer::max,
                                                   {{read, 0, 3, {{1}, {0}}},
                                                    {constant, 0.5},
                                                    {.operation = multiply, .first = 0, .second = 1},
                                                    {.operation = exp, .first = 2}}}}};
  const tensor<float, 2> x;
  CHECK(graph_text(workload_of(described).traced) ==
        graph_text(natural_trace_step<signature_of<decltype(written_out(x, x))>>::make()));
}

TEST_CASE("a program's schedules are distinct, start with the default, and have many structures") {
  detail::testing::for_each_seed(6, [](std::uint64_t seed) {
    CAPTURE(seed);
    workload work = workload_of(generate_pipeline(seed));
    work.target = {instruction_set::avx2, 32, 16};
    const schedule_space space(work);
    const std::vector<trial> drawn = sample_schedules(space, 32, seed);
    std::set<std::uint64_t> plans, structures;
    for (const trial& each : drawn) {
      REQUIRE(!each.plan.refused());
      plans.insert(each.plan.key());
      structures.insert(structure_of(each.plan));
    }
    CHECK(drawn.size() == 32);
    CHECK(plans.size() == 32);
    CHECK(structures.size() > 8);
    CHECK(drawn[0].plan.key() == planned(work).key());
  });
}

// halide_check.py runs this, and then the programs.
TEST_CASE("write Halide programs, with inputs and einloom's results", "[.]") {
  detail::testing::for_each_seed(24, [](std::uint64_t seed) {
    const pipeline_description described = generate_pipeline(seed, pipeline_size::tiny);
    const workload work = workload_of(described);
    dense_arguments given = random_arguments(work, seed);
    given.inputs.push_back(interpret(work.traced, given)[0]);
    std::ofstream program(described.name() + ".py"), values(described.name() + ".txt");
    program << halide_program_of(described);
    values.precision(17);
    for (const dense_values& operand : given.inputs) {
      for (const double x : numbers_in(operand)) values << x << ' ';
      values << '\n';
    }
    CHECK((program.flush() && values.flush()));
  });
}

}  // namespace
}  // namespace einloom::detail::tuning
