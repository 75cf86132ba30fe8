// Decides whether a result can be written straight to its destination, when that shares memory with
// operands or other results. If not it is diverted, and the outcome is that of a copy.
#pragma once

#include <cstdint>

#include <einloom/plan/binding.hpp>

namespace einloom::detail {

/// Addresses from `begin` up to `end`.
struct address_range {
  std::uintptr_t begin = 0, end = 0;
  bool meets(const address_range& other) const { return begin < other.end && other.begin < end; }
};

EINLOOM_NOINLINE inline address_range addresses_of(const tensor_data& t, int rank, index_t element_bytes) {
  index_t low = 0, high = 1;
  for (int k = 0; k < rank; ++k) {
    if (t.shape[k] == 0) return {};
    (t.strides[k] < 0 ? low : high) += (t.shape[k] - 1) * t.strides[k];
  }
  const auto start = reinterpret_cast<std::uintptr_t>(t.data);
  return {start + static_cast<std::uintptr_t>(low * element_bytes),
          start + static_cast<std::uintptr_t>(high * element_bytes)};
}

/// Whether two positions of `t` may be one element.
inline bool may_overlap_itself(const tensor_data& t, int rank) {
  index_t weights[max_rank]{}, reach = 0;
  int order[max_rank];
  for (int k = 0; k < rank; ++k) weights[k] = magnitude(t.strides[k]);
  order_by_weight(order, weights, rank);
  for (int k = rank; k-- > 0;) {
    if (t.shape[order[k]] <= 1) continue;
    if (weights[order[k]] <= reach) return true;
    reach += weights[order[k]] * (t.shape[order[k]] - 1);
  }
  return false;
}

inline bool is_row_major(const tensor_data& t, int rank) {
  index_t stride = 1;
  bool dense = true;
  for (int k = rank; k-- > 0; stride = wrapping_multiply(stride, t.shape[k]))
    dense = dense && (t.shape[k] == 1 || t.strides[k] == stride);
  return dense || stride == 0;
}

inline std::uintptr_t first_address(const binding& b, id a) {
  const access& own = b.program->accesses[a];
  return reinterpret_cast<std::uintptr_t>(b.buffers[own.buffer].place.data) +
         static_cast<std::uintptr_t>(b.accesses[a].form.offset * size_of(own.type));
}

/// What a read in stage `s` may touch: anything, unless it is a plain walk.
inline address_range addresses_read(const binding& b, id s, id a) {
  const access& own = b.program->accesses[a];
  if (!b.accesses[a].affine || own.guard != one || own.looked_up != 0 ||
      b.nests[b.program->stages[s].nest].ragged || b.program->stages[s].kind == body::opaque)
    return {0, UINTPTR_MAX};
  tensor_data walked;
  walked.data = reinterpret_cast<std::byte*>(first_address(b, a));
  for (int k = 0; k < b.program->rank_of(b.program->stages[s]); ++k) {
    walked.shape[k] = b.stages[s].extents[k];
    walked.strides[k] = b.accesses[a].form.steps[k];
  }
  return addresses_of(walked, b.program->rank_of(b.program->stages[s]), size_of(own.type));
}

/// Whether `read`, in stage `s`, takes each element before `result` overwrites it.
inline bool reads_in_time(const binding& b, id s, id read, const plan_buffer& result) {
  const plan& p = *b.program;
  const stage &reader = p.stages[s], &writer = p.stages[result.stage];
  if (reader.nest != writer.nest) return reader.nest < writer.nest;
  const bound_nest& nest = b.nests[reader.nest];
  if (s > result.stage || nest.ragged || writer.kind == body::opaque) return false;
  if (s < result.stage && !nest.is_cut()) return true;
  if (nest.in_chunks() && writer.when != phase::after) return false;

  // Otherwise the read must be of the destination itself, tile for tile.
  const access& own = p.accesses[read];
  const bool folded = p.writer_of(writer, result.write).kind == code_kind::fold;
  if (!b.accesses[read].affine || own.guard != one || own.looked_up != 0 || folded) return false;
  if (size_of(own.type) != size_of(result.type) || p.rank_of(reader) != p.rank_of(writer)) return false;
  for (int k = 0; k < p.rank_of(writer); ++k) {
    if (b.accesses[read].form.steps[k] != b.accesses[result.write].form.steps[k] ||
        b.stages[s].extents[k] != b.stages[result.stage].extents[k] ||
        reader.follows[k] != writer.follows[k]) {
      return false;
    }
  }
  return reader.compute_at == writer.compute_at && first_address(b, read) == first_address(b, result.write);
}

/// Whether result buffer `r` can be written where it is. Marks the reads that it overwrites.
inline bool can_write_directly(binding& b, id r) {
  const plan& p = *b.program;
  const plan_buffer& result = p.buffers[r];
  if (p.stages[result.stage].kind == body::opaque && !is_row_major(b.buffers[r].place, b.rank_of(r)))
    return false;
  const address_range written = addresses_of(b.buffers[r].place, b.rank_of(r), size_of(result.type));
  for (id s = 0; s < p.stages.size(); ++s) {
    for (id a = p.stages[s].accesses.first; a < p.stages[s].accesses.first + p.stages[s].read_count; ++a) {
      const id source = p.accesses[a].buffer;
      const id root = source == none ? none : p.root_of(source);
      if (root == none || p.buffers[root].kind != buffer_kind::input) continue;
      if (!written.meets(addresses_of(b.buffers[root].place, b.rank_of(root), size_of(p.accesses[a].type))))
        continue;
      // A scan must be over before what it reads is written, and be the last to read what it writes.
      if (p.nests[p.stages[s].nest].within >= 0 || p.nests[p.stages[result.stage].nest].within >= 0) {
        if (p.span_of(p.stages[s].nest).end() > result.first_nest) return false;
        continue;
      }
      if (!written.meets(addresses_read(b, s, a))) continue;
      if (!reads_in_time(b, s, a, result)) return false;
      b.buffers[r].in_place = true;
      if (s == result.stage) b.accesses[a].aliased = true;
    }
  }
  return true;
}

/// Whether stage `s` only copies an operand onto itself, as it does to start `y = scatter_add(y, ...)`.
inline bool copies_onto_itself(const binding& b, id s) {
  const stage& own = b.program->stages[s];
  return own.code.count == 2 && own.read_count == 1 && own.running == reducer::nothing &&
         b.accesses[own.accesses.first].aliased &&
         b.buffers[b.program->accesses[own.accesses.first + 1].buffer].in_place;
}

}  // namespace einloom::detail
