// One thread's loops over a narrow product. A block of the left is packed, and then meets the right a strip
// at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include <einloom/cpu/contract/narrow/operands.hpp>
#include <einloom/cpu/contract/narrow/planner.hpp>
#include <einloom/cpu/contract/narrow/strips.hpp>

namespace einloom::detail::contracting {

template <class Arithmetic>
class narrow_product {
 public:
  static index_t passing_bytes_for(const strategy& how) { return passing_layout(how).end; }

  narrow_product(const job& j, narrow_operands& operands)
      : how_(*j.walk->product), at_(operands), layout_(how_), passing_(j.passing) {
    const factor_kernel& of_left = j.kernels->product->factors[how_.factors[left]];
    for (int r = 0; r < of_left.read_count; ++r) {
      if (of_left.reads[r] == at_.sides[left].form.values) copy_left_ = of_left.copy[r];
    }
  }

  EINLOOM_NOINLINE void compute(const piece& all) {
    stretch block[group_count];
    const auto each = [&](int g, index_t unit, auto f) { each_block(block, all, g, how_.block[g], unit, f); };
    each(items, 1, [&] {
      each(rows, most_tile_rows, [&] {
        each(terms, 16, [&] {
          pack_left(block);
          each(columns, strip_columns, [&] { multiply(block); });
        });
      });
    });
  }

 private:
  using tiles = narrow_tiles<Arithmetic>;
  using strips = narrow_strips<Arithmetic>;
  using gatherer = quad_gatherer<Arithmetic>;
  static constexpr index_t parts = Arithmetic::parts, few = few_narrow_rows<Arithmetic>;

  /// Offsets in bytes. The left comes first, with a row of ones after it.
  struct passing_layout {
    index_t pitch, ones, raw, row_zero_points, row_sums, quads, widened, zero_points, sums, end = 0;

    explicit passing_layout(const strategy& how) : pitch((how.block[terms] * parts / 64 | 1) * 16 + 32) {
      const auto take = [&](index_t bytes) { return std::exchange(end, end + round_up(bytes, cache_line)); };
      take(how.block[rows] * pitch * 4);
      ones = take(how.block[terms]);
      raw = take(parts == 4 ? 0 : how.block[rows] * how.block[terms]);
      row_zero_points = take(how.block[rows] * 4);
      row_sums = take(how.block[rows] * 4);
      quads = take(gatherer::bytes_for(how.block[terms]));
      widened = take(gatherer::bytes_for(how.block[terms] * parts) / 4 *
                     divide_up(strips::tile_columns, line_columns));
      zero_points = take(parts == 4 ? how.block[columns] * 4 : 0);
      sums = take(parts == 4 ? smaller(how.block[rows], few) * how.block[columns] * 4 : 0);
    }
  };

  std::uint32_t* words_at(index_t offset) const {
    return reinterpret_cast<std::uint32_t*>(passing_ + offset);
  }

  std::uint32_t flip(int side) const {
    return is_signed(at_.sides[side].form.type) != Arithmetic::signed_sides[side] ? 0x80808080 : 0;
  }

  std::uint32_t flipped(int side, std::int32_t zero_point) const {
    return static_cast<std::uint32_t>(zero_point + (flip(side) == 0                  ? 0
                                                    : Arithmetic::signed_sides[side] ? -128
                                                                                     : 128));
  }

  /// Rows that only fill the last tile are zeros.
  EINLOOM_NOINLINE void pack_left(const stretch* block) {
    narrow_side& own = at_.sides[left];
    const index_t height = block[rows].count, depth = block[terms].count, pitch = layout_.pitch;
    offset_table* const tables = own.values.tables;
    const std::byte* from = own.values.list(block);
    from += tables[items][0] * own.values.size;
    const auto copy_to = [&](std::byte* to, index_t row_step) {
      constexpr index_t no_offset = 0;
      at_.copied[rows].make_linear(row_step);
      at_.copied[terms].make_linear(1);
      const auto way = [&](int g) {
        return table_copy::way{at_.copied[g].entries(block[g].count), tables[g].entries(block[g].count),
                               block[g].count};
      };
      copy_arranger({to, from, {&no_offset, &no_offset, 1}, way(rows), way(terms)}).run(copy_left_);
    };
    std::uint32_t* const packed = words_at(0);
    if (height % 2 != 0) {
      std::memset(packed + height * pitch, 0, static_cast<std::size_t>(pitch * 4));
      words_at(layout_.row_zero_points)[height] = words_at(layout_.row_sums)[height] = 0;
    }
    const bool in_place = tables[terms].linear && tables[terms].step == 1;
    if constexpr (parts == 4) {
      if (!in_place) copy_to(passing_, pitch);
      for (index_t r = 0; r < height && in_place; ++r)
        std::memcpy(packed + r * pitch, from + tables[rows][r] * 4, static_cast<std::size_t>(depth * 4));
      for (index_t r = 0; r < height && depth % 4 != 0; ++r) std::memset(packed + r * pitch + depth, 0, 16);
    } else {
      if (!in_place) copy_to(passing_ + layout_.raw, how_.block[terms]);
      const std::byte* const zero_points = own.list_zero_points(block);
      left_is_centred_ = true;
      for (index_t r = 0; r < height; ++r) {
        const std::int32_t zero_point = own.zero_point(zero_points, rows, r);
        words_at(layout_.row_sums)[r] = tiles::pack_row(
            packed + r * pitch,
            in_place ? from + tables[rows][r] : passing_ + layout_.raw + r * how_.block[terms], depth,
            flip(left), static_cast<std::uint32_t>(zero_point));
        words_at(layout_.row_zero_points)[r] = flipped(left, zero_point);
        left_is_centred_ = left_is_centred_ && flipped(left, zero_point) == 0;
      }
      if (parts == 1 && !left_is_centred_)
        std::memset(passing_ + layout_.ones, 1, static_cast<std::size_t>(how_.block[terms]));
    }
  }

  EINLOOM_NOINLINE void multiply(const stretch* block) {
    narrow_side& own = at_.sides[right];
    const index_t height = block[rows].count, width = block[columns].count, depth = block[terms].count;
    const std::byte* from = own.values.list(block);
    from += own.values.tables[items][0];
    const std::byte* const listed = own.list_zero_points(block);
    const index_t* const columns_at = own.values.tables[columns].entries(width);
    const gatherer source(own.values.tables[terms].entries(depth), depth);
    strip_target all{at_.sums.list(block), at_.sums.tables[rows].entries(height),
                     at_.sums.tables[columns].entries(width), height, 0};
    all.data += at_.sums.tables[items][0] * 4;

    alignas(64) std::uint32_t zero_points[strip_columns], column_sums[strip_columns];
    narrow_tile work{
        words_at(0), layout_.pitch,          {}, divide_up(depth, 4), flip(right), zero_points, {},
        {},          block[terms].first != 0};
    bool centred = true;
    const index_t start =
        parts == 4 && at_.counts[rows] <= few ? take_few_rows(block, from, listed, source, all) : 0;
    const bool singly = parts != 4 && height <= few;
    all.columns_at += start;
    for (index_t first = start; first < width; first += strip_columns, all.columns_at += all.width) {
      const index_t count = all.width = smaller(strip_columns, width - first);
      for (index_t c = 0; c < strip_columns && (first == start || listed != nullptr); ++c) {
        zero_points[c] = flipped(right, own.zero_point(listed, columns, first + smaller(c, count - 1)));
        centred = centred && zero_points[c] == 0;
      }
      // The kernel for one row reads a whole strip.
      const bool whole = count == strip_columns || (!singly && (parts != 1 || left_is_centred_));
      const bool in_place = whole && source.lies_in_lines(columns_at + first, count);
      work.strip = in_place ? source.where(from, columns_at + first, count)
                            : source.gather(passing_ + layout_.quads, from, columns_at + first, count);
      if constexpr (parts == 1) {
        if (!left_is_centred_) strips::sum_columns(work, words_at(layout_.ones), column_sums);
        work.corrections[0] = {left_is_centred_ ? nullptr : words_at(layout_.row_zero_points), column_sums};
        work.corrections[1] = {centred ? nullptr : words_at(layout_.row_sums), zero_points};
      }
      if constexpr (parts != 4) {
        if (singly) strips::by_rows(work, all);
      }
      if (!singly) strips::by_tiles(work, all, passing_ + layout_.widened, in_place ? 4 * work.strip.gap : 0);
    }
  }

  /// Returns how many of the block's first columns it could read in place. Which those are does not depend on
  /// how threads cut them, at whole strips.
  index_t take_few_rows(const stretch* block, const std::byte* from, const std::byte* listed,
                        const gatherer& source, const strip_target& all) {
    if constexpr (parts == 4) {
      using kernels = typename Arithmetic::few_rows;
      narrow_side& own = at_.sides[right];
      offset_table* const tables = own.values.tables;
      const auto is_dense = [&](int g) { return tables[g].linear && tables[g].step == 1; };
      const index_t width = block[columns].count, depth = block[terms].count;
      auto* const zero_points = reinterpret_cast<std::int32_t*>(passing_ + layout_.zero_points);
      for (index_t c = 0; c < width && (listed != nullptr || own.form.zero_uniform != none); ++c)
        zero_points[c] = own.zero_point(listed, columns, c);
      few_rows_block work{reinterpret_cast<const float*>(passing_),
                          layout_.pitch,
                          all.height,
                          from,
                          tables[columns].entries(width),
                          tables[terms].entries(depth),
                          width & -strip_columns,
                          depth,
                          zero_points,
                          reinterpret_cast<float*>(passing_ + layout_.sums)};
      if (is_dense(terms) && depth >= 4 * tiles::lanes) {
        work.width = width;
        kernels::template run<tiles::lanes>(work);
      } else if (is_dense(columns)) {
        kernels::template run<1>(work);
      } else if (how_.in_lines && at_.region[how_.groups[columns].axes[0]].low % line_columns == 0 &&
                 source.has_terms_in_lines()) {
        work.width = width & -line_columns;
        kernels::template run<4>(work);
      } else {
        return 0;
      }
      strips::scatter(all, {0, all.height}, {0, work.width}, work.sums, work.width, block[terms].first != 0);
      return work.width;
    } else {
      return 0;
    }
  }

  const strategy& how_;
  narrow_operands& at_;
  passing_layout layout_;
  std::byte* passing_;
  void (*copy_left_)(const table_copy&) = nullptr;
  bool left_is_centred_ = true;  ///< all its zero points are 0, once flipped
};

}  // namespace einloom::detail::contracting
