// How a product joins a subprogram, with its ending if it has one. There is one small tile, and one way for
// products that would leave that nearly empty: direct if they have padding, and otherwise thin.
#pragma once

#include <type_traits>

#include <einloom/cuda/contract/launchers.hpp>
#include <einloom/cuda/subprogram/forms.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// What the bodies of a product can do.
struct joined_product_kernels {
  const product_facts& facts;
  int rows, columns, terms;
  index_t shared_bytes;
  int brief_products;  ///< with more, a large tile or the library gains more than two launches cost
  bool has_direct, has_thin;
};

class joined_product {
 public:
  enum class method : std::uint8_t { refused, tiles, direct, thin };

  const bool fuses;
  const product_survey survey;
  method chosen = method::refused;
  index_t part_terms = 0;
  index_t thin_rows = 0;  ///< of a block
  bool keeps = false;

  joined_product(const execution& run, const joined_product_kernels& kernels, const subprogram* to)
      : fuses(kernels.facts.ending != none),
        survey(run, kernels.facts, result_of_product(run, kernels.facts, fuses).steps),
        kernels_(kernels) {
    if (survey.results() == 0 || survey.terms.points == 0 || !(fuses ? can_fuse() : is_narrow(survey)))
      return;
    keeps = to != nullptr;
    for (int read = 0; read < kernels.facts.sides[column_side].read_count; ++read)
      keeps = keeps && to->is_invariant(run.program().accesses[survey.read_of(column_side, read)].buffer);
    choose();
  }

 private:
  /// Binding may have left the nest to its stages, and so let the ending overwrite a factor.
  bool can_fuse() const {
    const execution& run = survey.run;
    const plan& p = run.program();
    const stage &own = p.stages[survey.facts.stage], &ending = p.stages[survey.facts.ending];
    for (id w = ending.accesses.first + ending.read_count;
         w < ending.accesses.end() && !run.bound.nests[own.nest].interleaved; ++w) {
      for (id a = own.accesses.first; a < own.accesses.first + own.read_count; ++a) {
        if (run.memory != nullptr && memory_of(run, p.accesses[w]).meets(memory_of(run, p.accesses[a])))
          return false;
      }
    }
    return may_fuse_ending(survey);
  }

  /// The products that tiles of this size take, with all their padding.
  index_t work_in(index_t rows, index_t columns, index_t terms) const {
    return saturating_multiply(count_tiles(survey, rows, columns) * rows * columns,
                               round_up(survey.terms.points, terms));
  }

  void choose() {
    constexpr index_t few_rows = 16, few_kept_rows = 64, most_terms = 4096, most_waste = 8;
    constexpr int brief_direct = 17, brief_thin = 18, brief_kept = 20, brief_waste = 19;
    const execution& run = survey.run;
    const index_t terms = survey.terms.points, products = survey.results() * terms,
                  tiled = work_in(kernels_.rows, kernels_.columns, kernels_.terms),
                  thin = work_in(thin_layout::square, thin_layout::columns, warp_size);
    const bool wastes = tiled / most_waste > products;
    if (kernels_.has_direct && wastes && terms <= most_terms / 16 && is_brief(run, products, brief_direct)) {
      chosen = method::direct;
    } else if (kernels_.has_thin && survey.sides[row_side].points <= (keeps ? few_kept_rows : few_rows) &&
               terms <= most_terms && is_brief(run, thin, keeps ? brief_kept : brief_thin)) {
      chosen = method::thin;
      const index_t turns = larger<index_t>(
          2 * run.limits.multiprocessors / count_tiles(survey, few_kept_rows, thin_layout::columns), 1);
      thin_rows = round_up(divide_up(survey.sides[row_side].points, turns), thin_layout::square);
    } else if (is_brief(run, tiled, wastes ? brief_waste : kernels_.brief_products) &&
               kernels_.shared_bytes <= run.limits.shared_per_block) {
      chosen = method::tiles;
      split_terms();
    }
  }

  /// Only if the grid would otherwise be half idle.
  void split_terms() {
    constexpr index_t least_split_terms = 1024, least_part_terms = 256;
    const index_t terms = survey.terms.points, idle = 2 * survey.run.limits.multiprocessors /
                                                      count_tiles(survey, kernels_.rows, kernels_.columns);
    const index_t parts = terms < least_split_terms || survey.facts.folded != 0
                              ? 1
                              : larger<index_t>(smaller(idle, terms / least_part_terms), 1);
    part_terms = smaller(round_up(divide_up(terms, parts), kernels_.terms), terms);
  }

  const joined_product_kernels& kernels_;
};

/// It `MayKeep` its columns' factor if it is in a scan.
template <class Program, id Stage, bool MayKeep>
class product_form {
  using source = product_source<Program, Stage>;
  using product = typename source::flat;
  static constexpr int size = size_of(source::facts.sum_type), groups = larger(size / 4, 1),
                       direct_axis = source::facts.direct_axis(Program::value);
  static constexpr bool has_direct = source::windows && direct_axis != none && !product::folds,
                        has_thin = !source::windows && !product::folds;

  using layout =
      std::conditional_t<source::on_tensor_cores, mma_layout<64, 64, 2, 2, source::bare ? 3 : 2, 2>,
                         simt_layout<32, 64, size <= 4 ? 16 : 8, 8, 16, groups, groups, 2, 2>>;
  using tiles = tiles_body<product, layout>;
  using rest = std::conditional_t<product::folds, states_body<product>, parts_body<product>>;
  using direct = direct_body<product, direct_axis>;
  using thin = thin_body<product, MayKeep>;

  static constexpr joined_product_kernels kernels{source::facts,
                                                  layout::rows,
                                                  layout::columns,
                                                  layout::terms,
                                                  layout::template shared_bytes<product>(),
                                                  size <= 4 ? 24 : 21,
                                                  has_direct,
                                                  has_thin};

  struct starter {
    subprogram* to;
    void operator()(const launch_shape& shape, const typename tiles::arguments& given) const {
      to->start<tiles>(shape, given);
    }
    void operator()(const launch_shape& shape, const typename rest::arguments& given) const {
      to->start<rest>(shape, given);
    }
  };

  static void start(const joined_product& route, subprogram* to) {
    const product_survey& survey = route.survey;
    if (route.chosen == joined_product::method::tiles) {
      start_tiles<product, layout, !product::folds>(survey, route.part_terms, route.fuses, starter{to});
    } else if constexpr (has_direct) {
      const auto given = describe_direct<product, direct_axis>(survey, route.fuses);
      to->start<direct>({divide_up(given.strands.points, direct_threads), direct_threads}, given);
    } else if constexpr (has_thin) {
      const product_grid grid(survey, route.thin_rows, thin_layout::columns, survey.terms.points);
      to->start<thin>(
          {grid.blocks, thin_layout::threads},
          {{{survey, grid, 1}, {survey, route.fuses}}, static_cast<narrow>(route.thin_rows)},
          MayKeep && route.keeps ? survey.terms.points * thin_product<product>::kept_bytes_for_term : 0);
    }
  }

 public:
  using bodies = std::conditional_t<has_direct || has_thin,
                                    flat_list<tiles, rest, std::conditional_t<has_direct, direct, thin>>,
                                    flat_list<tiles, rest>>;

  static index_t join(const execution& run, const stage_task&, subprogram* to) {
    const joined_product route(run, kernels, to);
    if (route.chosen == joined_product::method::refused) return none;
    if (to != nullptr) start(route, to);
    if (route.chosen != joined_product::method::tiles) return 0;
    if constexpr (product::folds)
      return bytes_of_states(route.survey, layout::columns, sizeof(typename row_fold<product>::packed));
    const index_t parts = divide_up(route.survey.terms.points, route.part_terms);
    return parts == 1 ? 0 : parts * route.survey.results() * size;
  }
};

}  // namespace einloom::detail::gpu

#endif
