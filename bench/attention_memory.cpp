// Runs one head of attention once, checks some rows against float64, and prints two numbers of bytes:
// how far the call raised the peak of the process's resident memory, and `workspace_bytes`.
//
//   attention_memory LENGTH WIDTH
#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>

#include <einloom/einloom.hpp>
#include <einloom/nn.hpp>

#include "harness/resident.hpp"

namespace el = einloom;
using el::index_t;
using matrix = el::tensor<float, 2>;

namespace {

matrix random_matrix(index_t length, index_t width, std::mt19937& random) {
  auto x = el::empty<float>(length, width);
  std::generate_n(x.data(), x.size(), [&] { return std::uniform_real_distribution<float>(0, 2)(random); });
  return x;
}

void check_row(const matrix& q, const matrix& k, const matrix& v, const matrix& y, index_t i) {
  const index_t width = q.extent(1);
  auto sums = el::zeros<double>(width);
  double total = 0;
  for (index_t j = 0; j < k.extent(0); ++j) {
    double score = 0;
    for (index_t d = 0; d < width; ++d) score += double{q(i, d)} * k(j, d);
    const double weight = std::exp(score / std::sqrt(width));
    total += weight;
    for (index_t d = 0; d < width; ++d) sums(d) += weight * v(j, d);
  }
  for (index_t d = 0; d < width; ++d) {
    if (!(std::abs(y(i, d) * total / sums(d) - 1) < 2e-5)) throw std::runtime_error("differs from float64");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: attention_memory LENGTH WIDTH");
  const index_t length = std::stol(argv[1]), width = std::stol(argv[2]);
  std::mt19937 random(1);
  const auto next = [&] { return random_matrix(length, width, random); };
  const matrix q = next(), k = next(), v = next();
  matrix y = next();
  const el::cpu options{.threads = 1};

  const index_t before = bench::status_bytes("VmRSS:");
  el::assign(y, el::nn::attention(q, k, v), options);
  const index_t extra = bench::status_bytes("VmHWM:") - before;

  for (index_t i = length - 1; i >= 0; i -= length / 16 + 1) check_row(q, k, v, y, i);
  std::cout << extra << ' ' << el::workspace_bytes(y, el::nn::attention(q, k, v), options) << '\n';
} catch (const std::exception& problem) {
  std::cerr << "attention_memory: " << problem.what() << '\n';
  return 1;
}
