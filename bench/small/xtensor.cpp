// The small rows in xtensor with xsimd, which has no matrix product of its own.
#include <array>

#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xnoalias.hpp>

#include "small/cases.hpp"

namespace bench::small {
namespace {

template <class Vector>
void axpy(benchmark::State& state, Vector x, Vector y) {
  const float a = axpy_scale();
  benchmark::DoNotOptimize(&x);
  benchmark::DoNotOptimize(&y);
  time_axpy(state, x.data(), y.data(), [&] { xt::noalias(y) = a * x + y; });
}

void axpy_on_spans(benchmark::State& state) {
  const std::array shape{static_cast<std::size_t>(axpy_extent())};
  axpy(state, xt::adapt(axpy_x.data(), shape[0], xt::no_ownership(), shape),
       xt::adapt(axpy_y.data(), shape[0], xt::no_ownership(), shape));
}

void axpy_on_tensors(benchmark::State& state) {
  const std::array shape{static_cast<std::size_t>(axpy_extent())};
  axpy<xt::xtensor<float, 1>>(state, xt::zeros<float>(shape), xt::zeros<float>(shape));
}

BENCHMARK(axpy_on_spans)->Name("axpy_on_spans/xtensor");
BENCHMARK(axpy_on_tensors)->Name("axpy_on_tensors/xtensor");

}  // namespace
}  // namespace bench::small
