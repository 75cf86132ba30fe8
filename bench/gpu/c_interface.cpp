// The GPU's rows, kernels and problems as C functions, which driver/gpu/library.py calls.
#include <exception>
#include <memory>
#include <string>
#include <utility>

#include <einloom/cuda/error.hpp>

#include "gpu/problem.hpp"
#include "gpu/rows.hpp"
#include "harness/describe.hpp"

#ifdef EINLOOM_EMULATED
#include "gpu/counts.hpp"
#endif

namespace {

#ifdef EINLOOM_EMULATED
constexpr bench::scale size = bench::scale::emulated;
constexpr bench::index filled_bytes = 1 << 10;

std::string device_name() { return "the emulator, whose times say nothing of a GPU"; }
#else
constexpr bench::scale size = bench::scale::full;
constexpr bench::index filled_bytes = 1 << 30;

std::string device_name() {
  cudaDeviceProp properties{};
  einloom::detail::gpu::check(cudaGetDeviceProperties(&properties, 0), "cudaGetDeviceProperties");
  return std::string(properties.name) + " (sm_" + std::to_string(10 * properties.major + properties.minor) +
         ", " + std::to_string(properties.multiProcessorCount) + " multiprocessors)";
}
#endif

const std::vector<bench::row>& rows() {
  static const std::vector<bench::row> all = bench::gpu_rows(size);
  return all;
}

/// Never destroyed, as the CUDA runtime may be gone by then.
const bench::device_clock& stopwatch() {
  static const auto* const only = new bench::device_clock(filled_bytes);
  return *only;
}

thread_local std::string failure;

template <class Body>
auto guarded(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception& cause) {
    failure = cause.what();
    return decltype(body())();
  }
}

const char* keep(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

}  // namespace

// A text is valid until the thread asks for another.
extern "C" {

/// What the thread's last call threw, if anything.
const char* bench_failure() { return keep(std::exchange(failure, {})); }
const char* bench_describe() { return keep(bench::describe(rows())); }
const char* bench_device() { return keep(guarded(device_name)); }

/// It does not touch the device, and any thread may call it.
bench::sample* bench_sample(std::size_t row) {
  return guarded([&] { return new bench::sample(rows().at(row)); });
}
/// It takes over `data`.
bench::device_problem* bench_open(bench::sample* data) {
  return guarded([&] { return new bench::device_problem(std::unique_ptr<const bench::sample>(data)); });
}
void bench_close(bench::device_problem* problem) { delete problem; }
void* bench_buffer(bench::device_problem* problem, std::size_t operand) {
  return problem->operands().buffers[operand];
}
void bench_reset(bench::device_problem* problem) {
  guarded([&] { problem->reset(); });
}
double bench_error(bench::device_problem* problem) {
  return guarded([&] { return problem->error(); });
}
void bench_copy(bench::device_problem* problem) {
  guarded([&] { problem->copy(); });
}
void bench_run(bench::device_problem* problem, std::size_t kernel, std::size_t use_cublas) {
  bench::arguments operands = problem->operands();
  operands.use_cublas = use_cublas != 0;
  guarded([&] { bench::all_kernels().at(kernel).run(operands); });
}
void bench_start() {
  guarded([] { stopwatch().start(); });
}
double bench_stop() {
  return guarded([] { return stopwatch().stop(); });
}

#ifdef EINLOOM_EMULATED
const char* bench_count(bench::device_problem* problem, std::size_t kernel) {
  return keep(
      guarded([&] { return bench::count_launches(bench::all_kernels().at(kernel), problem->operands()); }));
}
#endif

}  // extern "C"
