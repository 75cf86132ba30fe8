// Running sums and products, and scatters.
#include <cstdint>
#include <vector>

#include "cuda/cases.hpp"

using namespace einloom::cases;
using el::_;
using el::axis;
using el::index_t;

namespace {

using matrix = el::view<float, 2, el::device>;
using index_vector = el::view<std::int32_t, 1, el::device>;

/// In double precision, in the order of the indices.
std::vector<double> scattered(const matrix& start, const index_vector& indices, const matrix& values) {
  std::vector<double> totals = doubles_of(start);
  const std::vector<double> keys = doubles_of(indices), terms = doubles_of(values);
  const auto columns = static_cast<std::size_t>(start.extent(1));
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const double key = keys[k / columns];
    const auto row = static_cast<std::size_t>(key < 0 ? key + static_cast<double>(start.extent(0)) : key);
    totals[row * columns + k % columns] += terms[k];
  }
  return totals;
}

void check_scatter(index_t keys, index_t columns, const index_vector& indices, const char* kernel) {
  const note shape("%d into %d x %d", int(indices.size()), int(keys), int(columns));
  auto table = random_tensor<float>(2, {keys, columns}),
       values = random_tensor<float>(3, {indices.size(), columns}, 0, 1);
  const std::vector<double> wanted = scattered(table, indices, values);
  CHECK(launches_of([&] { table = el::scatter_add(table, indices, values, axis<0>); }).include(kernel));
  CHECK(close(table, wanted, {3e-7, 3e-7}));
}

index_vector random_indices(index_t count, index_t low, index_t high) {
  return random_tensor<std::int32_t>(1, {count}, static_cast<double>(low), static_cast<double>(high));
}

}  // namespace

CASE("running sums, in each layout") {
  const fewer_multiprocessors small(1);
  const index_t shapes[][2] = {{1, 1},   {70, 1},  {0, 5},    {5, 0},   {133, 3},
                               {37, 24}, {9, 130}, {3, 1028}, {2, 4501}};
  for (const auto& n : shapes) {
    const note shape("%d rows of %d", int(n[0]), int(n[1]));
    auto wider = random_tensor<float>(1, {n[0], 2 * n[1] + 1});
    const matrix layouts[] = {random_tensor<float>(2, {n[0], n[1]}),
                              el::transpose(random_tensor<float>(3, {n[1], n[0]})),
                              wider.slice(el::range(_, _, -1), el::range(1, _, 2))};
    for (const matrix& x : layouts) CHECK(matches(el::cumsum(x, axis<1>), {2e-7, 1e-9}));
  }
}

CASE("blocks share a long running sum, which keeps double precision and may be in place") {
  const fewer_multiprocessors small(4);
  for (const bool down : {false, true}) {
    auto stored =
        down ? random_tensor<float>(1, {12001, 3}, 0, 1) : random_tensor<float>(1, {1, 50001}, 0, 1);
    matrix x = down ? matrix(el::transpose(stored)) : matrix(stored);
    std::vector<double> wanted = doubles_of(x);
    for (std::size_t k = 1; k < wanted.size(); ++k)
      wanted[k] += k % static_cast<std::size_t>(x.extent(1)) == 0 ? 0 : wanted[k - 1];
    CHECK(launches_of([&] { el::assign(x, el::cumsum(x, axis<1>)); }).are({"scan_kernel", "scan_kernel"}));
    CHECK(close(x, wanted, {1e-7, 0}));
  }
}

CASE("a running product along a middle axis is one kernel with the work around it") {
  const fewer_multiprocessors small(1);
  const auto x = random_tensor<std::int32_t>(1, {3, 70, 37}, -9, 9);
  const auto e = el::cast<std::int16_t>(el::cumprod(2 * x + 1, axis<1>) - x);
  auto y = el::empty<std::int16_t, el::device>({3, 70, 37});
  CHECK(launches_of([&] { y = e; }).are({"scan_kernel"}));
  CHECK(matches(y, e));
}

CASE("histograms") {
  const fewer_multiprocessors small(1);
  check_scatter(1, 1, random_indices(100, -1, 0), "bin_kernel");
  check_scatter(10, 1, random_indices(9001, -10, 9), "bin_kernel");
  check_scatter(1500, 1, random_indices(700, 0, 1499), "bin_kernel");
  check_scatter(33, 3, random_indices(517, 0, 32), "bin_kernel");
}

CASE("rows of a table") {
  const fewer_multiprocessors small(1);
  check_scatter(5, 12, random_indices(1, 0, 4), "run_kernel");
  check_scatter(300, 16, random_indices(700, -300, 299), "run_kernel");
  check_scatter(20, 37, random_indices(300, 3, 4), "run_kernel");
  check_scatter(70000, 1, random_indices(2500, 0, 69999), "run_kernel");
  check_scatter(4096, 1, random_indices(4500, 4095, 4095), "run_kernel");
}

CASE("a scatter along a middle axis, by a matrix of indices, of values that broadcast") {
  const auto indices = random_tensor<std::int64_t>(1, {6, 9}, 0, 4);
  for (const index_t outer : {0, 2, 7}) {
    const auto start = random_tensor<std::int32_t>(2, {outer, 5, 3}, -9, 9);
    CHECK(
        matches(el::scatter_add(start, indices, 3 * random_tensor<std::int32_t>(3, {9, 3}, -9, 9), axis<1>)));
  }
}

CASE("a scatter reports an index that is out of range") {
  for (const index_t keys : {0, 7, 7000}) {
    const auto table = el::zeros<float, el::device>({keys, 1}), values = el::ones<float, el::device>({40, 1});
    CHECK(throws<el::index_error>("7000", [&] {
      el::eval(el::scatter_add(table, random_indices(40, 7000, 7000), values, axis<0>));
      el::sync();
    }));
  }
}
