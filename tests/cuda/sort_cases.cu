// Sorting, selecting, searching and compaction on the device, against `std::stable_sort` and plain loops.
#include <complex>
#include <cstdint>
#include <vector>

#include "cuda/cases.hpp"
#include "support/sorting.hpp"

namespace einloom::cases {
namespace {

/// Whether the columns of a matrix, whose elements are of every pattern, get their stable order.
template <class T, class... Options>
bool orders_columns(index_t rows, index_t columns, Options... options) {
  bool right = true;
  for (int pattern = 0; pattern < 4; ++pattern) {
    auto x = empty<T>(rows, columns);
    support::fill_pattern(x.data(), x.size(), pattern, 1);
    const auto found = to<host>(argsort(to<device>(x), axis<0>, options...));
    for (index_t j = 0; j < columns; ++j) {
      const auto wanted = support::stable_indices(x.data() + j, rows, sizeof...(Options) != 0, columns);
      for (index_t i = 0; i < rows; ++i) right = right && found(i, j) == wanted.data()[i];
    }
  }
  return right;
}

CASE("keys of one word or several sort stably, in one line or many") {
  for (const index_t columns : {0, 1, 5}) {
    CHECK(orders_columns<float16>(70, columns, descending));
    CHECK(orders_columns<double>(70, columns));
    CHECK(orders_columns<std::complex<float>>(70, columns));
  }
}

CASE("a sort may write over its operand, on the scope's stream") {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  {
    const scope on{cuda::gpu{.stream = stream}};
    cuda::tensor<int, 2> x{{3, -1, 2}, {0, 5, -4}};
    x = sort(x);
    CHECK(close(x, {-1, 2, 3, -4, 0, 5}));
    el::sync();
  }
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}

CASE("top_k, quantiles and searches") {
  const cuda::tensor<float, 2> x{{3, 1, 3, 2}, {0, 8, 4, -4}};
  const auto top = eval(top_k(x, 2));
  CHECK(close(std::get<0>(top), {3, 3, 8, 4}));
  CHECK(close(std::get<1>(top), {0, 2, 1, 2}));
  CHECK(close(eval(quantile(x, {0.5, 1}, axis<1>)), {2.5, 2, 3, 8}));
  CHECK(throws<error>("q must be from 0 to 1", [&] { to<host>(quantile(x, {0.5, 2}, axis<1>)); }));
  CHECK(close(eval(isin(x, cuda::tensor<float, 1>{8, 3})), {1, 0, 1, 0, 0, 1, 0, 0}));
}

CASE("results whose size depends on the data") {
  const cuda::tensor<float, 1> x{3, 1, 3, 0, 2};
  CHECK(close(flatnonzero(x), {0, 1, 2, 4}));
  CHECK(flatnonzero(zeros<float, device>(3)).size() == 0);
  const auto runs = unique_counts(x);
  CHECK(close(runs.values, {0, 1, 2, 3}));
  CHECK(close(runs.counts, {1, 1, 1, 2}));
}

}  // namespace
}  // namespace einloom::cases
