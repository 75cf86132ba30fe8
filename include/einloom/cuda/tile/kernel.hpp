// One kernel for a nest of maps and short folds. A block takes a tile, fetches the stencils' operands with
// their halos, and runs the stages in turn, with their scratch in shared memory.
#pragma once

#include <einloom/cuda/launch.hpp>
#include <einloom/cuda/tile/sweep.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::tiled {

template <class Nest, class = std::make_index_sequence<Nest::stage_count>,
          class = std::make_index_sequence<Nest::area_count>>
struct tile_arguments;

template <class Nest, std::size_t... S, std::size_t... A>
struct tile_arguments<Nest, std::index_sequence<S...>, std::index_sequence<A...>>
    : cell<S, sweep_arguments<typename Nest::template stage_at<S>, Nest::loops>>... {
  using view = tile_view<Nest::loops, Nest::width>;

  area_arguments<Nest::loops, Nest::width> areas[Nest::area_count + 1];
  divisor<narrow> knowns[std::size_t{Nest::knowns} + 1], counts[std::size_t{Nest::loops}];

  /// Returns the most patches that a stage has, or `tile_threads` if one has none.
  narrow describe(const tile_geometry& shape) {
    narrow most = 0;
    const auto describe_stage = [&](auto& to, id s) {
      to.operands = {shape.run, shape.run.whole_stage(shape.own.stages.first + s)};
      to.swept.describe(shape, s);
      most = larger(most, to.swept.patches == 0 ? tile_threads : to.swept.patches);
    };
    (describe_stage(register_at<S>(*this), id{S}), ...);
    for (id a = 0; a < shape.outline.areas.size(); ++a) areas[a].describe(shape, a);
    for (int k = 0; k < Nest::knowns; ++k) knowns[k] = shape.run.bound.values[shape.outline.knowns[k]];
    for (int k = 0; k < shape.own.loops.count; ++k) counts[k] = shape.counts[k];
    return most;
  }

  EINLOOM_DEVICE void run(unsigned tile) const {
    view block{areas, knowns, {}};
    auto rest = static_cast<narrow>(tile);
    EINLOOM_DEVICE_UNROLL
    for (int k = Nest::loops - 1; k >= 0; --k) {
      const narrow next = k == 0 ? 0 : counts[k].quotient(rest);
      block.tile[k] = rest - next * counts[k].value;
      rest = next;
    }
    if constexpr (has_areas<area_kind::fetched, 0>) {
      copy_areas<area_kind::fetched, 0>(block);
      commit_copies();
      wait_for_copies<0>();
      __syncthreads();
    }
    (run_stage<S>(block), ...);
  }

 private:
  template <area_kind Kind, id Stage, class Area>
  static constexpr bool is_among = Area::kind == Kind&& Area::stage == Stage;
  template <area_kind Kind, id Stage>
  static constexpr bool has_areas = (is_among<Kind, Stage, typename Nest::template area_at<A>> || ...);

  template <area_kind Kind, id Stage, std::size_t Number>
  EINLOOM_DEVICE void copy_area([[maybe_unused]] const view& block) const {
    using home = typename Nest::template area_at<Number>;
    if constexpr (is_among<Kind, Stage, home>) home::copy(areas[Number], block.tile);
  }
  template <area_kind Kind, id Stage>
  EINLOOM_DEVICE void copy_areas([[maybe_unused]] const view& block) const {
    (copy_area<Kind, Stage, A>(block), ...);
  }

  template <std::size_t Number>
  EINLOOM_DEVICE void run_stage(const view& block) const {
    using own = typename Nest::template stage_at<Number>;
    constexpr id s = id{Number};
    const cell<Number, sweep_arguments<own, Nest::loops>>& given = *this;
    sweep<own, Nest::loops, view>(given.item, block).run();
    const bool staged =
        ((is_among<area_kind::staged, s, typename Nest::template area_at<A>> && areas[A].rows != 0) || ...);
    if (Number + 1 < Nest::stage_count || staged) __syncthreads();
    if (staged) copy_areas<area_kind::staged, s>(block);
  }
};

template <class Nest>
__global__ void __launch_bounds__(Nest::threads != 0 ? Nest::threads : tile_threads, Nest::blocks)
    tile_kernel(const __grid_constant__ tile_arguments<Nest> given) {
  given.run(blockIdx.x);
}

template <class Nest>
void launch_tiles(tile_geometry& shape, const bound_nest& bound) {
  shape.find_interiors();
  const index_t bytes = settle(shape, bound);
  tile_arguments<Nest> given{};
  const index_t patches = given.describe(shape);
  const index_t evenly = round_up(divide_up(patches, divide_up(patches, tile_threads)), warp_size);
  const int threads =
      Nest::threads != 0 ? Nest::threads : static_cast<int>(larger<index_t>(evenly, 2 * warp_size));
  launch(tile_kernel<typename unaliased<Nest>::type>, {bound.tile_count, threads, bytes}, shape.run.stream,
         given);
}

template <class Program, id Nest>
struct tile_launcher {
  using flat = tiles_of<Program, Nest>;

  /// The geometry is found again at each launch, as a binding has no room for it.
  struct room {
    stage_geometry stages[flat::stage_count];
    area_geometry areas[flat::area_count + 1];

    tile_geometry geometry(const execution& run) {
      return {run, Nest, tile_source<Program, Nest>::outline, stages, areas};
    }
  };

  static index_t bind(execution& run, id) {
    room kept;
    tile_geometry shape = kept.geometry(run);
    return tile_chooser(shape, run.bound.nests[Nest]).choose() ? 0 : none;
  }
  static void launch(const execution& run, id) {
    room kept;
    tile_geometry shape = kept.geometry(run);
    launch_tiles<flat>(shape, run.bound.nests[Nest]);
  }

  static constexpr nest_launcher make() {
    if constexpr (sizeof(tile_arguments<flat>) <= most_argument_bytes) {
      return {&bind, &launch};
    } else {
      return {};
    }
  }
};

}  // namespace einloom::detail::gpu::tiled

#endif
