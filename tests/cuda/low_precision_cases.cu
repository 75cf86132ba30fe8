// Products of bytes, weights of bytes, and floats that a trait rounds to 16 bits.
#include <array>
#include <cstdint>

#include <einloom/nn.hpp>

#include "cuda/cases.hpp"
#include "cuda/cases/products.hpp"

using namespace einloom::cases;
using el::index_t;
using std::int32_t;
using std::int8_t;
using std::uint8_t;

struct mixed {};
template <>
struct el::fusion_traits<mixed> : el::default_fusion_traits {
  using contraction_type = el::bfloat16;
};

namespace {

constexpr el::cuda::gpu own_kernels{.use_cublas = false};

constexpr auto byte_product =
    el::fuse([](auto a, auto b) { return el::matmul(el::cast<int32_t>(a), el::cast<int32_t>(b)); });

}  // namespace

CASE("products of bytes are exact in every layout") {
  const fewer_multiprocessors small(1);
  constexpr std::array<index_t, 3> shapes[] = {{67, 80, 40}, {24, 331, 35}, {120, 70, 125}};
  for (const auto [rows, terms, columns] : shapes) {
    for (int k = 0; k < 7; ++k) {
      constexpr int lefts[] = {0, 0, 1, 1, 2, 3, 4}, rights[] = {0, 1, 0, 1, 3, 2, 5};
      const note shape("%ld x %ld x %ld, layouts %d and %d", rows, terms, columns, lefts[k], rights[k]);
      const auto a = matrix_laid_out<uint8_t>(lefts[k], 1, rows, terms, 1);
      const auto b = matrix_laid_out<int8_t>(rights[k], 1, terms, columns, 2);
      const auto y = matrix_laid_out<int32_t>(k < 3 ? 0 : k - 2, 1, rows, columns, 3);
      const auto log = launches_of([&] { y = byte_product(a, b); });
      CHECK(log.are({"mma_product_kernel"}));
      CHECK(close(y, product_in_doubles(a, b), 0));
#ifdef EINLOOM_EMULATED
      if (k >= 4) continue;
      const auto read = counted_launches_of([&] { y = byte_product(a, b); }).all[0].counted.shared_read;
      CHECK(10 * read.wavefronts <= 11 * read.ideal_wavefronts);  // only the tables have conflicts
#endif
    }
  }
}

CASE("products of bytes of every shape") {
  struct example {
    index_t batch, rows, terms, columns;
    const char* kernel;
  };
  for (const example& e :
       {example{2, 20, 1100, 17, "parts_kernel"}, example{40, 7, 3, 5, "direct_product_kernel"},
        example{1, 40, 300, 1, "row_kernel"}}) {
    const note shape("%ld of %ld x %ld x %ld", e.batch, e.rows, e.terms, e.columns);
    const auto a = matrix_laid_out<uint8_t>(0, e.batch, e.rows, e.terms, 1);
    const auto b = matrix_laid_out<int8_t>(1, e.batch, e.terms, e.columns, 2);
    const auto y = matrix_laid_out<int32_t>(0, e.batch, e.rows, e.columns, 3);
    CHECK(launches_of([&] { y = byte_product(a, b); }).include(e.kernel));
    CHECK(close(y, product_in_doubles(a, b), 0));
  }
}

// The scales are powers of two, so the floats of the reference are exact too.
CASE("a quantised convolution is one kernel, with its ending") {
  constexpr auto layer = el::fuse([](auto x, auto w, auto bias) {
    const auto y = el::nn::conv2d(el::dequantize(x, 0.125F), el::dequantize(w, 0.25F), bias, {.padding = 1});
    return el::quantize<uint8_t>(el::nn::relu(y), 16.0F);
  });
  const auto x = random_tensor<int8_t>(1, {2, 8, 7, 6}, -128, 127),
             w = random_tensor<int8_t>(2, {20, 8, 3, 3}, -128, 127);
  const auto bias = random_tensor<float>(3, {20}, 3, 3);
  auto y = el::empty<uint8_t, el::device>(2, 20, 7, 6);
  CHECK(launches_of([&] { y = layer(x, w, bias); }).are({"mma_product_kernel"}));
  CHECK(matches(y, layer(x, w, bias), 0));
}

CASE("weights of bytes are read as they are, for the tensor cores") {
  constexpr auto layer = el::fuse([](auto x, auto w) { return el::matmul(x, el::dequantize(w, 0.25F)); });
  const auto x = matrix_laid_out<el::float16>(0, 1, 30, 100, 1);
  auto y = el::empty<float, el::device>(1, 30, 70);
  for (const int layout : {0, 1, 3}) {
    const auto w = matrix_laid_out<int8_t>(layout, 1, 100, 70, 2);
    CHECK(launches_of([&] { y = layer(x, w); }).are({"mma_product_kernel"}));
    CHECK(matches(y, layer(x, w), {1e-5, 1e-3}));
  }
}

CASE("contraction_type takes a product of floats to the tensor cores") {
  const el::scope own(own_kernels);
  constexpr auto product = el::fuse<mixed>([](auto a, auto b) { return el::matmul(a, b); });
  const auto rounded = [](const auto& x) { return el::eval(el::cast<el::bfloat16>(x)); };
  const auto a = matrix_laid_out<float>(0, 1, 67, 72, 1), b = matrix_laid_out<float>(1, 1, 72, 40, 2);
  auto y = el::empty<float, el::device>(1, 67, 40);
  CHECK(launches_of([&] { y = product(a, b); }).are({"mma_product_kernel"}));
  CHECK(close(y, product_in_doubles(rounded(a), rounded(b)), 2e-5));
}

CASE("contraction_type takes attention to the tensor cores") {
  constexpr auto attend = el::fuse<mixed>([](auto q, auto k, auto v) { return el::nn::attention(q, k, v); });
  const auto q = random_tensor<float>(1, {2, 40, 32}), k = random_tensor<float>(2, {2, 70, 32}),
             v = random_tensor<float>(3, {2, 70, 32});
  auto y = el::empty<float, el::device>(2, 40, 32);
  CHECK(launches_of([&] { y = attend(q, k, v); }).are({"attention_kernel"}));
  CHECK(matches(y, attend(q, k, v), 4e-3));
#ifdef EINLOOM_EMULATED
  CHECK(counted_launches_of([&] { y = attend(q, k, v); }).all[0].counted.mma > 0);
#endif
}
