// The register tile of a fold stage whose schedule asks for one: its shape, which is known at compile time,
// and the block that its body sees.
#pragma once

#include <cstddef>
#include <cstdint>

#include <einloom/graph/workload.hpp>
#include <einloom/plan/plan.hpp>

namespace einloom::detail {

/// `rows` x `vectors` states, which stay in registers while the reduced loop runs.
struct register_shape {
  int rows = 0;  ///< 0 if the stage has no register tile
  int vectors = 0;
  id row_axis = none, column_axis = none;
  bool folds_columns = false;                       ///< the lanes lie along a reduced axis
  bool fuses_products = false;                      ///< a sum of products may round once for each
  std::uint64_t along_rows = 0, along_columns = 0;  ///< the reads that may vary along each

  constexpr bool varies_along_rows(std::size_t read) const { return (along_rows >> read & 1) != 0; }
  constexpr bool varies_along_columns(std::size_t read) const { return (along_columns >> read & 1) != 0; }
};

/// A stage that also stores its elements has no register tile, as it is bound by those stores.
constexpr register_shape register_shape_of(const plan& p, const stage& s) {
  const sweep_choice& asked = s.sweep;
  if (s.kind != body::fold || (asked.vectors == 0 && asked.jam == 0) || s.read_count > 64) return {};
  for (id a = s.accesses.first + s.read_count; a < s.accesses.end(); ++a) {
    if (p.writer_of(s, a).kind != code_kind::fold) return {};
  }
  register_shape shape{1, larger(asked.vectors, 1), none, asked.vector_axis};
  if (asked.jam > 1 && asked.jam_axis != none && asked.jam_axis != asked.vector_axis &&
      !has(s.reduced, asked.jam_axis)) {
    shape.rows = asked.jam;
    shape.row_axis = asked.jam_axis;
  }
  const axis_set others = long_axes(p.tuples[s.domain]) & ~(shape.rows > 1 ? only(shape.row_axis) : 0);
  const axis_set candidates = (others & ~s.reduced) != 0 ? others & ~s.reduced : others;
  for (int k = p.rank_of(s); k-- > 0 && shape.column_axis == none;)
    shape.column_axis = has(candidates, k) ? k : none;
  if (shape.column_axis == none) return {};
  shape.folds_columns = has(s.reduced, shape.column_axis);
  shape.fuses_products = s.fuses_products;
  for (id a = 0; a < s.read_count; ++a) {
    const access& read = p.accesses[s.accesses.first + a];
    if (read.looked_up != 0) return {};
    const axis_set axes = p.axes_of(p.tuples[read.index]) | p.terms[read.guard].axes;
    if (shape.rows == 1 || has(axes, shape.row_axis)) shape.along_rows |= std::uint64_t{1} << a;
    if (has(axes, shape.column_axis)) shape.along_columns |= std::uint64_t{1} << a;
  }
  return shape;
}

/// Element (r, c, d) is `c` elements after `data + r * row + d * depth`, or right there for a read that
/// does not vary along the columns.
struct register_operand {
  const std::byte* data;
  index_t row, depth;
};

/// There is at least a vector of columns to read, padded with copies of the last if need be.
struct register_block {
  index_t rows, columns, depth;  ///< the depth is reduced; it is 1 if the columns are
  const register_operand* operands;
  const any_scalar* uniforms;
  /// As in `block`. Row r has the states from `r * row_states` on, and there is room for whole tiles.
  std::byte* states;
  index_t pitch, row_states;
  index_t position;   ///< of the block's first element along the reduced axis
  bool rows_outside;  ///< the loop over rows of tiles is the outer one
};

struct register_kernel {
  register_shape shape;
  void (*body)(const register_block&);
  index_t usual_steps, most_steps;  ///< that a state takes in one block, for accuracy's sake
};

}  // namespace einloom::detail
