// The loops of a bound nest as text: tile loops, and the scheduled loops of each stage's sweep.
#pragma once

#include <string>

#include <einloom/graph/print.hpp>
#include <einloom/plan/binding.hpp>

namespace einloom::detail {

/// A loop has the letter of the axis that it cuts in the nest's last stage.
inline int letter_of_loop(const plan& p, id n, int at) {
  const dims& follows = p.stages[p.nests[n].stages.end() - 1].follows;
  int axis = 0;
  while (follows[axis] != p.nests[n].loops.first + at) ++axis;
  return axis;
}

/// Whether a stage sweeps along `axis` exactly the tile of a loop around it.
constexpr bool sweeps_tile(const stage& s, int axis) {
  return s.follows[axis] != none && s.follows[axis] <= s.compute_at;
}

/// An axis of a tiled stage has the letter of its loop, or else its own, or else the next that is free.
inline dims letters_of_stage(const plan& p, const stage& s, bool tiled) {
  const list_range loops = p.nests[s.nest].loops;
  axis_set taken = 0;
  for (int at = 0; tiled && at < loops.count; ++at) taken |= only(letter_of_loop(p, s.nest, at));
  dims letters;
  for (int k = 0; k < p.rank_of(s); ++k) {
    int letter = k;
    while (has(taken, letter)) ++letter;
    if (tiled && sweeps_tile(s, k)) letter = letter_of_loop(p, s.nest, s.follows[k] - loops.first);
    taken |= only(letter);
    letters.push(letter);
  }
  return letters;
}

/// "i < 100 in tiles of 8", for loop `at` of nest `n`.
inline std::string tile_loop_text(const binding& b, id n, int at) {
  const bound_nest& bound = b.nests[n];
  const loop& own = b.program->loops[b.program->nests[n].loops.first + at];
  std::string text = text_of({axis_letter(letter_of_loop(*b.program, n, at)), " < ", bound.extents[at]});
  if (bound.tile[at] < bound.extents[at]) {
    append(text, {" in ", own.overlapping ? "overlapping " : "", "tiles of ", bound.tile[at],
                  own.step != 0 ? " (scheduled)" : ""});
  }
  return text;
}

/// What a schedule fixes of a stage's own loops, or nothing. `letters` has one for each axis.
inline std::string sweep_text(const sweep_choice& sweep, const dims& letters) {
  std::string text, order;
  for (int k = 0; k < sweep.order.size; ++k) append(order, {" ", axis_letter(letters[sweep.order[k]])});
  if (sweep.order.size > 1) append_item(text, {"in order", order});
  if (sweep.reduced_block != 0) append_item(text, {"reduced in blocks of ", sweep.reduced_block});
  if (sweep.jam != 0) append_item(text, {axis_letter(letters[sweep.jam_axis]), " unrolled by ", sweep.jam});
  if (sweep.vector_axis != none) append_item(text, {axis_letter(letters[sweep.vector_axis]), " vectorized"});
  if (sweep.vectors > 1) append_item(text, {sweep.vectors, " vectors a step"});
  const product_choice& product = sweep.product;
  for (int k = 0; k < letters.size; ++k) {
    const int threads = k == product.row_axis      ? product.thread_rows
                        : k == product.column_axis ? product.thread_columns
                                                   : sweep.threads[k];
    if (threads != 0) append_item(text, {axis_letter(letters[k]), " on ", threads, " threads"});
    if (sweep.virtual_threads[k] > 1)
      append_item(text, {axis_letter(letters[k]), " in ", int{sweep.virtual_threads[k]}, " virtual threads"});
  }
  if (product.buffers != 0)
    append_item(text, {"factors in shared memory", product.buffers == 2 ? ", double buffered" : ""});
  return text;
}

}  // namespace einloom::detail
