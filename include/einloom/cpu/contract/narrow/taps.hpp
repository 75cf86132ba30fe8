// A product of bytes with few rows and few terms, such as a depthwise convolution. Nothing is worth packing,
// so each term reads a vector of the right in place, along the columns or along the items.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/cpu/contract/narrow/operands.hpp>
#include <einloom/cpu/contract/sums.hpp>
#include <einloom/cpu/simd/integer_dots.hpp>

namespace einloom::detail::contracting {

inline constexpr index_t most_taps = 64, most_tap_columns = 256;

/// The right has one zero point.
template <class Target>
class tap_product {
 public:
  tap_product(const strategy& how, narrow_operands& operands) : how_(how), at_(operands) {}

  EINLOOM_NOINLINE void compute(const piece& all) {
    block_[terms] = all.along[terms];
    // A block of columns takes whole rows of an image, if it has room for one.
    const index_t run = at_.region[how_.groups[columns].axes[0]].size(), most = how_.block[columns],
                  unit = run <= most ? run : 1;
    each_block(block_, all, items, how_.block[items], 1, [&] {
      each_block(block_, all, columns, most / unit * unit, unit,
                 [&] { each_block(block_, all, rows, how_.block[rows], 1, [&] { multiply(); }); });
    });
  }

 private:
  using words = simd::words;
  static constexpr index_t lanes = simd::width / 4;

  /// The offsets of a vector in the right and in the result.
  struct place {
    index_t from, to;
  };

  /// Calls `whole(k)` with the first position of each vector along `group`, of which the last of a run
  /// overlaps the one before, and `single(k)` with each position of a run that is too short.
  template <class Whole, class Single>
  void each_vector(int group, Whole whole, Single single) const {
    for (index_t first = 0, end = 0; first < block_[group].count; first = end) {
      end = at_.sums.tables[group].end_of_run(
          first, at_.sides[right].values.tables[group].end_of_run(first, block_[group].count));
      for (index_t k = first; k < end && end - first >= lanes; k += lanes) whole(smaller(k, end - lanes));
      for (index_t k = first; k < end && end - first < lanes; ++k) single(k);
    }
  }

  void multiply() {
    narrow_side& image = at_.sides[right];
    weights_ = at_.sides[left].values.list(block_);
    weights_zero_points_ = at_.sides[left].list_zero_points(block_);
    from_ = image.values.list(block_);
    to_ = reinterpret_cast<std::uint32_t*>(at_.sums.list(block_));
    zero_point_ = image.zero_point(image.list_zero_points(block_), columns, 0);

    const index_t width = block_[columns].count;
    place places[most_tap_columns];
    index_t count = 0;
    const auto add_place = [&](index_t c) {
      places[count++] = {image.values.tables[columns][c], at_.sums.tables[columns][c]};
    };
    if (how_.lane_group == items) {
      for (index_t c = 0; c < width; ++c) add_place(c);
      each_vector(
          items, [&](index_t item) { take_vectors(item, 1, places, count); },
          [&](index_t item) {
            take_singly({item, 1}, {0, width});
          });
    } else {
      each_vector(columns, add_place, [&](index_t c) { take_singly({0, block_[items].count}, {c, 1}); });
      for (index_t item = 0; item < block_[items].count && count != 0; ++item)
        take_vectors(item, 0, places, count);
    }
  }

  std::int32_t weight(index_t item, index_t row, index_t term) const {
    const narrow_side& own = at_.sides[left];
    const offset_table* const tables = own.values.tables;
    return own.value_of(weights_[tables[items][item] + tables[rows][row] + tables[terms][term]]) -
           own.zero_point(weights_zero_points_, rows, row, item);
  }

  EINLOOM_NOINLINE void take_singly(stretch some_items, stretch some_columns) const {
    const narrow_side& image = at_.sides[right];
    const offset_table *const from = image.values.tables, *const to = at_.sums.tables;
    for (index_t item = some_items.first; item < some_items.end(); ++item) {
      for (index_t row = 0; row < block_[rows].count; ++row) {
        for (index_t c = some_columns.first; c < some_columns.end(); ++c) {
          std::int32_t sum = 0;
          for (index_t k = 0; k < block_[terms].count; ++k)
            sum +=
                weight(item, row, k) *
                (image.value_of(from_[from[items][item] + from[columns][c] + from[terms][k]]) - zero_point_);
          to_[to[items][item] + to[rows][row] + to[columns][c]] = static_cast<std::uint32_t>(sum);
        }
      }
    }
  }

  /// Lane `l` has item `item + l * step`.
  EINLOOM_NOINLINE void take_vectors(index_t item, index_t step, const place* places, index_t count) const {
    operand& image = at_.sides[right].values;
    const index_t depth = block_[terms].count;
    for (index_t row = 0; row < block_[rows].count; ++row) {
      words weights[most_taps], start{};
      for (index_t k = 0; k < depth; ++k) {
        weights[k] = simd::broadcast<words>(weight(item, row, k));
        for (int lane = 1; lane < lanes && step != 0; ++lane)
          weights[k][lane] = static_cast<std::uint32_t>(weight(item + lane, row, k));
        start -= weights[k] * static_cast<std::uint32_t>(zero_point_);
      }
      (is_signed(at_.sides[right].form.type)
           ? sweep<std::int8_t>
           : sweep<std::uint8_t>)(to_ + at_.sums.tables[items][item] + at_.sums.tables[rows][row],
                                  from_ + image.tables[items][item], places, count,
                                  image.tables[terms].entries(depth), weights, depth, start);
    }
  }

  template <class Byte>
  EINLOOM_NOINLINE static void sweep(std::uint32_t* to, const std::byte* from, const place* places,
                                     index_t count, const index_t* terms_at, const words* weights,
                                     index_t depth, words start) {
    constexpr int width = 6;
    for (index_t first = 0; first < count; first += width) {
      words sums[width];
      const std::byte* sources[width];
      repeat<width>([&](int c) EINLOOM_LAMBDA_INLINE {
        sums[c] = start;
        sources[c] = from + places[smaller(first + c, count - 1)].from;
      });
      for (index_t k = 0; k < depth; ++k) {
        repeat<width>([&](int c) EINLOOM_LAMBDA_INLINE {
          sums[c] += weights[k] * simd::as<words>(simd::load_bytes<Byte>(sources[c] + terms_at[k]));
        });
      }
      repeat<width>([&](int c) EINLOOM_LAMBDA_INLINE {
        simd::store_bundle<false>(to + places[smaller(first + c, count - 1)].to, sums[c]);
      });
    }
  }

  const strategy& how_;
  narrow_operands& at_;
  stretch block_[group_count]{};
  const std::byte *weights_ = nullptr, *weights_zero_points_ = nullptr, *from_ = nullptr;
  std::uint32_t* to_ = nullptr;
  std::int32_t zero_point_ = 0;
};

}  // namespace einloom::detail::contracting
