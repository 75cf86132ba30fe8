// A plain product as a call of cuBLASLt. Sums are taken in the plan's type: never in TF32, and never with
// parts that were rounded to 16 bits.
#pragma once

#include <compare>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include <einloom/cuda/contract/cublas.hpp>
#include <einloom/cuda/contract/survey.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

// NOLINTBEGIN(modernize-use-nullptr): clang-tidy 14 sees a pointer in each defaulted comparison
/// In the library's terms: `d` is `a` times `b`, and is contiguous down its `m` rows.
struct library_shape {
  struct matrix {
    dtype type;
    bool transposed;
    index_t leading, stride, alignment;
    auto operator<=>(const matrix&) const = default;
  };
  matrix a, b, d;
  index_t m, n, k, batch;
  dtype sum_type;
  bool biased;
  index_t most_workspace;
  auto operator<=>(const library_shape&) const = default;
};
// NOLINTEND(modernize-use-nullptr)

struct library_call {
  library_shape shape;
  std::byte *a, *b, *d, *bias;
};

/// An access whose steps are along a contraction's axes.
struct library_operand {
  dtype type = dtype::boolean;
  std::uintptr_t address = 0;
  index_t steps[max_rank]{};

  library_operand() = default;
  /// `axes` has the access's own axis for each of the contraction's, unless they are the same.
  library_operand(const execution& run, id a, const int* axes = nullptr)
      : type(run.program().accesses[a].type) {
    const affine_form& form = run.bound.accesses[a].form;
    address = reinterpret_cast<std::uintptr_t>(run.address_of(run.program().accesses[a].buffer)) +
              static_cast<std::uintptr_t>(form.offset * size_of(type));
    for (int k = 0; k < max_rank; ++k)
      steps[k] = axes == nullptr ? form.steps[k] : axes[k] == none ? 0 : form.steps[axes[k]];
  }

  std::byte* data() const { return reinterpret_cast<std::byte*>(address); }

  /// As a matrix whose rows go along `down`.
  std::optional<library_shape::matrix> as_matrix(digit down, digit across, digit batch) const {
    constexpr index_t most_alignment = 16;
    const bool transposed = steps[down.axis] != 1;
    if (transposed) std::swap(down, across);
    const index_t leading = steps[across.axis], stride = batch.extent == 1 ? 0 : steps[batch.axis];
    if (steps[down.axis] != 1 || leading < down.extent || leading > most_narrow || stride < 0) return {};
    // `std::complex` needs only the alignment of its parts, but the library's complex numbers need all.
    if (address % static_cast<std::uintptr_t>(size_of(type)) != 0) return {};
    const index_t bits =
        static_cast<index_t>(address % most_alignment) | (leading | stride) * size_of(type) | most_alignment;
    return library_shape::matrix{type, transposed, leading, stride, bits & -bits};
  }
};

/// The call that gives `result`, if the product is plain and large enough. `bias` may be null.
inline std::optional<library_call> as_library_call(const product_survey& survey,
                                                   const library_operand& result,
                                                   const library_operand* bias) {
  // Below this much work a call takes longer to make than einloom's kernel takes to run.
  const index_t least_work = index_t{survey.run.limits.multiprocessors} << 17;
  constexpr index_t least_area = 256, least_terms = 8, most_batch = 65535;
  const product_facts& facts = survey.facts;
  if (!survey.run.use_cublas || saturating_multiply(survey.results(), survey.terms.points) < least_work ||
      survey.results() / survey.items.points < least_area || survey.terms.points < least_terms)
    return {};
  library_operand factors[2];
  for (const int side : {row_side, column_side}) {
    const id a = survey.read_of(side, 0);
    if (!facts.sides[side].bare || !survey.run.bound.accesses[a].affine ||
        way_of(survey.run, survey.task, facts.sides[side].reads[0]) != way::plain)
      return {};
    factors[side] = {survey.run, a};
  }
  const dtype type = factors[row_side].type;
  if (cublas::number_of(type) < 0 || factors[column_side].type != type ||
      (result.type != type && result.type != facts.sum_type))
    return {};

  const auto continues = [&](const digit& outer, const digit& inner) {
    for (const library_operand* each :
         {&std::as_const(factors[0]), &std::as_const(factors[1]), &result, bias}) {
      if (each != nullptr && each->steps[outer.axis] != each->steps[inner.axis] * inner.extent) return false;
    }
    return true;
  };
  const digits terms = survey.terms.merged(continues),
               sides[] = {survey.sides[row_side].merged(continues),
                          survey.sides[column_side].merged(continues)};
  digits batches = survey.items.merged(continues);
  for (const digits& side : sides) {
    if (side.count == 0) return {};
    for (int k = 1; k < side.count; ++k) batches.push(side.at[k]);
  }
  if (terms.count != 1 || batches.count > 1 || batches.points > most_batch) return {};
  const int first = result.steps[sides[column_side].at[0].axis] == 1 ? column_side : row_side;
  const digit m = sides[first].at[0], n = sides[1 - first].at[0], k = terms.at[0],
              batch = batches.count == 0 ? digit{0, 1} : batches.at[0];
  const auto a = factors[first].as_matrix(m, k, batch), b = factors[1 - first].as_matrix(k, n, batch),
             d = result.as_matrix(m, n, batch);
  if (!a || !b || !d || d->transposed || larger(larger(m.extent, n.extent), k.extent) > most_narrow)
    return {};
  if (bias != nullptr && (bias->steps[m.axis] != 1 || bias->steps[n.axis] != 0 || bias->address % 16 != 0 ||
                          (batch.extent != 1 && bias->steps[batch.axis] != 0) || kind_of(type) != kind::real))
    return {};
  if (!cublas::is_present()) return {};
  return library_call{
      {*a, *b, *d, m.extent, n.extent, k.extent, batch.extent, facts.sum_type, bias != nullptr, 0},
      factors[first].data(),
      factors[1 - first].data(),
      result.data(),
      bias == nullptr ? nullptr : bias->data()};
}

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

  void multiply(const library_call& call, const cublas::heuristic_result& how, const execution& run) const {
    static constexpr float single_one[2] = {1, 0};
    static constexpr double double_one[2] = {1, 0}, nothing[2] = {};
    const void* const scale =
        real_dtype(call.shape.sum_type) == dtype::f64 ? static_cast<const void*>(double_one) : single_one;
    const library_descriptors own(call.shape, call.bias);
    const beside_capture allowed;
    cublas::library().multiply(handle_, own.operation.get(), scale, call.a, own.a.get(), call.b, own.b.get(),
                               nothing, call.d, own.d.get(), call.d, own.d.get(), &how.algorithm,
                               how.workspace_bytes == 0 ? nullptr : run.workspace(), how.workspace_bytes,
                               run.stream);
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
