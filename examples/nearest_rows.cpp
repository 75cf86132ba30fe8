// Finds the rows of a matrix of embeddings that are nearest to one of them.
//
//   nearest_rows [embeddings.npy] [query row]
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <einloom/io/npy.hpp>
#include <einloom/nn.hpp>

namespace el = einloom;
using el::index_t;
using matrix = el::tensor<float, 2>;

namespace {

constexpr double temperature = 0.1;
constexpr double epsilon = 1e-5;
/// Keeps a constant row, which has no direction once it is centred, at a similarity of 0.
constexpr double least_length = 1e-8;

constexpr auto dot = el::fuse([](auto a, auto b) { return el::sum(a * b, el::axis<-1>); });

constexpr auto length = el::fuse([](auto a) { return el::maximum(el::sqrt(dot(a, a)), least_length); });

/// For each row, its cosine similarity to the query, and the softmax of those.
constexpr auto score = el::fuse([](auto rows, auto query) {
  const auto a = el::named<"rows">(el::nn::layer_norm(rows, 1, 0, epsilon));
  const auto b = el::named<"query">(el::nn::layer_norm(query, 1, 0, epsilon));
  const auto cosine = el::named<"cosine">(dot(a, b) / (length(a) * length(b)));
  return el::tuple(cosine, el::named<"probability">(el::nn::softmax(cosine / temperature)));
});

template <class T>
struct scores {
  el::tensor<T, 1> cosine, probability;
};

/// The same in float64, with plain loops.
scores<double> score_with_loops(el::span<const float, 2> rows, index_t query) {
  const index_t count = rows.extent(0), width = rows.extent(1);
  const auto unit_row = [&](index_t i) {
    std::vector<double> row(&rows(i, 0), &rows(i, 0) + width);
    const double mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(width);
    for (double& x : row) x -= mean;
    const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
    const double scale = 1 / std::sqrt(squares / static_cast<double>(width) + epsilon);
    for (double& x : row) x *= scale / std::max(std::sqrt(squares) * scale, least_length);
    return row;
  };
  const std::vector<double> target = unit_row(query);
  scores<double> exact{el::empty(count), el::empty(count)};
  double total = 0;
  for (index_t i = 0; i < count; ++i) {
    exact.cosine(i) = std::inner_product(target.begin(), target.end(), unit_row(i).begin(), 0.0);
    total += std::exp(exact.cosine(i) / temperature);
  }
  for (index_t i = 0; i < count; ++i) exact.probability(i) = std::exp(exact.cosine(i) / temperature) / total;
  return exact;
}

/// Rows that are a multiple of 1000 apart are noisy copies of each other.
matrix made_up_rows() {
  constexpr index_t count = 8000, width = 384, clusters = 1000;
  std::minstd_rand engine;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run shows the same rows
  std::uniform_real_distribution<float> noise(-1, 1);
  auto rows = el::empty<float>(count, width);
  for (index_t i = 0; i < count; ++i) {
    for (index_t j = 0; j < width; ++j)
      rows(i, j) = noise(engine) + (i < clusters ? 0 : rows(i % clusters, j));
  }
  return rows;
}

matrix load_rows(const std::string& path) {
  matrix rows = el::load_npy<float, 2>(path);
  if (rows.size() == 0) throw std::runtime_error(path + " holds no values");
  if (!el::all(el::isfinite(rows)).item()) throw std::runtime_error(path + " holds NaN or infinity");
  return rows;
}

index_t parse_row(std::string_view text, index_t count) {
  index_t row = -1;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), row);
  if (problem != std::errc{} || end != text.data() + text.size() || row < 0 || row >= count) {
    throw std::runtime_error("the query row must be a whole number from 0 to " + std::to_string(count - 1) +
                             ", not '" + std::string(text) + "'");
  }
  return row;
}

void print_nearest(const scores<float>& found) {
  std::vector<index_t> order(static_cast<std::size_t>(found.cosine.size()));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](index_t a, index_t b) { return found.cosine(a) > found.cosine(b); });
  order.resize(std::min<std::size_t>(order.size(), 10));
  std::cout << "     row     cosine  probability\n" << std::fixed << std::setprecision(6);
  for (const index_t row : order) {
    std::cout << std::setw(8) << row << std::setw(11) << found.cosine(row) << std::setw(13)
              << found.probability(row) << '\n';
  }
}

/// Prints the largest errors, and throws if they are more than rounding to float32 explains.
void check_errors(const scores<float>& found, const scores<double>& exact) {
  const auto [absolute, relative] =
      el::eval(el::tuple(el::max(el::abs(found.cosine - exact.cosine)),
                         el::max(el::abs(found.probability / exact.probability - 1))));
  std::cout << std::scientific << std::setprecision(1) << "error against float64: cosine " << absolute.item()
            << " (absolute), probability " << relative.item() << " (relative)\n";
  const bool close = absolute.item() < 1e-5 && relative.item() < 2e-4;
  if (!close) throw std::runtime_error("the error is too large; is the data badly scaled for float32?");
}

template <class Action>
double best_milliseconds(Action action) {
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int run = 0; run < 10; ++run) {
    const auto start = std::chrono::steady_clock::now();
    action();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 3) throw std::runtime_error("usage: nearest_rows [embeddings.npy] [query row]");
  const matrix rows = argc > 1 ? load_rows(argv[1]) : made_up_rows();
  const index_t query = argc > 2 ? parse_row(argv[2], rows.extent(0)) : 0;

  const auto fused = score(rows, rows.slice(query));
  const auto unfused = score.with<el::unfused>()(rows, rows.slice(query));
  std::cout << el::explain(fused) << '\n';

  scores<float> found;
  const double unfused_time = best_milliseconds([&] { el::tie(found.cosine, found.probability) = unfused; });
  const double fused_time = best_milliseconds([&] { el::tie(found.cosine, found.probability) = fused; });

  std::cout << "nearest to row " << query << " of " << rows.extent(0) << " x " << rows.extent(1) << ", "
            << (argc > 1 ? argv[1] : "made-up data") << ":\n";
  print_nearest(found);
  check_errors(found, score_with_loops(rows, query));
  std::cout << std::fixed << std::setprecision(2) << "best of 10 runs: fused " << fused_time << " ms in "
            << el::kernel_count<decltype(fused)> << " kernels, unfused " << unfused_time << " ms in "
            << el::kernel_count<decltype(unfused)> << " kernels\n";
} catch (const std::exception& problem) {
  std::cerr << "nearest_rows: " << problem.what() << '\n';
  return 1;
}
