// One matrix product under four schedules, from plain loops to register tiles on every core.
// The product and its schedules are in matmul_schedules.hpp.
//
//   matmul_ladder [size]
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <limits>
#include <random>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <einloom/einloom.hpp>

#include "matmul_schedules.hpp"

namespace el = einloom;
using el::index_t;
using matrix = el::tensor<float, 2>;

namespace {

index_t parse_size(std::string_view text) {
  index_t size = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (failure != std::errc{} || end != text.data() + text.size() || size < 1 || size > 16384)
    throw std::runtime_error("the size must be a whole number from 1 to 16384");
  return size;
}

matrix random_matrix(index_t size, std::mt19937& random) {
  std::uniform_real_distribution<float> value(0, 1);
  auto x = el::empty<float>(size, size);
  std::generate_n(x.data(), x.size(), [&] { return value(random); });
  return x;
}

el::tensor<double, 2> product_with_loops(const matrix& a, const matrix& b) {
  auto c = el::zeros<double>(a.extent(0), b.extent(1));
  for (index_t i = 0; i < a.extent(0); ++i) {
    for (index_t k = 0; k < a.extent(1); ++k) {
      for (index_t j = 0; j < b.extent(1); ++j) c(i, j) += double{a(i, k)} * double{b(k, j)};
    }
  }
  return c;
}

/// Prints the best time of the runs that start within half a second, and checks the answer.
template <class Tag>
void climb(std::string_view rung, const matrix& a, const matrix& b, const el::tensor<double, 2>& expected) {
  using clock = std::chrono::steady_clock;
  auto c = el::zeros<float>(a.extent(0), b.extent(1));
  double best = std::numeric_limits<double>::infinity();
  const auto deadline = clock::now() + std::chrono::milliseconds(500);
  for (auto start = clock::now(); start < deadline; start = clock::now()) {
    c = product.with<Tag>()(a, b);
    best = std::min(best, std::chrono::duration<double>(clock::now() - start).count());
  }

  const double error = el::max(el::abs(c - expected) / expected).item();
  const double flops = 2 * static_cast<double>(c.size()) * static_cast<double>(a.extent(1));
  std::cout << std::left << std::setw(12) << rung << std::right << std::fixed << std::setprecision(2)
            << std::setw(10) << best * 1e3 << " ms" << std::setw(9) << flops / best * 1e-9
            << " Gflop/s   relative error " << std::scientific << std::setprecision(1) << error << '\n';
  if (!(error < 1e-5)) throw std::runtime_error("the product differs from that of float64 loops");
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
