// Nests of folds and maps over rows, which are one kernel.
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include <einloom/nn.hpp>

#include "cuda/cases.hpp"

using namespace einloom::cases;
using el::_;
using el::axis;
using el::index_t;

namespace {

using matrix = el::view<float, 2, el::device>;

matrix columns_as_rows(index_t rows, index_t terms) {
  return el::transpose(random_tensor<float>(2, {terms, rows}, -9, 9));
}

/// Whether assigning `e` is one row kernel, and right.
template <class Result, class Expression>
outcome is_fused(Result&& result, const Expression& e, tolerance allowed = {}) {
  const outcome launched = launches_of([&] { el::assign(result, e); }).are({"row_kernel"});
  return launched ? matches(result, e, allowed) : launched;
}

template <class Expression>
outcome is_fused(const Expression& e, tolerance allowed = {}) {
  return is_fused(el::eval(e), e, allowed);
}

}  // namespace

CASE("softmax of rows of any length") {
  const fewer_multiprocessors small(1);
  const index_t shapes[][2] = {{1, 1},   {140, 2},  {131, 3},  {70, 4},   {259, 7},
                               {65, 8},  {41, 12},  {35, 30},  {33, 24},  {3, 7},
                               {7, 100}, {5, 1001}, {3, 1024}, {2, 4100}, {1, 16388}};
  for (const auto& n : shapes) {
    const note shape("%d rows of %d", int(n[0]), int(n[1]));
    const matrix x = random_tensor<float>(1, {n[0], n[1]}, -9, 9),
                 y = el::empty<float, el::device>({n[0], n[1]});
    CHECK(is_fused(y, el::nn::softmax(x)));
  }
}

CASE("softmax of columns, and of operands that are misaligned or have gaps") {
  const fewer_multiprocessors small(1);
  for (const auto& [rows, terms] : {std::pair{40, 9}, {37, 70}, {4, 2100}}) {
    const note shape("%d rows of %d", rows, terms);
    auto wider = random_tensor<float>(1, {rows, 2 * terms + 2}, -9, 9);
    const matrix shifted = wider.slice(_, el::range(1, terms + 1));
    const matrix backwards = wider.slice(el::range(_, _, -1), el::range(2 * terms - 1, _, -2));
    const matrix y = columns_as_rows(rows, terms);
    CHECK(is_fused(y, el::nn::softmax(columns_as_rows(rows, terms))));
    CHECK(is_fused(y, el::nn::softmax(shifted)));
    CHECK(is_fused(shifted, el::nn::softmax(matrix(el::eval(backwards)))));
    CHECK(is_fused(y, el::nn::softmax(backwards)));
  }
}

CASE("softmax in place, also of rows that are read again") {
  const fewer_multiprocessors small(1);
  for (const auto& [rows, terms] : {std::pair{200, 5}, {3, 260}, {1, 40000}}) {
    const matrix x = random_tensor<float>(1, {rows, terms}, -9, 9);
    const auto wanted = reference(el::nn::softmax(x));
    CHECK(launches_of([&] { el::assign(x, el::nn::softmax(x)); }).are({"row_kernel"}));
    CHECK(close(x, wanted[0]));
  }
}

CASE("softmax into a destination that overlaps its operand") {
  auto stored = random_tensor<float>(1, {70, 70}, -9, 9);
  const matrix x = stored.slice(el::range(0, 64), el::range(0, 6));
  const matrix y = el::transpose(stored.slice(el::range(1, 7), el::range(1, 65)));
  const auto wanted = reference(el::nn::softmax(x));
  CHECK(launches_of([&] { el::assign(y, el::nn::softmax(x)); }).are({"row_kernel", "copy_kernel"}));
  CHECK(close(y, wanted[0]));
}

CASE("a few long columns, and empty rows, go stage by stage") {
  const matrix x = columns_as_rows(4, 20000), y = columns_as_rows(4, 20000);
  CHECK(launches_of([&] { el::assign(y, el::nn::softmax(x)); }).include("map_kernel"));
  CHECK(matches(y, el::nn::softmax(x)));
  CHECK(matches(el::nn::softmax(columns_as_rows(4, 0))));
}

CASE("a residual that is also a result, and its layer norm, in 16 bits") {
  const fewer_multiprocessors small(1);
  constexpr auto block = el::fuse([](auto x, auto residual, auto gamma, auto beta) {
    const auto sum = x + residual;
    return std::tuple(sum, el::nn::layer_norm(sum, gamma, beta));
  });
  const auto halves = [](std::uint64_t seed, index_t rows, index_t terms) {
    return random_tensor<el::float16>(seed, {rows, terms});
  };
  for (const auto& [rows, terms] : {std::pair{5, 768}, {67, 9}, {3, 301}}) {
    const note shape("%d rows of %d", rows, terms);
    const auto gamma = random_tensor<el::float16>(3, {terms}), beta = random_tensor<el::float16>(4, {terms});
    auto sum = halves(5, rows, terms), normed = sum;
    const auto e = block(halves(1, rows, terms), halves(2, rows, terms), gamma, beta);
    CHECK(launches_of([&] { el::assign(el::tie(sum, normed), e); }).are({"row_kernel"}));
    CHECK(matches(std::tuple(sum, normed), e));
    CHECK(matches(block(halves(1, rows, 1), halves(2, 1, terms), gamma, beta)));
    CHECK(matches(block(halves(1, rows, 1), halves(2, rows, 1), gamma, beta)));
  }
}

CASE("a masked cross-entropy, which looks up after its folds") {
  constexpr auto loss = el::fuse([](auto x, auto labels) {
    const auto masked =
        el::compute(x.shape(), [&](auto i, auto j) { return el::where(j <= i + 3, x(i, j), -1e9); });
    return el::logsumexp(masked, axis<1>) -
           el::compute(labels.extent(0), [&](auto i) { return x(i, labels(i)); });
  });
  for (const auto& [rows, terms] : {std::pair{40, 10}, {9, 600}})
    CHECK(is_fused(
        loss(random_tensor<double>(1, {rows, terms}), random_tensor<std::int64_t>(2, {rows}, 0, terms - 1))));
}

CASE("work before the fold, on operands that turn out to broadcast") {
  constexpr auto gated = el::fuse([](auto x, auto gate) {
    const auto open = el::tanh(gate);
    const auto total = el::sum(x * open, axis<1>, el::keepdims);
    return x - total * open;
  });
  for (const auto& [rows, terms] : {std::pair{6, 50}, {6, 1}, {1, 50}})
    CHECK(is_fused(gated(random_tensor<float>(1, {6, 50}), random_tensor<float>(2, {rows, terms})),
                   {1e-5, 1e-5}));
  CHECK(matches(gated(random_tensor<float>(1, {1, 1}), random_tensor<float>(2, {6, 50})), {1e-5, 1e-5}));
}

CASE("group norm, whose channels are two axes of the folds") {
  const fewer_multiprocessors small(1);
  const auto weight = random_tensor<float>(2, {6}), bias = random_tensor<float>(3, {6});
  for (const auto& [groups, length] : {std::pair{2, 40}, {3, 49}, {6, 16}, {1, 3000}}) {
    const note shape("%d groups, %d long", groups, length);
    CHECK(is_fused(el::nn::group_norm(random_tensor<float>(1, {2, 6, length}), groups, weight, bias),
                   {1e-5, 1e-5}));
  }
  CHECK(matches(el::nn::group_norm(random_tensor<float>(1, {2, 6, 1}), 2, weight, bias), {1e-5, 1e-5}));
}

#ifdef EINLOOM_EMULATED
CASE("rows are read once and written once, in whole sectors") {
  const fewer_multiprocessors small(1);
  for (const auto& [rows, terms] : {std::pair{8, 1024}, {256, 7}, {256, 3}, {64, 24}, {2, 8192}}) {
    const note shape("%d rows of %d", rows, terms);
    const matrix x = random_tensor<float>(1, {rows, terms}), y = el::empty<float, el::device>({rows, terms});
    const auto counted = counted_launches_of([&] { el::assign(y, el::nn::softmax(x)); }).all[0].counted;
    for (const auto& moved : {counted.read, counted.written}) {
      CHECK(moved.bytes == 4 * x.size());
      CHECK(32 * moved.sectors == moved.bytes);
    }
    CHECK(counted.shared_read.wavefronts == counted.shared_read.ideal_wavefronts);
    CHECK(counted.shared_written.wavefronts == counted.shared_written.ideal_wavefronts);
  }
}
#endif
