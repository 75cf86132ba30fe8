// Describes a product in cuBLASLt's terms, if it is plain, or would be after a copy of one factor.
#pragma once

#include <compare>
#include <optional>
#include <utility>

#include <einloom/cuda/contract/cublas.hpp>
#include <einloom/cuda/contract/survey.hpp>
#include <einloom/plan/window.hpp>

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

/// Makes a factor a matrix, at the start of the workspace.
struct factor_copy {
  tensor_data from;
  destination to;
  index_t bytes;
};

struct library_call {
  library_shape shape;
  std::byte *a, *b, *d, *bias;  ///< a factor that is copied is null
  std::optional<factor_copy> copy = {};

  index_t copied_bytes() const { return copy ? copy->bytes : 0; }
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

class library_matcher {
 public:
  /// `bias` may be null.
  library_matcher(const product_survey& survey, const library_operand& result, const library_operand* bias)
      : survey_(survey), result_(result), bias_(bias) {}

  /// The call that gives the result, if the product is plain and large enough.
  std::optional<library_call> match() {
    if (!is_large() || !find_factors()) return {};
    if (auto call = as_they_lie(factors_)) return call;
    const int smaller_side =
        survey_.sides[row_side].points < survey_.sides[column_side].points ? row_side : column_side;
    return after_copying(smaller_side);
  }

 private:
  bool is_large() const {
    // Below this much work a call takes longer to make than einloom's kernel takes to run.
    const index_t least_work = index_t{survey_.run.limits.multiprocessors} << 17;
    constexpr index_t least_area = 256, least_terms = 8;
    return survey_.run.use_cublas &&
           saturating_multiply(survey_.results(), survey_.terms.points) >= least_work &&
           survey_.results() / survey_.items.points >= least_area && survey_.terms.points >= least_terms;
  }

  bool find_factors() {
    const product_facts& facts = survey_.facts;
    for (const int side : {row_side, column_side}) {
      const id a = survey_.read_of(side, 0);
      if (!facts.sides[side].bare || !survey_.run.bound.accesses[a].affine ||
          way_of(survey_.run, survey_.task, facts.sides[side].reads[0]) != way::plain)
        return false;
      factors_[side] = {survey_.run, a};
    }
    const dtype type = factors_[row_side].type;
    return cublas::number_of(type) >= 0 && factors_[column_side].type == type &&
           (result_.type == type || result_.type == facts.sum_type);
  }

  /// The copy has its terms in the other factor's order, and then its own axes. Windows are never spread out.
  std::optional<library_call> after_copying(int side) const {
    const library_operand& original = factors_[side];
    library_operand factors[] = {factors_[0], factors_[1]};
    factor_copy copy{{original.data(), {}, {}}, {}, 0};
    index_t count = 1, spanned = 1;
    for (const digits& group :
         {survey_.terms.sorted_by(factors_[1 - side].steps), survey_.sides[side], survey_.items}) {
      for (const digit& each : group) {
        if (original.steps[each.axis] == 0) continue;
        const int k = copy.to.rank++;
        copy.to.shape[k] = copy.from.shape[k] = each.extent;
        copy.from.strides[k] = original.steps[each.axis];
        copy.to.strides[k] = factors[side].steps[each.axis] = count;
        count = saturating_multiply(count, each.extent);
        spanned += magnitude(original.steps[each.axis]) * (each.extent - 1);
      }
    }
    if (count > smaller(spanned, most_narrow)) return {};
    copy.bytes = round_up(count * size_of(original.type), arena_alignment);
    factors[side].address = 0;
    auto call = as_they_lie(factors);
    if (call) call->copy = copy;
    return call;
  }

  std::optional<library_call> as_they_lie(const library_operand (&factors)[2]) const {
    constexpr index_t most_batch = 65535;
    const auto continues = [&](const digit& outer, const digit& inner) {
      for (const library_operand* each : {&factors[0], &factors[1], &result_, bias_}) {
        if (each != nullptr && each->steps[outer.axis] != each->steps[inner.axis] * inner.extent)
          return false;
      }
      return true;
    };
    const digits terms = survey_.terms.sorted_by(factors[row_side].steps).merged(continues),
                 sides[] = {survey_.sides[row_side].merged(continues),
                            survey_.sides[column_side].merged(continues)};
    digits batches = survey_.items.merged(continues);
    for (const digits& side : sides) {
      if (side.count == 0) return {};
      for (int k = 1; k < side.count; ++k) batches.push(side.at[k]);
    }
    if (terms.count != 1 || batches.count > 1 || batches.points > most_batch) return {};
    const int first = result_.steps[sides[column_side].at[0].axis] == 1 ? column_side : row_side;
    const digit m = sides[first].at[0], n = sides[1 - first].at[0], k = terms.at[0],
                batch = batches.count == 0 ? digit{0, 1} : batches.at[0];
    const auto a = factors[first].as_matrix(m, k, batch), b = factors[1 - first].as_matrix(k, n, batch),
               d = result_.as_matrix(m, n, batch);
    if (!a || !b || !d || d->transposed || larger(larger(m.extent, n.extent), k.extent) > most_narrow)
      return {};
    if (bias_ != nullptr &&
        (bias_->steps[m.axis] != 1 || bias_->steps[n.axis] != 0 || bias_->address % 16 != 0 ||
         (batch.extent != 1 && bias_->steps[batch.axis] != 0) || kind_of(a->type) != kind::real))
      return {};
    if (!cublas::is_present()) return {};
    return library_call{
        {*a, *b, *d, m.extent, n.extent, k.extent, batch.extent, survey_.facts.sum_type, bias_ != nullptr, 0},
        factors[first].data(),
        factors[1 - first].data(),
        result_.data(),
        bias_ == nullptr ? nullptr : bias_->data()};
  }

  const product_survey& survey_;
  const library_operand& result_;
  const library_operand* bias_;
  library_operand factors_[2];
};

}  // namespace einloom::detail::gpu

#endif
