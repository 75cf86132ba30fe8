// Chooses the bodies of a program's cooperative kernel, from the plan alone. Only a nest that has a neighbour
// to join is compiled a second time, and equal bodies are compiled once.
#pragma once

#include <type_traits>
#include <utility>

#include <einloom/cuda/launchers.hpp>
#include <einloom/cuda/subprogram/kernel.hpp>
#include <einloom/cuda/subprogram/product_form.hpp>
#include <einloom/cuda/subprogram/steps.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// Where a stage runs, if its nest joins a subprogram. Those of a pipeline are alone unless it is in tiles.
enum class joining : std::uint8_t { never, alone, fused };

template <class Program, id Stage>
constexpr joining joining_of() {
  constexpr stage own = Program::value.stages[Stage];
  constexpr list_range stages = Program::value.nests[own.nest].stages;
  if constexpr (own.kind == body::opaque || own.scatters || own.running != reducer::nothing ||
                own.sweep.product.is_given()) {
    return joining::never;
  } else if constexpr (constexpr fusion fused = fusion_of<Program, own.nest>(); fused == fusion::attention) {
    constexpr phase when = attention::nest_source<Program, own.nest>::outline.places[Stage - stages.first];
    return when == phase::during ? joining::fused : joining::alone;
  } else if constexpr (fused == fusion::product || fused == fusion::rows) {
    return joining::fused;
  } else {
    return fused == fusion::scheduled_tiles ? joining::never : joining::alone;
  }
}

template <class Program, id... S>
constexpr bool has_bodies(id n, std::integer_sequence<id, S...>) {
  constexpr joining all[] = {joining_of<Program, S>()...};
  const list_range stages = Program::value.nests[n].stages;
  for (id s = stages.first; s < stages.end(); ++s) {
    if (all[s] == joining::never) return false;
  }
  return true;
}

template <class Program>
constexpr bool has_bodies(id n) {
  return has_bodies<Program>(n, std::make_integer_sequence<id, Program::value.stages.size()>{});
}

/// Whether nest `n` is in a scan all of whose steps may be one launch.
template <class Program>
constexpr bool is_in_joined_scan(id n) {
  const plan& p = Program::value;
  const id r = p.nests[n].within;
  if (r < 0 || !may_join_steps(p, r)) return false;
  for (id other = p.repeats[r].nests.first; other < p.repeats[r].nests.end(); ++other) {
    if (!has_bodies<Program>(other)) return false;
  }
  return true;
}

template <class Program>
constexpr bool is_member(id n) {
  const plan& p = Program::value;
  const auto joins_previous = [&](id later) {
    return later < p.nests.size() && p.nests[later].joined &&
           p.nests[later].within == p.nests[later - 1].within && has_bodies<Program>(later - 1) &&
           has_bodies<Program>(later);
  };
  return joins_previous(n) || joins_previous(n + 1) || is_in_joined_scan<Program>(n);
}

struct no_form {
  using bodies = flat_list<>;
  static constexpr joiner join = nullptr;
};

template <class Program, id Stage>
constexpr auto form_of_stage() {
  constexpr stage own = Program::value.stages[Stage];
  if constexpr (!is_member<Program>(own.nest) || joining_of<Program, Stage>() != joining::alone) {
    return no_form{};
  } else if constexpr (is_product<Program, Stage>()) {
    return product_form<Program, Stage, is_in_joined_scan<Program>(own.nest)>{};
  } else if constexpr (own.folds()) {
    return row_form<chain_source<Program, Stage, 1>>{};
  } else {
    return map_form<stage_of<Program, Stage>>{};
  }
}

template <class Program, id Nest>
constexpr auto form_of_nest() {
  if constexpr (!is_member<Program>(Nest)) {
    return no_form{};
  } else if constexpr (constexpr fusion fused = fusion_of<Program, Nest>(); fused == fusion::product) {
    return product_form<Program, Program::value.nests[Nest].stages.first, is_in_joined_scan<Program>(Nest)>{};
  } else if constexpr (fused == fusion::attention) {
    return attention_form<Program, Nest>{};
  } else if constexpr (fused == fusion::rows) {
    return row_form<nest_chain<Program, Nest>>{};
  } else if constexpr (fused == fusion::tiles && Program::value.nests[Nest].stages.count > 1) {
    return pipeline_form<Program, Nest>{};
  } else {
    return no_form{};
  }
}

template <class... Body>
struct body_set {
  static constexpr const char* tags[] = {&tag_of<Body>..., nullptr};
  using list = flat_list<Body...>;

  constexpr body_set operator+(flat_list<>) const { return {}; }
  template <class First, class... Rest>
  constexpr auto operator+(flat_list<First, Rest...>) const {
    return std::conditional_t<(std::is_same_v<First, Body> || ...), body_set, body_set<Body..., First>>{} +
           flat_list<Rest...>{};
  }
};

/// A form has one piece or two, and two of one body at most.
template <class... Body>
constexpr index_t argument_bytes_of(flat_list<Body...>) {
  index_t most = 0;
  ((most = larger(most, round_up(sizeof(typename Body::arguments), 16))), ...);
  return 2 * most;
}

template <class Program, class Stages, class Nests>
struct subprogram_members;

template <class Program, id... S, id... N>
struct subprogram_members<Program, std::integer_sequence<id, S...>, std::integer_sequence<id, N...>> {
  template <id Stage>
  using stage_form = decltype(form_of_stage<Program, Stage>());
  template <id Nest>
  using nest_form = decltype(form_of_nest<Program, Nest>());

  using stage_bodies = decltype((body_set<>{} + ... + typename stage_form<S>::bodies{}));
  using bodies = decltype((stage_bodies{} + ... + typename nest_form<N>::bodies{}));
  static constexpr index_t piece_bytes = (argument_bytes_of(typename stage_form<S>::bodies{}) + ...) +
                                         (argument_bytes_of(typename nest_form<N>::bodies{}) + ...);
  static constexpr bool repeats = (is_in_joined_scan<Program>(N) || ...);
  static constexpr int bytes = static_cast<int>(smaller<index_t>(
      piece_bytes + (repeats ? Program::value.accesses.size() * index_t{2 * sizeof(relocation)} : 0),
      most_subprogram_bytes));
  using launcher = subprogram_launcher<typename bodies::list, bytes, repeats>;

  static constexpr joiner stages[] = {stage_form<S>::join...};
  static constexpr joiner nests[] = {nest_form<N>::join...};
  static constexpr subprogram_table table{
      stages, nests, bodies::tags, bytes, repeats, &launcher::resident_blocks, &launcher::launch};
};

template <class Program>
constexpr bool has_members() {
  for (id n = 0; n < Program::value.nests.size(); ++n) {
    if (is_member<Program>(n)) return true;
  }
  return false;
}

template <class Program>
constexpr const subprogram_table* subprograms_of() {
  if constexpr (has_members<Program>()) {
    return &subprogram_members<Program, std::make_integer_sequence<id, Program::value.stages.size()>,
                               std::make_integer_sequence<id, Program::value.nests.size()>>::table;
  } else {
    return nullptr;
  }
}

}  // namespace einloom::detail::gpu

#endif
