// What the two ladders of matrix products share: their operands, the right answer, and the timing.
#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <limits>
#include <random>
#include <stdexcept>
#include <string_view>

#include <einloom/einloom.hpp>

namespace el = einloom;
using el::index_t;
using matrix = el::tensor<float, 2>;

inline index_t parse_size(std::string_view text) {
  index_t size = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (failure != std::errc{} || end != text.data() + text.size() || size < 1 || size > 16384)
    throw std::runtime_error("the size must be a whole number from 1 to 16384");
  return size;
}

inline matrix random_matrix(index_t size, std::mt19937& random) {
  std::uniform_real_distribution<float> value(0, 1);
  auto x = el::empty<float>(size, size);
  std::generate_n(x.data(), x.size(), [&] { return value(random); });
  return x;
}

inline el::tensor<double, 2> product_with_loops(const matrix& a, const matrix& b) {
  auto c = el::zeros<double>(a.extent(0), b.extent(1));
  for (index_t i = 0; i < a.extent(0); ++i) {
    for (index_t k = 0; k < a.extent(1); ++k) {
      for (index_t j = 0; j < b.extent(1); ++j) c(i, j) += double{a(i, k)} * double{b(k, j)};
    }
  }
  return c;
}

/// Of the runs that start within half a second.
template <class Work>
double best_time(Work work) {
  using clock = std::chrono::steady_clock;
  double best = std::numeric_limits<double>::infinity();
  const auto deadline = clock::now() + std::chrono::milliseconds(500);
  for (auto start = clock::now(); start < deadline; start = clock::now()) {
    work();
    best = std::min(best, std::chrono::duration<double>(clock::now() - start).count());
  }
  return best;
}

/// Prints one rung, and throws if its square product `c` is wrong.
inline void report(std::string_view rung, double seconds, const matrix& c,
                   const el::tensor<double, 2>& expected) {
  const double error = el::max(el::abs(c - expected) / expected).item();
  const double flops = 2 * static_cast<double>(c.size()) * static_cast<double>(c.extent(1));
  std::cout << std::left << std::setw(12) << rung << std::right << std::fixed << std::setprecision(2)
            << std::setw(10) << seconds * 1e3 << " ms" << std::setw(9) << flops / seconds * 1e-9
            << " Gflop/s   relative error " << std::scientific << std::setprecision(1) << error << '\n';
  if (!(error < 1e-5)) throw std::runtime_error("the product differs from that of float64 loops");
}
