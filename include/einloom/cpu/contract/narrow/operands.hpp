// Where one thread finds the factors, the zero points and the result of a narrow product.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include <einloom/cpu/contract/narrow/factors.hpp>
#include <einloom/cpu/contract/product.hpp>

namespace einloom::detail::contracting {

struct narrow_side {
  factor_form form;
  operand values, zero_points;
  std::uint32_t uniform_zero_point = 0;

  /// What `zero_point` takes for a block.
  const std::byte* list_zero_points(const stretch* block) {
    return form.zero_read == none ? nullptr : zero_points.list(block);
  }

  /// That of line `k` of `group`.
  std::int32_t zero_point(const std::byte* listed, int group, index_t k, index_t item = 0) const {
    if (listed == nullptr) return static_cast<std::int32_t>(uniform_zero_point);
    const offset_table* const tables = zero_points.tables;
    return value_of(listed[tables[items][item] + tables[terms][0] + tables[group][k]]);
  }

  std::int32_t value_of(std::byte stored) const {
    const auto bits = std::to_integer<std::int32_t>(stored);
    return is_signed(form.type) ? (bits ^ 128) - 128 : bits;
  }
};

/// It lives in the stage's areas from one box to the next, with its tables after it.
struct narrow_operands {
  box region;
  index_t counts[group_count];  ///< of that box
  narrow_side sides[2];
  operand sums;
  offset_table copied[group_count];  ///< for a copy of the left

  static index_t bytes_for(const strategy& how) {
    index_t offsets = 0;
    for (int g = 0; g < group_count; ++g) offsets += 6 * (how.room(g) + 8);
    return round_up(index_t{sizeof(narrow_operands)} + cache_line + offsets * 8, cache_line);
  }

  static narrow_operands& of(job& j) {
    std::byte* const place = j.areas + j.walk->product->offset;
    if (!std::exchange(*j.has_tables, true))
      return *new (place) narrow_operands(j, place + round_up(sizeof(narrow_operands), cache_line));
    return *std::launder(reinterpret_cast<narrow_operands*>(place));
  }

  EINLOOM_NOINLINE void aim(const job& j, const box& next) {
    const auto [moved, resized] = move_box(j, region, next, counts);
    sums.aim(j, region, moved, resized);
    for (narrow_side& own : sides) {
      own.values.aim(j, region, moved, resized);
      if (own.form.zero_read != none) own.zero_points.aim(j, region, moved, resized);
      if (own.form.zero_uniform != none)
        own.uniform_zero_point = static_cast<std::uint32_t>(j.work.uniforms[own.form.zero_uniform].whole);
    }
  }

 private:
  EINLOOM_NOINLINE narrow_operands(const job& j, std::byte* place) {
    const strategy& how = *j.walk->product;
    const auto take = [&](index_t count) {
      return reinterpret_cast<index_t*>(std::exchange(place, place + round_up(count * 8, cache_line)));
    };
    new (&sums) operand(j, how, j.own->read_count, result, take);
    int side = left;
    for (narrow_side& own : sides) {
      own.form = j.kernels->product->narrow->factors[how.factors[side]];
      new (&own.values) operand(j, how, own.form.values, side, take);
      if (own.form.zero_read != none) new (&own.zero_points) operand(j, how, own.form.zero_read, side, take);
      ++side;
    }
    for (int g : {rows, terms}) copied[g] = {take(how.room(g))};
    for (interval& along : region.along) along = {-1, -2};
  }
};

/// Calls `f` with `block[g]` set to each block of `all`. They are about equal, and but for the last are a
/// multiple of `unit`.
template <class F>
void each_block(stretch* block, const piece& all, int g, index_t most, index_t unit, F f) {
  const stretch whole = all.along[g];
  if (whole.count == 0) return;
  const index_t step = round_up(divide_up(whole.count, divide_up(whole.count, most)), unit);
  for (index_t first = whole.first; first < whole.end(); first += step) {
    block[g] = {first, smaller(step, whole.end() - first)};
    f();
  }
}

}  // namespace einloom::detail::contracting
