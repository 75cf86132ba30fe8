// The sizes of a chunked nest, how its blocks share it, and what the kernel is told.
#pragma once

#include <climits>

#include <einloom/cuda/attention/flat.hpp>
#include <einloom/cuda/attention/layouts.hpp>
#include <einloom/cuda/walk.hpp>

namespace einloom::detail::gpu::attention {

struct nest_sizes {
  index_t rows, keys, columns, depth;
  int row_loop;
  index_t batch;

  nest_sizes(const execution& run, id n, const nest_outline& outline) {
    const step &scores = outline.steps[outline.products[0]], &totals = outline.steps[outline.products[1]];
    const index_t* const extents = run.bound.stages[totals.stage].extents;
    const list_range loops = run.program().nests[n].loops;
    row_loop = run.program().stages[totals.stage].follows[totals.axis_of(row_axis)] - loops.first;
    rows = run.bound.nests[n].extents[row_loop];
    keys = extents[totals.axis_of(key_axis)];
    columns = extents[totals.axis_of(column_axis)];
    depth = run.bound.stages[scores.stage].extents[scores.axis_of(depth_axis)];
    batch = 1;
    for (int k = 0; k < loops.count; ++k)
      batch = saturating_multiply(batch, k == row_loop ? 1 : run.bound.nests[n].extents[k]);
  }

  index_t blocks(const layout_sizes& layout, int warps) const {
    return saturating_multiply(batch,
                               divide_up(rows, warps * layout.warp_rows) * divide_up(columns, layout.side));
  }

  /// More warps share each chunk, if there are then still blocks for all multiprocessors. Gives 0 if none
  /// fits.
  int warps(const layout_sizes& layout, const device_limits& limits) const {
    constexpr int usual = 4;
    int count = layout.most_warps;
    if (rows <= usual * layout.warp_rows || blocks(layout, count) < 2 * limits.multiprocessors) count = usual;
    while (count > 0 && layout.shared_bytes(count) > limits.shared_per_block) --count;
    return count;
  }
};

/// Whether the kernel can take these extents, and should.
[[gnu::cold]] inline bool suits(const execution& run, id n, const nest_outline& outline,
                                const nest_sizes& sizes, const layout_sizes& layout) {
  constexpr index_t few_rows = 4, many_keys = 1024;
  const nest& own = run.program().nests[n];
  for (const step& each : outline.steps) {
    for (int k = 0; k < each.roles.size; ++k) {
      const index_t extent = run.bound.stages[each.stage].extents[k];
      const index_t wanted[] = {sizes.rows, sizes.keys, sizes.columns, sizes.depth, 1};
      const index_t all =
          each.roles[k] >= 0 ? run.bound.nests[n].extents[each.roles[k]] : wanted[-1 - each.roles[k]];
      if (all == 0 || (extent != all && (extent != 1 || each.roles[k] < 0))) return false;
    }
    if (!fits_narrow(run, run.whole_stage(each.stage))) return false;
  }
  for (const ix e : {own.unmasked.begin, own.unmasked.end}) {
    if (own.masked_stage != none && e != none &&
        !fits_narrow(run.bound.values, e, run.bound.domain_of(own.masked_stage)))
      return false;
  }
  const int warps = sizes.warps(layout, run.limits);
  if (warps == 0 || sizes.blocks(layout, warps) > INT_MAX) return false;
  // The scores of a few rows are smaller than the keys, and stage by stage the whole device works on them.
  return sizes.rows > few_rows || sizes.keys < many_keys ||
         sizes.blocks(layout, warps) >= run.limits.multiprocessors;
}

/// How the elements of a panel lie in global memory.
struct panel_source {
  narrow line_step = 0;
  bool direct = false;      ///< lines are contiguous, and a multiple of 16 bytes apart
  bool transposed = false;  ///< neighbouring lines are
};

inline panel_source source_of(const execution& run, id s, std::uint64_t reads, int down, int across) {
  const id a = run.program().stages[s].accesses.first + (reads == 0 ? 0 : __builtin_ctzll(reads));
  box region{};
  for (const int axis : {down, across}) region[axis].high = run.bound.stages[s].extents[axis] - 1;
  affine_form form;
  if (!find_form(run.bound, a, region, form)) return {};
  const index_t line_bytes = form.steps[down] * size_of(run.program().accesses[a].type);
  return {static_cast<narrow>(form.steps[down]), form.steps[across] == 1 && line_bytes % 16 == 0,
          magnitude(form.steps[down]) == 1};
}

/// Whether the stages between the products take steps of 1 through what they read along the keys.
inline bool reads_keys_contiguously(const execution& run, const nest_outline& outline) {
  const plan& p = run.program();
  for (const step& each : outline.steps) {
    const stage& own = p.stages[each.stage];
    if (each.swept != breadth::keys || each.stage == outline.steps[outline.products[0]].stage ||
        each.stage == outline.steps[outline.products[1]].stage)
      continue;
    for (id a = own.accesses.first; a < own.accesses.first + own.read_count; ++a) {
      const access& read = p.accesses[a];
      if (p.is_regular(read) && outline.home_of(read.buffer) == none &&
          has(p.axes_of(p.tuples[read.index]), own.chunked) &&
          run.bound.accesses[a].form.steps[own.chunked] != 1)
        return false;
    }
  }
  return true;
}

#ifdef EINLOOM_KERNELS

template <class Step, int Loops>
struct step_arguments {
  stage_arguments<typename Step::flat, narrow> operands;
  narrow moves[std::size_t{Loops}];  ///< 1 along a batch loop that it is not broadcast along, and otherwise 0
};

template <class Nest, class = std::make_index_sequence<Nest::step_count>>
struct nest_arguments;

template <class Nest, std::size_t... S>
struct nest_arguments<Nest, std::index_sequence<S...>>
    : cell<S, step_arguments<typename Nest::template step_at<S>, Nest::loops>>... {
  narrow rows, keys, columns, depth;
  divisor<narrow> row_tiles, column_tiles, batch[std::size_t{Nest::loops}],
      knowns[std::size_t{Nest::knowns} + 1];
  panel_source sources[4];
  bool contiguous;

  void describe(const execution& run, id n, const nest_outline& outline, const nest_sizes& sizes) {
    const auto describe_step = [&](auto& to, const step& each) {
      to.operands = {run, run.whole_stage(each.stage)};
      for (int k = 0; k < each.roles.size; ++k) {
        if (each.roles[k] >= 0)
          to.moves[each.roles[k]] = run.bound.stages[each.stage].extents[k] == 1 ? 0 : 1;
      }
    };
    (describe_step(register_at<S>(*this), outline.steps[id{S}]), ...);
    contiguous = reads_keys_contiguously(run, outline);
    rows = static_cast<narrow>(sizes.rows);
    keys = static_cast<narrow>(sizes.keys);
    columns = static_cast<narrow>(sizes.columns);
    depth = static_cast<narrow>(sizes.depth);
    for (int k = 0; k < Nest::loops; ++k) batch[k] = k == sizes.row_loop ? 1 : run.bound.nests[n].extents[k];
    for (int k = 0; k < Nest::knowns; ++k) knowns[k] = run.bound.values[outline.knowns[k]];
    describe_source<attention::queries>(run, outline);
    describe_source<attention::keys>(run, outline);
    describe_source<attention::values>(run, outline);
  }

  template <std::size_t Step>
  EINLOOM_DEVICE const auto& step_at() const {
    const cell<Step, step_arguments<typename Nest::template step_at<Step>, Nest::loops>>& found = *this;
    return found.item;
  }

 private:
  template <int F>
  void describe_source(const execution& run, const nest_outline& outline) {
    using own = typename Nest::template factor_at<F>;
    sources[F] = source_of(run, outline.steps[id{own::step}].stage, own::reads, own::down, own::across);
  }
};

/// Where a block is.
template <class Nest>
struct block_place {
  const nest_arguments<Nest>& given;
  narrow batch[std::size_t{Nest::loops}];

  /// Sets `point` for a step. `other` is the coordinate along its columns or its depth.
  template <std::size_t Step>
  EINLOOM_DEVICE void aim(narrow* point, narrow row, narrow key, narrow other) const {
    aim_with(given.template step_at<Step>().moves, point, row, key, other,
             typename Nest::template step_at<Step>::roles{});
  }

  /// Of the blocks that compute the same part of a step, one writes it.
  template <std::size_t Step>
  EINLOOM_DEVICE bool is_first_with() const {
    bool first = true;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Nest::loops; ++k)
      first = first && (batch[k] == 0 || given.template step_at<Step>().moves[k] != 0);
    return first;
  }

 private:
  template <int... Roles>
  EINLOOM_DEVICE void aim_with(const narrow* moves, narrow* point, narrow row, narrow key, narrow other,
                               std::integer_sequence<int, Roles...>) const {
    ((*point++ = Roles >= 0           ? batch[Roles < 0 ? 0 : Roles] * moves[Roles < 0 ? 0 : Roles]
                 : Roles == row_axis  ? row
                 : Roles == key_axis  ? key
                 : Roles == unit_axis ? 0
                                      : other),
     ...);
  }
};

#endif

}  // namespace einloom::detail::gpu::attention
