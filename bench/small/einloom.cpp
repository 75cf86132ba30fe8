// The small rows in einloom.
#include <einloom/einloom.hpp>

#include "small/cases.hpp"

namespace el = einloom;

namespace bench::small {
namespace {

constexpr auto multiply_and_add = el::fuse([](auto a, auto b, auto c) {
  return el::compute({a.extent(0), b.extent(1)},
                     [&](auto i, auto j) {
                       return el::sum_over(a.extent(1), [&](auto k) { return a(i, k) * b(k, j); });
                     }) +
         c;
});

void product_and_sum(benchmark::State& state) {
  time_product_and_sum<el::fixed<float, 3, 3>>(
      state, [](const auto& a, const auto& b, const auto& c, auto& y) { y = multiply_and_add(a, b, c); });
}

void matmul_and_sum(benchmark::State& state) {
  time_product_and_sum<el::fixed<float, 3, 3>>(
      state, [](const auto& a, const auto& b, const auto& c, auto& y) { y = el::matmul(a, b) + c; });
}

void axpy_on_spans(benchmark::State& state) {
  const float a = axpy_scale();
  auto x = el::borrow(axpy_x.data(), axpy_extent());
  auto y = el::borrow(axpy_y.data(), axpy_extent());
  // The spans escape, so their checks cannot be hoisted out of the timing loop.
  benchmark::DoNotOptimize(&x);
  benchmark::DoNotOptimize(&y);
  time_axpy(state, x.data(), y.data(), [&] { y = a * x + y; });
}

void axpy_prepared(benchmark::State& state) {
  auto x = el::borrow(axpy_x.data(), axpy_extent());
  auto y = el::borrow(axpy_y.data(), axpy_extent());
  auto prepared = el::prepare(y, axpy_scale() * x + y);
  benchmark::DoNotOptimize(&prepared);
  time_axpy(state, x.data(), y.data(), [&] { prepared.run(); });
}

void axpy_on_tensors(benchmark::State& state) {
  const float a = axpy_scale();
  auto x = el::zeros<float>(axpy_extent());
  auto y = el::zeros<float>(axpy_extent());
  benchmark::DoNotOptimize(&x);
  benchmark::DoNotOptimize(&y);
  time_axpy(state, x.data(), y.data(), [&] { y = a * x + y; });
}

BENCHMARK(product_and_sum)->Name("product_and_sum/einloom");
BENCHMARK(matmul_and_sum)->Name("matmul_and_sum/einloom");
BENCHMARK(axpy_on_spans)->Name("axpy_on_spans/einloom");
BENCHMARK(axpy_prepared)->Name("axpy_prepared/einloom");
BENCHMARK(axpy_on_tensors)->Name("axpy_on_tensors/einloom");

}  // namespace
}  // namespace bench::small
