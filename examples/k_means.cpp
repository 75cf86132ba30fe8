// Sorts the rows of a matrix into k clusters, by Lloyd's algorithm.
//
//   k_means [points.npy] [k]
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <einloom/einloom.hpp>
#include <einloom/io/npy.hpp>

namespace el = einloom;
using el::index_t;
using matrix = el::tensor<float, 2>;

namespace {

constexpr int most_iterations = 300;

/// The nearest centre to each point. A point's own length is left out of its distances, as it changes no
/// order.
constexpr auto nearest = el::fuse([](auto points, auto centres) {
  const auto half_squares = el::sum(centres * centres, el::axis<1>) / 2;
  return el::argmin(half_squares - el::matmul(points, el::transpose(centres)), el::axis<1>);
});

/// The mean and the size of each cluster. The mean of an empty one is 0.
constexpr auto means = el::fuse([](auto points, auto labels, auto centres) {
  const auto sums = el::scatter_add(el::zeros_like(centres), labels, points, el::axis<0>);
  const auto sizes = el::scatter_add(el::zeros<std::int64_t>(centres.extent(0)), labels, 1);
  return el::tuple(sums / el::expand_dims(el::maximum(sizes, 1), el::axis<1>), sizes);
});

/// From each point to its own centre.
constexpr auto squared_distances = el::fuse([](auto points, auto centres, auto labels) {
  const auto offsets = points - el::take(centres, labels, el::axis<0>);
  return el::sum(offsets * offsets, el::axis<1>);
});

struct clustering {
  matrix centres;
  el::tensor<std::int64_t, 1> labels, sizes;
  bool settled = false;
};

/// Moves each centre that has no points to the point that is served worst, and returns how many it moved.
int refill_empty(const matrix& points, clustering& found, el::tensor<float, 1>& distances) {
  int moved = 0;
  for (index_t c = 0; c < found.sizes.size(); ++c) {
    if (found.sizes(c) != 0) continue;
    const index_t worst = el::argmax(distances).item();
    found.centres.slice(c) = points.slice(worst);
    distances(worst) = 0;
    ++moved;
  }
  return moved;
}

clustering cluster(const matrix& points, index_t k) {
  const index_t count = points.extent(0);
  clustering found{el::empty<float>(k, points.extent(1)), el::full<std::int64_t>({count}, -1), {}};
  for (index_t c = 0; c < k; ++c) found.centres.slice(c) = points.slice(c * count / k);
  el::tensor<std::int64_t, 1> labels;
  el::tensor<float, 1> distances;
  for (int iteration = 1; iteration <= most_iterations; ++iteration) {
    labels = nearest(points, found.centres);
    const index_t changed = el::sum(labels != found.labels).item();
    found.settled = changed == 0;
    if (found.settled) break;
    std::swap(labels, found.labels);
    el::tie(found.centres, found.sizes) = means(points, found.labels, found.centres);
    distances = squared_distances(points, found.centres, found.labels);
    std::cout << "iteration " << iteration << ": " << changed << " points moved, mean squared distance "
              << el::mean(distances).item() << '\n';
    if (const int empty = refill_empty(points, found, distances); empty != 0)
      std::cout << "  empty clusters given a new centre: " << empty << '\n';
  }
  return found;
}

/// With plain loops in float64: each centre is the mean of its points, and no point has a nearer one.
void check(const matrix& points, const clustering& found) {
  const index_t count = points.extent(0), width = points.extent(1), k = found.centres.extent(0);
  const double scale = el::max(el::abs(points)).item(), slack = 1e-5 * scale;
  auto offsets = el::zeros<double>(k, width);
  for (index_t i = 0; i < count; ++i) {
    const index_t own = found.labels(i);
    for (index_t c = 0; c < k; ++c) {
      double gain = 0;
      for (index_t j = 0; j < width; ++j) {
        const double x = points(i, j), here = x - found.centres(own, j), there = x - found.centres(c, j);
        gain += here * here - there * there;
        if (c == own) offsets(c, j) += here / static_cast<double>(found.sizes(c));
      }
      if (!(gain <= slack * scale * static_cast<double>(width)))
        throw std::runtime_error("a point is not with its nearest centre");
    }
  }
  if (!std::all_of(offsets.data(), offsets.data() + offsets.size(),
                   [&](double x) { return std::abs(x) <= slack; }))
    throw std::runtime_error("a centre is not the mean of its points");
}

constexpr index_t blobs = 12, blob_size = 500;

/// One blob after another. The second starts with a stray copy of the first point, so two centres start
/// together, and one of them is left with no points.
matrix made_up_points() {
  constexpr index_t width = 6;
  std::minstd_rand engine;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run shows the same points
  std::uniform_real_distribution<float> noise(-1, 1);
  auto points = el::empty<float>(blobs * blob_size, width);
  for (index_t i = 0; i < points.extent(0); ++i) {
    for (index_t j = 0; j < width; ++j)
      points(i, j) = i % blob_size == 0 ? 10 * noise(engine) : points(i - i % blob_size, j) + noise(engine);
  }
  points.slice(blob_size) = points.slice(0);
  return points;
}

matrix load_points(const std::string& path) {
  matrix points = el::load_npy<float, 2>(path);
  if (points.size() == 0) throw std::runtime_error(path + " holds no values");
  if (!(el::max(el::abs(points)).item() < 1e15F))
    throw std::runtime_error(path + " holds NaN, or values too large to square");
  return points;
}

index_t parse_k(std::string_view text, index_t count) {
  index_t k = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), k);
  if (problem != std::errc{} || end != text.data() + text.size() || k < 1 || k > count) {
    throw std::runtime_error("k must be a whole number from 1 to " + std::to_string(count) + ", not '" +
                             std::string(text) + "'");
  }
  return k;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 3) throw std::runtime_error("usage: k_means [points.npy] [k]");
  matrix points = argc > 1 ? load_points(argv[1]) : made_up_points();
  const index_t k = argc > 2 ? parse_k(argv[2], points.extent(0)) : std::min(blobs, points.extent(0));
  // Distances that come from products lose their digits far from the origin.
  const el::tensor<float, 1> middle = el::mean(points, el::axis<0>);
  points -= middle;

  const clustering found = cluster(points, k);

  if (found.settled) check(points, found);
  std::cout << (found.settled ? "settled\n" : "stopped before the clusters settled\n");
  std::cout << "sizes:\n" << found.sizes << "\ncentres:\n" << el::eval(found.centres + middle) << '\n';
  if (argc == 1 && el::max(el::abs(found.sizes - blob_size)).item() > 1)
    throw std::runtime_error("the clusters are not the blobs");
} catch (const std::exception& problem) {
  std::cerr << "k_means: " << problem.what() << '\n';
  return 1;
}
