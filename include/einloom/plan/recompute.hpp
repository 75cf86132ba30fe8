// The default choice for one value: to compute it again wherever it is read, or to store it.
#pragma once

#include <einloom/plan/alignment.hpp>

namespace einloom::detail {

/// The most work, in the units of `op_table`, that is done again to save a store.
struct recompute_limits {
  int broadcast = 3;  ///< for each element that a value is broadcast to
  int tile = 5;       ///< in place of tile scratch
  int whole = 40;     ///< in place of a temporary
};

/// Where the default schedules of back ends differ.
struct habits {
  recompute_limits recompute{};
  /// A product's kernel takes in its padding and the map that ends it, and nothing else.
  bool lone_products = false;
};

/// A summary of a node's uses. Reads at different indices are different uses.
struct need {
  int count = 0;
  id nest = none, stage = none;  ///< the earliest
  bool one_nest = true;
  bool repeated = false;  ///< some stage reads each element many times
  bool factor = false;    ///< a contraction reads it
  bool packed = true;     ///< only contractions do, and they compute each once as they pack it
};

/// `aligned` is how the uses in the earliest nest move with its loops, and `axes` are the value's long axes.
/// A value that is stored goes to scratch if it can follow that nest, and else to a temporary.
constexpr bool worth_storing(const workload& work, const need& needed, const alignment& aligned,
                             axis_set axes, const recompute_limits& limits) {
  const int again = work.cost * (needed.count - 1);
  // What comes from a whole tile of scratch may as well go to another.
  const bool packs = needed.packed && (axes & ~work.heavy) != 0;
  if ((needed.repeated && !packs && work.cost > limits.broadcast) || again > limits.whole) return true;
  if (again <= limits.tile || !needed.one_nest) return false;
  // Scratch that spans the first axis may be as large as the operand.
  return aligned.loops_moving(axes & (0 - axes)) != 0;
}

}  // namespace einloom::detail
