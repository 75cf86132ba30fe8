// The run-time half of the CPU back end, on random plans and layouts, against the graph interpreter.
#include <catch2/catch_test_macros.hpp>

#include <einloom/cpu/execute.hpp>
#include <einloom/passes/pipeline.hpp>

#include "support/interpreted_kernels.hpp"
#include "support/random_graph.hpp"
#include "support/random_plan.hpp"
#include "support/random_schedule.hpp"

namespace einloom::detail::testing {
namespace {

using bytes = checked_vector<std::byte>;
constexpr std::byte filler{0xa5};

/// Where a tensor lies in one of several allocations.
struct site {
  dtype type = dtype::boolean;
  index_t allocation = 0, offset = 0;  ///< in bytes
  destination view{};

  box whole() const {
    box all{};
    for (int k = 0; k < view.rank; ++k) all[k] = {0, view.shape[k] - 1};
    return all;
  }

  /// The bytes that it touches, from its first element.
  interval reach() const {
    interval span{0, size_of(type) - 1};
    for (int k = 0; k < view.rank; ++k) {
      const index_t far = larger<index_t>(view.shape[k] - 1, 0) * view.strides[k] * size_of(type);
      (far < 0 ? span.low : span.high) += far;
    }
    return span;
  }

  /// Calls `visit(point, offset in the allocation)` for each element.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_point(whole(), view.rank, [&](const index_t* point) {
      index_t at = offset;
      for (int k = 0; k < view.rank; ++k) at += point[k] * view.strides[k] * size_of(type);
      visit(point, at);
    });
  }
};

enum class layouts { any, contiguous, contiguous_and_apart };

/// Inputs and destinations with random strides, which may share memory.
class operand_memory {
 public:
  checked_vector<bytes> allocations;
  checked_vector<site> inputs, results;

  /// An input with a stride of 0 has fewer values than it was given, so `given` is read back.
  operand_memory(random_source& random, layouts allowed, dense_arguments& given, const plan& p,
                 const index_values& values)
      : random_(random), allowed_(allowed) {
    for (const dense_values& input : given.inputs) {
      inputs.push_back(apart(strided(input.type, input.rank, input.region, true)));
      write(allocations, inputs.back(), input);
    }
    for (const plan_buffer& own : p.buffers) {
      if (own.kind != buffer_kind::result || p.destination_of(own.slot) < results.count()) continue;
      const id shape = p.shape_for(p.destination_of(own.slot));
      results.push_back(result_site(own.type, p.tuples[shape].size, values.whole(shape)));
    }
    for (index_t k = 0; k < inputs.count(); ++k) {
      dense_values& input = given.inputs[k];
      inputs[k].for_each([&](const index_t* point, index_t at) {
        input.items[input.position(point)] = load_element(input.type, &allocations[inputs[k].allocation][at]);
      });
    }
  }

  static void write(checked_vector<bytes>& memory, const site& to, const dense_values& from) {
    to.for_each([&](const index_t* point, index_t at) {
      store_element(to.type, &memory[to.allocation][at], from.broadcast_to(point, to.view.rank));
    });
  }

  /// Whether `found` is this memory with `wanted` written in order, and no other byte changed.
  bool holds(const checked_vector<bytes>& found, const checked_vector<dense_values>& wanted) const {
    checked_vector<bytes> expected = allocations;
    for (index_t r = 0; r < results.count(); ++r) write(expected, results[r], wanted[r]);
    for (const site& result : results) {
      result.for_each([&](const index_t*, index_t at) {
        std::byte* const own = &expected[result.allocation][at];
        const std::byte* const other = &found[result.allocation][at];
        if (same_value(load_element(result.type, own), load_element(result.type, other)))
          std::memcpy(own, other, static_cast<std::size_t>(size_of(result.type)));
      });
    }
    return expected == found;
  }

 private:
  site strided(dtype type, int rank, const box& region, bool may_repeat) {
    site made{type};
    made.view.rank = rank;
    const bool plain = allowed_ != layouts::any || random_.one_in(2), turned = !plain && random_.one_in(2);
    const dims order = random_.permutation(rank);
    index_t stride = 1;
    for (int k = rank; k-- > 0;) {
      const int axis = turned ? order[k] : k;
      made.view.shape[axis] = region[axis].size();
      if (!plain && random_.one_in(4)) stride = random_.pick({2 * stride, 3 * stride, stride + 1});
      if (!plain && may_repeat && random_.one_in(8)) continue;
      made.view.strides[axis] = !plain && random_.one_in(4) ? -stride : stride;
      stride *= larger<index_t>(region[axis].size(), 1);
    }
    return made;
  }

  /// With no margin, a sanitizer sees a read past either end.
  site apart(site made) {
    const index_t margin = random_.pick({0, 0, 1, 40}) * size_of(made.type);
    made.allocation = allocations.count();
    made.offset = margin - made.reach().low;
    allocations.push_back(bytes::filled(made.reach().size() + 2 * margin, filler));
    return made;
  }

  site over(site made, const site& other, index_t shift) {
    const index_t size = size_of(made.type), start = (other.offset + other.reach().low) / size + shift;
    made.allocation = other.allocation;
    made.offset = larger<index_t>(start, 0) * size - made.reach().low;
    bytes& memory = allocations[made.allocation];
    memory.resize(larger(memory.size(), static_cast<std::size_t>(made.offset + made.reach().high + 1)),
                  filler);
    return made;
  }

  site result_site(dtype type, int rank, box region) {
    if (random_.one_in(10)) {
      for (int k = rank++; k > 0; --k) region[k] = region[k - 1];
      region[0] = {0, 0};
      for (int k = 0; k < rank; ++k) region[k].high += region[k].size() == 1 ? random_.between(0, 2) : 0;
    }
    site made = strided(type, rank, region, false);
    if (allowed_ == layouts::contiguous_and_apart || random_.one_in(2)) return apart(made);
    const bool on_result = !results.empty() && random_.one_in(8);
    const site& other =
        on_result ? results.back() : inputs[random_.one_in(2) ? 0 : random_.below(inputs.count())];
    for (const site& earlier : results) {
      if (earlier.allocation == other.allocation && earlier.type != type) return apart(made);
    }
    const bool alike = other.view.rank == rank &&
                       std::equal(made.view.shape, made.view.shape + rank, other.view.shape) &&
                       std::count(other.view.strides, other.view.strides + rank, 0) == 0;
    if (alike && !random_.one_in(5)) made.view = other.view;
    return over(made, other, random_.pick({0, 0, 0, 0, 1, -1, 7}));
  }

  random_source& random_;
  layouts allowed_;
};

/// Which ways through the driver the random cases took.
struct coverage {
  int tiled = 0, many_tiles = 0, ragged = 0, threaded = 0, in_place = 0, diverted = 0, flat = 0, across = 0;
  int streamed = 0, in_registers = 0, in_windows = 0, ways[6]{};

  void count(const execution& run) {
    const plan& p = *run.bound.program;
    in_windows += p.windows.empty() ? 0 : 1;
    threaded += run.threads > 1 ? 1 : 0;
    for (id n = 0; n < p.nests.size(); ++n) {
      tiled += run.bound.nests[n].tile_count > 1 && p.nests[n].stages.count > 1 ? 1 : 0;
      many_tiles += run.bound.nests[n].tile_count > 20 ? 1 : 0;
      ragged += run.bound.nests[n].ragged ? 1 : 0;
    }
    for (id k = 0; k < p.buffers.size(); ++k) {
      in_place += run.bound.buffers[k].in_place ? 1 : 0;
      diverted += run.bound.buffers[k].diverted ? 1 : 0;
    }
    for (id s = 0; s < p.stages.size(); ++s) {
      streamed += run.sweeps[s].streams ? 1 : 0;
      in_registers += run.table->stages[s].tile != nullptr ? 1 : 0;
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

/// The operands' memory after the plan has run on it.
checked_vector<bytes> run_driver(const plan& p, interpreted_kernels& kernels, const dense_arguments& given,
                                 const operand_memory& operands, int threads, coverage& seen) {
  checked_vector<bytes> memory = operands.allocations;
  const auto view_of = [&](const site& own) {
    destination view = own.view;
    view.data = memory[own.allocation].data() + own.offset;
    return view;
  };
  std::vector<tensor_data> inputs;
  std::vector<destination> destinations;
  for (const site& own : operands.inputs) inputs.push_back(view_of(own));
  for (const site& own : operands.results) destinations.push_back(view_of(own));

  auto uniform = checked_vector<index_t>::filled(p.terms.size());
  const index_values values = checked_values(p, {inputs.data(), given.params.data()}, uniform.data());
  const checked_vector<any_scalar> uniforms = interpret_prelude(p, given, values);
  guarded_bytes storage(execution::bytes_for(p));
  execution run = bind_execution(p, kernels.table, values, inputs.data(), destinations.data(),
                                 uniforms.data(), threads, storage.data());
  seen.count(run);
  guarded_bytes scratch(static_cast<index_t>(run.scratch_bytes()));
  execute(run, scratch.data());
  const char* const breach = kernels.breach;
  if (breach != nullptr) FAIL(breach);
  REQUIRE((storage.intact() && scratch.intact()));
  return memory;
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
  const checked_vector<bytes> found = run_driver(p, kernels, given, operands, threads, seen);
  if (wanted == aim::values) {
    CHECK(operands.holds(found, interpret(traced, given)));
    return;
  }
  for (const int more : {2, 3}) CHECK((run_driver(p, kernels, given, operands, more, seen) == found));
}

void run_case(std::uint64_t seed, index_t longest, index_t most, aim wanted, coverage& seen) {
  CAPTURE(seed, longest, most);
  random_source random(seed);
  run_case(random, random_graph(random, longest, most), seed % 3 == 0 ? layouts::contiguous : layouts::any,
           wanted, seen);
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
  for (const int count : {seen.tiled, seen.many_tiles, seen.ragged, seen.threaded, seen.in_place,
                          seen.diverted, seen.flat, seen.across, seen.in_registers, seen.in_windows})
    CHECK(count > 0);
  for (const int count : seen.ways) CHECK(count > 0);
}

TEST_CASE("the driver gives the graph's values beyond one block and one cache") {
  coverage seen;
  for_each_seed(
      60, [&](std::uint64_t seed) { run_case(seed, seed % 2 == 0 ? 300 : 6000, 20000, aim::values, seen); });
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
  CHECK(seen.threaded > 0);
}

}  // namespace
}  // namespace einloom::detail::testing
