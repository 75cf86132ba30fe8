// The graph: a list of nodes, each after its arguments, and the checks that its shapes must pass.
#pragma once

#include <cstdint>

#include <einloom/graph/custom.hpp>
#include <einloom/graph/frozen.hpp>
#include <einloom/graph/index.hpp>
#include <einloom/graph/op.hpp>
#include <einloom/graph/opaque_row.hpp>
#include <einloom/graph/reducers.hpp>

namespace einloom::detail {

/// What the compiler may do to a node. The tag of the function that made the node decides.
enum class technique : std::uint8_t {
  no_op_removal,
  constant_folding,
  algebra,
  strength_reduction,
  common_subexpressions,
  dead_code,
  sinking,
  unrolling,
  unwrapping,
  form_fma,
  vertical_fusion,
  sibling_fusion,
  contraction,
  online_softmax,
  layout,
  schedule_propagation,
  subprograms,
  memory_planning,
  hoisting,
  weight_folding,
  integer_products,
  relaxed_arithmetic,
  recomputation,  ///< it repeats a node for a derivative, and so must not be merged with that
  float16_factors,
  bfloat16_factors,
};
using technique_set = unsigned;
constexpr technique_set only(technique t) { return 1U << static_cast<int>(t); }
inline constexpr technique_set default_techniques = only(technique::relaxed_arithmetic) - 1;

enum class node_kind : std::uint8_t {
  input,     ///< tensor `slot`
  param,     ///< run-time scalar `slot`
  constant,  ///< `constants[slot]`
  iota,      ///< the expression `index[0]`, as an int64 or a bool
  map,       ///< `operation` on arguments that are broadcast to the shape; a custom one is `customs[slot]`
  reindex,   ///< the argument at `index`; where `guard` is 0 nothing is read, and the value is unspecified
  /// `how` over `axes`, which stay as extents of 1 if `keepdims`. A sum may have a second argument, its
  /// *shift*, which does not change its value: its terms are known to be proportional to exp(-shift).
  reduce,
  gather,   ///< as reindex, with the coordinates along `axes` looked up in the later arguments
  prefix,   ///< the running `how` along the one axis in `axes`
  scatter,  ///< a start, with terms added where a gather from it along the one axis in `axes` would read
  bundle,   ///< further operands of an opaque node; it has no value
  opaque,   ///< a call of `opaques[slot]` on its arguments; it has no value
  outcome,  ///< result `slot` of its argument, an opaque node
  // The rest belong to `scans[slot]`. The last three may have one more argument, the scan's previous
  // feedback.
  carry,     ///< its argument in the first step, and then what its feedback gave
  slice,     ///< the step's part of its argument, along the one axis in `axes`
  feedback,  ///< makes its first argument the next value of the second, a carry; it has no value
  last,      ///< a carry after the last step
  stacked,   ///< the values of its argument in every step, along a new first axis
};

/// A *scope* is a scan, or `none` for what runs once in each evaluation, or this for what `prepare` runs.
inline constexpr id set_up = -2;

struct scan_loop {
  ix count = zero;
  id parent = none;
  bool reversed = false;  ///< its steps take their slices, and fill their stacks, from the end

  constexpr index_t position(index_t step, index_t steps) const { return reversed ? steps - 1 - step : step; }
};

/// The arguments of a scatter. The terms have the shape of that gather, and the lookup broadcasts to it.
inline constexpr int scatter_terms = 0, scatter_lookup = 1, scatter_start = 2;

/// Where, in the result of a scatter along `along`, the term at `point` goes. The looked-up coordinate is 0.
constexpr dims scattered_index(const dims& point, int along, int result_rank) {
  dims index;
  for (int k = 0; k < result_rank; ++k)
    index.push(k == along ? zero : point[k < along ? k : k + point.size - result_rank]);
  return index;
}

inline constexpr int max_arguments = 4;

struct node {
  node_kind kind = node_kind::input;
  dtype type = dtype::boolean;
  id shape = no_dims;
  int arity = 0;
  id arguments[max_arguments]{};
  op operation = op::cast;
  id slot = 0;
  id index = no_dims;
  ix guard = one;
  reducer how = reducer::nothing;
  axis_set axes = 0;
  bool keepdims = false;
  bool contracts = false;  ///< a sum whose argument is a product that nothing else reads, and that is packed
  bool uniform = false;    ///< one value, known before any tensor is read
  bool packs = false;      ///< a copy into panels
  int innermost = none;    ///< the axis that should be contiguous, if it is stored
  id within = none;        ///< the scope in which it is written and, after the passes, that in which it runs
  technique_set allowed = default_techniques;
  id name = none;     ///< in `names`; not part of the node's identity
  id request = none;  ///< what a schedule asks of it; if anything, the passes leave it as it is

  constexpr bool allows(technique t) const { return (allowed & only(t)) != 0; }
  constexpr bool is(op o) const { return kind == node_kind::map && operation == o; }
  constexpr bool has_value() const {
    return kind != node_kind::bundle && kind != node_kind::opaque && kind != node_kind::feedback;
  }
  /// Whether it is one of the nodes of an opaque operation, or of a scan. Nothing fuses across those.
  constexpr bool is_barrier() const { return kind >= node_kind::bundle; }
  constexpr bool is_of_scan() const { return kind >= node_kind::carry; }

  constexpr unsigned hash() const {
    return static_cast<unsigned>(arguments[0] + 7 * slot + 3 * index) +
           8191U * static_cast<unsigned>(arguments[1]) + 131U * static_cast<unsigned>(arguments[2]) +
           524287U * static_cast<unsigned>(operation) + 61U * static_cast<unsigned>(kind);
  }
  constexpr bool operator==(const node& other) const {
    return arguments[0] == other.arguments[0] && arguments[1] == other.arguments[1] &&
           arguments[2] == other.arguments[2] && arguments[3] == other.arguments[3] && kind == other.kind &&
           type == other.type && shape == other.shape && operation == other.operation && slot == other.slot &&
           index == other.index && guard == other.guard && how == other.how && axes == other.axes &&
           allowed == other.allowed && (kind != node_kind::opaque || within == other.within);
  }
};

enum class check_kind : std::uint8_t {
  broadcast,  ///< shapes `first` and `second` broadcast together, or it is a `shape_error`
  shape,      ///< `value` is not 0, or it is a `shape_error`
  read,       ///< throughout shape `first`, `value` is from `low` to `high`, or it is an `index_error`
  fit,        ///< the same, for an integer scalar and the range of a type
};

/// Checks outlive the nodes that asked for them, so no rewrite hides an error.
struct check {
  check_kind kind = check_kind::broadcast;
  const char* operation = "";
  /// %1 and %2 stand for the shapes, %v for the value or a shape check's `low`, and %w for `high`.
  const char* complaint = "";
  id first = no_dims, second = no_dims;
  ix value = zero, low = zero, high = zero;
  ix guard = one;  ///< where it is 0, a read is not checked
};

/// Misuse that only shows while tracing. It becomes a compile error.
enum class fault : std::uint8_t {
  tensor_in_index_scope,
  too_many_axes,
  no_such_axis,
  other_extents,
  step_too_wide,
  bound_not_affine,
  escaped_step,
  underived_call,
  underived_function,
  cut_at_unknown_name,
  cut_at_repeated_name,
  cut_at_part,
  incomplete_cut,
  absent_argument,
  cut_in_rule
};

struct schedule_source;

/// One call of a function that has a schedule, and the names that were given during it.
struct scheduled_call {
  const schedule_source* source = nullptr;
  id first_name = 0, last_name = 0;
};

/// A result that is only a part of what its destination gets.
struct result_window {
  id destination = 0;
  id shape = no_dims;   ///< of the whole
  id origin = no_dims;  ///< of the part in it
};

/// The most values that one stage stores.
inline constexpr int max_writes = 16;

/// The largest sweep of fixed extents whose loops are unrolled.
inline constexpr index_t most_unrolled_points = 1024;

/// What graphs and plans have in common.
struct tables : index_pool {
  list<any_scalar> constants;
  list<const custom_row*> customs;
  list<opaque_call> opaques;
  list<scan_loop> scans;
  list<check> checks;
  list<const char*> names;
  list<result_window> windows;  ///< one for each result, or none if each is the whole of a destination
  list_index constant_index;

  constexpr id destination_of(id result) const {
    return windows.empty() ? result : windows[result].destination;
  }
};

struct graph : tables {
  list<node> nodes;
  list<id> results;
  list<id> kept;  ///< unused values that must be computed all the same
  list<technique> fired;
  list<fault> faults;
  list<scheduled_call> calls;  ///< only as traced

  using lists = members<&graph::terms, &graph::tuples, &graph::constants, &graph::customs, &graph::opaques,
                        &graph::scans, &graph::checks, &graph::names, &graph::windows, &graph::nodes,
                        &graph::results, &graph::kept, &graph::fired, &graph::faults, &graph::calls>;

  constexpr dims shape_of(id n) const { return tuples[nodes[n].shape]; }
  constexpr int rank_of(id n) const { return tuples[nodes[n].shape].size; }

  /// The operands of an opaque node, with those in its bundles.
  constexpr list<id> operands_of(id n) const {
    list<id> found;
    for (int k = 0; k < nodes[n].arity; ++k) {
      const id argument = nodes[n].arguments[k];
      if (nodes[argument].kind != node_kind::bundle) {
        found.push(argument);
      } else {
        n = argument;
        k = -1;
      }
    }
    return found;
  }

  /// For each result of an opaque node, its outcome, or `none` if nothing needs it.
  constexpr dims outcomes_of(id n) const {
    dims found;
    while (found.size < opaques[nodes[n].slot].shapes.size) found.push(none);
    for (id k = n + 1; k < nodes.size(); ++k) {
      if (nodes[k].kind == node_kind::outcome && nodes[k].arguments[0] == n) found[nodes[k].slot] = k;
    }
    return found;
  }

  /// How many arguments and roots refer to each node.
  constexpr list<int> use_counts() const {
    list<int> uses(nodes.size());
    for (const node& n : nodes) {
      for (int k = 0; k < n.arity; ++k) ++uses[n.arguments[k]];
    }
    for (const id n : results) ++uses[n];
    for (const id n : kept) ++uses[n];
    return uses;
  }

  /// The room to reserve for what is made from this graph.
  constexpr id room() const { return 2 * (nodes.size() + terms.size() + checks.size()); }
};

constexpr bool is_copy(const graph& g, const node& n) {
  return n.is(op::cast) && g.nodes[n.arguments[0]].type == n.type;
}

}  // namespace einloom::detail
