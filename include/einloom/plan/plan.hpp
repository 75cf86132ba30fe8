// The plan: a tree of loops over stages, which is all that a back end sees.
//
// A nest is a chain of loops that cut its axes into tiles. For each tile its stages run in order. A
// stage that stores a whole value computes the tile's share of it; any other computes just the box that
// the later stages require, into scratch.
//
// Within a tile, a nest may take one reduced axis in chunks. A stage that has the axis then computes a chunk
// of it at a time, and one that reduces it combines each chunk's results with those before.
#pragma once

#include <cstdint>

#include <einloom/core/concepts.hpp>
#include <einloom/graph/graph.hpp>
#include <einloom/graph/linear.hpp>
#include <einloom/plan/schedule.hpp>

namespace einloom::detail {

/// Consecutive items of a list.
struct list_range {
  id first = 0, count = 0;
  constexpr id end() const { return first + count; }
};

enum class code_kind : std::uint8_t {
  load,      ///< access `slot` of the stage
  uniform,   ///< uniform `slot` of the stage
  apply,     ///< `operation`; a custom one is `customs[slot]`
  store,     ///< to access `slot` of the stage; in the prelude, to uniform `slot` of the plan
  fold,      ///< into the reduction `how`, whose result goes to access `slot`
  constant,  ///< prelude only: `constants[slot]`
  param,     ///< prelude only
  index,     ///< prelude only: the uniform expression `slot`
};

/// Arguments are earlier instructions of the same code, counted from its start. Stores and folds come last.
struct instruction {
  code_kind kind = code_kind::load;
  dtype type = dtype::boolean;  ///< of its value, or of what it stores or folds
  id slot = 0;
  op operation = op::cast;
  reducer how = reducer::nothing;
  int arity = 0;
  id arguments[3]{};
};

/// In the units of `op_table`.
constexpr int cost_of(const instruction& i) {
  return i.kind == code_kind::apply ? row_of(i.operation).cost : i.kind == code_kind::uniform ? 0 : 1;
}

struct loop {
  id parent = none;
  ix extent = one;
  index_t step = 0;          ///< 0 lets `bind` choose
  bool overlapping = false;  ///< neighbouring tiles repeat some work
  bool parallel = false;     ///< threads share its tiles; if no loop of a nest says so, `bind` chooses
  bool fused = false;        ///< it acts as one with its parent: no stage is between them
};

/// A slice is one step's part of another buffer, and has no memory of its own.
enum class buffer_kind : std::uint8_t { input, result, temporary, scratch, slice };

struct plan_buffer {
  buffer_kind kind = buffer_kind::input;
  dtype type = dtype::boolean;
  id shape = no_dims;
  id slot = 0;      ///< which input or result
  id stage = none;  ///< the one that writes it; a later one may scatter into it
  id write = none;  ///< and its access
  reason why = reason::result;
  id name = none;
  id last_nest = 0;      ///< the last that needs its memory; past the end if it is kept from the set-up
  int innermost = none;  ///< the axis that should be contiguous, unless the user lays it out
  id first_nest = 0;
  id repeat = none;      ///< with whose steps its address changes
  id whole = none;       ///< a slice's buffer, which comes before it
  int along = 0;         ///< and the axis of that which it lacks
  id twin = none;        ///< a carry and its next value trade places after each step
  bool reusable = true;  ///< its memory may serve another buffer
};

/// The elements `index`, in the stage's axes, of a buffer. With no buffer it is the value `index[0]` itself.
struct access {
  id buffer = none;
  dtype type = dtype::boolean;
  id index = no_dims;
  ix guard = one;  ///< where it is 0, a read gives 0 and touches nothing
  /// Along these axes of the buffer, the coordinates are the values of the stage's earlier accesses
  /// `lookups`, wrapped once and checked.
  axis_set looked_up = 0;
  id lookups[max_arguments - 1]{};
  bool repeats = false;  ///< a read that is likely to give many lanes one value
  id domain = no_dims;   ///< for a write, the shape swept; `bind` runs writes apart if theirs differ
  neighbour beside{};    ///< for a read of a map that is unrolled
  /// For a sum, a read that no code uses. If that grows by d between chunks, the total so far shrinks by
  /// exp(d).
  id shift = none;
};

/// A contraction is a fold with one write, whose code ends by summing a product. Its reads are separable,
/// and have no lookups. They have guards only if the scheduler has `lone_products`.
/// An opaque stage is alone in a nest with no loops, and has no axes and no code. It gives a user's function
/// its uniforms, and the whole buffer of each access.
enum class body : std::uint8_t { map, fold, contract, opaque };

struct stage {
  body kind = body::map;
  id nest = 0;
  id compute_at = none;  ///< the innermost loop around it
  id domain = no_dims;
  dims follows;          ///< for each axis, the loop whose tile it sweeps exactly, or `none`
  axis_set reduced = 0;  ///< always swept in full
  reducer running =
      reducer::nothing;  ///< a map that then turns its result into a running sum along `reduced`
  list_range code{}, uniforms{}, accesses{};
  id read_count = 0;    ///< the reads come before the writes
  int cost = 0;         ///< of its code
  bool slides = false;  ///< it keeps what the next tile shares of its scratch
  sweep_choice sweep{};
  axis_range
      terms{};  ///< outside this range of its one reduced axis a fold only adds zeros, and may skip them

  id mask =
      none;  ///< the read that does nothing but choose between each fold's term and 0, if it has a range

  /// A map whose one write is looked up. It adds to its buffer, which an earlier nest has filled.
  bool scatters = false;
  id chunked = none;  ///< the axis that is cut into chunks
  phase when = phase::before;
  id call = none;  ///< in `opaques`

  constexpr bool folds() const { return kind == body::fold || kind == body::contract; }
  /// Whether it combines the results of each chunk with those before.
  constexpr bool carries() const { return chunked != none && has(reduced, chunked); }
  constexpr bool has_range() const { return terms.begin != zero || terms.end != none; }
  bool fuses_products = true;  ///< a sum may take its products unrounded
};

struct nest {
  list_range loops, stages;
  bool ordered = false;  ///< `bind` may not reorder its loops
  bool serial = false;
  ix chunk_extent = none;  ///< of the axis that is cut into chunks
  index_t chunk_step = 0;  ///< 0 lets `bind` choose
  /// Outside `unmasked`, which is in the axes of this stage, no chunk changes a total.
  id masked_stage = none;
  axis_range unmasked{};
  bool bound_to_blocks = false;  ///< on a GPU it is one kernel, in which a block takes each tile
  id within = none;              ///< its scope: a repeat, `set_up` or `none`
  /// A *subprogram* is one parallel region or one launch. This nest may be in that of the one before it, if
  /// the back end has the resources.
  bool joined = false;
};

/// Nests that run once for each step of a scan. A scan that nothing needs has none.
struct repeat : scan_loop {
  list_range nests;
};

struct plan : tables {
  list<instruction> prelude;  ///< computes the uniforms, once for each evaluation
  list<instruction> code;
  list<loop> loops;
  list<plan_buffer> buffers;  ///< inputs, then results, then the rest
  list<access> accesses;
  list<stage> stages;
  list<nest> nests;  ///< those of the set-up come first
  list<repeat> repeats;

  using lists =
      members<&plan::terms, &plan::tuples, &plan::constants, &plan::customs, &plan::opaques, &plan::checks,
              &plan::names, &plan::windows, &plan::prelude, &plan::code, &plan::loops, &plan::buffers,
              &plan::accesses, &plan::stages, &plan::nests, &plan::repeats>;

  constexpr id uniform_count() const { return stages[stages.size() - 1].uniforms.end(); }
  constexpr int rank_of(const stage& s) const { return tuples[s.domain].size; }
  constexpr bool is_scratch(const access& a) const {
    return a.buffer != none && buffers[a.buffer].kind == buffer_kind::scratch;
  }

  /// The buffer whose memory `buffer` is in.
  constexpr id root_of(id buffer) const {
    while (buffers[buffer].whole != none) buffer = buffers[buffer].whole;
    return buffer;
  }
  constexpr bool is_kept(id buffer) const { return buffers[buffer].last_nest == nests.size(); }

  constexpr list_range set_up_nests() const {
    id count = 0;
    while (nests[count].within == set_up) ++count;
    return {0, count};
  }
  /// The others.
  constexpr list_range running_nests() const {
    const id first = set_up_nests().count;
    return {first, nests.size() - first};
  }

  /// Nest `n`, or all that repeat with it but not with nest `beside`.
  constexpr list_range span_of(id n, id beside = none) const {
    list_range span{n, 1};
    for (id r = nests[n].within; r >= 0; r = repeats[r].parent) {
      if (beside < repeats[r].nests.first || beside >= repeats[r].nests.end()) span = repeats[r].nests;
    }
    return span;
  }

  constexpr id count_of(buffer_kind kind) const {
    id count = 0;
    for (const plan_buffer& b : buffers) count += b.kind == kind ? 1 : 0;
    return count;
  }

  /// The shape of all that a destination gets.
  constexpr id shape_for(id destination) const {
    for (const result_window& w : windows) {
      if (w.destination == destination) return w.shape;
    }
    return buffers[count_of(buffer_kind::input) + destination].shape;
  }

  /// Temporaries of a fixed size do not grow with any operand, and are not counted. Nor is packing.
  constexpr id temporary_count() const {
    id count = 0;
    for (const plan_buffer& b : buffers)
      count +=
          b.kind == buffer_kind::temporary && b.why != reason::packed && !is_static(tuples[b.shape]) ? 1 : 0;
    return count;
  }

  /// The store or fold of a stage's write `a`, which is counted among all the plan's accesses.
  constexpr const instruction& writer_of(const stage& s, id a) const {
    return code[s.code.end() - (s.accesses.end() - a)];
  }

  /// Whether an access is a plain walk through memory, whatever the extents and strides.
  constexpr bool is_regular(const access& a) const {
    const dims& index = tuples[a.index];
    for (int k = 0; k < index.size; ++k) {
      if (!terms[index[k]].affine) return false;
    }
    return a.buffer != none && a.guard == one && a.looked_up == 0;
  }
};

/// The read of a stage with a range of terms that only its folds' `where` use, or `none`.
constexpr id mask_of_terms(const plan& p, const stage& s) {
  const instruction* const code = &p.code[s.code.first];
  const id first_write = s.code.count - (s.accesses.count - s.read_count);
  const id mask = code[code[first_write].arguments[0]].arguments[0];
  list<bool> folded(s.code.count);
  for (id k = first_write; k < s.code.count; ++k) {
    const instruction& term = code[code[k].arguments[0]];
    if (term.kind != code_kind::apply || term.operation != op::where || term.arguments[0] != mask)
      return none;
    folded[code[k].arguments[0]] = true;
  }
  for (id k = 0; k < first_write; ++k) {
    for (int a = 0; a < code[k].arity; ++a) {
      const id used = code[k].arguments[a];
      if (folded[used] || (used == mask && !(folded[k] && a == 0))) return none;
    }
  }
  const bool of_indices =
      code[mask].kind == code_kind::load && p.accesses[s.accesses.first + code[mask].slot].buffer == none;
  return of_indices ? code[mask].slot : none;
}

/// Each back end specialises this for its memory space.
template <class Space, class Target>
struct backend {
  static_assert(never<Space>, "einloom: include <einloom/cuda.hpp> to evaluate in device memory");
};

}  // namespace einloom::detail
