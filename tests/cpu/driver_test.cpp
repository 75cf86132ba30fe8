// The run-time half of the CPU back end, on random plans and layouts, against the graph interpreter.
#include <catch2/catch_test_macros.hpp>
#include <deque>
#include <functional>
#include <optional>

#include <einloom/cpu/standing_run.hpp>
#include <einloom/passes/pipeline.hpp>

#include "support/interpreted_kernels.hpp"
#include "support/random_derivative.hpp"
#include "support/random_memory.hpp"
#include "support/random_network.hpp"
#include "support/random_plan.hpp"
#include "support/random_schedule.hpp"
#include "support/random_small_tensors.hpp"
#include "support/random_stencil.hpp"

namespace einloom::detail::testing {
namespace {

/// Which ways through the driver the random cases took.
struct coverage {
  int tiled = 0, many_tiles = 0, ragged = 0, threaded = 0, in_place = 0, diverted = 0, flat = 0, across = 0;
  int chunked = 0, streamed = 0, in_registers = 0, in_windows = 0, ways[6]{};
  int margins = 0, margins_in_folds = 0, jams = 0, patterns = 0, shuffles = 0, slides = 0, runs = 0,
      strips = 0, direct_scatters = 0, scatters_to_totals = 0, calls = 0, taken_over = 0, slices = 0;
  int borders = 0, joined_rows = 0, paced = 0, phased = 0, margins_in_maps = 0;
  int taped = 0, adopted = 0, refused = 0, overruns = 0;

  void count_walk(const binding& b, id n) {
    const nest& own = b.program->nests[n];
    const bound_nest& bound = b.nests[n];
    tile_walk walk(b, n, b.spare_boxes, b.spare_windows, true);
    for (index_t number = 0; number < smaller<index_t>(bound.tile_count, 6); ++number) {
      runs += walk.enter(number, bound.tile_count) > 0 ? 1 : 0;
      for (id s = own.stages.first; s < own.stages.end(); ++s) {
        const stage_window& window = b.spare_windows[s];
        for (int k = 0; k < b.program->rank_of(b.program->stages[s]) && !window.idle; ++k)
          slides += window.fresh[k] != window.held[k] ? 1 : 0;
      }
    }
    // Strips put the loop over an operand's columns outside that over its rows.
    const int outer = bound.order[0];
    const bool chosen = !own.ordered && b.program->loops[own.loops.first + outer].step == 0;
    if (chosen && has_windows(*b.program, own) && bound.tile[outer] >= 256 &&
        bound.tile[outer] < bound.extents[outer] &&
        bound.tile[bound.order[own.loops.count - 1]] < bound.extents[bound.order[own.loops.count - 1]] &&
        own.loops.count > 1)
      ++strips;
  }

  void count(const execution& run) {
    const plan& p = *run.bound.program;
    in_windows += p.windows.empty() ? 0 : 1;
    threaded += run.threads > 1 ? 1 : 0;
    for (id n = 0; n < p.nests.size(); ++n) {
      tiled += run.bound.nests[n].tile_count > 1 && p.nests[n].stages.count > 1 ? 1 : 0;
      many_tiles += run.bound.nests[n].tile_count > 20 ? 1 : 0;
      chunked += run.bound.nests[n].in_chunks() ? 1 : 0;
      ragged += run.bound.nests[n].ragged ? 1 : 0;
      if (run.bound.nests[n].tile_count > 1) count_walk(run.bound, n);
    }
    for (id k = 0; k < p.buffers.size(); ++k) {
      in_place += run.bound.buffers[k].in_place ? 1 : 0;
      taken_over += run.bound.buffers[k].in_place && p.buffers[k].kind == buffer_kind::temporary ? 1 : 0;
      slices += p.buffers[k].kind == buffer_kind::slice ? 1 : 0;
      diverted += run.bound.buffers[k].diverted ? 1 : 0;
    }
    for (id s = 0; s < p.stages.size(); ++s) {
      if (p.stages[s].kind == body::opaque) {
        ++calls;
        continue;
      }
      streamed += run.sweeps[s].streams ? 1 : 0;
      in_registers += run.table->stages[s].tile != nullptr ? 1 : 0;
      margins_in_folds += run.sweeps[s].has_margins && p.stages[s].folds() ? 1 : 0;
      borders += run.sweeps[s].borders != nullptr ? 1 : 0;
      joined_rows += run.sweeps[s].joins_rows ? 1 : 0;
      overruns += run.sweeps[s].overruns ? 1 : 0;
      paced += run.sweeps[s].paced ? 1 : 0;
      phased += run.sweeps[s].row_period > 1 ? 1 : 0;
      margins_in_maps += run.sweeps[s].has_margins && !p.stages[s].folds() ? 1 : 0;
      flat += run.sweeps[s].flat ? 1 : 0;
      across += run.sweeps[s].folds_across() ? 1 : 0;
      for (id a = 0; a < p.stages[s].accesses.count; ++a) {
        ++ways[static_cast<int>(run.sweeps[s].routes[a].way)];
      }
    }
  }
};

/// Bytes at a multiple of 64, between guards.
class guarded_bytes {
 public:
  explicit guarded_bytes(index_t size)
      : memory_(bytes::filled(size + 2 * guard + cache_line, filler)), size_(size) {
    start_ = guard + static_cast<index_t>(-reinterpret_cast<std::uintptr_t>(memory_.data()) % cache_line);
  }
  std::byte* data() { return &memory_[start_]; }
  bool intact() const {
    const std::byte* const start = &memory_[start_];
    return std::count(start - guard, start, filler) +
               std::count(start + size_, start + size_ + guard, filler) ==
           2 * guard;
  }

 private:
  static constexpr index_t guard = 1024;
  bytes memory_;
  index_t size_, start_;
};

/// A fresh copy of some operands, at new addresses.
struct placed_operands {
  checked_vector<bytes> memory;
  std::vector<tensor_data> inputs;
  std::vector<destination> destinations;

  explicit placed_operands(const operand_memory& operands) : memory(operands.allocations) {
    const auto view_of = [&](const tensor_site& own) {
      destination view = own.view;
      view.data = memory[own.allocation].data() + own.offset;
      return view;
    };
    for (const tensor_site& own : operands.inputs) inputs.push_back(view_of(own));
    for (const tensor_site& own : operands.results) destinations.push_back(view_of(own));
  }
  run_arguments with(const dense_arguments& given) const {
    return {inputs.data(), given.params.data(), destinations.data()};
  }
};

/// The operands' memory after the plan has run on it. The binding then moves to each of `later` that it
/// accepts, and must give the `expected` values there.
checked_vector<bytes> run_driver(
    const plan& p, interpreted_kernels& kernels, const dense_arguments& given, const operand_memory& operands,
    int threads, coverage& seen, const std::vector<const operand_memory*>& later = {},
    const std::function<bool(const operand_memory&, const checked_vector<bytes>&)>& expected = {}) {
  const placed_operands first(operands);
  auto uniform = checked_vector<index_t>::filled(p.terms.size());
  const index_values values = checked_values(p, {first.inputs.data(), given.params.data()}, uniform.data());
  const checked_vector<any_scalar> uniforms = interpret_prelude(p, given, values);
  guarded_bytes storage(standing_run::bytes_for(p)), calls(tape_bytes_for(p));
  kernels.table.available_threads = [](int wanted) { return wanted; };
  standing_run run;
  run.lend_tape(calls.data(), tape_bytes_for(p));
  run.bind(p, kernels.table, values, first.with(given), threads, storage.data());
  std::copy(uniforms.begin(), uniforms.end(), run.uniforms());
  seen.count(run.work());
  std::deque<guarded_bytes> scratch;
  const auto run_on_new_scratch = [&] {
    run.run(scratch.emplace_back(static_cast<index_t>(run.scratch_bytes())).data(), {0, p.nests.size()});
    REQUIRE(scratch.back().intact());
  };
  run_on_new_scratch();
  std::deque<placed_operands> others;
  for (const operand_memory* next : later) {
    const bool adopted = run.adopt(others.emplace_back(*next).with(given), threads);
    REQUIRE((adopted || next != &operands));
    if (next != &operands) ++(adopted ? seen.adopted : seen.refused);
    if (!adopted) continue;
    seen.taped += run.is_taped() ? 1 : 0;
    run_on_new_scratch();
    CHECK(expected(*next, others.back().memory));
  }
  seen.margins += kernels.margins;
  seen.jams += kernels.jams;
  seen.direct_scatters += kernels.direct_scatters;
  seen.scatters_to_totals += kernels.scatters_to_totals;
  seen.patterns += kernels.patterns;
  seen.shuffles += kernels.shuffles;
  const char* const breach = kernels.breach;
  if (breach != nullptr) FAIL(breach);
  REQUIRE((storage.intact() && calls.intact()));
  return first.memory;
}

enum class aim { values, equal_bits };

void run_case(random_source& random, random_case own_case, layouts allowed, aim wanted, coverage& seen) {
  auto& [traced, given] = own_case;
  // Random steps make tiles, and a nest in tiles never streams.
  const graph g = optimise(traced);
  plan p = allowed == layouts::contiguous_and_apart
               ? lower(g, default_schedule(g), static_cast<id>(given.inputs.size()))
           : random.one_in(4) ? randomly_directed_plan(random, traced, static_cast<id>(given.inputs.size()))
                              : random_plan(random, g, given);
  if (!interpreted_kernels::can_run(p)) return;
  // Dear stages are worth threads at sizes that are quick to interpret.
  const int dearness = wanted == aim::equal_bits ? 1 << 15 : random.pick({1, 1, 1 << 10, 1 << 15});
  // Nor does a dear stage stream.
  for (stage& own : p.stages) own.cost *= allowed == layouts::contiguous_and_apart ? 1 : dearness;
  for (dense_values& input : given.inputs) {
    for (any_scalar& x : input.items) x.real *= wanted == aim::equal_bits ? 1.1 : 1;
  }
  const checked_vector<index_t> uniform = given.uniform_values(p);
  const operand_memory operands(random, allowed, given, p, {&p, uniform.data()});
  interpreted_kernels kernels(p, random);

  const int threads = wanted == aim::equal_bits ? 1 : random.between(1, 3);
  if (wanted == aim::values) {
    const auto results = interpret(traced, given);
    const auto expected = [&](const operand_memory& own, const checked_vector<bytes>& memory) {
      return own.holds(memory, results);
    };
    // The second run is recorded, and the third played.
    std::optional<operand_memory> other;
    std::vector<const operand_memory*> later;
    if (random.one_in(can_be_taped(p) && threads == 1 ? 2 : 12))
      later = {&operands, &operands,
               &other.emplace(random, allowed, given, p, index_values{&p, uniform.data()})};
    CHECK(expected(operands, run_driver(p, kernels, given, operands, threads, seen, later, expected)));
    return;
  }
  const checked_vector<bytes> found = run_driver(p, kernels, given, operands, threads, seen);
  for (const int more : {2, 3}) CHECK((run_driver(p, kernels, given, operands, more, seen) == found));
}

void run_case(std::uint64_t seed, index_t longest, index_t most, aim wanted, coverage& seen) {
  CAPTURE(seed, longest, most);
  random_source random(seed);
  run_case(random, random_graph(random, longest, most), seed % 3 == 0 ? layouts::contiguous : layouts::any,
           wanted, seen);
}

void run_stencils(std::uint64_t seed, index_t longest, index_t most, aim wanted, coverage& seen) {
  CAPTURE(seed, longest, most);
  random_source random(seed);
  const layouts allowed = seed % 4 == 0   ? layouts::contiguous
                          : seed % 4 == 1 ? layouts::contiguous_and_apart
                                          : layouts::any;
  run_case(random, random_stencils(random, longest, most), allowed, wanted, seen);
}

/// Two steps on many short rows, each of two reads that stay inside. A step may take every second column.
random_case short_rows_case(random_source& random) {
  const index_t unknown[] = {-1, -1};
  const dtype type = random.pick({dtype::f32, dtype::f64, dtype::i16});
  builder b;
  dense_arguments given;
  given.inputs.push_back(dense_values(type, 2, {{{0, random.between(8, 90)}, {0, random.between(9, 24)}}}));
  for (any_scalar& x : given.inputs[0].items)
    x = convert_dynamic({.whole = random.below(100)}, dtype::i64, type);
  id x = b.input(type, 2, unknown);
  for (int steps = random.between(1, 2); steps > 0; --steps) {
    const ix pace = b.number(random.between(1, 2)), down = b.number(random.below(2));
    const dims shape{2,
                     {b.subtract(b.shape_of(x)[0], down), b.divide(b.subtract(b.shape_of(x)[1], one), pace)}};
    const ix column = b.multiply(b.axis(1), pace);
    const id first = b.reindex(x, shape, {2, {b.axis(0), column}});
    x = b.map(op::subtract, first, b.reindex(x, shape, {2, {b.add(b.axis(0), down), b.add(column, one)}}));
    if (steps == 1 || random.one_in(3)) b.results.push(x);
  }
  return {b.finish(), given};
}

/// Two results of two inputs, each of 4 MB, so that stores bypass the cache. One may subtract row sums.
random_case streaming_case(random_source& random) {
  const index_t unknown[] = {-1, -1}, columns = random.pick({37, 64, 256, 1001});
  builder b;
  dense_arguments given;
  for (int k = 0; k < 2; ++k) {
    b.input(dtype::c128, 2, unknown);
    given.inputs.push_back(dense_values(dtype::c128, 2, {{{0, (1 << 18) / columns}, {0, columns - 1}}}));
    for (any_scalar& x : given.inputs[k].items) x.real = random.below(1000);
  }
  b.results.push(b.map(op::subtract, 0, !random.one_in(4) ? 1 : b.reduce(reducer::sum, 1, only(1), true)));
  b.results.push(b.map(op::add, b.results[0], 1));
  return {b.finish(), given};
}

TEST_CASE("the driver gives the graph's values, for any strides and overlap") {
  coverage seen;
  for_each_seed(1500, [&](std::uint64_t seed) { run_case(seed, 6, 150, aim::values, seen); });
  for_each_seed(500, [&](std::uint64_t seed) { run_case(seed, 70, 1500, aim::values, seen); });
  for (const int count :
       {seen.tiled, seen.many_tiles, seen.ragged, seen.threaded, seen.in_place, seen.diverted, seen.flat,
        seen.across, seen.in_registers, seen.in_windows, seen.direct_scatters, seen.scatters_to_totals,
        seen.calls, seen.taken_over, seen.slices, seen.taped, seen.adopted, seen.refused})
    CHECK(count > 0);
  for (const int count : seen.ways) CHECK(count > 0);
}

TEST_CASE("the driver gives the graph's values beyond one block and one cache") {
  coverage seen;
  for_each_seed(
      60, [&](std::uint64_t seed) { run_case(seed, seed % 2 == 0 ? 300 : 6000, 20000, aim::values, seen); });
}

TEST_CASE("the driver gives the values of maps on rows shorter than a vector") {
  coverage seen;
  for_each_seed(300, [&](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    const layouts allowed = random.pick({layouts::contiguous, layouts::contiguous_and_apart, layouts::any});
    run_case(random, short_rows_case(random), allowed, aim::values, seen);
  });
  CHECK(seen.overruns > 0);
}

TEST_CASE("the driver gives the values of pipelines of stencils") {
  coverage seen;
  for_each_seed(400, [&](std::uint64_t seed) { run_stencils(seed, 24, 200, aim::values, seen); });
  for_each_seed(200, [&](std::uint64_t seed) { run_stencils(seed, 300, 3000, aim::values, seen); });
  for_each_seed(10, [&](std::uint64_t seed) { run_stencils(seed, 6000, 40000, aim::values, seen); });
  // Only long rows are cut into strips.
  for_each_seed(40, [&](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    run_case(random, stencil_generator(random, 24, 200).with_inputs(dtype::c128, 9, 2200).generate(),
             layouts::contiguous_and_apart, aim::values, seen);
  });
  CHECK(seen.margins > 0);
  CHECK(seen.borders > seen.joined_rows);
  CHECK(seen.joined_rows > 0);
  CHECK(seen.paced > 0);
  CHECK(seen.phased > 0);
  CHECK(seen.jams > 0);
  CHECK(seen.patterns > 0);
  CHECK(seen.shuffles > 0);
  CHECK(seen.slides > 0);
  CHECK(seen.runs > 0);
  CHECK(seen.strips > 0);
  CHECK(seen.margins_in_folds > 0);
  CHECK(seen.margins_in_maps > 0);
}

TEST_CASE("the driver gives the values of networks of contractions") {
  coverage seen;
  const auto run = [&](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    run_case(random, random_network(random, seed % 8 == 0 ? 24 : 6),
             seed % 3 == 0 ? layouts::contiguous : layouts::any,
             seed % 10 == 0 ? aim::equal_bits : aim::values, seen);
  };
  for_each_seed(700, run);
  run(515617);  // A masked row of scratch, shorter than a vector.
  for (const int count : {seen.chunked, seen.many_tiles, seen.threaded, seen.diverted}) CHECK(count > 0);
}

TEST_CASE("the driver gives the values of batches of small tensors") {
  coverage seen;
  const auto run = [&](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    run_case(random, random_small_tensors(random, seed % 25 == 0 ? 1200 : 20),
             seed % 3 == 0 ? layouts::contiguous : layouts::any, aim::values, seen);
  };
  for_each_seed(250, run);
  run(600053);  // One stage is a nest, and writes scratch that nothing reads.
  for (const int count : {seen.tiled, seen.ragged, seen.threaded}) CHECK(count > 0);
}

TEST_CASE("the driver gives the values of derivatives") {
  coverage seen;
  for_each_seed(600, [&](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    const random_case function = seed % 4 == 0   ? random_stencils(random, 40, 400)
                                 : seed % 4 == 1 ? random_network(random, 6)
                                                 : random_graph(random, 20, 400);
    const auto made = derivative_of(random, in_doubles(function), seed % 5 != 0);
    if (!made || has_rounding_function(made->traced)) return;
    // A tie of three for a maximum divides by 3, which may round back to a quarter only without an `fma`.
    const auto is_exact = [&](const graph& g) { return are_quarters(interpret(g, made->given)); };
    if (is_exact(made->traced) && is_exact(optimise(made->traced)))
      run_case(random, *made, layouts::any, aim::values, seen);
  });
  for (const int count : {seen.tiled, seen.slices, seen.direct_scatters + seen.scatters_to_totals})
    CHECK(count > 0);
}

TEST_CASE("the driver gives the graph's values when it streams") {
  coverage seen;
  for_each_seed(4, [&](std::uint64_t seed) {
    CAPTURE(seed);
    random_source random(seed);
    run_case(random, streaming_case(random), seed % 4 == 3 ? layouts::any : layouts::contiguous_and_apart,
             aim::values, seen);
  });
  CHECK(seen.streamed > 0);
}

TEST_CASE("the number of threads changes no bit") {
  coverage seen;
  for_each_seed(150, [&](std::uint64_t seed) {
    run_case(seed, seed % 2 == 0 ? 70 : 900, 2500, aim::equal_bits, seen);
  });
  for_each_seed(60, [&](std::uint64_t seed) { run_stencils(seed, 120, 2000, aim::equal_bits, seen); });
  CHECK(seen.threaded > 0);
}

}  // namespace
}  // namespace einloom::detail::testing
