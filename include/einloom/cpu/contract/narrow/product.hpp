// One thread's loops over a narrow product. A block of the left is packed, and then meets the right a strip
// at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <utility>

#include <einloom/cpu/contract/narrow/planner.hpp>
#include <einloom/cpu/contract/narrow/tiles.hpp>
#include <einloom/cpu/contract/product.hpp>

namespace einloom::detail::contracting {

/// It lives in the stage's areas from one box to the next, and packs into the passing memory.
template <class Arithmetic>
class narrow_product {
 public:
  index_t counts[group_count];  ///< of the box

  static index_t bytes_for(const strategy& how) {
    index_t offsets = 0;
    for (int g = 0; g < group_count; ++g) offsets += 6 * (how.room(g) + 8);
    return round_up(index_t{sizeof(narrow_product)} + cache_line + offsets * 8, cache_line);
  }

  static index_t passing_bytes_for(const strategy& how) { return passing_layout(how).end; }

  static narrow_product& of(job& j) {
    const strategy& how = *j.walk->product;
    std::byte* const place = j.areas + how.offset;
    if (!std::exchange(*j.has_tables, true))
      return *new (place) narrow_product(j, how, place + round_up(sizeof(narrow_product), cache_line));
    return *std::launder(reinterpret_cast<narrow_product*>(place));
  }

  EINLOOM_NOINLINE void aim(const job& j, const box& region) {
    const box_change change = move_box(j, region_, region, counts);
    result_.aim(j, region_, change.moved, change.resized);
    for (side& own : sides_) {
      own.values.aim(j, region_, change.moved, change.resized);
      if (own.form.zero_read != none) own.zero_points.aim(j, region_, change.moved, change.resized);
      if (own.form.zero_uniform != none)
        own.zero_point = static_cast<std::uint32_t>(j.work.uniforms[own.form.zero_uniform].whole);
    }
    passing_ = j.passing;
    const axis_group& group = how_.groups[columns];
    has_whole_lines_ = how_.in_lines && region[group.axes[0]].low % line_columns == 0;
  }

  EINLOOM_NOINLINE void compute(const piece& all) {
    stretch block[group_count];
    const auto each = [&](int g, auto f) {
      const index_t unit = g == rows      ? most_tile_rows
                           : g == columns ? strip_columns
                                          : 1,
                    count = all.along[g].count;
      const index_t step = g == terms || count == 0
                               ? how_.block[g]
                               : round_up(divide_up(count, divide_up(count, how_.block[g])), unit);
      for (index_t first = all.along[g].first; first < all.along[g].end(); first += step) {
        block[g] = {first, smaller(step, all.along[g].end() - first)};
        f();
      }
    };
    each(items, [&] {
      each(rows, [&] {
        each(terms, [&] {
          pack_left(block);
          each(columns, [&] { multiply(block); });
        });
      });
    });
  }

 private:
  using tiles = narrow_tiles<Arithmetic>;
  using gatherer = quad_gatherer<Arithmetic>;
  using T = typename Arithmetic::sum;
  using kernel = void (*)(const narrow_tile&);
  static constexpr index_t parts = Arithmetic::parts, tile_columns = tiles::width * tiles::lanes,
                           few = few_narrow_rows<Arithmetic>;

  struct side {
    factor_form form;
    operand values, zero_points;
    std::uint32_t flip = 0, zero_point = 0;
  };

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
      widened =
          take(gatherer::bytes_for(how.block[terms] * parts) / 4 * divide_up(tile_columns, line_columns));
      zero_points = take(parts == 4 ? how.block[columns] * 4 : 0);
      sums = take(parts == 4 ? smaller(how.block[rows], few) * how.block[columns] * 4 : 0);
    }
  };

  EINLOOM_NOINLINE narrow_product(const job& j, const strategy& how, std::byte* place)
      : how_(how), layout_(how) {
    const auto take = [&](index_t count) {
      return reinterpret_cast<index_t*>(std::exchange(place, place + round_up(count * 8, cache_line)));
    };
    new (&result_) operand(j, how, j.own->read_count, result, take);
    for (int k = left; side & own : sides_) {
      own.form = j.kernels->product->narrow->factors[how.factors[k]];
      own.flip = is_signed(own.form.type) != Arithmetic::signed_sides[k] ? 0x80808080 : 0;
      new (&own.values) operand(j, how, own.form.values, k, take);
      if (own.form.zero_read != none) new (&own.zero_points) operand(j, how, own.form.zero_read, k, take);
      ++k;
    }
    const factor_kernel& of_left = j.kernels->product->factors[how.factors[left]];
    for (int r = 0; r < of_left.read_count; ++r) {
      if (of_left.reads[r] == sides_[left].form.values) copy_left_ = of_left.copy[r];
    }
    for (int g : {rows, terms}) copied_[g] = {take(how.room(g))};
    for (interval& along : region_.along) along = {-1, -2};
  }

  std::uint32_t* words_at(index_t offset) const {
    return reinterpret_cast<std::uint32_t*>(passing_ + offset);
  }

  /// The zero point as a byte, as it is stored.
  std::uint32_t zero_point_of(const side& own, const std::byte* listed, int group, index_t k) const {
    if (own.form.zero_read == none) return own.zero_point;
    const offset_table* const tables = own.zero_points.tables;
    return std::to_integer<std::uint32_t>(listed[tables[items][0] + tables[terms][0] + tables[group][k]]);
  }

  /// And as the arithmetic takes it.
  std::uint32_t flipped(int k, std::uint32_t zero_point) const {
    const std::uint32_t bits = (zero_point ^ sides_[k].flip) & 255;
    return Arithmetic::signed_sides[k] ? (bits ^ 128) - 128 : bits;
  }

  /// Rows that only fill the last tile are zeros.
  EINLOOM_NOINLINE void pack_left(const stretch* block) {
    side& own = sides_[left];
    const index_t height = block[rows].count, depth = block[terms].count, pitch = layout_.pitch;
    offset_table* const tables = own.values.tables;
    const std::byte* from = own.values.list(block);
    from += tables[items][0] * own.values.size;
    const auto copy_to = [&](std::byte* to, index_t row_step) {
      constexpr index_t no_offset = 0;
      copied_[rows].make_linear(row_step);
      copied_[terms].make_linear(1);
      const auto way = [&](int g) {
        return table_copy::way{copied_[g].entries(block[g].count), tables[g].entries(block[g].count),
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
      const std::byte* const zero_points = own.form.zero_read == none ? nullptr : own.zero_points.list(block);
      left_is_centred_ = true;
      for (index_t r = 0; r < height; ++r) {
        const std::uint32_t zero_point = zero_point_of(own, zero_points, rows, r);
        words_at(layout_.row_sums)[r] = tiles::pack_row(
            packed + r * pitch,
            in_place ? from + tables[rows][r] : passing_ + layout_.raw + r * how_.block[terms], depth,
            own.flip, zero_point);
        words_at(layout_.row_zero_points)[r] = flipped(left, zero_point);
        left_is_centred_ = left_is_centred_ && flipped(left, zero_point) == 0;
      }
      if (parts == 1 && !left_is_centred_)
        std::memset(passing_ + layout_.ones, 1, static_cast<std::size_t>(how_.block[terms]));
    }
  }

  /// Where the sums of some columns go.
  struct target {
    std::byte* data;
    const index_t *rows_at, *columns_at;
    index_t height, width;
  };

  EINLOOM_NOINLINE void multiply(const stretch* block) {
    side& own = sides_[right];
    const index_t height = block[rows].count, width = block[columns].count, depth = block[terms].count;
    const std::byte* from = own.values.list(block);
    from += own.values.tables[items][0];
    const std::byte* const listed = own.form.zero_read == none ? nullptr : own.zero_points.list(block);
    const index_t* const columns_at = own.values.tables[columns].entries(width);
    const gatherer source(own.values.tables[terms].entries(depth), depth);
    target all{result_.list(block), result_.tables[rows].entries(height),
               result_.tables[columns].entries(width), height, 0};
    all.data += result_.tables[items][0] * 4;

    alignas(64) std::uint32_t zero_points[strip_columns], column_sums[strip_columns];
    narrow_tile work{words_at(0), layout_.pitch,          {}, divide_up(depth, 4), own.flip, zero_points, {},
                     {},          block[terms].first != 0};
    bool centred = true;
    const index_t start =
        parts == 4 && counts[rows] <= few ? take_few_rows(block, from, listed, source, all) : 0;
    const bool singly = parts != 4 && height <= few;
    all.columns_at += start;
    for (index_t first = start; first < width; first += strip_columns, all.columns_at += all.width) {
      const index_t count = all.width = smaller(strip_columns, width - first);
      for (index_t c = 0; c < strip_columns && (first == start || listed != nullptr); ++c) {
        zero_points[c] = flipped(right, zero_point_of(own, listed, columns, first + smaller(c, count - 1)));
        centred = centred && zero_points[c] == 0;
      }
      // The kernel for one row reads a whole strip.
      const bool whole = count == strip_columns || (!singly && (parts != 1 || left_is_centred_));
      const bool in_place = whole && source.lies_in_lines(columns_at + first, count);
      work.strip = in_place ? source.where(from, columns_at + first, count)
                            : source.gather(passing_ + layout_.quads, from, columns_at + first, count);
      if constexpr (parts == 1) {
        if (!left_is_centred_) sum_columns(work, column_sums);
        work.corrections[0] = {left_is_centred_ ? nullptr : words_at(layout_.row_zero_points), column_sums};
        work.corrections[1] = {centred ? nullptr : words_at(layout_.row_sums), zero_points};
      }
      if constexpr (parts != 4) {
        if (singly) by_rows(work, all);
      }
      if (!singly) by_tiles(work, all, in_place ? 4 * work.strip.gap : 0);
    }
  }

  /// Returns how many of the block's first columns it could read in place. Which those are does not depend on
  /// how threads cut them, at whole strips.
  index_t take_few_rows(const stretch* block, const std::byte* from, const std::byte* listed,
                        const gatherer& source, const target& all) {
    if constexpr (parts == 4) {
      using kernels = typename Arithmetic::few_rows;
      side& own = sides_[right];
      offset_table* const tables = own.values.tables;
      const auto is_dense = [&](int g) { return tables[g].linear && tables[g].step == 1; };
      const index_t width = block[columns].count, depth = block[terms].count;
      auto* const zero_points = reinterpret_cast<std::int32_t*>(passing_ + layout_.zero_points);
      for (index_t c = 0; c < width && (listed != nullptr || own.form.zero_uniform != none); ++c)
        zero_points[c] = static_cast<std::int32_t>(flipped(right, zero_point_of(own, listed, columns, c)) -
                                                   (own.flip & 128));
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
      } else if (has_whole_lines_ && source.has_terms_in_lines()) {
        work.width = width & -line_columns;
        kernels::template run<4>(work);
      } else {
        return 0;
      }
      scatter(all, {0, all.height}, {0, work.width}, work.sums, work.width, block[terms].first != 0);
      return work.width;
    } else {
      return 0;
    }
  }

  static void scatter(const target& all, stretch some_rows, stretch some_columns, const T* sums,
                      index_t pitch, bool adds) {
    const index_t* const columns_at = all.columns_at + some_columns.first;
    for (index_t r = 0; r < some_rows.count; ++r, sums += pitch) {
      T* const to = reinterpret_cast<T*>(all.data) + all.rows_at[some_rows.first + r];
      for (index_t c = 0; c < some_columns.count; ++c)
        to[columns_at[c]] = adds ? to[columns_at[c]] + sums[c] : sums[c];
    }
  }

  /// `work`, from one of its columns on.
  static narrow_tile from_column(narrow_tile work, index_t column) {
    work.strip.data += column / line_columns * work.strip.gap + column % line_columns * 4;
    work.zero_points += column;
    for (correction& each : work.corrections) each.of_columns += each.of_rows == nullptr ? 0 : column;
    return work;
  }

  void sum_columns(narrow_tile work, std::uint32_t* to) const {
    work.left_words = words_at(layout_.ones);
    work.corrections[0] = work.corrections[1] = {};
    work.adds = false;
    for (index_t c = 0; c < strip_columns; c += tiles::row_width * tiles::lanes) {
      work.to[0] = reinterpret_cast<std::byte*>(to + c);
      tiles::row(from_column(work, c));
    }
  }

  void by_rows(const narrow_tile& work, const target& all) const {
    constexpr index_t step = tiles::row_width * tiles::lanes;
    constexpr kernel single[] = {&tiles::row};
    for (index_t c = 0; c < all.width; c += step)
      run_tiles(from_column(work, c), all, {c, step}, single, 1, 0, 0);
  }

  template <int Width>
  static constexpr kernel by_height[] = {&tiles::template tile<tiles::height / 3, Width>,
                                         &tiles::template tile<tiles::height / 3 * 2, Width>,
                                         &tiles::template tile<tiles::height, Width>};

  /// Meanwhile it fetches the lines that lie `ahead` bytes on, unless that is 0.
  void by_tiles(const narrow_tile& work, const target& all, index_t ahead) const {
    constexpr index_t least = smaller(tile_columns, line_columns);
    for (index_t c = 0, lines = 0; c < all.width; c += lines * line_columns) {
      const bool wide = all.width - c > tile_columns - line_columns;
      lines = wide ? larger<index_t>(tile_columns / line_columns, 1) : 1;
      narrow_tile own = from_column(work, c);
      const auto later =
          reinterpret_cast<std::uintptr_t>(own.strip.data) + static_cast<std::uintptr_t>(ahead);
      if (parts != 1 || own.flip != 0) own.strip = tiles::widen(passing_ + layout_.widened, own, lines);
      const index_t step = wide ? tile_columns : least;
      for (index_t within = 0; within < line_columns && c + within < all.width; within += step) {
        run_tiles(from_column(own, within), all, {c + within, step},
                  wide ? by_height<tiles::width> : by_height<least / tiles::lanes>, tiles::height,
                  ahead == 0 ? 0 : later, work.strip.gap);
      }
    }
  }

  /// Takes the columns `taken` of all the rows. Sums that have no whole vectors in the result go through a
  /// buffer.
  EINLOOM_NOINLINE static void run_tiles(narrow_tile work, const target& all, stretch taken,
                                         const kernel* kernels, index_t most_rows, std::uintptr_t later,
                                         index_t later_gap) {
    alignas(64) T spare[most_tile_rows][strip_columns];
    const index_t* const columns_at = all.columns_at + taken.first;
    const index_t width = smaller(taken.count, all.width - taken.first),
                  lines = divide_up(width, line_columns);
    const bool adds = work.adds, direct = width == taken.count && is_evenly_spaced(columns_at, width, 1);
    work.adds = adds && direct;
    if (work.adds && most_rows == 6 && all.height % 2 != 0) std::memset(spare, 0, sizeof spare);
    const index_t fetched =
        later == 0 ? 0 : smaller(divide_up(work.quads * most_rows, all.height), 24 / lines);
    for (index_t first = 0; first < all.height; first += most_rows) {
      const index_t height = smaller(most_rows, all.height - first);
      for (index_t r = 0; r < most_rows; ++r) {
        work.to[r] = direct && r < height ? all.data + (all.rows_at[first + r] + columns_at[0]) * 4
                                          : reinterpret_cast<std::byte*>(spare[r]);
      }
      for (index_t k = 0; k < fetched; ++k, later += 64) {
        for (index_t line = 0; line < lines; ++line)
          fetch(later + static_cast<std::uintptr_t>(line * later_gap));
      }
      kernels[(height - 1) / (tiles::height / 3)](work);
      if (!direct) scatter(all, {first, height}, {taken.first, width}, spare[0], strip_columns, adds);
      work.left_words += height * work.pitch;
      for (correction& each : work.corrections) each.of_rows += each.of_rows == nullptr ? 0 : height;
    }
  }

  const strategy& how_;
  passing_layout layout_;
  std::byte* passing_ = nullptr;
  box region_;
  side sides_[2];
  operand result_;
  offset_table copied_[group_count];  ///< where the left is copied to
  void (*copy_left_)(const table_copy&) = nullptr;
  bool has_whole_lines_ = false;  ///< the right's columns in the box start with one
  bool left_is_centred_ = true;   ///< all its zero points are 0, once flipped
};

}  // namespace einloom::detail::contracting
