// Makes a call of cuBLASLt. Sums are taken in the plan's type: never in TF32, and never with
// parts that were rounded to 16 bits.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include <einloom/cuda/contract/library_call.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

struct library_descriptors {
  cublas::descriptor operation, a, b, d;

  library_descriptors(const library_shape& shape, const void* bias)
      : operation(cublas::make(
            cublas::library().create_operation, cublas::library().destroy_operation,
            real_dtype(shape.sum_type) == dtype::f64 ? cublas::compute_in_double : cublas::compute_in_float,
            cublas::number_of(shape.sum_type))),
        a(layout_of(shape.a, shape.m, shape.k, shape.batch)),
        b(layout_of(shape.b, shape.k, shape.n, shape.batch)),
        d(layout_of(shape.d, shape.m, shape.n, shape.batch)) {
    const auto& setter = cublas::library().set_operation;
    cublas::set(setter, operation, cublas::transposes_a, std::int32_t{shape.a.transposed});
    cublas::set(setter, operation, cublas::transposes_b, std::int32_t{shape.b.transposed});
    if (!shape.biased) return;
    cublas::set(setter, operation, cublas::epilogue, cublas::adds_bias);
    cublas::set(setter, operation, cublas::bias_pointer, bias);
  }

 private:
  static cublas::descriptor layout_of(const library_shape::matrix& own, index_t rows, index_t columns,
                                      index_t batch) {
    if (own.transposed) std::swap(rows, columns);
    const cublas::functions& library = cublas::library();
    auto layout =
        cublas::make(library.create_layout, library.destroy_layout, cublas::number_of(own.type),
                     static_cast<std::uint64_t>(rows), static_cast<std::uint64_t>(columns), own.leading);
    cublas::set(library.set_layout, layout, cublas::batch_count, static_cast<std::int32_t>(batch));
    cublas::set(library.set_layout, layout, cublas::batch_offset, own.stride);
    return layout;
  }
};

/// A device's handle, and what the library has recommended there.
class library_state {
 public:
  explicit library_state(int) {
    const beside_capture allowed;
    cublas::library().create(&handle_);
  }

  /// It is empty if the library has no way.
  std::optional<cublas::heuristic_result> recommended(const library_shape& shape) {
    constexpr std::size_t most_known = 4096;
    const std::lock_guard<std::mutex> locked(lock_);
    if (const auto found = known_.find(shape); found != known_.end()) return found->second;
    if (known_.size() == most_known) known_.clear();
    try {
      return known_.emplace(shape, ask(shape)).first->second;
    } catch (const cuda::error&) {
      // Some versions cannot answer during a capture. They are asked again next time.
      if (!capturing(current_stream())) throw;
      return {};
    }
  }

  /// The call's copy, if it has one, has been launched.
  void multiply(const library_call& call, const cublas::heuristic_result& how, const execution& run) const {
    static constexpr float single_one[2] = {1, 0};
    static constexpr double double_one[2] = {1, 0}, nothing[2] = {};
    const void* const scale =
        real_dtype(call.shape.sum_type) == dtype::f64 ? static_cast<const void*>(double_one) : single_one;
    const library_descriptors own(call.shape, call.bias);
    const auto found = [&](std::byte* factor) { return factor == nullptr ? run.workspace() : factor; };
    const beside_capture allowed;
    cublas::library().multiply(handle_, own.operation.get(), scale, found(call.a), own.a.get(), found(call.b),
                               own.b.get(), nothing, call.d, own.d.get(), call.d, own.d.get(), &how.algorithm,
                               how.workspace_bytes == 0 ? nullptr : run.workspace() + call.copied_bytes(),
                               how.workspace_bytes, run.stream);
  }

 private:
  std::optional<cublas::heuristic_result> ask(const library_shape& shape) const {
    const cublas::functions& library = cublas::library();
    // Only the alignment of this bias is looked at.
    const library_descriptors own(shape, reinterpret_cast<const void*>(std::uintptr_t{16}));
    const auto preference = cublas::make(library.create_preference, library.destroy_preference);
    cublas::set(library.set_preference, preference, cublas::most_workspace,
                static_cast<std::uint64_t>(shape.most_workspace));
    cublas::set(library.set_preference, preference, cublas::reduction_schemes,
                cublas::splits_in_compute_type);
    int attribute = cublas::alignment_of_a;
    for (const library_shape::matrix* each : {&shape.a, &shape.b, &shape.d, &shape.d})
      cublas::set(library.set_preference, preference, attribute++,
                  static_cast<std::uint32_t>(each->alignment));
    cublas::heuristic_result best{};
    int count = 0;
    const beside_capture allowed;
    const int status =
        library.find_algorithm.address(handle_, own.operation.get(), own.a.get(), own.b.get(), own.d.get(),
                                       own.d.get(), preference.get(), 1, &best, &count);
    if (status == cublas::not_supported || status == cublas::invalid_value) return {};
    library.find_algorithm.check_status(status);
    if (count == 0 || best.state != cublas::success) return {};
    return best;
  }

  void* handle_ = nullptr;
  std::mutex lock_;
  std::map<library_shape, std::optional<cublas::heuristic_result>> known_;
};

}  // namespace einloom::detail::gpu

#endif
