// The rows, kernels and problems as C functions, which driver/native.py calls.
#include <cstdio>
#include <exception>
#include <optional>
#include <string>
#include <utility>

#include "harness/describe.hpp"
#include "harness/peak.hpp"
#include "harness/problem.hpp"

extern "C" {

/// Valid until the next call.
const char* bench_describe() {
  static std::string text;
  text = bench::describe(bench::all_rows());
  return text.c_str();
}

bench::problem* bench_open(std::size_t row) { return new bench::problem(bench::all_rows().at(row)); }
void bench_close(bench::problem* problem) { delete problem; }
void* bench_buffer(bench::problem* problem, int operand) { return problem->with_threads(1).buffers[operand]; }
void bench_reset(bench::problem* problem) { problem->reset(); }
double bench_error(bench::problem* problem) { return problem->error(); }
void bench_copy(bench::problem* problem, int threads, bool streaming) {
  problem->limit().run(threads, streaming);
}
/// For a row that only the driver knows. The buffers are kept while `traffic` stays the same.
void bench_copy_bytes(bench::index traffic, int threads, bool streaming) {
  static std::optional<bench::copy_limit> limit;
  static bench::index last = -1;
  if (std::exchange(last, traffic) != traffic || !limit) limit.emplace(traffic);
  limit->run(threads, streaming);
}
double bench_flops_in_burst() { return bench::flops_in_burst(); }
void bench_multiply_and_add(int threads) { bench::multiply_and_add(threads); }

/// A kernel that throws leaves its outputs spoiled, and so fails its check.
void bench_run(bench::problem* problem, std::size_t kernel, int threads) try {
  bench::all_kernels()[kernel].run(problem->with_threads(threads));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s: %s\n", problem->definition().name.c_str(), failure.what());
}

}  // extern "C"
