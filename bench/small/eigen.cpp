// The small rows in Eigen.
#include <Eigen/Core>

#include "small/cases.hpp"

namespace bench::small {
namespace {

void product_and_sum(benchmark::State& state) {
  time_product_and_sum<Eigen::Matrix3f>(state, [](const auto& a, const auto& b, const auto& c, auto& y) {
    y.noalias() = a.lazyProduct(b) + c;
  });
}

template <class Vector>
void axpy(benchmark::State& state, Vector x, Vector y) {
  const float a = axpy_scale();
  benchmark::DoNotOptimize(&x);
  benchmark::DoNotOptimize(&y);
  time_axpy(state, x.data(), y.data(), [&] { y = a * x + y; });
}

void axpy_on_spans(benchmark::State& state) {
  axpy<Eigen::Map<Eigen::ArrayXf>>(state, {axpy_x.data(), axpy_extent()}, {axpy_y.data(), axpy_extent()});
}

void axpy_on_tensors(benchmark::State& state) {
  axpy<Eigen::ArrayXf>(state, Eigen::ArrayXf::Zero(axpy_extent()), Eigen::ArrayXf::Zero(axpy_extent()));
}

BENCHMARK(product_and_sum)->Name("product_and_sum/eigen");
BENCHMARK(axpy_on_spans)->Name("axpy_on_spans/eigen");
BENCHMARK(axpy_on_tensors)->Name("axpy_on_tensors/eigen");

}  // namespace
}  // namespace bench::small
