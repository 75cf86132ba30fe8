// A row's step as C functions, which driver/training/comparison.py calls.
#include <cstdio>
#include <exception>

#include "kernels/training/step.hpp"

#pragma GCC visibility push(default)
extern "C" {

/// Null if it fails.
void* bench_prepare_step(void* const* buffers, const el::index_t* extents, int threads) try {
  bench::request r{buffers, extents, {.threads = threads}};
  return new bench::step(bench::prepare_step(r));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return nullptr;
}
void bench_run_step(void* step) { (*static_cast<bench::step*>(step))(); }
void bench_close_step(void* step) { delete static_cast<bench::step*>(step); }

}  // extern "C"
#pragma GCC visibility pop
