// Products in einloom's own kernels: every layout and tile, convolutions and split sums.
#include <array>

#include <einloom/nn.hpp>

#include "cuda/cases.hpp"
#include "cuda/cases/products.hpp"

using namespace einloom::cases;
using el::index_t;

namespace {

constexpr el::cuda::gpu own_kernels{.use_cublas = false};

/// The large tile needs a device that it fills.
template <class T>
void check_layouts(const char* kernel, tolerance allowed) {
  const el::scope own(own_kernels);
  const fewer_multiprocessors small(1);
  constexpr std::array<index_t, 3> shapes[] = {{67, 72, 40}, {24, 203, 35}, {120, 70, 125}};
  for (const auto [rows, terms, columns] : shapes) {
    for (int k = 0; k < 7; ++k) {
      // Aligned in each of the four transpositions, and then not.
      constexpr int lefts[] = {0, 0, 1, 1, 2, 3, 4}, rights[] = {0, 1, 0, 1, 3, 2, 5};
      if (rows > 100 && k != 0 && k != 3 && k != 5) continue;
      const note shape("%ld x %ld x %ld, layouts %d and %d", rows, terms, columns, lefts[k], rights[k]);
      const auto a = matrix_laid_out<T>(lefts[k], 1, rows, terms, 1),
                 b = matrix_laid_out<T>(rights[k], 1, terms, columns, 2),
                 y = matrix_laid_out<T>(k < 3 ? 0 : k - 2, 1, rows, columns, 3);
      const auto log = launches_of([&] { y = el::matmul(a, b); });
      CHECK(log.are({kernel}));
      CHECK(close(y, product_in_doubles(a, b), allowed));
    }
  }
}

template <class T>
void check_shapes(const char* kernel, tolerance allowed) {
  struct example {
    index_t lefts, rights, rows, terms, columns;
    const char* kernel;
  };
  const example examples[] = {{3, 3, 20, 33, 70, kernel},
                              {3, 1, 20, 20, 40, kernel},
                              {1, 1, 530, 8, 70, kernel},
                              {2, 2, 20, 1100, 17, "parts_kernel"},
                              {40, 40, 7, 3, 5, "direct_product_kernel"},
                              {1, 1, 40, 300, 1, "row_kernel"},
                              {2, 2, 5, 0, 4, "row_kernel"},
                              {2, 2, 0, 5, 4, nullptr}};
  const el::scope own(own_kernels);
  for (const example& e : examples) {
    const note shape("%ld and %ld of %ld x %ld x %ld", e.lefts, e.rights, e.rows, e.terms, e.columns);
    const auto a = matrix_laid_out<T>(0, e.lefts, e.rows, e.terms, 1),
               b = matrix_laid_out<T>(1, e.rights, e.terms, e.columns, 2),
               y = matrix_laid_out<T>(0, e.lefts, e.rows, e.columns, 3);
    const auto log = launches_of([&] { y = el::matmul(a, b); });
    CHECK(e.kernel == nullptr ? log.are(0) : log.include(e.kernel));
    CHECK(close(y, product_in_doubles(a, b), allowed));
  }
  const auto x = matrix_laid_out<T>(0, 1, 70, 70, 4);
  const auto square = product_in_doubles(x, x);
  x = el::matmul(x, x);
  CHECK(close(x, square, allowed));
}

struct convolution {
  index_t batch, channels, filters, height, width, taps, stride, padding, dilation, groups;
};

template <class T>
void check_convolutions(const char* kernel, tolerance allowed) {
  const fewer_multiprocessors small(1);
  constexpr convolution examples[] = {{2, 8, 16, 7, 6, 3, 1, 1, 1, 1},  {1, 3, 70, 13, 15, 3, 2, 2, 2, 1},
                                      {1, 2, 16, 9, 9, 7, 1, 3, 1, 1},  {2, 16, 16, 4, 8, 1, 1, 0, 1, 1},
                                      {1, 10, 32, 9, 8, 3, 1, 1, 1, 2}, {2, 5, 5, 9, 11, 3, 1, 1, 1, 5}};
  for (const convolution& c : examples) {
    const note shape("%ld taps, %ld filters in %ld groups", c.taps, c.filters, c.groups);
    const auto x = random_tensor<T>(1, {c.batch, c.channels, c.height, c.width});
    const auto w = random_tensor<T>(2, {c.filters, c.channels / c.groups, c.taps, c.taps});
    const auto bias = random_tensor<T>(3, {c.filters});
    const auto e = el::nn::relu(el::nn::conv2d(
        x, w, bias, {.stride = c.stride, .padding = c.padding, .dilation = c.dilation, .groups = c.groups}));
    auto y = el::empty<T, el::device>(e.shape());
    const auto log = launches_of([&] { y = e; });
    CHECK(log.are({c.groups == c.filters ? "direct_product_kernel" : kernel}));
    CHECK(matches(y, e, allowed));
  }
}

}  // namespace

CASE("float products in every layout") { check_layouts<float>("simt_product_kernel", 2e-5); }
CASE("float products of every shape") { check_shapes<float>("simt_product_kernel", 5e-5); }
CASE("float16 products in every layout") { check_layouts<el::float16>("mma_product_kernel", 1e-3); }
CASE("float16 products of every shape") { check_shapes<el::float16>("mma_product_kernel", 1e-3); }
CASE("float convolutions") { check_convolutions<float>("simt_product_kernel", 2e-5); }
CASE("float16 convolutions") { check_convolutions<el::float16>("mma_product_kernel", 2e-3); }
