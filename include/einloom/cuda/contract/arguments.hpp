// What a product's kernel is a template of, what it is told, and which tile each of its blocks takes.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <einloom/cuda/contract/survey.hpp>
#include <einloom/plan/factor_code.hpp>

#ifdef EINLOOM_KERNELS

namespace einloom::detail::gpu {

/// `digits`, as a kernel uses them. No two are of one axis.
template <int Width>
struct numbering {
  divisor<narrow> pitches[std::size_t{Width}], counts[std::size_t{Width}];
  narrow scales[std::size_t{Width}]{};
  narrow points = 1;
  bool single = true;

  numbering() = default;
  numbering(const digits& all) : single(all.count <= 1) {
    for (const digit& each : all) {
      pitches[each.axis] = points;
      counts[each.axis] = each.extent;
      scales[each.axis] = static_cast<narrow>(each.scale);
      points *= static_cast<narrow>(each.extent);
    }
  }

  /// Moves `point` by the digits of `number`, along those of `Axes`.
  template <axis_set Axes = ~0U>
  EINLOOM_DEVICE void add(narrow number, narrow* point) const {
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Width; ++k) {
      if ((Axes >> k & 1) != 0 && single) point[k] += number * scales[k];
    }
    if (single) return;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Width; ++k) {
      if ((Axes >> k & 1) == 0) continue;
      const narrow rest = pitches[k].quotient(number);
      point[k] += (rest - counts[k].quotient(rest) * counts[k].value) * scales[k];
    }
  }

  /// The inverse, for digits whose scales are 1.
  template <axis_set Axes>
  EINLOOM_DEVICE narrow number_of(const narrow* point) const {
    narrow number = 0;
    EINLOOM_DEVICE_UNROLL
    for (int k = 0; k < Width; ++k)
      number += (Axes >> k & 1) != 0 ? point[k] * scales[k] * pitches[k].value : 0;
    return number;
  }
};

/// `Guarded` is the place among `Slots` of the one read that has a guard, or `none`.
template <class Code, dtype Type, axis_set Axes, int Guarded, std::size_t... Slots>
struct flat_factor {
  using code = Code;
  using type = type_of<Type>;
  static constexpr axis_set axes = Axes;
  static constexpr int reads = sizeof...(Slots), guarded = Guarded;
  static constexpr bool bare = Code::size == 2 && decoded<Code::words[0]>::all.type == Type;
  template <std::size_t Read>
  static constexpr std::size_t slot =
      nth_type<static_cast<int>(Read), std::integral_constant<std::size_t, Slots>...>::type::value;
};

/// `Ending` is the stage that takes the sums, or `void`.
template <class Stage, class Ending, class Rows, class Columns>
struct flat_product {
  using stage = Stage;
  using ending = Ending;
  static constexpr bool folds = requires { requires Ending::reduced != 0; };
  using sum = typename Stage::template access<std::size_t{Stage::reads}>::type;
  template <int Side>
  using factor = std::conditional_t<Side == row_side, Rows, Columns>;
};

/// Where a block is. With more than one `part`, each has some of the terms.
struct product_block {
  narrow item, part, starts[2], first_term, end_term;
};

/// Blocks go down a band of a few rows of tiles before they go across, so those that run at one time share
/// most of their factors in the second-level cache.
struct product_grid {
  static constexpr narrow band_rows = 8;
  divisor<narrow> tiles, items, band, last_band_rows;
  narrow whole_bands = 0, part_terms = 0, terms = 0;
  index_t blocks = 0;

  product_grid() = default;
  product_grid(const product_survey& survey, index_t rows, index_t columns, index_t terms_of_part)
      : part_terms(static_cast<narrow>(terms_of_part)), terms(static_cast<narrow>(survey.terms.points)) {
    const index_t down = divide_up(survey.sides[row_side].points, rows),
                  across = divide_up(survey.sides[column_side].points, columns);
    tiles = down * across;
    items = survey.items.points;
    band = smaller<index_t>(band_rows, down) * across;
    whole_bands = static_cast<narrow>(down / band_rows);
    last_band_rows = larger<index_t>(down % band_rows, 1);
    blocks = down * across * items.value * divide_up(terms, part_terms);
  }

  template <int Rows, int Columns>
  EINLOOM_DEVICE product_block locate(unsigned block) const {
    const auto number = static_cast<narrow>(block);
    const narrow outer = tiles.quotient(number), tile = number - outer * tiles.value,
                 part = items.quotient(outer);
    const narrow own_band = band.quotient(tile), inside = tile - own_band * band.value;
    const bool whole = own_band < whole_bands;
    const narrow column = whole ? inside / band_rows : last_band_rows.quotient(inside);
    const narrow row = own_band * band_rows + inside - column * (whole ? band_rows : last_band_rows.value);
    const narrow first = part * part_terms;
    return {outer - part * items.value,
            part,
            {row * Rows, column * Columns},
            first,
            first + smaller(part_terms, terms - first)};
  }
};

template <class Stage>
struct factor_arguments {
  stage_arguments<Stage, narrow> stage;
  numbering<Stage::width> items, sides[2], terms, taps[2];
  fetch_choice fetches[2];
  product_grid grid;

  factor_arguments(const product_survey& survey, const product_grid& blocks, int lanes)
      : stage(survey.run, survey.task),
        items(survey.items),
        sides{survey.sides[row_side], survey.sides[column_side]},
        terms(survey.terms),
        taps{survey.taps[row_side], survey.taps[column_side]},
        fetches{survey.choose_fetch(row_side, lanes), survey.choose_fetch(column_side, lanes)},
        grid(blocks) {}
};

}  // namespace einloom::detail::gpu

#endif
