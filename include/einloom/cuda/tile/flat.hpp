// The outline of a nest as one flat type, which is all that the tile kernel is a template of.
#pragma once

#include <einloom/cuda/tile/areas.hpp>
#include <einloom/cuda/tile/choice.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu::tiled {

template <int... Numbers>
struct numbers {};

/// How an access is served, where that is not by `machine` itself.
enum class service : std::uint8_t {
  memory,
  shared,   ///< from or to its area
  wrapped,  ///< from its area, in patches only
  truth,    ///< a mask that holds in every patch
  across,   ///< one element of global memory for all of a strand
};

/// `Picks` has, for each strand and lane of a patch, an element of the family's pieces.
template <service How, id AreaNumber, class Area, class Guard, class Coordinates, id Family, class Picks>
struct flat_use {
  static constexpr service how = How;
  static constexpr id area_number = AreaNumber, family = Family;
  using area = Area;
  using guard = Guard;
  using coordinates = Coordinates;
  using picks = Picks;
};

template <id AreaNumber, class Area, int Unit, int Pieces, class Cores, class Table>
struct flat_family {
  static constexpr id area_number = AreaNumber;
  static constexpr int unit = Unit, pieces = Pieces;
  using area = Area;
  using cores = Cores;
  using table = Table;
};

template <int Axis, int Run, int Groups, int Bunch>
struct flat_side {
  static constexpr int axis = Axis, run = Run, groups = Groups, bunch = Bunch, span = Run * Groups * Bunch;
};

template <class Flat, class Rows, class Columns, class Families, class... Uses>
struct tile_stage {
  using flat = Flat;
  using rows = Rows;
  using columns = Columns;
  using families = Families;
  template <std::size_t Slot>
  using use = typename nth_type<static_cast<int>(Slot), Uses...>::type;
  static constexpr int strands = Rows::run * Rows::groups * Columns::groups;
  static constexpr bool folds = Flat::code::count(code_kind::fold) != 0;
};

/// `Threads` is 0 unless a schedule gives it. `Blocks` are to fit the registers of a multiprocessor.
template <int Loops, int Width, int Knowns, int Threads, int Blocks, class Areas, class Stages>
struct flat_tiles;

template <int Loops, int Width, int Knowns, int Threads, int Blocks, class... Areas, class... Stages>
struct flat_tiles<Loops, Width, Knowns, Threads, Blocks, flat_list<Areas...>, flat_list<Stages...>> {
  static constexpr int loops = Loops, width = Width, knowns = Knowns, threads = Threads, blocks = Blocks;
  static constexpr std::size_t area_count = sizeof...(Areas), stage_count = sizeof...(Stages);
  template <std::size_t A>
  using area_at = typename nth_type<static_cast<int>(A), Areas...>::type;
  template <std::size_t S>
  using stage_at = typename nth_type<static_cast<int>(S), Stages...>::type;
};

template <class Program, id Nest>
struct outline_step {
  static constexpr id room = 2 * accesses_of(Program::value, Program::value.nests[Nest]).count;
  static constexpr tile_outline make() { return outliner(Program::value, Program::value.nests[Nest]).make(); }
};

template <class Program, id Nest>
struct tile_source {
  static constexpr const auto& p = Program::value;
  static constexpr const auto& outline = compact<outline_step<Program, Nest>>;
  static constexpr nest own = p.nests[Nest];

  static constexpr const id* areas_of(id s) {
    return outline.area_of.begin() +
           (p.stages[own.stages.first + s].accesses.first - accesses_of(p, own).first);
  }

  static constexpr service service_of(id s, id slot) {
    const stage& current = p.stages[own.stages.first + s];
    const access& used = p.accesses[current.accesses.first + slot];
    if (areas_of(s)[slot] != none) return wraps_operand(p, used) ? service::wrapped : service::shared;
    if (slot >= current.read_count) return service::memory;
    if (used.buffer != none) {
      const int columns = outline.patches[s].columns.axis;
      const bool moves = columns != none && has(p.axes_of(p.tuples[used.index]), columns);
      return p.is_regular(used) && !moves ? service::across : service::memory;
    }
    for (id other = 0; other < current.read_count && used.type == dtype::boolean; ++other) {
      if (areas_of(s)[other] != none &&
          implies(p, p.accesses[current.accesses.first + other].guard, p.tuples[used.index][0]))
        return service::truth;
    }
    return service::memory;
  }

  template <id A>
  static constexpr auto area_at() {
    constexpr area each = outline.areas[A];
    constexpr plan_buffer buffer = p.buffers[each.buffer];
    return flat_area<each.kind, buffer.type, p.tuples[buffer.shape].size, inner_axis_of(p, each.buffer),
                     each.first_stage>{};
  }

  template <id Access, bool Core, int... D>
  static constexpr auto spell_coordinates(std::integer_sequence<int, D...>) {
    return flat_list<
        decltype(spell_in_nest<tile_source, p.tuples[p.accesses[Access].index][D], Core>())...>{};
  }
  template <id Access, bool Core>
  static constexpr auto coordinates_at() {
    return spell_coordinates<Access, Core>(
        std::make_integer_sequence<int, p.tuples[p.accesses[Access].index].size>{});
  }

  template <id S>
  struct piece_step {
    static constexpr id room = 32 * p.stages[own.stages.first + S].read_count;
    static constexpr patch_pieces make() {
      return piece_finder(p, p.stages[own.stages.first + S], outline.patches[S], areas_of(S)).find();
    }
  };

  template <id S, id First, int... K>
  static constexpr auto picks_from(std::integer_sequence<int, K...>) {
    return numbers<frozen<piece_step<S>>.picks[First + K]...>{};
  }
  template <id S, id First, int... K>
  static constexpr auto table_from(std::integer_sequence<int, K...>) {
    return numbers<frozen<piece_step<S>>.table[First + K]...>{};
  }

  template <id S, id Slot>
  static constexpr auto use_at() {
    constexpr id found = areas_of(S)[Slot], a = p.stages[own.stages.first + S].accesses.first + Slot;
    if constexpr (found == none) {
      return flat_use<service_of(S, Slot), none, void, void, void, none, void>{};
    } else {
      constexpr const auto& pieces = frozen<piece_step<S>>;
      constexpr id f = Slot < pieces.family_of.size() ? pieces.family_of[Slot] : none;
      constexpr int points = f == none ? 0 : outline.patches[S].strands() * outline.patches[S].columns.run;
      return flat_use<service_of(S, Slot), found, decltype(area_at<found>()),
                      decltype(spell_in_nest<tile_source, p.accesses[a].guard>()),
                      decltype(coordinates_at<a, false>()), f,
                      decltype(picks_from<S, Slot * points>(std::make_integer_sequence<int, points>{}))>{};
    }
  }

  template <id S, id F>
  static constexpr auto family_at() {
    constexpr family each = frozen<piece_step<S>>.families[F];
    constexpr id found = areas_of(S)[each.slot],
                 a = p.stages[own.stages.first + S].accesses.first + each.slot;
    return flat_family<
        found, decltype(area_at<found>()), each.unit, each.pieces, decltype(coordinates_at<a, true>()),
        decltype(table_from<S, each.table.first>(std::make_integer_sequence<int, each.table.count>{}))>{};
  }

  template <id S, id... F, id... Slot>
  static constexpr auto spell_stage(std::integer_sequence<id, F...>, std::integer_sequence<id, Slot...>) {
    constexpr patch_side rows = outline.patches[S].rows, columns = outline.patches[S].columns;
    return tile_stage<stage_of<Program, own.stages.first + S>,
                      flat_side<rows.axis, rows.run, rows.groups, rows.bunch>,
                      flat_side<columns.axis, columns.run, columns.groups, columns.bunch>,
                      flat_list<decltype(family_at<S, F>())...>, decltype(use_at<S, Slot>())...>{};
  }
  template <id S>
  static constexpr auto stage_at() {
    return spell_stage<S>(std::make_integer_sequence<id, frozen<piece_step<S>>.families.size()>{},
                          std::make_integer_sequence<id, p.stages[own.stages.first + S].accesses.count>{});
  }

  static constexpr int greatest_rank() {
    int width = 1;
    for (const area& each : outline.areas) width = larger(width, p.tuples[p.buffers[each.buffer].shape].size);
    return width;
  }

  template <id... A, id... S>
  static constexpr auto spell(std::integer_sequence<id, A...>, std::integer_sequence<id, S...>) {
    constexpr index_t most_threads = 1024;
    return flat_tiles<larger(own.loops.count, 1), greatest_rank(), outline.knowns.size(),
                      static_cast<int>(smaller(scheduled_threads(p, own), most_threads)),
                      resident_blocks(p, own), flat_list<decltype(area_at<A>())...>,
                      flat_list<decltype(stage_at<S>())...>>{};
  }
};

template <class Program, id Nest>
using tiles_of = decltype(tile_source<Program, Nest>::spell(
    std::make_integer_sequence<id, tile_source<Program, Nest>::outline.areas.size()>{},
    std::make_integer_sequence<id, Program::value.nests[Nest].stages.count>{}));

}  // namespace einloom::detail::gpu::tiled

#endif
