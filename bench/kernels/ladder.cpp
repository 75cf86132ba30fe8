// The matrix product of the example matmul_ladder, under its four schedules.
#include "examples/matmul_schedules.hpp"
#include "kernels/spans.hpp"

namespace {

template <class Tag>
void multiply(const bench::arguments& a) {
  el::assign(bench::output<2>(a, 2), product.with<Tag>()(bench::input<2>(a, 0), bench::input<2>(a, 1)),
             bench::options(a));
}

const bench::registration kernels[] = {{"naive", {{"product", multiply<naive>}}},
                                       {"tiled", {{"product", multiply<tiled>}}},
                                       {"vectorized", {{"product", multiply<vectorized>}}},
                                       {"parallel", {{"product", multiply<parallel>}}}};

}  // namespace
