// The static memory plan: where in the arena each temporary is. Two share bytes if no nest needs both, or if
// one can be written over the other as that is read for the last time.
#pragma once

#include <new>

#include <einloom/plan/overlap.hpp>

namespace einloom::detail {

inline void claim_bytes(binding& b, id k, index_t offset) {
  b.buffers[k].offset = offset;
  b.shared_bytes = larger(b.shared_bytes, offset + b.buffers[k].bytes);
  if (b.shared_bytes > index_max / 4) throw std::bad_alloc();
}

/// What the set-up leaves comes first, and shares nothing.
inline void lay_out_kept(binding& b) {
  b.shared_bytes = 0;
  for (id k = 0; k < b.program->buffers.size(); ++k) {
    if (b.is_in_arena(k) && b.program->is_kept(k)) claim_bytes(b, k, b.shared_bytes);
  }
  b.kept_bytes = b.shared_bytes;
}

inline bool is_transient(const binding& b, id k) { return b.is_in_arena(k) && !b.program->is_kept(k); }

/// One buffer after another, which is the best for a plan with at most one temporary.
inline void stack_arena(binding& b) {
  lay_out_kept(b);
  for (id k = 0; k < b.program->buffers.size(); ++k) {
    if (is_transient(b, k)) claim_bytes(b, k, b.shared_bytes);
  }
}

/// The nests during which a buffer holds a value.
inline interval life_of(const binding& b, id k) {
  const plan_buffer& own = b.program->buffers[k];
  return {own.first_nest, b.buffers[k].diverted ? b.program->nests.size() : own.last_nest};
}

/// The most bytes that the values of one nest hold, apart from those that the set-up leaves.
inline index_t peak_of_live_bytes(const binding& b) {
  index_t peak = 0;
  for (id n = 0; n < b.program->nests.size(); ++n) {
    index_t bytes = 0;
    for (id k = 0; k < b.program->buffers.size(); ++k)
      bytes +=
          is_transient(b, k) && life_of(b, k).low <= n && n <= life_of(b, k).high ? b.buffers[k].bytes : 0;
    peak = larger(peak, bytes);
  }
  return peak;
}

/// Whether temporary `k` can be written over `old`. If so, this marks the reads that it overwrites.
inline bool takes_over(binding& b, id k, id old) {
  const plan& p = *b.program;
  const plan_buffer &own = p.buffers[k], &other = p.buffers[old];
  const auto is_plain = [&](const plan_buffer& x) {
    return x.kind == buffer_kind::temporary && x.reusable && x.twin == none &&
           p.accesses[x.write].buffer != none && p.buffers[p.accesses[x.write].buffer].whole == none;
  };
  if (!is_plain(own) || !is_plain(other) || other.last_nest != own.first_nest ||
      other.first_nest == own.first_nest || b.buffers[old].bytes != b.buffers[k].bytes ||
      p.stages[own.stage].running != reducer::nothing ||
      p.nests[other.first_nest].within != p.nests[own.first_nest].within)
    return false;
  const list_range stages = p.nests[own.first_nest].stages;
  for (const bool marks : {false, true}) {
    for (id s = stages.first; s < stages.end(); ++s) {
      for (id a = p.stages[s].accesses.first; a < p.stages[s].accesses.end(); ++a) {
        const id read = p.accesses[a].buffer;
        if (read == none || p.root_of(read) != old) continue;
        if (!marks && (read != old || !reads_in_time(b, s, a, own))) return false;
        if (marks && s == own.stage) b.accesses[a].aliased = true;
      }
    }
  }
  return b.buffers[k].in_place = true;
}

/// Places the largest buffers first, each as low as it fits. While it works, `advance` holds the last nest of
/// a buffer and of those that take it over, and `offset` is negative: -1, or -2 less the buffer that it takes
/// over.
template <bool InPlace>
[[gnu::cold]] void plan_memory(binding& b) {
  const plan& p = *b.program;
  lay_out_kept(b);
  const auto first_owner = [&](id k) {
    return b.buffers[k].offset < none ? static_cast<id>(-2 - b.buffers[k].offset) : k;
  };
  for (id k = 0; k < p.buffers.size(); ++k) {
    if (!is_transient(b, k)) continue;
    b.buffers[k].offset = none;
    b.buffers[k].advance = life_of(b, k).high;
    for (id old = 0; InPlace && old < k && b.buffers[k].offset == none; ++old) {
      if (!is_transient(b, old) || b.buffers[first_owner(old)].advance != p.buffers[old].last_nest ||
          p.buffers[k].last_nest == p.buffers[k].first_nest || !takes_over(b, k, old))
        continue;
      b.buffers[first_owner(old)].advance = b.buffers[k].advance;
      b.buffers[k].offset = -2 - first_owner(old);
    }
  }
  for (;;) {
    id k = none;
    for (id other = 0; other < p.buffers.size(); ++other) {
      const bound_buffer& own = b.buffers[other];
      if (is_transient(b, other) && own.offset == none && (k == none || own.bytes > b.buffers[k].bytes))
        k = other;
    }
    if (k == none) break;
    index_t offset = b.kept_bytes;
    for (id other = 0; other < p.buffers.size(); ++other) {
      const bound_buffer& placed = b.buffers[other];
      if (!is_transient(b, other) || placed.offset < 0) continue;
      const bool apart =
          placed.advance < p.buffers[k].first_nest || b.buffers[k].advance < p.buffers[other].first_nest;
      if ((apart && p.buffers[k].reusable && p.buffers[other].reusable) ||
          placed.offset >= offset + b.buffers[k].bytes || offset >= placed.offset + placed.bytes)
        continue;
      offset = placed.offset + placed.bytes;
      other = -1;
    }
    claim_bytes(b, k, offset);
  }
  for (id k = 0; k < p.buffers.size(); ++k) {
    if (is_transient(b, k)) b.buffers[k].offset = b.buffers[first_owner(k)].offset;
  }
}

}  // namespace einloom::detail
