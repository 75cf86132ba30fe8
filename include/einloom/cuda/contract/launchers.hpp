// The kernels that a contraction is compiled with: a small tile and a large one, or the one that its schedule
// gives. Each serves both the stage alone and its nest with the ending.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/cuda/contract/choose.hpp>
#include <einloom/cuda/contract/direct.hpp>
#include <einloom/cuda/contract/mma.hpp>
#include <einloom/cuda/contract/simt.hpp>
#include <einloom/cuda/copy.hpp>
#include <einloom/cuda/fold/launch.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// Calls `start(shape, arguments)` for the tiles, and then for any states or parts that they leave.
template <class Product, class Layout, bool Splits, class Start>
void start_tiles(const product_survey& survey, index_t part_terms, bool fuses, Start start) {
  const execution& run = survey.run;
  const product_grid grid(survey, Layout::rows, Layout::columns, part_terms);
  const index_t parts = divide_up(survey.terms.points, part_terms);
  const ending_arguments<Product> ending(survey, fuses);
  start({grid.blocks, Layout::threads, Layout::template shared_bytes<Product>()},
        product_arguments<Product>{{survey, grid, Layout::template fetched_lanes<Product>},
                                   parts == 1 ? ending : ending_arguments<Product>(survey, run.workspace())});
  if constexpr (Product::folds) {
    const index_t rows = survey.sides[row_side].points,
                  tiles = divide_up(survey.sides[column_side].points, Layout::columns);
    if (fuses && tiles > 1) {
      start({divide_up(survey.items.points * rows, parts_threads), parts_threads},
            states_arguments<Product>{ending, rows, static_cast<narrow>(tiles)});
    }
  }
  if constexpr (Splits) {
    if (parts == 1) return;
    start({divide_up(survey.results(), parts_threads), parts_threads},
          parts_arguments<Product>{
              ending, reinterpret_cast<const register_type<typename Product::sum>*>(run.workspace()),
              survey.sides[row_side].points, survey.sides[column_side].points,
              static_cast<narrow>(survey.results()), static_cast<narrow>(parts)});
  }
}

template <class Product, class Layout>
struct tile_launches {
  cudaStream_t stream;

  void operator()(const launch_shape& shape, const product_arguments<Product>& given) const {
    launch(Layout::template kernel<Product>(), shape, stream, given);
  }
  void operator()(const launch_shape& shape, const states_arguments<Product>& given) const {
    launch(states_kernel<typename unaliased<Product>::type>, shape, stream, given);
  }
  void operator()(const launch_shape& shape, const parts_arguments<Product>& given) const {
    launch(parts_kernel<typename unaliased<Product>::type>, shape, stream, given);
  }
};

template <class Product, class Layout, bool Splits>
void launch_tiles(const product_survey& survey, index_t part_terms, bool fuses) {
  start_tiles<Product, Layout, Splits>(survey, part_terms, fuses,
                                       tile_launches<Product, Layout>{survey.run.stream});
}

template <class Product, class Layout, bool Splits = true>
constexpr tile_kernel tiles_of(int rate) {
  return {Layout::rows,
          Layout::columns,
          Layout::terms,
          Layout::resident,
          rate,
          Layout::template shared_bytes<Product>(),
          &launch_tiles<Product, Layout, Splits>};
}

template <int Threads>
void launch_factor_copy(const execution& run, const factor_copy& copy, index_t element_bytes) {
  destination to = copy.to;
  to.data = run.workspace();
  launch_copy<Threads>(run, to, copy.from, to.rank, element_bytes);
}

template <class Program, id Stage>
inline constexpr product_facts facts_of(Program::value, Stage);

template <class Program, id Stage>
struct product_source {
  static constexpr const auto& facts = facts_of<Program, Stage>;
  static constexpr product_choice asked = Program::value.stages[Stage].sweep.product;
  static constexpr bool on_tensor_cores =
      facts.has_narrow_factors() && !asked.is_given() && builds_for_tensor_cores();

  template <int Side, int... Read>
  static constexpr auto spell_side(std::integer_sequence<int, Read...>) {
    constexpr side_facts own = facts.sides[Side];
    return flat_factor < factor_code < code_of<Program, Stage>, own.factor, on_tensor_cores && !own.narrows >,
           on_tensor_cores ? own.type : facts.sum_type, own.axes, own.guarded,
           static_cast<std::size_t>(own.reads[Read])... > {};
  }
  template <int Side>
  using side = decltype(spell_side<Side>(std::make_integer_sequence<int, facts.sides[Side].read_count>{}));

  static constexpr bool ends = facts.ending != none, windows = facts.is_padded(),
                        bare = !windows && facts.sides[row_side].bare && facts.sides[column_side].bare;
  using flat = flat_product<stage_of<Program, Stage>,
                            std::conditional_t<ends, stage_of<Program, ends ? facts.ending : Stage>, void>,
                            side<row_side>, side<column_side>>;
};

template <class Program, id Stage>
class product_launchers {
  static constexpr product_kernels compile() {
    using source = product_source<Program, Stage>;
    using product = typename source::flat;
    constexpr const product_facts& facts = source::facts;
    constexpr product_choice asked = source::asked;
    constexpr bool on_tensor_cores = source::on_tensor_cores, windows = source::windows, bare = source::bare;
    constexpr int size = size_of(facts.sum_type),
                  reads = facts.sides[row_side].read_count + facts.sides[column_side].read_count;
    product_kernels all{facts, {}, fold_launcher<Program, Stage>(), &launch_factor_copy<map_threads>};
    if constexpr (asked.is_given()) {
      all.tiles[0] = tiles_of<
          product,
          simt_layout<asked.rows, asked.columns, asked.terms, asked.thread_rows, asked.thread_columns,
                      larger(asked.virtual_rows, 1), larger(asked.virtual_columns, 1), asked.buffers, 1>,
          false>(1);
    } else if constexpr (on_tensor_cores && bare && facts.sum_type == dtype::i32) {
      // A step of bytes takes half the memory and half the time, so the ring holds one more.
      all.tiles[0] = tiles_of<product, mma_layout<64, 64, 2, 2, 4, 4>>(1200);
      all.tiles[1] = tiles_of<product, mma_layout<128, 128, 2, 2, 4, 2>>(2200);
    } else if constexpr (on_tensor_cores && bare) {
      // With less than 64 x 64 for each warp, shared memory cannot feed the tensor cores.
      all.tiles[0] = tiles_of<product, mma_layout<64, 64, 2, 2, 3, 4>>(600);
      all.tiles[1] = tiles_of<product, mma_layout<128, 128, 2, 2, 3, 2>>(1100);
    } else if constexpr (on_tensor_cores) {
      // A factor that comes through registers stalls its warp, so there are more warps.
      all.tiles[0] = tiles_of<product, mma_layout<64, 128, 2, 4, 2, 2>>(450);
      using large = std::conditional_t<windows, mma_layout<128, 64, 2, 2, 2, 3>,
                                       mma_layout<128, 128, 2, 4, 2, reads <= 2 ? 2 : 1>>;
      all.tiles[1] = tiles_of<product, large>(650);
    } else if constexpr (size > 4) {
      all.tiles[0] =
          tiles_of<product, simt_layout<64, 64, 8, 16, 16, size / 4, size / 4, 2, size == 8 ? 2 : 1>>(
              size == 8 ? 32 : 12);
    } else {
      // Convolutions often have 64 filters.
      using small = std::conditional_t<windows, simt_layout<64, 128, 16, 8, 16, 2, 2, 2, 3>,
                                       simt_layout<64, 64, 16, 16, 16, 1, 1, 2, 3>>;
      all.tiles[0] = tiles_of<product, small>(windows ? 85 : 65);
      // With 8 x 8 sums for each thread, or more terms, two blocks would leave too few registers.
      all.tiles[1] = tiles_of<product, simt_layout<128, 128, 8, 16, 8, 2, 4, 2, 2>>(100);
    }
    constexpr int direct = facts.direct_axis(Program::value);
    if constexpr (direct != none && !asked.is_given()) all.direct = &launch_direct<product, direct>;
    if constexpr (product::folds) all.state_bytes = sizeof(typename row_fold<product>::packed);
    return all;
  }
  static constexpr product_kernels kernels = compile();

 public:
  static index_t bind_stage(const execution& run, const stage_task& task) {
    return bind_product(run, task, kernels);
  }
  static void launch_stage(const execution& run, const stage_task& task) {
    launch_product(run, task, kernels);
  }

  static index_t bind_nest(execution& run, id) {
    const product_route route(run, kernels, true, false);
    return route.is_found() ? route.workspace_bytes : none;
  }
  static void launch_nest(const execution& run, id) { product_route(run, kernels, true, true).launch(); }
};

/// Any other contraction is only a fold.
template <class Program, id Stage>
constexpr bool is_product() {
  if constexpr (Program::value.stages[Stage].kind == body::contract) {
    return facts_of<Program, Stage>.is_regular();
  } else {
    return false;
  }
}

template <class Program, id Nest>
constexpr bool is_product_nest() {
  constexpr id first = Program::value.nests[Nest].stages.first;
  if constexpr (is_product<Program, first>() && !Program::value.nests[Nest].bound_to_blocks) {
    return facts_of<Program, first>.ending != none;
  } else {
    return false;
  }
}

template <class Program, id Stage>
constexpr stage_launcher product_launcher() {
  using own = product_launchers<Program, Stage>;
  return {&own::bind_stage, &own::launch_stage};
}

template <class Program, id Nest>
constexpr nest_launcher product_nest_launcher() {
  using own = product_launchers<Program, Program::value.nests[Nest].stages.first>;
  return {&own::bind_nest, &own::launch_nest};
}

}  // namespace einloom::detail::gpu

#endif
