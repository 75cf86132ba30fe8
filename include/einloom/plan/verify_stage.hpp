// The invariants of one stage of a plan: its code, its accesses and its sweep.
#pragma once

#include <einloom/graph/contraction_facts.hpp>
#include <einloom/graph/verify.hpp>
#include <einloom/plan/plan.hpp>

namespace einloom::detail {

constexpr bool is_within(id position, const list_range& range) {
  return is_within(position - range.first, range.count);
}

/// What any code must keep to, a stage's or the prelude.
constexpr const char* verify_instruction(const plan& p, const instruction* code, id position) {
  const instruction& i = code[position];
  const bool writes = i.kind == code_kind::store || i.kind == code_kind::fold;
  if (i.kind == code_kind::apply ? !is_within(i.arity, 4) : i.arity != (writes ? 1 : 0))
    return "an instruction has the wrong number of arguments";
  dtype types[3]{};
  for (int k = 0; k < i.arity; ++k) {
    if (!is_within(i.arguments[k], position)) return "an instruction is before its argument";
    const instruction& argument = code[i.arguments[k]];
    if (argument.kind == code_kind::store || argument.kind == code_kind::fold)
      return "an argument has no value";
    types[k] = argument.type;
  }
  if (i.kind == code_kind::apply) return verify_operation(p, i.operation, i.slot, types, i.arity, i.type);
  if (writes && types[0] != i.type) return "a write does not have its argument's type";
  return i.kind == code_kind::fold ? verify_reducer(i.how, i.type) : nullptr;
}

constexpr const char* verify_code(const plan& p, const stage& s) {
  const id writes = s.accesses.count - s.read_count, first_write = s.code.count - writes;
  if (writes < 1 || writes > max_writes || first_write < 1) return "a stage has too few or too many writes";
  bool folds = false;
  for (id k = 0; k < s.code.count; ++k) {
    const instruction& i = p.code[s.code.first + k];
    if (const char* const text = verify_instruction(p, &p.code[s.code.first], k)) return text;
    if (i.kind > code_kind::fold) return "a stage has an instruction of the prelude";
    if ((i.kind >= code_kind::store) != (k >= first_write) ||
        (k >= first_write && i.slot != s.read_count + k - first_write)) {
      return "the writes are not last and in order";
    }
    if (i.kind == code_kind::uniform && !is_within(i.slot, s.uniforms.count))
      return "there is no such uniform";
    if (i.kind == code_kind::load && !is_within(i.slot, s.read_count)) return "there is no such read";
    if (i.kind == code_kind::uniform || i.kind == code_kind::apply) continue;
    if (p.accesses[s.accesses.first + i.slot].type != result_dtype(i.how, i.type))
      return "an instruction does not have its access's type";
    folds = folds || i.kind == code_kind::fold;
  }
  if (s.running != reducer::nothing && (writes != 1 || folds)) return "a running total shares its stage";
  return folds == s.folds() ? nullptr : "a stage has the wrong body";
}

constexpr const char* verify_contraction(const plan& p, const stage& s) {
  const instruction &sum = p.code[s.code.end() - 1], &product = p.code[s.code.end() - 2];
  if (s.accesses.count != s.read_count + 1 || sum.how != reducer::sum ||
      sum.arguments[0] != s.code.count - 2 || product.kind != code_kind::apply ||
      product.operation != op::multiply)
    return "a contraction is not one sum of products";
  for (id a = s.accesses.first; a < s.accesses.first + s.read_count; ++a) {
    const access& read = p.accesses[a];
    if (read.buffer == none || read.looked_up != 0 || !is_separable(p, p.tuples[read.index]))
      return "a contraction has an irregular read";
  }
  return nullptr;
}

constexpr const char* verify_read(const plan& p, id s, id slot) {
  const stage& own = p.stages[s];
  const access& read = p.accesses[own.accesses.first + slot];
  for (int k = 0; k < __builtin_popcount(read.looked_up); ++k) {
    if (!is_within(read.lookups[k], slot) ||
        kind_of(p.accesses[own.accesses.first + read.lookups[k]].type) != kind::integer) {
      return "a lookup is not an earlier read of integers";
    }
  }
  if (read.beside.base != none && (!is_within(read.beside.base, slot + 1) ||
                                   p.accesses[own.accesses.first + read.beside.base].buffer != read.buffer))
    return "a read's neighbour is not an earlier read of its buffer";
  if (read.buffer == none) return nullptr;
  if (const plan_buffer& part = p.buffers[read.buffer];
      part.kind == buffer_kind::slice && !is_within(own.nest, p.repeats[part.repeat].nests))
    return "a slice is read outside its repeat";
  const plan_buffer& source = p.buffers[p.root_of(read.buffer)];
  if (source.kind == buffer_kind::input) return nullptr;
  if (own.nest < source.first_nest || own.nest > source.last_nest)
    return "a buffer is read outside its lifetime";
  if (source.stage >= s) return "a buffer is read before it is written";
  const stage& writer = p.stages[source.stage];
  if (writer.nest != own.nest) return p.is_scratch(read) ? "scratch is read outside its nest" : nullptr;
  if (read.looked_up != 0) return "a gather is in the nest of its source";
  return writer.compute_at <= own.compute_at ? nullptr : "a stage is outside a loop of its producer";
}

constexpr const char* verify_scatter(const plan& p, id s, id a) {
  const stage& own = p.stages[s];
  const access& write = p.accesses[a];
  if (own.kind != body::map || own.running != reducer::nothing || own.accesses.count != own.read_count + 1)
    return "a scatter shares its stage";
  if (p.nests[own.nest].loops.count != 0) return "a scatter is inside a loop";
  if (write.buffer == none || write.guard != one || __builtin_popcount(write.looked_up) != 1 ||
      write.domain != own.domain)
    return "a scatter's write is malformed";
  if (!is_within(write.lookups[0], own.read_count) ||
      kind_of(p.accesses[own.accesses.first + write.lookups[0]].type) != kind::integer)
    return "a lookup is not an earlier read of integers";
  const plan_buffer& target = p.buffers[write.buffer];
  if (target.kind == buffer_kind::input || p.is_scratch(write) || p.stages[target.stage].nest >= own.nest)
    return "a scatter's buffer is not filled by an earlier nest";
  for (id other = 0; other < a; ++other) {
    if (p.accesses[other].buffer == write.buffer && other != target.write)
      return "a buffer is used before its scatter";
  }
  return nullptr;
}

constexpr const char* verify_write(const plan& p, id s, id a) {
  const stage& own = p.stages[s];
  if (own.scatters) return verify_scatter(p, s, a);
  const access& write = p.accesses[a];
  if (write.buffer == none || write.guard != one || write.looked_up != 0) return "a write is irregular";
  if (p.buffers[write.buffer].stage != s || p.buffers[write.buffer].write != a)
    return "a buffer does not know its write";
  if (!is_tuple(p, write.domain, 0) || p.tuples[write.domain].size != p.rank_of(own))
    return "a write does not have its stage's rank";
  if (p.is_scratch(write)) return nullptr;
  if (own.slides) return "a whole value slides";
  const list_range& loops = p.nests[own.nest].loops;
  int followed = 0;
  for (int k = 0; k < own.follows.size; ++k) followed += own.follows[k] != none ? 1 : 0;
  return followed == loops.count && own.compute_at == (loops.count == 0 ? none : loops.end() - 1)
             ? nullptr
             : "a whole value does not follow every loop of its nest";
}

constexpr const char* verify_access(const plan& p, id s, id a) {
  const stage& own = p.stages[s];
  const access& used = p.accesses[a];
  if (!is_tuple(p, used.index, p.rank_of(own)) || !is_expression(p, used.guard, p.rank_of(own)))
    return "an access uses an axis that its stage does not have";
  if (used.buffer != none) {
    if (!is_within(used.buffer, p.buffers.size())) return "there is no such buffer";
    const plan_buffer& buffer = p.buffers[used.buffer];
    if (buffer.type != used.type || p.tuples[buffer.shape].size != p.tuples[used.index].size)
      return "an access does not have its buffer's type and rank";
    if (buffer.last_nest < own.nest) return "a buffer is used after its last nest";
  }
  const id slot = a - own.accesses.first;
  return slot < own.read_count ? verify_read(p, s, slot) : verify_write(p, s, a);
}

constexpr const char* verify_sweep(const stage& s, int rank) {
  const sweep_choice& sweep = s.sweep;
  axis_set seen = 0;
  for (int k = 0; k < sweep.order.size; ++k) {
    if (!is_within(sweep.order[k], rank) || has(seen, sweep.order[k])) return "a sweep's order is malformed";
    seen |= only(sweep.order[k]);
  }
  if (sweep.vector_axis != none && (!is_within(sweep.vector_axis, rank) ||
                                    (seen != 0 && sweep.order[sweep.order.size - 1] != sweep.vector_axis)))
    return "a sweep's vector axis is not its innermost";
  if (sweep.jam != 0 && (!is_within(sweep.jam_axis, rank) || sweep.jam_axis == sweep.vector_axis ||
                         has(s.reduced, sweep.jam_axis)))
    return "a sweep's jammed axis is not another kept one";
  if (sweep.vectors < 0 || sweep.jam < 0 || sweep.reduced_block < 0) return "a sweep has a negative factor";
  for (int k = 0; k < max_rank; ++k) {
    const bool shared = sweep.threads[k] != 0 || sweep.virtual_threads[k] != 0;
    if (shared && (k >= rank || has(s.reduced, k))) return "threads share an axis that is not a kept one";
  }
  if (sweep.product.is_given() && s.kind != body::contract)
    return "a product's layout is not a contraction's";
  return sweep.reduced_block == 0 || s.folds() ? nullptr : "a map has blocks to reduce";
}

constexpr const char* verify_chunks(const plan& p, const stage& s) {
  const bool chunked = p.nests[s.nest].chunk_extent != none;
  if (chunked ? s.slides : s.when != phase::before) return "a stage does not fit its nest's chunks";
  if (s.chunked != none &&
      (!is_within(s.chunked, p.rank_of(s)) || s.when != phase::during || s.follows[s.chunked] != none))
    return "a chunked axis is malformed";
  for (id a = s.accesses.first; a < s.accesses.end(); ++a) {
    const access& own = p.accesses[a];
    if (a >= s.accesses.first + s.read_count) {
      const instruction& writer = p.writer_of(s, a);
      if (own.shift != none && (writer.how != reducer::sum || !is_within(own.shift, s.read_count)))
        return "a shift is not a read of a sum";
      const bool carried = s.carries() && writer.kind == code_kind::fold;
      if (carried ? writer.how > reducer::max : s.when == phase::during && !p.is_scratch(own))
        return "a value cannot be made in chunks";
    } else if (own.buffer != none && p.buffers[own.buffer].stage != none) {
      const stage& writer = p.stages[p.buffers[own.buffer].stage];
      if (writer.nest == s.nest && writer.when > s.when) return "a value is read before its last chunk";
    }
  }
  return nullptr;
}

constexpr const char* verify_opaque(const plan& p, id s) {
  const stage& own = p.stages[s];
  if (!is_within(own.call, p.opaques.size())) return "there is no such opaque function";
  if (p.nests[own.nest].stages.count != 1 || p.nests[own.nest].loops.count != 0 || p.rank_of(own) != 0 ||
      own.code.count != 0)
    return "an opaque stage has neighbours, loops or code";
  const opaque_call& made = p.opaques[own.call];
  if (own.accesses.count != own.read_count + made.shapes.size ||
      own.uniforms.count != __builtin_popcount(made.row->scalars) ||
      own.read_count + own.uniforms.count > max_opaque_operands)
    return "an opaque stage does not have its function's operands and results";
  for (id a = own.accesses.first; a < own.accesses.end(); ++a) {
    if (const char* const text = verify_access(p, s, a)) return text;
    const access& used = p.accesses[a];
    if (!p.is_regular(used) || p.is_scratch(used) || p.buffers[used.buffer].innermost != none)
      return "an opaque stage has a buffer that is not whole and row-major";
    const id r = a - own.accesses.first - own.read_count;
    if (r >= 0 && (used.type != made.row->result_types[r] || p.buffers[used.buffer].shape != made.shapes[r]))
      return "an opaque stage does not have its function's operands and results";
  }
  return nullptr;
}

constexpr const char* verify_stage(const plan& p, id s) {
  const stage& own = p.stages[s];
  const stage before = s == 0 ? stage{} : p.stages[s - 1];
  if (own.code.first != before.code.end() || own.accesses.first != before.accesses.end() ||
      own.uniforms.first != before.uniforms.end() || own.code.end() > p.code.size() ||
      own.accesses.end() > p.accesses.size()) {
    return "a stage's ranges do not follow the last one's";
  }
  if (!is_within(own.nest, p.nests.size()) || !is_within(s, p.nests[own.nest].stages))
    return "a stage is not in its nest";
  if (!is_tuple(p, own.domain, 0) || own.follows.size != p.rank_of(own)) return "a domain is malformed";
  const list_range& loops = p.nests[own.nest].loops;
  if (own.compute_at != none && !is_within(own.compute_at, loops)) return "a loop is not of the stage's nest";
  for (int k = 0; k < own.follows.size; ++k) {
    if (own.follows[k] == none) continue;
    if (!is_within(own.follows[k], loops)) return "a loop is not of the stage's nest";
    if (has(own.reduced, k)) return "a loop cuts a reduced axis";
  }
  if (own.compute_at != none && own.compute_at + 1 < loops.end() && p.loops[own.compute_at + 1].fused)
    return "a stage is between fused loops";
  if (const char* const text = verify_sweep(own, p.rank_of(own))) return text;
  if (own.has_range()) {
    if (own.kind != body::fold || __builtin_popcount(own.reduced) != 1) return "a range of terms has no axis";
    for (const ix bound : {own.terms.begin, own.terms.end == none ? zero : own.terms.end}) {
      if (!is_expression(p, bound, p.rank_of(own)) || (p.terms[bound].axes & own.reduced) != 0)
        return "a bound of a range of terms is malformed";
    }
  }
  if (own.kind == body::opaque) return verify_opaque(p, s);
  if (const char* const text = verify_code(p, own)) return text;
  if (own.mask != none && own.mask != mask_of_terms(p, own)) return "a mask does more than mask the terms";
  for (id a = own.accesses.first; a < own.accesses.end(); ++a) {
    if (const char* const text = verify_access(p, s, a)) return text;
  }
  if (const char* const text = verify_chunks(p, own)) return text;
  return own.kind == body::contract ? verify_contraction(p, own) : nullptr;
}

}  // namespace einloom::detail
