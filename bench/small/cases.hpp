// The small rows: their data, their float64 checks, and the timing loop that all peers share.
#pragma once

#include <benchmark/benchmark.h>

#include <array>
#include <cmath>
#include <cstdint>

namespace bench::small {

inline bool any_wrong = false;

inline constexpr std::size_t axpy_size = 64;
alignas(64) inline std::array<float, axpy_size> axpy_x;
alignas(64) inline std::array<float, axpy_size> axpy_y;

/// Returns `value`, which the compiler can no longer see.
template <class T>
T at_run_time(T value) {
  const volatile T hidden = value;
  return hidden;
}

inline std::int64_t axpy_extent() { return at_run_time<std::int64_t>(axpy_size); }
inline float axpy_scale() { return at_run_time(0.375F); }

inline float sample(int position) { return static_cast<float>(position * 37 % 23) / 7 + 1; }

inline bool close(float actual, double expected) {
  return std::abs(actual - expected) <= 1e-5 * std::abs(expected);
}

template <class Step>
void time_if(bool correct, benchmark::State& state, Step step) {
  if (!correct) {
    any_wrong = true;
    return state.SkipWithError("differs from float64");
  }
  for ([[maybe_unused]] auto iteration : state) {
    step();
    benchmark::ClobberMemory();
  }
}

/// Times `step`, which must do `y = axpy_scale() * x + y`.
template <class Step>
void time_axpy(benchmark::State& state, float* x, float* y, Step step) {
  constexpr int size = axpy_size;
  benchmark::DoNotOptimize(x);
  benchmark::DoNotOptimize(y);
  for (int i = 0; i < size; ++i) {
    x[i] = sample(i);
    y[i] = sample(size + i);
  }
  step();
  bool correct = true;
  for (int i = 0; i < size; ++i) correct &= close(y[i], double{axpy_scale()} * sample(i) + sample(size + i));
  time_if(correct, state, step);
}

/// Times `step(a, b, c, y)` on 3 x 3 matrices, which must set `y` to the product of `a` and `b`, plus `c`.
template <class Matrix, class Step>
void time_product_and_sum(benchmark::State& state, Step step) {
  struct alignas(64) {
    Matrix a, b, c, y;
  } m{};
  for (int i = 0; i < 9; ++i) {
    m.a(i / 3, i % 3) = sample(i);
    m.b(i / 3, i % 3) = sample(9 + i);
    m.c(i / 3, i % 3) = sample(18 + i);
    m.y(i / 3, i % 3) = 0;
  }
  benchmark::DoNotOptimize(&m);
  step(m.a, m.b, m.c, m.y);
  bool correct = true;
  for (int i = 0; i < 9; ++i) {
    double expected = sample(18 + i);
    for (int k = 0; k < 3; ++k) expected += double{sample(i / 3 * 3 + k)} * sample(9 + 3 * k + i % 3);
    correct &= close(m.y(i / 3, i % 3), expected);
  }
  time_if(correct, state, [&] { step(m.a, m.b, m.c, m.y); });
}

}  // namespace bench::small
