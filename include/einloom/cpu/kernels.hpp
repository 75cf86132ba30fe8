// Compiles a plan: the one place where its stages become types, and so functions.
#pragma once

#include <cstddef>
#include <utility>

#include <einloom/cpu/boundary.hpp>
#include <einloom/cpu/caches.hpp>
#include <einloom/cpu/chunks.hpp>
#include <einloom/cpu/contract/compile.hpp>
#include <einloom/cpu/copy.hpp>
#include <einloom/cpu/drive_fold.hpp>
#include <einloom/cpu/drive_map.hpp>
#include <einloom/cpu/drive_padding.hpp>
#include <einloom/cpu/drive_registers.hpp>
#include <einloom/cpu/fold_body.hpp>
#include <einloom/cpu/opaque.hpp>
#include <einloom/cpu/register_body.hpp>
#include <einloom/cpu/scatter_body.hpp>
#include <einloom/cpu/subprograms.hpp>
#include <einloom/cpu/tiles.hpp>
#include <einloom/cpu/unrolled_map.hpp>
#include <einloom/graph/opaque_forms.hpp>

namespace einloom::detail {

template <word Word, class Form>
constexpr void add_reduction([[maybe_unused]] reduction_kernels*& next) {
  if constexpr (decoded<Word>::kind == code_kind::fold) {
    using how = typename register_for<Form, Word>::reduction_type;
    *next++ = {&merge_states<how, Form::lanes>, &finish_states<how, Form>};
  }
}

template <class Code, class Target>
struct reduction_table {
  reduction_kernels at[Code::count(code_kind::fold)]{};

  constexpr reduction_table() {
    constexpr std::size_t tail = smaller(Code::size, std::size_t{max_writes});
    reduction_kernels* next = at;
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      (add_reduction<Code::words[Code::size - tail + K], form_for<Code, Target>>(next), ...);
    }
    (std::make_index_sequence<tail>{});
  }
};

template <class Code, class Target>
inline constexpr reduction_table<Code, Target> reductions_of;

template <class Code, class Target, reducer Running, bool Margins = false>
constexpr stage_kernels compile_stage() {
  constexpr int lanes = form_for<Code, Target>::lanes;
  if constexpr (Code::count(code_kind::fold) != 0) {
    // A lane's error grows with its steps, and a deviation's also with the distance from its shift.
    constexpr int steps = summary_of<Code>.deviates ? 32 : 128;
    return {drive_fold,
            entry_point<Code, &fold_along<Code, Target, Margins>>(),
            entry_point<Code, &fold_across<Code, Target>>(),
            reductions_of<Code, Target>.at,
            nullptr,
            lanes,
            smaller(steps * accumulators<Code>, 4 * steps) * lanes,
            steps};
  } else if constexpr (Running != reducer::nothing) {
    using T = typename decoded<Code::words[Code::size - 1]>::type;
    return {drive_scan,
            map_body<Code, Target>,
            nullptr,
            nullptr,
            &scan_lines < Running == reducer::sum ? op::add : op::multiply,
            T,
            Target >
            , lanes, 0, 0};
  } else {
    return {drive_map, map_body<Code, Target, plain_stepper<Code, form_for<Code, Target>, Margins>>,
            nullptr,   nullptr,
            nullptr,   lanes,
            0,         0};
  }
}

/// The fold keeps its ordinary bodies too, for a nest that turns out to be ragged.
constexpr void use_register_tile(stage_kernels& kernels, const register_kernel& tile) {
  kernels.drive = drive_registers;
  kernels.tile = &tile;
  kernels.tile_bytes = register_fold_bytes;
}

constexpr bool is_plain_map(const stage& s) {
  return s.kind == body::map && s.running == reducer::nothing && !s.scatters;
}

/// Whether a stage may have reads with boundary rules, and may take the columns of a row out of order.
constexpr bool takes_margins(const plan& p, const stage& s) {
  bool irregular = false;
  for (id a = s.accesses.first; a < s.accesses.end(); ++a) {
    if (a >= s.accesses.first + s.read_count && p.writer_of(s, a).how > reducer::max) return false;
    irregular = irregular || !p.is_regular(p.accesses[a]);
  }
  return irregular && s.kind != body::contract && s.running == reducer::nothing && !s.has_range() &&
         !s.scatters;
}

constexpr void use_margins(stage_kernels& kernels, const stage& s) {
  kernels.run_with_margins = run_with_margins;
  if (s.kind == body::map) kernels.drive = drive_bounded_map;
}

template <class Code, register_shape Shape, class Target>
constexpr stage_kernels compile_fold() {
  stage_kernels kernels = compile_stage<Code, Target, reducer::nothing>();
  if constexpr (Shape.rows != 0) use_register_tile(kernels, register_kernel_of<Code, Shape, Target>);
  return kernels;
}

template <class Code, register_shape Shape, class Target>
inline constexpr stage_kernels unmasked_kernels = compile_fold<unmasked_code<Code>, Shape, Target>();

template <word Word, class Target>
constexpr auto carry_for() -> void (*)(const carry_line&) {
  using own = decoded<Word>;
  if constexpr (own::kind == code_kind::fold) return &carry_results<own::how, typename own::type, Target>;
  return nullptr;
}

template <class Code, class Target, std::size_t... Write>
inline constexpr void (*carry_kernels[])(const carry_line&) = {
    carry_for<Code::words[Code::size - sizeof...(Write) + Write], Target>()...};

template <class Code, class Target, std::size_t... Write>
constexpr auto carries_of(std::index_sequence<Write...>) {
  return carry_kernels<Code, Target, Write...>;
}

template <class Program, id Stage, class Target>
constexpr stage_kernels kernels_for_stage() {
#ifdef __CUDA_ARCH__
  // nvcc's pass for the device has no use for these, and would refuse the reducers on SIMD types.
  return {};
#else
  using own_code = code_of<Program, Stage>;
  constexpr stage own = Program::value.stages[Stage];
  constexpr std::make_integer_sequence<id, own.accesses.count> accesses;
  stage_kernels kernels{drive_map, nullptr, nullptr, nullptr, nullptr, form_for<own_code, Target>::lanes,
                        0,         0};
  if constexpr (is_plain_map(own) && own.sweep.vectors != 0) {
    kernels.along = unrolled_map_body<Program, Stage, Target, 1>(accesses);
  } else {
    kernels = compile_stage<own_code, Target, own.running, takes_margins(Program::value, own)>();
  }
  if constexpr (is_plain_map(own) && own.sweep.jam > 1)
    kernels.across = unrolled_map_body<Program, Stage, Target, own.sweep.jam>(accesses);
  if constexpr (takes_margins(Program::value, own)) use_margins(kernels, own);
  if constexpr (only_pads(Program::value, own)) kernels.drive = drive_padding;
  if constexpr (frame_of(Program::value, own).mask != none) kernels.drive = drive_framed_map;
  if constexpr (constexpr register_shape shape = register_shape_of(Program::value, own); shape.rows != 0)
    use_register_tile(kernels, register_kernel_of<own_code, shape, Target>);
  if constexpr (own.scatters) {
    constexpr access write = Program::value.accesses[own.accesses.end() - 1];
    using index = type_of<Program::value.accesses[own.accesses.first + write.lookups[0]].type>;
    use_scatter(kernels, scatter_kernels_of<type_of<write.type>, index, Target>);
  }
  if constexpr (own.kind == body::contract) contracting::use_product<own_code, Target>(kernels);
  if constexpr (own.carries())
    kernels.carries = carries_of<own_code, Target>(
        std::make_index_sequence<std::size_t{own.accesses.count - own.read_count}>{});
  if constexpr (own.mask != none)
    kernels.unmasked = &unmasked_kernels<own_code, register_shape_of(Program::value, own), Target>;
  return kernels;
#endif
}

template <class Program, id Stage, class Target>
requires(Program::value.stages[Stage].kind == body::opaque) constexpr stage_kernels kernels_for_stage() {
  stage_kernels kernels{};
  using forms = forms_for<Program, Stage>;
  if constexpr (forms::wants_team) {
    kernels.call_with_team = &call_with_team<forms, Target>;
  } else {
    kernels.call = &forms::template call<host>;
  }
  return kernels;
}

template <class Program, class Target, class = std::make_integer_sequence<id, Program::value.stages.size()>>
struct stage_table;

template <class Program, class Target, id... S>
struct stage_table<Program, Target, std::integer_sequence<id, S...>> {
  static constexpr stage_kernels at[] = {kernels_for_stage<Program, S, Target>()...};
};

/// Which parts of the driver a plan can reach.
struct driver_needs {
  unsigned sizes = 0;
  bool irregular = false, frames = false, tiles = false;
  bool tiled_contractions = false, chunks = false;
  bool opaque = false;
  bool several_nests = false, several_temporaries = false;
  bool bent = false;  ///< a factor is not affine, which alone is not `irregular`
};

constexpr driver_needs needs_of(const plan& p) {
  driver_needs needs;
  needs.several_nests = p.nests.size() > 1 || !p.repeats.empty();
  needs.several_temporaries = p.count_of(buffer_kind::temporary) > 1;
  for (const stage& s : p.stages) {
    needs.frames = needs.frames || frame_of(p, s).mask != none;
    for (id k = s.accesses.first; k < s.accesses.end(); ++k) {
      const access& a = p.accesses[k];
      const bool is_factor =
          s.kind == body::contract && a.buffer != none && a.guard == one && a.looked_up == 0;
      needs.sizes |= static_cast<unsigned>(size_of(a.type));
      if (!p.is_regular(a)) (is_factor ? needs.bent : needs.irregular) = true;
    }
  }
  for (const nest& n : p.nests) {
    needs.tiles = needs.tiles || needs_tiles(p, n);
    needs.tiled_contractions = needs.tiled_contractions || (needs_tiles(p, n) && has_contraction(p, n));
    needs.chunks = needs.chunks || n.chunk_extent != none;
    needs.opaque = needs.opaque || p.stages[n.stages.first].kind == body::opaque;
  }
  return needs;
}

template <int Size, unsigned Sizes, bool Irregular, class Target>
constexpr movers movers_if() {
  movers found{};
  if constexpr ((Sizes & Size) != 0) {
    found = {&copier<Size, Target>::copy, &copier<Size, Target>::spread, nullptr};
    if constexpr (Irregular) found.pick = &copier<Size, Target>::pick;
  }
  return found;
}

template <driver_needs Needs, class Target>
constexpr kernel_table make_kernel_table(const stage_kernels* stages) {
  kernel_table table{.stages = stages,
                     .by_size = {movers_if<1, Needs.sizes, Needs.irregular, Target>(),
                                 movers_if<2, Needs.sizes, Needs.irregular, Target>(),
                                 movers_if<4, Needs.sizes, Needs.irregular, Target>(),
                                 movers_if<8, Needs.sizes, Needs.irregular, Target>(),
                                 movers_if<16, Needs.sizes, Needs.irregular, Target>()},
                     .fence = &streaming_fence<Target>,
                     .run_team = &run_team<Target>,
                     .register_bytes = register_bytes<Target>};
  if constexpr (Needs.several_temporaries) {
    table.plan_memory = plan_memory<true>;
  } else {
    table.plan_memory = stack_arena;
  }
  if constexpr (Needs.several_nests) {
    table.run_subprograms = run_subprograms;
    table.keep_crew = keep_crew<Target>;
    table.run_crew = run_crew<Target>;
  }
  if constexpr (Needs.irregular) {
    table.read_irregular = read_irregular;
    table.find_interior = find_interior;
  } else if constexpr (Needs.bent) {
    table.read_irregular = read_bent;
  }
  if constexpr (Needs.frames) table.find_interior = find_framed_interior;
  if constexpr (Needs.tiles) {
    table.bind_tiles = bind_tiles<Needs.tiled_contractions>;
    table.caches = cpu_caches;
    table.share_staging = share_staging;
    table.run_tiles = run_tiles;
  }
  if constexpr (Needs.chunks) {
    table.run_chunks = run_chunks;
    table.carried_bytes = carried_bytes;
  }
  if constexpr (Needs.opaque) {
    table.run_opaque = run_opaque<Target>;
    table.opaque_staging_bytes = opaque_staging_bytes;
    table.bind_teams = bind_teams<Target>;
  }
  return table;
}

template <class Program, class Target, driver_needs Needs = needs_of(Program::value)>
inline constexpr kernel_table kernels_of = make_kernel_table<Needs, Target>(stage_table<Program, Target>::at);

}  // namespace einloom::detail
