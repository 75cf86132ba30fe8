// What the tile kernel makes of a nest at compile time: the *areas* that a block keeps in shared memory, how
// each stage reads them, and its patch.
#pragma once

#include <einloom/cuda/tile/patch.hpp>
#include <einloom/graph/index_facts.hpp>

namespace einloom::detail::gpu::tiled {

enum class area_kind : std::uint8_t {
  scratch,
  fetched,  ///< a part of a global buffer that is read at neighbouring points
  staged,   ///< a tile of a result whose rows may turn out not to be aligned
};

/// A box of a buffer, in the buffer's coordinates. Stages are counted from the nest's first.
struct area {
  area_kind kind = area_kind::scratch;
  id buffer = 0;
  id access = 0;  ///< its write, or its first read
  id first_stage = 0, last_stage = 0;
};

/// A coordinate at which a stage reads an area.
struct area_link {
  id stage = 0, area = 0;
  int axis = 0;
  ix coordinate = 0;
  bool everywhere = true;  ///< if not, only patches read it there
  constexpr bool operator==(const area_link&) const = default;
};

/// For a stage's patches, `term` must equal its core or, if it is a guard, hold.
struct condition {
  id stage = 0;
  ix term = 0;
  bool is_guard = false;
  constexpr bool operator==(const condition&) const = default;
};

struct tile_outline {
  list<area> areas;
  list<id> area_of;  ///< for each access of the nest, or `none`
  list<area_link> links;
  list<condition> conditions;
  list<patch_shape> patches;
  list<ix> knowns;

  using lists = members<&tile_outline::areas, &tile_outline::area_of, &tile_outline::links,
                        &tile_outline::conditions, &tile_outline::patches, &tile_outline::knowns>;
};

constexpr list_range accesses_of(const plan& p, const nest& n) {
  const id first = p.stages[n.stages.first].accesses.first;
  return {first, p.stages[n.stages.end() - 1].accesses.end() - first};
}

/// The other end of a wrapped operand is in no tile's area, so at the edges it is read from global memory.
constexpr bool wraps_operand(const plan& p, const access& read) {
  const dims& index = p.tuples[read.index];
  for (int d = 0; d < index.size && !p.is_scratch(read); ++d) {
    if (has_rule(p, index[d], true)) return true;
  }
  return false;
}

/// Whether a fold's read moves along one axis of its buffer with both a term and a result.
constexpr bool reads_window(const plan& p, const stage& s, const access& read) {
  const dims& index = p.tuples[read.index];
  for (int d = 0; d < index.size && read.buffer != none; ++d) {
    const axis_set axes = p.terms[index[d]].axes;
    if ((axes & s.reduced) != 0 && (axes & ~s.reduced) != 0) return true;
  }
  return false;
}

/// Whether a tile of a stage reads a compact box of a global buffer that the nest does not write.
constexpr bool may_fetch(const plan& p, const stage& s, const access& read) {
  constexpr index_t steepest = 4 * course::stretch_length;
  if (read.buffer == none || read.looked_up != 0) return false;
  const id writer = p.buffers[read.buffer].stage;
  const dims& index = p.tuples[read.index];
  if ((writer != none && p.stages[writer].nest == s.nest) || index.size == 0 ||
      (p.terms[index[inner_axis_of(p, read.buffer)]].axes & ~s.reduced) == 0)
    return false;
  axis_set seen = 0;
  for (int d = 0; d < index.size; ++d) {
    const axis_set axes = p.terms[index[d]].axes, moving = axes & ~s.reduced;
    if (moving == 0) continue;
    if ((moving & (moving - 1)) != 0 || (moving & seen) != 0) return false;
    seen |= moving;
    const course along(p, index[d]);
    if (axes == moving && (along.other_axes != 0 || magnitude(along.rise(__builtin_ctz(moving))) > steepest))
      return false;
  }
  return true;
}

constexpr bool are_neighbours(const plan& p, const access& a, const access& b) {
  constexpr index_t furthest = 32;
  if (a.buffer != b.buffer || a.looked_up != 0 || b.looked_up != 0) return false;
  const dims &own = p.tuples[a.index], &other = p.tuples[b.index];
  for (int d = 0; d < own.size; ++d) {
    if (own[d] == other[d]) continue;
    if (p.terms[own[d]].axes == 0) return false;
    const course first(p, own[d]), second(p, other[d]);
    if (!first.is_parallel_to(second) || magnitude(first.start() - second.start()) > furthest) return false;
  }
  return true;
}

/// Whether read `a` of a stage is a window, or has a later neighbour.
constexpr bool starts_stencil(const plan& p, const stage& s, id a) {
  bool repeated = reads_window(p, s, p.accesses[a]);
  for (id other = a + 1; !repeated && other < s.accesses.first + s.read_count; ++other) {
    repeated = p.accesses[a].buffer != none && p.accesses[other].index != p.accesses[a].index &&
               are_neighbours(p, p.accesses[a], p.accesses[other]);
  }
  return repeated && may_fetch(p, s, p.accesses[a]);
}

/// Whether a nest is to have a tile kernel: it has a stencil, or scratch along all its loops, and its folds
/// are likely to be short.
constexpr bool suits_tiles(const plan& p, const nest& n) {
  constexpr id most_accesses = 256;
  bool windows = false, long_folds = false, saves = false;
  if (n.chunk_extent != none || accesses_of(p, n).count > most_accesses) return false;
  for (id k = n.stages.first; k < n.stages.end(); ++k) {
    const stage& s = p.stages[k];
    if (s.scatters || s.running != reducer::nothing || (s.kind == body::contract && !n.bound_to_blocks))
      return false;
    for (id a = s.accesses.first; a < s.accesses.first + s.read_count; ++a) {
      windows = windows || reads_window(p, s, p.accesses[a]);
      const access& read = p.accesses[a];
      saves =
          saves || (p.is_scratch(read)
                        ? __builtin_popcount(p.axes_of(p.tuples[read.index]) & ~s.reduced) >= n.loops.count
                        : starts_stencil(p, s, a));
    }
    for (int axis = 0; axis < p.rank_of(s); ++axis)
      long_folds = long_folds || (has(s.reduced, axis) && !p.is_constant(p.tuples[s.domain][axis]));
  }
  return n.bound_to_blocks || (n.loops.count != 0 && saves && (windows || !long_folds));
}

class outliner {
 public:
  constexpr outliner(const plan& p, const nest& n) : p_(p), n_(n), accesses_(accesses_of(p, n)) {}

  constexpr tile_outline make() {
    made_.area_of = list<id>(accesses_.count, none);
    for (id s = 0; s < n_.stages.count; ++s) {
      const stage& own = p_.stages[n_.stages.first + s];
      list<bool> shared(own.accesses.count);
      for (id slot = 0; slot < own.accesses.count; ++slot) {
        const id a = own.accesses.first + slot;
        if (slot < own.read_count) {
          place_read(s, own, a);
        } else if (p_.is_scratch(p_.accesses[a])) {
          place(a, made_.areas.push({area_kind::scratch, p_.accesses[a].buffer, a, s, s}));
        }
        shared[slot] = made_.area_of[a - accesses_.first] != none;
      }
      const patch_shape patch = patch_for(p_, own, shared.begin());
      made_.patches.push(patch);
      for (id a = own.accesses.first + own.read_count; a < own.accesses.end() && patch.columns.run > 1; ++a) {
        if (!shared[a - own.accesses.first] && !is_read_later(a))
          place(a, made_.areas.push({area_kind::staged, p_.accesses[a].buffer, a, s, s + 1}));
      }
    }
    return static_cast<tile_outline&&>(made_);
  }

 private:
  template <class T>
  static constexpr void add_once(list<T>& items, const T& item) {
    for (id k = items.size(); k-- > 0 && items[k].stage == item.stage;) {
      if (items[k] == item) return;
    }
    items.push(item);
  }

  constexpr bool is_read_later(id a) const {
    for (id later = a + 1; later < accesses_.end(); ++later) {
      if (p_.accesses[later].buffer == p_.accesses[a].buffer) return true;
    }
    return false;
  }

  constexpr void place(id a, id found) {
    made_.area_of[a - accesses_.first] = found;
    const dims& index = p_.tuples[p_.accesses[a].index];
    collect_knowns(p_, p_.accesses[a].guard, made_.knowns);
    for (int d = 0; d < index.size; ++d) collect_knowns(p_, index[d], made_.knowns);
  }

  constexpr void place_read(id s, const stage& own, id a) {
    const access& read = p_.accesses[a];
    id found = none;
    for (id k = 0; k < made_.areas.size() && found == none; ++k) {
      const area& each = made_.areas[k];
      if (each.buffer != read.buffer) continue;
      if (each.kind == area_kind::scratch || (are_neighbours(p_, p_.accesses[each.access], read) &&
                                              (each.last_stage == s || may_fetch(p_, own, read))))
        found = k;
    }
    if (found == none && !starts_stencil(p_, own, a)) return;
    if (found == none) found = made_.areas.push({area_kind::fetched, read.buffer, a, 0, s});
    made_.areas[found].last_stage = s;
    place(a, found);
    const dims& index = p_.tuples[read.index];
    const bool everywhere = !wraps_operand(p_, read);
    for (int d = 0; d < index.size; ++d) {
      add_once(made_.links, {s, found, d, index[d], everywhere});
      if (has_rule(p_, index[d])) add_once(made_.conditions, {s, index[d], false});
    }
    add_guard(s, read.guard);
  }

  constexpr void add_guard(id s, ix guard) {
    if (p_.terms[guard].kind == ix_kind::multiply) {
      add_guard(s, p_.terms[guard].a);
      add_guard(s, p_.terms[guard].b);
    } else if (guard != one) {
      add_once(made_.conditions, {s, guard, true});
    }
  }

  const plan& p_;
  const nest& n_;
  list_range accesses_;
  tile_outline made_;
};

}  // namespace einloom::detail::gpu::tiled
