// The kernels of a quantised product, and what check.py must find in their machine code.
#include <cstdint>

#include <einloom/cuda.hpp>

namespace el = einloom;
template <class T>
using matrix = el::cuda::span<T, 2>;

// every mma_product_kernel has IMMA\.16832\.U8\.S8 LDSM LDGSTS\S*\.128
// no .* has IMMA\S*\.SAT
void product(matrix<std::int8_t> c, matrix<std::uint8_t> a, matrix<std::int8_t> b, float scale) {
  el::assign(
      c, el::quantize<std::int8_t>(el::matmul(el::dequantize(a, scale), el::dequantize(b, scale)), scale));
}
