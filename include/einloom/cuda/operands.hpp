// What a kernel is told about a stage: where its operands are, and its scalars.
#pragma once

#include <cstdint>
#include <cstring>

#include <einloom/cuda/execution.hpp>
#include <einloom/cuda/stage.hpp>

namespace einloom::detail::gpu {

/// How an access finds its elements.
enum class way : std::uint8_t {
  plain,     ///< by its steps
  interior,  ///< by its steps in the stage's interior, and elsewhere as below
  spelled,   ///< by its guard and index expressions
  unused,    ///< it reads zeros, and writes nothing
};

inline bool is_all_interior(const execution& run, const stage_task& task) {
  const box& interior = run.bound.stages[task.stage].interior;
  for (int k = 0; k < run.program().rank_of(run.program().stages[task.stage]); ++k) {
    if (interior[k].size() != task.extents[k]) return false;
  }
  return true;
}

inline way way_of(const execution& run, const stage_task& task, id slot) {
  const id a = run.program().stages[task.stage].accesses.first + slot;
  const bound_access& bound = run.bound.accesses[a];
  if (!task.needs(slot)) return way::unused;
  if (bound.affine && run.program().accesses[a].guard == one) return way::plain;
  if (!bound.has_interior) return way::spelled;
  return bound.bounded == 0 || is_all_interior(run, task) ? way::plain : way::interior;
}

inline box domain_of(const stage_task& task, int rank) {
  box all{};
  for (int k = 0; k < rank; ++k) all[k] = {0, task.extents[k] - 1};
  return all;
}

/// Whether `narrow` arithmetic gives `e` throughout `region`.
inline bool fits_narrow(const index_values& values, ix e, const box& region) {
  const ix_node& term = values.pool->terms[e];
  const interval all = values.over(e, region);
  if (all.low < -most_narrow || all.high > most_narrow) return false;
  if (term.axes == 0 || term.kind == ix_kind::axis) return true;
  const bool divides = term.kind == ix_kind::divide || term.kind == ix_kind::modulo;
  return fits_narrow(values, term.a, region) && fits_narrow(values, term.b, region) &&
         (!divides || values.over(term.b, region).low > 0);
}

/// Whether the indices of a stage, and its positions in all but scratch that has no layout, fit `narrow`.
/// The count of its points may not.
inline bool fits_narrow(const execution& run, const stage_task& task) {
  const plan& p = run.program();
  const stage& own = p.stages[task.stage];
  const box region = domain_of(task, p.rank_of(own));
  for (int k = 0; k < p.rank_of(own); ++k) {
    if (task.extents[k] > most_narrow) return false;
  }
  for (id a = own.accesses.first; a < own.accesses.end(); ++a) {
    const access& used = p.accesses[a];
    if (!task.needs(a - own.accesses.first)) continue;
    const dims& index = p.tuples[used.index];
    const bool spelled = (is_spelled(p, used) || used.buffer == none) && !region.empty(p.rank_of(own));
    index_t reach = 0;
    if (spelled && !fits_narrow(run.bound.values, used.guard, region)) return false;
    for (int d = 0; d < index.size; ++d) {
      if (spelled && !fits_narrow(run.bound.values, index[d], region)) return false;
      if (used.buffer == none) continue;
      const tensor_data& place = run.bound.buffers[used.buffer].place;
      reach += magnitude(place.strides[d]) * larger<index_t>(place.shape[d] - 1, 0);
      if (reach > most_narrow || place.shape[d] > most_narrow) return false;
    }
  }
  return true;
}

/// The bytes of one element of any type.
struct alignas(8) raw_scalar {
  std::byte bytes[16];
};

inline raw_scalar to_raw(const any_scalar& value, dtype type) {
  raw_scalar raw{};
  visit_dtype(type, [&]<class T>(std::type_identity<T>) {
    const T typed = from_scalar<T>(value);
    std::memcpy(raw.bytes, &typed, sizeof(T));
  });
  return raw;
}

/// Positions count elements from `data`.
template <class Index, int Width>
struct operand {
  std::byte* data;
  Index offset, steps[static_cast<std::size_t>(Width)];  ///< along the stage's axes
  Index strides[static_cast<std::size_t>(Width)];        ///< along the buffer's
  Index limits[max_arguments - 1];                       ///< the extent of each axis that is looked up
  gpu::way way;
};

template <class Index, int Width>
EINLOOM_NOINLINE void describe_operands(const execution& run, const stage_task& task,
                                        operand<Index, Width>* operands) {
  const plan& p = run.program();
  const stage& own = p.stages[task.stage];
  for (id slot = 0; slot < own.accesses.count; ++slot) {
    const access& used = p.accesses[own.accesses.first + slot];
    const affine_form& form = run.bound.accesses[own.accesses.first + slot].form;
    operand<Index, Width>& to = operands[slot];
    to.way = way_of(run, task, slot);
    to.offset = static_cast<Index>(form.offset);
    for (int k = 0; k < p.rank_of(own); ++k) to.steps[k] = static_cast<Index>(form.steps[k]);
    to.strides[0] = 1;
    if (used.buffer == none) continue;
    const tensor_data& place = run.bound.buffers[used.buffer].place;
    to.data = run.address_of(used.buffer);
    for (int d = 0, lookups = 0; d < run.bound.rank_of(used.buffer); ++d) {
      to.strides[d] = static_cast<Index>(place.strides[d]);
      if (has(used.looked_up, d)) to.limits[lookups++] = static_cast<Index>(place.shape[d]);
    }
  }
}

EINLOOM_NOINLINE inline void describe_uniforms(const execution& run, const stage& s, raw_scalar* uniforms) {
  for (id k = s.code.first; k < s.code.end(); ++k) {
    const instruction& i = run.program().code[k];
    if (i.kind == code_kind::uniform)
      uniforms[i.slot] = to_raw(run.uniforms[s.uniforms.first + i.slot], i.type);
  }
}

/// The room for arguments that CUDA 12.1 and later give a kernel, less what a kernel adds to its stages'.
inline constexpr std::size_t most_argument_bytes = 30000;

template <class Stage, class Index>
struct stage_arguments {
  operand<Index, Stage::width> operands[std::size_t{Stage::accesses}]{};
  divisor<Index> knowns[std::size_t{Stage::knowns} + 1];
  raw_scalar uniforms[std::size_t{Stage::uniforms} + 1]{};
  Index lows[std::size_t{Stage::width}]{}, highs[std::size_t{Stage::width}]{};  ///< of the interior
  index_fault* faults = nullptr;

  stage_arguments() = default;
  stage_arguments(const execution& run, const stage_task& task) : faults(run.faults) {
    static_assert(sizeof(stage_arguments) <= most_argument_bytes,
                  "einloom: one kernel has more operands than CUDA's 32 KB of arguments can describe; "
                  "evaluate a part of it first");
    describe_operands(run, task, operands);
    describe_uniforms(run, run.program().stages[task.stage], uniforms);
    for (int k = 0; k < Stage::knowns; ++k) knowns[k] = run.bound.values[run.table->knowns[task.stage][k]];
    for (int k = 0; k < Stage::rank; ++k) {
      lows[k] = static_cast<Index>(run.bound.stages[task.stage].interior[k].low);
      highs[k] = static_cast<Index>(run.bound.stages[task.stage].interior[k].high);
    }
  }
};

}  // namespace einloom::detail::gpu
