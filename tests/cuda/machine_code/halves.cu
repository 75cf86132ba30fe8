// The kernels of some expressions in `float16`, and what check.py must find in their machine code.
#include <einloom/cuda.hpp>
#include <einloom/nn.hpp>

namespace el = einloom;
using matrix = el::cuda::span<el::float16, 2>;
using heads = el::cuda::span<el::float16, 4>;

// every mma_product_kernel has HMMA\.16816\.F32 LDSM LDGSTS\S*\.128
void product(matrix c, matrix a, matrix b) { el::assign(c, el::matmul(a, b)); }

// every attention_kernel has HMMA\.16816\.F32 LDSM
// no .* has HMMA\.\d+\.F16
void attention(heads y, heads q, heads k, heads v) { el::assign(y, el::nn::attention(q, k, v)); }
