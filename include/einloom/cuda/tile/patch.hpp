// A *patch* is the points of a stage that one thread computes together: a few strands, a row or more apart.
// Their reads of shared memory overlap, so the thread loads each *piece* of it once, into registers.
#pragma once

#include <einloom/cuda/tile/rules.hpp>
#include <einloom/graph/frozen.hpp>
#include <einloom/plan/binding.hpp>

namespace einloom::detail::gpu::tiled {

/// Along one axis, a patch has `groups` runs of neighbouring points, and `bunch` patches interleave theirs.
struct patch_side {
  int axis = none, run = 1, groups = 1, bunch = 1;
  int period = 1;  ///< the first point is at a multiple of it

  constexpr int span() const { return run * groups * bunch; }
  constexpr int offset(int point) const { return point / run * run * bunch + point % run; }
};

/// A strand is one run of columns.
struct patch_shape {
  patch_side rows, columns;
  bool exact = false;  ///< it may not reach outside its stage's box

  constexpr int strands() const { return rows.run * rows.groups * columns.groups; }
  constexpr bool exists() const { return strands() * columns.run > 1; }
  constexpr patch_side side(int axis) const {
    return axis == columns.axis ? columns : axis == rows.axis ? rows : patch_side{};
  }
  constexpr int row_of(int strand) const { return rows.offset(strand / columns.groups); }
  constexpr int column_of(int strand) const { return columns.offset(strand % columns.groups * columns.run); }
};

/// The last axis of a buffer that may be longer than 1.
constexpr int inner_axis_of(const plan& p, id buffer) {
  const dims& shape = p.tuples[p.buffers[buffer].shape];
  int axis = shape.size - 1;
  while (axis > 0 && shape[axis] == one) --axis;
  return axis;
}

/// Gives each thread the points that a schedule leaves it, if they are few enough.
constexpr void obey_schedule(const plan& p, const stage& s, patch_side& side, int most_points) {
  if (side.axis == none || s.sweep.threads[side.axis] == 0 || s.follows[side.axis] == none) return;
  const index_t tile = p.loops[s.follows[side.axis]].step, threads = s.sweep.threads[side.axis];
  if (tile == 0) return;
  const index_t groups = larger<index_t>(s.sweep.virtual_threads[side.axis], 1);
  const index_t run = larger<index_t>(tile / threads / groups, 1);
  side.run = static_cast<int>(smaller<index_t>(run & -run, most_points));
  if (groups == 1 || tile != threads * groups * side.run || groups * side.run > most_points) return;
  side.groups = static_cast<int>(groups);
  side.bunch = static_cast<int>(threads);
}

/// `shared` says, for each access of the stage, whether it is in shared memory.
constexpr patch_shape patch_for(const plan& p, const stage& s, const bool* shared) {
  constexpr int most_instructions = 1400;
  patch_shape patch;
  int widest = 2;
  for (int k = 0; k < p.rank_of(s); ++k) {
    if (has(s.reduced, k) || p.tuples[s.domain][k] == one) continue;
    patch.rows.axis = patch.columns.axis;
    patch.columns.axis = k;
  }
  for (id slot = 0; slot < s.accesses.count; ++slot) {
    const access& used = p.accesses[s.accesses.first + slot];
    const bool writes = slot >= s.read_count;
    if (writes && s.folds() && p.writer_of(s, s.accesses.first + slot).kind == code_kind::store) return {};
    if (shared[slot] || writes) widest = larger(widest, size_of(used.type));
    if (used.buffer == none || shared[slot]) continue;
    const id writer = p.buffers[used.buffer].stage;
    patch.exact = patch.exact || used.looked_up != 0 || (writer != none && p.stages[writer].nest == s.nest);
  }
  if (patch.columns.axis == none || s.code.count > most_instructions / 2) return {};
  patch.columns.run = 16 / widest;
  patch.rows.run = patch.rows.axis == none ? 1 : s.folds() ? 2 : 4;
  while (patch.rows.run > 1 && patch.rows.run * patch.columns.run * s.code.count > most_instructions)
    patch.rows.run /= 2;
  obey_schedule(p, s, patch.columns, 8);
  obey_schedule(p, s, patch.rows, 8 / patch.columns.groups);

  for (id slot = 0; slot < s.read_count; ++slot) {
    const access& read = p.accesses[s.accesses.first + slot];
    for (int d = 0; shared[slot] && d < p.tuples[read.index].size; ++d) {
      const course along(p, p.tuples[read.index][d]);
      const axis_set axes = along.regular_axes | along.other_axes;
      if (const int k = patch.rows.axis; k != none && has(axes, k)) {
        patch.rows.period = larger(patch.rows.period, static_cast<int>(along.period(k)));
        if (has(along.other_axes, k) || patch.rows.period > patch.rows.run) patch.rows = {};
      }
      // Vectors that are not aligned would have neighbouring threads meet in a bank.
      if (const int k = patch.columns.axis;
          k != none && has(axes, k) &&
          (d != inner_axis_of(p, read.buffer) || axes != only(k) || !along.is_regular() ||
           along.rise(k) <= 0 || along.period(k) > patch.columns.run))
        patch.columns = {};
    }
  }
  patch.columns.period = patch.columns.run;
  return patch;
}

/// Reads of one area that never move apart. Its pieces are aligned vectors of `unit` elements.
struct family {
  id slot = 0;  ///< of its first read
  int unit = 1, pieces = 0;
  /// For each piece: the first strand to need it, and along each axis its distance from the first read.
  list_range table{};
};

struct patch_pieces {
  list<family> families;
  list<int> table;
  list<id> family_of;  ///< for each read, or `none`
  list<int> picks;     ///< for each read, strand and lane: the element among its family's pieces

  using lists =
      members<&patch_pieces::families, &patch_pieces::table, &patch_pieces::family_of, &patch_pieces::picks>;
};

class piece_finder {
 public:
  /// `areas` has the area of each access of the stage, or `none`.
  constexpr piece_finder(const plan& p, const stage& s, const patch_shape& patch, const id* areas)
      : p_(p), s_(s), patch_(patch), areas_(areas), starts_(s.read_count) {}

  constexpr patch_pieces find() {
    found_.family_of = list<id>(s_.read_count, none);
    found_.picks = list<int>(s_.read_count * patch_.strands() * patch_.columns.run);
    for (id slot = 0; slot < s_.read_count && patch_.exists(); ++slot) {
      if (areas_[slot] == none || p_.axes_of(index_of(slot)) == 0) continue;
      starts_[slot] = courses_.size();
      for (int d = 0; d < index_of(slot).size; ++d) courses_.push(course(p_, index_of(slot)[d]));
      id f = 0;
      while (f < found_.families.size() && !is_beside(slot, found_.families[f].slot)) ++f;
      found_.family_of[slot] = f < found_.families.size() ? f : found_.families.push({slot});
    }
    for (id f = 0; f < found_.families.size(); ++f) cut(f);
    return static_cast<patch_pieces&&>(found_);
  }

 private:
  constexpr const dims& index_of(id slot) const {
    return p_.tuples[p_.accesses[s_.accesses.first + slot].index];
  }

  constexpr bool is_beside(id slot, id other) const {
    if (areas_[slot] != areas_[other]) return false;
    for (int d = 0; d < index_of(slot).size; ++d) {
      const course &own = courses_[starts_[slot] + d], &theirs = courses_[starts_[other] + d];
      if (!own.is_parallel_to(theirs)) return false;
      // Their distance is known only along the axes where the first point's place in a period is.
      for (int k = 0; own.regular_axes >> k != 0; ++k) {
        if (k != patch_.rows.axis && k != patch_.columns.axis && own.period(k) * theirs.period(k) != 1 &&
            index_of(slot)[d] != index_of(other)[d])
          return false;
      }
    }
    return true;
  }

  constexpr void cut(id f) {
    family& own = found_.families[f];
    const access& first = p_.accesses[s_.accesses.first + own.slot];
    const int rank = index_of(own.slot).size, inner = inner_axis_of(p_, first.buffer),
              lanes = patch_.columns.run;
    if (patch_.columns.axis != none) {
      const index_t moves =
          courses_[starts_[own.slot] + inner].rise(patch_.columns.axis) * lanes / course::stretch_length;
      if (moves != 0) own.unit = static_cast<int>(smaller<index_t>(moves & -moves, 16 / size_of(first.type)));
    }
    own.table.first = found_.table.size();
    index_t origin[max_rank]{}, point[max_rank]{};
    for (int d = 0; d < rank; ++d) origin[d] = courses_[starts_[own.slot] + d].start();
    for (int strand = 0; strand < patch_.strands(); ++strand) {
      if (patch_.rows.axis != none) point[patch_.rows.axis] = patch_.row_of(strand);
      for (id slot = own.slot; slot < s_.read_count; ++slot) {
        int distances[max_rank]{};
        for (int lane = 0; lane < lanes && found_.family_of[slot] == f; ++lane) {
          if (patch_.columns.axis != none) point[patch_.columns.axis] = patch_.column_of(strand) + lane;
          int element = 0;
          for (int d = 0; d < rank; ++d) {
            if (lane != 0 && d != inner) continue;
            const index_t at = courses_[starts_[slot] + d].at(point);
            if (d == inner) element = static_cast<int>(at & (own.unit - 1));
            distances[d] = static_cast<int>(at - (d == inner ? element : 0) - origin[d]);
          }
          found_.picks[(slot * patch_.strands() + strand) * lanes + lane] =
              piece_at(own, strand, distances, rank) * own.unit + element;
        }
      }
    }
    own.table.count = found_.table.size() - own.table.first;
  }

  constexpr int piece_at(family& own, int strand, const int* distances, int rank) {
    const int* const table = found_.table.begin();
    for (int piece = own.pieces; piece-- > 0;) {
      int d = 0;
      while (d < rank && table[own.table.first + piece * (rank + 1) + 1 + d] == distances[d]) ++d;
      if (d == rank) return piece;
    }
    found_.table.push(strand);
    for (int d = 0; d < rank; ++d) found_.table.push(distances[d]);
    return own.pieces++;
  }

  const plan& p_;
  const stage& s_;
  patch_shape patch_;
  const id* areas_;
  list<id> starts_;  ///< for each read, of its courses
  list<course> courses_;
  patch_pieces found_;
};

}  // namespace einloom::detail::gpu::tiled
