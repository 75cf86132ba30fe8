// One matrix product under four schedules, from plain loops to register tiles on every core.
// The product and its schedules are in matmul_schedules.hpp.
//
//   matmul_ladder [size]
#include <iostream>
#include <random>
#include <stdexcept>
#include <string_view>

#include <einloom/einloom.hpp>

#include "matmul_report.hpp"
#include "matmul_schedules.hpp"

namespace {

template <class Tag>
void climb(std::string_view rung, const matrix& a, const matrix& b, const el::tensor<double, 2>& expected) {
  auto c = el::zeros<float>(a.extent(0), b.extent(1));
  const double seconds = best_time([&] { c = product.with<Tag>()(a, b); });
  report(rung, seconds, c, expected);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("usage: matmul_ladder [size]");
  const index_t size = argc > 1 ? parse_size(argv[1]) : 512;
  std::mt19937 random(1);
  const matrix a = random_matrix(size, random), b = random_matrix(size, random);
  const auto expected = product_with_loops(a, b);

  std::cout << el::explain(product.with<parallel>()(a, b)) << '\n';
  climb<naive>("naive", a, b, expected);
  climb<tiled>("tiled", a, b, expected);
  climb<vectorized>("vectorized", a, b, expected);
  climb<parallel>("parallel", a, b, expected);
} catch (const std::exception& problem) {
  std::cerr << "matmul_ladder: " << problem.what() << '\n';
  return 1;
}
