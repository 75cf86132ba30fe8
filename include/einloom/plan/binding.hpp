// A plan with real extents, strides and addresses. `bind.hpp` fills it in.
#pragma once

#include <cstddef>
#include <new>

#include <einloom/plan/affine.hpp>
#include <einloom/plan/plan.hpp>

namespace einloom::detail {

constexpr index_t round_up(index_t n, index_t unit) { return (n + unit - 1) / unit * unit; }
constexpr index_t divide_up(index_t n, index_t unit) { return (n + unit - 1) / unit; }
constexpr index_t magnitude(index_t n) { return n < 0 ? -n : n; }

inline constexpr index_t cache_line = 64;

/// Hands out arrays from memory that someone else owns.
struct carver {
  std::byte* memory = nullptr;
  index_t used = 0;

  template <class T>
  static constexpr index_t bytes_for(index_t count) {
    return round_up(count * index_t{sizeof(T)}, 16);
  }
  /// The items are default-initialised.
  template <class T>
  T* take(index_t count) {
    T* const items = reinterpret_cast<T*>(memory + used);
    for (index_t k = 0; k < count; ++k) new (items + k) T;
    used += bytes_for<T>(count);
    return items;
  }
};

struct bound_buffer {
  tensor_data place;  ///< for scratch, the shape is that of its largest tile
  index_t offset;     ///< in the arena; for scratch, in a thread's part of it; for a slice, in its whole
  index_t bytes;
  index_t advance;  ///< the bytes from one slice to the next
  bool diverted;    ///< a result that is computed in the arena, and then copied to its destination
  bool in_place;    ///< a result that overwrites an operand
  bool spilled;     ///< scratch that is in the arena whole
};

struct bound_access {
  affine_form form;  ///< in elements; without the looked-up axes
  bool affine;
  bool aliased;       ///< a read of the very elements that its stage writes
  bool has_interior;  ///< in its stage's interior `form` holds, and so does its guard
  axis_set bounded;   ///< the axes along which that matters
};

struct bound_stage {
  index_t extents[max_rank];
  box first;                  ///< its box in the first tile
  index_t largest[max_rank];  ///< no tile's box has greater extents
  box interior;               ///< where no boundary rule applies
  axis_set pinned;            ///< every tile has the first one's interval along these
  bool transient;  ///< its scratch serves others once it has been read, so each tile computes it anew
};

/// Where a stage is, in a walk over the tiles of its nest.
struct stage_window {
  box held;                 ///< what its scratch holds, once `fresh` is computed
  box fresh;                ///< what the tile has to compute
  index_t shift[max_rank];  ///< of `held`, since the last tile
  bool started;
  bool idle;     ///< the tile has nothing to compute
  bool repeats;  ///< `held` has the extents that it had for the last tile
};

struct bound_nest {
  bool ragged;                ///< the stored values turn out to differ in shape, so each is computed alone
  index_t extents[max_rank];  ///< for each loop
  index_t tile[max_rank];
  int order[max_rank];  ///< the loops, outermost first
  index_t tile_count;
  index_t scratch_bytes;
  index_t chunk_extent, chunk;
  bool skips_masked;
  bool row_major;    ///< its scratch is, whatever the plan wishes
  bool interleaved;  ///< one GPU kernel runs all its stages, and its blocks are in no order

  bool in_chunks() const { return chunk < chunk_extent || skips_masked; }
  /// Whether some stage runs more than once.
  bool is_cut() const { return tile_count > 1 || in_chunks() || interleaved; }
};

/// What tiles are sized for.
struct cache_budget {
  index_t near, far;
};

struct binding {
  const plan* program;
  index_values values;
  bound_buffer* buffers;
  bound_access* accesses;
  bound_stage* stages;
  bound_nest* nests;
  box* spare_boxes;  ///< one for each stage
  stage_window* spare_windows;
  index_t shared_bytes;       ///< temporaries and diverted results
  index_t kept_bytes = 0;     ///< the first of those, which the set-up leaves for every run
  std::byte* kept = nullptr;  ///< where they are, if not in the arena

  static constexpr index_t bytes_for(const plan& p) {
    return carver::bytes_for<bound_buffer>(p.buffers.size()) +
           carver::bytes_for<bound_access>(p.accesses.size()) +
           carver::bytes_for<bound_stage>(p.stages.size()) + carver::bytes_for<bound_nest>(p.nests.size()) +
           carver::bytes_for<box>(p.stages.size()) + carver::bytes_for<stage_window>(p.stages.size());
  }

  box domain_of(id s) const {
    box all{};
    for (int k = 0; k < program->rank_of(program->stages[s]); ++k) all[k] = {0, stages[s].extents[k] - 1};
    return all;
  }

  bool is_in_arena(id k) const {
    return program->buffers[k].kind == buffer_kind::temporary || buffers[k].diverted || buffers[k].spilled;
  }

  /// Where a buffer is in this step, unless it is a thread's scratch.
  std::byte* address_of(id k, std::byte* arena) const {
    if (const id whole = program->buffers[k].whole; whole != none)
      return address_of(whole, arena) + buffers[k].offset;
    if (!is_in_arena(k)) return buffers[k].place.data;
    return (kept != nullptr && program->is_kept(k) ? kept : arena) + buffers[k].offset;
  }

  int rank_of(id buffer) const { return program->tuples[program->buffers[buffer].shape].size; }
};

/// Whether the position of access `a` is affine throughout `region`, and if so its form.
EINLOOM_NOINLINE inline bool find_form(const binding& b, id a, const box& region, affine_form& form) {
  const access& own = b.program->accesses[a];
  const dims& index = b.program->tuples[own.index];
  linear_sum sum(b.values, region);
  for (int d = 0; d < index.size; ++d)
    sum.add(index[d], own.buffer == none ? 1 : b.buffers[own.buffer].place.strides[d]);
  const bool affine = sum.settle();
  form = sum.form;
  return affine;
}

/// The part of an access's position that the axes `parts` of its buffer give, from `point` onwards along
/// `axis`. Cuts `length` down to the steps for which that holds.
inline slope follow_position(const binding& b, const access& read, const index_t* point, int axis,
                             index_t& length, axis_set parts = ~0U) {
  slope place{0, 0};
  const dims& index = b.program->tuples[read.index];
  for (int d = 0; d < index.size; ++d) {
    if (!has(parts, d)) continue;
    const index_t stride = read.buffer == none ? 1 : b.buffers[read.buffer].place.strides[d];
    const slope part = follow(b.values, index[d], point, axis, length);
    place = {wrapping_add(place.value, wrapping_multiply(part.value, stride)),
             wrapping_add(place.step, wrapping_multiply(part.step, stride))};
  }
  return place;
}

EINLOOM_NOINLINE inline index_t element_count(const index_t* extents, int rank) {
  index_t count = 1;
  for (int k = 0; k < rank; ++k) count = saturating_multiply(count, extents[k]);
  return count;
}

/// Sorts `order`, a permutation of `count` things, so that the heaviest is first. Ties keep their order.
EINLOOM_NOINLINE inline void order_by_weight(int* order, const index_t* weights, int count) {
  for (int k = 0; k < count; ++k) {
    int at = k;
    for (; at > 0 && weights[order[at - 1]] < weights[k]; --at) order[at] = order[at - 1];
    order[at] = k;
  }
}

}  // namespace einloom::detail
