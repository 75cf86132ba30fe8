// The kernels of some expressions in `float`, and what check.py must find in their machine code.
#include <einloom/cuda.hpp>
#include <einloom/nn.hpp>

namespace el = einloom;
using matrix = el::cuda::span<float, 2>;

// every map_kernel has LDG\S*\.128 STG\S*\.128
// every crossing_kernel has LDG\S*\.128 STG\S*\.128 STS LDS BAR
void add_transpose(matrix y, matrix a, matrix b) { el::assign(y, a + el::transpose(b)); }

// every row_kernel has LDG\S*\.128 STG\S*\.128 SHFL
void sum_columns(el::cuda::span<float, 1> y, matrix x) { el::assign(y, el::sum(x, el::axis<0>)); }
void softmax(matrix y, matrix x) { el::assign(y, el::nn::softmax(x)); }

// every tile_kernel has (LDG|LDGSTS)\S*\.128 STG\S*\.128 LDS\S*\.128
void laplacian(matrix y, matrix x) {
  constexpr auto f = el::fuse([](auto inside) {
    auto u = el::extend(inside, el::edge);
    return el::compute({inside.extent(0), inside.extent(1)}, [&](auto i, auto j) {
      return u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j);
    });
  });
  el::assign(y, f(x));
}

// every simt_product_kernel has FFMA LDS\S*\.128 (LDG|LDGSTS)\S*\.128
// no .* has HMMA
void product(matrix c, matrix a, matrix b) { el::assign(c, el::matmul(a, b)); }
