// One matrix product under five GPU schedules, from a thread for each result to double-buffered register
// tiles. The schedules are in gpu_matmul_schedules.hpp.
//
//   gpu_matmul_ladder [size]
#include <iostream>
#include <random>
#include <stdexcept>
#include <string_view>

#include <einloom/cuda.hpp>

#include "gpu_matmul_schedules.hpp"
#include "matmul_report.hpp"

namespace {

using device_matrix = el::cuda::tensor<float, 2>;

template <class Tag>
void climb(std::string_view rung, const device_matrix& a, const device_matrix& b,
           const el::tensor<double, 2>& expected) {
  device_matrix c;
  const auto multiply = el::prepare(c, product.with<Tag>()(a, b));
  const double seconds = best_time([&] {
    multiply.run();
    el::sync();
  });
  report(rung, seconds, el::to<el::host>(c), expected);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("usage: gpu_matmul_ladder [size]");
  const el::index_t size = argc > 1 ? parse_size(argv[1]) : 1024;
  std::mt19937 random(1);
  const matrix left = random_matrix(size, random), right = random_matrix(size, random);
  const device_matrix a = el::to<el::device>(left), b = el::to<el::device>(right);
  const auto expected = product_with_loops(left, right);

  std::cout << el::explain(product.with<double_buffered>()(a, b)) << '\n';
  climb<one_thread_each>("one each", a, b, expected);
  climb<shared_tiles>("shared", a, b, expected);
  climb<register_tiles>("registers", a, b, expected);
  climb<virtual_threads>("virtual", a, b, expected);
  climb<double_buffered>("buffered", a, b, expected);
} catch (const std::exception& problem) {
  std::cerr << "gpu_matmul_ladder: " << problem.what() << '\n';
  return 1;
}
