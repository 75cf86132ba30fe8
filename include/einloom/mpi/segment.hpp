// A segment as one process sees it: an ordinary graph on a part of each value, and the tables from which
// those parts are inferred at run time.
//
// Along each axis, a value is computed in a *frame*: an interval of its coordinates, or all of them if the
// frame is `none`. An axis whose extent turns out to be 1 is whole in any frame, so broadcasting works as
// ever.
#pragma once

#include <einloom/graph/graph.hpp>
#include <einloom/mpi/split.hpp>

namespace einloom::detail::sharding {

/// The first `max_grid_rank` frames are the process's own blocks. The rest are hulls of reaches.
struct frame_facts {
  id family = none;       ///< frames of one family lie near each other
  bool periodic = false;  ///< it may pass the ends of its axis, and goes on at the other end
};

/// A shape of the whole graph, and the frame of each of its axes.
struct framed_shape {
  id shape = no_dims;
  dims frames;
};

/// Frame `target`, of an axis of `extent`, holds `index` throughout `reader`. Those of `reader` are known by
/// then.
struct reach {
  id target = none;
  ix index = zero, extent = zero;
  bool wraps = false;
  framed_shape reader;
};

/// An integer that the local graph takes as a parameter, after the function's own.
struct unknown {
  enum class meaning : std::uint8_t {
    extent,  ///< `b` of operand `a`
    length,  ///< of frame `a`, on an axis of extent `b`
    origin,  ///< of the same
  };
  meaning what = meaning::extent;
  id a = 0, b = 0;
};

/// With no `node`, it is zeros that take no memory.
struct local_input {
  id node = none;
  framed_shape part;
};

/// It has one result in the local graph, or two if it is partial and `has_companion`.
struct root {
  id node = none;
  framed_shape part, domain;
};

/// A partial position comes with the element that it found, and a deviation with the sum of its terms.
constexpr bool has_companion(reducer how) { return finds_position(how) || how == reducer::deviation; }

/// Whether MPI can add elements of `type` by itself.
constexpr bool has_standard_sum(dtype type) { return size_of(type) >= 4; }

struct segment : graph {
  list<frame_facts> frames;
  list<reach> reaches;
  list<unknown> unknowns;
  list<local_input> inputs;
  list<root> roots;

  using lists =
      members<&graph::terms, &graph::tuples, &graph::constants, &graph::customs, &graph::opaques,
              &graph::scans, &graph::names, &graph::nodes, &graph::results, &graph::calls, &segment::frames,
              &segment::reaches, &segment::unknowns, &segment::inputs, &segment::roots>;
};

}  // namespace einloom::detail::sharding
