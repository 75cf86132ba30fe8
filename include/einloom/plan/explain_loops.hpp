// The loops of a bound nest as text: tile loops, and the scheduled loops of each stage's sweep.
#pragma once

#include <string>

#include <einloom/graph/print.hpp>
#include <einloom/plan/binding.hpp>

namespace einloom::detail {

/// Loops take their letters in the order of the axes that they cut, however they are nested.
inline int letter_of_loop(const plan& p, id n, int at) {
  const nest& own = p.nests[n];
  const dims& follows = p.stages[own.stages.end() - 1].follows;
  int letter = 0;
  for (int k = 0; k < follows.size && follows[k] != own.loops.first + at; ++k)
    letter += follows[k] != none ? 1 : 0;
  return letter;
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
  if (sweep.vectors != 0) append(text, {" and unrolled by ", sweep.vectors});
  return text;
}

}  // namespace einloom::detail
