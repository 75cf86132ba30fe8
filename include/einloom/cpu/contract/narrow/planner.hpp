// Chooses the right and the blocks of a narrow product, or finds that the ordinary kernels are faster.
#pragma once

#include <einloom/cpu/caches.hpp>
#include <einloom/cpu/contract/narrow/factors.hpp>
#include <einloom/cpu/contract/narrow/quads.hpp>
#include <einloom/cpu/contract/narrow/taps.hpp>
#include <einloom/cpu/contract/survey.hpp>

namespace einloom::detail::contracting {

/// Up to so many rows take the right without widening it first.
template <class Arithmetic>
inline constexpr index_t few_narrow_rows = Arithmetic::parts == 4 ? 12 : 2;

template <class Arithmetic>
class narrow_planner : survey {
 public:
  narrow_planner(const binding& b, id s, const product_kernels& kernels)
      : survey(b, s, kernels), number_(s) {}

  [[gnu::cold]] bool choose(strategy& how) {
    if (points(all_axes(rank_)) == 0) return false;
    if (((axes_of_zero_point(0) | axes_of_zero_point(1)) & stage_.reduced) != 0) return false;
    how = {};
    how.narrow = true;
    form_groups(how);
    if (counts_[rows] > counts_[columns]) turn(how);
    if (parts != 4 && choose_taps(how)) return true;
    const float straight = cycles(how);
    turn(how);
    if (straight <= cycles(how)) turn(how);
    if (cycles(how) > ordinary_cycles()) return false;
    how.lane_group = columns;
    how.in_lines = has_columns_in_lines(how);
    choose_blocks(how);
    // The blocks of a sum of floats are added in a row.
    return parts != 4 || counts_[terms] <= 512 * how.block[terms];
  }

 private:
  static constexpr index_t parts = Arithmetic::parts, few = few_narrow_rows<Arithmetic>;

  static float real(index_t n) { return static_cast<float>(n); }

  axis_set axes_of_zero_point(int factor) const {
    const id slot = kernels_.narrow->factors[factor].zero_read;
    return slot == none ? 0 : access_walk(binding_, number_, stage_.accesses.first + slot).used;
  }

  bool choose_taps(strategy& how) const {
    const auto fills_lanes = [&](int g) {
      return smaller(dense_run(how, right, g), dense_run(how, result, g)) >= lanes_;
    };
    if (counts_[rows] > 8 || counts_[terms] > most_taps || counts_[columns] < 32 ||
        points(axes_of_zero_point(how.factors[right])) != 1 || !(fills_lanes(columns) || fills_lanes(items)))
      return false;
    how.in_taps = true;
    how.lane_group = fills_lanes(columns) ? columns : items;
    for (int g = 0; g < group_count; ++g) how.block[g] = smaller(counts_[g], most_tap_columns);
    return true;
  }

  /// Of one item, as are the next.
  float ordinary_cycles() const {
    const float packed = real(counts_[rows] + counts_[columns]);
    return real(counts_[terms]) *
           (real(counts_[rows] * counts_[columns]) / real(lanes_ * (parts == 4 ? 2 : 1)) + packed);
  }

  float cycles(const strategy& how) const {
    if (!is_byte(kernels_.narrow->factors[how.factors[right]].type)) return 1e30F;
    const auto run = [&](int side, int g) { return dense_run(how, side, g); };
    const float each_left = run(left, terms) >= 16 ? 0.15F : run(left, rows) >= 16 ? 0.3F : 1.2F;
    const float each_right = run(right, columns) >= 16 || run(right, terms) >= 16 ? 0.15F
                             : run(right, terms) >= 4                             ? 0.2F
                                                                                  : 1.2F;
    const float height = real(counts_[rows]), depth = real(round_up(counts_[terms], 4)),
                width = real(round_up(counts_[columns],
                                      counts_[rows] <= few && parts != 4 ? strip_columns : line_columns));
    const float each_result = depth * real(parts) / real(8 * lanes_) +
                              (run(result, columns) >= line_columns ? 0.3F : 1.5F * (1 + depth / 512));
    return 600 + height * (20 + depth * each_left) + width * (depth * each_right + height * each_result);
  }

  bool has_columns_in_lines(const strategy& how) const {
    const int axis = how.groups[columns].axes[0];
    if (how.groups[columns].count != 1 || walk_of(how, right).steps[axis] != 4) return false;
    const access& read =
        binding_.program
            ->accesses[stage_.accesses.first + kernels_.narrow->factors[how.factors[right]].values];
    index_t point[max_rank]{};
    for (; point[axis] + line_columns <= bound_.extents[axis]; point[axis] += line_columns) {
      index_t length = line_columns;
      if (follow_position(binding_, read, point, axis, length).step != 4 || length < line_columns)
        return false;
    }
    return true;
  }

  /// The widened lines of a tile stay in the first-level cache, and a block of the left in the second.
  void choose_blocks(strategy& how) const {
    // With few rows, terms that lie far apart are read a few at a time, from end to end.
    const bool sweeps = counts_[rows] <= 16 && counts_[columns] >= 8 * strip_columns &&
                        dense_run(how, right, columns) >= 8 * strip_columns && counts_[terms] <= 64 << 10;
    const index_t most = counts_[rows] <= few && (parts == 4 || !sweeps) ? 2048
                         : sweeps                                        ? 128
                         : parts == 2                                    ? 384
                                                                         : 1024 / parts;
    const auto even = [&](int g, index_t limit, index_t unit) {
      return round_up(divide_up(counts_[g], divide_up(counts_[g], limit)), unit);
    };
    how.block[items] = 1;
    how.block[terms] = even(terms, most, 16);
    how.block[rows] =
        even(rows, smaller<index_t>(larger<index_t>(cpu_caches().far / (how.block[terms] * parts), 6), 1024),
             most_tile_rows);
    how.block[columns] = even(columns, 4096, strip_columns);
  }

  id number_;
};

}  // namespace einloom::detail::contracting
