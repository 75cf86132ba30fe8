// One matrix product under four schedules, from plain loops to register tiles on every core.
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

namespace el = einloom;
using el::index_t;
using matrix = el::tensor<float, 2>;

// What to compute. The axes of "c" are its own two, and then the one that it sums over.
constexpr int rows = 0, columns = 1, depth = 2;

constexpr auto product = el::fuse([](auto a, auto given) {
  auto b = el::named<"b">(given);
  return el::named<"c">(el::compute({a.extent(0), b.extent(1)}, [&](auto i, auto j) {
    return el::sum_over(a.extent(1), [&](auto k) { return a(i, k) * b(k, j); });
  }));
});

// How to compute it.
struct naive;
struct tiled;
struct vectorized;
struct parallel;

template <>
struct el::schedule_traits<naive, el::cpu> {
  static constexpr el::schedule value = el::schedule().reorder("c", {rows, columns, depth}).serial("c");
};

template <>
struct el::schedule_traits<tiled, el::cpu> {
  static constexpr el::schedule value =
      el::schedule().tile("c", {32, 32}).reorder("c", {rows, columns, depth}).serial("c");
};

/// The sums of six rows of a few vectors stay in registers, and leave room for a row of b and an element of
/// a. A strip of the columns of b is copied once, and then serves every row.
constexpr el::schedule in_registers(const el::schedule_context& on) {
  return el::schedule()
      .split("c", columns, index_t{4} * on.lanes("c"))
      .split("c", depth, 1024)
      .cache_read("b", "c", columns)
      .vectorize("c", columns)
      .unroll("c", columns, on.vector_registers() / 8)
      .unroll("c", rows, 6);
}

template <>
struct el::schedule_traits<vectorized, el::cpu> {
  static constexpr el::schedule choose(const el::schedule_context& on) {
    return in_registers(on).serial("c");
  }
};

template <>
struct el::schedule_traits<parallel, el::cpu> {
  static constexpr el::schedule choose(const el::schedule_context& on) {
    return in_registers(on).parallel("c", columns);
  }
};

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
