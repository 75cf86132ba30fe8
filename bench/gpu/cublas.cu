// The rows that are one call of cuBLAS. Its default mode does not use TF32, and halves are summed in float.
#include <cublas_v2.h>

#include <stdexcept>
#include <string>

#include "harness/kernel.hpp"

namespace bench {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

cublasHandle_t handle() {
  static const cublasHandle_t only = [] {
    cublasHandle_t made = nullptr;
    check(cublasCreate(&made));
    return made;
  }();
  return only;
}

/// Matrices, batches of them, or a matrix and a vector. cuBLAS goes by columns, so the factors change places.
template <cudaDataType Type, class Scalar>
void product(const arguments& a) {
  constexpr cublasComputeType_t sums = Type == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  const std::vector<index>&left = a.operands[0].shape, &right = a.operands[1].shape;
  const auto rows = static_cast<int>(left.end()[-2]), depth = static_cast<int>(left.back());
  const int columns = right.size() == 1 ? 1 : static_cast<int>(right.back());
  const Scalar one = 1, zero = 0;
  if (left.size() == 3) {
    return check(cublasGemmStridedBatchedEx(
        handle(), CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, depth, &one, a.buffers[1], Type, columns,
        depth * columns, a.buffers[0], Type, depth, rows * depth, &zero, a.buffers[2], Type, columns,
        rows * columns, static_cast<int>(left[0]), sums, CUBLAS_GEMM_DEFAULT));
  }
  check(cublasGemmEx(handle(), CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, depth, &one, a.buffers[1], Type,
                     columns, a.buffers[0], Type, depth, &zero, a.buffers[2], Type, columns, sums,
                     CUBLAS_GEMM_DEFAULT));
}

void matrix_vector(const arguments& a) {
  const auto rows = static_cast<int>(a.extent(0, 0)), depth = static_cast<int>(a.extent(0, 1));
  const float one = 1, zero = 0;
  check(cublasSgemv(handle(), CUBLAS_OP_T, depth, rows, &one, a.data(0), depth, a.data(1), 1, &zero,
                    a.data(2), 1));
}

constexpr kernel_function of_halves = product<CUDA_R_16F, float>, of_floats = product<CUDA_R_32F, float>;

const registration kernels("cublas", {
                                         {"matmul", of_floats},
                                         {"product", of_floats},
                                         {"packed", of_floats},
                                         {"matmul_short", of_floats},
                                         {"batched", of_floats},
                                         {"matrix_vector", matrix_vector},
                                         {"matmul_double", product<CUDA_R_64F, double>},
                                         {"matmul_half", of_halves},
                                         {"packed_half", of_halves},
                                         {"matmul_short_half", of_halves},
                                         {"batched_half", of_halves},
                                         {"matrix_vector_half", of_halves},
                                     });

}  // namespace
}  // namespace bench
