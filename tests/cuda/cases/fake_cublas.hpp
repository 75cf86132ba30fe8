// A cuBLASLt for the emulator. It computes what its descriptors say, as a kernel, so that every access is
// checked, and refuses what the library's manual forbids and whatever would lose precision.
#pragma once

#include <complex>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

#include <einloom/cuda.hpp>

namespace einloom::cases::fake_cublas {

inline constexpr int invalid_value = 7, not_supported = 15;

struct switches {
  int heuristic_status = 0, matmul_status = 0;
  std::size_t workspace = 0;  ///< that it asks for, if it may
  int heuristics = 0, handles = 0, descriptors = 0;
};
inline switches state;

/// Any descriptor: what it was created with, and its attributes.
struct described {
  std::int64_t type = 0, rows = 0, columns = 0, leading = 0;
  std::map<int, std::size_t> sizes;  ///< of the attributes that it has
  std::map<int, std::int64_t> values;

  std::int64_t get(int attribute, std::int64_t otherwise) const {
    return values.contains(attribute) ? values.at(attribute) : otherwise;
  }
};

inline const described& own(const void* descriptor) { return *static_cast<const described*>(descriptor); }

inline int make(void** to, const described& made) {
  *to = new described(made);
  ++state.descriptors;
  return 0;
}
inline int destroy(void* descriptor) {
  delete static_cast<described*>(descriptor);
  --state.descriptors;
  return 0;
}
inline int create(void** to) {
  *to = &++state.handles;
  return 0;
}
inline int create_operation(void** to, int compute, int scale) {
  if (compute != (scale == 1 || scale == 5 ? 70 : 68) || scale == 2 || scale == 14) return invalid_value;
  return make(to, {scale, 0, 0, 0, {{3, 4}, {4, 4}, {7, 4}, {8, 8}}, {}});
}
inline int create_layout(void** to, int type, std::uint64_t rows, std::uint64_t columns,
                         std::int64_t leading) {
  const auto count = static_cast<std::int64_t>(rows);
  if (leading < count) return invalid_value;
  return make(to, {type, count, static_cast<std::int64_t>(columns), leading, {{5, 4}, {6, 8}}, {}});
}
inline int create_preference(void** to) {
  return make(to, {0, 0, 0, 0, {{1, 8}, {3, 4}, {5, 4}, {6, 4}, {7, 4}, {8, 4}}, {}});
}
inline int set(void* descriptor, int attribute, const void* value, std::size_t size) {
  described& to = *static_cast<described*>(descriptor);
  if (!to.sizes.contains(attribute) || to.sizes[attribute] != size) return invalid_value;
  std::memcpy(&(to.values[attribute] = 0), value, size);
  return 0;
}

struct matrix {
  const void* data;
  std::int64_t type, rows, columns, down, across, batch, stride;

  matrix(const void* elements, const described& layout, bool turned)
      : data(elements),
        type(layout.type),
        rows(turned ? layout.columns : layout.rows),
        columns(turned ? layout.rows : layout.columns),
        down(turned ? layout.leading : 1),
        across(turned ? 1 : layout.leading),
        batch(layout.get(5, 1)),
        stride(layout.get(6, 0)) {}

  template <class Visit>
  void visit(std::int64_t item, std::int64_t i, std::int64_t j, Visit touch) const {
    const std::int64_t at = item * stride + i * down + j * across;
    void* const first = const_cast<void*>(data);
    if (type == 0) touch(static_cast<float*>(first) + at);
    if (type == 1) touch(static_cast<double*>(first) + at);
    if (type == 2) touch(static_cast<float16*>(first) + at);
    if (type == 14) touch(static_cast<bfloat16*>(first) + at);
    if (type == 4) touch(static_cast<std::complex<float>*>(first) + at);
  }
  std::complex<double> operator()(std::int64_t item, std::int64_t i, std::int64_t j) const {
    std::complex<double> value;
    visit(item, i, j, [&](const auto* from) { value = detail::gpu::load(from); });
    return value;
  }
};

struct product {
  matrix a, b, d;
  const void* bias;
  std::byte* workspace;
  std::size_t workspace_bytes;

  bool is_valid() const {
    const bool widens = (a.type == 2 || a.type == 14) && d.type == 0;
    return a.rows == d.rows && a.columns == b.rows && b.columns == d.columns && a.type == b.type &&
           (a.type == d.type || widens) && a.batch == d.batch && b.batch == d.batch &&
           (d.batch == 1 || d.stride > 0);
  }
};

inline __global__ void library_kernel(const product given) {
  const std::int64_t item = blockIdx.x / given.d.columns, j = blockIdx.x % given.d.columns;
  if (blockIdx.x == 0 && given.workspace_bytes != 0)
    detail::gpu::store(given.workspace + given.workspace_bytes - 1, std::byte{});
  matrix bias = given.d;
  bias.data = given.bias;
  for (std::int64_t i = 0; i < given.d.rows; ++i) {
    std::complex<double> sum = given.bias == nullptr ? 0 : bias(0, i, 0);
    for (std::int64_t k = 0; k < given.a.columns; ++k) sum += given.a(item, i, k) * given.b(item, k, j);
    given.d.visit(item, i, j, [&]<class T>(T* to) {
      if constexpr (detail::complex_float<T>) {
        detail::gpu::store(to, T(sum));
      } else {
        detail::gpu::store(to, T(sum.real()));
      }
    });
  }
}

/// An algorithm remembers the alignments and the workspace that it was promised.
inline int find_algorithm(void*, void* operation, void* a, void* b, void*, void* d, void* preference, int,
                          detail::gpu::cublas::heuristic_result* best, int* count) {
  ++state.heuristics;
  const product asked{{nullptr, own(a), own(operation).get(3, 0) == 1},
                      {nullptr, own(b), own(operation).get(4, 0) == 1},
                      {nullptr, own(d), false},
                      nullptr,
                      nullptr,
                      0};
  if (!asked.is_valid() || (own(preference).get(3, 7) & 5) != 0) return invalid_value;
  *best = {};
  for (int k = 0; k < 4; ++k)
    best->algorithm.data[k] = static_cast<std::uint64_t>(own(preference).get(5 + k, 256));
  best->algorithm.data[4] = best->workspace_bytes =
      std::min(state.workspace, static_cast<std::size_t>(own(preference).get(1, 0)));
  *count = state.heuristic_status == 0 ? 1 : 0;
  return state.heuristic_status;
}

inline int multiply(void*, void* operation, const void* alpha, const void* a, void* a_layout, const void* b,
                    void* b_layout, const void* beta, const void* c, void*, void* d, void* d_layout,
                    const detail::gpu::cublas::algorithm* how, void* workspace, std::size_t bytes,
                    cudaStream_t stream) {
  const described& asked = own(operation);
  const product given{{a, own(a_layout), asked.get(3, 0) == 1},
                      {b, own(b_layout), asked.get(4, 0) == 1},
                      {d, own(d_layout), false},
                      asked.get(7, 1) == 4 ? reinterpret_cast<const void*>(asked.get(8, 0)) : nullptr,
                      static_cast<std::byte*>(workspace),
                      bytes};
  const void* const pointers[] = {a, b, c, d};
  for (int k = 0; k < 4; ++k) {
    if (reinterpret_cast<std::uintptr_t>(pointers[k]) % how->data[k] != 0) return not_supported;
  }
  const auto is = [&](const void* scale, int wanted) {
    return asked.type == 1 ? *static_cast<const double*>(scale) == wanted
                           : *static_cast<const float*>(scale) == static_cast<float>(wanted) &&
                                 (asked.type == 0 || static_cast<const float*>(scale)[1] == 0);
  };
  if (!given.is_valid() || !is(alpha, 1) || !is(beta, 0) || bytes < how->data[4] ||
      reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0)
    return invalid_value;
  if (state.matmul_status == 0)
    detail::gpu::launch(library_kernel, {given.d.batch * given.d.columns, 1}, stream, given);
  return state.matmul_status;
}

inline void* find(const char* library, const char* name) {
  const auto erased = [](auto* function) { return reinterpret_cast<void*>(function); };
  const std::map<std::string_view, void*> functions{
      {"cublasLtCreate", erased(create)},
      {"cublasLtMatmulDescCreate", erased(create_operation)},
      {"cublasLtMatmulDescSetAttribute", erased(set)},
      {"cublasLtMatmulDescDestroy", erased(destroy)},
      {"cublasLtMatrixLayoutCreate", erased(create_layout)},
      {"cublasLtMatrixLayoutSetAttribute", erased(set)},
      {"cublasLtMatrixLayoutDestroy", erased(destroy)},
      {"cublasLtMatmulPreferenceCreate", erased(create_preference)},
      {"cublasLtMatmulPreferenceSetAttribute", erased(set)},
      {"cublasLtMatmulPreferenceDestroy", erased(destroy)},
      {"cublasLtMatmulAlgoGetHeuristic", erased(find_algorithm)},
      {"cublasLtMatmul", erased(multiply)}};
  return std::string_view(library) == "libcublasLt.so.13" ? functions.at(name) : nullptr;
}

[[maybe_unused]] inline const bool installed = (emulator::fake_library = find) != nullptr;

}  // namespace einloom::cases::fake_cublas
