// What the plan alone says about a contraction, and about the stage that ends it.
#pragma once

#include <einloom/cuda/stage.hpp>
#include <einloom/graph/contraction_facts.hpp>
#include <einloom/graph/narrow_factors.hpp>
#include <einloom/plan/factor_code.hpp>

namespace einloom::detail::gpu {

inline constexpr int most_side_reads = 8;
/// The two factors. Results are stored along the columns.
inline constexpr int row_side = 0, column_side = 1;

/// The bytes from one term to the next in a factor's tile. The padding spreads them over the banks.
constexpr index_t tile_pitch(int side, index_t size) { return (side * size + 15) / 16 * 16 + 16; }

/// The bytes of `count` tables of offsets, each for the rows of a tile and the terms of two.
constexpr index_t table_bytes_of(int side, int terms, int count) {
  return index_t{16} * count * ((side + 3) / 4 + 2 * ((terms + 3) / 4));
}

struct side_facts {
  int factor = 0;  ///< which argument of the product
  int read_count = 0;
  id reads[most_side_reads]{};  ///< slots of the stage
  int guarded = none;           ///< which of those has a guard
  axis_set axes = 0;
  bool regular = true;          ///< tables of offsets can find its elements
  bool bare = false;            ///< it is one read, perhaps of 16-bit floats or bytes that are widened
  dtype type = dtype::boolean;  ///< before such a widening
  /// Its floats are made from bytes, so the kernel can give them the other side's 16-bit type, which is
  /// `type`.
  bool narrows = false;
};

/// Whether a stage is a map, or only one fold along one axis.
constexpr bool may_end_product(const plan& p, const stage& s) {
  if (s.kind != body::fold) return s.kind == body::map && !s.scatters && s.running == reducer::nothing;
  return s.accesses.count == s.read_count + 1 && __builtin_popcount(s.reduced) == 1 &&
         p.code[s.code.end() - 1].how != reducer::deviation && p.accesses[s.accesses.end() - 1].shift == none;
}

/// The axis of stage `ending` that each kept axis of contraction `s` becomes. Returns false unless that
/// reads each sum at one point, and is all that reads them.
constexpr bool find_ending_axes(const plan& p, id s, id ending, int* axes) {
  const stage& own = p.stages[ending];
  const access& sums = p.accesses[p.stages[s].accesses.end() - 1];
  if (!may_end_product(p, own) || (own.folds() && p.stages[s].sweep.product.is_given()) ||
      !p.is_scratch(sums))
    return false;
  int uses = 0;
  for (id a = own.accesses.first; a < own.accesses.end(); ++a) {
    const access& read = p.accesses[a];
    if (!p.is_scratch(read)) continue;
    if (++uses > 1 || read.buffer != sums.buffer || read.guard != one || read.looked_up != 0) return false;
    axis_set taken = 0;
    for (int d = 0; d < p.tuples[read.index].size; ++d) {
      const id from = p.plain_axis(p.tuples[sums.index][d]), to = p.plain_axis(p.tuples[read.index][d]);
      if (from == none) continue;
      if (to == none || has(taken, to)) return false;
      taken |= only(to);
      axes[from] = to;
    }
  }
  return uses == 1;
}

struct product_facts {
  id stage;
  id ending = none;     ///< a stage that can take the sums as they are made
  axis_set folded = 0;  ///< its axis that it reduces, if any
  int ending_axes[max_rank]{};
  side_facts sides[2];
  dtype sum_type;
  /// The ending only stores the sums, perhaps with the read `bias` added, and perhaps rounded.
  bool ends_plainly = false;
  id bias = none;

  constexpr product_facts(const plan& p, id s) : stage(s), sum_type(p.code[p.stages[s].code.end() - 1].type) {
    const list_range nested = p.nests[p.stages[s].nest].stages;
    for (int& axis : ending_axes) axis = none;
    if (nested.count == 2 && nested.first == s && find_ending_axes(p, s, s + 1, ending_axes)) ending = s + 1;
    if (ending != none) folded = p.stages[ending].reduced;
    side_facts first = factor_of(p, 0), second = factor_of(p, 1);
    narrow_to(p, first, second.type);
    narrow_to(p, second, first.type);
    const bool turned = has_columns(p, first.axes & ~second.axes, second.axes & ~first.axes);
    sides[row_side] = turned ? second : first;
    sides[column_side] = turned ? first : second;
    if (ending != none && folded == 0) find_plain_ending(p);
  }

  constexpr bool is_padded() const {
    return sides[row_side].guarded != none || sides[column_side].guarded != none;
  }

  /// Where the sums of one thread lie if there are no tiles: along the first kept axis that is padded, or
  /// else the last of the rows. Then neighbouring threads have neighbouring columns. It may be `none`.
  constexpr int direct_axis(const plan& p) const {
    const auto& own = p.stages[stage];
    for (const side_facts& side : sides) {
      if (side.guarded == none) continue;
      const ix guard = p.accesses[own.accesses.first + side.reads[side.guarded]].guard;
      if (const axis_set axes = p.terms[guard].axes & ~own.reduced) return __builtin_ctz(axes);
    }
    const axis_set rows = sides[row_side].axes & ~sides[column_side].axes & ~own.reduced;
    return rows == 0 ? none : 31 - __builtin_clz(rows);
  }

  constexpr bool is_regular() const { return sides[row_side].regular && sides[column_side].regular; }
  /// Whether the tensor cores take them: two of one 16-bit type, or bytes of any signs.
  constexpr bool has_narrow_factors() const {
    const dtype left = sides[row_side].type, right = sides[column_side].type;
    return sum_type == dtype::i32 ? is_byte(left) && is_byte(right) : is_half(left) && left == right;
  }

 private:
  static constexpr bool is_cast(const instruction& i) {
    return i.kind == code_kind::apply && i.operation == op::cast;
  }

  /// The instruction `at`, or its argument if it widens a 16-bit float to `float` or a byte to `int32`.
  static constexpr id before_widening(const instruction* code, id at) {
    if (!is_cast(code[at])) return at;
    const id from = code[at].arguments[0];
    return (code[at].type == dtype::f32 && is_half(code[from].type)) ||
                   (code[at].type == dtype::i32 && is_byte(code[from].type))
               ? from
               : at;
  }

  /// Whether instruction `at` converts a byte, or the difference of two of one type. Both 16-bit types hold
  /// those.
  static constexpr bool is_from_bytes(const instruction* code, id at) {
    if (!is_cast(code[at])) return false;
    const id from = before_widening(code, code[at].arguments[0]);
    const instruction& own = code[from];
    if (own.kind != code_kind::apply || own.operation != op::subtract || own.type != dtype::i32)
      return is_byte(own.type);
    const dtype type = code[before_widening(code, own.arguments[0])].type;
    return is_byte(type) && code[before_widening(code, own.arguments[1])].type == type;
  }

  constexpr void narrow_to(const plan& p, side_facts& side, dtype other) const {
    const auto& own = p.stages[stage];
    const instruction* const code = &p.code[own.code.first];
    side.narrows = side.type == dtype::f32 && is_half(other) &&
                   is_from_bytes(code, code[own.code.count - 2].arguments[side.factor]);
    if (side.narrows) side.type = other;
  }

  constexpr side_facts factor_of(const plan& p, int factor) const {
    const auto& own = p.stages[stage];
    const instruction* const code = &p.code[own.code.first];
    const id root = before_widening(code, code[own.code.count - 2].arguments[factor]);
    side_facts side{.factor = factor, .bare = code[root].kind == code_kind::load, .type = code[root].type};
    const list<bool> needed = needed_for(code, root);
    for (id k = 0; k <= root; ++k) {
      if (!needed[k] || code[k].kind != code_kind::load) continue;
      const access& read = p.accesses[own.accesses.first + code[k].slot];
      const dims& index = p.tuples[read.index];
      side.regular = side.regular && read.buffer != none && read.looked_up == 0 && is_separable(p, index) &&
                     side.read_count < most_side_reads && (read.guard == one || side.guarded == none);
      if (!side.regular) break;
      if (read.guard != one) side.guarded = side.read_count;
      side.reads[side.read_count++] = code[k].slot;
      side.axes |= p.axes_of(index) | p.terms[read.guard].axes;
    }
    side.regular = side.regular && side.read_count != 0;
    return side;
  }

  /// Whether, of the axes that only one factor has, the one that is folded or else the result's innermost is
  /// among `own`.
  constexpr bool has_columns(const plan& p, axis_set own, axis_set others) const {
    const auto& contraction = p.stages[stage];
    if (contraction.sweep.product.column_axis != none) return has(own, contraction.sweep.product.column_axis);
    int innermost = none, latest = none;
    for (int k = 0; k < p.rank_of(contraction); ++k) {
      int place = ending == none ? k : ending_axes[k];
      if (place != none && has(folded, place)) place = max_rank;
      if (!has((own | others) & ~contraction.reduced, k) || place < latest) continue;
      innermost = k;
      latest = place;
    }
    return innermost != none && has(own, innermost);
  }

  constexpr void find_plain_ending(const plan& p) {
    const auto& own = p.stages[ending];
    const instruction* const code = &p.code[own.code.first];
    const auto is_sums = [&](id at) {
      return code[at].kind == code_kind::load && p.is_scratch(p.accesses[own.accesses.first + code[at].slot]);
    };
    const instruction& store = code[own.code.count - 1];
    id value = store.arguments[0];
    if (own.accesses.count != own.read_count + 1) return;
    if (store.type != sum_type && is_cast(code[value])) value = code[value].arguments[0];
    ends_plainly = is_sums(value);
    for (int k = 0; k < 2 && code[value].kind == code_kind::apply && code[value].operation == op::add; ++k) {
      const instruction& added = code[before_widening(code, code[value].arguments[k])];
      if (!is_sums(code[value].arguments[1 - k]) || added.kind != code_kind::load || added.type != store.type)
        continue;
      ends_plainly = own.read_count == 2 && p.is_regular(p.accesses[own.accesses.first + added.slot]) &&
                     !is_sums(code[value].arguments[k]);
      bias = added.slot;
    }
  }
};

}  // namespace einloom::detail::gpu
