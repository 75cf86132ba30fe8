// Compiled expressions on sharded tensors, against plain loops, and the messages that `explain` shows for
// them.
#include <catch2/catch_test_macros.hpp>

#include "mpi/ranks.hpp"

namespace ranks {
namespace {

using el::mpi::all_gather;
using el::mpi::scatter;

constexpr auto softmax = el::fuse([](auto x) {
  auto e = el::exp(x - el::max(x, el::axis<-1>, el::keepdims));
  return e / el::sum(e, el::axis<-1>, el::keepdims);
});

el::tensor<double, 2> softmax_with_loops(const el::tensor<float, 2>& x) {
  auto y = el::empty<double>(x.shape());
  for (index_t i = 0; i < x.extent(0); ++i) {
    double total = 0;
    for (index_t j = 0; j < x.extent(1); ++j) total += y(i, j) = std::exp(static_cast<double>(x(i, j)));
    for (index_t j = 0; j < x.extent(1); ++j) y(i, j) /= total;
  }
  return y;
}

TEST_CASE("softmax of rows needs no message if whole rows are together, and two reductions if not") {
  for (const index_t rows : {0, 1, 5, 37}) {
    const auto x = numbers<float>(1, rows, 11);
    const auto by_rows = scatter(x, el::axis<0>, MPI_COMM_WORLD);
    const auto p = el::eval(softmax(by_rows));
    STATIC_CHECK(std::is_same_v<decltype(p), decltype(by_rows)>);
    CHECK(p.shape() == x.shape());
    CHECK(near(all_gather(p), softmax_with_loops(x), 1e-6));
    CHECK(mentions(el::explain(softmax(by_rows)), "sends 0 messages of 0 bytes, and joins 0 reductions"));

    const auto by_columns = scatter(x, el::axis<-1>, MPI_COMM_WORLD);
    CHECK(near(all_gather(el::eval(softmax(by_columns))), softmax_with_loops(x), 1e-6));
    if (count() > 1 && rows != 0) CHECK(mentions(el::explain(softmax(by_columns)), "joins 2 reductions"));
  }
}

/// Periodic along axis 0, and with its edge repeated along axis 1.
constexpr auto two_steps = el::fuse([](auto x) {
  for (int n = 0; n < 2; ++n) {
    auto u = el::extend(x, el::wrap, el::edge);
    x = el::compute(x.shape(),
                    [&](auto i, auto j) { return u(i - 1, j) + 2 * u(i + 2, j - 1) - u(i, j + 1); });
  }
  return x;
});

el::tensor<float, 2> two_steps_with_loops(el::tensor<float, 2> x) {
  const index_t rows = x.extent(0), columns = x.extent(1);
  for (int n = 0; n < 2; ++n) {
    const auto old = x;
    const auto u = [&](index_t i, index_t j) {
      return old((i + rows) % rows, std::clamp<index_t>(j, 0, columns - 1));
    };
    for (index_t i = 0; i < rows; ++i) {
      for (index_t j = 0; j < columns; ++j) x(i, j) = u(i - 1, j) + 2 * u(i + 2, j - 1) - u(i, j + 1);
    }
  }
  return x;
}

TEST_CASE("stencils get their halos across periodic edges, past narrow and empty blocks, and in place") {
  const small_limits limits;
  for (const index_t rows : {1, 2, 7, 50}) {
    for (const index_t columns : {1, 3, 45}) {
      CAPTURE(rows, columns);
      const auto x = numbers<float>(2, rows, columns);
      auto u = scatter(x, el::axes<0, 1>, MPI_COMM_WORLD);
      decltype(u) y = two_steps(u);
      CHECK(near(all_gather(y), two_steps_with_loops(x)));
      y = two_steps(y);
      CHECK(near(all_gather(y), two_steps_with_loops(two_steps_with_loops(x))));
    }
  }
}

TEST_CASE("explain gives each halo the depth that bounds inference finds") {
  const auto u =
      el::mpi::zeros<float>({index_t{100} * count(), 1000}, el::axes<0, 1>, {MPI_COMM_WORLD, {0, 1}});
  const std::string text = el::explain(two_steps(u));
  CHECK(mentions(text, "the interior, overlapped"));
  if (count() == 1) return;
  const std::string first = std::to_string(100 * own()),
                    before = std::to_string((own() + count() - 1) % count());
  CHECK(mentions(text, "sends 2 messages of 24000 bytes"));
  CHECK(mentions(text, "halo: send x0[" + first + ":" + std::to_string(100 * own() + 4) +
                           ", 0:1000] to rank " + before + ", 16000 bytes"));
}

constexpr auto statistics =
    el::fuse([](auto x) { return el::tuple(el::sum(x), el::argmax(x), el::var(x), el::min(x)); });

TEST_CASE("the reductions of a kernel share one all-reduce, whatever they are") {
  for (const index_t length : {1, 2, 101}) {
    auto x = numbers<float>(3, length);
    for (float& each : x) each += 1e4F;
    double total = 0, squares = 0;
    for (const float each : x) total += each;
    for (const float each : x) squares += std::pow(each - total / static_cast<double>(length), 2);
    auto shards = scatter(x, el::axis<0>, MPI_COMM_WORLD);
    const auto [sum, position, variance, least] = el::eval(statistics(shards));
    CHECK(sum() == total);
    CHECK(position() == std::max_element(x.begin(), x.end()) - x.begin());
    CHECK(std::abs(variance() - squares / static_cast<double>(length)) < 1e-4);
    CHECK(least() == *std::min_element(x.begin(), x.end()));
    if (count() > 1) CHECK(mentions(el::explain(statistics(shards)), "joins 1 reduction "));

    x(length - 1) = std::numeric_limits<float>::quiet_NaN();
    shards = scatter(x, el::axis<0>, MPI_COMM_WORLD);
    const auto with_nan = el::eval(statistics(shards));
    CHECK(std::get<1>(with_nan)() == length - 1);
    CHECK(std::isnan(std::get<3>(with_nan)()));
  }
}

el::tensor<float, 2> product_with_loops(const el::tensor<float, 2>& a, const el::tensor<float, 2>& b) {
  auto c = el::zeros<float>(a.extent(0), b.extent(1));
  for (index_t i = 0; i < c.extent(0); ++i) {
    for (index_t j = 0; j < c.extent(1); ++j) {
      for (index_t k = 0; k < a.extent(1); ++k) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return c;
}

TEST_CASE("a product gathers a factor, or scatters its sums") {
  for (const index_t terms : {1, 4, 33}) {
    const auto a = numbers<float>(4, 19, terms), b = numbers<float>(5, terms, 21);
    const auto left = scatter(a, el::axis<0>, MPI_COMM_WORLD),
               right = scatter(b, el::axis<0>, MPI_COMM_WORLD);
    auto c = el::eval(el::matmul(left, right));
    CHECK(near(all_gather(c), product_with_loops(a, b)));
    if (count() > 1 && terms > 1) CHECK(mentions(el::explain(el::matmul(left, right)), "gather: "));

    c = 0;
    c = el::matmul(scatter(a, el::axis<1>, MPI_COMM_WORLD), right);
    CHECK(near(all_gather(c), product_with_loops(a, b)));
  }
}

TEST_CASE("a transposed operand is redistributed") {
  const auto x = numbers<float>(6, 13, 13);
  auto y = scatter(x, el::axis<0>, MPI_COMM_WORLD);
  if (count() > 1) CHECK(mentions(el::explain(y + el::transpose(y)), "redistribution: "));
  y += el::transpose(y);
  const auto found = all_gather(y);
  for (index_t k = 0; k < found.size(); ++k)
    CHECK(found(k / 13, k % 13) == x(k / 13, k % 13) + x(k % 13, k / 13));
}

TEST_CASE("rows are taken where they lie, and a bad index is an error on every rank") {
  const auto table = numbers<float>(7, 9, 4);
  const auto shards = scatter(table, el::axis<0>, MPI_COMM_WORLD);
  el::tensor<int, 1> rows{8, 0, -1, 3, 3};
  const auto found = all_gather(el::eval(el::take(shards, rows, el::axis<0>)));
  for (index_t k = 0; k < found.size(); ++k)
    CHECK(found(k / 4, k % 4) == table((rows(k / 4) + 9) % 9, k % 4));
  if (count() > 1)
    CHECK(mentions(el::explain(el::take(shards, rows, el::axis<0>)), "reduce-scatter of take"));
  if (own() == count() - 1) rows(2) = 9;
  CHECK_THROWS_AS(el::eval(el::take(shards, rows, el::axis<0>)), el::index_error);
}

TEST_CASE(
    "what is generated in an operand's shape has its split, and flattening sends a block at most once") {
  constexpr auto places = el::fuse(
      [](auto x) { return el::compute(x.shape(), [&](auto i, auto j) { return i * x.extent(1) + j; }); });
  const auto x = el::eval(places(el::mpi::zeros<float>({60, 60}, el::axis<1>, MPI_COMM_WORLD)));
  CHECK(x.local().size() == 3600 / count());
  CHECK(near(all_gather(el::ravel(x)), el::arange<index_t>(3600)));
  const std::string text = el::explain(el::ravel(x));
  CHECK(std::stol(text.substr(text.find(" of ", text.find("sends")) + 4)) <= x.local().size() * 8);
}

TEST_CASE("a workspace that is too small for some ranks is an error on all") {
  const auto x = el::mpi::zeros<float>({1, 3000}, el::axis<0>, MPI_COMM_WORLD);
  el::mpi::tensor<float, 2> p;
  std::byte little[8];
  CHECK_THROWS_AS(el::assign(p, softmax(x), {.workspace = little}), el::error);
}

TEST_CASE("a prepared evaluation reads the present blocks") {
  auto x = el::mpi::zeros<float>({10, 3}, el::axis<0>, MPI_COMM_WORLD);
  el::mpi::tensor<float, 2> p;
  const auto step = el::prepare(p, softmax(x));
  for (const std::uint64_t seed : {8U, 9U}) {
    x = numbers<float>(seed, 10, 3);
    step.run();
    CHECK(near(all_gather(p), softmax_with_loops(numbers<float>(seed, 10, 3)), 1e-6));
  }
}

}  // namespace
}  // namespace ranks
