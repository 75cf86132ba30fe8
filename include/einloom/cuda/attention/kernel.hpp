// One kernel for a softmax between two contractions. A block takes some rows, and walks along the keys a
// chunk at a time, so no scores leave the registers. Values arrive during the first product, and keys during
// the second.
//
// A depth longer than a panel's side is taken in parts. So are the columns, by blocks that each find the
// scores.
#pragma once

#include <einloom/cuda/attention/panels.hpp>
#include <einloom/cuda/attention/rows.hpp>
#include <einloom/cuda/launch.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::attention {

struct key_range {
  narrow first, last;
};

/// The keys that any of `count` rows may see. It is never empty.
template <class Nest>
EINLOOM_DEVICE key_range unmasked_keys(const block_place<Nest>& place, [[maybe_unused]] narrow first_row,
                                       [[maybe_unused]] int count) {
  using range = typename Nest::range;
  const narrow last = place.given.keys - 1;
  if constexpr (range::step == none) {
    return {0, last};
  } else {
    key_range all{last, std::is_void_v<typename range::end> ? last : 0};
    EINLOOM_DEVICE_LOOP
    for (int r = lane_number(); r < count; r += warp_size) {
      narrow point[std::size_t{Nest::template step_at<std::size_t{range::step}>::flat::width}];
      place.template aim<std::size_t{range::step}>(point, first_row + r, 0, 0);
      all.first = smaller(all.first, larger(range::begin::at(point, place.given.knowns), 0));
      if constexpr (!std::is_void_v<typename range::end>)
        all.last = larger(all.last, smaller(range::end::at(point, place.given.knowns) - 1, last));
    }
    EINLOOM_DEVICE_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      all = {smaller(all.first, __shfl_xor_sync(~0U, all.first, distance)),
             larger(all.last, __shfl_xor_sync(~0U, all.last, distance))};
    }
    return {__shfl_sync(~0U, all.first, 0), __shfl_sync(~0U, larger(all.first, all.last), 0)};
  }
}

EINLOOM_DEVICE void wait_for_panels() {
  commit_copies();
  wait_for_copies<0>();
  __syncthreads();
}

template <class Nest, class Layout>
EINLOOM_DEVICE void attend(const nest_arguments<Nest>& given, unsigned block) {
  using element = register_type<typename Layout::element>;
  constexpr int side = Layout::side, chunk = Layout::chunk;
  // After a shuffle from one lane, the compiler knows that a warp takes its branches together.
  const int warp = __shfl_sync(~0U, static_cast<int>(threadIdx.x / warp_size), 0);
  const int height = static_cast<int>(blockDim.x / warp_size) * Layout::warp_rows;

  block_place<Nest> place{given, {}};
  auto rest = static_cast<narrow>(block);
  const auto take = [&](const divisor<narrow>& count) {
    const narrow all = rest;
    rest = count.quotient(all);
    return all - rest * count.value;
  };
  // Under a causal mask the last rows take longest, so they start first.
  const narrow first_row = (given.row_tiles.value - 1 - take(given.row_tiles)) * height;
  const narrow first_column = take(given.column_tiles) * side;
  EINLOOM_DEVICE_UNROLL
  for (int k = Nest::loops - 1; k >= 0; --k) place.batch[k] = take(given.batch[k]);

  element* const key_panel = reinterpret_cast<element*>(shared_memory());
  element *const value_panel = key_panel + chunk * Layout::pitch, *const query_panel =
                                                                      value_panel + chunk * Layout::pitch;
  std::byte* const own =
      reinterpret_cast<std::byte*>(query_panel + height * Layout::pitch) + warp * Layout::warp_bytes;
  const panel_filler<Nest, Layout, queries> query_filler(place);
  const panel_filler<Nest, Layout, keys> key_filler(place);
  const panel_filler<Nest, Layout, values> value_filler(place);

  const key_range seen = unmasked_keys(place, first_row, smaller(height, given.rows - first_row));
  const int width = smaller(given.columns - first_column, int{side});
  const bool works = first_row + warp * Layout::warp_rows < given.rows;
  thread_rows<Nest, Layout> rows(place, first_row + warp * Layout::warp_rows, first_column);

  // The first turn only fetches. Each later one takes the part of a chunk that starts at `depth`.
  narrow key = seen.first - chunk, depth = given.depth;
  EINLOOM_DEVICE_LOOP
  for (;;) {
    const bool started = key >= seen.first, completes = depth + side >= given.depth;
    if (started) {
      wait_for_panels();
      if (completes) value_filler.fill(value_panel, key, chunk, seen.last, first_column, width);
      if (works)
        Layout::add_scores(rows.scores(), query_panel + warp * Layout::warp_rows * Layout::pitch, key_panel,
                           smaller(given.depth - depth, int{side}));
      wait_for_panels();
    }
    const narrow next_key = completes ? key + chunk : key;
    depth = completes ? 0 : depth + side;
    if (next_key <= seen.last) {
      const int part = smaller(given.depth - depth, int{side});
      if (!started || given.depth > side)
        query_filler.fill(query_panel, first_row, height, given.rows - 1, depth, part);
      key_filler.fill(key_panel, next_key, chunk, seen.last, depth, part);
    }
    if (started && completes && works) {
      const auto scale = query_filler.scale() * key_filler.scale();
      EINLOOM_DEVICE_UNROLL
      for (auto& score : rows.scores().at) score *= scale;
      // Beside the tensor cores, the checks of a chunk's end would take a good part of the time.
      const bool whole = sizeof(element) == 2 && key + chunk <= seen.last + 1 && given.contiguous;
      const auto found = whole ? rows.weigh(key, seen.last, true) : rows.weigh(key, seen.last, false);
      Layout::add_totals(rows.totals(), found, value_panel, width, own);
      rows.scores() = {};
    }
    key = next_key;
    if (key > seen.last) break;
  }
  if (!works) return;
  Layout::finish(rows.totals(), width);
  rows.finish();
}

template <class Nest, class Layout>
__global__ void __launch_bounds__(Layout::most_warps* warp_size, Layout::fewest_blocks)
    attention_kernel(const __grid_constant__ nest_arguments<Nest> given) {
  attend<Nest, Layout>(given, blockIdx.x);
}

template <class Nest>
nest_arguments<Nest> arguments_for(const execution& run, id n, const nest_outline& outline,
                                   const nest_sizes& sizes, const layout_sizes& layout, int warps) {
  nest_arguments<Nest> given{};
  given.describe(run, n, outline, sizes);
  given.row_tiles = divide_up(sizes.rows, warps * layout.warp_rows);
  given.column_tiles = divide_up(sizes.columns, layout.side);
  return given;
}

template <class Nest, class Layout>
void launch_layout(const execution& run, id n, const nest_outline& outline, const nest_sizes& sizes) {
  constexpr layout_sizes layout = sizes_of<Layout>();
  const int warps = sizes.warps(layout, run.limits);
  launch(attention_kernel<typename unaliased<Nest>::type, typename unaliased<Layout>::type>,
         {sizes.blocks(layout, warps), warps * warp_size, layout.shared_bytes(warps)}, run.stream,
         arguments_for<Nest>(run, n, outline, sizes, layout, warps));
}

template <class Program, id Nest>
struct attention_launcher {
  using flat = flat_nest_of<Program, Nest>;
  using small = layout_for<typename flat::panel, 64>;
  using large = layout_for<typename flat::panel, sizeof(typename flat::panel) == 8 ? 64 : 128>;
  static constexpr const auto& outline = nest_source<Program, Nest>::outline;

  static bool is_large(const execution& run, const nest_sizes& sizes) {
    return larger(sizes.depth, sizes.columns) > small::side &&
           sizes_of<large>().shared_bytes(4) <= run.limits.shared_per_block;
  }

  static index_t bind(execution& run, id) {
    const nest_sizes sizes(run, Nest, outline);
    if (!suits(run, Nest, outline, sizes, is_large(run, sizes) ? sizes_of<large>() : sizes_of<small>()))
      return none;
    // Even with one chunk, other blocks still read while one writes.
    run.bound.nests[Nest].chunk_extent = larger<index_t>(sizes.keys, 2);
    return 0;
  }

  static void launch(const execution& run, id) {
    const nest_sizes sizes(run, Nest, outline);
    (is_large(run, sizes) ? launch_layout<flat, large> : launch_layout<flat, small>)(run, Nest, outline,
                                                                                     sizes);
  }

  static constexpr nest_launcher make() { return {&bind, &launch, outline.places.begin()}; }
};

}  // namespace einloom::detail::gpu::attention

#endif
