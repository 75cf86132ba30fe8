// The spans of an opaque stage. A result is always row-major, as `bind` diverts any other. An operand is
// passed where it lies, unless it must be row-major and is not: then it is copied to a staging area.
#pragma once

#include <cstddef>
#include <new>

#include <einloom/plan/bind.hpp>

namespace einloom::detail {

/// The room for a row-major copy of a buffer of stage `s`, or 0 if it needs none.
inline index_t staged_bytes(const binding& b, id s, id buffer) {
  const plan& p = *b.program;
  const tensor_data& place = b.buffers[buffer].place;
  if (!p.opaques[p.stages[s].call].row->contiguous || is_row_major(place, b.rank_of(buffer))) return 0;
  const index_t count = checked_size(place.shape, b.rank_of(buffer), 4 * sizeof(any_scalar));
  return round_up(count * size_of(p.buffers[buffer].type), cache_line);
}

inline index_t staging_bytes_of(const binding& b, id s) {
  const stage& own = b.program->stages[s];
  index_t bytes = 0;
  for (id a = 0; a < own.read_count && own.kind == body::opaque; ++a) {
    bytes += staged_bytes(b, s, b.program->accesses[own.accesses.first + a].buffer);
    if (bytes > index_max / 4) throw std::bad_alloc();
  }
  return bytes;
}

/// Runs opaque stage `s`, unless its results are all empty. `address(buffer)` is where a buffer lies,
/// `copy(to, from, size)` moves elements of `size` bytes, and `call(frame)` is the user's function.
template <class Address, class Copy, class Call>
void run_opaque_stage(const binding& b, id s, const any_scalar* uniforms, std::byte* staging, Address address,
                      Copy copy, Call call) {
  const plan& p = *b.program;
  const stage& own = p.stages[s];
  const access* const accesses = &p.accesses[own.accesses.first];
  bool wanted = false;
  for (id a = own.read_count; a < own.accesses.count; ++a)
    wanted = wanted ||
             element_count(b.buffers[accesses[a].buffer].place.shape, b.rank_of(accesses[a].buffer)) != 0;
  if (!wanted) return;

  tensor_data spans[max_opaque_operands + max_opaque_results];
  for (id a = 0; a < own.accesses.count; ++a) {
    const id buffer = accesses[a].buffer;
    tensor_data from = b.buffers[buffer].place;
    from.data = address(buffer);
    destination made{from, b.rank_of(buffer)};
    const index_t bytes = staged_bytes(b, s, buffer);
    // A library takes a stride as a leading dimension, even along an axis of extent 1.
    if (bytes != 0 || is_row_major(from, made.rank)) set_row_major(made, made.rank);
    if (bytes != 0) {
      made.data = staging;
      if (staging != nullptr) staging += bytes;
      copy(made, from, size_of(p.buffers[buffer].type));
    }
    spans[a] = made;
  }
  call(opaque_frame{spans + own.read_count, spans, uniforms + own.uniforms.first,
                    p.opaques[own.call].function});
}

}  // namespace einloom::detail
