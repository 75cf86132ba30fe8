// Google Benchmark program: every row, for the C++ peers, named ROW/PEER/THREADS.
#include <benchmark/benchmark.h>

#include <optional>
#include <string>

#include "harness/problem.hpp"

namespace {

bool any_wrong = false;

/// Keeps the last row's buffers, for the next of its kernels.
bench::problem& problem_of(const bench::row& row) {
  static std::optional<bench::problem> current;
  if (!current || &current->definition() != &row) current.emplace(row);
  return *current;
}

void time_kernel(benchmark::State& state, const bench::row* row, bench::kernel_function run) {
  bench::problem& problem = problem_of(*row);
  const bench::arguments arguments = problem.with_threads(static_cast<int>(state.range(0)));
  problem.reset();
  run(arguments);
  if (problem.error() > 1) {
    any_wrong = true;
    return state.SkipWithError("differs from float64");
  }
  while (state.KeepRunning()) run(arguments);
  state.SetBytesProcessed(state.iterations() * row->traffic());
}

void time_copy(benchmark::State& state, const bench::row* row, bool streaming) {
  const bench::copy_limit& limit = problem_of(*row).limit();
  while (state.KeepRunning()) limit.run(static_cast<int>(state.range(0)), streaming);
  state.SetBytesProcessed(state.iterations() * row->traffic());
}

template <class Function, class Option>
void add(const bench::row& row, const std::string& peer, Function function, Option option) {
  auto* entry = benchmark::RegisterBenchmark((row.name + '/' + peer).c_str(), function, &row, option);
  entry->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (const bench::row& row : bench::all_rows()) {
    for (const bench::kernel& kernel : bench::all_kernels()) {
      if (kernel.row == row.name) add(row, kernel.peer, time_kernel, kernel.run);
    }
    add(row, "copy", time_copy, false);
    add(row, "streaming_copy", time_copy, true);
  }
  benchmark::RunSpecifiedBenchmarks();
  return any_wrong ? 1 : 0;
}
