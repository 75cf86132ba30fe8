// cuBLASLt, which is loaded when a product first wants it. So no user has to link it or to compile its
// headers, and where it is absent einloom's own kernels serve.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <einloom/core/dtype.hpp>
#include <einloom/cuda/capture.hpp>
#include <einloom/cuda/devices.hpp>
#include <einloom/cuda/seam.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::cublas {

// The numbers and layouts of the library's binary interface. A test compares them with its headers.
inline constexpr int success = 0, invalid_value = 7, not_supported = 15;
inline constexpr int compute_in_float = 68, compute_in_double = 70;
inline constexpr int batch_count = 5, batch_offset = 6;
inline constexpr int transposes_a = 3, transposes_b = 4, epilogue = 7, bias_pointer = 8;
inline constexpr int most_workspace = 1, reduction_schemes = 3, alignment_of_a = 5;
inline constexpr std::uint32_t adds_bias = 4, splits_in_compute_type = 2;

constexpr int number_of(dtype type) {
  switch (type) {
    case dtype::f32: return 0;
    case dtype::f64: return 1;
    case dtype::f16: return 2;
    case dtype::c64: return 4;
    case dtype::c128: return 5;
    case dtype::bf16: return 14;
    default: return -1;
  }
}

struct algorithm {
  std::uint64_t data[8];
};

struct heuristic_result {
  cublas::algorithm algorithm;
  std::size_t workspace_bytes;
  int state;
  float waves;
  int reserved[4];
};

template <class Signature>
struct function;

template <class... Parameters>
struct function<int(Parameters...)> {
  const char* name;
  int (*address)(Parameters...) = reinterpret_cast<int (*)(Parameters...)>(
      library_function(CUDART_VERSION >= 13000 ? "libcublasLt.so.13" : "libcublasLt.so.12", name));

  void operator()(Parameters... arguments) const { check_status(address(arguments...)); }
  void check_status(int status) const {
    if (status != success)
      throw cuda::error((message() << name << " failed with status " << index_t{status}).text(),
                        cudaErrorUnknown);
  }
};

struct functions {
  using setter = function<int(void*, int, const void*, std::size_t)>;
  using destroyer = function<int(void*)>;

  function<int(void**)> create{"cublasLtCreate"}, create_preference{"cublasLtMatmulPreferenceCreate"};
  function<int(void**, int, int)> create_operation{"cublasLtMatmulDescCreate"};
  function<int(void**, int, std::uint64_t, std::uint64_t, std::int64_t)> create_layout{
      "cublasLtMatrixLayoutCreate"};
  setter set_operation{"cublasLtMatmulDescSetAttribute"}, set_layout{"cublasLtMatrixLayoutSetAttribute"},
      set_preference{"cublasLtMatmulPreferenceSetAttribute"};
  destroyer destroy_operation{"cublasLtMatmulDescDestroy"}, destroy_layout{"cublasLtMatrixLayoutDestroy"},
      destroy_preference{"cublasLtMatmulPreferenceDestroy"};
  function<int(void*, void*, void*, void*, void*, void*, void*, int, heuristic_result*, int*)> find_algorithm{
      "cublasLtMatmulAlgoGetHeuristic"};
  function<int(void*, void*, const void*, const void*, void*, const void*, void*, const void*, const void*,
               void*, void*, void*, const algorithm*, void*, std::size_t, cudaStream_t)>
      multiply{"cublasLtMatmul"};
};

inline const functions& library() { return lasting<functions>(); }
inline bool is_present() { return library().multiply.address != nullptr; }

using descriptor = std::unique_ptr<void, int (*)(void*)>;

template <class Create, class... Arguments>
descriptor make(const Create& create, const functions::destroyer& destroy, Arguments... arguments) {
  void* made = nullptr;
  create(&made, arguments...);
  return {made, destroy.address};
}

template <class Value>
void set(const functions::setter& setter, const descriptor& owner, int attribute, Value value) {
  setter(owner.get(), attribute, &value, sizeof(value));
}

}  // namespace einloom::detail::gpu::cublas

#endif
