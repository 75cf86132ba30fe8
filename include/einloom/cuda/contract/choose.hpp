// How a product runs, by its real extents: as a fold, in the library, or in which tiles and how many parts.
#pragma once

#include <optional>

#include <einloom/cuda/contract/library_product.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// One of a product's kernels.
struct tile_kernel {
  int rows = 0, columns = 0, terms = 0, resident = 0;
  int rate = 0;  ///< roughly the products that a busy multiprocessor takes in a cycle
  index_t shared_bytes = 0;
  void (*launch)(const product_survey&, index_t part_terms, bool fuses) = nullptr;
};

struct product_kernels {
  const product_facts& facts;
  tile_kernel tiles[2];  ///< the smaller first; the other may be absent
  stage_launcher fold;
  void (*copy)(const execution&, const factor_copy&, index_t element_bytes);
  index_t state_bytes = 0;  ///< of an ending that folds
  void (*direct)(const product_survey&, bool fuses) = nullptr;
};

/// Whether the columns are the axis that is folded, and not so many that a few threads would take long over
/// the states of their tiles.
inline bool fold_fits(const product_survey& survey) {
  constexpr index_t few_columns = 1 << 13, many_rows = 1 << 12;
  const digits& columns = survey.sides[column_side];
  const int axis = columns.count == 1 ? columns.at[0].axis : none;
  return axis != none && columns.points == survey.task.extents[axis] &&
         has(survey.facts.folded, survey.facts.ending_axes[axis]) &&
         (columns.points <= few_columns || survey.results() / columns.points >= many_rows);
}

/// Whether the ending has one point for each sum, and none broadcast.
inline bool ending_fits(const product_survey& survey) {
  const execution& run = survey.run;
  const product_facts& facts = survey.facts;
  const index_t* const extents = run.bound.stages[facts.ending].extents;
  for (int k = 0; k < max_rank; ++k) {
    if (facts.ending_axes[k] != none && extents[facts.ending_axes[k]] != survey.task.extents[k]) return false;
  }
  return element_count(extents, run.program().rank_of(run.program().stages[facts.ending])) ==
             survey.results() &&
         fits_narrow(run, run.whole_stage(facts.ending));
}

inline bool is_narrow(const product_survey& survey) {
  return survey.results() <= most_narrow && survey.terms.points <= most_narrow &&
         fits_narrow(survey.run, survey.task);
}

inline bool may_fuse_ending(const product_survey& survey) {
  return is_narrow(survey) && ending_fits(survey) && (survey.facts.folded == 0 || fold_fits(survey));
}

/// Where a product's sums go: to its own buffer, or if it `fuses` to its ending's.
inline library_operand result_of_product(const execution& run, const product_facts& facts, bool fuses) {
  return {run, run.program().stages[fuses ? facts.ending : facts.stage].accesses.end() - 1,
          fuses ? facts.ending_axes : nullptr};
}

inline index_t count_tiles(const product_survey& survey, index_t rows, index_t columns) {
  return survey.items.points * divide_up(survey.sides[row_side].points, rows) *
         divide_up(survey.sides[column_side].points, columns);
}

/// Of an ending that folds tiles of so many `columns`.
inline index_t bytes_of_states(const product_survey& survey, index_t columns, index_t state_bytes) {
  const index_t all = survey.sides[column_side].points;
  return all > columns ? survey.results() / all * divide_up(all, columns) * state_bytes : 0;
}

class product_route {
 public:
  const tile_kernel* tiles = nullptr;
  bool is_direct = false;
  index_t part_terms = 0, workspace_bytes = 0;
  std::optional<library_call> call;
  cublas::heuristic_result algorithm{};

  /// If it `fuses` it takes in the ending. Once `bound`, it keeps to the workspace that there is, and a nest
  /// can no longer be left to its stages. It has to choose again then, as a result may have been diverted.
  product_route(const execution& run, const product_kernels& kernels, bool fuses, bool bound)
      : kernels_(kernels),
        fuses_(fuses),
        result_(result_of_product(run, kernels.facts, fuses)),
        survey_(run, kernels.facts, result_.steps) {
    const bool scheduled = run.program().stages[kernels.facts.stage].sweep.product.is_given();
    const index_t room = bound ? larger<index_t>(run.bytes - run.workspace_offset, 0) : index_max;
    if (survey_.results() == 0 || survey_.terms.points == 0) return;
    if (fuses && !may_fuse_ending(survey_)) return;
    if ((!scheduled && choose_library(room)) || !is_narrow(survey_)) return;
    if (scheduled) {
      obey();
    } else if (suits_direct()) {
      is_direct = true;
    } else if ((fuses && (bound || is_brief())) || !(wastes_tiles() || (fuses && library_gains_more()))) {
      choose_tiles(room);
    }
  }

  /// Otherwise it is left to the fold, or the nest to its stages.
  bool is_found() const { return tiles != nullptr || is_direct || call.has_value(); }

  void launch() const {
    if (call && call->copy) kernels_.copy(survey_.run, *call->copy, size_of(call->shape.a.type));
    if (call) return state_of<library_state>(current_device()).multiply(*call, algorithm, survey_.run);
    if (is_direct) return kernels_.direct(survey_, fuses_);
    tiles->launch(survey_, part_terms, fuses_);
  }

 private:
  static constexpr index_t launch_cycles = 6000;

  bool folds() const { return fuses_ && kernels_.facts.folded != 0; }

  bool choose_library(index_t room) {
    constexpr index_t recommended_workspace = 32 << 20;
    const product_facts& facts = kernels_.facts;
    if (fuses_ && !facts.ends_plainly) return false;
    library_operand bias;
    const bool biased = fuses_ && facts.bias != none;
    if (biased)
      bias = {survey_.run, survey_.run.program().stages[facts.ending].accesses.first + facts.bias,
              facts.ending_axes};
    call = library_matcher(survey_, result_, biased ? &bias : nullptr).match();
    if (call && call->copy && library_lead() <= cycles_to_copy(*call)) call.reset();
    if (!call) return false;
    for (const index_t most : {recommended_workspace, index_t{0}}) {
      call->shape.most_workspace = most;
      const auto found = state_of<library_state>(current_device()).recommended(call->shape);
      if (!found) continue;
      const index_t bytes = call->copied_bytes() + static_cast<index_t>(found->workspace_bytes);
      if (bytes > room) continue;
      algorithm = *found;
      workspace_bytes = bytes;
      return true;
    }
    call.reset();
    return false;
  }

  /// The cycles that the library saves, over all multiprocessors. It gains most where it has instructions
  /// that einloom's kernels lack. The figures are an H100's, but for the guess at older tensor cores.
  index_t library_lead() const {
    const product_facts& facts = kernels_.facts;
    const index_t products_for_cycle = facts.has_narrow_factors()
                                           ? (survey_.run.limits.generation >= 9 ? 800 : 4000)
                                       : real_dtype(facts.sum_type) == dtype::f32 ? 300
                                                                                  : 48;
    const tile_kernel& least = kernels_.tiles[0];
    return saturating_multiply(blocks_of(least) * least.rows * least.columns, survey_.terms.points) /
           products_for_cycle;
  }

  /// Of one more launch that moves so many bytes, in the same measure.
  index_t cycles_to_move(index_t bytes) const {
    constexpr index_t bytes_for_cycle = 12;
    return launch_cycles * survey_.run.limits.multiprocessors + bytes / bytes_for_cycle;
  }

  /// The copy takes an element at a time, of which one side may waste most of a sector.
  index_t cycles_to_copy(const library_call& made) const {
    constexpr index_t sector_bytes = 32;
    return made.copy ? cycles_to_move(made.copy->bytes / size_of(made.shape.a.type) * sector_bytes) : 0;
  }

  /// Whether the library's lead is worth a trip through memory to the ending.
  bool library_gains_more() const {
    const product_facts& facts = kernels_.facts;
    const index_t gain = library_lead() - cycles_to_move(2 * survey_.results() * size_of(facts.sum_type));
    if (gain <= 0) return false;
    library_operand sums;
    sums.type = facts.sum_type;
    const stage& own = survey_.run.program().stages[facts.stage];
    index_t step = 1;
    for (int k = survey_.run.program().rank_of(own); k-- > 0;) {
      if (!has(own.reduced, k)) sums.steps[k] = std::exchange(step, step * survey_.task.extents[k]);
    }
    const auto alone = library_matcher(survey_, sums, nullptr).match();
    return alone && gain > cycles_to_copy(*alone);
  }

  void obey() {
    tiles = kernels_.tiles;
    part_terms = survey_.terms.points;
    if (tiles->shared_bytes <= survey_.run.limits.shared_per_block) return;
    throw cuda::error((message() << "the schedule of a product needs " << tiles->shared_bytes
                                 << " bytes of shared memory for each block, and the device's limit is "
                                 << survey_.run.limits.shared_per_block)
                          .text());
  }

  index_t blocks_of(const tile_kernel& kernel) const {
    return count_tiles(survey_, kernel.rows, kernel.columns);
  }

  /// Without windows, threads share what they read only if there are rows and columns.
  bool suits_direct() const {
    constexpr index_t most_taps = 1024, most_terms = 32;
    const bool shares = survey_.sides[row_side].points > 1 && survey_.sides[column_side].points > 1;
    return kernels_.direct != nullptr && !folds() && wastes_tiles() &&
           survey_.terms.points <= (kernels_.facts.is_padded() ? most_taps
                                    : shares                   ? most_terms
                                                               : 0);
  }

  /// Whether it takes less time than a second launch would, however empty its tiles are.
  bool is_brief() const {
    const tile_kernel& least = kernels_.tiles[0];
    return blocks_of(least) <= survey_.run.limits.multiprocessors && survey_.terms.points <= 4 * least.terms;
  }

  /// A fold takes many instructions for each product, but has no tile to fill.
  bool wastes_tiles() const {
    constexpr double terms_of_overhead = 32;
    const double fold_cost = kernels_.facts.has_narrow_factors() ? 48 : 24;
    const tile_kernel& least = kernels_.tiles[0];
    const auto terms = static_cast<double>(survey_.terms.points);
    return static_cast<double>(blocks_of(least) * least.rows * least.columns) * (terms + terms_of_overhead) >
           fold_cost * static_cast<double>(survey_.results()) * terms;
  }

  /// By a rough count of cycles. The terms are split only if the device would otherwise be half idle.
  void choose_tiles(index_t room) {
    constexpr index_t least_split_terms = 1024, least_part_terms = 256, step_latency = 700,
                      bytes_in_cycle = 1000;
    const device_limits& limits = survey_.run.limits;
    const index_t terms = survey_.terms.points,
                  part_bytes = survey_.results() * size_of(kernels_.facts.sum_type);
    index_t least = index_max;
    for (const tile_kernel& kernel : kernels_.tiles) {
      if (kernel.launch == nullptr || kernel.shared_bytes > limits.shared_per_block) continue;
      const index_t resident = larger<index_t>(
          smaller<index_t>(kernel.resident, limits.shared_per_multiprocessor / kernel.shared_bytes), 1);
      const index_t blocks = blocks_of(kernel),
                    step_cycles = index_t{kernel.rows} * kernel.columns * kernel.terms / kernel.rate;
      const index_t most_parts =
          terms < least_split_terms || folds()
              ? 1
              : smaller(smaller(resident * limits.multiprocessors / blocks, terms / least_part_terms),
                        room / part_bytes);
      for (index_t parts = 1;; parts = smaller(2 * parts, most_parts)) {
        const index_t steps = divide_up(divide_up(terms, kernel.terms), parts),
                      turns = divide_up(blocks * parts, limits.multiprocessors);
        const index_t cycles =
            saturating_multiply(steps + 2,
                                larger(turns * step_cycles, divide_up(turns, resident) * step_latency)) /
                2 +
            (parts == 1 ? 0 : launch_cycles + 2 * parts * part_bytes / bytes_in_cycle) / 2;
        if (cycles < least) {
          least = cycles;
          tiles = &kernel;
          part_terms = smaller(steps * kernel.terms, terms);
          workspace_bytes = part_terms == terms ? 0 : divide_up(terms, part_terms) * part_bytes;
        }
        if (parts >= most_parts) break;
      }
    }
    if (tiles != nullptr && folds())
      workspace_bytes = bytes_of_states(survey_, tiles->columns, kernels_.state_bytes);
  }

  const product_kernels& kernels_;
  bool fuses_;
  library_operand result_;
  product_survey survey_;
};

inline index_t bind_product(const execution& run, const stage_task& task, const product_kernels& kernels) {
  const product_route route(run, kernels, false, false);
  // The library is asked again at the launch, and may then decline.
  if (route.is_found() && !route.call) return route.workspace_bytes;
  return larger<index_t>(route.workspace_bytes,
                         kernels.fold.bind == nullptr ? 0 : kernels.fold.bind(run, task));
}

inline void launch_product(const execution& run, const stage_task& task, const product_kernels& kernels) {
  const product_route route(run, kernels, false, true);
  if (route.is_found()) return route.launch();
  kernels.fold.launch(run, task);
}

}  // namespace einloom::detail::gpu

#endif
