// The matrix product of the example gpu_matmul_ladder, under its five schedules.
#include "examples/gpu_matmul_schedules.hpp"
#include "kernels/spans.hpp"

namespace {

template <class Tag>
void multiply(const bench::arguments& a) {
  el::assign(bench::output<2>(a, 2), product.with<Tag>()(bench::input<2>(a, 0), bench::input<2>(a, 1)));
}

const bench::registration kernels[] = {{"one thread each", {{"product", multiply<one_thread_each>}}},
                                       {"shared tiles", {{"product", multiply<shared_tiles>}}},
                                       {"register tiles", {{"product", multiply<register_tiles>}}},
                                       {"virtual threads", {{"product", multiply<virtual_threads>}}},
                                       {"double buffered", {{"product", multiply<double_buffered>}}}};

}  // namespace
