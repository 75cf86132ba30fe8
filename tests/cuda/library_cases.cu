// Products that go to cuBLASLt: to the library itself on a GPU, and to a strict imitation on the emulator.
#include <complex>
#include <cstddef>

#include <einloom/nn.hpp>

#include "cuda/cases.hpp"
#include "cuda/cases/products.hpp"

#ifdef EINLOOM_EMULATED
#include "cuda/cases/fake_cublas.hpp"
#else
#include <cublasLt.h>
#endif

using namespace einloom::cases;
using el::index_t;
namespace cublas = el::detail::gpu::cublas;

#ifndef EINLOOM_EMULATED
using el::detail::dtype;
static_assert(cublas::success == CUBLAS_STATUS_SUCCESS &&
              cublas::invalid_value == CUBLAS_STATUS_INVALID_VALUE &&
              cublas::not_supported == CUBLAS_STATUS_NOT_SUPPORTED);
static_assert(cublas::compute_in_float == CUBLAS_COMPUTE_32F &&
              cublas::compute_in_double == CUBLAS_COMPUTE_64F);
static_assert(cublas::batch_count == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT &&
              cublas::batch_offset == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
static_assert(cublas::transposes_a == CUBLASLT_MATMUL_DESC_TRANSA &&
              cublas::transposes_b == CUBLASLT_MATMUL_DESC_TRANSB && CUBLAS_OP_N == 0 && CUBLAS_OP_T == 1);
static_assert(cublas::epilogue == CUBLASLT_MATMUL_DESC_EPILOGUE &&
              cublas::adds_bias == CUBLASLT_EPILOGUE_BIAS &&
              cublas::bias_pointer == CUBLASLT_MATMUL_DESC_BIAS_POINTER);
static_assert(cublas::most_workspace == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES &&
              cublas::reduction_schemes == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK &&
              cublas::splits_in_compute_type == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
static_assert(cublas::alignment_of_a == CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES &&
              cublas::alignment_of_a + 3 == CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES);
static_assert(cublas::number_of(dtype::f32) == CUDA_R_32F && cublas::number_of(dtype::f64) == CUDA_R_64F &&
              cublas::number_of(dtype::f16) == CUDA_R_16F && cublas::number_of(dtype::bf16) == CUDA_R_16BF &&
              cublas::number_of(dtype::c64) == CUDA_C_32F && cublas::number_of(dtype::c128) == CUDA_C_64F);
static_assert(sizeof(cublas::heuristic_result) == sizeof(cublasLtMatmulHeuristicResult_t) &&
              offsetof(cublas::heuristic_result, workspace_bytes) ==
                  offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize) &&
              offsetof(cublas::heuristic_result, state) == offsetof(cublasLtMatmulHeuristicResult_t, state));
#endif

namespace {

/// The library's kernels have names of their own.
outcome is_library(const launch_log& log) {
  const bool own = log.names().find("_product_kernel") != std::string::npos || log.all.empty();
  return {!own, "it ran " + log.names()};
}

template <class T>
void check_product(int left, int right, int result, index_t batch, index_t rights, tolerance allowed) {
  const fewer_multiprocessors small(1);
  const note layouts("layouts %d, %d and %d", left, right, result);
  const auto a = matrix_laid_out<T>(left, batch, 56, 72 / batch, 1),
             b = matrix_laid_out<T>(right, rights, 72 / batch, 40, 2),
             y = matrix_laid_out<T>(result, batch, 56, 40, 3);
  const auto log = launches_of([&] { y = el::matmul(a, b); });
  CHECK(left < 4 ? is_library(log) : log.are({"simt_product_kernel"}));
  CHECK(close(y, product_in_doubles(a, b), allowed));
}

}  // namespace

// The tolerance is a hundredth of what TF32 would need.
CASE("the library takes every plain layout") {
  for (int k = 0; k < 8; ++k) check_product<float>(k & 1, k >> 1 & 1, k >> 2, 1, 1, 2e-5);
  check_product<float>(2, 3, 2, 1, 1, 2e-5);
  check_product<float>(0, 1, 0, 3, 3, 2e-5);
  check_product<float>(1, 0, 1, 3, 1, 2e-5);
  check_product<float>(5, 0, 0, 1, 1, 2e-5);
}

CASE("the library takes other types") {
  check_product<double>(1, 0, 0, 1, 1, 1e-13);
  const fewer_multiprocessors small(1);
  const auto a = random_tensor<std::complex<float>>(1, {56, 60}),
             b = random_tensor<std::complex<float>>(2, {60, 40});
  auto y = random_tensor<std::complex<float>>(3, {56, 40});
  CHECK(is_library(launches_of([&] { y = el::matmul(a, b); })));
  CHECK(matches(y, el::matmul(a, b), 2e-5));

  auto parts = random_tensor<float>(4, {2 * 56 * 60 + 1});
  const auto shifted = el::cuda::borrow(reinterpret_cast<std::complex<float>*>(parts.data() + 1), 56, 60);
  CHECK(launches_of([&] { y = el::matmul(shifted, b); }).are({"simt_product_kernel"}));
  CHECK(matches(y, el::matmul(shifted, b), 2e-5));
}

CASE("the library adds a bias, and rounds once") {
  const fewer_multiprocessors small(1);
  const auto x = random_tensor<el::bfloat16>(1, {2, 28, 64});
  const auto w = random_tensor<el::bfloat16>(2, {40, 64});
  const auto bias = random_tensor<el::bfloat16>(3, {40});
  auto y = random_tensor<el::bfloat16>(4, {2, 28, 40});
  const auto e = el::nn::linear(x, w, bias);
  const auto log = launches_of([&] { y = e; });
  CHECK(is_library(log));
  CHECK(log.names().find("map_kernel") == std::string::npos);
  CHECK(matches(y, e, 8e-3));
  CHECK(
      launches_of([&] { el::assign(y, e, el::cuda::gpu{.use_cublas = false}); }).are({"mma_product_kernel"}));
  CHECK(matches(y, e, 8e-3));
}

CASE("only long sums are worth leaving the ending to another kernel") {
  const fewer_multiprocessors small(1);
  for (const index_t terms : {128, 1024}) {
    const auto a = random_tensor<float>(1, {64, terms}), b = random_tensor<float>(2, {terms, 64});
    auto y = random_tensor<float>(3, {64, 64});
    const auto log = launches_of([&] { y = el::nn::relu(el::matmul(a, b)); });
    CHECK(terms == 1024 ? is_library(log) : log.are({"simt_product_kernel"}));
    CHECK(matches(y, el::nn::relu(el::matmul(a, b)), 1e-4));
  }
}

CASE("a small factor is copied, if the library can then take the product") {
  const fewer_multiprocessors small(1);
  for (const index_t slices : {6, 80}) {
    const note size("%d slices", static_cast<int>(slices));
    const auto a = random_tensor<float>(1, {slices, 10, 7, 24});
    const auto b = random_tensor<float>(2, {7, 20, 10});
    const auto e = el::einsum<"ilmk,mjl->ijk">(a, b);
    auto y = random_tensor<float>(3, {slices, 20, 24});
    const auto log = launches_of([&] { y = e; });
    CHECK(slices == 80 ? is_library(log) : log.are({"simt_product_kernel"}));
    CHECK((slices == 80) == (log.all.at(0).name == "copy_kernel"));
    CHECK(matches(y, e, 2e-5));
  }
  const auto a = random_tensor<float>(1, {2000, 70}), wide = random_tensor<float>(2, {70, 60});
  const auto b = wide.slice(el::range(el::_, el::_, -1), el::range(1, el::_, 2));
  auto y = random_tensor<float>(3, {2000, 30});
  CHECK(is_library(launches_of([&] { y = el::matmul(a, b); })));
  CHECK(matches(y, el::matmul(a, b), 2e-5));
}

CASE("windows are not copied for the library") {
  const fewer_multiprocessors small(1);
  const auto e = el::nn::conv1d(random_tensor<float>(1, {1, 8, 40}), random_tensor<float>(2, {2000, 8, 9}));
  auto y = random_tensor<float>(3, {1, 2000, 32});
  CHECK(launches_of([&] { y = e; }).are({"simt_product_kernel"}));
  CHECK(matches(y, e, 2e-5));
}

CASE("packed weights go to the library") {
  const fewer_multiprocessors small(1);
  const auto a = random_tensor<float>(1, {56, 72}), w = random_tensor<float>(2, {40, 72});
  const auto packed = el::pack(el::transpose(w));
  auto y = random_tensor<float>(3, {56, 40});
  CHECK(is_library(launches_of([&] { y = el::matmul(a, packed); })));
  CHECK(matches(y, el::matmul(a, el::transpose(w)), 2e-5));
}

#ifdef EINLOOM_EMULATED
CASE("the library is asked once, gets its workspace, and may refuse or fail") {
  const fewer_multiprocessors small(1);
  fake_cublas::switches& library = fake_cublas::state;
  const auto run = [](index_t side) {
    const auto x = matrix_laid_out<float>(0, 1, side, side, 1);
    const auto square = product_in_doubles(x, x);
    const auto log = launches_of([&] { x = el::matmul(x, x); });
    CHECK(close(x, square, 2e-5));
    return log.all.at(0).name;
  };
  library.workspace = 5000;
  CHECK(run(52) == "library_kernel");
  const int asked = library.heuristics;
  CHECK(run(52) == "library_kernel" && library.heuristics == asked);
  library.heuristic_status = fake_cublas::not_supported;
  CHECK(run(53) == "simt_product_kernel");
  library.heuristic_status = fake_cublas::invalid_value;
  CHECK(run(55) == "simt_product_kernel");
  library.heuristic_status = 14;
  CHECK(throws<el::cuda::error>("cublasLtMatmulAlgoGetHeuristic failed with status 14", [&] { run(54); }));
  library.heuristic_status = 0;
  library.matmul_status = 13;
  CHECK(throws<el::cuda::error>("cublasLtMatmul failed with status 13", [&] { run(52); }));
  library.matmul_status = 0;
  CHECK(library.descriptors == 0 && library.handles == 1);
}

CASE("a capture goes on if the library cannot answer during it") {
  const fewer_multiprocessors small(1);
  const auto x = matrix_laid_out<float>(0, 1, 57, 57, 1), y = matrix_laid_out<float>(0, 1, 57, 57, 2);
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamCreate(&stream);
  fake_cublas::state.heuristic_status = 14;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  el::assign(y, el::matmul(x, x), el::cuda::gpu{.stream = stream});
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  fake_cublas::state.heuristic_status = 0;
  cudaGraphInstantiate(&executable, graph, 0);
  cudaGraphLaunch(executable, stream);
  CHECK(close(y, product_in_doubles(x, x), 2e-5));
  CHECK(is_library(launches_of([&] { y = el::matmul(x, x); })));
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaStreamDestroy(stream);
}
#endif
