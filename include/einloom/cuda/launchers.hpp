// Chooses the kernels of each stage and nest of a program, from the plan alone.
#pragma once

#include <cstdint>
#include <utility>

#include <einloom/cuda/attention/kernel.hpp>
#include <einloom/cuda/contract/launchers.hpp>
#include <einloom/cuda/fold/launch.hpp>

#include <einloom/cuda/map.hpp>
#include <einloom/cuda/opaque.hpp>
#include <einloom/cuda/scatter/launch.hpp>
#include <einloom/cuda/tile/kernel.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

template <class Program, id Stage>
constexpr stage_launcher launcher_of_stage() {
  constexpr stage own = Program::value.stages[Stage];
  if constexpr (is_product<Program, Stage>()) {
    return product_launcher<Program, Stage>();
  } else if constexpr (own.folds() || own.running != reducer::nothing) {
    return fold_launcher<Program, Stage>();
  } else if constexpr (own.scatters) {
    return {&scatter_launcher<Program, Stage>::bind, &scatter_launcher<Program, Stage>::launch_any};
  } else {
    return {nullptr, &launch_map<stage_of<Program, Stage>>};
  }
}

template <class Program, id Stage>
requires(Program::value.stages[Stage].kind == body::opaque) constexpr stage_launcher launcher_of_stage() {
  return opaque_launcher<forms_for<Program, Stage>>();
}

/// Which fused kernel a nest has.
enum class fusion : std::uint8_t { absent, scheduled_tiles, product, attention, rows, tiles };

template <class Program, id Nest>
constexpr fusion fusion_of() {
  if constexpr (Program::value.nests[Nest].bound_to_blocks) {
    return fusion::scheduled_tiles;
  } else if constexpr (is_product_nest<Program, Nest>()) {
    return fusion::product;
  } else if constexpr (attention::is_recognised<Program, Nest>()) {
    return fusion::attention;
  } else if constexpr (is_row_nest<Program, Nest>()) {
    return fusion::rows;
  } else {
    return tiled::suits_tiles(Program::value, Program::value.nests[Nest]) ? fusion::tiles : fusion::absent;
  }
}

template <class Program, id Nest>
constexpr nest_launcher launcher_of_nest() {
  constexpr fusion fused = fusion_of<Program, Nest>();
  if constexpr (fused == fusion::scheduled_tiles) {
    constexpr bool suits = tiled::suits_tiles(Program::value, Program::value.nests[Nest]);
    static_assert(suits,
                  "einloom: a block's tile cannot hold a running sum, a scatter or over 256 reads; give that "
                  "part a name and compute_root");
    if constexpr (suits) return tiled::tile_launcher<Program, Nest>::make();
    return {};
  } else if constexpr (fused == fusion::product) {
    return product_nest_launcher<Program, Nest>();
  } else if constexpr (fused == fusion::attention) {
    return attention::attention_launcher<Program, Nest>::make();
  } else if constexpr (fused == fusion::rows) {
    return row_launcher<Program, Nest>();
  } else if constexpr (fused == fusion::tiles) {
    return tiled::tile_launcher<Program, Nest>::make();
  } else {
    return {};
  }
}

template <class Program, class Stages, class Nests>
struct launchers;

template <class Program, id... S, id... N>
struct launchers<Program, std::integer_sequence<id, S...>, std::integer_sequence<id, N...>> {
  static constexpr stage_launcher stages[] = {launcher_of_stage<Program, S>()...};
  static constexpr nest_launcher nests[] = {launcher_of_nest<Program, N>()...};
  static constexpr const ix* knowns[] = {stage_source<Program, S>::knowns.at...};
};

template <class Program>
using launchers_of = launchers<Program, std::make_integer_sequence<id, Program::value.stages.size()>,
                               std::make_integer_sequence<id, Program::value.nests.size()>>;

}  // namespace einloom::detail::gpu

#endif
