// Runs the first layers of a classifier on rank 0 and the last on rank 1. What crosses is clipped, and gets
// Laplace noise. It prints the accuracy for several values of epsilon.
//
//   mpirun -np 2 mpi_split_inference
//
// It shows the mechanism, and is not fit to protect real data: docs/cutting.md says why.
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <limits>

#include <einloom/cut.hpp>
#include <einloom/nn.hpp>

namespace el = einloom;
using el::index_t;

namespace {

using matrix = el::tensor<float, 2>;
using labels = el::tensor<index_t, 1>;

constexpr index_t inputs = 16, units = 32, features = 4, classes = 4, training_samples = 512, queries = 4000;
constexpr int edge = 0, cloud = 1;

/// The L1 norm to which a sample's features are clipped. Those of two samples then differ by at most twice
/// that.
constexpr double bound = 1, sensitivity = 2 * bound;
constexpr double epsilons[] = {0.5, 1, 2, 4, 8, 16, 32, std::numeric_limits<double>::infinity()};

template <class First, class Second, class Last>
struct weights {
  First first;
  Second second;
  Last last;
};
template <class First, class Second, class Last>
weights(First, Second, Last) -> weights<First, Second, Last>;

constexpr auto network = el::fuse([](auto x, auto w) {
  const auto hidden = el::named<"hidden">(el::nn::relu(el::matmul(x, w.first)));
  const auto raw = el::matmul(hidden, w.second);
  const auto norm = el::sum(el::abs(raw), el::axis<1>, el::keepdims);
  return el::matmul(el::named<"features">(raw * (bound / el::maximum(norm, bound))), w.last);
});
constexpr auto halves = el::cut<"features">(network);

/// The network learns under the noise that it will meet.
constexpr auto loss = el::fuse([](auto w, auto x, auto wanted, auto noise) {
  return el::nn::cross_entropy(halves.back(halves.front(x, w) + noise, x, w), wanted);
});
constexpr auto train_step = el::fuse([](auto w, auto x, auto wanted, auto noise) {
  return el::nn::sgd(w, el::grad(loss)(w, x, wanted, noise), 0.5);
});

/// Hands out random matrices, under a new key each time.
class draws {
 public:
  matrix uniform(index_t rows, index_t columns, double low, double high) {
    return el::random::uniform<float>(key_++, {rows, columns}, low, high);
  }

  /// The difference of two exponential numbers has a Laplace distribution.
  matrix laplace(index_t rows, index_t columns, double scale) {
    const matrix u = uniform(rows, columns, 0, 1), v = uniform(rows, columns, 0, 1);
    return scale * (el::log(1 - u) - el::log(1 - v));
  }

 private:
  std::uint64_t key_ = 0;
};

/// Sample n has the pattern of class n % classes, under noise as strong as that.
matrix made_up_samples(draws& draw, const matrix& patterns, index_t count) {
  matrix x = draw.uniform(count, inputs, -1, 1);
  for (index_t n = 0; n < count; ++n) {
    for (index_t k = 0; k < inputs; ++k) x(n, k) += patterns(n % classes, k);
  }
  return x;
}

auto trained_weights(draws& draw, const matrix& x) {
  weights w{draw.uniform(inputs, units, -0.3, 0.3), draw.uniform(units, features, -0.3, 0.3),
            draw.uniform(features, classes, -1, 1)};
  labels wanted = el::empty<index_t>(x.extent(0));
  for (index_t n = 0; n < wanted.size(); ++n) wanted(n) = n % classes;
  for (int step = 0; step < 200; ++step)
    el::tie(w) = train_step(w, x, wanted, draw.laplace(x.extent(0), features, sensitivity / 8));
  return w;
}

void send(const matrix& x, int to) {
  MPI_Send(x.data(), static_cast<int>(x.size()), MPI_FLOAT, to, 0, MPI_COMM_WORLD);
}

matrix receive(index_t rows, index_t columns, int from) {
  matrix x = el::empty<float>(rows, columns);
  MPI_Recv(x.data(), static_cast<int>(x.size()), MPI_FLOAT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return x;
}

/// It never has a sample, or the first layers.
void serve() {
  const weights w{el::absent<matrix>, el::absent<matrix>, receive(features, classes, edge)};
  for ([[maybe_unused]] const double epsilon : epsilons)
    send(halves.back(receive(queries, features, edge), el::absent<matrix>, w), edge);
}

double accuracy_of(const matrix& scores) {
  double right = 0;
  for (index_t n = 0; n < queries; ++n) {
    const float* row = &scores(n, 0);
    right += std::max_element(row, row + classes) - row == n % classes ? 1 : 0;
  }
  return right / queries;
}

double norm_of_row(const matrix& x, index_t n) {
  double norm = 0;
  for (index_t k = 0; k < x.extent(1); ++k) norm += std::abs(x(n, k));
  return norm;
}

bool expect(bool holds, const char* complaint) {
  if (!holds) std::fprintf(stderr, "split_inference: %s\n", complaint);
  return holds;
}

/// Returns whether the clipping, the noise and the accuracies are what they should be.
bool ask() {
  draws draw;
  const matrix patterns = draw.uniform(classes, inputs, -1, 1);
  const auto w = trained_weights(draw, made_up_samples(draw, patterns, training_samples));
  send(w.last, cloud);

  const matrix x = made_up_samples(draw, patterns, queries);
  std::printf("%s\n", el::list_cuts(network, x, w).text().c_str());
  const matrix clipped = halves.front(x, weights{w.first, w.second, el::absent<matrix>});
  double largest = 0;
  for (index_t n = 0; n < queries; ++n) largest = std::max(largest, norm_of_row(clipped, n));
  bool good = expect(largest <= bound * (1 + 1e-6), "some features are not clipped");

  std::printf("epsilon  noise scale  accuracy  most that epsilon allows\n");
  for (const double epsilon : epsilons) {
    const double scale = sensitivity / epsilon;
    const matrix noise = draw.laplace(queries, features, scale);
    send(clipped + noise, cloud);
    const double accuracy = accuracy_of(receive(queries, classes, cloud));
    const double most = 1 / (1 + (classes - 1) * std::exp(-epsilon));
    std::printf("%7g  %11g  %7.1f%%  %7.1f%%\n", epsilon, scale, 100 * accuracy, 100 * most);

    // The mean size of Laplace noise is its scale. Both margins are about four standard errors.
    double size = 0;
    for (index_t n = 0; n < queries; ++n) size += norm_of_row(noise, n) / (queries * features);
    good &= expect(std::abs(size - scale) <= 0.03 * scale, "the noise does not have its scale");
    good &= expect(accuracy <= most + 0.03, "the accuracy is more than epsilon allows");
    good &= expect(epsilon < 32 || accuracy >= 0.95, "the accuracy is low with little noise");
  }
  return good;
}

}  // namespace

int main(int count, char** words) {
  int provided = 0, rank = 0, ranks = 0;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool good = ranks == 2;
  try {
    if (rank == edge) good = expect(good, "run it on two ranks, with mpirun -np 2") && ask();
    if (rank == cloud && good) serve();
  } catch (const std::exception& problem) {
    expect(false, problem.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return good ? 0 : 1;
}
